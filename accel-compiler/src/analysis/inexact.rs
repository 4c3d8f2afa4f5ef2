//! Finds the results that are allowed to differ from the plain program's in their last bits.

use std::collections::HashSet;

use crate::ir::{Fold, Inst, Nest, Op, Stmt, Var, walk};

/// The results whose last bits may differ.
#[derive(Debug, PartialEq)]
pub struct Inexact {
    /// For each array, whether its elements may differ.
    pub arrays: Vec<bool>,
    /// For each accumulator, whether its total may differ.
    pub accumulators: Vec<bool>,
    /// Whether the sign of a zero may differ, in any result.
    pub zeros: bool,
}

impl Inexact {
    /// Follows approximations through values, variables and arrays. One that decides a branch affects everything.
    pub fn of(nest: &Nest) -> Inexact {
        let rounds = |fold: Fold| matches!(fold, Fold::Sum | Fold::Product);
        let mut found = Inexact {
            arrays: vec![nest.notes.fast_math; nest.arrays.len()],
            accumulators: nest
                .accumulators
                .iter()
                .map(|(fold, ty)| nest.notes.fast_math || rounds(*fold) && ty.is_float())
                .collect(),
            zeros: nest.accumulators.iter().any(|(fold, _)| matches!(fold, Fold::Min | Fold::Max)),
        };
        let (mut values, mut vars) = (HashSet::new(), HashSet::<Var>::new());
        loop {
            let before = values.len();
            let mut steers = false;
            walk(&nest.body, &mut |stmt| match stmt {
                Stmt::If(condition, ..) => steers |= values.contains(condition),
                Stmt::For(range) => {
                    steers |= values.contains(&range.start) || values.contains(&range.end);
                    vars.extend(&range.unordered_sums);
                }
                _ => {}
            });
            for (value, inst) in nest.values() {
                let is_float = nest.ty(value).is_float();
                found.zeros |= is_float
                    && matches!(inst, Inst::Op(Op::Min | Op::Max, _) | Inst::Store(.., Some(Fold::Min | Fold::Max)));
                let is_source = match inst {
                    Inst::Op(op, _) => op.is_approximate(),
                    Inst::Read(var) => vars.contains(var),
                    Inst::Load(array, _) => nest.writes(*array) && found.arrays[array.0],
                    Inst::Store(.., Some(fold)) => is_float && rounds(*fold),
                    Inst::Running(accumulator, _) => found.accumulators[*accumulator],
                    _ => false,
                };
                if steers || is_source || inst.operands().iter().any(|operand| values.contains(operand)) {
                    values.insert(value);
                    match inst {
                        Inst::Assign(var, _) => vars.extend([*var]),
                        Inst::Store(array, ..) => found.arrays[array.0] = true,
                        Inst::Reduce(accumulator, _) => found.accumulators[*accumulator] = true,
                        Inst::Poke([scratch, ..]) => values.extend([*scratch]),
                        _ => {}
                    }
                }
            }
            if values.len() == before {
                return found;
            }
        }
    }
}
