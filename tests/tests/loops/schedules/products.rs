//! Inner loops whose loads a row or a column of iterations shares.

use accel_runtime::offload;
use accel_tests::{compare, random_array, random_vec, sized};
use ndarray::{Array2, Array3, ShapeBuilder};
use num_traits::Float;

use super::reporting;

const TILES: &str = "each thread runs 4 x 4 iterations, and a block shares";
/// Rows, columns and steps: on, before and after the edges of a block of 64 and a buffer of 16.
const SIZES: [(usize, usize, usize); 5] = [(128, 128, 16), (97, 129, 17), (127, 75, 15), (24, 390, 8), (193, 63, 33)];

#[offload]
fn product<T: Float + accel_runtime::Element>(c: &mut Array2<T>, a: &Array2<T>, b: &Array2<T>) {
    let ((n, m), zero) = (c.dim(), T::zero());
    #[acc(parallel)]
    for i in 0..n {
        for j in 0..m {
            let mut sum = zero;
            for k in 0..a.ncols() {
                sum = sum + a[[i, k]] * b[[k, j]];
            }
            c[[i, j]] = sum;
        }
    }
}

#[test]
fn matrices_in_each_order_of_their_axes() {
    reporting(&[TILES], || {
        for (case, (n, m, steps)) in SIZES.into_iter().enumerate() {
            let [c, a, b] =
                [(0, (n, m)), (1, (n, steps)), (2, (steps, m))].map(|(bit, shape)| shape.set_f(case >> bit & 1 == 1));
            compare(format!("{n} x {m} x {steps}"), || {
                let (mut single, mut double) = (Array2::<f32>::zeros(c), Array2::<f64>::zeros(c));
                product(&mut single, &random_array(1, a), &random_array(2, b));
                product(&mut double, &random_array(3, a), &random_array(4, b));
                (single, double)
            });
        }
    });
}

#[offload]
fn batches(c: &mut Array3<u32>, a: &Array3<u8>, b: &Array2<u16>) {
    let (count, n, m) = c.dim();
    #[acc(parallel)]
    for batch in 0..count {
        for i in 1..n {
            for j in 0..m {
                c[[batch, i, j]] = (0..b.nrows()).map(|k| u32::from(a[[batch, i, k]]) * u32::from(b[[k, j]])).sum();
            }
        }
    }
}

#[test]
fn enough_blocks_get_larger_tiles() {
    reporting(&["each thread runs 8 x 8 iterations"], || {
        let (count, n, m, steps) = sized((200, 66, 65, 9), (50, 300, 131, 41));
        compare("batches", || {
            let mut c = Array3::zeros((count, n, m));
            batches(&mut c, &random_array(1, (count, n, steps)), &random_array(2, (steps, m)));
            c
        });
    });
}

#[offload]
fn update_by_rows(c: &mut [f64], a: &[f64], b: &[f64], (n, m, steps): (usize, usize, usize), alpha: f64) {
    #[acc(parallel)]
    for i in 0..n {
        for j in 0..m {
            c[i * m + j] *= 0.5;
        }
        for k in (0..steps).rev() {
            let factor = alpha * a[i * steps + k];
            for j in 0..m {
                c[i * m + j] += factor * b[k * m + j];
            }
        }
    }
}

#[test]
fn loops_are_interchanged_and_flat_indices_serve() {
    reporting(&["its loops are interchanged", TILES], || {
        for sizes @ (n, m, steps) in SIZES.into_iter().chain([(200, 200, 0), (3, 3000, 2)]) {
            compare(format!("{sizes:?}"), || {
                let mut c = random_vec(1, n * m);
                update_by_rows(&mut c, &random_vec(2, n * steps), &random_vec(3, steps * m), sizes, 1.5);
                c
            });
        }
    });
}

#[offload]
fn shifting_rows(c: &mut Array2<i64>, rounds: usize, lag: usize) {
    let m = c.ncols() - lag;
    #[acc(parallel)]
    for i in 0..c.nrows() {
        for round in 0..rounds {
            for j in 0..m {
                c[[i, j + lag]] = c[[i, j]].wrapping_mul(3) ^ round as i64;
            }
        }
    }
}

