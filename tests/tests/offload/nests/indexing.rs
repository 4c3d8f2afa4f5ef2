//! An index may be flattened, permuted, or read from another array.

use accel_runtime::offload;
use accel_tests::{compare, random_array, random_vec, sized};
use ndarray::{Array3, ArrayD, IxDyn};

#[offload]
fn transpose_flat(to: &mut [f32], from: &[f32], n: usize, m: usize) {
    #[acc(parallel, collapse(2))]
    for i in 0..n {
        for j in 0..m {
            to[j * n + i] = from[i * m + j];
        }
    }
}

#[test]
fn a_slice_can_be_indexed_as_a_matrix() {
    for (n, m) in [(1, 1), (1, 9), (9, 1), (7, 33), sized((65, 40), (1031, 1543))] {
        compare(format_args!("{n} x {m}"), || {
            let mut to = random_vec(1, n * m + 3);
            transpose_flat(&mut to, &random_vec(2, n * m), n, m);
            to
        });
    }
}

#[offload]
fn combine_ranks(cube: &mut Array3<f32>, plane: &ArrayD<f32>, line: &[f32]) {
    let (n, m, p) = cube.dim();
    #[acc(parallel, collapse(3))]
    for k in 0..p {
        for i in 0..n {
            for j in 0..m {
                cube[[i, j, k]] += plane[[k, i]] * line[j];
            }
        }
    }
}

#[test]
fn arrays_of_three_ranks_meet_in_loops_of_any_order() {
    let (n, m, p) = sized((6, 35, 9), (61, 135, 90));
    compare("an outer product", || {
        let mut cube = random_array(1, (n, m, p));
        combine_ranks(&mut cube, &random_array(2, IxDyn(&[p, n])), &random_vec(3, m));
        cube
    });
}

#[offload]
fn gather_positive(y: &mut [f64], x: &[f64], picks: &[u32]) {
    #[acc(parallel)]
    for i in 0..y.len() {
        let picked = x[picks[i] as usize % x.len()];
        if picked > 0.0 {
            y[i] = picked;
        }
    }
}

#[test]
fn a_conditional_store_of_a_gather_keeps_the_other_elements() {
    let length = sized(500, 1_000_003);
    compare("random picks", || {
        let mut y = random_vec(1, length);
        gather_positive(&mut y, &random_vec(2, length / 3), &random_vec(3, length));
        y
    });
}
