//! Runs the nine-point smoother on random data, with different borders in its two arrays.

use std::any::type_name;

use accel_runtime::{Element, Present};
use accel_tests::{Expect, Random, Same, compare_with, random_array};
use kernels::{Weights, smooth, sweep_then_swap};
use ndarray::Array2;
use num_traits::Float;

pub(crate) trait Real: Float + Element + Random + Same {}
impl<T: Float + Element + Random + Same> Real for T {}

pub(crate) fn weights<T: Real>() -> Weights<T> {
    let [centre, edges, corners] = [0.5, 0.3, 0.2].map(|weight| T::from(weight).unwrap());
    Weights { centre, edges, corners }
}

pub(crate) fn inputs<T: Real>(shape: (usize, usize)) -> (Array2<T>, Array2<T>) {
    (random_array(1, shape), random_array(2, shape))
}

fn expectation(sweeps: usize) -> Expect {
    match sweeps {
        0 => Expect::NotHost,
        1 => Expect::Device,
        _ => Expect::Fused,
    }
}

pub(crate) fn check_plain<T: Real>(shape: (usize, usize), iterations: usize) {
    let case = format!("{iterations} iterations on {shape:?} of {}", type_name::<T>());
    let start = inputs::<T>(shape);
    compare_with(expectation(2 * iterations), case, || {
        let (mut a, mut b) = start.clone();
        smooth(&mut a, &mut b, weights(), iterations);
        (a, b)
    });
}

pub(crate) fn check_present<T: Real>(shape: (usize, usize), iterations: usize) {
    let case = format!("{iterations} iterations on Presents of {shape:?} of {}", type_name::<T>());
    let (a, b) = inputs::<T>(shape);
    compare_with(expectation(2 * iterations), case, || {
        let (mut a, mut b) = (Present::new(a.clone()), Present::new(b.clone()));
        smooth(&mut a, &mut b, weights(), iterations);
        (a, b)
    });
}

pub(crate) fn check_sweeps<T: Real>(shape: (usize, usize), sweeps: usize) {
    let case = format!("{sweeps} sweeps on {shape:?} of {}", type_name::<T>());
    let start = inputs::<T>(shape);
    compare_with(expectation(sweeps), case, || {
        let (mut a, mut b) = start.clone();
        sweep_then_swap(&mut a, &mut b, weights(), sweeps);
        (a, b)
    });
}
