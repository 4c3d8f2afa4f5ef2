//! With no driver or no GPU, `Auto` uses the host, `Gpu` panics, and `init` says why.
//!
//! `Auto` is quiet about it, unless a variable asked for what is absent.

use accel_runtime::{ErrorKind, Present, Target, init, shutdown, with_device, with_target};
use accel_tests::{Child, driver_path, panic_message};
use ndarray::Array2;

use crate::programs::{SMALL, advanced, assert_mentions, two_nests, warnings};

pub(crate) fn check_fallback(kind: ErrorKind, reason: &str) {
    let counts = two_nests(SMALL);
    assert_eq!((counts.device_nests, counts.host_nests), (0, 2));

    let error = init().unwrap_err();
    assert_eq!(error.kind(), kind);
    assert_mentions(&error.to_string(), &[reason]);
    assert_mentions(&panic_message(|| with_target(Target::Gpu, || advanced(SMALL, 1))), &["programs.rs:", reason]);

    let a = Present::new(vec![1.0_f32; 10]);
    Present::prefetch(&a).unwrap();
    assert_eq!(with_target(Target::Gpu, || Present::prefetch(&a)).unwrap_err().kind(), kind);
}

fn assert_quiet(stderr: Option<String>) {
    assert_eq!(stderr.as_deref().map(warnings).unwrap_or_default(), [""; 0]);
}

#[track_caller]
pub(crate) fn only_warning(stderr: &str) -> &str {
    let [warning] = warnings(stderr)[..] else { panic!("expected one warning in: {stderr}") };
    warning
}

/// Hides the GPUs from either driver.
fn without_devices() -> Child {
    Child::new().env("CUDA_VISIBLE_DEVICES", -1).env("ACCEL_SIM_DEVICES", 0)
}

#[test]
fn with_no_driver_nests_run_on_the_host() {
    assert_quiet(Child::new().without_driver(|| check_fallback(ErrorKind::NoDriver, "driver")));
}

#[test]
fn with_no_gpu_nests_run_on_the_host() {
    assert_quiet(without_devices().run(|| check_fallback(ErrorKind::NoDevice, "no GPU")));
}

#[test]
fn a_variable_that_cannot_work_warns_once_in_the_process() {
    let cases = [
        (Child::new(), "ACC_DEVICE_NUM", "63", ErrorKind::NoDevice, "no GPU number 63"),
        (Child::new(), "ACC_DEVICE_NUM", "999", ErrorKind::NoDevice, "no GPU number 999"),
        (without_devices(), "ACC_DEVICE_NUM", "0", ErrorKind::NoDevice, "found no GPU"),
        (Child::new(), "ACC_CUDA_DRIVER", "no-such-driver", ErrorKind::NoDriver, "no-such-driver, which was not found"),
    ];
    for (child, variable, value, kind, reason) in cases {
        let stderr = child.env(variable, value).run(|| {
            check_fallback(kind, reason);
            shutdown();
            kernels::jacobi_2d(&mut Array2::<f64>::zeros(SMALL), &mut Array2::zeros(SMALL), 1);
        });
        stderr.inspect(|stderr| assert_mentions(only_warning(stderr), &[&format!("{variable} is set"), reason]));
    }
}

#[test]
fn a_device_number_with_no_driver_warns() {
    let stderr = Child::new().env("ACC_DEVICE_NUM", 0).without_driver(|| check_fallback(ErrorKind::NoDriver, "driver"));
    stderr.inspect(|stderr| assert_mentions(only_warning(stderr), &["ACC_DEVICE_NUM is set", "was not found"]));
}

#[test]
fn a_variable_that_works_or_is_not_used_is_not_blamed() {
    assert_quiet(Child::new().env("ACC_DEVICE_NUM", 0).env("ACC_CUDA_DRIVER", driver_path().display()).run(|| {
        assert_eq!(two_nests(SMALL).device_nests, 2);
        assert_eq!(with_device(63, || two_nests(SMALL)).host_nests, 2);
    }));
    assert_quiet(Child::new().env("ACC_DEVICE_NUM", 63).env("ACC_DEVICE_TYPE", "multicore").run(|| {
        assert_eq!(two_nests(SMALL).host_nests, 2);
    }));
}

#[test]
fn asking_for_nvidia_with_no_gpu_panics() {
    without_devices().env("ACC_DEVICE_TYPE", "nvidia").run(|| {
        assert_mentions(&panic_message(|| advanced(SMALL, 1)), &["no GPU"]);
    });
}

#[test]
fn the_toolkits_stub_is_recognised_and_shutdown_allows_another_try() {
    const STUB_LIBRARY: u32 = 34;
    Child::new().on_simulator(|simulator| {
        simulator.fail(Some(c"cuInit"), 0, 1, STUB_LIBRARY);
        check_fallback(ErrorKind::NoDriver, "stub");
        shutdown();
        assert_eq!(two_nests(SMALL).device_nests, 2);
    });
}
