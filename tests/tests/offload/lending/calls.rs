//! Calls of functions.

use std::mem;

use accel_runtime::{Fusion, Present, offload};
use accel_tests::{compare, counted, device, on_gpu, random_array};
use kernels::{Weights, smooth};
use ndarray::{Array2, ArrayView2, ArrayViewMut2, s};

use super::{CELLS, M, N, add, grid, largest, line, mix, moves};

#[offload]
fn smooth_often(a: &mut Array2<f32>, b: &mut Array2<f32>, calls: usize) {
    let weights = Weights { centre: 0.5, edges: 0.1, corners: 0.025 };
    #[acc(data(copy(a, b)))]
    for _ in 0..calls {
        smooth(a, b, weights, 1);
    }
}

#[test]
fn ten_calls_in_a_region_register_and_upload_each_array_once() {
    let Some(_device) = device() else { return };
    let run = |calls| {
        let (mut a, mut b) = (random_array(1, (260, 260)), random_array(2, (260, 260)));
        let ((), counts) = counted(|| on_gpu(Fusion::Never, || smooth_often(&mut a, &mut b, calls)));
        (counts.registrations, counts.bytes_to_device, counts.bytes_to_host)
    };
    let (once, often) = (run(1), run(10));
    assert_eq!((often, often.0), (once, 2));
}

#[test]
fn nests_fuse_across_calls() {
    let run = || {
        let (mut a, mut b) = (grid(1), grid(2));
        smooth_often(&mut a, &mut b, 3);
        (a, b)
    };
    compare("smooth", run);
    let Some(_device) = device() else { return };
    let (_, counts) = counted(|| on_gpu(Fusion::Always, run));
    assert!(counts.fused_passes > 0 && counts.kernel_launches < 3, "{counts:?}");
}

struct Fields {
    u: Array2<f32>,
    v: Array2<f32>,
}

#[offload]
fn both_ways(u: &mut Array2<f32>, v: &mut Array2<f32>) -> f32 {
    mix(u, v);
    mix(&mut *v, &*u);
    largest(u) / u.len() as f32
}

#[offload]
fn drive(fields: &mut Fields) -> String {
    let (mut steps, mut log) = (0, String::new());
    while both_ways(&mut fields.u, &mut fields.v) > 0.0 && steps < 4 {
        steps += 1;
        log += &format!("{} ", largest(&fields.v));
        if steps == 2 {
            log += &format!("{} ", fields.u[[1, 1]]);
        }
        mem::swap(&mut fields.u, &mut fields.v);
    }
    log
}

#[test]
fn fields_are_lent_through_functions_that_have_no_nest() {
    // The element that is printed goes up again, as rustc cannot confirm that `format!` only reads it.
    moves((2 * CELLS + 1, 2 * CELLS + 1), || {
        let mut fields = Fields { u: grid(1), v: grid(2) };
        (drive(&mut fields).into_bytes(), fields.u, fields.v)
    });
}

/// The result ends up in a buffer that it has made itself.
#[offload]
fn relax(u: &mut Array2<f32>, steps: usize) {
    let mut next = Array2::zeros(u.dim());
    for _ in 0..steps {
        #[acc(parallel)]
        for i in 0..N {
            for j in 0..M {
                next[[i, j]] = 0.5 * (u[[i, j]] + u[[N - 1 - i, j]]) + 1.0;
            }
        }
        mem::swap(u, &mut next);
    }
}

#[offload]
fn recurse(u: &mut Array2<f32>, depth: usize) {
    relax(u, depth);
    if depth > 0 {
        recurse(u, depth - 1);
    }
    relax(u, 1);
}

#[test]
fn a_callee_may_swap_the_array_at_any_depth() {
    moves((CELLS, CELLS), || {
        let mut u = grid(1);
        recurse(&mut u, 3);
        u
    });
}

#[offload]
fn blend(mut to: ArrayViewMut2<f32>, from: ArrayView2<f32>) {
    mix(&mut to, &from);
}

macro_rules! passing_grids {
    ($($name:ident: $ty:ty),*) => {$(
        #[offload]
        fn $name(mut a: $ty, mut b: $ty) -> ($ty, $ty, f32) {
            for _ in 0..3 {
                mix(&mut a, &b);
                blend(b.view_mut(), a.view());
                blend(a.slice_mut(s![1.., ..;-2]), b.slice(s![..-1, ..M / 2]));
                mix(&mut b.slice_mut(s![..3, 2..5]), &a.slice(s![4..7, 1..4]));
                relax(&mut b, 1);
            }
            let most = largest(&a);
            (a, b, most)
        }
    )*};
}

passing_grids!(plain_grids: Array2<f32>, present_grids: Present<Array2<f32>>);

#[test]
fn an_array_and_a_present_are_lent_as_references_and_as_views() {
    moves((2 * CELLS, 2 * CELLS), || plain_grids(grid(1), grid(2)));
    moves((2 * CELLS, 2 * CELLS), || {
        let (a, b, most) = present_grids(grid(1).into(), grid(2).into());
        (Present::into_inner(a), Present::into_inner(b), most)
    });
}

