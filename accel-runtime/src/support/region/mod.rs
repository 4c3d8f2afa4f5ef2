//! What the host code of a region expands to: a handle for each array, and a report to it before each use.
//!
//! It knows nothing about nests. Where rustc cannot prove what a use does, it assumes the worst.

pub mod callees;
mod collect;
pub(crate) mod described;
pub mod grip;
pub(crate) mod handle;
pub(crate) mod keeper;
pub mod late;
pub(crate) mod lending;
pub mod methods;
pub mod paths;
pub(crate) mod sections;
pub(crate) mod select;
pub(crate) mod swap;
pub(crate) mod timer;

use std::any::TypeId;
use std::marker::PhantomData;

pub(crate) use handle::Handle;

use super::layers::{Layer, never};
use super::probe::number_shape;

/// Carries a type out of code that never runs.
pub struct Inferred<T>(PhantomData<T>);

impl<T> Inferred<T> {
    /// Makes an `Inferred` whose type is still to be inferred.
    #[inline(always)]
    #[expect(clippy::new_without_default, reason = "only generated code makes one")]
    pub fn new() -> Self {
        Inferred(PhantomData)
    }

    /// Infers `T` from a value that is never computed.
    pub fn tie(&self, _value: T) {}

    /// A value of the type, for code that never runs.
    pub fn value(&self) -> T {
        never()
    }

    /// The id of the type `T`.
    #[inline(always)]
    pub fn id(&self) -> TypeId {
        typeid::of::<T>()
    }
}

impl<T: ?Sized> Inferred<Layer<T>> {
    /// Whether the type is a number, through which no array can be reached.
    #[inline(always)]
    pub fn is_number(self) -> bool {
        number_shape(typeid::of::<T>()).is_some()
    }
}
