//! The methods of integers that stop at the limits of the type.

use super::power::by_squaring;
use crate::ir::Op;
use crate::kernel_ir::{Condition, Term};

pub(super) fn method<'a>(op: Op, operands: &[Term<'a>]) -> Option<Term<'a>> {
    Some(match (op, operands) {
        (Op::SaturatingAdd | Op::SaturatingAddSigned | Op::SaturatingAddUnsigned, &[x, y]) => {
            let (sum, (least, greatest)) = ((x + y).wrapped(), x.limits());
            stop(sum, sum.lt(x), y, [greatest, least])
        }
        (Op::SaturatingSub | Op::SaturatingSubSigned | Op::SaturatingSubUnsigned, &[x, y]) => {
            let (difference, (least, greatest)) = ((x - y).wrapped(), x.limits());
            stop(difference, difference.gt(x), y, [least, greatest])
        }
        (Op::SaturatingMul, &[x, y]) => product(x, y),
        (Op::SaturatingDiv, &[x, y]) if x.ty.is_signed() => (x / y).unless(y.eq(-1), -negatable(x)),
        (Op::SaturatingDiv, &[x, y]) => x / y,
        (Op::SaturatingNeg, &[x]) => -negatable(x),
        (Op::SaturatingAbs, &[x]) => negatable(x).abs(),
        (Op::SaturatingPow, &[x, exponent]) => by_squaring(x, exponent, 1, product),
        _ => return None,
    })
}

/// Saturates a wrapped `result`. `reversed` says that it moved against the direction of a positive `step`.
/// `ahead` is the limit for a positive step, and `behind` that for a negative one.
fn stop<'a>(result: Term<'a>, reversed: Condition<'a>, step: Term<'a>, [ahead, behind]: [i64; 2]) -> Term<'a> {
    if !step.ty.is_signed() {
        return result.unless(reversed, ahead);
    }
    let backward = step.lt(0);
    result.unless(reversed ^ backward, result.constant(ahead).unless(backward, behind))
}

fn negatable(x: Term<'_>) -> Term<'_> {
    x.max(-x.limits().1)
}

fn product<'a>(x: Term<'a>, y: Term<'a>) -> Term<'a> {
    let (low, (least, greatest)) = (x * y, x.limits());
    if x.ty.bytes() < 4 {
        low.max(least).min(greatest)
    } else if x.ty.is_signed() {
        let high = x.mul_high(y);
        low.unless(high.ne(low >> i64::from(x.ty.bits() - 1)), x.constant(greatest).unless(high.lt(0), least))
    } else {
        low.unless(x.mul_high(y).ne(0), greatest)
    }
}
