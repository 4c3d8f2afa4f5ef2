//! Exponentials: a power of two, times a polynomial in what is left of the argument.

use std::f64::consts;

use super::constants::{EXP, EXP_M1, EXP2, LN_2};
use super::{nearest_whole, two_to};
use crate::kernel_ir::Term;

/// `significand * 2^exponent`, where the significand is within a factor of 1.42 of 1.
pub(super) struct Unscaled<'a> {
    significand: Term<'a>,
    exponent: Term<'a>,
}

impl<'a> Unscaled<'a> {
    /// The exponential of `x`, plus a `correction` that is far smaller.
    pub(super) fn exp(x: Term<'a>, correction: Option<Term<'a>>) -> Self {
        let [high, low] = LN_2.parts(x);
        let (whole, exponent) = nearest_whole(x, consts::LOG2_E);
        let exact = whole.mul_add(-high, x);
        let rest = match correction {
            Some(correction) => exact + whole.mul_add(-low, correction),
            None => whole.mul_add(-low, exact),
        };
        Unscaled { significand: EXP.at(rest).mul_add(rest, 1.0).mul_add(rest, 1.0), exponent }
    }

    pub(super) fn halved(self) -> Self {
        Unscaled { exponent: self.exponent - 1, ..self }
    }

    /// The number as one float, which is right only if that is normal.
    pub(super) fn normal(&self) -> Term<'a> {
        let Unscaled { significand, exponent } = *self;
        let shifted = exponent.cast(significand.ty.signed()) << significand.fraction_bits();
        (significand.bits() + shifted).reinterpret(significand.ty)
    }

    /// The number as one float, even if it overflows or is subnormal.
    /// `x` is the exponential's argument, in which a step of `doubling` doubles the result.
    pub(super) fn value(self, x: Term<'a>, doubling: f64) -> Term<'a> {
        let bias = x.exponent_bias() as f64;
        let is_extreme = !x.abs().lt((bias - 3.0) * doubling);
        self.normal().unless_rarely(is_extreme, || {
            // Each half of the scale is a normal number, so only the second product rounds.
            let half = self.exponent >> 1;
            let scaled = self.significand * x.power_of_two(half) * x.power_of_two(self.exponent - half);
            let hopeless = 1.5 * bias * doubling;
            scaled.unless(x.gt(hopeless), f64::INFINITY).unless(x.lt(-hopeless), 0.0)
        })
    }
}

pub(super) fn exp(x: Term<'_>) -> Term<'_> {
    Unscaled::exp(x, None).value(x, consts::LN_2)
}

pub(super) fn exp2(x: Term<'_>) -> Term<'_> {
    let (whole, exponent) = nearest_whole(x, 1.0);
    let rest = x - whole;
    Unscaled { significand: EXP2.at(rest).mul_add(rest, 1.0), exponent }.value(x, 1.0)
}

pub(super) fn exp_m1(x: Term<'_>) -> Term<'_> {
    let [high, low] = LN_2.parts(x);
    // Beyond these bounds the result is -1, or overflows.
    let bounded = x.max(-40.0).min((x.exponent_bias() as f64 + 1.25) * consts::LN_2);
    let (whole, exponent) = nearest_whole(bounded, consts::LOG2_E);
    let (exact, correction) = (whole.mul_add(-high, bounded), whole * -low);
    let rest = exact + correction;
    let tail = (rest * rest).mul_add(EXP_M1.at(rest), correction);
    // The whole scale may overflow where the result does not.
    let half_scale = x.power_of_two(exponent - 1);
    let half = half_scale.mul_add(tail, half_scale.mul_add(exact, half_scale - 0.5));
    x.unless(x.abs().gt(two_to(-60)), half + half)
}
