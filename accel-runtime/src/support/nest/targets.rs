//! Readies what a nest writes, and refuses what every iteration would write.

use std::cell::Cell;

use accel_compiler::source::{ArrayShape, Shape};

use crate::arrays::{Element, Indexable, IndexableMut, Offload};
use crate::layout::Layout;

/// What a nest writes.
#[derive(Clone, Copy)]
pub enum Written {
    /// An array that points to its elements.
    Array,
    /// A fixed array, which goes to device memory however small it is.
    Fixed(Layout, &'static ArrayShape),
    /// A value that holds arrays, such as a struct.
    Other,
}

/// The mutable borrow of an input. `IS_PASSED` says that the nest passes all of it on.
///
/// Generated code calls a method on `&&Target`, and lookup finds the first trait here whose bound holds.
pub struct Target<'a, A: ?Sized, const IS_PASSED: bool>(Cell<Option<&'a mut A>>);

impl<'a, A: ?Sized, const IS_PASSED: bool> Target<'a, A, IS_PASSED> {
    /// Takes the borrow that `Reborrow` gives.
    #[inline(always)]
    pub fn new(input: &'a mut A) -> Self {
        Target(Cell::new(Some(input)))
    }
}

/// Prepares a target that is an array.
pub trait ArrayTarget<A: ?Sized> {
    /// Gives a copy-on-write array elements of its own, and says how the nest writes the array.
    fn accel_prepare(&self) -> Written
    where
        A: IndexableMut;
}

impl<A: Indexable + ?Sized, const IS_PASSED: bool> ArrayTarget<A> for &&Target<'_, A, IS_PASSED> {
    #[inline(always)]
    fn accel_prepare(&self) -> Written
    where
        A: IndexableMut,
    {
        let (layout, _) = self.0.take().expect("it is prepared once").accel_written();
        // A routine could copy a fixed array that is passed on, and the device would take the copy for the array.
        const {
            assert!(
                !IS_PASSED || A::ACCEL_FIXED.is_none(),
                "a nest that writes a fixed array can pass on only slices of it"
            )
        };
        match const { (A::ACCEL_FIXED.is_some(), <A::Element as Offload>::ACCEL_SHAPE) } {
            (false, _) => Written::Array,
            (true, cell) if cell.reaches_beyond_itself() || matches!(cell, Shape::Opaque) => Written::Other,
            (true, _) => Written::Fixed(layout, A::ACCEL_ARRAY),
        }
    }
}

/// No type has this trait: it only carries the message.
#[diagnostic::on_unimplemented(
    message = "every iteration would write this `{Self}`",
    note = "declare it inside the loop, write to an array, or make it a reduction, such as `x += v` or `x = x.max(v)`"
)]
pub trait MayBeWritten {}

/// Refuses a target that is a number.
pub trait NumberTarget<T> {
    /// Never compiles, and so shows the message of `MayBeWritten`.
    fn accel_prepare(&self) -> Written
    where
        T: MayBeWritten,
    {
        Written::Other
    }
}

impl<T: Element, const IS_PASSED: bool> NumberTarget<T> for &Target<'_, T, IS_PASSED> {}

/// Prepares a target that is neither an array nor a number.
pub trait OtherTarget {
    /// Does nothing, as each array in the target says for itself whether it can be written.
    #[inline(always)]
    fn accel_prepare(&self) -> Written {
        Written::Other
    }
}

impl<A: ?Sized, const IS_PASSED: bool> OtherTarget for Target<'_, A, IS_PASSED> {}
