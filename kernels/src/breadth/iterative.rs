//! Solvers whose host code needs a reduction's result in every step.

use std::mem::swap;

use accel_runtime::offload;

use super::Matrix;

/// Conjugate gradients on the five-point Laplacian, from zero. The border stays zero.
#[offload]
pub fn cg(
    x: &mut Matrix<f64>,
    r: &mut Matrix<f64>,
    p: &mut Matrix<f64>,
    q: &mut Matrix<f64>,
    b: &Matrix<f64>,
    iterations: usize,
) {
    let (n, m) = b.dim();
    let mut rr = 0.0;
    #[acc(parallel, reduction(+: rr))]
    for i in 1..n - 1 {
        for j in 1..m - 1 {
            x[[i, j]] = 0.0;
            r[[i, j]] = b[[i, j]];
            p[[i, j]] = b[[i, j]];
            rr += b[[i, j]] * b[[i, j]];
        }
    }
    for _ in 0..iterations {
        let mut pq = 0.0;
        #[acc(parallel, reduction(+: pq))]
        for i in 1..n - 1 {
            for j in 1..m - 1 {
                q[[i, j]] = 4.0 * p[[i, j]] - p[[i - 1, j]] - p[[i + 1, j]] - p[[i, j - 1]] - p[[i, j + 1]];
                pq += p[[i, j]] * q[[i, j]];
            }
        }
        let alpha: f64 = rr / pq;
        let mut next = 0.0;
        #[acc(parallel, reduction(+: next))]
        for i in 1..n - 1 {
            for j in 1..m - 1 {
                x[[i, j]] += alpha * p[[i, j]];
                r[[i, j]] -= alpha * q[[i, j]];
                next += r[[i, j]] * r[[i, j]];
            }
        }
        let beta: f64 = next / rr;
        rr = next;
        #[acc(parallel)]
        for i in 1..n - 1 {
            for j in 1..m - 1 {
                p[[i, j]] = r[[i, j]] + beta * p[[i, j]];
            }
        }
    }
}

/// Relaxes `u` until no cell changes by `tolerance`, for at most `steps` steps. Returns the last change.
#[offload]
pub fn jacobi(u: &mut Matrix<f64>, next: &mut Matrix<f64>, steps: usize, tolerance: f64) -> f64 {
    let (n, m) = u.dim();
    let mut last = f64::MAX;
    for _ in 0..steps {
        let mut change = 0.0_f64;
        #[acc(parallel)]
        for i in 1..n - 1 {
            for j in 1..m - 1 {
                next[[i, j]] = 0.25 * (u[[i - 1, j]] + u[[i + 1, j]] + u[[i, j - 1]] + u[[i, j + 1]]);
                change = change.max((next[[i, j]] - u[[i, j]]).abs());
            }
        }
        swap(u, next);
        last = change;
        if change < tolerance {
            break;
        }
    }
    last
}
