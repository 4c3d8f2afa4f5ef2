//! Periodic, clamped and mirrored stencils fuse, however their indices are spelt.

use std::mem::swap;

use accel_runtime::{Fusion, offload};
use accel_tests::{compare, compare_fused, counted, device, on_gpu, random_array, random_vec, sized};
use ndarray::{Array2, Array3, ShapeBuilder};

/// Defines a time loop whose stencil has these neighbours of `$x` on an axis of `$n` cells, and tests it.
macro_rules! spellings {
    ($($name:ident: |$x:ident, $n:ident| $before:expr, $after:expr;)*) => {$(
        #[test]
        fn $name() {
            #[offload]
            fn steps(a: &mut Array2<u32>, b: &mut Array2<u32>) {
                let (rows, columns) = a.dim();
                for _ in 0..4 {
                    #[acc(parallel)]
                    for i in 0..rows {
                        for j in 0..columns {
                            let (up, down) = { let ($x, $n) = (i, rows); ($before, $after) };
                            let (left, right) = { let ($x, $n) = (j, columns); ($before, $after) };
                            b[[i, j]] = (a[[up, j]] >> 1) ^ (a[[down, left]] << 1) ^ a[[i, right]] ^ (i + 2 * j) as u32;
                        }
                    }
                    swap(a, b);
                }
            }
            for shape in [(8, 8).set_f(false), (16, 256).set_f(false), (32, 16).set_f(true)] {
                let work = || {
                    let [mut a, mut b] = [1, 2].map(|seed| random_array(seed, shape));
                    steps(&mut a, &mut b);
                    (a, b)
                };
                compare_fused(format_args!("{shape:?}"), work);
                let Some(_device) = device() else { continue };
                let (_, counts) = counted(|| on_gpu(Fusion::Always, work));
                assert!(counts.kernel_launches < counts.device_nests, "no pass took two steps: {counts:?}");
            }
        }
    )*};
}

spellings! {
    remainders: |x, n| (x + n - 1) % n, (x + 1) % n;
    euclidean_remainders: |x, n| (x as isize - 2).rem_euclid(n as isize) as usize, (x + 3).rem_euclid(n);
    narrow_remainders: |x, n| ((x as i32 - 1 + n as i32) % n as i32) as usize, ((x as u32 + 1) % n as u32) as usize;
    masks: |x, n| x.wrapping_sub(1) & (n - 1), (x + 1) & (n - 1);
    periodic_branches: |x, n| if x == 0 { n - 1 } else { x - 1 }, if x + 1 < n { x + 1 } else { 0 };
    saturation: |x, n| x.saturating_sub(1), (x + 1).min(n - 1);
    clamps: |x, n| (x as isize - 2).clamp(0, n as isize - 1) as usize, (x as i32 + 3).clamp(0, n as i32 - 1) as usize;
    clamping_branches: |x, n| if x > 0 { x - 1 } else { x }, if x == n - 1 { n - 1 } else { x + 1 };
    mirrors: |x, n| x.abs_diff(2), if x + 1 == n { n - 2 } else { x + 1 };
    periodic_before_and_clamped_after: |x, n| (x + n - 2) % n, (x + 1).min(n - 1);
}

/// Periodic rows and columns, and then clamped ones in a smaller box.
#[offload]
fn both_kinds(a: &mut Array2<f64>, b: &mut Array2<f64>, line: &[f64], steps: usize) {
    let (n, m) = a.dim();
    for _ in 0..steps {
        #[acc(parallel)]
        for i in 0..n {
            for j in 0..m {
                let north = if i == 0 { a[[n - 1, j]] } else { a[[i - 1, j]] };
                b[[i, j]] = north - 0.5 * a[[(i + 1) % n, (j + m - 1) % m]] + a[[i, (j + 1) % m]] * line[(j + 1) % m];
            }
        }
        #[acc(parallel)]
        for i in 1..n {
            for j in 0..m - 1 {
                a[[i, j]] = 0.25 * (b[[(i - 1).max(1), j.saturating_sub(1)]] + b[[(i + 1).min(n - 1), j + 1]]);
            }
        }
    }
}

#[test]
fn every_remainder_of_a_tile_meets_the_other_end() {
    let wide = (4..=sized(70, 300)).chain(125..=131).map(|m| (5, m));
    for shape in wide.chain((4..=sized(36, 200)).map(|n| (n, 5))).chain([sized((45, 270), (1031, 1543))]) {
        compare_fused(format_args!("{shape:?}"), || {
            let [mut a, mut b] = [1, 2].map(|seed| random_array(seed, shape));
            both_kinds(&mut a, &mut b, &random_vec(3, shape.1), 2);
            (a, b)
        });
    }
}

