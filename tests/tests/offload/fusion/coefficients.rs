//! A pass may read coefficients from tables, and from arrays that lack some of its axes.

use std::mem::swap;

use accel_runtime::{Element, Present, offload};
use accel_tests::{Expect, Random, Same, compare_fused, compare_with, random_array, random_vec, sized};
use ndarray::{Array1, Array2, Array3, ArrayView1, ShapeBuilder};
use num_traits::Float;

use super::grids;

#[offload]
fn convolve(a: &mut Array2<f32>, b: &mut Array2<f32>, weights: &mut Array2<f32>, period: usize) {
    let (n, m) = a.dim();
    for step in 1..=12 {
        #[acc(parallel)]
        for i in 1..n - 1 {
            for j in 1..m - 1 {
                let mut sum = 0.0;
                for p in 0..3 {
                    for q in 0..3 {
                        sum += weights[[p, q]] * a[[i + p - 1, j + q - 1]];
                    }
                }
                b[[i, j]] = sum;
            }
        }
        swap(a, b);
        if step % period == 0 {
            #[acc(parallel)]
            for p in 0..3 {
                for q in 0..3 {
                    weights[[p, q]] = 0.25 * a[[p + 1, q + 2]];
                }
            }
        }
    }
}

#[test]
fn a_table_may_have_the_rank_of_the_grids_and_may_change() {
    for (grids, period) in grids().flat_map(|grids| [2, 3, 99].map(|period| (grids.clone(), period))) {
        compare_fused(format_args!("{:?}, period {period}", grids[0].dim()), || {
            let ([mut a, mut b], mut weights) = (grids.clone(), random_array(3, (3, 3)));
            convolve(&mut a, &mut b, &mut weights, period);
            (a, b, weights)
        });
    }
}

#[offload]
fn stretched<T: Float + Element>(a: &mut Array2<T>, b: &mut Array2<T>, down: &[T], across: &Array1<T>) {
    let (n, m) = a.dim();
    for _ in 0..7 {
        #[acc(parallel)]
        for i in 1..n - 1 {
            for j in 1..m - 1 {
                let vertical = down[i - 1] * a[[i - 1, j]] + down[i] * a[[i + 1, j]];
                b[[i, j]] = vertical + across[j - 1] * a[[i, j - 1]] + across[j + 2] * a[[i, j + 1]];
            }
        }
        #[acc(parallel)]
        for j in 0..m {
            b[[0, j]] = across[j];
        }
        #[acc(parallel)]
        for i in 1..n {
            b[[i, m - 1]] = down[i - 1];
        }
        swap(a, b);
    }
}

fn check_stretched<T: Float + Element + Random + Same>() {
    for grids in grids::<T>() {
        let (n, m) = grids[0].dim();
        compare_fused(format_args!("{n} x {m}"), || {
            let [mut a, mut b] = grids.clone();
            stretched(&mut a, &mut b, &random_vec(3, n - 1), &random_array(4, m + 1));
            (a, b)
        });
    }
}

#[test]
fn coefficients_and_borders_may_vary_along_one_axis() {
    check_stretched::<f32>();
    check_stretched::<f64>();
}

#[offload]
fn layered(a: &mut Array3<f32>, b: &mut Array3<f32>, [ij, jk, ik]: [&Array2<f32>; 3], rows: &[f64], columns: &[u8]) {
    let (l, n, m) = a.dim();
    for _ in 0..2 {
        #[acc(parallel)]
        for i in 1..l {
            for j in 0..n - 1 {
                for k in 1..m {
                    b[[i, j, k]] = ij[[i - 1, j + 1]] * a[[i - 1, j, k]] + rows[j + 1] as f32 * a[[i, j + 1, k - 1]];
                }
            }
        }
        #[acc(parallel)]
        for i in 0..l {
            for j in 1..n {
                for k in 0..m {
                    a[[i, j, k]] = jk[[j - 1, k]] * b[[i, j - 1, k]] + ik[[i, k]] * columns[k] as f32;
                }
            }
        }
    }
}

