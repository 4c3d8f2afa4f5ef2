//! Asks rustc whether a method such as `len` or `fill` is the array's own, or comes from a trait of the user's.
//!
//! A method call tries each layer of `Deref` in turn, by `&` and by `&mut`. Code that never runs makes the
//! call on each of those receivers that comes before the array's own method. It finds [`NoMethod`] wherever
//! the user has none, so the types of the results are the answer.

use std::marker::PhantomData;

use ndarray::{ArrayBase, Data};

use super::Inferred;
pub use crate::arrays::routes::{ConsumesTheArray, NoMethod, Nothing, Route, family};
use crate::support::layers::{Layer, never};

/// An array, the family of a method, and the family to try if the array has none of the first.
pub struct Call<A: ?Sized, F, G>(PhantomData<(F, G, Layer<A>)>);

impl<A: ?Sized, F, G> Call<A, F, G> {
    /// Takes the three types from values, in code that never runs.
    pub fn of(_array: &A, _family: F, _fallback: G) -> Self {
        never()
    }
}

impl<A: Route<F> + ?Sized, F, G> Call<A, F, G> {
    /// Starts the lookup at the outermost layer.
    pub fn accel_route(self) -> Lookup<A, F> {
        never()
    }
}

/// Gives [`Call`] its method for an `impl Mappable`, whose layers no trait for a concrete type applies to.
pub trait GenericRoute<A: ?Sized, G>: Sized {
    /// Starts the lookup at the outermost layer, with the fallback family.
    fn accel_route(self) -> Lookup<A, G> {
        never()
    }
}

impl<A: Route<G> + ?Sized, F, G> GenericRoute<A, G> for Call<A, F, G> {}

/// Gives [`Call`] its method for a type that has no methods of the family, where nothing need be tried.
pub trait NoRoute<F> {
    /// A route with no layers.
    fn accel_route(&self) -> Lookup<Nothing, F> {
        never()
    }
}

impl<A: ?Sized, F, G> NoRoute<F> for Call<A, F, G> {}

/// One layer of the lookup of a method of the family `F`.
pub struct Lookup<A: ?Sized, F>(PhantomData<(F, Layer<A>)>);

impl<A: Route<F> + ?Sized, F> Lookup<A, F> {
    /// The receiver to try by `&`.
    pub fn accel_shared<'a>(&self) -> &'a A::AccelShared {
        never()
    }

    /// The receiver to try by `&mut`.
    pub fn accel_unique<'a>(&self) -> &'a mut A::AccelUnique {
        never()
    }

    /// The receiver to try by value.
    pub fn accel_copied(&self) -> A::AccelCopied {
        never()
    }

    /// Goes on to the layer that one more `Deref` reaches.
    pub fn accel_next(&self) -> Lookup<A::AccelNext, F> {
        never()
    }
}

/// An array that a method could take by value and free.
pub trait OwnsElements {}

impl<T> OwnsElements for Vec<T> {}
impl<S: Data, D> OwnsElements for ArrayBase<S, D> {}
impl<A: ?Sized> OwnsElements for Box<A> {}

// One `impl` serves all owners. With one for each, the method would be ambiguous for a type that has an error.
impl<A: OwnsElements, F> Lookup<A, F> {
    /// The array itself, as the receiver of a method that takes it by value.
    pub fn accel_moved(&self) -> A {
        never()
    }
}

/// Gives [`Lookup`] its `accel_moved` for an array that is borrowed.
pub trait NoOwner {
    /// Stands in for the array.
    fn accel_moved(&self) -> Nothing {
        Nothing
    }
}

impl<A: ?Sized, F> NoOwner for Lookup<A, F> {}

/// The macro tries this many layers, which is enough for `&mut Box<Array2>`.
const TRIED_LAYERS: usize = 4;

impl<A: Route<F> + ?Sized, F, Results> Inferred<(Lookup<A, F>, Results)> {
    /// Whether the array has the method, and nothing comes before it.
    #[inline(always)]
    pub fn is_own_method(self) -> bool {
        type Tried = (Nothing, Nothing);
        (1..=TRIED_LAYERS).contains(&A::ACCEL_LAYERS)
            && typeid::of::<Results>() == typeid::of::<(Nothing, Tried, Tried, Tried, Tried)>()
    }
}
