//! Runs of stencils fuse into passes, and give what their nests give one by one.

mod across_calls;
mod boundaries;
mod cells;
mod coefficients;
mod deep;
mod flat;
mod interruptions;
mod iterators;
mod lines;
mod narrow;
mod points_and_faces;
mod policy;
mod random_stencils;
mod running_ahead;
mod stencils;
mod step_counts;
mod tiles;

use accel_tests::{Random, random_array, sized};
use ndarray::{Array2, ShapeBuilder};

/// The second shape spans several strips and several tiles of a pass.
fn shapes() -> [(usize, usize); 3] {
    [(9, 11), sized((41, 139), (1031, 1543)), sized((150, 10), (20_001, 10))]
}

/// In both orders. The second shape spans several tiles of a pass.
fn grids<T: Random>() -> impl Iterator<Item = [Array2<T>; 2]> {
    let shapes = [(9, 11), sized((41, 270), (1031, 1543))].into_iter();
    let shapes = shapes.flat_map(|(n, m)| [(n, m).set_f(false), (m, n).set_f(true)]);
    shapes.map(|shape| [1, 2].map(|seed| random_array(seed, shape)))
}
