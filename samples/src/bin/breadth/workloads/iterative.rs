//! Solvers that run for a fixed number of steps.

use kernels::breadth::iterative::{cg, jacobi};

use crate::data::{matrix, matrix_checksum, zero_matrix};
use crate::measure::{Row, Scale};

pub(super) fn run_cg(scale: Scale, n: usize) -> Row {
    let b = matrix(n, n, 1, -0.5, 1.0);
    scale.measure(
        [0; 4].map(|_| zero_matrix(n)),
        |[x, r, p, q]| cg(x, r, p, q, &b, scale.times(100)),
        |s| matrix_checksum(&s[0]),
    )
}

pub(super) fn run_jacobi(scale: Scale, n: usize) -> Row {
    scale.measure(
        [0; 2].map(|_| matrix(n, n, 1, 0.0, 1.0)),
        |[u, next]| assert!(jacobi(u, next, scale.times(200), 1e-14) >= 1e-14, "converged early"),
        |s| matrix_checksum(&s[0]),
    )
}
