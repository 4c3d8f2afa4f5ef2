//! Float arithmetic, rounded to nearest.

use super::lanewise::with_float;
use super::{Statement, unknown};
use crate::ptx::invalid;
use crate::ptx::program::Operation;
use crate::ptx::types::Type;
use crate::status::Result;

trait DeviceFloat {
    /// This result as the device gives it: an `f32` NaN loses its sign and its payload.
    fn canonical(self) -> Self;
    /// With the last bits lost, as in an approximate result.
    fn rough(self) -> Self;
    /// Zero for a subnormal.
    fn flushed(self) -> Self;
}

impl DeviceFloat for f32 {
    #[inline]
    fn canonical(self) -> Self {
        if self.is_nan() { Self::from_bits(0x7FFF_FFFF) } else { self }
    }

    fn rough(self) -> Self {
        Self::from_bits(self.to_bits() & !1)
    }

    fn flushed(self) -> Self {
        if self.is_subnormal() { self * 0.0 } else { self }
    }
}

impl DeviceFloat for f64 {
    #[inline]
    fn canonical(self) -> Self {
        self
    }

    fn rough(self) -> Self {
        Self::from_bits(self.to_bits() & !0xFFFF_FFFF)
    }

    fn flushed(self) -> Self {
        if self.is_subnormal() { self * 0.0 } else { self }
    }
}

pub(super) fn decode(statement: &mut Statement<'_, '_>, words: &[&str], ty: Type) -> Result<Operation> {
    with_float!(ty, T => match words {
        ["add" | "sub" | "mul"] => Err(invalid("without `.rn`, ptxas may fuse this operation")),
        ["add", "rn"] => statement.binary([ty; 3], |a: T, b: T| (a + b).canonical()),
        ["sub", "rn"] => statement.binary([ty; 3], |a: T, b: T| (a - b).canonical()),
        ["mul", "rn"] => statement.binary([ty; 3], |a: T, b: T| (a * b).canonical()),
        ["div", "rn"] => statement.binary([ty; 3], |a: T, b: T| (a / b).canonical()),
        ["fma", "rn"] => statement.ternary([ty; 4], |a: T, b, c| a.mul_add(b, c).canonical()),
        ["sqrt", "rn"] => statement.unary([ty; 2], |a: T| a.sqrt().canonical()),
        ["rcp", "rn"] => statement.unary([ty; 2], |a: T| a.recip().canonical()),
        ["rcp", "approx", "ftz"] => statement.unary([ty; 2], |a: T| a.flushed().recip().rough().flushed().canonical()),
        ["rsqrt", "approx", "ftz"] => statement.unary([ty; 2], |a: T| a.flushed().sqrt().recip().rough().canonical()),
        ["abs"] => statement.unary([ty; 2], |a: T| a.abs().canonical()),
        ["neg"] => statement.unary([ty; 2], |a: T| (-a).canonical()),
        // The sign comes first, unlike in Rust.
        ["copysign"] => statement.binary([ty; 3], |sign: T, magnitude: T| magnitude.copysign(sign)),
        // A NaN loses to any number, and -0 is less than +0.
        ["min"] => statement.binary([ty; 3], |a: T, b: T| {
            let first = b.is_nan() || a < b || (a == b && a.is_sign_negative());
            (if first { a } else { b }).canonical()
        }),
        ["max"] => statement.binary([ty; 3], |a: T, b: T| {
            let first = b.is_nan() || a > b || (a == b && a.is_sign_positive());
            (if first { a } else { b }).canonical()
        }),
        _ => Err(unknown()),
    })
}
