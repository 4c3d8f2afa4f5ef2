//! Keeps each array coherent between the host and the device, and moves no more than that takes.

mod buffer;
mod copies;
mod mapping;
mod overlap;
mod overwrite;
mod pins;
mod pool;
mod rearrange;
mod report;
mod sections;
mod transfer;

pub(super) use buffer::Buffer;
pub(super) use mapping::Mapping;
pub(crate) use mapping::{HostUse, MappingState};
pub(super) use overlap::Overlap;
pub(super) use pins::Pins;
pub(crate) use pool::set_pool_limit;
pub(super) use pool::{Allocation, Pool};
pub use report::MemoryReport;
