//! The kinds of array and view that nests accept.

mod broadcasts;
mod containers;
mod layouts;
mod split_views;

/// Arrays of this shape are pinned, and take another way to the device than small ones.
const PINNED: (usize, usize) = (259, 271);
