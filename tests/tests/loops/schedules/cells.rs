//! Searches of nearby cells, and the sparse rows that look like them.

use accel_runtime::{Fusion, offload};
use accel_tests::{compare, dumped_ptx, on_gpu, random_vec};

use super::{SHARED, reporting};

const SEARCH: &str = "walk the same ranges";
/// Enough iterations to fill the device.
const ROWS: usize = 1 << 15;

#[offload]
fn search<const NEAR: usize>(x: &[f32], homes: &[u32], starts: &[u32]) -> Vec<f32> {
    let (mut sums, cells) = (vec![0.0; x.len()], starts.len() - 1);
    #[acc(parallel)]
    for i in 0..x.len() {
        let mut sum = 0.0;
        for near in 0..NEAR {
            let shift = [near / 3, near % 3];
            let cell = (homes[i] as usize + 30 * shift[0] + shift[1]) % cells;
            for j in starts[cell] as usize..starts[cell + 1] as usize {
                sum += 1.0 / ((x[i] - x[j]) * (x[i] - x[j]) + 0.01).sqrt();
            }
        }
        sums[i] = sum;
    }
    sums
}

/// Searches with enough iterations to fill the device. One cell in eight has a member.
fn searched<const NEAR: usize>() -> Vec<f32> {
    let (x, homes) = (random_vec(1, ROWS), Vec::from_iter((0..ROWS as u32).map(|i| i / 64)));
    search::<NEAR>(&x, &homes, &Vec::from_iter((0..=512).map(|cell| cell / 8)))
}

#[test]
fn a_search_of_cells_has_a_thread_for_each_iteration() {
    reporting(&[SEARCH], || _ = compare("search", searched::<2>));
}

#[test]
fn a_search_of_very_many_cells_attempts_no_steps_together() {
    let work = || (searched::<5>(), searched::<16>());
    let Some(mut texts) = dumped_ptx(|| _ = on_gpu(Fusion::Never, work)) else { return };
    // Each loop has one exact root, and only an attempt estimates its roots.
    texts.sort_by_key(|ptx| ptx.matches("sqrt.rn").count());
    let roots = texts.iter().map(|ptx| (ptx.matches("sqrt.rn").count(), ptx.contains("rsqrt.approx")));
    assert_eq!(Vec::from_iter(roots.filter(|(exact, _)| *exact > 0)), [(5, true), (16, false)]);
    compare("search", searched::<16>);
}

/// The bounds of `count` ranges. Only the first has elements, as the schedule goes by the sizes of the arrays.
fn bounds(count: usize) -> Vec<usize> {
    Vec::from_iter((0..=count).map(|range| 40 * range.min(1)))
}

/// Adds three slices of `values`, whose bounds are `apart` apart.
#[offload]
fn add_slices(values: &[f32], starts: &[usize], apart: usize) -> Vec<f32> {
    let mut sums = vec![0.0; ROWS];
    #[acc(parallel)]
    for (i, sum) in sums.iter_mut().enumerate() {
        for row in [i, i + apart, i + 2 * apart] {
            *sum += values[starts[row]..starts[row + 1]].iter().sum::<f32>();
        }
    }
    sums
}

#[test]
fn a_short_table_of_bounds_shows_a_search() {
    reporting(&[SEARCH], || _ = compare("full cells", || add_slices(&random_vec(1, 9 * ROWS), &bounds(ROWS + 2), 1)));
}

#[test]
fn a_short_array_of_members_shows_a_search() {
    reporting(&[SEARCH], || _ = compare("empty cells", || add_slices(&random_vec(1, ROWS), &bounds(3 * ROWS), ROWS)));
}

#[test]
fn several_sparse_rows_are_shared_out() {
    reporting(&[SHARED], || _ = compare("rows", || add_slices(&random_vec(1, 9 * ROWS), &bounds(3 * ROWS), ROWS)));
}

/// Like `add_slices`, but a condition sets the bounds.
#[offload]
fn add_cells_inside(values: &[f32], starts: &[usize]) -> Vec<f32> {
    let mut sums = vec![0.0; ROWS];
    #[acc(parallel)]
    for i in 0..ROWS {
        let mut sum = 0.0;
        for near in 0..3 {
            let (mut first, mut end) = (0, 0);
            if (1..=ROWS).contains(&(i + near)) {
                (first, end) = (starts[i + near - 1], starts[i + near]);
            }
            for k in first..end {
                sum += values[k];
            }
        }
        sums[i] = sum;
    }
    sums
}

#[test]
fn bounds_in_variables_show_a_search() {
    reporting(&[SEARCH], || _ = compare("inside", || add_cells_inside(&random_vec(1, 9 * ROWS), &bounds(ROWS))));
}

#[offload]
fn parts_of_rows(values: &[f32], starts: &[usize], middles: &[usize]) -> Vec<[f32; 5]> {
    let mut sums = vec![[0.0; 5]; ROWS];
    #[acc(parallel)]
    for i in 0..ROWS {
        let (first, middle, end) = (starts[i], middles[i], starts[i + 1]);
        let sum = |from: usize, to: usize| (from..to).map(|k| values[k]).sum();
        sums[i] = [sum(first, middle), sum(middle, end), sum(first + 1, middle), sum(middle + 1, end), sum(first, end)];
    }
    sums
}

#[test]
fn a_sparse_row_and_its_two_parts_are_shared_out_however_often_they_are_walked() {
    let middles = Vec::from_iter(bounds(ROWS - 1).iter().map(|first| *first.max(&17)));
    reporting(&[SHARED], || _ = compare("parts", || parts_of_rows(&random_vec(1, 3 * ROWS), &bounds(ROWS), &middles)));
}