macro_rules! passing_slices {
    ($($name:ident: $ty:ty),*) => {$(
        #[offload]
        fn $name(a: &mut $ty, b: &mut $ty) {
            for _ in 0..3 {
                add(a, b);
                add(a.as_mut_slice(), b.as_slice());
                add(&mut a[5..50], &b[..45]);
            }
            add(b, a);
            add(b, a);
        }
    )*};
}

passing_slices!(plain_slices: Vec<f32>, present_slices: Present<Vec<f32>>);

#[test]
fn a_stale_array_comes_down_for_a_shared_slice_but_does_not_go_up_again() {
    moves((2 * CELLS, 2 * CELLS), || {
        let (mut a, mut b) = (line(1), line(2));
        plain_slices(&mut a, &mut b);
        (a, b)
    });
    moves((2 * CELLS, 2 * CELLS), || {
        let (mut a, mut b) = (Present::new(line(1)), Present::new(line(2)));
        present_slices(&mut a, &mut b);
        (a.to_vec(), b.to_vec())
    });
}

#[offload]
fn peek_and_poke(mut a: ArrayViewMut2<f32>, untracked: &mut [f32]) -> f32 {
    let seen = a[[0, 0]] + untracked[0];
    (a[[1, 2]], untracked[1]) = (seen, seen);
    #[acc(parallel)]
    a.mapv_inplace(|x| x + 1.0);
    a[[1, 1]]
}

#[offload]
fn replace(a: &mut Array2<f32>) -> &mut f32 {
    *a = a.t().to_owned().reversed_axes() + 1.0;
    relax(a, 1);
    &mut a[[2, 2]]
}

#[offload]
fn with_host_code(mut a: Array2<f32>, mut b: Vec<f32>) -> (Array2<f32>, Vec<f32>, f32) {
    let (mut seen, ones) = (0.0, vec![1.0; CELLS]);
    for _ in 0..2 {
        relax(&mut a, 1);
        add(&mut b, &ones);
        seen += peek_and_poke(a.slice_mut(s![2..;3, 1..]), &mut b);
        *replace(&mut a) += seen;
        a[[0, 0]] = largest(&a);
    }
    (a, b, seen)
}

#[test]
fn host_code_in_a_callee_sees_and_changes_current_values() {
    compare("host code", || with_host_code(grid(1), line(2)));
}

struct Level {
    u: Present<Array2<f32>>,
}

#[offload]
fn down_the_levels(levels: &mut [Level], grids: &mut [Present<Array2<f32>>]) -> f32 {
    for k in 0..2 {
        mix(&mut levels[k].u, &grids[k]);
        let Level { u } = &levels[k];
        mix(&mut grids[1 - k], u);
    }
    let last = &grids[0];
    largest(last)
}

#[test]
fn a_present_is_lent_from_behind_an_index() {
    moves((4 * CELLS, 0), || {
        let mut levels = [1, 2].map(|seed| Level { u: grid(seed).into() });
        down_the_levels(&mut levels, &mut [3, 4].map(|seed| grid(seed).into()))
    });
}

#[offload]
fn without_a_nest(a: &mut Array2<f32>, b: &mut Array2<f32>, like: &Array2<f32>) -> f32 {
    let seen = a[[1, 1]] + like.len() as f32;
    b.fill(seen);
    mem::swap(a, b);
    a.assign(like);
    seen
}

#[test]
fn a_callee_with_no_nest_moves_only_what_its_host_code_uses() {
    #[offload]
    fn program(mut a: Array2<f32>, mut b: Array2<f32>, mut c: Array2<f32>) -> f32 {
        relax(&mut c, 1);
        mix(&mut a, &c);
        without_a_nest(&mut a, &mut b, &c) + largest(&a) + largest(&b)
    }
    moves((2 * CELLS, 1), || program(grid(1), grid(2), grid(3)));
}

#[offload]
fn bump_some(a: &mut [f32]) {
    #[acc(parallel)]
    for i in 30..a.len() - 30 {
        a[i] = 2.0 * i as f32;
    }
}

macro_rules! flattening {
    ($($name:ident: $ty:ty),*) => {$(
        #[offload]
        fn $name(a: &mut $ty, b: &mut $ty) {
            for _ in 0..3 {
                bump_some(a.as_slice_mut().unwrap());
                mix(a, b);
                add(a.as_slice_mut().expect("it is dense"), b.as_slice().unwrap());
            }
        }
    )*};
}

flattening!(plain_flat: Array2<f32>, present_flat: Present<Array2<f32>>);

#[test]
fn a_grid_is_lent_as_one_line() {
    // Rows of this length are padded on the device.
    let grids = || [1, 2].map(|seed| random_array(seed, (N, M - 1)));
    let cells = N * (M - 1);
    moves((2 * cells, cells), || {
        let [mut a, mut b] = grids();
        plain_flat(&mut a, &mut b);
        a
    });
    moves((2 * cells, cells), || {
        let [mut a, mut b] = grids().map(Present::new);
        present_flat(&mut a, &mut b);
        Present::into_inner(a)
    });
}
