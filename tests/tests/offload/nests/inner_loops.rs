//! An inner loop that is not parallel runs in order.

use accel_runtime::offload;
use accel_tests::{compare, random_array, sized};
use ndarray::Array2;

#[offload]
fn multiply(a: &Array2<f64>, b: &Array2<f64>) -> Array2<f64> {
    let mut product = Array2::zeros((a.nrows(), b.ncols()));
    #[acc(parallel)]
    for i in 0..a.nrows() {
        for j in 0..b.ncols() {
            let mut sum = 0.0;
            for k in 0..a.ncols() {
                sum += a[[i, k]] * b[(k, j)];
            }
            product[[i, j]] = sum;
        }
    }
    product
}

#[test]
fn a_sum_inside_an_iteration_keeps_its_order() {
    for (n, k, m) in [(1, 1, 1), (4, 0, 5), (3, 50, 2), sized((37, 40, 35), (201, 150, 133))] {
        compare(format_args!("{n} x {k} x {m}"), || multiply(&random_array(1, (n, k)), &random_array(2, (k, m))));
    }
}

#[offload]
fn scan_rows(a: &mut Array2<f32>) {
    #[acc(parallel)]
    for i in 0..a.nrows() {
        for j in 1..a.ncols() {
            a[[i, j]] += a[[i, j - 1]];
        }
    }
}

#[test]
fn an_inner_loop_that_depends_on_itself_runs_in_order() {
    compare("prefix sums", || {
        let mut a = random_array(1, sized((37, 45), (1031, 517)));
        scan_rows(&mut a);
        a
    });
}