#[test]
fn a_3d_stencil_may_read_planes_and_lines() {
    let shape @ (l, n, m) = sized((6, 70, 140), (50, 150, 301));
    // A pass needs a plane's columns to be adjacent, if it has any.
    for (transposed, expect) in [(3, Expect::Fused), (0, Expect::Fused), (1, Expect::Device), (2, Expect::Device)] {
        let planes = [0, 1, 2].map(|plane| random_array(3, [(l, n), (n, m), (l, m)][plane].set_f(plane == transposed)));
        compare_with(expect, format_args!("plane {transposed} is transposed"), || {
            let (mut a, mut b) = (random_array(1, shape), random_array(2, shape));
            layered(&mut a, &mut b, planes.each_ref(), &random_vec(4, n), &random_vec(5, m));
            (a, b)
        });
    }
}

#[offload]
fn by_turns(a: &mut Array2<f32>, b: &mut Array2<f32>, tables: &mut [Present<Array2<f32>>; 2], rows: &[usize]) {
    let ((n, m), [table, other]) = (a.dim(), tables);
    for &row in rows {
        #[acc(parallel)]
        for i in 1..n {
            for j in 0..m {
                b[[i, j]] = table[[row, 1]] * a[[i - 1, j]];
            }
        }
        swap(a, b);
        swap(table, other);
    }
}

#[test]
fn stages_of_one_nest_may_read_other_tables_or_other_elements() {
    for rows in [[0; 6], [0, 0, 1, 1, 2, 2]] {
        compare_fused(format_args!("{rows:?}"), || {
            let (mut a, mut b) = (random_array(1, (9, 11)), random_array(2, (9, 11)));
            by_turns(&mut a, &mut b, &mut [3, 4].map(|seed| random_array(seed, (3, 2)).into()), &rows);
            (a, b)
        });
    }
}

#[offload]
fn upwind(a: &mut Vec<u32>, b: &mut Vec<u32>, of_row: &[u32], m: usize, distance: usize, steps: usize) {
    for _ in 0..steps {
        #[acc(parallel)]
        for i in 0..of_row.len() {
            for j in 0..m {
                b[i * m + j] = of_row[i] ^ if j >= distance { a[i * m + j - distance].rotate_left(3) } else { 0 };
            }
        }
        swap(a, b);
    }
}

/// Where vectors are short, a halo need not be a whole number of threads wide.
#[test]
fn a_thread_that_starts_before_its_row_gets_the_coefficient_of_that_row() {
    for m in [141, 142] {
        for (distance, steps) in [(1, 9), (2, 5), (3, 3), (7, 2)] {
            compare_fused(format_args!("{m} columns, {steps} steps of {distance}"), || {
                let [mut a, mut b] = [1, 2].map(|seed| random_vec(seed, 4 * m));
                upwind(&mut a, &mut b, &random_vec(3, 4), m, distance, steps);
                (a, b)
            });
        }
    }
}

#[offload]
fn shift_pairs(a: &[[u32; 2]], b: &mut [[u32; 2]], everywhere: ArrayView1<u32>) {
    #[acc(parallel)]
    for i in 0..a.len() {
        b[i] = [a[i][1] ^ everywhere[i], if i > 0 { a[i - 1][0] } else { 0 }];
    }
    #[acc(parallel)]
    for pair in b.iter_mut() {
        pair[1] ^= pair[0];
    }
}

#[test]
fn a_thread_that_starts_before_a_line_gets_a_broadcast_element() {
    compare_fused("90 pairs", || {
        let [a, mut b] = [1, 2].map(|seed| random_vec(seed, 180).as_chunks().0.to_vec());
        shift_pairs(&a, &mut b, Array1::from_elem(1, 0x5555).broadcast(90).unwrap());
        b
    });
}
