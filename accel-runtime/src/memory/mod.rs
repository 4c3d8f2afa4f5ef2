//! Device memory, pinned host memory, and the copies between the two.
//!
//! It moves the bytes that it is told to. It knows nothing about nests, or about which side has the current values.

mod buffer;
mod overlap;
mod pins;
mod pool;
mod report;
mod transfer;

pub(crate) use buffer::Buffer;
pub(crate) use overlap::{Lane, Overlap};
pub(crate) use pins::Pins;
pub(crate) use pool::{Allocation, Pool, set_pool_limit};
pub use report::MemoryReport;
pub(crate) use transfer::Transfer;
