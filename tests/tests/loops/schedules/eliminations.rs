//! Inner loops that load the array which they write, at other indices.

use accel_runtime::offload;
use accel_tests::{compare, random_array, random_vec};
use ndarray::{Array2, ShapeBuilder};

use super::reporting;

#[offload]
fn factorise(a: &mut Array2<f64>, pivots: usize) {
    let (n, m) = a.dim();
    for k in 0..pivots {
        let pivot = a[[k, k]];
        #[acc(parallel)]
        for i in k + 1..n {
            a[[i, k]] /= pivot;
            for j in k + 1..m {
                a[[i, j]] -= a[[i, k]] * a[[k, j]];
            }
        }
    }
}

#[test]
fn a_row_is_updated_by_all_threads_after_its_multiplier_is_stored() {
    reporting(&["in any order"], || {
        for shape in [(4, 2100), (70, 129), (530, 36)].into_iter().flat_map(|it| [it.set_f(false), it.set_f(true)]) {
            compare(format!("{shape:?}"), || {
                let mut a = random_array(1, shape);
                factorise(&mut a, 2);
                a
            });
        }
    });
}

#[offload]
fn eliminate(a: &mut [f32], b: &mut [f32], m: usize, k: usize, from: usize) {
    #[acc(parallel)]
    for i in k + 1..b.len() {
        for j in from..m {
            a[i * m + j] -= a[i * m + k] * a[k * m + j];
        }
        b[i] -= a[i * m + k] * b[k];
    }
}

fn eliminated_from(column: usize) {
    compare(format!("from {column}"), || {
        let (mut a, mut b) = (random_vec(1, 40 * 600), random_vec(2, 40));
        eliminate(&mut a, &mut b, 600, 5, column);
        (a, b)
    });
}

#[test]
fn steps_that_the_sizes_keep_apart_are_shared_out() {
    reporting(&["in any order"], || eliminated_from(6));
}

#[test]
fn steps_keep_their_order_if_one_changes_the_multiplier() {
    reporting(&["each step depends on the last"], || [0, 5].into_iter().for_each(eliminated_from));
}
