//! The host path: runs the user's loop body in chunks, on all cores, and several launches as one pass.
//!
//! It sees counts of iterations, closures and addresses. It knows an owner by its id alone, and nothing about arrays,
//! plans or devices.

mod blocking;
mod body;
mod caches;
mod chunks;
mod columns;
mod guest;
mod order;
mod panics;
mod pass;
mod queues;
mod sweep;
mod team;
mod transcript;
mod workers;

pub(crate) use body::{Flavour, HostBody, Partials};
pub(crate) use caches::exceeds_caches;
pub(crate) use columns::{Columns, FoldedArray};
pub(crate) use order::InOrder;
pub(crate) use panics::Caught;
pub(crate) use pass::{QueuedLaunch, Traversal, fits_cache};
pub(crate) use queues::{exchange, flush_all, is_using, may_use, may_write, push, settle};
pub(crate) use sweep::{Band, Sweep};
pub(crate) use transcript::Transcript;
pub use transcript::print;
pub(crate) use workers::{MIN_PARALLEL_ACCESSES, split, stop, threads};
