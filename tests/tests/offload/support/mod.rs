//! Helpers that the tests of several features share.

pub(crate) mod smoother;

use accel_runtime::{Element, Mappable, Present, offload};
use accel_tests::{random_array, sized};
use ndarray::{Array2, ArrayRef2, ArrayRef3, Ix2};
use num_traits::Float;

/// `a = 2 a + amount`, so that a missed, repeated or reordered call shows.
#[offload]
pub(crate) fn advance(a: &mut impl Mappable<f32, Ix2>, amount: f32) {
    let (n, m) = a.dim();
    #[acc(parallel)]
    for i in 0..n {
        for j in 0..m {
            a[[i, j]] = 2.0 * a[[i, j]] + amount;
        }
    }
}

/// Each neighbour has its own weight, so that a mirrored or transposed access shows.
#[offload]
pub(crate) fn blur(to: &mut ArrayRef2<f32>, from: &ArrayRef2<f32>) {
    let (n, m) = from.dim();
    #[acc(parallel)]
    for i in 1..n - 1 {
        for j in 1..m - 1 {
            to[[i, j]] =
                0.1 * from[[i - 1, j]] + 0.2 * from[[i + 1, j]] + 0.3 * from[[i, j - 1]] + 0.4 * from[[i, j + 1]];
        }
    }
}

#[offload]
pub(crate) fn axpy<T: Float + Element>(y: &mut [T], factor: T, x: &[T]) {
    #[acc(parallel)]
    for i in 0..y.len() {
        y[i] = factor * x[i] + y[i];
    }
}

#[offload]
pub(crate) fn heat<T: Float + Element>(to: &mut ArrayRef3<T>, from: &ArrayRef3<T>, rates: [T; 3]) {
    let (n, m, p) = from.dim();
    #[acc(parallel)]
    for i in 1..n - 1 {
        for j in 1..m - 1 {
            for k in 1..p - 1 {
                to[[i, j, k]] = from[[i, j, k]]
                    + rates[0] * (from[[i + 1, j, k]] - from[[i - 1, j, k]])
                    + rates[1] * (from[[i, j + 1, k]] - from[[i, j - 1, k]])
                    + rates[2] * (from[[i, j, k + 1]] - from[[i, j, k - 1]]);
            }
        }
    }
}

pub(crate) fn advanced(seed: u64, steps: usize) -> Present<Array2<f32>> {
    let mut a = Present::new(random_array(seed, sized((9, 37), (301, 517))));
    (0..steps).for_each(|step| advance(&mut a, step as f32));
    a
}

/// The second shape is pinned, so its copies are still in flight when the host goes on.
pub(crate) const SHAPES: [(usize, usize); 2] = [(9, 37), (257, 259)];
