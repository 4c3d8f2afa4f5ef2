//! Fuses a run of stencils into one pass over memory.
//!
//! A grid has layers, rows and columns; in a 2D one, each layer is a single row, and a 1D one has a single layer. A
//! block walks through the layers of a tile, and keeps a few layers of every intermediate array in registers. Tiles
//! overlap, so blocks never wait for each other, and a pass writes to fresh buffers.
//!
//! A [`Stage`] is one launch of a nest. A run of them has a [`Skeleton`], which leaves out sizes,
//! addresses and scalars. A [`Pass`] is the schedule for a skeleton, and a [`Placement`]
//! is its tiles for the sizes of one run.

mod arguments;
mod component;
mod cost;
mod cut;
mod demand;
mod emit;
mod fields;
mod flat;
mod machine;
mod pass;
mod placement;
mod queued;
mod reductions;
mod rounds;
mod skeleton;
mod stage;
mod stencil;
mod tally;
#[cfg(test)]
mod tests;
mod tiling;
mod walk;
mod zones;

pub use cut::{Cut, MAX_STAGES};
pub use machine::Machine;
pub use pass::Pass;
pub use placement::Placement;
pub use queued::QueuedStage;
pub use skeleton::{Run, Skeleton};
pub use stage::Stage;
pub use tally::Tally;
pub(super) use tiling::Part;

/// A number for each axis.
type Triple = [i64; 3];

/// The axis that a block walks along.
const LAYERS: usize = 0;
/// The axis that a block's warps share out.
const ROWS: usize = 1;
/// The axis that a warp's lanes share out. Its cells are adjacent in memory.
const COLUMNS: usize = 2;

fn divide_up(amount: i64, unit: i64) -> i64 {
    (amount + unit - 1).div_euclid(unit)
}

fn round_up(amount: i64, unit: i64) -> i64 {
    divide_up(amount, unit) * unit
}
