//! Asks rustc whether a handle can borrow its array without getting in the way of the user's own borrows.
//!
//! A borrow of `guard.a` covers all of the guard, and so would keep the user from writing `guard.b`.

use std::ops::Deref;

use super::Inferred;
use crate::support::layers::{Layer, never};

/// The handle borrows the array.
pub struct Tight;
/// It does not, and relies on the reports alone.
pub struct Loose;

/// A handle that is given the array for `'array` holds a borrow for `'handle`.
pub trait Grip<'array, 'handle> {
    /// Whether those are the same.
    const IS_TIGHT: bool;
}

impl<'a> Grip<'a, 'a> for Tight {
    const IS_TIGHT: bool = true;
}

impl Grip<'_, '_> for Loose {
    const IS_TIGHT: bool = false;
}

impl<G: Grip<'static, 'static>> Inferred<G> {
    /// Whether the handle borrows the array.
    #[inline(always)]
    pub fn is_tight(self) -> bool {
        G::IS_TIGHT
    }
}

impl Tight {
    /// Tight if both are.
    pub fn and<G>(self, other: G) -> G {
        other
    }

    /// Tight if either is.
    pub fn or<G>(self, _other: G) -> Tight {
        self
    }
}

impl Loose {
    /// Tight if both are.
    pub fn and<G>(self, _other: G) -> Loose {
        self
    }

    /// Tight if either is.
    pub fn or<G>(self, other: G) -> G {
        other
    }
}

macro_rules! built_in_pointers {
    ($($pointer:ty),*) => {$(
        impl<A: ?Sized> Layer<$pointer> {
            /// Follows a pointer through which rustc borrows fields one by one.
            pub fn accel_target(self) -> Layer<A> {
                never()
            }
        }
    )*};
}

built_in_pointers!(&A, &mut A, Box<A>);

/// Gives [`Layer`] that method for any other type.
pub trait NoTarget: Sized {
    /// Stays at this layer.
    fn accel_target(self) -> Self {
        self
    }
}

impl<A: ?Sized> NoTarget for Layer<A> {}

impl<A: Deref + ?Sized> Layer<A> {
    /// A field may be reached by a call that borrows all of the value.
    pub fn accel_grip(self) -> Loose {
        Loose
    }
}

/// Gives [`Layer`] that method for a type with no `Deref`.
pub trait NoDeref: Sized {
    /// Its fields are its own.
    fn accel_grip(self) -> Tight {
        Tight
    }
}

impl<A: ?Sized> NoDeref for Layer<A> {}

impl<A: ?Sized> Layer<&A> {
    /// Nothing is written through it, so no borrow is in the way.
    pub fn accel_read_only(self) -> Tight {
        Tight
    }
}

/// Gives [`Layer`] that method for any other type.
pub trait NoSharedReference: Sized {
    /// Something may be written through it.
    fn accel_read_only(self) -> Loose {
        Loose
    }
}

impl<A: ?Sized> NoSharedReference for Layer<A> {}

macro_rules! owners {
    ($([$($generics:tt)*] $owner:ty),*) => {$(
        impl<$($generics)*> Layer<$owner> {
            /// It owns its elements, so a borrow of it extends no other.
            pub fn accel_owning(self) -> Tight {
                Tight
            }
        }
    )*};
}

owners!([T] Vec<T>, [T] Box<[T]>, [T, D] ndarray::Array<T, D>);

/// Gives [`Layer`] that method for any other type.
pub trait NoOwner: Sized {
    /// A borrow of it may keep its owner borrowed.
    fn accel_owning(self) -> Loose {
        Loose
    }
}

impl<A: ?Sized> NoOwner for Layer<A> {}
