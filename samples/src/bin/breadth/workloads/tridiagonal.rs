//! Random systems whose main diagonals dominate.

use kernels::breadth::Matrix;

use crate::data::{matrix, matrix_checksum, zero_matrix};
use crate::measure::{Row, Scale};

type Solver = fn(&mut Matrix<f64>, &mut Matrix<f64>, &Matrix<f64>, &Matrix<f64>, &Matrix<f64>, &Matrix<f64>);

pub(super) fn run_thomas(scale: Scale, solve: Solver) -> Row {
    let n = scale.size(4096, 128, 24);
    let (a, b) = (matrix(n, n, 1, -1.0, 0.5), matrix(n, n, 2, 2.5, 1.0));
    let (c, d) = (matrix(n, n, 3, -1.0, 0.5), matrix(n, n, 4, -0.5, 1.0));
    scale.measure(
        [0; 2].map(|_| zero_matrix(n)),
        |[x, scratch]| (0..scale.times(2)).for_each(|_| solve(x, scratch, &a, &b, &c, &d)),
        |s| matrix_checksum(&s[0]),
    )
}
