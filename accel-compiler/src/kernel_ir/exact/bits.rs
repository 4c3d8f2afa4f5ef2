//! The methods that count and move the bits of an integer.

use crate::ir::{Op, Type};
use crate::kernel_ir::{Opcode, Term, register_type};

pub(super) fn method<'a>(op: Op, operands: &[Term<'a>]) -> Option<Term<'a>> {
    Some(match (op, operands) {
        (Op::CountOnes, &[x]) => count_ones(x),
        (Op::CountZeros, &[x]) => count_ones(!x),
        (Op::LeadingZeros, &[x]) => leading_zeros(x),
        (Op::LeadingOnes, &[x]) => leading_zeros(!x),
        (Op::TrailingZeros, &[x]) => count_ones(!x & (x - 1)),
        (Op::TrailingOnes, &[x]) => count_ones(x & !(x + 1)),
        (Op::Ilog2, &[x]) => width(x) - 1 - leading_zeros(x),
        (Op::RotateLeft, &[x, count]) => rotate_left(x, count),
        (Op::RotateRight, &[x, count]) => rotate_left(x, -count),
        (Op::UnboundedShl, &[x, count]) => (x << count).wrapped(),
        (Op::UnboundedShr, &[x, count]) => x >> count,
        (Op::SwapBytes, &[x]) => swap_bytes(x),
        (Op::ReverseBits, &[x]) => x.unary(Opcode::ReverseBits) >> spare_bits(x),
        (Op::IsPowerOfTwo, &[x]) => count_ones(x).eq(1).truth(),
        (Op::NextPowerOfTwo, &[x]) => (x.constant(1) << (width(x) - leading_zeros(x.max(1) - 1))).wrapped(),
        (Op::F32FromBits, &[x]) => x.reinterpret(Type::F32),
        (Op::F64FromBits, &[x]) => x.reinterpret(Type::F64),
        _ => return None,
    })
}

fn width(x: Term<'_>) -> i64 {
    x.ty.bits().into()
}

/// How many bits of its register `x` does not use.
fn spare_bits(x: Term<'_>) -> i64 {
    i64::from(register_type(x.ty).bits()) - width(x)
}

fn zero_extended(x: Term<'_>) -> Term<'_> {
    x.reinterpret(x.ty.unsigned()).wrapped()
}

fn count_ones(x: Term<'_>) -> Term<'_> {
    zero_extended(x).count(Opcode::CountOnes)
}

fn leading_zeros(x: Term<'_>) -> Term<'_> {
    zero_extended(x).count(Opcode::LeadingZeros) - spare_bits(x)
}

fn rotate_left<'a>(x: Term<'a>, count: Term<'a>) -> Term<'a> {
    let (bits, count) = (zero_extended(x), count & (width(x) - 1));
    ((bits << count) | (bits >> (width(x) - count))).reinterpret(x.ty).wrapped()
}

/// Swaps neighbouring bytes, then neighbouring pairs, then halves.
fn swap_bytes(x: Term<'_>) -> Term<'_> {
    let stages = [(8, 0x00FF_00FF_00FF_00FF), (16, 0x0000_FFFF_0000_FFFF), (32, 0x0000_0000_FFFF_FFFF)];
    let needed = stages.into_iter().filter(|(distance, _)| *distance < width(x));
    let swapped =
        needed.fold(zero_extended(x), |bits, (distance, low)| ((bits & low) << distance) | ((bits >> distance) & low));
    swapped.reinterpret(x.ty).wrapped()
}
