//! Short cuts for the divisions in indices. The device's own way is a long subroutine.

use super::Term;
use crate::ir::{Op, Type};

impl Term<'_> {
    /// The Euclidean remainder of a number that is at most one period out of range.
    pub(crate) fn wrap_once(self, period: Self) -> Self {
        let lowered = self.unless(self.ge(period), self - period);
        if self.ty.is_signed() { lowered.unless(self.lt(0), self + period) } else { lowered }
    }

    /// A quotient or a remainder of 64-bit integers, which is quick if both fit in 32.
    pub(crate) fn divide_long(self, op: Op, divisor: Self) -> Self {
        let short = self.cast(Type::U32).operation(op, &[divisor.cast(Type::U32)]).cast(self.ty);
        let is_long = (self | divisor).reinterpret(Type::U64).gt(i64::from(u32::MAX));
        short.unless_rarely(is_long, || self.operation(op, &[divisor]))
    }
}
