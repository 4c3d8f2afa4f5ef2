//! The tiles of a pass cover a grid of any shape exactly.

use accel_tests::{compare_fused, random_array, sized};
use kernels::heat_3d;

use crate::support::smoother::{check_plain, check_present};

#[test]
fn every_small_shape_matches() {
    for n in 3..=sized(10, 20) {
        for m in 3..=sized(10, 20) {
            check_plain::<f32>((n, m), 2);
            check_plain::<f64>((n, m), 2);
        }
    }
}

#[test]
fn every_remainder_of_columns_matches() {
    for m in 11..=sized(270, 1100) {
        check_plain::<f32>((5, m), 1);
        check_plain::<f64>((5, m), 1);
    }
}

#[test]
fn every_remainder_of_rows_matches() {
    for n in 11..=sized(80, 600) {
        check_plain::<f32>((n, 6), 1);
        check_plain::<f64>((n, 6), 1);
    }
}

#[test]
fn arrays_large_enough_to_be_pinned_match() {
    for shape in [(301, 517), (70_000, 3), (3, 70_000)] {
        check_plain::<f32>(shape, sized(1, 10));
        check_present::<f64>(shape, sized(1, 10));
    }
}

#[test]
fn a_3d_grid_may_have_tiles_that_touch_no_face() {
    let shape = sized((13, 90, 190), (200, 333, 421));
    compare_fused("four sweeps", || {
        let (mut a, mut b) = (random_array(1, shape), random_array(2, shape));
        heat_3d(&mut a, &mut b, 2);
        (a, b)
    });
}

#[test]
fn every_remainder_of_a_3d_tile_matches() {
    for extent in (28..=sized(66, 130)).chain([120, 121]) {
        for shape in [(3, extent, 3), (3, 3, extent)] {
            compare_fused(format_args!("{shape:?}"), || {
                let (mut a, mut b) = (random_array(1, shape), random_array(2, shape));
                heat_3d(&mut a, &mut b, 2);
                (a, b)
            });
        }
    }
}
