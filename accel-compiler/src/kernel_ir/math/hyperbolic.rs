//! The hyperbolic functions and their inverses.

use std::f64::consts;

use super::constants::{SINH, TANH};
use super::exp::Unscaled;
use super::log::ln_1p;
use super::two_to;
use crate::kernel_ir::Term;

/// `(exp |x| + sign * exp -|x|) / 2`. Halving comes first, as the exponential overflows before the result does.
fn mean_of_exponentials(x: Term<'_>, sign: f64) -> Term<'_> {
    let half = Unscaled::exp(x.abs(), None).halved().value(x.abs(), consts::LN_2);
    half.recip().mul_add(0.25 * sign, half)
}

pub(super) fn sinh(x: Term<'_>) -> Term<'_> {
    mean_of_exponentials(x, -1.0).copysign(x).unless(x.abs().lt(1.0), SINH.odd_at(x, x * x))
}

pub(super) fn cosh(x: Term<'_>) -> Term<'_> {
    mean_of_exponentials(x, 1.0)
}

pub(super) fn tanh(x: Term<'_>) -> Term<'_> {
    // From 20 on, the result rounds to 1.
    let exponential = Unscaled::exp(x.abs().min(20.0) * 2.0, None).normal();
    let large = (exponential + 1.0).recip().mul_add(-2.0, 1.0).copysign(x);
    TANH.odd_at(x, x * x).unless(x.abs().ge(0.625), large)
}

/// `ln(1 + excess)`, where that sum tends to twice `size`. Once the two round alike, the logarithm comes
/// before the doubling, as `excess` overflows long before the result does.
fn ln_of_near_double<'a>(excess: Term<'a>, size: Term<'a>) -> Term<'a> {
    let is_huge = size.gt(two_to(size.fraction_bits()));
    let logarithm = ln_1p(excess.unless(is_huge, size));
    logarithm.unless(is_huge, logarithm + consts::LN_2)
}

/// `ln(x + sqrt(x^2 + 1))`, with the 1 taken out of the sum so that a small `x` keeps its digits.
pub(super) fn asinh(x: Term<'_>) -> Term<'_> {
    let size = x.abs();
    let excess = size.mul_add(size / (size.mul_add(size, 1.0).sqrt() + 1.0), size);
    ln_of_near_double(excess, size).copysign(x)
}

/// `ln(x + sqrt(x^2 - 1))` in terms of `x - 1`, which is exact where the result is small.
pub(super) fn acosh(x: Term<'_>) -> Term<'_> {
    let above_one = x - 1.0;
    let excess = above_one + above_one.mul_add(above_one, above_one * 2.0).sqrt();
    ln_of_near_double(excess, above_one).unless(x.lt(1.0), f64::NAN)
}

/// `ln((1 + x) / (1 - x)) / 2` of `|x|`. Near -1 the quotient less 1 would round to within an ulp of -1.
pub(super) fn atanh(x: Term<'_>) -> Term<'_> {
    let size = x.abs();
    let excess = (size * 2.0).mul_add(size / (1.0 - size), size * 2.0);
    (ln_1p(excess) * 0.5).copysign(x).unless(size.gt(1.0), f64::NAN)
}