#[test]
fn a_period_may_be_shorter_than_the_stencil_is_deep() {
    for shape in [(1, 2), (2, 2), (2, 3), (3, 2), (3, 3), (2, 40), (40, 2)] {
        compare(format_args!("{shape:?}"), || {
            let [mut a, mut b] = [1, 2].map(|seed| random_array(seed, shape));
            both_kinds(&mut a, &mut b, &random_vec(3, shape.1), 6);
            (a, b)
        });
    }
}

#[test]
fn a_line_may_be_longer_than_the_period() {
    compare("two more", || {
        let [mut a, mut b] = [1, 2].map(|seed| random_array(seed, (9, 20)));
        both_kinds(&mut a, &mut b, &random_vec(3, 22), 3);
        (a, b)
    });
}

#[offload]
fn blur(b: &mut Array2<f32>, a: &Array2<f32>, filter: &Array2<f32>) {
    let (n, m) = a.dim();
    #[acc(parallel)]
    for i in 0..n {
        for j in 0..m {
            let mut sum = 0.0;
            for di in 0..5 {
                for dj in 0..5 {
                    let (row, column) = ((i + di).saturating_sub(2).min(n - 1), (j + dj).clamp(2, m + 1) - 2);
                    sum += filter[[di, dj]] * a[[row, column]];
                }
            }
            b[[i, j]] = sum;
        }
    }
}

#[test]
fn one_launch_of_a_clamped_filter_gets_a_pass() {
    for shape in [(5, 5), (6, 29), sized((40, 270), (1031, 1543))] {
        compare_fused(format_args!("{shape:?}"), || {
            let mut b = random_array(1, shape);
            blur(&mut b, &random_array(2, shape), &random_array(3, (5, 5)));
            b
        });
    }
}

#[offload]
fn torus(a: &mut Array3<f32>, b: &mut Array3<f32>) {
    let (n, m, l) = a.dim();
    for _ in 0..2 {
        #[acc(parallel)]
        for i in 0..n {
            for j in 0..m {
                for k in 0..l {
                    b[[i, j, k]] = a[[(i + 1) % n, j, (k + l - 1) % l]] - a[[(i + n - 1) % n, (j + 1) % m, k]]
                        + 0.5 * a[[i, (j + m - 1) % m, (k + 1) % l]];
                }
            }
        }
        swap(a, b);
    }
}

#[offload]
fn walls(a: &mut Array3<f32>, b: &mut Array3<f32>) {
    let (n, m, l) = a.dim();
    for _ in 0..2 {
        #[acc(parallel)]
        for i in 0..n {
            for j in 0..m {
                for k in 0..l {
                    b[[i, j, k]] = a[[(i + 1).min(n - 1), j.saturating_sub(1), k.saturating_sub(1)]]
                        - a[[i.saturating_sub(1), (j + 1).min(m - 1), (k + 1).min(l - 1)]];
                }
            }
        }
        swap(a, b);
    }
}

#[test]
fn all_three_axes_may_be_periodic_or_clamped() {
    let large = [sized((7, 88, 250), (130, 200, 421)), sized((6, 90, 251), (99, 99, 512))];
    for shape in [(3, 3, 3), (4, 29, 6), (3, 33, 8), (3, 4, 120), (3, 4, 127), (3, 4, 130)].into_iter().chain(large) {
        for (name, steps) in [("torus", torus as fn(&mut _, &mut _)), ("walls", walls)] {
            compare_fused(format_args!("{name} of {shape:?}"), || {
                let [mut a, mut b] = [1, 2].map(|seed| random_array(seed, shape));
                steps(&mut a, &mut b);
                (a, b)
            });
        }
    }
}

#[offload]
fn flat_torus(a: &mut Vec<u8>, b: &mut Vec<u8>, n: usize, m: usize) {
    for _ in 0..4 {
        #[acc(parallel)]
        for i in 0..n {
            for j in 0..m {
                let mut around = 0;
                for di in [n - 1, 0, 1] {
                    for dj in [m - 1, 0, 1] {
                        around += a[(i + di) % n * m + (j + dj) % m] & 7;
                    }
                }
                b[i * m + j] = around ^ a[i * m + j];
            }
        }
        swap(a, b);
    }
}

#[test]
fn a_flat_index_may_be_periodic() {
    for (n, m) in [(4, 5), (9, 34), (20, 140), (13, 267)] {
        compare_fused(format_args!("{n} x {m}"), || {
            let [mut a, mut b] = [1, 2].map(|seed| random_vec(seed, n * m));
            flat_torus(&mut a, &mut b, n, m);
            (a, b)
        });
    }
}

#[test]
fn a_period_that_is_not_the_length_of_the_axis_gives_the_serial_result() {
    for (n, m) in [(4, 5), (20, 34)] {
        compare(format_args!("{n} x {m}"), || {
            let [mut a, mut b] = [1, 2].map(|seed| random_vec(seed, (n + 2) * m));
            flat_torus(&mut a, &mut b, n, m);
            (a, b)
        });
    }
}
