//! A dense matrix times a vector.

use accel_runtime::{Element, Mappable, offload};
use ndarray::{Ix1, Ix2};
use num_traits::Float;

/// `y = a x`. Panics if `y` or `x` is too short.
#[offload]
pub fn mat_vec<T: Float + Element>(
    y: &mut impl Mappable<T, Ix1>,
    a: &impl Mappable<T, Ix2>,
    x: &impl Mappable<T, Ix1>,
) {
    let (rows, columns) = a.dim();
    #[acc(parallel)]
    for i in 0..rows {
        let mut sum = T::zero();
        for j in 0..columns {
            sum = sum + a[[i, j]] * x[j];
        }
        y[i] = sum;
    }
}
