//! Splits a 1D, 2D or 3D grid among MPI ranks, and exchanges its halos between their GPUs.
//!
//! A [`Grid`] describes the whole, and a `Subdomain` is one rank's block of it. Each rank stores its block with a halo
//! some cells deep, and runs the one-process solver on those arrays. A sweep of radius 1 spoils one more layer of the
//! halo, so the halo's depth is the number of sweeps that can run, and fuse, between two exchanges.
//!
//! [`Decomposition`], `Halo` and `gather` do the same for one array of numbers on a closed 2D grid, whose halos may be
//! deeper than its blocks.
//!
//! `Grid` and `Decomposition` are arithmetic alone. All that communicates needs the feature `mpi`.

#[cfg(feature = "mpi")]
mod collective;
mod decomposition;
mod grid;
#[cfg(feature = "mpi")]
mod halo;
#[cfg(feature = "mpi")]
mod packing;
mod patch;
#[cfg(feature = "mpi")]
mod subdomain;

#[cfg(feature = "mpi")]
pub use collective::{gather, local_device};
pub use decomposition::{Block, Decomposition};
pub use grid::{Grid, SplitError};
#[cfg(feature = "mpi")]
pub use halo::Halo;
/// The MPI bindings whose types this crate takes.
#[cfg(feature = "mpi")]
pub use mpi;
pub use patch::Patch;
#[cfg(feature = "mpi")]
pub use subdomain::{Field, Subdomain};

/// Makes the manual's examples doc tests.
#[cfg(all(doctest, feature = "mpi"))]
#[doc = include_str!("../../docs/mpi.md")]
struct Manual;
