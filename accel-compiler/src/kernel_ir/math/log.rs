//! Logarithms: the exponent, plus a polynomial in the significand. That is as short as dividing first.

use std::f64::consts;

use super::constants::{LN_1P, LOG2_E, LOG10_2, LOG10_E};
use super::two_to;
use crate::ir::Type;
use crate::kernel_ir::Term;

/// `(1 + excess) * 2^exponent`, where the first factor is between the roots of 1/2 and of 2.
pub(super) struct Split<'a> {
    pub(super) excess: Term<'a>,
    pub(super) exponent: Term<'a>,
}

impl<'a> Split<'a> {
    /// Splits `x`, which must be positive and finite.
    pub(super) fn new(x: Term<'a>) -> Self {
        let (is_subnormal, lift) = (x.lt(x.least_normal()), x.fraction_bits());
        let normal = x.unless(is_subnormal, x * two_to(lift));
        let field = exponent_field(normal);
        let exponent = exponent_in(field, x);
        let excess = (normal.bits() - field).reinterpret(x.ty) - 1.0;
        Split { excess, exponent: exponent.unless(is_subnormal, exponent - lift as f64) }
    }

    fn ln(self) -> Term<'a> {
        let Split { excess, exponent } = self;
        exponent.mul_add(consts::LN_2, (excess * LN_1P.at(excess)).mul_add(excess, excess))
    }

    /// The logarithm of the significand, in the base in which the logarithm of e is `high + low`.
    fn fraction(&self, [high, low]: [f64; 2]) -> Term<'a> {
        let excess = self.excess;
        excess.mul_add(high, excess * (excess * LN_1P.at(excess)).mul_add(high, low))
    }
}

/// What to subtract from the bits of a normal `x` to leave its significand.
fn exponent_field(x: Term<'_>) -> Term<'_> {
    (x.bits() - x.bits_of(consts::FRAC_1_SQRT_2)) & (-1 << x.fraction_bits())
}

fn exponent_in<'a>(field: Term<'a>, like: Term<'a>) -> Term<'a> {
    (field >> like.fraction_bits()).cast(Type::I32).cast(like.ty)
}

/// `result` where `x` is positive and finite, and elsewhere what a logarithm gives: an infinity or a NaN.
pub(super) fn within_domain<'a>(x: Term<'a>, result: Term<'a>) -> Term<'a> {
    result.unless(!x.lt(f64::INFINITY), x).unless(x.le(0.0), f64::NAN).unless(x.eq(0.0), f64::NEG_INFINITY)
}

pub(super) fn ln(x: Term<'_>) -> Term<'_> {
    within_domain(x, Split::new(x).ln())
}

pub(super) fn log2(x: Term<'_>) -> Term<'_> {
    let split = Split::new(x);
    within_domain(x, split.exponent + split.fraction(LOG2_E.parts(x)))
}

pub(super) fn log10(x: Term<'_>) -> Term<'_> {
    let (split, [high, low]) = (Split::new(x), LOG10_2.parts(x));
    within_domain(x, split.exponent.mul_add(high, split.exponent.mul_add(low, split.fraction(LOG10_E.parts(x)))))
}

/// `ln(1 + x)`. The rounded sum gives only the exponent, and the excess is `x / 2^exponent + (1 / 2^exponent - 1)`.
pub(super) fn ln_1p(x: Term<'_>) -> Term<'_> {
    let sum = x + 1.0;
    let field = exponent_field(sum);
    // Four times the scale is a normal number for every exponent.
    let [scaled, four_scales] = [x, x.constant(4.0)].map(|term| (term.bits() - field).reinterpret(x.ty));
    let split = Split { excess: scaled + four_scales.mul_add(0.25, -1.0), exponent: exponent_in(field, x) };
    within_domain(sum, split.ln()).unless(x.eq(0.0), x)
}
