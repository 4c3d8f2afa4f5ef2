//! Aliases and views that a `let` declares, and locals however they are made.

use std::mem;

use accel_runtime::{Mappable, Present, offload};
use accel_tests::compare;
use ndarray::{Array2, Array3, Ix2, s};

use super::{CELLS, M, N, grid, largest, line, mix, moves};

#[offload]
fn staggered(p: &mut impl Mappable<f32, Ix2>, v: &mut impl Mappable<f32, Ix2>) {
    for _ in 0..3 {
        let (right, left) = (v.slice(s![.., 1..]), v.slice(s![.., ..-1]));
        #[acc(parallel)]
        for i in 0..N {
            for j in 0..M - 1 {
                p[[i, j]] -= 0.1 * (right[[i, j]] - left[[i, j]]);
            }
        }
        let mut inner = v.slice_mut(s![.., 1..M - 1]);
        #[acc(parallel)]
        for i in 0..N {
            for j in 0..M - 2 {
                inner[[i, j]] -= 0.1 * (p[[i, j + 1]] - p[[i, j]]);
            }
        }
    }
}

#[test]
fn shifted_views_share_their_arrays_mapping() {
    let expected = (2 * CELLS - N, 2 * CELLS - 3 * N);
    moves(expected, || {
        let (mut p, mut v) = (grid(1), grid(2));
        staggered(&mut p, &mut v);
        (p, v)
    });
    moves(expected, || {
        let (mut p, mut v) = (Present::new(grid(1)), Present::new(grid(2)));
        staggered(&mut p, &mut v);
        (Present::into_inner(p), Present::into_inner(v))
    });
}

struct Solver {
    q: Vec<f32>,
    flux: Vec<f32>,
    time: f32,
}

impl Solver {
    #[offload]
    fn run(&mut self) {
        for _ in 0..3 {
            let q = &self.q;
            let flux = &mut self.flux[..];
            #[acc(parallel)]
            for i in 0..CELLS {
                flux[i] = q[i] * q[CELLS - 1 - i];
            }
            self.time += 0.5;
            let (flux, all) = (&self.flux, &mut self.q);
            let tail = &mut all[1..];
            for _ in 0..2 {
                #[acc(parallel)]
                for i in 0..CELLS - 1 {
                    tail[i] -= 0.01 * (flux[i + 1] - flux[i]) * self.time;
                }
            }
        }
    }
}

#[test]
fn so_do_aliases_of_fields_and_aliases_of_those() {
    moves((CELLS, 2 * CELLS - 1), || {
        let mut solver = Solver { q: line(1), flux: line(2), time: 0.0 };
        solver.run();
        (solver.q, solver.flux)
    });
}

#[offload]
fn ping_pong(a: &mut Array2<f32>, b: &mut Array2<f32>) -> f32 {
    let (mut from, mut to) = (&mut *a, &mut *b);
    for _ in 0..3 {
        mix(to, from);
        #[acc(parallel)]
        for x in from.iter_mut() {
            *x += 1.0;
        }
        mem::swap(&mut from, &mut to);
    }
    largest(from) + largest(a)
}

#[test]
fn two_aliases_may_change_places() {
    moves((2 * CELLS, 2 * CELLS), || {
        let (mut a, mut b) = (grid(1), grid(2));
        (ping_pong(&mut a, &mut b), a, b)
    });
}

#[offload]
fn through_many_views(mut a: Array3<f32>, mut b: Array2<f32>) -> (Array3<f32>, Array2<f32>, f32) {
    let mut seen = 0.0;
    for k in 0..N {
        let (mut plane, turned) = (a.slice_mut(s![..;-1, k % 3, ..]), b.t());
        #[acc(parallel)]
        for i in 0..4 {
            for j in 0..5 {
                plane[[i, j]] += turned[[i + 1, j]];
            }
        }
        seen += plane[[1, 2]];
        plane[[2, 1]] = seen;
        let (mut row, line) = (b.row_mut(k), a.slice(s![k % 4, .., 2]));
        #[acc(parallel)]
        for j in 0..3 {
            row[2 * j] = line[j];
        }
        let mut column = b.column_mut(k % 2);
        if k == 5 {
            column = a.slice_mut(s![.., 0, 0]);
        }
        #[acc(parallel)]
        for x in column.iter_mut() {
            *x *= 0.5;
        }
        seen += b[[k, 2]];
    }
    (a, b, seen)
}

#[test]
fn any_view_agrees_with_its_array_on_both_sides() {
    let cube = || Array3::from_shape_vec((4, 3, 5), line(1)[..60].to_vec()).unwrap();
    compare("views", || through_many_views(cube(), grid(2)));
}

struct State {
    u: Vec<f32>,
}

fn first_half(a: &mut [f32]) -> &mut [f32] {
    &mut a[..CELLS / 2]
}

#[offload]
fn however_made() -> (Vec<f32>, Vec<f32>) {
    let (mut a, mut state) = (line(1), State { u: line(2) });
    #[acc(parallel)]
    for i in 0..CELLS {
        a[i] += state.u[i];
    }
    #[acc(parallel)]
    for i in 0..CELLS {
        state.u[i] *= a[i];
    }
    (a, state.u)
}

#[offload]
fn borrowed_from_anywhere(mut a: Vec<f32>) -> f32 {
    let half = first_half(&mut a);
    for _ in 0..3 {
        #[acc(parallel)]
        for x in half.iter_mut() {
            *x += 1.0;
        }
    }
    a[0]
}

#[test]
fn a_local_stays_mapped_however_it_is_made_if_it_owns_its_elements() {
    moves((2 * CELLS, 2 * CELLS), however_made);
    moves((CELLS / 2, CELLS / 2), || borrowed_from_anywhere(line(1)));
}
