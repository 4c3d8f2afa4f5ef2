//! Many tridiagonal systems, by the Thomas algorithm. `a`, `b` and `c` are the diagonals, and `d` is the right side.

use accel_runtime::offload;

use super::Matrix;

/// One system for each column.
#[offload]
pub fn thomas_axis0(
    x: &mut Matrix<f64>,
    scratch: &mut Matrix<f64>,
    a: &Matrix<f64>,
    b: &Matrix<f64>,
    c: &Matrix<f64>,
    d: &Matrix<f64>,
) {
    let (n, m) = d.dim();
    #[acc(parallel)]
    for j in 0..m {
        let w = 1.0 / b[[0, j]];
        scratch[[0, j]] = c[[0, j]] * w;
        x[[0, j]] = d[[0, j]] * w;
        for i in 1..n {
            let w = 1.0 / (b[[i, j]] - a[[i, j]] * scratch[[i - 1, j]]);
            scratch[[i, j]] = c[[i, j]] * w;
            x[[i, j]] = (d[[i, j]] - a[[i, j]] * x[[i - 1, j]]) * w;
        }
        for i in (0..n - 1).rev() {
            x[[i, j]] -= scratch[[i, j]] * x[[i + 1, j]];
        }
    }
}

/// One system for each row.
#[offload]
pub fn thomas_axis1(
    x: &mut Matrix<f64>,
    scratch: &mut Matrix<f64>,
    a: &Matrix<f64>,
    b: &Matrix<f64>,
    c: &Matrix<f64>,
    d: &Matrix<f64>,
) {
    let (n, m) = d.dim();
    #[acc(parallel)]
    for i in 0..n {
        let w = 1.0 / b[[i, 0]];
        scratch[[i, 0]] = c[[i, 0]] * w;
        x[[i, 0]] = d[[i, 0]] * w;
        for j in 1..m {
            let w = 1.0 / (b[[i, j]] - a[[i, j]] * scratch[[i, j - 1]]);
            scratch[[i, j]] = c[[i, j]] * w;
            x[[i, j]] = (d[[i, j]] - a[[i, j]] * x[[i, j - 1]]) * w;
        }
        for j in (0..m - 1).rev() {
            x[[i, j]] -= scratch[[i, j]] * x[[i, j + 1]];
        }
    }
}