#[test]
fn loops_keep_their_order_where_the_columns_meet() {
    reporting(&["its loops are interchanged", "line"], || {
        for lag in [0, 1, 60] {
            compare(format!("lag {lag}"), || {
                let mut c = random_array(1, (40, 100));
                shifting_rows(&mut c, 20, lag);
                c
            });
        }
    });
}

#[offload]
fn shortest_paths(
    length: &mut Array2<f32>,
    via: &mut Array2<u16>,
    from: &Array2<f32>,
    to: &Array2<f32>,
    toll: &[f32],
) -> u64 {
    let ((n, m), mut improved) = (length.dim(), 0);
    #[acc(parallel)]
    for i in 0..n {
        let start = toll[i];
        for j in 0..m {
            let (mut best, mut at) = (length[[i, j]], u16::MAX);
            for k in 2..=from.ncols() - 1 {
                let through = (start + from[[i, k]]).abs() + to[[j, k]] * toll[k];
                if through < best {
                    (best, at) = (through, k as u16);
                }
            }
            if at != u16::MAX {
                (length[[i, j]], via[[i, j]]) = (best, at);
                improved += 1;
            }
        }
    }
    improved
}

#[test]
fn any_operators_with_branches_and_a_reduction() {
    reporting(&[TILES], || {
        for (n, m, steps) in SIZES {
            compare(format!("{n} x {m} x {steps}"), || {
                let (mut length, mut via) = (random_array(1, (n, m)), Array2::zeros((n, m)));
                let [from, to] = [(2, n), (3, m)].map(|(seed, rows)| random_array(seed, (rows, steps + 2)));
                let improved = shortest_paths(&mut length, &mut via, &from, &to, &random_vec(4, 200));
                (length, via, improved)
            });
        }
    });
}

#[offload]
fn in_place(c: &mut Array2<f32>, a: &Array2<f32>) {
    let n = c.nrows();
    #[acc(parallel)]
    for i in 0..n {
        for j in 0..n {
            for k in 0..a.ncols() {
                c[[i, j]] -= a[[i, k]] * a[[j, k]];
            }
        }
    }
}

#[test]
fn a_sum_in_an_array_moves_to_a_variable() {
    reporting(&["keeps an element in a variable", TILES], || {
        for (n, steps) in [(100, 9), (97, 97), (130, 0)] {
            compare(format!("{n} x {steps}"), || {
                let mut c = random_array(1, (n, n));
                in_place(&mut c, &random_array(2, (n, steps)));
                c
            });
        }
    });
}

#[offload]
fn by_one_index(c: &mut [f32], a: &[f32], b: &[f32], m: usize, steps: usize) {
    #[acc(parallel)]
    for (at, c) in c.iter_mut().enumerate() {
        *c = (0..steps).map(|k| a[at / m * steps + k] * b[k * m + at % m]).sum();
    }
}

#[test]
fn one_loop_that_divides_to_find_its_row_and_column() {
    reporting(&[TILES], || {
        for cells in [97 * 129, 97 * 129 - 5] {
            compare(format!("{cells} cells"), || {
                let mut c = vec![0.0; cells];
                by_one_index(&mut c, &random_vec(1, 97 * 17), &random_vec(2, 17 * 129), 129, 17);
                c
            });
        }
    });
}

#[offload]
fn by_slices(c: &mut Array2<f64>, a: &[f64], b: &[f64], steps: usize) {
    #[acc(parallel)]
    for i in 1..c.nrows() {
        let row = &a[i * steps..(i + 1) * steps];
        for j in 0..c.ncols() {
            c[[i, j]] = row.iter().zip(&b[j * steps..(j + 1) * steps]).map(|(a, b)| a * b).sum();
        }
    }
}

#[test]
fn rows_that_are_slices() {
    reporting(&[TILES], || {
        compare("slices", || {
            let mut c = Array2::zeros((97, 129));
            by_slices(&mut c, &random_vec(1, 97 * 17), &random_vec(2, 129 * 17), 17);
            c
        });
    });
}
