//! Asks rustc whether a path such as `grid.u` runs a `Deref` of the user's.
//!
//! That is code like any other: it may read the array, replace it, or lead to another one next time.

use std::cell::{Ref, RefMut};
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::pin::Pin;
use std::rc::Rc;
use std::sync::{Arc, MutexGuard, RwLockReadGuard, RwLockWriteGuard};

use super::Inferred;
use crate::arrays::Indexable;
use crate::support::layers::{Layer, never};

/// A type whose `Deref` only follows a pointer.
pub trait Pointer: Deref {}

macro_rules! pointers {
    ($($pointer:ty),*) => {$(impl<A: ?Sized> Pointer for $pointer {})*};
}

pointers!(&A, &mut A, Box<A>, Rc<A>, Arc<A>, Ref<'_, A>, RefMut<'_, A>, ManuallyDrop<A>);
pointers!(MutexGuard<'_, A>, RwLockReadGuard<'_, A>, RwLockWriteGuard<'_, A>);

impl<P: Pointer> Pointer for Pin<P> {}

/// What a type tells of one projection of a path.
pub trait Projection {
    /// Whether the projection runs no code of the user's. `captured_bytes` is what a closure takes to use its fields.
    fn is_direct(captured_bytes: usize) -> bool;
}

/// The type alone gives the answer.
pub struct Decided<const IS_DIRECT: bool>;

impl<const IS_DIRECT: bool> Projection for Decided<IS_DIRECT> {
    fn is_direct(_: usize) -> bool {
        IS_DIRECT
    }
}

/// A struct with a `Deref`. A closure captures its own fields one by one, but all of it to call `deref`.
pub struct Measured<A>(PhantomData<A>);

impl<A> Projection for Measured<A> {
    fn is_direct(captured_bytes: usize) -> bool {
        captured_bytes < size_of::<A>()
    }
}

impl<S: Projection, Closure> Inferred<(S, Closure)> {
    /// Whether the projection runs no code of the user's.
    #[inline(always)]
    pub fn is_direct(self) -> bool {
        S::is_direct(size_of::<Closure>())
    }
}

impl<A: Pointer> Layer<A> {
    /// Follows the pointer to the next layer.
    pub fn accel_pointee(self) -> Layer<A::Target> {
        never()
    }

    /// The projection of a `*`, which on a pointer runs no code of the user's.
    pub fn accel_star(self) -> (Decided<true>, ()) {
        never()
    }
}

/// Gives [`Layer`] its `accel_pointee` and `accel_star` for a type that is no pointer.
pub trait NoPointer: Sized {
    /// Stays at this layer, as there is no pointer to follow.
    fn accel_pointee(self) -> Self {
        self
    }

    /// The projection of a `*`, which may run a `Deref` of the user's.
    fn accel_star(self) -> (Decided<false>, ()) {
        never()
    }
}

impl<A: ?Sized> NoPointer for Layer<A> {}

// Method lookup takes the first `accel_fields` that applies, in the order in which they stand here. Each
// gives the projection to a field, and a value for a closure to take the fields from.

impl<A: Deref<Target: Indexable> + ?Sized> Layer<A> {
    /// An array has no fields for `Deref` to lead to.
    pub fn accel_fields<'a>(self) -> (Decided<true>, &'a A) {
        never()
    }
}

/// Gives [`Layer`] its `accel_fields` for any other sized struct with a `Deref`.
pub trait SizedDeref<A>: Sized {
    /// The size of a closure that uses the fields will tell whether they are the struct's own.
    fn accel_fields(self) -> (Measured<A>, A) {
        never()
    }
}

impl<A: Deref> SizedDeref<A> for Layer<A> {}

/// Gives [`Layer`] its `accel_fields` for a struct with a `Deref` that a closure cannot take.
pub trait UnsizedDeref<A: ?Sized> {
    /// Nothing can be measured, so the worst is assumed.
    fn accel_fields<'a>(&self) -> (Decided<false>, &'a A) {
        never()
    }
}

impl<A: Deref + ?Sized> UnsizedDeref<A> for Layer<A> {}

/// Gives [`Layer`] its `accel_fields` for a struct with no `Deref`.
pub trait NoDeref<A: ?Sized> {
    /// The struct's fields can only be its own.
    fn accel_fields<'a>(&mut self) -> (Decided<true>, &'a A) {
        never()
    }
}

impl<A: ?Sized> NoDeref<A> for Layer<A> {}
