//! Roots, reciprocals and quotients with no branch, each with a proof that it has the bits of the plain operation.
//!
//! The device's own ways end in a branch, which keeps several from overlapping. Each proof here is that of
//! `quotients.rs`: a correction that overshoots the true value still rounds to the estimate.

use super::{Condition, Inverses, Opcode, Term, quotients};
use crate::ir::{Op, Type};

impl<'a> Term<'a> {
    /// Estimates a quotient, a reciprocal or a square root of floats, with its proof. Gives `None` for any other `op`.
    ///
    /// The proof fails for a tiny, huge or non-finite operand, and for a few in a million of the rest.
    pub(crate) fn estimate(self, op: Op, others: &[Self]) -> Option<(Self, Condition<'a>)> {
        Some(match op {
            _ if !self.ty.is_float() => return None,
            Op::Div => quotients::estimate(self, others[0], Inverses::default().of(others[0])),
            Op::Recip => {
                let (reciprocal, is_nearest) = self.estimate_reciprocal(self.unary(Opcode::RoughReciprocal));
                (reciprocal, is_nearest & reciprocal.abs().ge(self.least_with_remainder()))
            }
            Op::Sqrt => self.estimate_root(self.unary(Opcode::RoughInverseRoot)),
            _ => return None,
        })
    }

    /// Estimates `1 / root`, where `root` is the [estimate](Term::estimate) of this float's root.
    ///
    /// The result holds only if the root's own proof does. A root that has passed is neither tiny nor huge.
    pub(crate) fn estimate_inverse_root(self, root: Self) -> (Self, Condition<'a>) {
        root.estimate_reciprocal(self.unary(Opcode::RoughInverseRoot))
    }

    /// The factor that makes a correction overshoot. It exceeds 1 by more than the relative error of a slope.
    fn overshoot(self) -> f64 {
        1.0 + self.by_type(2_f64.powi(-20), 2_f64.powi(-30))
    }

    fn estimate_reciprocal(self, rough: Self) -> (Self, Condition<'a>) {
        let error = |guess: Self| (-self).mul_add(guess, 1.0);
        let refined = |guess: Self| guess.mul_add(error(guess), guess);
        let slope = if self.ty == Type::F64 { refined(rough) } else { rough };
        let reciprocal = refined(slope);
        (reciprocal, error(reciprocal).mul_add(slope * self.overshoot(), reciprocal).eq(reciprocal))
    }

    fn estimate_root(self, rough: Self) -> (Self, Condition<'a>) {
        let (guess, slope, steep) = match self.ty {
            Type::F64 => {
                let (guess, slope) = (self * rough, rough * 0.5);
                let error = (-guess).mul_add(slope, 0.5);
                let slope = slope.mul_add(error, slope);
                (guess.mul_add(error, guess), slope, slope * self.overshoot())
            }
            // The guess is within a few units of the last place, so one slope serves both corrections.
            _ => {
                let steep = rough * (0.5 * self.overshoot());
                (self * rough, steep, steep)
            }
        };
        let corrected = |root: Self, slope: Self| (-root).mul_add(root, self).mul_add(slope, root);
        let root = corrected(guess, slope);
        (root, corrected(root, steep).eq(root) & self.ge(self.least_with_remainder()))
    }
}
