//! A time loop of any length is cut into passes with no step lost or repeated.

use accel_tests::sized;

use crate::support::smoother::{check_plain, check_present, check_sweeps};

/// Those that run at every count. The simulator meets the full sizes at one count.
fn awkward_shapes() -> [(usize, usize); 3] {
    [(3, 3), sized((13, 131), (301, 517)), sized((70, 3), (70_000, 3))]
}

#[test]
fn every_sweep_count_to_20_matches_the_serial_loops() {
    for shape in awkward_shapes() {
        for sweeps in 0..=20 {
            check_sweeps::<f32>(shape, sweeps);
            check_sweeps::<f64>(shape, sweeps);
        }
    }
}

#[test]
fn every_iteration_count_to_10_matches_on_plain_arrays() {
    for shape in awkward_shapes() {
        for iterations in 0..=10 {
            check_plain::<f32>(shape, iterations);
            check_plain::<f64>(shape, iterations);
        }
    }
}

#[test]
fn every_iteration_count_to_10_matches_on_presents() {
    for shape in awkward_shapes() {
        for iterations in 0..=10 {
            check_present::<f32>(shape, iterations);
            check_present::<f64>(shape, iterations);
        }
    }
}

#[test]
fn a_run_longer_than_the_queue_matches() {
    check_plain::<f32>(sized((20, 40), (1500, 1100)), 37);
    check_sweeps::<f64>(sized((20, 40), (1100, 1500)), 97);
}
