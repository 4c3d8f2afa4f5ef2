//! The scalar types of a nest.

use std::fmt;
use std::ops::RangeInclusive;

/// A primitive type. `usize` and `isize` appear as the integers of their size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each is the Rust type of that name")]
pub enum Type {
    Bool,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
}

impl Type {
    /// `usize` on this machine.
    pub const USIZE: Type = if usize::BITS == 64 { Type::U64 } else { Type::U32 };
    /// `isize` on this machine.
    pub const ISIZE: Type = if usize::BITS == 64 { Type::I64 } else { Type::I32 };

    /// The type that Rust spells so, on a 64-bit host.
    pub fn named(name: &str) -> Option<Type> {
        Some(match name {
            "bool" => Type::Bool,
            "i8" => Type::I8,
            "i16" => Type::I16,
            "i32" => Type::I32,
            "i64" | "isize" => Type::I64,
            "u8" => Type::U8,
            "u16" => Type::U16,
            "u32" => Type::U32,
            "u64" | "usize" => Type::U64,
            "f32" => Type::F32,
            "f64" => Type::F64,
            _ => return None,
        })
    }

    /// The size of one value in memory.
    #[inline(always)]
    pub const fn bytes(self) -> usize {
        match self {
            Type::Bool | Type::I8 | Type::U8 => 1,
            Type::I16 | Type::U16 => 2,
            Type::I32 | Type::U32 | Type::F32 => 4,
            Type::I64 | Type::U64 | Type::F64 => 8,
        }
    }

    #[inline(always)]
    pub(crate) fn bits(self) -> u32 {
        self.bytes() as u32 * 8
    }

    /// Whether it is `f32` or `f64`.
    #[inline(always)]
    pub fn is_float(self) -> bool {
        matches!(self, Type::F32 | Type::F64)
    }

    pub(crate) fn is_integer(self) -> bool {
        !self.is_float() && self != Type::Bool
    }

    #[inline(always)]
    pub(crate) fn is_signed(self) -> bool {
        matches!(self, Type::I8 | Type::I16 | Type::I32 | Type::I64)
    }

    /// The signed integer of the same size.
    pub(crate) fn signed(self) -> Type {
        [Type::I8, Type::I16, Type::I32, Type::I64][self.bytes().ilog2() as usize]
    }

    /// The unsigned integer of the same size.
    pub(crate) fn unsigned(self) -> Type {
        [Type::U8, Type::U16, Type::U32, Type::U64][self.bytes().ilog2() as usize]
    }

    /// The values of an integer type, or of `bool`.
    #[inline]
    pub(crate) fn range(self) -> RangeInclusive<i128> {
        let count = if self == Type::Bool { 2 } else { 1_i128 << self.bits() };
        if self.is_signed() { -count / 2..=count / 2 - 1 } else { 0..=count - 1 }
    }

    /// What `value as Self` gives, for an integer type.
    pub fn wrap(self, value: i128) -> i128 {
        let spare = 128 - self.bits();
        if self.is_signed() { value << spare >> spare } else { ((value as u128) << spare >> spare) as i128 }
    }

    /// Extends the low bits of a word by the sign of this integer type.
    #[inline(always)]
    pub fn wrap_word(self, word: u64) -> u64 {
        let spare = 64 - self.bits();
        if self.is_signed() { ((word as i64) << spare >> spare) as u64 } else { word << spare >> spare }
    }

    /// The float of this type that has these bits.
    #[inline(always)]
    pub fn float_value(self, bits: u64) -> f64 {
        if matches!(self, Type::F32) { f32::from_bits(bits as u32).into() } else { f64::from_bits(bits) }
    }

    /// The bits of the float of this type that is nearest to `value`.
    #[inline(always)]
    pub fn float_bits(self, value: f64) -> u64 {
        if matches!(self, Type::F32) { (value as f32).to_bits().into() } else { value.to_bits() }
    }

    /// The value of this type that has these bits, as Rust would write it. Different bits give different texts.
    pub(crate) fn text_of(self, bits: u64) -> String {
        match self {
            _ if self.is_float() && self.float_value(bits).is_nan() => format!("NaN({bits:#x})"),
            Type::F32 => format!("{:?}", f32::from_bits(bits as u32)),
            Type::F64 => format!("{:?}", f64::from_bits(bits)),
            Type::Bool => (bits != 0).to_string(),
            _ => self.wrap(bits.into()).to_string(),
        }
    }

    /// The bits of a literal of this type. Integers are extended to 64 bits by their sign.
    pub(crate) fn literal(self, text: &str) -> Option<u64> {
        match self {
            Type::Bool => text.parse::<bool>().ok().map(u64::from),
            Type::F32 => text.parse::<f32>().ok().map(|value| value.to_bits().into()),
            Type::F64 => text.parse::<f64>().ok().map(f64::to_bits),
            _ => text.parse::<i128>().ok().map(|value| self.wrap(value) as u64),
        }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}
