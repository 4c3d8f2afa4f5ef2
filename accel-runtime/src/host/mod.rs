//! The host path: runs the user's loop body in chunks, on all cores.
//!
//! It sees a count of iterations and a closure. It knows nothing about arrays, plans or devices.

mod body;
mod chunks;
mod guest;
mod order;
mod panics;
mod team;
mod transcript;
mod workers;

pub(crate) use body::{HostBody, Partials};
pub(crate) use order::InOrder;
pub(crate) use panics::Caught;
pub(crate) use transcript::Transcript;
pub use transcript::print;
pub(crate) use workers::{MIN_PARALLEL_ACCESSES, split, stop};
