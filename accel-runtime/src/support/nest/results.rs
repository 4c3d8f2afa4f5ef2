//! The values of chains that end in `sum`, `min`, `collect` and their like.

use accel_compiler::ir::Fold;
use accel_compiler::source::Shape;

use crate::arrays::offload::{zeroed, zeros};
use crate::arrays::{Element, Offload};
use crate::support::probe::{Integer, Probe, refuse_drop};

/// What a fold of no items gives. A sum of floats starts at `-0.0`, as std's does.
#[inline(always)]
pub fn neutral<T: Element>(fold: Fold) -> T {
    match T::ACCEL_SHAPE {
        Shape::Scalar(ty) => T::accel_from_words([fold.identity(ty), 0]),
        Shape::Complex(ty) => T::accel_from_words([ty.float_bits(f64::from(u8::from(fold == Fold::Product))), 0]),
        _ => T::accel_from_words([u64::from(fold == Fold::Product), 0]),
    }
}

/// The item of a chain that ends in `min` or `max`.
#[diagnostic::on_unimplemented(
    message = "a nest cannot take the `min` or the `max` of `{Self}`",
    note = "it takes that of integers; for floats, write `fold(f64::INFINITY, f64::min)`"
)]
pub trait Extreme: Sized {
    /// The integer type that the item is or refers to.
    type Number: Element + PartialEq;
    /// Whether the item is a reference, which the host must then find in its array.
    const IS_REFERENCE: bool;

    /// The integer that the item is or refers to.
    fn number(&self) -> Self::Number;

    /// The item whose value is `number`. For a reference, `find` looks for that item on the host.
    fn with_value(number: Self::Number, find: impl FnOnce() -> Option<Self>) -> Option<Self>;
}

macro_rules! extremes {
    ($($integer:ty)*) => {$(
        #[diagnostic::do_not_recommend]
        impl Extreme for $integer {
            type Number = Self;
            const IS_REFERENCE: bool = false;

            fn number(&self) -> Self {
                *self
            }

            fn with_value(number: Self, _: impl FnOnce() -> Option<Self>) -> Option<Self> {
                Some(number)
            }
        }
    )*};
}

extremes!(i8 i16 i32 i64 isize u8 u16 u32 u64 usize);

#[diagnostic::do_not_recommend]
impl<T: Integer + Element + PartialEq> Extreme for &T {
    type Number = T;
    const IS_REFERENCE: bool = true;

    fn number(&self) -> T {
        **self
    }

    fn with_value(_: T, find: impl FnOnce() -> Option<Self>) -> Option<Self> {
        find()
    }
}

/// Whether the items are references, so that the host reads the chain's arrays after the launch.
pub fn is_reference<X: Extreme>(_item: Probe<X>) -> bool {
    X::IS_REFERENCE
}

/// The result of `min` or `max`, from the best value and from whether there was any.
pub fn extreme<X: Extreme>(
    _item: Probe<X>,
    (best, has_any): (X::Number, bool),
    find: impl FnOnce() -> Option<X>,
) -> Option<X> {
    has_any.then(|| X::with_value(best, find))?
}

/// The `Vec` that `collect` fills.
pub fn blank<T: Offload>(length: u64) -> Vec<T> {
    refuse_drop::<T>();
    const {
        assert!(
            T::ACCEL_SHAPE.is_plain(),
            "a nest cannot collect references, or values with a field that is not `Offload`"
        )
    };
    let length = usize::try_from(length).expect("a `Vec` can hold the items");
    zeros(length).unwrap_or_else(|| {
        let value: T = zeroed();
        // SAFETY: `T` is plain and has no `Drop`, so a copy of a value's bytes is a value too.
        (0..length).map(|_| unsafe { std::ptr::read(&value) }).collect()
    })
}
