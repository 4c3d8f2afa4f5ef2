//! The methods of integers that concern signs, means, powers and roots.

use super::power::by_squaring;
use crate::ir::{Op, Type};
use crate::kernel_ir::Term;

pub(super) fn method<'a>(op: Op, operands: &[Term<'a>]) -> Option<Term<'a>> {
    Some(match (op, operands) {
        (Op::Clamp, &[x, low, high]) => x.max(low).min(high),
        (Op::Signum, &[x]) => x.max(-1).min(1),
        (Op::IsPositive, &[x]) => x.gt(0).truth(),
        (Op::IsNegative, &[x]) => x.lt(0).truth(),
        (Op::WrappingNeg, &[x]) => (-x).wrapped(),
        (Op::UnsignedAbs, &[x]) => x.abs().reinterpret(x.ty.unsigned()),
        (Op::AbsDiff, &[x, y]) => (x.max(y) - x.min(y)).reinterpret(x.ty.unsigned()),
        (Op::CastSigned, &[x]) => x.cast(x.ty.signed()),
        (Op::CastUnsigned, &[x]) => x.cast(x.ty.unsigned()),
        (Op::Midpoint, &[x, y]) => midpoint(x, y),
        (Op::Pow | Op::WrappingPow, &[x, exponent]) => by_squaring(x, exponent, 1, |a, b| a * b).wrapped(),
        (Op::Isqrt, &[x]) => square_root(x),
        (Op::Ilog, &[x, base]) => logarithm(x, base),
        (Op::Ilog10, &[x]) => logarithm(x, x.constant(10)),
        _ => return None,
    })
}

/// The mean of two integers, rounded toward zero, with no overflow on the way.
fn midpoint<'a>(x: Term<'a>, y: Term<'a>) -> Term<'a> {
    let differing = x ^ y;
    let floor = (x & y) + (differing >> 1);
    if x.ty.is_signed() { floor.unless(floor.lt(0), floor + (differing & 1)) } else { floor }
}

fn square_root(x: Term<'_>) -> Term<'_> {
    let float = if x.ty.bytes() < 4 { Type::F32 } else { Type::F64 };
    let root = x.cast(float).sqrt().cast(x.ty);
    if x.ty.bytes() < 8 {
        return root;
    }
    // An `f64` may round `x` up to the next square, but never gives too small a root.
    let root = root.min(i64::from(u32::MAX));
    root.unless((root * root).gt(x), root - 1)
}

fn logarithm<'a>(x: Term<'a>, base: Term<'a>) -> Term<'a> {
    let (rest, count) = (x.variable(), x.code.variable(Type::U32, 0));
    (base.ge(2) & x.ge(base)).then_repeat(|| {
        let quotient = rest.get() / base;
        rest.set(quotient);
        count.increase(1);
        quotient.ge(base)
    });
    count.get()
}
