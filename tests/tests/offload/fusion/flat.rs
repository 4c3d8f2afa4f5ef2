//! A 1D array that is indexed as a grid fuses as one.

use std::mem::swap;

use accel_runtime::offload;
use accel_tests::{compare, compare_fused, random_array, random_vec, sized};
use ndarray::Array2;

#[offload]
fn five_points(a: &mut Vec<f32>, b: &mut Vec<f32>, (n, m): (usize, usize), steps: usize) {
    for _ in 0..steps {
        #[acc(parallel)]
        for i in 1..n - 1 {
            for j in 1..m - 1 {
                b[i * m + j] = 0.2
                    * (a[i * m + j] + a[(i - 1) * m + j] + a[(i + 1) * m + j] + a[i * m + j - 1] + a[i * m + j + 1]);
            }
        }
        swap(a, b);
    }
}

#[test]
fn rows_may_have_any_length() {
    for m in (3..=12).chain(118..=sized(134, 520)).chain([250, 252, 253]) {
        compare_fused(format_args!("{m} columns"), || {
            let [mut a, mut b] = [1, 2].map(|seed| random_vec(seed, 14 * m));
            five_points(&mut a, &mut b, (14, m), 4);
            (a, b)
        });
    }
}

#[test]
fn elements_after_the_grid_are_kept() {
    for spare in [[1, 1], [39, 0], [40, 41], [0, 135]] {
        compare_fused(format_args!("{spare:?} more"), || {
            let [mut a, mut b] = [0, 1].map(|array| random_vec(array as u64, 12 * 40 + spare[array]));
            between_whole_updates(&mut a, &mut b, (12, 40));
            (a, b)
        });
    }
}

/// The ends of the arrays are current only on the device while the stencils run.
#[offload]
fn between_whole_updates(a: &mut [f32], b: &mut [f32], (n, m): (usize, usize)) {
    for _ in 0..2 {
        #[acc(parallel)]
        for x in a.iter_mut() {
            *x += 1.0;
        }
        #[acc(parallel)]
        for x in b.iter_mut() {
            *x *= 0.5;
        }
        #[acc(parallel)]
        for i in 1..n {
            for j in 0..m {
                b[i * m + j] -= a[i * m + j - m];
            }
        }
        #[acc(parallel)]
        for i in 0..n - 1 {
            for j in 0..m {
                a[i * m + j] += b[i * m + j + m];
            }
        }
    }
}

/// Each neighbour would be in another row where its condition fails.
#[offload]
fn guarded(a: &mut Vec<f64>, b: &mut Vec<f64>, weights: &Array2<f64>, steps: usize) {
    let (n, m) = weights.dim();
    for _ in 0..steps {
        #[acc(parallel)]
        for i in 0..n {
            for j in 0..m {
                let c = i * m + j;
                let west = if j > 0 { a[c - 1] } else { 0.0 };
                let east = if j + 1 < m { a[c + 1] } else { 1.0 };
                let north = if i > 0 { a[c - m] } else { a[c] };
                b[c] = weights[[i, j]] * (west - east) + north;
            }
        }
        swap(a, b);
        #[acc(parallel)]
        for i in 0..n {
            a[i * m] = a[i * m + 1];
        }
    }
}

#[test]
fn conditions_may_keep_neighbours_in_their_row() {
    for shape in [(9, 11), (5, 64), sized((21, 139), (1031, 1543)), (30, 150)] {
        compare_fused(format_args!("{shape:?}"), || {
            let [mut a, mut b] = [1, 2].map(|seed| random_vec(seed, shape.0 * shape.1));
            guarded(&mut a, &mut b, &random_array(3, shape), 3);
            (a, b)
        });
    }
}

#[offload]
fn solid(a: &mut Vec<f32>, b: &mut Vec<f32>, [n, m, l]: [usize; 3]) {
    for _ in 0..4 {
        #[acc(parallel)]
        for i in 1..n - 1 {
            for j in 1..m - 1 {
                for k in 1..l - 1 {
                    let c = (i * m + j) * l + k;
                    b[c] = a[c - m * l] - a[c + m * l] + 0.5 * (a[c - l] - a[c + l]) + a[c - 1] * a[c + 1];
                }
            }
        }
        swap(a, b);
    }
}

