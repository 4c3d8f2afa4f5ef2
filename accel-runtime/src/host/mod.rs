//! The host path: runs the user's loop body in chunks, on all cores.
//!
//! It sees a count of iterations and a closure. It knows nothing about arrays, plans or devices.

mod body;
mod chunks;
mod guest;
mod team;
mod workers;

pub(crate) use body::{HostBody, Partials};
pub(crate) use workers::{MIN_PARALLEL_ACCESSES, split, stop};
