//! Lets the runtime live in any process: one that exits, forks, panics or unloads it at any moment.
//!
//! It knows nothing about GPUs, arrays or nests.

pub(crate) mod exit;
pub(crate) mod fork;
pub(crate) mod locks;
pub(crate) mod threads;
