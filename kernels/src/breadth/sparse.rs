//! Sparse linear algebra.

use accel_runtime::offload;

use super::Vector;

/// `y = a x`, where `a` is in compressed sparse rows.
#[offload]
pub fn spmv(y: &mut Vector<f64>, starts: &Vector<u32>, columns: &Vector<u32>, values: &Vector<f64>, x: &Vector<f64>) {
    #[acc(parallel)]
    for row in 0..y.len() {
        let mut sum = 0.0;
        for k in starts[row] as usize..starts[row + 1] as usize {
            sum += values[k] * x[columns[k] as usize];
        }
        y[row] = sum;
    }
}
