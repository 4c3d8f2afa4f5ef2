//! One step each of stencils that wrap around, have flat indices, loop over their points, or work on bytes.

use accel_runtime::offload;

use super::{Cube, Matrix, Vector};

/// The mean of five points on a torus.
#[offload]
pub fn periodic(b: &mut Matrix<f32>, a: &Matrix<f32>) {
    let (n, m) = a.dim();
    #[acc(parallel)]
    for i in 0..n {
        for j in 0..m {
            b[[i, j]] = 0.2
                * (a[[i, j]]
                    + a[[(i + n - 1) % n, j]]
                    + a[[(i + 1) % n, j]]
                    + a[[i, (j + m - 1) % m]]
                    + a[[i, (j + 1) % m]]);
        }
    }
}

/// The mean of five points on an `n` by `m` grid that is stored as one vector.
#[offload]
pub fn flat(b: &mut Vector<f32>, a: &Vector<f32>, n: usize, m: usize) {
    #[acc(parallel)]
    for i in 1..n - 1 {
        for j in 1..m - 1 {
            b[i * m + j] =
                0.2 * (a[i * m + j] + a[(i - 1) * m + j] + a[(i + 1) * m + j] + a[i * m + j - 1] + a[i * m + j + 1]);
        }
    }
}

/// The sum of 27 points, with the weights `w`.
#[offload]
pub fn stencil27(b: &mut Cube<f32>, a: &Cube<f32>, w: &Cube<f32>) {
    let (n, m, l) = a.dim();
    #[acc(parallel)]
    for i in 1..n - 1 {
        for j in 1..m - 1 {
            for k in 1..l - 1 {
                let mut sum = 0.0;
                for di in 0..3 {
                    for dj in 0..3 {
                        for dk in 0..3 {
                            sum += w[[di, dj, dk]] * a[[i + di - 1, j + dj - 1, k + dk - 1]];
                        }
                    }
                }
                b[[i, j, k]] = sum;
            }
        }
    }
}

/// The weights of the Laplacian, by distance from the centre.
const WAVE: [f32; 5] = [-8.541667, 1.6, -0.2, 0.025396826, -0.0017857143];

/// The wave equation, to the eighth order in space. `old` holds the step before `u`, and becomes the step after it.
#[offload]
pub fn wave25(old: &mut Cube<f32>, u: &Cube<f32>, speed: &Cube<f32>) {
    let (n, m, l) = u.dim();
    #[acc(parallel)]
    for i in 4..n - 4 {
        for j in 4..m - 4 {
            for k in 4..l - 4 {
                let mut laplacian = WAVE[0] * u[[i, j, k]];
                for r in 1..5 {
                    laplacian += WAVE[r]
                        * (u[[i - r, j, k]]
                            + u[[i + r, j, k]]
                            + u[[i, j - r, k]]
                            + u[[i, j + r, k]]
                            + u[[i, j, k - r]]
                            + u[[i, j, k + r]]);
                }
                old[[i, j, k]] = 2.0 * u[[i, j, k]] - old[[i, j, k]] + speed[[i, j, k]] * laplacian;
            }
        }
    }
}

/// A generation of Conway's Game of Life.
#[offload]
pub fn life(b: &mut Matrix<u8>, a: &Matrix<u8>) {
    let (n, m) = a.dim();
    #[acc(parallel)]
    for i in 1..n - 1 {
        for j in 1..m - 1 {
            let around = a[[i - 1, j - 1]]
                + a[[i - 1, j]]
                + a[[i - 1, j + 1]]
                + a[[i, j - 1]]
                + a[[i, j + 1]]
                + a[[i + 1, j - 1]]
                + a[[i + 1, j]]
                + a[[i + 1, j + 1]];
            b[[i, j]] = (around == 3 || (around == 2 && a[[i, j]] == 1)) as u8;
        }
    }
}

/// Applies a filter of 7 by 7 weights.
#[offload]
pub fn conv7x7(b: &mut Matrix<f32>, a: &Matrix<f32>, filter: &Matrix<f32>) {
    let (n, m) = a.dim();
    #[acc(parallel)]
    for i in 3..n - 3 {
        for j in 3..m - 3 {
            let mut sum = 0.0;
            for di in 0..7 {
                for dj in 0..7 {
                    sum += filter[[di, dj]] * a[[i + di - 3, j + dj - 3]];
                }
            }
            b[[i, j]] = sum;
        }
    }
}
