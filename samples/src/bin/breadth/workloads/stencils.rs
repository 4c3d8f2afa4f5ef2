//! Time loops of stencils on random grids.

use std::mem::swap;

use accel_runtime::Present;
use kernels::breadth::stencils::{conv7x7, flat, life, periodic, stencil27, wave25};
use ndarray::{Array2, Array3};

use crate::data::{checksum, cube, hash, make, matrix, matrix_checksum, vector};
use crate::measure::{Row, Scale};

/// Runs `step(to, from)` and a swap, `steps` times a call.
fn run_steps<A>(
    scale: Scale,
    fresh: impl Fn() -> A,
    steps: usize,
    step: impl Fn(&mut A, &A),
    sum: impl Fn(&A) -> f64,
) -> Row {
    let call = |(u, next): &mut (A, A)| {
        for _ in 0..scale.times(steps) {
            step(next, u);
            swap(u, next);
        }
    };
    scale.measure((fresh(), fresh()), call, |s| sum(&s.0))
}

/// Random weights that add up to one, so that the data neither grows nor fades.
fn weights(n: usize) -> Vec<f32> {
    let total: u32 = (0..n).map(|i| 1 + hash(i, 7) % 16).sum();
    (0..n).map(|i| (1 + hash(i, 7) % 16) as f32 / total as f32).collect()
}

pub(super) fn run_periodic(scale: Scale) -> Row {
    let n = scale.size(8192, 256, 36);
    run_steps(scale, || matrix(n, n, 1, 0.0, 1.0), 48, periodic, matrix_checksum)
}

pub(super) fn run_flat(scale: Scale) -> Row {
    let n = scale.size(8192, 256, 36);
    run_steps(scale, || vector(n * n, 1, 0.0, 1.0), 48, |b, a| flat(b, a, n, n), |u| checksum(u))
}

pub(super) fn run_stencil27(scale: Scale) -> Row {
    let n = scale.size(384, 40, 10);
    let w = Present::new(Array3::from_shape_vec((3, 3, 3), weights(27)).unwrap());
    run_steps(scale, || cube(n, 1, 0.0, 1.0), 24, |b, a| stencil27(b, a, &w), |u| checksum(u.as_slice().unwrap()))
}

pub(super) fn run_wave25(scale: Scale) -> Row {
    let n = scale.size(512, 80, 14);
    let speed = cube(n, 2, 0.02, 0.08);
    run_steps(scale, || cube(n, 1, -0.5, 1.0), 12, |old, u| wave25(old, u, &speed), |u| checksum(u.as_slice().unwrap()))
}

pub(super) fn run_life(scale: Scale) -> Row {
    let n = scale.size(8192, 256, 36);
    let fresh =
        || Present::new(Array2::from_shape_vec((n, n), make(n * n, |i| hash(i, 1).is_multiple_of(3) as u8)).unwrap());
    run_steps(scale, fresh, 48, life, matrix_checksum)
}

pub(super) fn run_conv7x7(scale: Scale) -> Row {
    let n = scale.size(8192, 256, 24);
    let filter = Present::new(Array2::from_shape_vec((7, 7), weights(49)).unwrap());
    run_steps(scale, || matrix(n, n, 1, 0.0, 1.0), 4, |b, a| conv7x7(b, a, &filter), matrix_checksum)
}
