//! The exact methods of floats.

use crate::ir::Op;
use crate::kernel_ir::{Rounding, Term};

pub(super) fn method<'a>(op: Op, operands: &[Term<'a>]) -> Option<Term<'a>> {
    Some(match (op, operands) {
        (Op::Round, &[x]) => round(x),
        (Op::RoundTiesEven, &[x]) => x.rounded(Rounding::IntegerNearest),
        (Op::Fract, &[x]) => x - x.rounded(Rounding::IntegerTowardZero),
        (Op::Signum, &[x]) => x.constant(1.0).copysign(x).unless(x.nan(), x),
        (Op::Copysign, &[x, sign]) => x.copysign(sign),
        (Op::Recip, &[x]) => x.recip(),
        // `min` and `max` would lose a NaN, and the sign of a zero.
        (Op::Clamp, &[x, low, high]) => x.unless(x.lt(low), low).unless(x.gt(high), high),
        (Op::Midpoint, &[x, y]) => midpoint(x, y),
        (Op::DivEuclid, &[x, y]) => {
            let quotient = (x / y).rounded(Rounding::IntegerTowardZero);
            quotient.unless(x.operation(Op::Rem, &[y]).lt(0.0), quotient - x.constant(1.0).copysign(y))
        }
        (Op::RemEuclid, &[x, y]) => {
            let remainder = x.operation(Op::Rem, &[y]);
            remainder.unless(remainder.lt(0.0), remainder + y.abs())
        }
        (Op::ToDegrees, &[x]) => x * x.by_type(1_f32.to_degrees().into(), 1_f64.to_degrees()),
        (Op::ToRadians, &[x]) => x * x.by_type(1_f32.to_radians().into(), 1_f64.to_radians()),
        (Op::NextUp, &[x]) => next_up(x),
        (Op::NextDown, &[x]) => -next_up(-x),
        (Op::IsNan, &[x]) => x.nan().truth(),
        (Op::IsFinite, &[x]) => x.finite().truth(),
        (Op::IsInfinite, &[x]) => x.abs().eq(f64::INFINITY).truth(),
        (Op::IsNormal, &[x]) => (x.abs().ge(x.least_normal()) & x.finite()).truth(),
        (Op::IsSubnormal, &[x]) => (x.abs().lt(x.least_normal()) & x.ne(0.0)).truth(),
        (Op::IsSignPositive, &[x]) => (!x.sign_negative()).truth(),
        (Op::IsSignNegative, &[x]) => x.sign_negative().truth(),
        (Op::ToBits, &[x]) => x.reinterpret(x.ty.unsigned()),
        _ => return None,
    })
}

/// Rounds ties away from zero. It adds just under a half, as a full one would carry the float below 0.5 up to 1.
fn round(x: Term<'_>) -> Term<'_> {
    let almost_half = x.constant(x.by_type(0.5_f32.next_down().into(), 0.5_f64.next_down()));
    (x + almost_half.copysign(x)).rounded(Rounding::IntegerTowardZero)
}

/// The mean of two floats. It halves first only if the sum overflows, as halving first would round a subnormal.
fn midpoint<'a>(x: Term<'a>, y: Term<'a>) -> Term<'a> {
    let sum = x + y;
    (x * 0.5 + y * 0.5).unless(sum.finite(), sum * 0.5)
}

fn next_up(x: Term<'_>) -> Term<'_> {
    let away_from_zero = x.bits() + 1;
    let bits = away_from_zero.unless(x.lt(0.0), x.bits() - 1).unless(x.eq(0.0), 1);
    x.unless(x.lt(f64::INFINITY), bits.reinterpret(x.ty))
}
