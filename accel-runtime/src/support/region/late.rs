//! Asks rustc about a type at the end of the function, once all of its body has had its say.
//!
//! Where a variable may be no array at all, an earlier question could meet a type that is still open, and decide it.

use super::Inferred;
use super::described::Described;
use super::select::Selection;
use crate::arrays::Indexable;
use crate::support::layers::Layer;

/// The answer for a type that the runtime knows as an array, or as a selection.
pub struct Known;
/// The answer for a type that the runtime does not know.
pub struct Unknown;

impl<A: Indexable + ?Sized> Layer<A> {
    /// Answers that the type is an array.
    pub fn accel_as_array(self) -> Known {
        Known
    }
}

impl<S: Selection> Layer<S> {
    /// Answers that the type is an index or a slicing.
    pub fn accel_as_selection(self) -> Known {
        Known
    }
}

/// Gives [`Layer`] its `accel_as_array` and `accel_as_selection` for any other type.
pub trait OtherType: Sized {
    /// Answers that the type is no array.
    fn accel_as_array(self) -> Unknown {
        Unknown
    }

    /// Answers that the type is no index that the runtime knows.
    fn accel_as_selection(self) -> Unknown {
        Unknown
    }
}

impl<A: ?Sized> OtherType for Layer<A> {}

/// The answer to whether `A` is an array.
pub trait AsArray<A: ?Sized> {
    /// Describes the value, if it is an array.
    fn described(_array: &A) -> Option<Described<'_>> {
        None
    }
}

impl<A: Indexable + ?Sized> AsArray<A> for Known {
    #[inline]
    fn described(array: &A) -> Option<Described<'_>> {
        Some(Described::new(array))
    }
}

impl<A: ?Sized> AsArray<A> for Unknown {}

/// The answer to whether `S` is a selection.
pub trait AsSelection<S> {
    /// Gives the value as a selection, if it is one.
    fn selection(_index: &S) -> Option<&dyn Selection> {
        None
    }
}

impl<S: Selection> AsSelection<S> for Known {
    #[inline]
    fn selection(index: &S) -> Option<&dyn Selection> {
        Some(index)
    }
}

impl<S> AsSelection<S> for Unknown {}

impl<Answer> Inferred<Answer> {
    /// Describes the value that was asked about, if it is an array.
    #[inline(always)]
    pub fn described<'a, A: ?Sized>(&self, array: &'a A) -> Option<Described<'a>>
    where
        Answer: AsArray<A>,
    {
        Answer::described(array)
    }

    /// Gives the value that was asked about as a selection, if it is one.
    #[inline(always)]
    pub fn selection<'a, S>(&self, index: &'a S) -> Option<&'a dyn Selection>
    where
        Answer: AsSelection<S>,
    {
        Answer::selection(index)
    }
}
