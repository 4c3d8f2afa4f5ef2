//! Disjoint views of one array can be used at once, and spare each other's elements.

use std::thread;

use accel_runtime::{Fusion, offload};
use accel_tests::{assert_same, compare, counted, device, on_gpu, random_array, serially};
use kernels::{Weights, smooth};
use ndarray::{ArrayViewMut2, Axis, s};

use super::PINNED;
use crate::support::advance;

#[test]
fn one_part_of_an_array_can_be_computed_from_another() {
    for (n, m) in [(9, 18), PINNED] {
        let start = random_array(1, (n, 2 * m));
        for parts in [(s![.., ..m], s![.., m..]), (s![.., ..;2], s![.., 1..;2])] {
            compare(format_args!("{parts:?}"), || {
                let mut whole = start.clone();
                let (mut first, mut second) = whole.multi_slice_mut(parts);
                smooth(&mut first, &mut second, Weights { centre: 0.5_f32, edges: 0.3, corners: 0.2 }, 1);
                whole
            });
        }
    }
}

#[offload]
fn advance_beside_host(mut left: ArrayViewMut2<f32>, mut right: ArrayViewMut2<f32>) {
    let (n, m) = left.dim();
    #[acc(data(copy(left)))]
    for _ in 0..2 {
        #[acc(parallel)]
        for i in 0..n {
            for j in 0..m {
                left[[i, j]] += 1.0;
            }
        }
        right *= 3.0;
    }
}

#[test]
fn bringing_half_of_a_split_home_spares_what_the_host_wrote_in_the_other() {
    for (n, m) in [(9, 18), PINNED] {
        compare(format_args!("{n} x {m}"), || {
            let mut whole = random_array(1, (n, 2 * m));
            let (left, right) = whole.view_mut().split_at(Axis(1), m);
            advance_beside_host(left, right);
            whole
        });
    }
}

#[test]
fn two_threads_can_write_the_halves_of_a_split() {
    let Some(_device) = device() else { return };
    let start = random_array(1, (PINNED.0, 2 * PINNED.1));
    let (mut result, mut expected) = (start.clone(), start);
    let (left, right) = result.view_mut().split_at(Axis(1), PINNED.1);
    let ((), counts) = counted(|| {
        thread::scope(|scope| {
            for mut half in [left, right] {
                scope.spawn(move || on_gpu(Fusion::Auto, || (0..3).for_each(|_| advance(&mut half, 1.0))));
            }
        })
    });
    serially(|| (0..3).for_each(|_| advance(&mut expected, 1.0)));
    assert_same("both halves", &result, &expected);
    assert_eq!((counts.device_nests, counts.host_nests), (6, 0));
}
