//! A matrix times a vector, where each row's sum keeps its order.

use accel_runtime::{Mappable, Present, offload};
use accel_samples::Real;
use ndarray::{Array1, Ix2};

use super::{Solver, each, square};

pub(super) fn products<T: Real>() -> Solver<T, Ix2> {
    Solver { arrays: &["a"], size: 8192, shape: square, border: 0, steps: 48, accesses: 1, call: (call, call) }
}

/// The check sees only the matrix, so the product ends up in its first column.
#[offload]
fn call<T: Real>(arrays: &mut [impl Mappable<T, Ix2>], steps: usize) {
    let [a] = each(arrays);
    let size = a.nrows();
    let weight = |k: usize| T::from((k % 7) as f64 / (3 * size) as f64).expect("it is a float");
    let (x, mut y) = (Present::new(Array1::from_shape_fn(size, weight)), Present::new(Array1::zeros(size)));
    for _ in 0..steps {
        kernels::mat_vec(&mut y, a, &x);
    }
    #[acc(parallel)]
    for i in 0..size {
        a[[i, 0]] = y[i];
    }
}
