//! GPUs differ in what they say of themselves, and in who may use them.

use accel_runtime::{ErrorKind, Present, doctor, init, shutdown};
use accel_tests::{Child, assert_same, counted};

use crate::absent::{check_fallback, only_warning};
use crate::programs::{PINNED, SMALL, advanced, assert_mentions, expected, two_nests};

/// Each by its number in `cuda.h`.
const FIGURES: [(u32, &str); 10] = [
    (8, "shared memory size"),
    (11, "pitch limit"),
    (13, "clock rate"),
    (16, "multiprocessor count"),
    (36, "memory clock rate"),
    (37, "memory bus width"),
    (38, "cache size"),
    (81, "shared memory of a multiprocessor"),
    (82, "register count"),
    (87, "speed of f64"),
];

fn with_attributes(rules: &str) -> Child {
    Child::new().env("ACCEL_SIM_ATTRIBUTES", rules)
}

fn assert_fuses_by_default() {
    const STEPS: usize = 96;
    let has_fused = |_| {
        let (result, counts) = counted(|| Present::into_inner(advanced(SMALL, STEPS)));
        assert_same("a call", &result, &expected(SMALL, STEPS));
        counts.fused_passes > 0
    };
    assert!((0..200).any(has_fused), "no pass was tried");
}

#[test]
fn a_figure_that_is_zero_or_refused_is_named_and_leaves_fusion_on() {
    for (attribute, name) in FIGURES {
        for value in ["0", "refused"] {
            with_attributes(&format!("{attribute}={value}")).on_simulator(|_| {
                assert_fuses_by_default();
                assert_mentions(&doctor().unwrap(), &[&format!("does not give its {name}:")]);
            });
        }
    }
}

#[test]
fn a_driver_that_gives_only_the_compute_capability_serves() {
    let attributes = FIGURES.map(|(attribute, _)| attribute).into_iter().chain([17, 20]);
    with_attributes(&attributes.map(|attribute| format!("{attribute}=refused,")).collect::<String>()).on_simulator(
        |_| {
            assert_fuses_by_default();
            assert_eq!(two_nests(PINNED).device_nests, 2);
        },
    );
}

#[test]
fn the_doctor_reports_a_time_limit_and_exclusive_mode_only_where_they_hold() {
    for (rules, cautions) in [("", [false, false]), ("17=1", [true, false]), ("20=3", [false, true])] {
        with_attributes(rules).on_simulator(|_| {
            let report = doctor().unwrap();
            assert_eq!(["time limit", "exclusive compute mode"].map(|words| report.contains(words)), cautions);
            assert!(!report.contains("does not give"), "{report}");
        });
    }
}

#[test]
fn a_gpu_that_this_process_may_not_use_leaves_auto_on_the_host_with_one_warning() {
    let cases = [
        (3, 46, "exclusive compute mode, and another process has it"),
        (3, 101, "exclusive compute mode, and another process has it"),
        (2, 46, "prohibited compute mode"),
        (2, 999, "prohibited compute mode"),
        (0, 46, "busy or unavailable"),
    ];
    for (mode, status, reason) in cases {
        let stderr = with_attributes(&format!("20={mode}")).env("STATUS", status).on_simulator(|simulator| {
            simulator.fail(Some(c"cuDevicePrimaryCtxRetain"), 0, 1, status);
            check_fallback(ErrorKind::NoDevice, reason);
            assert_mentions(&doctor().unwrap_err().to_string(), &[reason, "ACC_DEVICE_NUM", "nvidia-smi"]);
            shutdown();
            assert_eq!(two_nests(SMALL).device_nests, 2, "the GPU has become free");
        });
        stderr.inspect(|stderr| assert_mentions(only_warning(stderr), &["run on the host", reason]));
    }
}

#[test]
fn another_failure_is_not_blamed_on_exclusive_mode() {
    with_attributes("20=3").on_simulator(|simulator| {
        simulator.fail(Some(c"cuDevicePrimaryCtxRetain"), 0, 1, 700);
        assert_eq!(init().unwrap_err().kind(), ErrorKind::Driver);
    });
}
