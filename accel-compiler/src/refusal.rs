//! What keeps a launch from running in parallel at all, on the device or on the host.

use crate::ir::ArrayId;

/// Why a launch must run as the original loop.
#[derive(Clone, Debug, PartialEq)]
pub enum Refusal {
    /// The compiler cannot follow the nest, for this reason.
    Unsupported(String),
    /// The function that the nest calls by this name is not the routine of that name.
    Shadowed(String),
    /// The original loop is about to panic.
    Fails,
    /// With these scalars, two iterations may touch one element of this array.
    Dependent(ArrayId),
    /// The plan needs this array of offsets never to fall, and to be from 0 to this limit.
    Falls(ArrayId, i64),
    /// What `&&` or `||` would skip in the original loop may fail, or go on for ever.
    Speculative,
    /// A loop has more iterations than can be counted.
    Uncountable,
}