#[test]
fn a_flat_index_may_have_three_axes() {
    for shape in [[3, 3, 3], [5, 35, 6], [4, 5, 131], [4, 6, 132], sized([9, 66, 70], [100, 130, 270])] {
        compare_fused(format_args!("{shape:?}"), || {
            let [mut a, mut b] = [1, 2].map(|seed| random_vec(seed, shape.iter().product::<usize>() + 7));
            solid(&mut a, &mut b, shape);
            (a, b)
        });
    }
}

/// The fields of a staggered grid have rows of different lengths.
#[offload]
fn staggered(p: &mut [i32], u: &mut [i32], n: i32, m: i32) {
    for _ in 0..3 {
        #[acc(parallel)]
        for j in 1..m {
            for i in 0..n {
                u[(i * (m + 1) + j) as usize] ^= p[(i * m + j) as usize] >> 1 ^ p[(i * m + j - 1) as usize];
            }
        }
        #[acc(parallel)]
        for i in 0..n {
            for j in 0..m {
                p[(j + m * i) as usize] ^= u[(i * (m + 1) + j + 1) as usize] >> 2 ^ u[(i * (m + 1) + j) as usize];
            }
        }
    }
}

#[test]
fn each_array_has_its_own_rows() {
    for (n, m) in [(5, 7), (9, 128), (9, 259)] {
        compare_fused(format_args!("{n} x {m}"), || {
            let (mut p, mut u) = (random_vec(1, n * m), random_vec(2, n * (m + 1)));
            staggered(&mut p, &mut u, n as i32, m as i32);
            (p, u)
        });
    }
}

/// The first cell of a row reads the last of the row before.
#[offload]
fn helical(a: &mut Vec<f32>, b: &mut Vec<f32>, n: usize, m: usize) {
    for _ in 0..4 {
        #[acc(parallel)]
        for i in 1..n - 1 {
            for j in 0..m {
                b[i * m + j] = a[i * m + j - 1] - a[i * m + j + 1];
            }
        }
        swap(a, b);
    }
}

#[test]
fn a_neighbour_may_run_over_the_end_of_its_row() {
    compare("helical", || {
        let [mut a, mut b] = [1, 2].map(|seed| random_vec(seed, 9 * 20));
        helical(&mut a, &mut b, 9, 20);
        (a, b)
    });
}

#[offload]
fn two_cuts(a: &mut [f32], b: &mut [f32], [n, m]: [usize; 2]) {
    for [n, m] in [[n, m], [m, n], [m, n], [n, m]] {
        #[acc(parallel)]
        for i in 1..n {
            for j in 1..m {
                b[i * m + j] = a[(i - 1) * m + j - 1];
            }
        }
        #[acc(parallel)]
        for i in 1..n {
            for j in 1..m {
                a[i * m + j] -= b[(i - 1) * m + j];
            }
        }
    }
}

#[test]
fn nests_may_cut_one_array_into_different_rows() {
    compare_fused("12 x 20 and 20 x 12", || {
        let [mut a, mut b] = [1, 2].map(|seed| random_vec(seed, 240));
        two_cuts(&mut a, &mut b, [12, 20]);
        (a, b)
    });
}

#[offload]
fn by_one_loop(a: &mut Vec<f32>, b: &mut Vec<f32>, cells: std::ops::Range<usize>, m: usize) {
    let all = a.len();
    for _ in 0..2 {
        #[acc(parallel)]
        for c in cells.start..cells.end {
            if c % m > 0 && c % m < m - 1 {
                b[c] = 0.25 * (a[c - m] + a[c + m] + a[c - 1] + a[c + 1]);
            }
        }
        #[acc(parallel)]
        for c in 0..all {
            let (row, j) = (c - c % m, c % m);
            a[c] = b[(c + m) % all] - b[(c + all - m) % all] * b[row + (j + 1) % m];
        }
        swap(a, b);
    }
}

#[test]
fn one_loop_may_start_at_any_row_and_wrap_around_the_whole_array() {
    let run = |cells: std::ops::Range<usize>| {
        let [mut a, mut b] = [1, 2].map(|seed| random_vec(seed, 12 * 40));
        by_one_loop(&mut a, &mut b, cells, 40);
        (a, b)
    };
    compare_fused("inner rows", || run(40..440));
    compare_fused("a few rows", || run(120..200));
    compare("parts of rows", || (run(41..440), run(40..439)));
}
