//! Keeps each array coherent between the host and one device, and moves no more than that takes.
//!
//! No element is stale on both sides. An array's owner keeps it alive and in place, and reports each host use first;
//! every copy here relies on that. This layer knows an owner only by its id, and an array only by its layout.

mod copies;
pub(crate) mod lost;
mod mapping;
mod mappings;
mod overwrite;
mod sections;
mod windows;

pub(crate) use mapping::{MappingState, Viewers};
pub(crate) use mappings::{HostUse, LentArray, MappingId, Mappings};
