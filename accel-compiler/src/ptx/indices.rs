//! Short cuts for the divisions in indices. The device's own way is a long subroutine.

use super::{Builder, Reg};
use crate::ir::{Op, Type};

impl Builder {
    /// The Euclidean remainder of a number that is at most one period out of range.
    pub(crate) fn wrap_once(&mut self, operands: &[(Reg, Type)]) -> Reg {
        self.formula(operands, |terms| {
            let (x, period) = (terms[0], terms[1]);
            let lowered = x.unless(x.ge(period), x - period);
            if x.ty.is_signed() { lowered.unless(x.lt(0), x + period) } else { lowered }
        })
    }

    /// A quotient or a remainder of 64-bit integers, which is quick if both fit in 32.
    pub(crate) fn divide_longs(&mut self, op: Op, operands: &[(Reg, Type)]) -> Reg {
        self.formula(operands, |terms| {
            let (x, y) = (terms[0], terms[1]);
            let short = x.cast(Type::U32).operation(op, y.cast(Type::U32)).cast(x.ty);
            short.unless_rarely((x | y).reinterpret(Type::U64).gt(i64::from(u32::MAX)), || x.operation(op, y))
        })
    }
}
