//! Makes the inputs and sums the results, by formulas that the baselines repeat.

use accel_runtime::{Element, Present};
use kernels::breadth::{Cube, Matrix, Vector};
use ndarray::{Array2, Array3};
use num_traits::AsPrimitive;
use rayon::prelude::*;

/// `f32` or `f64`. Random numbers are made as `f32`s, so both get the same.
pub(crate) trait Real: Element + From<f32> + Send {}
impl Real for f32 {}
impl Real for f64 {}

pub(crate) fn hash(i: usize, seed: u32) -> u32 {
    let mut x = (i as u32).wrapping_mul(0x9E37_79B1).wrapping_add(seed.wrapping_mul(0x85EB_CA77));
    x = (x ^ (x >> 15)).wrapping_mul(0x2C1B_3C6D);
    x = (x ^ (x >> 13)).wrapping_mul(0x297A_2D39);
    x ^ (x >> 16)
}

/// A number in `low..low + width`.
pub(crate) fn random(i: usize, seed: u32, low: f32, width: f32) -> f32 {
    low + width * ((hash(i, seed) >> 8) as f32 * (1.0 / 16_777_216.0))
}

pub(crate) fn make<T: Send>(n: usize, f: impl Fn(usize) -> T + Sync + Send) -> Vec<T> {
    (0..n).into_par_iter().with_min_len(4096).map(f).collect()
}

fn numbers<T: Real>(n: usize, seed: u32, low: f32, width: f32) -> Vec<T> {
    make(n, |i| T::from(random(i, seed, low, width)))
}

pub(crate) fn vector<T: Real>(n: usize, seed: u32, low: f32, width: f32) -> Vector<T> {
    Present::new(numbers(n, seed, low, width))
}

pub(crate) fn matrix<T: Real>(n: usize, m: usize, seed: u32, low: f32, width: f32) -> Matrix<T> {
    Present::new(Array2::from_shape_vec((n, m), numbers(n * m, seed, low, width)).unwrap())
}

pub(crate) fn cube(n: usize, seed: u32, low: f32, width: f32) -> Cube<f32> {
    Present::new(Array3::from_shape_vec((n, n, n), numbers(n * n * n, seed, low, width)).unwrap())
}

pub(crate) fn zero_vector<T: Real>(n: usize) -> Vector<T> {
    vector(n, 0, 0.0, 0.0)
}

pub(crate) fn zero_matrix<T: Real>(n: usize) -> Matrix<T> {
    matrix(n, n, 0, 0.0, 0.0)
}

/// The sum of `|x[i]| * (1 + i % 251)`. A plain sum would say nothing about a transpose, a softmax or a histogram.
pub(crate) fn checksum<T: AsPrimitive<f64> + Sync>(x: &[T]) -> f64 {
    let part = |c: &[T]| c.iter().enumerate().map(|(i, v)| v.as_().abs() * (1 + i % 251) as f64).sum::<f64>();
    x.par_chunks(251 * 256).map(part).collect::<Vec<_>>().iter().sum()
}

pub(crate) fn matrix_checksum<T: Element + AsPrimitive<f64> + Sync>(x: &Matrix<T>) -> f64 {
    checksum(x.as_slice().unwrap())
}
