//! The numbers that a nest computes with.

use std::marker::PhantomData;

use accel_compiler::ir::Type;
use accel_compiler::source::Shape;
use num_complex::Complex;
use num_traits::Float;

use super::offload::{Encoder, Offload, next_word};

/// An integer, a float, `bool` or a `Complex` float. Sealed.
///
/// Generic code says `T: num_traits::Float + Element`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a number that a nest can compute with",
    note = "those are the integers, `f32`, `f64`, `bool` and `Complex`; a generic float needs `T: Float + Element`"
)]
pub trait Element:
    Offload + Copy + Send + Sync + 'static + Bits + Known<AccelOrigin = Standard, AccelReferent = Self>
{
}

/// A type whose operators a nest can resolve: a marked or standard type, or an [`Element`]. Only the macro's proofs ask
/// for it.
#[diagnostic::on_unimplemented(
    message = "a nest cannot match a `{Self}`",
    note = "put `#[offload]` on a struct or an enum of yours"
)]
pub trait Known {
    /// Where the type's operators come from: [`Own`] or [`Standard`].
    #[doc(hidden)]
    type AccelOrigin: Origin;
    /// The type behind any references.
    #[doc(hidden)]
    type AccelReferent: ?Sized;
}

/// Where operators come from. These are associated types, as a choice among `impl`s would be a further error wherever
/// rustc asks for a type annotation.
pub trait Origin {
    /// The origin of an operator whose other operand has the origin `O`. It is unknown as long as `O` is.
    type With<O: Origin>: Origin;
    /// [`Own`], once this origin is known.
    type Overruled: Origin;
    /// Names the type that has an operator of this origin, whose left operand is an `L`.
    type Provider<L: ?Sized>;
}

/// The origin of a marked type, which may have operators of its own.
pub struct Own;
/// The origin of a type whose operators are std's, unless the other operand is of a marked type.
pub struct Standard;

impl Origin for Own {
    type With<O: Origin> = O::Overruled;
    type Overruled = Own;
    type Provider<L: ?Sized> = PhantomData<L>;
}

impl Origin for Standard {
    type With<O: Origin> = O;
    type Overruled = Own;
    type Provider<L: ?Sized> = PhantomData<Standard>;
}

/// The bytes of a flat value, which is a number or a fixed array of flat values. Any other value gives no bytes.
pub(crate) fn flat_bytes<T: Offload>(value: &T) -> &[u8] {
    let length = if T::ACCEL_SHAPE.element().is_some() { size_of::<T>() } else { 0 };
    // SAFETY: a flat value has no padding, and the slice is empty for any other.
    unsafe { std::slice::from_raw_parts(std::ptr::from_ref(value).cast(), length) }
}

macro_rules! numbers {
    ([$($generics:tt)*] $number:ty: $shape:expr) => {
        impl<$($generics)*> Element for $number {}

        impl<$($generics)*> Known for $number {
            type AccelOrigin = Standard;
            type AccelReferent = Self;
        }

        // SAFETY: a number encodes as many words as its shape has.
        unsafe impl<$($generics)*> Offload for $number {
            const ACCEL_SHAPE: Shape = $shape;

            #[inline(always)]
            fn accel_encode<'a>(&'a self, to: &mut Encoder<'_, 'a>) {
                self.accel_words()[..const { Self::ACCEL_SHAPE.words() }].iter().for_each(|word| to.word(*word));
            }

            #[inline(always)]
            fn accel_number(&self) -> ([u64; 2], usize) {
                (self.accel_words(), const { Self::ACCEL_SHAPE.words() })
            }

            #[inline]
            fn accel_decode(words: &mut &[u64]) -> Self {
                Self::accel_from_words([next_word(words), if Self::ACCEL_SHAPE.words() > 1 { next_word(words) } else { 0 }])
            }
        }
    };
}

/// An [`Element`] as one or two words.
pub trait Bits {
    /// The bits of the value. The second word is 0 if the value needs only one.
    #[doc(hidden)]
    fn accel_words(self) -> [u64; 2];

    #[doc(hidden)]
    fn accel_from_words(words: [u64; 2]) -> Self;
}

macro_rules! elements {
    ($($element:ty: $shape:expr, $to_words:expr, $from_words:expr;)*) => {$(
        numbers!([] $element: $shape);

        impl Bits for $element {
            #[inline(always)]
            fn accel_words(self) -> [u64; 2] {
                ($to_words)(self)
            }

            #[inline(always)]
            fn accel_from_words(words: [u64; 2]) -> Self {
                ($from_words)(words)
            }
        }
    )*};
}

macro_rules! integers {
    ($($integer:ty: $ty:expr),*) => {
        elements!($($integer: Shape::Scalar($ty), |value| [value as u64, 0], |[word, _]: [u64; 2]| word as $integer;)*);
    };
}

macro_rules! floats {
    ($($float:ty: $ty:expr),*) => {
        elements!($(
            $float: Shape::Scalar($ty), |value: $float| [value.to_bits() as u64, 0], |[word, _]: [u64; 2]| <$float>::from_bits(word as _);
        )*);
    };
}

macro_rules! wide_integers {
    ($($integer:ty: $high:expr),*) => {
        elements!($($integer: Shape::Wide($high),
            |value: $integer| [value as u64, (value >> 64) as u64],
            |[low, high]: [u64; 2]| low as $integer | (high as $integer) << 64;
        )*);
    };
}

elements!(bool: Shape::Scalar(Type::Bool), |truth| [u64::from(truth), 0], |[word, _]: [u64; 2]| word != 0;);
integers!(u8: Type::U8, u16: Type::U16, u32: Type::U32, u64: Type::U64, usize: Type::USIZE);
integers!(i8: Type::I8, i16: Type::I16, i32: Type::I32, i64: Type::I64, isize: Type::ISIZE);
floats!(f32: Type::F32, f64: Type::F64);
wide_integers!(u128: Type::U64, i128: Type::I64);

numbers!([T: Float + Element] Complex<T>: Shape::Complex(if size_of::<T>() == 4 { Type::F32 } else { Type::F64 }));

impl<T: Float + Element> Bits for Complex<T> {
    #[inline(always)]
    fn accel_words(self) -> [u64; 2] {
        [self.re.accel_words()[0], self.im.accel_words()[0]]
    }

    #[inline(always)]
    fn accel_from_words([re, im]: [u64; 2]) -> Self {
        Complex::new(T::accel_from_words([re, 0]), T::accel_from_words([im, 0]))
    }
}
