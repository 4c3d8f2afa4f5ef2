//! Roots, reciprocals and quotients with no branch, each with a proof that it has the bits of the plain operation.
//!
//! The device's own ways end in a branch, which keeps several from overlapping. Each proof here is that of
//! `quotients.rs`: a correction that overshoots the true value still rounds to the estimate.

use super::{Condition, Inverses, Opcode, Term, quotients};
use crate::ir::{Op, Type};

impl<'a> Term<'a> {
    /// Estimates `op` of this float and the `others`, if it is one of those operations.
    ///
    /// The proof fails for a tiny, huge or non-finite operand, and for about one in a million of the rest.
    pub(crate) fn estimate(self, op: Op, others: &[Self]) -> Option<(Self, Condition<'a>)> {
        Some(match op {
            _ if !self.ty.is_float() => return None,
            Op::Div => quotients::estimate(self, others[0], Inverses::default().of(others[0])),
            Op::Recip => self.estimate_reciprocal(),
            Op::Sqrt => self.estimate_root(),
            _ => return None,
        })
    }

    /// More than 1 by more than the relative error of a slope below.
    fn overshoot(self) -> f64 {
        1.0 + self.by_type(2_f64.powi(-20), 2_f64.powi(-30))
    }

    /// What a smaller number leaves over may underflow.
    fn least_with_remainder(self) -> f64 {
        self.by_type(2_f64.powi(-100), 2_f64.powi(-967))
    }

    fn estimate_reciprocal(self) -> (Self, Condition<'a>) {
        let error = |guess: Self| (-self).mul_add(guess, 1.0);
        let refined = |guess: Self| guess.mul_add(error(guess), guess);
        let rough = self.unary(Opcode::RoughReciprocal);
        let slope = if self.ty == Type::F64 { refined(rough) } else { rough };
        let reciprocal = refined(slope);
        let is_nearest = error(reciprocal).mul_add(slope * self.overshoot(), reciprocal).eq(reciprocal);
        (reciprocal, is_nearest & reciprocal.abs().ge(self.least_with_remainder()))
    }

    fn estimate_root(self) -> (Self, Condition<'a>) {
        let rough = self.unary(Opcode::RoughInverseRoot);
        let (mut guess, mut slope) = (self * rough, rough * 0.5);
        if self.ty == Type::F64 {
            let error = (-guess).mul_add(slope, 0.5);
            (guess, slope) = (guess.mul_add(error, guess), slope.mul_add(error, slope));
        }
        let corrected = |root: Self, slope: Self| (-root).mul_add(root, self).mul_add(slope, root);
        let root = corrected(guess, slope);
        (root, corrected(root, slope * self.overshoot()).eq(root) & self.ge(self.least_with_remainder()))
    }
}
