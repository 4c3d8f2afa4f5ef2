//! Steps that read one row, and leave that row alone.

use accel_runtime::offload;
use accel_tests::{Expect, compare, compare_with, random_array, sized};
use ndarray::Array2;

use super::with_loops_in_order;

#[offload]
fn shortest_paths(d: &mut Array2<f32>, k: usize) {
    let n = d.nrows();
    #[acc(parallel)]
    for i in 0..n {
        if i != k {
            for j in 0..n {
                d[[i, j]] = d[[i, j]].min(d[[i, k]] + d[[k, j]]);
            }
        }
    }
}

#[offload]
fn skipping_both(d: &mut Array2<f32>, k: usize) {
    let n = d.nrows();
    let d = d.as_slice_mut().unwrap();
    #[acc(parallel)]
    for i in 0..n {
        for j in 0..n {
            if i == k || j == k {
                continue;
            }
            let through = d[i * n + k] + d[k * n + j];
            if through < d[i * n + j] {
                d[i * n + j] = through;
            }
        }
    }
}

#[offload]
fn gauss_jordan(a: &mut Array2<f32>, k: usize) {
    let n = a.nrows();
    #[acc(parallel, collapse(2))]
    for i in 0..n {
        if i == k {
            continue;
        }
        let factor = a[[i, k]] * 0.1;
        for j in k + 1..n {
            a[[i, j]] -= factor * a[[k, j]];
        }
    }
}

#[offload]
fn on_either_side(a: &mut Array2<f32>, k: usize) {
    let n = a.nrows();
    #[acc(parallel)]
    for row in 0..n - 1 {
        let i = row + usize::from(row >= k);
        for j in (0..n).filter(|j| j.abs_diff(k) > 0) {
            a[[i, j]] -= 0.1 * a[[i, k]] * a[[k, j]];
        }
    }
}

fn eliminated(step: fn(&mut Array2<f32>, usize), n: usize) -> Array2<f32> {
    let mut a = random_array(1, (n, n));
    [0, 1, n / 2, n - 1].into_iter().for_each(|k| step(&mut a, k));
    a
}

#[test]
fn the_rows_are_parallel_without_the_pivot_row_and_the_columns_without_its_column() {
    // Only in the first does a row write the element of the pivot column that it reads.
    with_loops_in_order(1, || {
        for (number, step) in [shortest_paths, skipping_both, gauss_jordan, on_either_side].into_iter().enumerate() {
            compare(format_args!("step {number}"), || eliminated(step, sized(19, 700)));
        }
    });
}

#[offload]
fn skipping(a: &mut Array2<f32>, pivot: usize, skipped: usize) {
    let n = a.nrows();
    #[acc(parallel)]
    for i in 0..n {
        if i == skipped {
            continue;
        }
        for j in 0..n {
            a[[i, j]] += a[[pivot, j]];
        }
    }
}

#[offload]
fn skipping_one_cell(a: &mut Array2<f32>, k: usize) {
    let n = a.nrows();
    #[acc(parallel)]
    for i in 0..n {
        for j in 0..n {
            if i != k || j != k {
                a[[i, j]] += a[[k, j]];
            }
        }
    }
}

#[test]
fn a_guard_that_lets_the_pivot_row_through_is_a_race() {
    for (skipped, expect) in [(3, Expect::Host), (4, Expect::Device), (9, Expect::Host)] {
        compare_with(expect, format_args!("row {skipped}"), || {
            let mut a = random_array(1, (9, 9));
            skipping(&mut a, 4, skipped);
            a
        });
    }
    compare_with(Expect::Host, "one cell", || eliminated(skipping_one_cell, 9));
}
