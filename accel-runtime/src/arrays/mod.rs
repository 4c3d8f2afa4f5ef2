//! The element and array types that nests accept, and how each tells its layout and its owner.
//!
//! It knows nothing about launches, or about `Present`, which implements its traits.

mod element;
mod indexable;
mod mappable;
pub(crate) mod routes;

pub use element::Element;
pub(crate) use element::{Cell, Plain, flat_bytes};
pub use indexable::{Indexable, IndexableMut, Storage};
pub use mappable::Mappable;
pub(crate) use mappable::{Parts, Rank, Values, sliced};
