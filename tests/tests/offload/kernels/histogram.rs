//! The histogram puts each value in one bin, or counts it as outside.

use accel_tests::{compare, random_vec, sized};
use kernels::histogram;

#[test]
fn a_histogram_counts_each_value_once() {
    assert_eq!(
        compare("edges", || histogram(&[0.0, 0.5, 1.0, 3.9, 4.0, -0.1, f32::NAN], 0.0..4.0, 4)),
        (vec![2, 1, 0, 1], 3)
    );
    let values = random_vec(1, sized(40_000, 10_000_019));
    let (counts, outside) = compare("random values", || histogram(&values, -0.5..0.9, 37));
    assert_eq!(counts.iter().sum::<u64>() + outside, values.len() as u64);
}
