//! Lends an array's mapping to an `#[offload]` function that is called with it, and to an alias or a view of it.
//!
//! `arguments` finds what could be lent, `candidates` chooses among that, `offers` and `aliases` rewrite it,
//! and `callees` has the other end of a call.

mod aliases;
mod arguments;
mod callees;
mod candidates;
mod enclosure;
mod offers;
mod rivals;

pub(super) use aliases::Aliases;
pub(super) use arguments::{Borrowers, is_reported};
pub(super) use callees::{may_adopt, prologue, publish};
