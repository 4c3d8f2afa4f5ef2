//! Divides integers by a constant with multiplies and shifts, after Granlund and Montgomery.
//!
//! A quotient is the upper half of a product with the divisor's reciprocal, which is scaled and rounded up. Narrow
//! integers are divided as the 32 bits of their registers.

#[cfg(test)]
mod tests;

use super::{Opcode, Operand, Term, register_type};

impl Term<'_> {
    /// What `opcode` makes of this term and `other`, if that is a division of integers by a constant other than 0.
    pub(super) fn divide_by_constant(self, opcode: Opcode, other: Operand) -> Option<Self> {
        if !matches!(opcode, Opcode::Div | Opcode::Rem) || !self.ty.is_integer() {
            return None;
        }
        let dividend = self.reinterpret(register_type(self.ty));
        let divisor = Some(dividend.ty.wrap(self.code.value_of(other)?.into())).filter(|divisor| *divisor != 0)?;
        let result = if opcode == Opcode::Div { quotient(dividend, divisor) } else { remainder(dividend, divisor) };
        Some(result.reinterpret(self.ty))
    }
}

fn quotient(x: Term<'_>, divisor: i128) -> Term<'_> {
    let size = divisor.unsigned_abs();
    let by_size = match size {
        // The quotient is a copy, in case the dividend's register is a variable's.
        1 => x.unary(Opcode::Move),
        _ if x.ty.is_signed() => signed_quotient(x, size),
        _ => unsigned_quotient(x, size),
    };
    if divisor < 0 { -by_size } else { by_size }
}

fn remainder(x: Term<'_>, divisor: i128) -> Term<'_> {
    let size = divisor.abs();
    if !x.ty.is_signed() && size.count_ones() == 1 {
        return x & immediate(x, size - 1);
    }
    quotient(x, size).mul_add(immediate(x, -size), x)
}

fn unsigned_quotient(x: Term<'_>, divisor: u128) -> Term<'_> {
    if divisor.is_power_of_two() {
        return x >> i64::from(divisor.ilog2());
    }
    let Reciprocal { factor, scale, is_long } = Reciprocal::of(divisor, x.ty.bits());
    let high = x.mul_high(immediate(x, factor));
    let shift = i64::from(scale - x.ty.bits());
    // The factor has lost its top bit, which adds `x`. Halving first keeps that sum from overflowing.
    if is_long { (((x - high) >> 1) + high) >> (shift - 1) } else { high >> shift }
}

/// Divides a signed `x` by at least 2. Shifts round down, so a negative dividend needs a correction towards zero.
fn signed_quotient(x: Term<'_>, divisor: u128) -> Term<'_> {
    let sign = x >> i64::from(x.ty.bits() - 1);
    if divisor.is_power_of_two() {
        return (x + (sign & immediate(x, divisor as i128 - 1))) >> i64::from(divisor.ilog2());
    }
    let Reciprocal { factor, scale, is_long } = Reciprocal::of(divisor, x.ty.bits() - 1);
    let high = x.mul_high(immediate(x, factor));
    // A long factor is read as negative, which takes `x` off the upper half.
    ((if is_long { high + x } else { high }) >> i64::from(scale - x.ty.bits())) - sign
}

/// `2^scale / divisor`, rounded up, and precise enough to give every quotient.
struct Reciprocal {
    factor: i128,
    scale: u32,
    /// Whether the factor needs one bit more than the dividends have.
    is_long: bool,
}

impl Reciprocal {
    /// The reciprocal for dividends of at most `2^digits` in magnitude. The divisor must be no power of two.
    fn of(divisor: u128, digits: u32) -> Reciprocal {
        // `2^scale` itself may not fit, and the divisor does not divide it.
        let rounded_up = |scale: u32| (u128::MAX >> (128 - scale)) / divisor + 1;
        let short_scale = digits + divisor.ilog2();
        // The error must stay below `1 / divisor` even when it is multiplied by the greatest dividend.
        let is_long = rounded_up(short_scale) * divisor - (1 << short_scale) >= 1 << divisor.ilog2();
        let scale = short_scale + u32::from(is_long);
        Reciprocal { factor: rounded_up(scale) as i128, scale, is_long }
    }
}

fn immediate(beside: Term<'_>, value: i128) -> i64 {
    beside.ty.wrap(value) as i64
}
