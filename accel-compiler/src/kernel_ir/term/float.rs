//! What only a term that is a float can do, and the facts of its format.

use super::{Condition, Term};
use crate::ir::Type;
use crate::kernel_ir::Opcode;

impl<'a> Term<'a> {
    /// `single` for an `f32`, and `double` for an `f64`.
    pub(crate) fn by_type<T>(self, single: T, double: T) -> T {
        if self.ty == Type::F32 { single } else { double }
    }

    pub(crate) fn least_normal(self) -> f64 {
        self.by_type(f32::MIN_POSITIVE.into(), f64::MIN_POSITIVE)
    }

    pub(crate) fn fraction_bits(self) -> i64 {
        self.by_type(23, 52)
    }

    pub(crate) fn exponent_bias(self) -> i64 {
        self.by_type(127, 1023)
    }

    /// The bits of `value` in this format.
    pub(crate) fn bits_of(self, value: f64) -> i64 {
        self.ty.float_bits(value) as i64
    }

    /// 2 to the power of an `i32`, in this term's format. The result must be a normal number.
    pub(crate) fn power_of_two(self, exponent: Self) -> Self {
        ((exponent + self.exponent_bias()).cast(self.ty.signed()) << self.fraction_bits()).reinterpret(self.ty)
    }

    pub(crate) fn sqrt(self) -> Self {
        self.unary(Opcode::Sqrt)
    }

    /// The float's bits, as a signed integer.
    pub(crate) fn bits(self) -> Self {
        self.reinterpret(self.ty.signed())
    }

    pub(crate) fn recip(self) -> Self {
        self.unary(Opcode::Reciprocal)
    }

    pub(crate) fn copysign(self, sign: Self) -> Self {
        sign.binary(Opcode::CopySign, self)
    }

    pub(crate) fn nan(self) -> Condition<'a> {
        self.ne(self)
    }

    pub(crate) fn finite(self) -> Condition<'a> {
        self.abs().lt(f64::INFINITY)
    }

    pub(crate) fn sign_negative(self) -> Condition<'a> {
        self.bits().lt(0)
    }
}
