//! An index or a division that is checked at run time gives the plain program's result, or its panic.

use accel_runtime::{Fusion, Present, Target, offload, with_target};
use accel_tests::{Expect, assert_same, compare, compare_panics, compare_with, counted, device, on_gpu};
use accel_tests::{panic_message, random_array, random_vec, serially};
use ndarray::{Array2, ArrayD, IxDyn};

use crate::support::blur;

#[offload]
fn shift(a: &mut [f32], count: usize, k: usize) {
    #[acc(parallel)]
    for i in 0..count {
        a[i + k] = a[i] + 1.0;
    }
}

#[test]
fn a_shift_by_a_run_time_distance_matches_for_every_distance() {
    let count = 40;
    for k in 0..=count + 5 {
        let expect = if k == 0 || k >= count { Expect::Device } else { Expect::Host };
        compare_with(expect, format_args!("k = {k}"), || {
            let mut a = random_vec(1, count + k);
            shift(&mut a, count, k);
            a
        });
    }
}

#[offload]
fn number_rows(a: &mut [u32], n: usize, m: usize, pitch: usize) {
    #[acc(parallel)]
    for i in 0..n {
        for j in 0..m {
            a[i * pitch + j] += (100 * i + j) as u32;
        }
    }
}

#[test]
fn flat_rows_match_whether_or_not_they_overlap() {
    let (n, m) = (6, 9);
    for pitch in 0..=m + 2 {
        let expect = if pitch >= m { Expect::Device } else { Expect::Host };
        compare_with(expect, format_args!("pitch {pitch}"), || {
            let mut a = vec![7; n * (m + 2)];
            number_rows(&mut a, n, m, pitch);
            a
        });
    }
}

#[offload]
fn read_ahead(b: &mut [f32], a: &[f32]) {
    #[acc(parallel)]
    for i in 0..b.len() {
        b[i] = a[i + 1];
    }
}

#[test]
fn reading_past_the_end_gives_the_plain_panic_after_the_same_writes() {
    let message = compare_panics("a[i + 1]", || random_vec(1, 50), |b| read_ahead(b, &random_vec(2, 50)));
    assert!(message.contains("index out of bounds"), "{message}");
}

#[test]
fn a_target_that_is_too_small_on_either_axis_gives_the_plain_panic() {
    // A column too many is still inside the allocation, and inside the padding of a device row.
    for shape in [(7, 11), (9, 9), (0, 0)] {
        compare_panics(format_args!("{shape:?}"), || random_array(1, shape), |to| blur(to, &random_array(2, (9, 11))));
    }
}

#[offload]
fn read_behind(b: &mut [f32], a: &[f32], distance: usize) {
    #[acc(parallel)]
    for i in 0..b.len() {
        b[i] = a[i - distance];
    }
}

#[test]
fn an_index_below_zero_gives_the_plain_panic() {
    compare_panics("a[i - 1]", || random_vec(1, 50), |b| read_behind(b, &random_vec(2, 50), 1));
}

#[test]
fn indices_that_overflow_give_the_plain_panic() {
    compare_panics("a huge distance", || random_vec(1, 50), |a| shift(a, 10, usize::MAX - 3));
    compare_panics("a huge pitch", || vec![7; 50], |a| number_rows(a, 3, 4, 1 << (usize::BITS - 1)));
    compare_panics("a huge count", || random_vec(1, 50), |a| shift(a, usize::MAX, 0));
}

#[offload]
fn clear_matrix(a: &mut ArrayD<f32>) {
    #[acc(parallel)]
    for i in 0..2 {
        for j in 0..2 {
            a[[i, j]] = 0.0;
        }
    }
}

#[test]
fn a_dynamic_array_of_the_wrong_rank_gives_the_plain_panic() {
    compare_panics("three axes", || random_array(1, IxDyn(&[2, 2, 2])), clear_matrix);
}

#[offload]
fn double_then_overrun(a: &mut Present<Vec<f32>>) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] *= 2.0;
    }
    #[acc(parallel)]
    for i in 0..=a.len() {
        a[i] += 1.0;
    }
}

#[test]
fn the_original_loop_sees_what_the_device_had_computed() {
    compare_panics("a Present", || Present::new(random_vec(1, 50)), double_then_overrun);
}

#[offload]
fn clamped_neighbours(b: &mut Array2<f32>, a: &Array2<f32>) {
    let (n, m) = a.dim();
    #[acc(parallel)]
    for i in 0..n {
        for j in 0..m {
            let above = if i > 0 { a[[i - 1, j]] } else { 0.0 };
            if j + 1 < m && a[[i, j + 1]] > above {
                b[[i, j]] = above;
            }
        }
    }
}

#[test]
fn an_access_that_a_condition_keeps_in_range_stays_on_the_device() {
    for shape in [(1, 1), (9, 37)] {
        compare(format_args!("{shape:?}"), || {
            let mut b = random_array(1, shape);
            clamped_neighbours(&mut b, &random_array(2, shape));
            b
        });
    }
}

#[offload]
fn gather(picked: &mut [i32], table: &[i32], picks: &[usize], divisors: &[i32], finished: &mut bool) {
    #[acc(parallel)]
    for i in 0..picked.len() {
        picked[i] = table[picks[i]] / divisors[i];
    }
    *finished = true;
}

/// Runs `gather` with one pick and one divisor replaced, and returns its panic on the device.
fn failure_of_gather(pick: usize, divisor: i32) -> String {
    let table: Vec<i32> = (0..70).map(|i| i32::MIN + i).collect();
    let run = |pick, divisor, finished: &mut bool| {
        let (mut picked, mut picks, mut divisors) = (vec![0; 70], Vec::from_iter(0..70), vec![3; 70]);
        (picks[45], divisors[45]) = (pick, divisor);
        gather(&mut picked, &table, &picks, &divisors, finished);
        picked
    };
    let mut finished = false;
    panic_message(|| serially(|| run(pick, divisor, &mut finished)));
    panic_message(|| with_target(Target::Multicore, || run(pick, divisor, &mut finished)));
    let (message, counts) = counted(|| panic_message(|| on_gpu(Fusion::Auto, || run(pick, divisor, &mut finished))));
    assert_eq!((counts.device_nests, counts.host_nests), (1, 0));
    assert!(!finished, "the panic comes before the next host statement");

    let after = on_gpu(Fusion::Auto, || run(1, 1, &mut finished));
    assert_same("the launch after a failure", &after, &serially(|| run(1, 1, &mut finished)));
    message
}

#[test]
fn a_gather_out_of_range_names_the_place_the_array_and_the_index() {
    let Some(_device) = device() else { return };
    for pick in [70, 12_345, usize::MAX] {
        let message = failure_of_gather(pick, 1);
        for part in ["guards.rs:", "`table`", &format!("[{pick}]")] {
            assert!(message.contains(part), "no {part} in: {message}");
        }
    }
}

#[test]
fn a_division_that_rust_refuses_panics_on_the_device_too() {
    let Some(_device) = device() else { return };
    for (divisor, phrase) in [(0, "divide by zero"), (-1, "divide with overflow")] {
        let message = failure_of_gather(0, divisor);
        assert!(message.contains(phrase) && message.contains("guards.rs:"), "{message}");
    }
}
