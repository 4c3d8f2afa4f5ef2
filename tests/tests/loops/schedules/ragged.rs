//! Loops whose bounds are read from arrays.

use accel_runtime::{Fusion, offload};
use accel_tests::{compare, device, on_gpu, panic_message, random_array, random_vec};
use ndarray::{Array2, Array3};

use super::reporting;

/// How many loops `ACC_INFO` calls parallel in `work`, each in a line of its own.
fn parallel_loops(work: impl FnOnce()) -> Option<usize> {
    Some(accel_tests::Child::new().env("ACC_INFO", 1).run(work)?.matches("loop is parallel").count())
}

#[offload]
fn scale(q: &mut Array3<f64>, rows: &[usize], columns: &[i16]) {
    #[acc(parallel)]
    for block in 0..rows.len() {
        for i in 0..rows[block] {
            for j in 1..=columns[block] {
                q[[block, i, j as usize]] = 2.0 * q[[block, i, j as usize]] + i as f64;
            }
        }
    }
}

fn scaled(rows: [usize; 4]) -> Array3<f64> {
    let mut q = random_array(1, (4, 9, 70));
    scale(&mut q, &rows, &[69, 33, 5, -3]);
    q
}

#[test]
fn each_axis_of_a_block_is_parallel() {
    let count = parallel_loops(|| _ = compare("blocks", || scaled([9, 4, 0, 100])));
    assert!(count.is_none_or(|count| count == 3), "{count:?}");
}

#[test]
fn a_bound_past_the_array_fails_however_large_it_is() {
    let Some(_device) = device() else { return };
    for rows in [10, usize::MAX] {
        let message = panic_message(|| _ = on_gpu(Fusion::Auto, || scaled([9, rows, 0, 0])));
        assert!(message.contains("`q` has the shape [4, 9, 70], but the index is [1, "), "{message}");
    }
}

#[offload]
fn tally(seen: &mut Array2<u8>, lengths: &[u32]) -> u64 {
    let mut sum = 0;
    #[acc(parallel)]
    for i in 0..lengths.len() {
        for k in 2..lengths[i] as usize {
            seen[[i, k]] += 1;
            sum += (k * k) as u64;
        }
    }
    sum
}

#[test]
fn a_loop_that_is_longer_than_guessed_runs_whole() {
    let lengths: Vec<u32> = (0..1 << 14).map(|i| if i % 64 == 0 { i / 64 % 71 } else { 0 }).collect();
    let run = || {
        let mut seen = Array2::zeros((lengths.len(), 70));
        (tally(&mut seen, &lengths), seen)
    };
    let count = parallel_loops(|| _ = compare("tally", run));
    assert!(count.is_none_or(|count| count == 2), "{count:?}");
}

#[offload]
fn mark_first_columns(q: &mut Array3<u8>, rows: &[usize]) {
    #[acc(parallel)]
    for block in 0..rows.len() {
        for i in 0..rows[block] {
            for j in 0..q.dim().2 {
                if j == 0 {
                    q[[block, i, j]] = 1;
                }
            }
        }
    }
}

#[test]
fn iterations_that_skip_the_access_do_not_outlast_its_failure() {
    let Some(_device) = device() else { return };
    let run = || mark_first_columns(&mut Array3::zeros((2, 3, 40)), &[3, usize::MAX]);
    let message = panic_message(|| on_gpu(Fusion::Auto, run));
    assert!(message.contains("the index is [1, 3, 0]"), "{message}");
}

#[offload]
fn spread(wide: &mut Array3<f32>, narrow: &Array2<f32>, rows: &[usize], columns: &[usize]) {
    #[acc(parallel)]
    for block in 0..rows.len() {
        for i in 0..rows[block] {
            let value = narrow[[block, i]];
            for j in 0..columns[block] {
                wide[[block, i, j]] = value;
            }
        }
    }
}

#[test]
fn an_empty_level_hides_no_failure_of_the_one_around_it() {
    let run = |rows: usize| {
        let mut wide = Array3::zeros((3, 5, 8));
        spread(&mut wide, &random_array(1, (3, 5)), &[5, rows, 4], &[8, 0, 3]);
        wide
    };
    let count = parallel_loops(|| {
        compare("in range", || run(5));
        for rows in [6, usize::MAX] {
            let message = panic_message(|| _ = on_gpu(Fusion::Auto, || run(rows)));
            assert!(message.contains("`narrow` has the shape [3, 5], but the index is [1, "), "{message}");
        }
    });
    assert!(count.is_none_or(|count| count == 3), "{count:?}");
}

