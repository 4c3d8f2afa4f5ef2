//! By default the runtime keeps to a pass only if that is quicker, and holds back only nests that gain by it.

use accel_runtime::{Present, stats, wait};
use accel_tests::{Child, assert_same, counted};

use crate::programs::{SMALL, advance, advanced, expected};

const STEPS: usize = 96;

/// The passes of a call, once one has been compiled and has had its trial.
fn settled_passes() -> u64 {
    let call = || {
        let (result, counts) = counted(|| Present::into_inner(advanced(SMALL, STEPS)));
        assert_same("a call", &result, &expected(SMALL, STEPS));
        counts.fused_passes
    };
    assert!((0..200).any(|_| call() > 0), "no pass was tried");
    (0..6).for_each(|_| _ = call());
    call()
}

#[test]
fn a_pass_that_is_slower_than_its_nests_is_given_up() {
    Child::new().env("ACCEL_SIM_SLOW", "_fused_").on_simulator(|_| assert_eq!(settled_passes(), 0));
}

#[test]
fn a_slow_pass_stays_if_its_nests_are_slower_still() {
    Child::new().env("ACCEL_SIM_SLOW", "advance").on_simulator(|_| assert!(settled_passes() > 0));
}

#[test]
fn a_stencil_that_ran_alone_the_last_time_starts_at_once() {
    Child::new().run(|| {
        let mut a = advanced(SMALL, 0);
        let started = [(); 3].map(|()| {
            let before = stats().kernel_launches;
            advance(&mut a);
            let started = stats().kernel_launches - before;
            wait().unwrap();
            started
        });
        assert_eq!(started, [0, 1, 1]);
        assert_same("three steps", &*a, &expected(SMALL, 3));
    });
}
