//! `with_target` and the `if` clause choose where a nest runs, and its data follows.

use accel_runtime::{Present, Target, offload, with_target};
use accel_tests::{
    Expect, assert_same, compare_with, counted, device, panic_message, random_array, random_vec, serially,
};
use ndarray::Array2;

use crate::support::{SHAPES, advance, advanced};

#[offload]
fn negate(a: &mut [f32], on_device: bool) {
    #[acc(parallel, if(on_device))]
    for i in 0..a.len() {
        a[i] = -a[i];
    }
}

#[test]
fn a_condition_chooses_between_device_and_host() {
    for (on_device, expect) in [(true, Expect::Device), (false, Expect::Host)] {
        compare_with(expect, format_args!("if({on_device})"), || {
            let mut a = random_vec(1, 100);
            negate(&mut a, on_device);
            a
        });
    }
}

#[offload]
fn alternate(a: &mut Array2<f32>, b: &mut Array2<f32>) {
    let (n, m) = a.dim();
    #[acc(data(copy(a, b)))]
    for step in 0..6 {
        #[acc(parallel, if(step % 3 != 1))]
        for i in 1..n {
            for j in 0..m {
                a[[i, j]] += b[[i - 1, j]];
            }
        }
        #[acc(parallel, if(step % 2 == 0))]
        for i in 0..n {
            for j in 1..m {
                b[[i, j]] -= 0.5 * a[[i, j - 1]];
            }
        }
    }
}

#[test]
fn nests_on_the_host_and_on_the_device_can_alternate() {
    for shape in SHAPES {
        compare_with(Expect::Host, format_args!("{shape:?}"), || {
            let (mut a, mut b) = (random_array(1, shape), random_array(2, shape));
            alternate(&mut a, &mut b);
            (a, b)
        });
    }
}

#[test]
fn a_present_can_move_between_targets() {
    let Some(_device) = device() else { return };
    let targets = [Target::Gpu, Target::Multicore, Target::Gpu, Target::Serial, Target::Auto];
    let (mut a, mut expected) = (Present::new(random_array(1, (9, 37))), random_array(1, (9, 37)));
    let ((), counts) = counted(|| targets.iter().for_each(|target| with_target(*target, || advance(&mut a, 1.0))));
    serially(|| targets.iter().for_each(|_| advance(&mut expected, 1.0)));
    assert_same("five targets", &*a, &expected);
    assert_eq!((counts.device_nests, counts.host_nests), (3, 2));
}

#[test]
fn a_target_is_restored_when_its_scope_returns_or_panics() {
    let Some(_device) = device() else { return };
    let ((), counts) = counted(|| {
        with_target(Target::Gpu, || {
            serially(|| advanced(1, 1));
            panic_message(|| serially(|| panic!("on purpose")));
            advanced(1, 2);
        })
    });
    assert_eq!((counts.host_nests, counts.device_nests), (1, 2));
}
