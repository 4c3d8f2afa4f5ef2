//! The element and array types that nests accept, and where their bytes are.

mod element;
mod mappable;
mod source;

pub use element::Element;
pub(crate) use element::{Cell, Plain};
pub use mappable::Mappable;
pub(crate) use mappable::{Parts, Rank, Values, sliced};
pub use source::{Source, SourceMut, Storage};
