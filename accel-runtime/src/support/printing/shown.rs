//! Formats a value from a device. Each number becomes its Rust type again, whose own `fmt` gets the user's flags.

use std::fmt::{self, Formatter};

use accel_compiler::ir::{Composite, Datum, Type};
use num_complex::Complex;

/// A value from a device, with the formatting traits. The original code proves that its own type has those that are
/// used.
pub struct Shown<'a>(pub &'a Datum);

impl Shown<'_> {
    /// This value, unless the device could not find it.
    pub fn if_found(&self) -> Option<&Self> {
        (!matches!(self.0, Datum::Parts(Composite::Missing, _))).then_some(self)
    }

    /// The value as a `usize`, for a width or a precision.
    pub fn count(&self) -> usize {
        if let Datum::Number(_, bits) = self.0 { *bits as usize } else { unreachable!("a count is a number") }
    }
}

/// The types that have formatting of their own.
enum Primitive {
    I8(i8),
    I16(i16),
    I32(i32),
    I64(i64),
    I128(i128),
    /// Unlike a negative number in hexadecimal, an unsigned one looks the same at any width.
    Unsigned(u128),
    F32(f32),
    F64(f64),
    Complex32(Complex<f32>),
    Complex64(Complex<f64>),
    Bool(bool),
}

impl Primitive {
    fn of(datum: &Datum) -> Option<Primitive> {
        let single = |bits: u64| f32::from_bits(bits as u32);
        Some(match *datum {
            Datum::Number(Type::I8, bits) => Primitive::I8(bits as i8),
            Datum::Number(Type::I16, bits) => Primitive::I16(bits as i16),
            Datum::Number(Type::I32, bits) => Primitive::I32(bits as i32),
            Datum::Number(Type::I64, bits) => Primitive::I64(bits as i64),
            Datum::Number(Type::F32, bits) => Primitive::F32(single(bits)),
            Datum::Number(Type::F64, bits) => Primitive::F64(f64::from_bits(bits)),
            Datum::Number(Type::Bool, bits) => Primitive::Bool(bits != 0),
            Datum::Number(_, bits) => Primitive::Unsigned(bits.into()),
            Datum::Parts(ref composite, ref parts) => {
                let [Datum::Number(_, first), Datum::Number(ty, second)] = parts[..] else { return None };
                let wide = u128::from(second) << 64 | u128::from(first);
                match (composite, ty) {
                    (Composite::Wide, Type::I64) => Primitive::I128(wide.cast_signed()),
                    (Composite::Wide, _) => Primitive::Unsigned(wide),
                    (Composite::Complex, Type::F32) => {
                        Primitive::Complex32(Complex::new(single(first), single(second)))
                    }
                    (Composite::Complex, _) => {
                        Primitive::Complex64(Complex::new(f64::from_bits(first), f64::from_bits(second)))
                    }
                    _ => return None,
                }
            }
        })
    }
}

/// Implements formatting traits by forwarding to the integers, and to the types that are listed. Any other value is
/// formatted as `Debug` would.
macro_rules! forward {
    ($($($format:ident)*: $more:tt;)*) => {$($(forward!(@one $format [I8 I16 I32 I64 I128 Unsigned] $more);)*)*};
    (@one $format:ident [$($integer:ident)*] [$($more:ident)*]) => {
        impl fmt::$format for Shown<'_> {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                match Primitive::of(self.0) {
                    $(Some(Primitive::$integer(value)) => fmt::$format::fmt(&value, f),)*
                    $(Some(Primitive::$more(value)) => fmt::$format::fmt(&value, f),)*
                    _ => debug_parts(self.0, f),
                }
            }
        }
    };
}

forward! {
    Binary Octal LowerHex UpperHex: [];
    LowerExp UpperExp: [F32 F64 Complex32 Complex64];
    Display Debug: [F32 F64 Complex32 Complex64 Bool];
}

/// Formats a tuple, an array, a struct or an enum as std and `derive(Debug)` do.
fn debug_parts(datum: &Datum, f: &mut Formatter<'_>) -> fmt::Result {
    let Datum::Parts(composite, parts) = datum else { return Err(fmt::Error) };
    let tuple = |name: &str, f: &mut Formatter<'_>| {
        parts.iter().fold(&mut f.debug_tuple(name), |tuple, part| tuple.field(&Shown(part))).finish()
    };
    match composite {
        Composite::Tuple if parts.is_empty() => fmt::Debug::fmt(&(), f),
        Composite::Tuple => tuple("", f),
        Composite::Array => f.debug_list().entries(parts.iter().map(Shown)).finish(),
        Composite::Enum => fmt::Debug::fmt(&Shown(&parts[1 + Shown(&parts[0]).count()]), f),
        Composite::Record(name, fields) if fields.first() == Some(&"0") => tuple(name, f),
        Composite::Record(name, fields) => {
            let (mut record, fields) = (f.debug_struct(name), fields.iter().zip(parts));
            fields.fold(&mut record, |record, (name, part)| record.field(name, &Shown(part))).finish()
        }
        Composite::Complex | Composite::Wide | Composite::Missing => Err(fmt::Error),
    }
}
