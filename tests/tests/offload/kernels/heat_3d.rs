//! The 3D heat solver spreads a spike rightly, and matches its serial loops.

use accel_tests::{compare_fused, random_array, sized};
use kernels::heat_3d;
use ndarray::Array3;

#[test]
fn heat_3d_spreads_a_spike_over_an_octahedron() {
    let a = compare_fused("a spike", || {
        let (mut a, mut b) = (Array3::zeros((7, 7, 7)), Array3::zeros((7, 7, 7)));
        a[[3, 3, 3]] = 64.0;
        heat_3d(&mut a, &mut b, 1);
        a
    });
    assert_eq!([a[[3, 3, 3]], a[[3, 3, 4]], a[[2, 4, 3]], a[[5, 3, 3]], a[[2, 2, 2]]], [10.0, 4.0, 2.0, 1.0, 0.0]);
    assert_eq!(a.sum(), 64.0);
}

#[test]
fn heat_3d_matches_on_random_data() {
    for shape in [(3, 3, 3), sized((9, 37, 70), (131, 150, 301))] {
        compare_fused(format_args!("{shape:?}"), || {
            let (mut a, mut b) = (random_array(1, shape), random_array(2, shape));
            heat_3d(&mut a, &mut b, 3);
            (a, b)
        });
    }
}
