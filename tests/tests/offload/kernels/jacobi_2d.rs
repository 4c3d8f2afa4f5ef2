//! The 2D Jacobi solver spreads a spike rightly, and matches its serial loops.

use accel_tests::{compare_fused, random_array};
use kernels::jacobi_2d;
use ndarray::{Array2, array, s};

use super::shapes;

#[test]
fn jacobi_2d_spreads_a_spike_over_a_diamond() {
    let a = compare_fused("a spike", || {
        let (mut a, mut b) = (Array2::zeros((7, 7)), Array2::zeros((7, 7)));
        a[[3, 3]] = 25.0;
        jacobi_2d(&mut a, &mut b, 1);
        a
    });
    assert_eq!(a.slice(s![1..4, 1..4]), array![[0.0, 0.0, 1.0], [0.0, 2.0, 2.0], [1.0, 2.0, 5.0]]);
}

#[test]
fn jacobi_2d_matches_on_random_data() {
    for shape in shapes() {
        compare_fused(format_args!("{shape:?}"), || {
            let (mut a, mut b) = (random_array(1, shape), random_array(2, shape));
            jacobi_2d(&mut a, &mut b, 7);
            (a, b)
        });
    }
}
