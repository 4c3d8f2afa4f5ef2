//! One sweep of a five-point stencil, with the divisions, coefficients and borders that solvers often have.
//!
//! Each panics if `to` is smaller than `from`.

use accel_runtime::{Mappable, Present, offload};
use ndarray::Ix2;

/// The interior gets the mean of five cells.
#[offload]
pub fn mean(to: &mut impl Mappable<f64, Ix2>, from: &impl Mappable<f64, Ix2>) {
    let (n, m) = from.dim();
    #[acc(parallel)]
    for i in 1..n.saturating_sub(1) {
        for j in 1..m.saturating_sub(1) {
            to[[i, j]] =
                (from[[i, j]] + from[[i - 1, j]] + from[[i + 1, j]] + from[[i, j - 1]] + from[[i, j + 1]]) / 5.0;
        }
    }
}

/// The interior gets its neighbours, with a weight for each row and each column.
#[offload]
pub fn stretched(
    to: &mut impl Mappable<f64, Ix2>,
    from: &impl Mappable<f64, Ix2>,
    rows: &Present<Vec<f64>>,
    columns: &Present<Vec<f64>>,
) {
    let (n, m) = from.dim();
    #[acc(parallel)]
    for i in 1..n.saturating_sub(1) {
        for j in 1..m.saturating_sub(1) {
            to[[i, j]] =
                rows[i] * (from[[i - 1, j]] + from[[i + 1, j]]) + columns[j] * (from[[i, j - 1]] + from[[i, j + 1]]);
        }
    }
}

/// The interior gets the mean of its neighbours, and the border is copied.
#[offload]
pub fn bordered(to: &mut impl Mappable<f64, Ix2>, from: &impl Mappable<f64, Ix2>) {
    let (n, m) = from.dim();
    #[acc(parallel)]
    for i in 0..n {
        for j in 0..m {
            to[[i, j]] = if i == 0 || j == 0 || i == n - 1 || j == m - 1 {
                from[[i, j]]
            } else {
                0.25 * (from[[i - 1, j]] + from[[i + 1, j]] + from[[i, j - 1]] + from[[i, j + 1]])
            };
        }
    }
}

/// Each cell of a torus gets the mean of its neighbours.
#[offload]
pub fn periodic(to: &mut impl Mappable<f64, Ix2>, from: &impl Mappable<f64, Ix2>) {
    let (n, m) = from.dim();
    #[acc(parallel)]
    for i in 0..n {
        for j in 0..m {
            let (up, down, left, right) = ((i + n - 1) % n, (i + 1) % n, (j + m - 1) % m, (j + 1) % m);
            to[[i, j]] = 0.25 * (from[[up, j]] + from[[down, j]] + from[[i, left]] + from[[i, right]]);
        }
    }
}
