//! The types that a method call looks through, for code that never runs.
//!
//! A call tries each layer of `Deref` in turn, and a trait of the user's on an outer layer comes before an array's own
//! method. So a proof makes the call on every layer, with a rival of its own in scope.

use std::marker::PhantomData;
use std::ops::Deref;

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
    /// Stands in for the receiver of a `self` method, which an unsized type cannot be.
    fn accel_owned(&self) {}

    /// Stands in for a further layer.
    fn accel_inner(&self) -> Layer<()> {
        never()
    }
}

impl<A: ?Sized> LastLayer for Layer<A> {}

impl<A: ?Sized> Layer<&A> {
    /// The layer behind the reference.
    pub fn accel_referent(self) -> Layer<A> {
        never()
    }
}

impl<A: ?Sized> Layer<&mut A> {
    /// The layer behind the reference.
    pub fn accel_referent(self) -> Layer<A> {
        never()
    }
}

/// Gives [`Layer`] its `accel_referent` for a type that is no reference.
pub trait NoReference: Sized {
    /// Stays at this layer.
    fn accel_referent(self) -> Self {
        self
    }
}

impl<A: ?Sized> NoReference for Layer<A> {}
