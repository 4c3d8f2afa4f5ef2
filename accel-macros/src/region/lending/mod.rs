//! Lends an array's mapping to an `#[offload]` function that is called with it, and to an alias or a view of it.
//!
//! `arguments` finds what could be lent, `offers` rewrites that, and `callees` has the other end of a call.

mod arguments;
mod callees;
mod enclosure;
mod offers;

pub(super) use arguments::{Borrowers, is_reported};
pub(super) use callees::{may_adopt, prologue, publish};
pub(super) use offers::Aliases;
