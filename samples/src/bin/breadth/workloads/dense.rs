//! Products and a transpose of random matrices.

use kernels::breadth::dense::transpose;
use kernels::breadth::{Matrix, Vector};
use num_traits::AsPrimitive;

use crate::data::{Real, checksum, matrix, matrix_checksum, vector, zero_matrix, zero_vector};
use crate::measure::{Row, Scale};

pub(super) fn run_gemm<T: Real + AsPrimitive<f64> + Sync>(
    scale: Scale,
    n: usize,
    gemm: impl Fn(&mut Matrix<T>, &Matrix<T>, &Matrix<T>),
) -> Row {
    let (a, b) = (matrix(n, n, 1, -0.5, 1.0), matrix(n, n, 2, -0.5, 1.0));
    scale.measure(matrix(n, n, 3, -0.5, 1.0), |c| gemm(c, &a, &b), matrix_checksum)
}

pub(super) fn run_matvec(scale: Scale, product: fn(&mut Vector<f64>, &Matrix<f64>, &Vector<f64>)) -> Row {
    let n = scale.size(8192, 256, 40);
    let (a, x) = (matrix(n, n, 1, -0.5, 1.0), vector(n, 2, -0.5, 1.0));
    scale.measure(zero_vector(n), |y| (0..scale.times(10)).for_each(|_| product(y, &a, &x)), |y| checksum(y))
}

pub(super) fn run_transpose(scale: Scale) -> Row {
    let n = scale.size(8192, 256, 40);
    let a = matrix(n, n, 1, 0.0, 1.0);
    scale.measure(zero_matrix(n), |b| (0..scale.times(10)).for_each(|_| transpose(b, &a)), matrix_checksum)
}
