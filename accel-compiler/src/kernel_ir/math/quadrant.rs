//! Reduces an angle by whole quarter turns, however large it is.

use std::f64::consts;

use super::constants::{HALF_PI, HALF_PI_FIXED, TWO_OVER_PI};
use super::{nearest_whole, two_to};
use crate::ir::Type;
use crate::kernel_ir::{Opcode, Term, Variable};

/// `quarters * pi / 2 + rest`, give or take whole turns. The rest is at most 0.79 in size.
pub(super) struct Angle<'a> {
    pub(super) quarters: Term<'a>,
    pub(super) rest: Term<'a>,
}

pub(super) fn reduce(x: Term<'_>) -> Angle<'_> {
    let (whole, quarters) = nearest_whole(x, consts::FRAC_2_PI);
    // As each part is positive, a zero keeps its sign.
    let rest = HALF_PI.parts::<3>(x).into_iter().fold(x, |rest, part| whole.mul_add(-part, rest));
    let [quarters, rest] = [quarters, rest].map(Term::variable);
    x.abs().gt(two_to(x.by_type(15, 31))).then(|| {
        let huge = reduce_huge(x.abs());
        quarters.set(huge.quarters.unless(x.lt(0.0), -huge.quarters));
        // The product of `x` and 0 turns an infinite angle into a NaN.
        rest.set(x.mul_add(0.0, huge.rest.unless(x.lt(0.0), -huge.rest)));
    });
    Angle { quarters: quarters.get(), rest: rest.get() }
}

/// Payne and Hanek's method: multiplies by those bits of 2/pi that give neither whole turns nor noise.
fn reduce_huge(x: Term<'_>) -> Angle<'_> {
    let bits = x.reinterpret(x.ty.unsigned()).cast(Type::U64);
    let hidden_bit = 1 << x.fraction_bits();
    let significand = (bits & (hidden_bit - 1)) | hidden_bit;
    // The table starts at 2^63. The first bit wanted is the one that makes the significand's last bit two quarters.
    let start = |biased_exponent: i64| biased_exponent - x.exponent_bias() - x.fraction_bits() + 62;
    let last_start = start(2 * x.exponent_bias() + 1);
    let [high, middle, low] = window((bits >> x.fraction_bits()).cast(Type::U32) + start(0), last_start);

    // The number of quarter turns modulo 4, with 126 bits of fraction.
    let partial = significand * middle;
    let lower = partial + significand.mul_high(low);
    let upper = significand.mul_add(high, significand.mul_high(middle));
    let upper = upper.unless(lower.lt(partial), upper + 1);
    let quarters = ((upper + (1 << 61)) >> 62).cast(Type::I32);

    // No float is within 2^-63 of a whole number of quarter turns, so the upper word is not zero.
    let (upper, lower) = ((upper << 2) | (lower >> 62), lower << 2);
    let is_negative = upper.reinterpret(Type::I64).lt(0);
    let [upper, lower] = [upper, lower].map(|word| word.unless(is_negative, !word));
    let zeros = upper.count(Opcode::LeadingZeros);
    let radians = shifted(upper, lower, zeros).mul_high(HALF_PI_FIXED as i64).cast(x.ty);
    let rest = radians * x.power_of_two(-63 - zeros.reinterpret(Type::I32));
    Angle { quarters, rest: rest.unless(is_negative, -rest) }
}

/// The 192 bits of the table from `start`, which is at most `last_start`.
///
/// Choosing among immediates is slow, but the path is rare and the module needs no data.
fn window(start: Term<'_>, last_start: i64) -> [Term<'_>; 3] {
    let table = &TWO_OVER_PI[..last_start as usize / 64 + 4];
    let words = [(); 4].map(|()| start.code.variable(Type::U64, 0));
    let first = start >> 6;
    let (index, end) = (first.variable(), first + 4);
    first.lt(end).then_repeat(|| {
        let (present, held) = (index.get(), words.map(Variable::get));
        let entries = (0..).zip(table);
        let next = entries.fold(held[3], |word, (at, entry): (i64, _)| word.unless(present.eq(at), *entry as i64));
        words.iter().zip([held[1], held[2], held[3], next]).for_each(|(word, later)| word.set(later));
        index.increase(1);
        index.get().lt(end)
    });
    let (words, offset) = (words.map(Variable::get), start & 63);
    [0, 1, 2].map(|word| shifted(words[word], words[word + 1], offset))
}

/// The upper word of a pair that is shifted left.
fn shifted<'a>(upper: Term<'a>, lower: Term<'a>, count: Term<'a>) -> Term<'a> {
    (upper << count) | (lower >> (64 - count))
}
