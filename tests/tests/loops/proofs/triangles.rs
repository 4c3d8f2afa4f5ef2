//! Triangles that are packed into a list, row after row.

use accel_runtime::offload;
use accel_tests::{Expect, compare, compare_with, random_array, sized};
use ndarray::Array2;

use super::with_loops_in_order;

type Packing = fn(&mut [f32], &Array2<f32>);

#[offload(routine)]
fn triangle(rows: usize) -> usize {
    (rows * rows + rows) >> 1
}

#[offload]
fn lower(packed: &mut [f32], a: &Array2<f32>) {
    #[acc(parallel, collapse(2))]
    for i in 0..a.nrows() {
        for j in 0..=i {
            packed[i * (i + 1) / 2 + j] += a[[i, j]];
        }
    }
}

#[offload]
fn upper(packed: &mut [f32], a: &Array2<f32>) {
    let n = a.nrows();
    #[acc(parallel)]
    for i in 0..n {
        for j in i..n {
            packed[i * (2 * n - i + 1) / 2 + j - i] = a[[i, j]];
        }
    }
}

#[offload]
fn by_columns(packed: &mut [f32], a: &Array2<f32>) {
    let n = a.nrows();
    #[acc(parallel)]
    for i in 0..n {
        for j in 0..n {
            if i <= j {
                packed[triangle(j) + i] = a[[i, j]];
            }
        }
    }
}

#[offload]
fn condensed(packed: &mut [f32], a: &Array2<f32>) {
    let n = a.nrows();
    #[acc(parallel)]
    for i in 0..n {
        for j in i + 1..n {
            packed[n * (n - 1) / 2 - (n - i) * (n - i - 1) / 2 + j - i - 1] = (a[[i, 0]] - a[[j, 0]]).abs();
        }
    }
}

#[offload]
#[expect(clippy::explicit_counter_loop, reason = "the counter is what is tested")]
fn with_a_cursor(packed: &mut [f32], a: &Array2<f32>) {
    #[acc(parallel)]
    for i in 1..a.nrows() {
        let mut at = i * (i - 1) / 2;
        for j in 0..i {
            packed[at] = a[[i, j]];
            at += 1;
        }
    }
}

#[offload]
fn by_slices(packed: &mut [f32], a: &Array2<f32>) {
    #[acc(parallel)]
    for i in 0..a.nrows() {
        for (j, x) in packed[triangle(i)..triangle(i + 1)].iter_mut().enumerate() {
            *x -= a[[i, j]];
        }
    }
}

#[offload]
fn gram(packed: &mut [f32], a: &Array2<f32>) {
    let n = a.nrows();
    #[acc(parallel)]
    for i in 0..n {
        for j in 0..=i {
            let mut sum = 0.0;
            for k in 0..n {
                sum += a[[i, k]] * a[[j, k]];
            }
            packed[i * (i + 1) / 2 + j] = sum;
        }
    }
}

fn packed(packing: impl Fn(&mut [f32], &Array2<f32>), n: usize, length: usize) -> Vec<f32> {
    let mut packed = vec![1.0; length];
    packing(&mut packed, &random_array(1, (n, n)));
    packed
}

#[test]
fn the_rows_of_a_packed_triangle_are_parallel() {
    let packings: [Packing; _] = [lower, upper, by_columns, condensed, with_a_cursor, by_slices, gram];
    // The sum of `gram` keeps its order.
    with_loops_in_order(1, || {
        for (number, packing) in packings.into_iter().enumerate() {
            for n in [3, sized(41, 1003)] {
                compare(format_args!("packing {number} of {n}"), || packed(packing, n, triangle(n)));
            }
        }
    });
}

#[offload]
fn with_longer_rows(packed: &mut [f32], a: &Array2<f32>, more: usize) {
    #[acc(parallel)]
    for i in 0..a.nrows() {
        for j in 0..i + more {
            packed[i * (i + 1) / 2 + j] += a[[i, 0]];
        }
    }
}

#[test]
fn rows_that_reach_into_the_next_are_a_race() {
    for (more, expect) in [(0, Expect::Device), (1, Expect::Device), (2, Expect::Host)] {
        compare_with(expect, format_args!("{more} more"), || packed(|to, a| with_longer_rows(to, a, more), 9, 50));
    }
}
