//! The types that a nest computes with, and that a mapped array may hold.

use accel_compiler::Words;
use accel_compiler::ir::Type;
use accel_compiler::source::Shape;
use num_complex::Complex;
use num_traits::Float;

/// An integer, a float, `bool` or a `Complex` float. Sealed.
///
/// Generic code says `T: num_traits::Float + Element`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a number that a nest can compute with",
    note = "those are the integers, `f32`, `f64`, `bool` and `Complex`; a generic float needs `T: Float + Element`"
)]
pub trait Element: Cell + Bits {}

/// A value that is a fixed tree of scalars. Unnameable, like the traits below.
#[diagnostic::on_unimplemented(
    message = "a nest cannot use a value of the type `{Self}`",
    note = "it takes numbers, `bool`s and `Complex`, and tuples and fixed arrays of them",
    note = "name the fields of a struct one by one; a generic float needs `T: Float + Element`"
)]
pub trait Plain: Copy + Send + Sync {
    /// How its scalars are nested, and their types.
    #[doc(hidden)]
    const ACCEL_SHAPE: Shape;

    /// Whether memory holds its scalars one after the other.
    #[doc(hidden)]
    const ACCEL_IS_FLAT: bool;

    /// Appends the bits of each scalar, extended by its sign.
    #[doc(hidden)]
    fn accel_encode(&self, words: &mut Words);
}

/// The value as memory holds it, or no bytes at all if it is not flat.
pub(crate) fn flat_bytes<T: Plain>(value: &T) -> &[u8] {
    let length = if T::ACCEL_IS_FLAT { size_of::<T>() } else { 0 };
    // SAFETY: a flat value has no padding.
    unsafe { std::slice::from_raw_parts(std::ptr::from_ref(value).cast(), length) }
}

/// What one set of indices selects in a mapped array.
#[diagnostic::on_unimplemented(
    message = "a nest cannot index an array of `{Self}`",
    note = "its elements are numbers, `bool`s or `Complex`, or fixed arrays of them",
    note = "flatten nested `Vec`s or use an `Array2`, and keep each field of a struct in an array of its own",
    note = "a generic float needs `T: Float + Element`"
)]
pub trait Cell: Plain + 'static {}

/// An [`Element`] as one or two words.
pub trait Bits {
    /// The second is 0 if it has only one.
    #[doc(hidden)]
    fn accel_words(self) -> [u64; 2];

    #[doc(hidden)]
    fn accel_from_words(words: [u64; 2]) -> Self;
}

macro_rules! elements {
    ($($element:ty: $shape:expr, $to_words:expr, $from_words:expr;)*) => {$(
        impl Element for $element {}
        impl Cell for $element {}

        impl Plain for $element {
            const ACCEL_SHAPE: Shape = $shape;
            const ACCEL_IS_FLAT: bool = true;

            #[inline]
            fn accel_encode(&self, words: &mut Words) {
                self.accel_words()[..Self::ACCEL_SHAPE.words()].iter().for_each(|word| words.push(*word));
            }
        }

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

impl<T: Float + Element> Element for Complex<T> {}
impl<T: Float + Element> Cell for Complex<T> {}

impl<T: Float + Element> Plain for Complex<T> {
    const ACCEL_SHAPE: Shape = Shape::Complex(if size_of::<T>() == 4 { Type::F32 } else { Type::F64 });
    const ACCEL_IS_FLAT: bool = true;

    fn accel_encode(&self, words: &mut Words) {
        words.extend(self.accel_words());
    }
}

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

impl<T: Cell, const N: usize> Cell for [T; N] {}

impl<T: Plain, const N: usize> Plain for [T; N] {
    const ACCEL_SHAPE: Shape = Shape::List(&T::ACCEL_SHAPE, N);
    const ACCEL_IS_FLAT: bool = T::ACCEL_IS_FLAT;

    fn accel_encode(&self, words: &mut Words) {
        self.iter().for_each(|part| part.accel_encode(words));
    }
}

impl<T: Plain> Plain for &T {
    const ACCEL_SHAPE: Shape = T::ACCEL_SHAPE;
    const ACCEL_IS_FLAT: bool = false;

    fn accel_encode(&self, words: &mut Words) {
        T::accel_encode(self, words);
    }
}

macro_rules! tuples {
    () => {};
    ($first:ident $($part:ident)*) => {
        impl<$($part: Plain),*> Plain for ($($part,)*) {
            const ACCEL_SHAPE: Shape = Shape::Tuple(&[$($part::ACCEL_SHAPE),*]);
            const ACCEL_IS_FLAT: bool = false;

            #[allow(non_snake_case, reason = "each field is named after its type")]
            fn accel_encode(&self, _words: &mut Words) {
                let ($($part,)*) = self;
                $($part.accel_encode(_words);)*
            }
        }

        tuples!($($part)*);
    };
}

tuples!(Unused A B C D E F G H I J K L);
