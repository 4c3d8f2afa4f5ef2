//! Random options, a fractal, and a chain of short nests.

use accel_runtime::Present;
use kernels::breadth::pointwise::{black_scholes, chain, mandelbrot};
use ndarray::Array2;

use crate::data::{checksum, matrix_checksum, vector, zero_vector};
use crate::measure::{Row, Scale};

pub(super) fn run_black_scholes(scale: Scale) -> Row {
    let n = scale.size(1 << 25, 1 << 14, 1000);
    let (spot, strike, years) = (vector(n, 1, 5.0, 25.0), vector(n, 2, 1.0, 99.0), vector(n, 3, 0.25, 9.75));
    scale.measure(
        [0; 2].map(|_| zero_vector(n)),
        |[call, put]| (0..scale.times(8)).for_each(|_| black_scholes(call, put, &spot, &strike, &years, 0.02, 0.3)),
        |[call, put]| checksum(call) + checksum(put),
    )
}

pub(super) fn run_mandelbrot(scale: Scale) -> Row {
    let n = scale.size(4096, 128, 24);
    scale.measure(
        Present::new(Array2::zeros((n, n))),
        |image| mandelbrot(image, scale.size(1000, 100, 50) as u32),
        matrix_checksum,
    )
}

pub(super) fn run_chain(scale: Scale) -> Row {
    let n = scale.size(1 << 26, 1 << 14, 1000);
    let (x, y) = (vector(n, 1, -0.5, 1.0), vector(n, 2, -0.5, 1.0));
    scale.measure(
        [0; 3].map(|_| zero_vector(n)),
        |[z, t, u]| (0..scale.times(4)).for_each(|_| chain(z, t, u, &x, &y)),
        |s| checksum(&s[0]),
    )
}
