//! The element and array types that nests accept, and how each tells its layout and its owner.
//!
//! It knows nothing about launches, or about `Present`, which implements its traits.

pub(crate) mod bytes;
mod copies;
mod element;
mod indexable;
mod mappable;
pub(crate) mod offload;
pub(crate) mod routes;
mod snapshot;

pub use copies::Copies;
pub use element::Element;
pub use element::{Known, Own};
pub(crate) use element::{Origin, Standard, flat_bytes};
pub(crate) use indexable::{AnyArray, Held, Hold, IndexableMut, Ndarrays, Slices};
pub use indexable::{Holder, Indexable, Storage, is_swap_of};
pub use mappable::Mappable;
pub(crate) use mappable::{Parts, Rank, Values, sliced};
pub use offload::{Encoder, Offload};
pub(crate) use snapshot::Snapshot;
