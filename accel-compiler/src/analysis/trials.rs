//! Makes up scalars for a nest, so that the macro can try the launch guards before any launch.

use super::Program;
use crate::ir::{Inst, Op, Scalar, Value};

/// The sizes to try. Some are odd, and some have many divisors.
/// Only the first `LARGE_SIZES` exceed the usual constants in indices.
const SIZES: [u64; 6] = [1200, 1201, 60, 61, 8, 9];
const LARGE_SIZES: usize = 2;
/// The extent of each array in a trial. It is so long that it keeps no iteration from running.
const AMPLE_EXTENT: u64 = 1 << 40;
/// The size in a long trial. It is longer than a fixed array, and still large when it is cut to a narrow type.
const AMPLE_SIZE: u64 = 0x17_7777;

/// What a scalar seems to be for. If it has several roles, the latest in this list counts.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Role {
    /// Anything else, such as a start, a colour or a shift.
    Other,
    Extent,
    /// The scalar multiplies or divides something that varies.
    Stride,
    /// The step of a `step_by`, or the length of a chunk.
    Step,
    /// A loop grows longer with the scalar.
    Size,
}

impl Role {
    fn number(self, size: u64, other: u64) -> u64 {
        match self {
            Role::Other => other,
            Role::Extent => AMPLE_EXTENT,
            Role::Step => 2,
            Role::Stride | Role::Size => size,
        }
    }
}

impl Program {
    /// The scalars of a launch whose loops are all very long.
    pub(super) fn long_trial(&self) -> Vec<u64> {
        self.roles().into_iter().map(|role| role.number(AMPLE_SIZE, 1)).collect()
    }

    /// The scalars of some launches, the likeliest first. `may_be_small` adds some with few iterations.
    pub(super) fn trials(&self, may_be_small: bool) -> Vec<Vec<u64>> {
        let (roles, mut trials) = (self.roles(), Vec::<Vec<u64>>::new());
        let sizes = &SIZES[..if may_be_small { SIZES.len() } else { LARGE_SIZES }];
        // In a flat index, the stride of a plane may be a scalar of its own.
        for plane in [None].into_iter().chain((0..roles.len()).filter(|id| roles[*id] == Role::Stride).map(Some)) {
            for other in [Some(1), Some(0), Some(2), None] {
                for &size in sizes {
                    let number = |(id, role): (usize, &Role)| match plane == Some(id) {
                        true => size * size,
                        false => role.number(size, other.unwrap_or(size)),
                    };
                    crate::intern(&mut trials, roles.iter().enumerate().map(number).collect());
                }
            }
        }
        // A scalar that seems to be a size may be a margin, so each is also tried as 1.
        for id in (0..roles.len()).filter(|id| may_be_small && matches!(roles[*id], Role::Size | Role::Stride)) {
            let mut trial = trials[0].clone();
            trial[id] = 1;
            crate::intern(&mut trials, trial);
        }
        trials
    }

    fn roles(&self) -> Vec<Role> {
        let nest = &self.nest;
        let mut of_values = vec![Role::Other; nest.insts.len()];
        self.summary.loops.values().for_each(|header| of_values[header.end.0] = Role::Size);
        let by_kind = |scalar: &Scalar| if matches!(scalar, Scalar::Extent(..)) { Role::Extent } else { Role::Other };
        let mut roles: Vec<Role> = nest.scalars.iter().map(by_kind).collect();
        for (value, inst) in nest.values().rev().filter(|(value, _)| !nest.ty(*value).is_float()) {
            let role = of_values[value.0];
            let mut give = |operand: &Value, role: Role| of_values[operand.0] = of_values[operand.0].max(role);
            match inst {
                Inst::Scalar(id) => roles[id.0] = roles[id.0].max(role),
                Inst::Cast(from) => give(from, role),
                Inst::Select([_, branches @ ..]) => branches.iter().for_each(|branch| give(branch, role)),
                Inst::Op(op, operands) => {
                    let rising = match op {
                        Op::Add if !self.linears.is_uniform(value) => &[],
                        Op::Add | Op::SaturatingAdd | Op::Mul | Op::Min => &operands[..],
                        // The count of a range is `max(start, end) - start`.
                        Op::Max => &operands[1..],
                        _ => &operands[..1],
                    };
                    rising.iter().for_each(|operand| give(operand, role));
                    let scales = matches!(op, Op::Mul | Op::Div | Op::Rem | Op::RemEuclid);
                    let fixed = operands.iter().filter(|operand| self.linears.is_uniform(**operand));
                    fixed.filter(|_| scales && !self.linears.is_uniform(value)).for_each(|it| give(it, Role::Stride));
                    if *op == Op::DivCeil {
                        give(&operands[1], Role::Step);
                    }
                }
                _ => {}
            }
        }
        roles
    }
}
