//! Divides floats for many cells at once, with the bits of a plain division.
//!
//! The device's own division is a long chain that ends in a branch, so several cannot overlap, and it is slower
//! still for a dividend of zero. Here each quotient is estimated and then proved right, with no branch. If one
//! proof fails, which takes a tiny or non-finite number or a near tie, the cells are computed again the plain way.

use std::collections::HashMap;

use super::{Condition, Opcode, Reg, Term, Variable};

/// Divides for a group of cells: by estimates whose proofs it gathers, or plainly when the cells run again.
#[derive(Default)]
pub(crate) struct Divider<'a> {
    is_plain: bool,
    inverses: Inverses<'a>,
    /// Whether every estimate so far is proved.
    proved: Option<Condition<'a>>,
}

/// Divisors, each with its inverse.
#[derive(Clone, Default)]
pub(crate) struct Inverses<'a>(HashMap<Reg, Term<'a>>);

impl<'a> Inverses<'a> {
    /// An inverse that exceeds `1 / divisor` in magnitude by at least an epsilon of that, or else NaN.
    pub(crate) fn of(&mut self, divisor: Term<'a>) -> Term<'a> {
        *self.0.entry(divisor.reg).or_insert_with(|| {
            let rough = divisor.unary(Opcode::RoughReciprocal);
            // One step of Newton's method, aimed high by more than its own error.
            let aim = 1.0 + divisor.by_type(2_f64.powi(-22), 2_f64.powi(-36));
            let inverse = rough.mul_add((-divisor).mul_add(rough, aim), rough);
            let is_above = divisor.mul_add(inverse, -1.0).gt(divisor.by_type(f32::EPSILON.into(), f64::EPSILON));
            inverse.unless(!is_above, f64::NAN)
        })
    }
}

impl<'a> Divider<'a> {
    /// Emits `cells`, and emits them again for the threads whose estimates fail. The cells must have no effect.
    pub(crate) fn emit(inverses: Inverses<'a>, mut cells: impl FnMut(&mut Self) -> Vec<Term<'a>>) -> Vec<Term<'a>> {
        let mut divider = Divider { inverses, ..Divider::default() };
        let estimated = cells(&mut divider);
        let Some(proved) = divider.proved else { return estimated };
        let results: Vec<Variable> = estimated.into_iter().map(Term::variable).collect();
        proved.otherwise(|| {
            let exact = cells(&mut Divider { is_plain: true, ..Divider::default() });
            results.iter().zip(exact).for_each(|(result, exact)| result.set(exact));
        });
        // Nothing can set the variables again, so their registers serve as terms with no copies.
        results.into_iter().map(|result| result.0).collect()
    }

    /// The quotient of two floats.
    pub(crate) fn divide(&mut self, dividend: Term<'a>, divisor: Term<'a>) -> Term<'a> {
        if self.is_plain {
            return dividend / divisor;
        }
        let (quotient, is_right) = estimate(dividend, divisor, self.inverses.of(divisor));
        self.proved = Some(self.proved.map_or(is_right, |earlier| earlier & is_right));
        quotient
    }
}

impl Term<'_> {
    /// The least magnitude that a proof accepts, as the remainder of a smaller number may underflow.
    pub(super) fn least_with_remainder(self) -> f64 {
        self.by_type(2_f64.powi(-100), 2_f64.powi(-967))
    }
}

/// The quotient, and whether it is certain to be the nearest.
///
/// A correction overshoots the true quotient, since the inverse is too large. Rounding is monotonic, so if the
/// corrected value still rounds to the estimate, the true quotient does too. An infinity ends in NaN, and fails.
pub(super) fn estimate<'a>(dividend: Term<'a>, divisor: Term<'a>, inverse: Term<'a>) -> (Term<'a>, Condition<'a>) {
    let corrected = |quotient: Term<'a>| (-divisor).mul_add(quotient, dividend).mul_add(inverse, quotient);
    let first = dividend * inverse;
    let quotient = corrected(first);
    let has_remainder = dividend.abs().ge(dividend.least_with_remainder()) | dividend.eq(0.0);
    // A correction loses the sign of a zero.
    (quotient.copysign(first), corrected(quotient).eq(quotient) & has_remainder)
}
