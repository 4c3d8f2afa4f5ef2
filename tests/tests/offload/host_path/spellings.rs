//! Time loops of many spellings each run as one pass.

use std::mem::swap;

use accel_runtime::{Fusion, Present, Target, offload, with_fusion, with_target};
use accel_tests::{counted, random_array, random_vec};
use kernels::{fdtd_2d, heat_3d, jacobi_2d};
use ndarray::{Array2, ArrayRef2, Zip, s};

use super::passes;

const N: usize = 90;
const M: usize = 7;

fn grids<const COUNT: usize>() -> [Array2<f64>; COUNT] {
    std::array::from_fn(|seed| random_array(seed as u64, (N, M)))
}

fn lines() -> [Vec<f64>; 2] {
    [1, 2].map(|seed| random_vec(seed, N * M))
}

fn on<A>(mut arrays: A, work: impl Fn(&mut A)) -> A {
    work(&mut arrays);
    arrays
}

#[test]
fn the_sample_kernels_fuse() {
    assert_eq!(passes(|| on(grids(), |[a, b]| jacobi_2d(a, b, 4))), 1);
    assert_eq!(passes(|| on(grids(), |[ex, ey, hz]| fdtd_2d(ex, ey, hz, 4))), 1);
    assert_eq!(passes(|| on([1, 2].map(|seed| random_array(seed, (60, 4, 5))), |[a, b]| heat_3d(a, b, 3))), 1);
    assert_eq!(passes(|| on(grids(), |[a, b]| jacobi_2d(a, b, 33))), 3, "a pass has at most 32 launches");
}

#[offload]
fn torus_with_walls(u: &mut Array2<f64>, next: &mut Array2<f64>) {
    let (n, m) = u.dim();
    for step in 0..5 {
        let weight = 0.3 + step as f64 / 100.0;
        #[acc(parallel)]
        for i in 0..n {
            u[[i, 0]] *= 0.5;
        }
        #[acc(parallel)]
        for i in 0..n {
            for j in 1..u.ncols() {
                next[[i, j]] = weight * (u[[(i + n - 1) % n, j]] + u[[(i + 2) % n, j]] + u[[i, (j + 1) % m]]);
            }
        }
        #[acc(parallel)]
        for j in 0..m {
            next[[0, j]] = next[[1, j]];
            next[[n - 1, j]] = -next[[n - 2, j]];
        }
        swap(u, next);
    }
}

#[offload]
fn flat_with_copies(u: &mut [f64], next: &mut [f64], weights: [f64; 3]) {
    for _ in 0..5 {
        #[acc(parallel)]
        for (i, row) in next.chunks_mut(M).enumerate().skip(1).take(N - 2) {
            for j in 1..M - 1 {
                row[j] = weights[0] * u[(i - 1) * M + j] + weights[1] * u[i * M + j + 1] + weights[2] * u[(i + 1) * M];
            }
        }
        #[acc(parallel)]
        u.iter_mut().zip(next.iter()).for_each(|(old, new)| *old = *new);
    }
}

#[offload]
fn zipped(u: &mut ArrayRef2<f64>, next: &mut ArrayRef2<f64>) {
    for _ in 0..5 {
        #[acc(parallel)]
        Zip::from(next.slice_mut(s![1..N - 1, ..]))
            .and(u.slice(s![..N - 2, ..]))
            .and(u.slice(s![2.., ..]))
            .for_each(|new, up, down| *new = 0.5 * (up + down));
        #[acc(parallel)]
        for (old, new) in u.iter_mut().zip(next.iter()) {
            *old = 0.5 * (*old + new);
        }
    }
}

#[offload(routine)]
fn mean(u: &Array2<f64>, i: usize, j: usize) -> f64 {
    0.5 * (u[[i.saturating_sub(1), j]] + u[[(i + 1).min(u.nrows() - 1), j]])
}

#[offload]
fn step(next: &mut Array2<f64>, u: &Array2<f64>) {
    #[acc(parallel)]
    for i in 0..u.nrows() {
        for j in 0..u.ncols() {
            next[[i, j]] = mean(u, i, j);
        }
    }
}

#[offload]
fn by_calls(u: &mut Array2<f64>, next: &mut Array2<f64>) {
    for _ in 0..5 {
        step(next, u);
        swap(u, next);
    }
}

#[offload]
fn coarsen_and_refine(fine: &mut [f64], coarse: &mut [f64]) {
    for _ in 0..5 {
        #[acc(parallel)]
        for i in 1..fine.len() / 2 {
            coarse[i] = 0.0;
            for k in 2 * i - 1..2 * i + 2 {
                coarse[i] += fine[k] / 3.0;
            }
        }
        #[acc(parallel)]
        for i in 0..fine.len() / 2 - 1 {
            fine[2 * i + 1] = 0.5 * (coarse[i] + coarse[i + 1]);
        }
    }
}

#[test]
fn other_spellings_fuse() {
    assert_eq!(passes(|| on(grids(), |[u, next]| torus_with_walls(u, next))), 1);
    assert_eq!(passes(|| on(lines(), |[u, next]| flat_with_copies(u, next, [0.2, 0.3, 0.5]))), 1);
    assert_eq!(passes(|| on(grids(), |[u, next]| zipped(u, next))), 1);
    assert_eq!(passes(|| on(grids(), |[u, next]| by_calls(u, next))), 1);
    assert_eq!(passes(|| on(lines(), |[fine, coarse]| coarsen_and_refine(fine, coarse))), 1);
}

#[test]
fn presents_fuse_across_calls_and_swaps_of_unmarked_code() {
    let solve = || {
        let [mut a, mut b] = grids().map(Present::new);
        for _ in 0..3 {
            jacobi_2d(&mut a, &mut b, 1);
            swap(&mut a, &mut b);
        }
        [a, b].map(Present::into_inner)
    };
    assert_eq!(passes(solve), 1);
}

#[test]
fn small_arrays_do_not_fuse_by_default() {
    for fusion in [Fusion::Auto, Fusion::Never] {
        let solve = || with_fusion(fusion, || on(grids(), |[a, b]| jacobi_2d(a, b, 4)));
        assert_eq!(counted(|| with_target(Target::Multicore, solve)).1.host_passes, 0);
    }
}
