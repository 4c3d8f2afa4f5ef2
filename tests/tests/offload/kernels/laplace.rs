//! The Laplace solver gives the published changes, and stops at its tolerance.

use accel_tests::{compare, sized};
use kernels::laplace;
use ndarray::Array2;

use super::everywhere;

fn laplace_changes(size: usize, iterations: usize) -> Vec<f64> {
    let mut a = Array2::zeros((size, size));
    a.column_mut(0).fill(1.0);
    laplace(&mut a, &mut Array2::zeros((size, size)), 1e-6, iterations)
}

#[test]
fn laplace_gives_the_published_changes() {
    let published = "0.250000 0.002397 0.001204 0.000804 0.000603 0.000483 0.000403 0.000345 0.000302 0.000269";
    let printed =
        |changes: Vec<f64>| Vec::from_iter(changes.iter().step_by(100).map(|change| format!("{change:.6}"))).join(" ");
    let (size, iterations) = sized((256, 201), (4096, 1000));
    for changes in everywhere(true, || laplace_changes(size, iterations)) {
        assert_eq!(printed(changes), published[..9 * iterations.div_ceil(100) - 1]);
    }
    assert_eq!(printed(compare("a small grid", || laplace_changes(70, 101))), published[..17]);
}

#[test]
fn laplace_stops_at_its_tolerance() {
    let changes = compare("5 x 5", || laplace_changes(5, 1000));
    assert!(matches!(changes[..], [.., before, last] if before > 1e-6 && last <= 1e-6));
}
