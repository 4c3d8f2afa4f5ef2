//! Dense linear algebra.

use accel_runtime::offload;

use super::{Matrix, Vector};

/// `c = a b` in `f32`, with one sum for each element.
#[offload]
pub fn gemm32(c: &mut Matrix<f32>, a: &Matrix<f32>, b: &Matrix<f32>) {
    let (n, m) = c.dim();
    let inner = a.ncols();
    #[acc(parallel)]
    for i in 0..n {
        for j in 0..m {
            let mut sum = 0.0;
            for k in 0..inner {
                sum += a[[i, k]] * b[[k, j]];
            }
            c[[i, j]] = sum;
        }
    }
}

/// `c = a b` in `f64`, with one sum for each element.
#[offload]
pub fn gemm64(c: &mut Matrix<f64>, a: &Matrix<f64>, b: &Matrix<f64>) {
    let (n, m) = c.dim();
    let inner = a.ncols();
    #[acc(parallel)]
    for i in 0..n {
        for j in 0..m {
            let mut sum = 0.0;
            for k in 0..inner {
                sum += a[[i, k]] * b[[k, j]];
            }
            c[[i, j]] = sum;
        }
    }
}

/// `c = alpha a b + beta c`, in the loop order that suits a CPU's cache.
#[offload]
pub fn gemm_ikj(c: &mut Matrix<f64>, a: &Matrix<f64>, b: &Matrix<f64>, alpha: f64, beta: f64) {
    let (n, m) = c.dim();
    let inner = a.ncols();
    #[acc(parallel)]
    for i in 0..n {
        for j in 0..m {
            c[[i, j]] *= beta;
        }
        for k in 0..inner {
            for j in 0..m {
                c[[i, j]] += alpha * a[[i, k]] * b[[k, j]];
            }
        }
    }
}

/// `y = a x`.
#[offload]
pub fn matvec(y: &mut Vector<f64>, a: &Matrix<f64>, x: &Vector<f64>) {
    let (n, m) = a.dim();
    #[acc(parallel)]
    for i in 0..n {
        let mut sum = 0.0;
        for j in 0..m {
            sum += a[[i, j]] * x[j];
        }
        y[i] = sum;
    }
}

/// `y = x a`, whose sums run down the columns.
#[offload]
pub fn matvec_t(y: &mut Vector<f64>, a: &Matrix<f64>, x: &Vector<f64>) {
    let (n, m) = a.dim();
    #[acc(parallel)]
    for j in 0..m {
        let mut sum = 0.0;
        for i in 0..n {
            sum += a[[i, j]] * x[i];
        }
        y[j] = sum;
    }
}

/// Sets `b` to the transpose of `a`.
#[offload]
pub fn transpose(b: &mut Matrix<f32>, a: &Matrix<f32>) {
    let (n, m) = a.dim();
    #[acc(parallel)]
    for i in 0..n {
        for j in 0..m {
            b[[j, i]] = a[[i, j]];
        }
    }
}
