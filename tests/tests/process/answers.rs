//! The totals of reductions and the checks that fail reach the host by one wait, with or without mapped memory.

use accel_runtime::{Fusion, Present, offload, shutdown, stats};
use accel_tests::{Child, Resource, assert_same, on_gpu, only_on_gpu, panic_message, random_vec, serially};

use crate::faults::fail_each_call;
use crate::programs::assert_mentions;

/// Says that the device cannot map host memory.
const UNMAPPED: &str = "19=0";
/// Enough for several blocks.
const LENGTH: usize = 5000;

#[offload]
fn sum(values: &Present<Vec<f32>>) -> f32 {
    let mut total = 0.0;
    #[acc(parallel, reduction(+: total))]
    for i in 0..values.len() {
        total += values[i];
    }
    total
}

#[offload]
fn parity(values: &Present<Vec<u64>>) -> u64 {
    let mut total = 0;
    #[acc(parallel)]
    for i in 0..values.len() {
        total ^= values[i];
    }
    total
}

#[offload]
fn gathered_parity(values: &Present<Vec<u64>>, indices: &Present<Vec<usize>>) -> u64 {
    let mut total = 0;
    #[acc(parallel)]
    for i in 0..indices.len() {
        total ^= values[indices[i]];
    }
    total
}

fn values_and_indices() -> (Present<Vec<u64>>, Present<Vec<usize>>) {
    let values = (1..=LENGTH as u64).map(|value| value.wrapping_mul(0x9E37_79B9_7F4A_7C15)).collect();
    (Present::new(values), Present::new((0..LENGTH).map(|i| i * i % LENGTH + usize::from(i == 1)).collect()))
}

fn both_parities() -> [u64; 2] {
    let (values, indices) = values_and_indices();
    [parity(&values), gathered_parity(&values, &indices)]
}

#[test]
fn each_answer_counts_as_one_wait() {
    for attributes in ["", UNMAPPED] {
        Child::new().env("ACCEL_SIM_ATTRIBUTES", attributes).run(|| {
            let (values, indices) = values_and_indices();
            let answers = || [parity(&values), gathered_parity(&values, &indices)];
            let expected = serially(answers);
            assert_eq!(only_on_gpu(Fusion::Auto, answers), expected);
            let before = stats().host_waits;
            (0..5).for_each(|_| assert_eq!(on_gpu(Fusion::Auto, answers), expected));
            assert_eq!(stats().host_waits - before, 10);
        });
    }
}

#[test]
fn an_answer_takes_no_fill_and_no_copy_and_a_total_no_synchronisation() {
    Child::new().on_simulator(|simulator| {
        let (values, indices) = values_and_indices();
        let answers = || [parity(&values), gathered_parity(&values, &indices)];
        let expected = on_gpu(Fusion::Auto, answers);
        for call in [c"cuMemsetD8Async", c"cuMemcpyDtoHAsync_v2"] {
            simulator.fail(Some(call), 0, 1, 999);
            assert_eq!(on_gpu(Fusion::Auto, answers), expected, "{call:?}");
        }
        simulator.fail(Some(c"cuStreamSynchronize"), 0, 1, 999);
        assert_eq!(on_gpu(Fusion::Auto, || parity(&values)), expected[0]);
        simulator.stop_failing();
    });
}

#[test]
fn a_sum_has_the_same_bits_without_mapped_memory() {
    Child::new().on_simulator(|simulator| {
        let values = Present::new(random_vec(1, 20 * LENGTH));
        let mapped = only_on_gpu(Fusion::Auto, || sum(&values));
        shutdown();
        simulator.fail(Some(c"cuMemHostAlloc"), 0, 1, 2);
        assert_same("copied", &only_on_gpu(Fusion::Auto, || sum(&values)), &mapped);
    });
}

#[test]
fn a_device_that_cannot_map_host_memory_is_not_asked_to() {
    for (attributes, blocks) in [("", 1), (UNMAPPED, 0), ("19=refused", 0)] {
        Child::new().env("ACCEL_SIM_ATTRIBUTES", attributes).on_simulator(|simulator| {
            assert_eq!(only_on_gpu(Fusion::Auto, both_parities), serially(both_parities));
            assert_eq!(simulator.live(Resource::Registration), blocks);
        });
    }
}

#[test]
fn a_total_may_have_the_bits_that_mark_an_awaited_word() {
    const AWAITED: u64 = 0xFFF5_A17E_D0F0_4B1D;
    Child::new().run(|| {
        let mut values = vec![0; LENGTH];
        (values[0], values[LENGTH - 1]) = (AWAITED, 1);
        assert_eq!(only_on_gpu(Fusion::Auto, || parity(&Present::new(values))), AWAITED ^ 1);
    });
}

#[test]
fn a_record_that_is_too_long_to_map_is_copied() {
    Child::new().env("ACCEL_SIM_ATTRIBUTES", "16=1024").on_simulator(|simulator| {
        // With a check, each thread takes one index, and so these make 4100 blocks.
        let (values, indices) = (values_and_indices().0, Present::new((0..4100 * 128).map(|i| i % 4999).collect()));
        let answer = || gathered_parity(&values, &indices);
        assert_eq!(only_on_gpu(Fusion::Auto, answer), serially(answer));
        on_gpu(Fusion::Auto, answer);
        simulator.fail(Some(c"cuMemcpyDtoHAsync_v2"), 0, 1, 999);
        assert_mentions(&panic_message(|| on_gpu(Fusion::Auto, answer)), &["cuMemcpyDtoHAsync", "999"]);
    });
}

#[test]
fn each_failure_is_reported_and_leaves_no_trace_in_the_next_answer() {
    for attributes in ["", UNMAPPED] {
        Child::new().env("ACCEL_SIM_ATTRIBUTES", attributes).run(|| {
            let (values, indices) = values_and_indices();
            let expected = serially(both_parities);
            for wrong in [77_777, 88_888] {
                let wrong_indices = Present::new(vec![wrong; LENGTH]);
                let message = panic_message(|| on_gpu(Fusion::Auto, || gathered_parity(&values, &wrong_indices)));
                assert_mentions(&message, &["`values`", &wrong.to_string()]);
                assert_eq!(on_gpu(Fusion::Auto, || [parity(&values), gathered_parity(&values, &indices)]), expected);
            }
        });
    }
}

#[test]
fn a_kernel_that_is_killed_ends_the_wait_for_its_total() {
    Child::new().env("ACCEL_SIM_MAX_STEPS", 10).on_simulator(|simulator| {
        simulator.expect_rejections(true);
        let message = panic_message(|| on_gpu(Fusion::Auto, || parity(&values_and_indices().0)));
        assert_mentions(&message, &["(702)", "only a new process"]);
    });
}

#[test]
fn a_failure_of_any_one_call_gives_the_right_answers_or_a_panic_and_no_leak() {
    Child::new().on_simulator(|simulator| {
        fail_each_call(simulator, || {
            let (mut values, indices) = values_and_indices();
            increment(&mut values);
            [parity(&values), gathered_parity(&values, &indices)]
        });
    });
}

/// Leaves the only current values on the device, so that a failure can lose them.
#[offload]
fn increment(values: &mut Present<Vec<u64>>) {
    #[acc(parallel)]
    for i in 0..values.len() {
        values[i] = values[i].wrapping_add(1);
    }
}
