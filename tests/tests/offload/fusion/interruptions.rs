//! A nest that cannot join a pass keeps its place between those that can.

use std::mem::swap;

use accel_runtime::offload;
use accel_tests::{compare_fused, random_array, random_vec, sized};
use ndarray::Array2;

#[offload]
fn with_interruptions(a: &mut Array2<f32>, b: &mut Array2<f32>, weights: &mut [f32]) {
    let n = a.nrows();
    for _ in 0..3 {
        #[acc(parallel)]
        for i in 0..n {
            for j in 1..n {
                b[[i, j]] = weights[1] * a[[i, j - 1]];
            }
        }
        #[acc(parallel)]
        for i in 1..n {
            for j in 0..n {
                a[[i, j]] += b[[i - 1, j]];
            }
        }
        #[acc(parallel)]
        for k in 0..2 {
            weights[k] += a[[k + 2, 3]];
        }
        #[acc(parallel)]
        for i in 0..n {
            for j in 0..n {
                b[[i, j]] = a[[j, i]];
            }
        }
    }
}

#[test]
fn nests_that_are_no_stencils_keep_their_place_in_a_chain() {
    let n = sized(23, 517);
    compare_fused("a table update and a transpose", || {
        let (mut a, mut b, mut weights) = (random_array(1, (n, n)), random_array(2, (n, n)), random_vec(3, 2));
        with_interruptions(&mut a, &mut b, &mut weights);
        (a, b, weights)
    });
}

/// The first two nests fuse, and the others must not.
#[offload]
fn with_misfits(a: &mut Array2<f32>, b: &mut Array2<f32>, edge: &mut [f32], far: usize) {
    let (n, m) = a.dim();
    for _ in 0..3 {
        for _ in 0..2 {
            #[acc(parallel)]
            for i in 1..n {
                for j in 0..m {
                    b[[i, j]] = a[[i - 1, j]];
                }
            }
            swap(a, b);
        }
        #[acc(parallel)]
        for i in 1..n {
            for j in 0..m {
                b[[i, j]] = a[[i - 1, j]] * if j + far < edge.len() { edge[far] } else { 0.5 };
            }
        }
        swap(a, b);
        #[acc(parallel)]
        for j in 0..m {
            a[[3, j]] += 1.0;
            edge[j] += a[[3, j]];
        }
    }
}

#[test]
fn a_pass_neither_writes_a_line_nor_reads_beyond_a_table() {
    compare_fused("a far element", || {
        let (mut a, mut b, mut edge) = (random_array(1, (9, 11)), random_array(2, (9, 11)), random_vec(3, 11));
        with_misfits(&mut a, &mut b, &mut edge, 1 << 40);
        (a, b, edge)
    });
}
