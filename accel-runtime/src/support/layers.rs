//! Proves that an array's `iter`, `len` and their like are the standard ones, which the device assumes.
//!
//! A method call looks through each layer of `Deref` in turn, and a trait of the user's on an outer layer
//! comes before the array's own method. Code that never runs calls the method on every layer, with
//! [`BuiltInMethod`] in scope too. Any such trait then makes a call ambiguous.

use std::marker::PhantomData;
use std::ops::Deref;

/// Has the names of the methods. Taking `self` by value, it competes for every kind of receiver.
#[expect(missing_docs, clippy::wrong_self_convention, reason = "only the names matter")]
pub trait BuiltInMethod: Sized {
    fn iter(self) {}
    fn iter_mut(self) {}
    fn indexed_iter(self) {}
    fn indexed_iter_mut(self) {}
    fn len(self) {}
    fn is_empty(self) {}
    fn nrows(self) {}
    fn ncols(self) {}
    fn len_of(self, _axis: ndarray::Axis) {}
    fn dim(self) {}
    fn shape(self) {}
    fn view(self) {}
    fn as_slice(self) {}
}

impl<T> BuiltInMethod for T {}

/// Passes the array through. `_proof` is given its outermost layer.
#[inline(always)]
pub fn standard<R: Deref>(array: R, _proof: impl FnOnce(Layer<R::Target>)) -> R {
    array
}

/// One of the types that a method call looks through.
pub struct Layer<A: ?Sized>(PhantomData<A>);

/// A value of any type, for code that never runs.
pub fn never<T>() -> T {
    unreachable!("only the type checker follows this path")
}

impl<A: ?Sized> Layer<A> {
    /// The outermost layer of a value.
    pub fn of(_value: &A) -> Self {
        never()
    }

    /// The receiver of a `&self` method.
    pub fn shared(&self) -> &A {
        never()
    }

    /// The receiver of a `&mut self` method.
    pub fn unique(&self) -> &mut A {
        never()
    }
}

impl<A> Layer<A> {
    /// The receiver of a `self` method.
    pub fn accel_owned(&self) -> A {
        never()
    }
}

impl<A: Deref + ?Sized> Layer<A> {
    /// The layer that one more `Deref` reaches.
    pub fn accel_inner(&self) -> Layer<A::Target> {
        never()
    }
}

/// Gives [`Layer`] the methods that it lacks for an unsized type, or for the innermost one.
pub trait LastLayer {
    /// Stands in for a value.
    fn accel_owned(&self) {}

    /// Stands in for a further layer.
    fn accel_inner(&self) -> Layer<()> {
        never()
    }
}

impl<A: ?Sized> LastLayer for Layer<A> {}
