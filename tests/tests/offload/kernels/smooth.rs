//! The nine-point smoother agrees with its variants, and gives PGI's reference values.

use accel_runtime::{Fusion, Target, with_target};
use accel_tests::{
    Driver, Expect, assert_same, compare_fused, compare_with, counted, driver, lock, on_gpu, panic_message,
    random_array, serially, sized,
};
use kernels::{smooth, sweep_then_copy, sweep_then_swap};
use ndarray::Array2;

use crate::support::smoother::{inputs, weights};

#[test]
fn arrays_with_no_interior_are_left_alone() {
    for shape in [(0, 0), (0, 5), (1, 1), (2, 2), (2, 9), (9, 2)] {
        let result = compare_with(Expect::NotHost, format_args!("{shape:?}"), || {
            let (mut a, mut b) = inputs::<f32>(shape);
            smooth(&mut a, &mut b, weights(), 3);
            (a, b)
        });
        assert_same(format_args!("{shape:?}"), &result, &inputs(shape));
    }
}

#[test]
fn two_sweeps_with_swaps_are_one_iteration() {
    let _lock = lock();
    let (mut swapped, mut smoothed) = (inputs::<f32>((9, 14)), inputs((9, 14)));
    serially(|| {
        sweep_then_swap(&mut swapped.1, &mut swapped.0, weights(), 6);
        smooth(&mut smoothed.0, &mut smoothed.1, weights(), 3);
    });
    assert_same("6 sweeps", &swapped, &smoothed);
}

#[test]
fn sweeps_with_copies_are_sweeps_with_swaps_where_the_borders_agree() {
    let start = random_array::<f32, _>(1, sized((37, 150), (1031, 1543)));
    let [copied, swapped] = [sweep_then_copy, sweep_then_swap].map(|sweep| {
        compare_fused("19 sweeps", || {
            let (mut a, mut next) = (start.clone(), start.clone());
            sweep(&mut a, &mut next, weights(), 19);
            a
        })
    });
    assert_same("19 sweeps", &copied, &swapped);
}

#[test]
fn arrays_of_different_shapes_are_refused() {
    let _lock = lock();
    let (mut a, mut b) = (Array2::<f32>::zeros((4, 5)), Array2::zeros((5, 4)));
    let message = panic_message(|| smooth(&mut a, &mut b, weights(), 1));
    assert!(message.contains("one shape"), "{message}");
}

/// A square of PGI's 1000 x 1000 problem after its 10 iterations.
fn sample(first: usize, size: usize) -> (Array2<f32>, Array2<f32>) {
    let mut a = Array2::zeros((size, size));
    let mut b = Array2::from_shape_fn((size, size), |(i, j)| (1000 * (first + i + 1) + first + j + 1) as f32);
    smooth(&mut a, &mut b, weights(), 10);
    (a, b)
}

const REFERENCE: [f32; 3] = [1.1097625e10, 1.8208094e13, 4.552023e13];

/// Twenty sweeps carry a value twenty cells, so a square around a cell gives what the whole array does.
#[test]
fn squares_around_the_reference_cells_give_the_reference_values() {
    let values = compare_fused("two squares", || {
        let (corner, middle) = (sample(0, 23), sample(499 - 21, 43));
        [corner.0[[1, 1]], middle.0[[21, 21]], middle.1[[21, 21]]]
    });
    assert_eq!(values, REFERENCE);
}

#[test]
fn the_whole_sample_gives_the_reference_values() {
    let whole = || {
        let (a, b) = sample(0, 1000);
        [a[[1, 1]], a[[499, 499]], b[[499, 499]]]
    };
    assert_eq!(counted(|| with_target(Target::Multicore, whole)).0, REFERENCE);
    if driver() == Driver::Gpu {
        for fusion in [Fusion::Never, Fusion::Auto, Fusion::Always] {
            let (values, counts) = counted(|| on_gpu(fusion, whole));
            assert_eq!((values, counts.host_nests), (REFERENCE, 0), "{fusion:?}");
        }
    }
}
