//! The kinds of number that built-in methods and conversions need.

use std::any::TypeId;

use accel_compiler::source::{Hole, Shape};
use num_complex::Complex;
use num_traits::{AsPrimitive, Float, ToPrimitive};

use super::Probe;
use crate::arrays::Offload;

/// A concrete integer or a `bool`. Users cannot name this trait, so no generic type has it.
pub trait Integer {}

/// A concrete number or a `bool`. Users cannot name this trait, so no generic type has it.
pub trait Primitive {}

macro_rules! numbers {
    ($($integer:ty)*; $($float:ty)*) => {
        $(#[diagnostic::do_not_recommend] impl Integer for $integer {} impl Primitive for $integer {})*
        $(impl Primitive for $float {})*

        /// The shape of the type `ty`, if it is a number. Generic code may have no bound that says so, but its types
        /// are known by the time that it is described.
        pub(crate) fn number_shape(ty: TypeId) -> Option<Shape> {
            let integers = [$((TypeId::of::<$integer>(), <$integer>::ACCEL_SHAPE)),*].into_iter();
            let floats = [$((TypeId::of::<$float>(), <$float>::ACCEL_SHAPE), (TypeId::of::<Complex<$float>>(), <Complex<$float>>::ACCEL_SHAPE)),*];
            integers.chain(floats).find_map(|(known, shape)| (known == ty).then_some(shape))
        }
    };
}

numbers!(bool i8 i16 i32 i64 i128 isize u8 u16 u32 u64 u128 usize; f32 f64);

impl<T> Probe<T> {
    /// The type that was inferred, if it is a number.
    pub fn number(self) -> Hole {
        number_shape(typeid::of::<T>()).map_or(Hole::Unknown, Hole::Shape)
    }
}

/// A float, concrete or not.
#[diagnostic::on_unimplemented(
    message = "a nest has this conversion only for floats, and not for `{Self}`",
    label = "convert with `as`"
)]
pub trait AnyFloat {}

#[diagnostic::do_not_recommend]
impl<T: Float> AnyFloat for T {}

/// Compiles only for a float, as the device knows some conversions only to or from one.
pub fn float<T: AnyFloat>(value: T) -> T {
    value
}

/// `call` has the trait in scope, so that a trait of the user's with its method would be ambiguous.
pub fn to_primitive<T: ToPrimitive, U>(value: T, call: impl FnOnce(T) -> Option<U>) -> Option<U> {
    call(value)
}

/// `call` has `AsPrimitive` in scope, so that a trait of the user's with its method would be ambiguous.
pub fn as_primitive<T: AsPrimitive<U>, U: Copy + 'static>(value: T, call: impl FnOnce(T) -> U) -> U {
    call(value)
}
