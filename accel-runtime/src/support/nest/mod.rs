//! What a `parallel` loop or a `serial` block expands to: its inputs, and the host's copy of its body.
//!
//! It knows nothing about where a launch will run.

pub(crate) mod arguments;
pub(crate) mod captures;
pub(crate) mod direct;
pub(crate) mod folds;
mod indices;
pub mod items;
pub(crate) mod parts;
mod ranking;
pub mod results;
pub(crate) mod shared;
pub(crate) mod sources;
mod strided;
pub(crate) mod targets;
pub mod updates;
pub(crate) mod view;

use std::ops::Range;

use crate::host::Partials;

/// What `unsafe(independent)` calls, so that a lint on `unsafe` sees the clause.
///
/// # Safety
/// No two iterations of the loop use one element, unless both only read it.
pub unsafe fn vouch() {}

/// Calls a closure. The borrow checker takes cubic time in the size of a function, but checks a closure apart.
#[inline(always)]
pub fn apart<T>(launch: impl FnOnce() -> T) -> T {
    launch()
}

/// Fixes the closure's argument types. It must be `#[inline(always)]`, to be compiled anew for each instruction set.
pub fn host_body<F: Fn(Range<u64>, bool, &mut Partials) + Sync>(body: F) -> F {
    body
}
