//! The star stencil gives its known answer on a ramp.

use accel_tests::{compare_fused, sized};
use kernels::star;
use ndarray::{Array2, s};

#[test]
fn the_star_stencil_adds_two_in_each_pass() {
    let (n, passes) = sized((70, 5), (2000, 25));
    let output = compare_fused("a ramp", || {
        let mut output = Array2::zeros((n, n));
        star(&mut output, &mut Array2::from_shape_fn((n, n), |(i, j)| (i + j) as f64), passes);
        output
    });
    assert!((output.slice(s![2..n - 2, 2..n - 2]).abs().mean().unwrap() - 2.0 * passes as f64).abs() < 1e-8);
}
