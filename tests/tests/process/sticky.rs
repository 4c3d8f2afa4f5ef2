//! A kernel's fault ruins the GPU until the process ends. Errors say so, and the host goes on.

use std::panic::{self, AssertUnwindSafe};

use accel_runtime::{Error, ErrorKind, Present, Target, host_data, init, shutdown, wait, with_device, with_target};
use accel_tests::{Child, Driver, Resource, assert_same, driver, panic_message, simulator};

use crate::foreign::in_foreign_context;
use crate::programs::{PINNED, SMALL, advance, advanced, assert_mentions, expected, two_nests};

const NEW_PROCESS: &str = "only a new process gets the GPU back";
const STORE: &str = "
.version 6.0
.target sm_60
.address_size 64
.visible .entry store(.param .u64 address)
{
    .reg .b64 %rd<1>;
    ld.param.u64 %rd0, [address];
    st.global.u32 [%rd0], 1;
    ret;
}
";

#[track_caller]
fn assert_sticky(outcome: Result<(), Error>, status: u32) {
    let error = outcome.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Driver, "{error}");
    assert_mentions(&error.to_string(), &["CUDA_ERROR_", &format!("({status})"), NEW_PROCESS]);
}

fn store_to_a_bad_address() {
    if driver() == Driver::Simulator {
        simulator().unwrap().expect_rejections(true);
    }
    let (mut spared, lost) = (advanced(PINNED, 1), advanced(SMALL, 1));
    spared.view();
    // SAFETY: the kernel takes an address. Nothing is mapped at this one, so it changes no memory.
    unsafe { host_data(|gpu| gpu.kernel(STORE.as_bytes(), "store")?.launch([1; 3], [1; 3], &[&16_u64])) }.unwrap();
    assert_sticky(wait(), 700);
    for steps in 2..5 {
        assert_sticky(init(), 700);
        assert_mentions(&panic_message(|| lost.sum()), &["lost", NEW_PROCESS]);
        assert_mentions(&panic_message(|| with_target(Target::Gpu, || advanced(SMALL, 1))), &[NEW_PROCESS]);
        assert_eq!(two_nests(SMALL).host_nests, 2);
        advance(&mut spared);
        assert_same("current on the host", &*spared, &expected(PINNED, steps));
        shutdown();
    }
}

#[test]
fn a_bad_address_outlasts_shutdown() {
    let stderr = Child::new().run(store_to_a_bad_address);
    stderr.inspect(|stderr| assert_mentions(stderr, &["accel: the nest at", "runs on the host", NEW_PROCESS]));
}

#[test]
fn a_bad_address_outlasts_shutdown_while_another_library_holds_the_context() {
    Child::new().run(|| in_foreign_context(store_to_a_bad_address));
}

#[test]
fn every_sticky_code_says_so_and_no_other_does() {
    const STICKY: [u32; 13] = [226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721, 810, 911];
    Child::new().env("ACCEL_SIM_DEVICES", 16).on_simulator(|simulator| {
        for (number, status) in STICKY.into_iter().chain([1, 701, 999]).enumerate() {
            with_device(number, init).unwrap();
            simulator.fail(Some(c"cuStreamSynchronize"), 0, 1, status);
            let first = wait();
            shutdown();
            let second = with_device(number, init);
            if STICKY.contains(&status) {
                [first, second].into_iter().for_each(|outcome| assert_sticky(outcome, status));
            } else {
                assert!(!first.unwrap_err().to_string().contains(NEW_PROCESS) && second.is_ok(), "{status}");
                shutdown();
            }
        }
    });
}

#[test]
fn a_fault_that_a_load_meets_is_not_blamed_on_the_image() {
    Child::new().on_simulator(|simulator| {
        simulator.fail(Some(c"cuModuleLoadDataEx"), 0, 1, 700);
        // SAFETY: no work is started.
        assert_sticky(unsafe { host_data(|gpu| gpu.kernel(STORE.as_bytes(), "store").map(drop)) }, 700);
    });
}

#[test]
fn a_fault_at_any_call_gives_the_right_values_or_a_panic() {
    Child::new().env("ACCEL_SIM_DEVICES", 64).env("ACC_FUSE", "never").on_simulator(|simulator| {
        let work = || [SMALL, PINNED].map(|shape| Present::into_inner(advanced(shape, 1)));
        init().unwrap();
        let before = simulator.calls();
        work();
        let (calls, mut panics) = (simulator.calls() - before, 0);
        shutdown();
        // Each fault uses up a GPU.
        for skip in 0..calls {
            let outcome = with_device(skip as usize, || {
                init().unwrap();
                simulator.fail(None, skip, 1, 719);
                panic::catch_unwind(AssertUnwindSafe(work))
            });
            shutdown();
            match outcome {
                Ok(result) => {
                    assert_same(format_args!("call {skip}"), &result, &[SMALL, PINNED].map(|shape| expected(shape, 1)))
                }
                Err(payload) => {
                    assert_mentions(payload.downcast_ref::<String>().unwrap(), &["lost", NEW_PROCESS]);
                    panics += 1;
                }
            }
            assert_eq!(simulator.live(Resource::Context), 0, "call {skip}");
        }
        assert!(0 < panics && panics < calls, "{panics} of {calls} faults were fatal");
    });
}

#[test]
fn a_kernel_that_outruns_the_time_limit_gets_advice() {
    Child::new().env("ACCEL_SIM_MAX_STEPS", 10).on_simulator(|simulator| {
        simulator.expect_rejections(true);
        let message = panic_message(|| advanced(SMALL, 1).sum());
        assert_mentions(&message, &["(702)", "drives a display", "ACC_DEVICE_NUM", "split the nest", NEW_PROCESS]);
    });
}
