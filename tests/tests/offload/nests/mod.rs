//! The iterations of a single nest: their bounds, their indices and the checks on them.

mod bounds;
mod guards;
mod indexing;
mod inner_loops;
mod sizes;
