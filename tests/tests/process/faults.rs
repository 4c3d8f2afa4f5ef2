//! When the driver fails, a program gets the right values or a panic, and never stale values.

use std::panic::{self, AssertUnwindSafe};

use accel_runtime::{ErrorKind, Fusion, Present, Target, init, shutdown, wait, with_device, with_fusion, with_target};
use accel_tests::{Child, Resource, Simulator, assert_same, counted, on_gpu, panic_message, random_array, serially};
use kernels::{Weights, smooth};
use ndarray::Array2;

use crate::programs::{PINNED, SMALL, advance, advanced, assert_mentions, expected, two_nests};

/// It is not sticky, so the device can open again.
const UNKNOWN: u32 = 999;
const OUT_OF_MEMORY: u32 = 2;

/// Fails the device while it has the only current values of the array.
fn lost(simulator: &Simulator) -> Present<Array2<f32>> {
    let a = advanced(SMALL, 1);
    simulator.fail(Some(c"cuStreamSynchronize"), 0, 1, UNKNOWN);
    assert_eq!(wait().unwrap_err().kind(), ErrorKind::Driver);
    a
}

#[test]
fn every_use_of_lost_values_panics_even_after_the_device_reopens() {
    Child::new().on_simulator(|simulator| {
        let mut a = lost(simulator);
        for _ in 0..2 {
            let messages = [
                panic_message(|| a[[1, 1]]),
                panic_message(|| a.sum()),
                panic_message(|| a.row(0).sum()),
                panic_message(|| a.clone()),
                panic_message(|| a[[1, 1]] += 1.0),
                panic_message(|| a.swap_axes(0, 1)),
                panic_message(|| advance(&mut a)),
                panic_message(|| serially(|| advance(&mut a))),
            ];
            messages.iter().for_each(|message| assert_mentions(message, &["`a`", "lost", "999"]));
            assert_eq!(a.dim(), SMALL);
            shutdown();
            init().unwrap();
        }
        assert_mentions(&panic_message(|| Present::into_inner(a)), &["lost"]);
    });
}

#[test]
fn overwriting_a_poisoned_present_heals_it() {
    Child::new().on_simulator(|simulator| {
        let mut a = lost(simulator);
        a.assign(&expected(SMALL, 0));
        advance(&mut a);
        assert_same("assigned anew", &*a, &expected(SMALL, 1));
    });
}

#[test]
fn a_fill_heals_a_poisoned_present_on_the_host_and_on_the_reopened_device() {
    Child::new().on_simulator(|simulator| {
        for reopens in [true, false] {
            let mut a = lost(simulator);
            if reopens {
                shutdown();
                init().unwrap();
            }
            let (_, counts) = counted(|| (a.fill(1.0), advance(&mut a)));
            assert_eq!(counts.device_nests, u64::from(reopens));
            assert_same(reopens, &*a, &Array2::from_elem(SMALL, 3.0));
        }
    });
}

#[test]
fn a_fault_spares_what_the_host_has_and_later_nests_run_there() {
    Child::new().on_simulator(|simulator| {
        let mut read_back = advanced(SMALL, 1);
        read_back.view();
        drop(lost(simulator));
        advance(&mut read_back);
        assert_same("current on the host", &*read_back, &expected(SMALL, 2));
        assert_eq!(two_nests(SMALL).host_nests, 2);
        assert_mentions(&panic_message(|| with_target(Target::Gpu, || advanced(SMALL, 1))), &["999"]);
        shutdown();
        assert_eq!(two_nests(SMALL).device_nests, 2);
    });
}

#[test]
fn a_region_whose_results_are_lost_panics() {
    Child::new().on_simulator(|simulator| {
        simulator.fail(Some(c"cuLaunchKernel"), 0, 1, UNKNOWN);
        let mut a = random_array(1, SMALL);
        assert_mentions(&panic_message(|| on_gpu(Fusion::Always, || advance(&mut a))), &["`a`", "lost", "999"]);
    });
}

/// Pins, uploads, a host write, passes or plain launches, and downloads of a `Present` and a plain array.
fn program(start: &Array2<f64>) -> (Array2<f64>, Array2<f64>) {
    let weights = Weights { centre: 0.5, edges: 0.3, corners: 0.2 };
    let (mut a, mut b) = (Present::new(start.clone()), start.clone());
    smooth(&mut a, &mut b, weights, 1);
    a[[1, 1]] += 1.0;
    smooth(&mut a, &mut b, weights, 1);
    (Present::into_inner(a), b)
}

/// Runs `work` once for each driver call that it makes, with that call failing.
pub(crate) fn fail_each_call<R: accel_tests::Same>(simulator: &Simulator, work: impl Fn() -> R) {
    let expected = serially(&work);
    let before = simulator.calls();
    work();
    shutdown();
    let (mut panics, calls) = (0, simulator.calls() - before);
    for (skip, status) in (0..calls).flat_map(|skip| [(skip, UNKNOWN), (skip, OUT_OF_MEMORY)]) {
        simulator.fail(None, skip, 1, status);
        let outcome = panic::catch_unwind(AssertUnwindSafe(&work));
        shutdown();
        simulator.stop_failing();
        match outcome {
            Ok(result) => assert_same(format_args!("call {skip}"), &result, &expected),
            Err(payload) => {
                assert_mentions(payload.downcast_ref::<String>().unwrap(), &["lost", &format!("({status})")]);
                panics += 1;
            }
        }
        assert_eq!(Resource::ALL.map(|resource| simulator.live(resource)), [0; 6], "call {skip}");
        assert_eq!(simulator.misuses(), 0, "call {skip}");
    }
    assert!(0 < panics && panics < 2 * calls, "{panics} of twice {calls} failures were fatal");
}

#[test]
fn a_failure_of_any_one_call_gives_the_right_values_or_a_panic_and_no_leak() {
    for fusion in ["never", "always"] {
        Child::new().env("ACC_FUSE", fusion).on_simulator(|simulator| {
            let start = random_array(1, SMALL);
            fail_each_call(simulator, || program(&start));
            assert_eq!(accel_runtime::stats().fused_passes > 0, fusion == "always");
        });
    }
}

#[test]
fn a_failure_of_any_one_call_is_safe_with_pinned_copies_in_flight() {
    Child::new().on_simulator(|simulator| {
        let start = random_array(1, PINNED);
        fail_each_call(simulator, || {
            let mut a = start.clone();
            with_fusion(Fusion::Never, || advance(&mut a));
            a
        });
    });
}

#[test]
fn a_failure_of_any_one_call_is_safe_with_sections_overwrites_and_two_gpus() {
    Child::new().env("ACCEL_SIM_DEVICES", 2).env("ACC_FUSE", "never").on_simulator(|simulator| {
        fail_each_call(simulator, || {
            let (mut a, mut b) = (advanced(SMALL, 1), advanced(SMALL, 1));
            for _ in 0..2 {
                a.row_mut(1).fill(7.0);
                advance(&mut a);
                advance(&mut b);
            }
            b.assign(&a);
            a.fill(3.0);
            with_device(1, || advance(&mut b));
            (Present::into_inner(a), Present::into_inner(b))
        });
    });
}
