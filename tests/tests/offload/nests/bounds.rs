//! A nest's loops may have any bounds: inclusive, signed, or dependent on an outer loop.

use accel_runtime::offload;
use accel_tests::{Expect, compare, compare_with, random_array, random_vec, sized};
use ndarray::{Array2, ArrayRef1};

use crate::support::blur;

#[offload]
fn differences(y: &mut ArrayRef1<f64>, x: &ArrayRef1<f64>, first: usize, last: usize) {
    #[acc(parallel)]
    for i in first..=last {
        y[i] = x[i + 1] - 2.0 * x[i - 1];
    }
}

#[test]
fn a_range_may_start_and_end_anywhere() {
    for first in 1..8 {
        for last in first..20 {
            compare(format_args!("{first}..={last}"), || {
                let mut y = random_array(1, 21);
                differences(&mut y, &random_array(2, 21), first, last);
                y
            });
        }
    }
}

#[offload]
fn around_zero(a: &mut [i32], half: i32) {
    #[acc(parallel)]
    for i in -half..=half {
        a[(i + half) as usize] = i;
    }
}

#[test]
fn a_signed_range_may_cross_zero() {
    let result = compare("-40..=40", || {
        let mut a = vec![0; 81];
        around_zero(&mut a, 40);
        a
    });
    assert!(result.into_iter().eq(-40..=40));
}

#[offload]
fn lower_triangle(a: &mut Array2<f32>, x: &[f32]) {
    #[acc(parallel)]
    for i in 0..a.nrows() {
        for j in 0..=i {
            a[[i, j]] = x[i] * x[j];
        }
    }
}

#[test]
fn a_triangular_nest_leaves_the_other_triangle_alone() {
    let n = sized(45, 1031);
    compare("an outer product", || {
        let mut a = random_array(1, (n, n));
        lower_triangle(&mut a, &random_vec(2, n));
        a
    });
}

#[test]
fn an_inner_bound_is_not_evaluated_if_the_outer_loop_is_empty() {
    // `m - 1` would overflow.
    compare_with(Expect::NotHost, "2 x 0", || blur(&mut Array2::zeros((2, 0)), &Array2::zeros((2, 0))));
}
