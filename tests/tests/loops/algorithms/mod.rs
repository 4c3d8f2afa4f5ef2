//! Loops that carry something from one iteration to the next, or have memory of their own, give the serial result.

mod captures;
mod reduced_arrays;
mod scans;
mod scratch;
mod searches;

use accel_tests::{random_vec, sized};

/// On each side of a warp, a block and a scan's longest run, and then enough for all cores and many blocks.
fn lengths() -> [usize; 7] {
    [1, 33, 255, 256, 257, 3841, sized(40_009, 6_000_011)]
}

/// Whole numbers below `end`, so that many are equal and their sums are exact.
fn small(seed: u64, length: usize, end: u16) -> Vec<f64> {
    random_vec::<u16>(seed, length).into_iter().map(|value| f64::from(value % end)).collect()
}