#[offload]
fn sparse_times_dense(y: &mut Array2<f32>, starts: &[usize], columns: &[u32], values: &[f32], x: &Array2<f32>) {
    #[acc(parallel)]
    for row in 0..y.nrows() {
        for k in starts[row]..starts[row + 1] {
            let (column, value) = (columns[k] as usize, values[k]);
            for j in 0..x.ncols() {
                y[[row, j]] += value * x[[column, j]];
            }
        }
    }
}

#[test]
fn a_sparse_loop_moves_inside_a_dense_one() {
    reporting(&["its loops are interchanged"], || {
        let starts: Vec<usize> = (0..=60).map(|row| row / 2 * 9).collect();
        let run = |last: u32| {
            let columns: Vec<u32> = (1..270).map(|k| k * 7 % 50).chain([last]).collect();
            let mut y = random_array(1, (60, 33));
            sparse_times_dense(&mut y, &starts, &columns, &random_vec(2, 270), &random_array(3, (50, 33)));
            y
        };
        compare("in range", || run(49));
        let Some(_device) = device() else { return };
        let message = panic_message(|| _ = on_gpu(Fusion::Auto, || run(50)));
        assert!(message.contains("`x` has the shape [50, 33], but the index is [50, "), "{message}");
    });
}

#[test]
fn a_sparse_loop_around_an_empty_one_keeps_its_checks() {
    let run = |entries: usize| {
        let (mut y, x) = (Array2::zeros((2, 0)), Array2::zeros((1, 0)));
        sparse_times_dense(&mut y, &[0, 5, entries], &vec![0; 17_000], &random_vec(1, 17_000), &x);
        y
    };
    compare("in range", || run(17_000));
    let Some(_device) = device() else { return };
    let message = panic_message(|| _ = on_gpu(Fusion::Auto, || run(17_001)));
    assert!(message.contains("the index is [17000]"), "{message}");
}

#[offload]
fn add_chosen_columns(y: &mut Array2<f32>, x: &Array2<f32>, is_chosen: &[bool], lengths: &[usize]) {
    #[acc(parallel)]
    for i in 0..y.nrows() {
        for k in 0..lengths[i] {
            for j in 0..y.ncols() {
                if is_chosen[j] {
                    y[[i, j]] += x[[k, j]];
                }
            }
        }
    }
}

#[test]
fn columns_that_skip_the_access_do_not_outlast_its_failure() {
    let is_chosen: Vec<bool> = (0..40).map(|j| j % 2 == 0).collect();
    let run = |length: usize| {
        let lengths: Vec<usize> = (0..30).map(|i| if i == 4 { length } else { 3 }).collect();
        let mut y = Array2::zeros((30, 40));
        add_chosen_columns(&mut y, &random_array(1, (9, 40)), &is_chosen, &lengths);
        y
    };
    compare("in range", || run(9));
    let Some(_device) = device() else { return };
    let message = panic_message(|| _ = on_gpu(Fusion::Auto, || run(usize::MAX)));
    assert!(message.contains("the index is [9, 0]"), "{message}");
}

#[offload]
fn segment_sums(sums: &mut [f64], starts: &[usize], values: &[f64]) {
    #[acc(parallel)]
    for (segment, sum) in sums.iter_mut().enumerate() {
        *sum = values[starts[segment]..starts[segment + 1]].iter().sum();
    }
}

#[test]
fn a_few_long_segments_are_shared_out() {
    reporting(&["and shares out the loop"], || {
        compare("segments", || {
            let mut sums = vec![0.0; 3];
            segment_sums(&mut sums, &[0, 9000, 9000, 20_000], &random_vec(1, 20_000));
            sums
        });
    });
}

#[offload]
fn sums_up_to(sums: &mut [f64], lasts: &[usize], values: &[f64]) {
    #[acc(parallel)]
    for i in 0..sums.len() {
        sums[i] = (0..=lasts[i]).map(|k| values[k]).sum();
    }
}

#[test]
fn a_shared_loop_over_every_integer_is_not_empty() {
    reporting(&["and shares out the loop"], || {
        let run = |last: usize| {
            let mut sums = vec![0.0; 3];
            sums_up_to(&mut sums, &[0, last, 9], &random_vec(1, 17_000));
            sums
        };
        compare("in range", || run(16_999));
        let message = panic_message(|| _ = on_gpu(Fusion::Auto, || run(usize::MAX)));
        assert!(message.contains("`values` has the shape [17000]"), "{message}");
    });
}
