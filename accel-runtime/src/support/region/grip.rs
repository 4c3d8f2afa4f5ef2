//! Asks rustc whether a handle can borrow its array without getting in the way of the user's own borrows.
//!
//! A borrow of `guard.a` covers all of the guard, and so would keep the user from writing `guard.b`.

use std::ops::Deref;

use super::Inferred;
use crate::support::layers::{Layer, never};

/// The handle borrows the array.
pub struct Tight;
/// The handle does not borrow the array, and relies on the reports alone.
pub struct Loose;

/// A handle that is given the array for `'array` holds a borrow for `'handle`.
pub trait Grip<'array, 'handle> {
    /// Whether the two lifetimes are the same, so that the handle borrows the array.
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

/// Gives [`Layer`] its `accel_target` for a type that is neither a reference nor a `Box`.
pub trait NoTarget: Sized {
    /// Stays at this layer.
    fn accel_target(self) -> Self {
        self
    }
}

impl<A: ?Sized> NoTarget for Layer<A> {}

impl<A: Deref + ?Sized> Layer<A> {
    /// The grip is loose, as a field may be reached by a `deref` that borrows all of the value.
    pub fn accel_grip(self) -> Loose {
        Loose
    }
}

/// Gives [`Layer`] its `accel_grip` for a type with no `Deref`.
pub trait NoDeref: Sized {
    /// The grip is tight, as rustc borrows the type's own fields one by one.
    fn accel_grip(self) -> Tight {
        Tight
    }
}

impl<A: ?Sized> NoDeref for Layer<A> {}

impl<A: ?Sized> Layer<&A> {
    /// The grip is tight: nothing is written through a shared reference, so no borrow is in the way.
    pub fn accel_read_only(self) -> Tight {
        Tight
    }
}

/// Gives [`Layer`] its `accel_read_only` for a type that is no shared reference.
pub trait NoSharedReference: Sized {
    /// The grip is loose, as something may be written through the value.
    fn accel_read_only(self) -> Loose {
        Loose
    }
}

impl<A: ?Sized> NoSharedReference for Layer<A> {}

macro_rules! owners {
    ($([$($generics:tt)*] $owner:ty),*) => {$(
        impl<$($generics)*> Layer<$owner> {
            /// The grip is tight: the array owns its elements, so a borrow of it extends no other borrow.
            pub fn accel_owning(self) -> Tight {
                Tight
            }
        }
    )*};
}

owners!([T] Vec<T>, [T] Box<[T]>, [T, D] ndarray::Array<T, D>);

/// Gives [`Layer`] its `accel_owning` for a type that is not known to own its elements.
pub trait NoOwner: Sized {
    /// The grip is loose, as a borrow of the value may keep the owner of its elements borrowed.
    fn accel_owning(self) -> Loose {
        Loose
    }
}

impl<A: ?Sized> NoOwner for Layer<A> {}
