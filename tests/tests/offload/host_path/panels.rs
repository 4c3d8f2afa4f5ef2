//! A pass takes long rows a panel at a time where that is sound, and whole elsewhere.

use accel_runtime::offload;
use accel_tests::{Child, random_array, random_vec};
use kernels::heat_3d;
use ndarray::{Array2, ArrayRef2, s};

use super::passes;

const N: usize = 60;
const M: usize = 47;

fn grids() -> [Array2<f64>; 2] {
    [1, 2].map(|seed| random_array(seed, (N, M)))
}

fn fused<A: accel_tests::Same>(make: impl Fn() -> A, work: impl Fn(&mut A)) {
    let program = || {
        let mut arrays = make();
        work(&mut arrays);
        arrays
    };
    assert_eq!(passes(program), 1);
}

/// Runs the programs, and asserts for each function whether its pass had panels.
#[track_caller]
fn assert_panels(expected: bool, functions: &[&str], programs: impl FnOnce()) {
    let Some(report) = Child::new().env("ACC_INFO", 1).run(programs) else { return };
    for function in functions {
        let line = report.lines().find(|line| line.contains("fused ") && line.contains(function));
        assert_eq!(line.map(|line| line.ends_with("3 panels")), Some(expected), "{function} in {report}");
    }
}

/// Each nest has bounds and a reach of its own, and would show an iteration that ran twice.
#[offload]
fn lopsided(u: &mut ArrayRef2<f64>, v: &mut ArrayRef2<f64>, weights: &[f64]) {
    let (n, m) = u.dim();
    for _ in 0..3 {
        #[acc(parallel)]
        for i in 1..n {
            let weight = weights[i];
            for j in 0..m - 3 {
                v[[i, j]] += weight * u[[i - 1, j + 3]] - weights[j] * u[[i, j]];
            }
        }
        #[acc(parallel)]
        for i in 0..n - 1 {
            for j in 2..m as i32 {
                u[[i, j as usize]] -= 0.5 * v[[i + 1, (j - 2) as usize]];
            }
        }
    }
}

#[offload]
fn flat(u: &mut [f64], v: &mut [f64]) {
    for _ in 0..3 {
        #[acc(parallel)]
        for i in 1..N - 1 {
            for j in 1..M - 1 {
                let k = i * M + j;
                v[k] += u[k - M + 1] - u[k + M - 1];
            }
        }
        #[acc(parallel)]
        for i in 0..N {
            for j in 0..M - 2 {
                u[i * M + j] += 0.5 * v[i * M + j + 2];
            }
        }
    }
}

#[offload]
fn clamped(u: &mut Array2<f64>, v: &mut Array2<f64>) {
    let (n, m) = u.dim();
    for _ in 0..5 {
        #[acc(parallel)]
        for i in 0..n {
            for j in 0..m {
                v[[i, j]] += u[[(i + 1) % n, (j + 2).min(m - 1)]] - u[[i.saturating_sub(1), j.saturating_sub(1)]];
            }
        }
        std::mem::swap(u, v);
    }
}

#[test]
fn stencils_of_any_reach_and_spelling_have_panels() {
    assert_panels(true, &["lopsided", "flat", "clamped", "heat_3d"], || {
        let weights = random_vec(3, N);
        fused(grids, |[u, v]| lopsided(u, v, &weights));
        fused(grids, |[u, v]| lopsided(&mut u.slice_mut(s![.., 5..]), &mut v.slice_mut(s![.., ..M - 5]), &weights));
        fused(grids, |[u, v]| lopsided(&mut u.slice_mut(s![.., ..;2]), &mut v.slice_mut(s![.., ..;-2]), &weights));
        fused(|| [1, 2].map(|seed| random_array(seed, (24, 800))), |[u, v]| clamped(u, v));
        fused(|| [1, 2].map(|seed| random_vec(seed, N * M)), |[u, v]| flat(u, v));
        fused(grids, |[u, v]| clamped(u, v));
        fused(|| [1, 2].map(|seed| random_array(seed, (40, 25, 4))), |[a, b]| heat_3d(a, b, 2));
    });
}

/// A second panel would read the first cell after the first panel has changed it.
#[offload]
fn scaled_by_the_first_cell(u: &mut Array2<f64>) {
    for _ in 0..3 {
        #[acc(parallel)]
        for i in 0..N {
            let first = u[[i, 0]];
            for j in 0..M {
                u[[i, j]] += first;
            }
        }
    }
}

#[offload]
fn running_sums(u: &mut Array2<f64>) {
    for _ in 0..3 {
        #[acc(parallel)]
        for i in 0..N {
            let mut sum = 0.0;
            for j in 0..M {
                sum += u[[i, j]];
                u[[i, j]] = 0.01 * sum;
            }
        }
    }
}

/// The end of each row reads the start of the next.
#[offload]
fn helical(u: &mut [f64], v: &mut [f64]) {
    for _ in 0..3 {
        #[acc(parallel)]
        for i in 0..N - 1 {
            for j in 0..M {
                v[i * M + j] += u[i * M + j + 1];
            }
        }
        #[acc(parallel)]
        for i in 1..N {
            for j in 0..M {
                u[i * M + j] -= 0.5 * v[i * M + j - 1];
            }
        }
    }
}

#[offload]
fn with_two_row_lengths(u: &mut [f64], v: &mut [f64]) {
    for m in [M, M - 7, M, M - 7] {
        #[acc(parallel)]
        for i in 0..N {
            for j in 0..m {
                u[i * m + j] = 0.5 * u[i * m + j] + v[i] + j as f64;
            }
        }
    }
}

/// The loop with the columns is not the one that the nest ends in, once that is found to do nothing.
#[offload]
fn ending_in_an_idle_loop(u: &mut Array2<f64>, m: usize) {
    for _ in 0..3 {
        #[acc(parallel)]
        for i in 0..N {
            for j in 0..m {
                u[[i, j]] += 1.0;
            }
            for k in 0..m {
                let _ = k;
            }
        }
    }
}

/// Cut into parts, it would lose what rustc makes of a loop with known ends.
#[offload]
fn testing_its_column(u: &mut Array2<f64>) {
    for _ in 0..3 {
        #[acc(parallel)]
        for i in 0..N {
            for j in 0..M {
                let next = j + 1;
                u[[i, j]] += if next == M { 1.0 } else { 2.0 };
            }
        }
    }
}

#[test]
fn rows_stay_whole_where_panels_would_be_wrong_or_slow() {
    let functions = ["its_column", "first_cell", "running_sums", "helical", "two_row_lengths", "idle_loop"];
    assert_panels(false, &functions, || {
        let lines = || [1, 2].map(|seed| random_vec(seed, N * M));
        fused(grids, |[u, _]| scaled_by_the_first_cell(u));
        fused(grids, |[u, _]| running_sums(u));
        fused(grids, |[u, _]| testing_its_column(u));
        fused(lines, |[u, v]| helical(u, v));
        fused(lines, |[u, v]| with_two_row_lengths(u, v));
        fused(grids, |[u, _]| ending_in_an_idle_loop(u, M));
    });
}
