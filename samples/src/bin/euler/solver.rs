//! Finite volumes on a uniform grid. The arrays are `Present` fields, so they stay on the GPU between calls.

#![expect(clippy::reversed_empty_ranges, reason = "in `s![]`, a negative bound counts from the end")]

use accel_runtime::{Present, offload};
use ndarray::{Array2, Zip, azip, s};

use crate::physics::{Dir, Gas, Prim, Riemann, State, face_flux};

/// The cells beyond each edge of the grid.
const HALO: usize = 2;

type Field = Present<Array2<State>>;

#[offload]
#[derive(Clone, Copy)]
enum Boundary {
    Periodic,
    Reflective,
}

struct Grid {
    nx: usize,
    ny: usize,
    dx: f64,
    dy: f64,
    bc: [Boundary; 2],
}

/// Sets the halo from the cells inside, as the boundaries demand.
#[offload]
fn fill_halo(g: &Grid, q: &mut Field) {
    let (nx, ny) = (g.nx, g.ny);
    #[acc(parallel)]
    for j in HALO..ny + HALO {
        for k in 0..HALO {
            (q[[k, j]], q[[nx + HALO + k, j]]) = match g.bc[0] {
                Boundary::Periodic => (q[[nx + k, j]], q[[HALO + k, j]]),
                Boundary::Reflective => {
                    (q[[2 * HALO - 1 - k, j]].mirrored(Dir::X), q[[nx + HALO - 1 - k, j]].mirrored(Dir::X))
                }
            };
        }
    }
    #[acc(parallel)]
    for mut row in q.rows_mut() {
        for k in 0..HALO {
            (row[k], row[ny + HALO + k]) = match g.bc[1] {
                Boundary::Periodic => (row[ny + k], row[HALO + k]),
                Boundary::Reflective => {
                    (row[2 * HALO - 1 - k].mirrored(Dir::Y), row[ny + HALO - 1 - k].mirrored(Dir::Y))
                }
            };
        }
    }
}

pub(crate) struct Solver {
    grid: Grid,
    gas: Gas,
    riemann: Riemann,
    /// The cells, with their halo.
    q: Field,
    /// The cells as the step found them.
    q0: Field,
    /// The fluxes along x.
    fx: Field,
    /// The fluxes along y.
    fy: Field,
}

impl Solver {
    /// A disc of high pressure in a flow along a channel, on the unit square.
    pub(crate) fn new(n: usize, riemann: Riemann) -> Solver {
        let h = 1.0 / n as f64;
        let grid = Grid { nx: n, ny: n, dx: h, dy: h, bc: [Boundary::Periodic, Boundary::Reflective] };
        let gas = Gas { gamma: 1.4 };
        let q = Array2::from_shape_fn((n + 2 * HALO, n + 2 * HALO), |(i, j)| {
            let (x, y) = ((i as f64 - 1.5) * h - 0.3, (j as f64 - 1.5) * h - 0.2);
            gas.cons(Prim { rho: 1.0, u: 0.3, v: 0.0, p: if x * x + y * y < 0.02 { 5.0 } else { 1.0 } })
        });
        let (fx, fy) = (Present::new(Array2::default((n + 1, n))), Present::new(Array2::default((n, n + 1))));
        Solver { grid, gas, riemann, q0: Present::new(q.clone()), q: Present::new(q), fx, fy }
    }

    /// Reads one cell, which alone comes down from the GPU.
    pub(crate) fn cell(&self, i: usize, j: usize) -> State {
        self.q[[i + HALO, j + HALO]]
    }

    /// The longest step in which no wave crosses more than `cfl` of a cell.
    #[offload]
    fn time_step(&self, cfl: f64) -> f64 {
        let mut rate = 0.0_f64;
        #[acc(parallel)]
        for &q in self.q.slice(s![2..-2, 2..-2]) {
            let w = self.gas.prim(q);
            let c = self.gas.sound(&w);
            rate = rate.max((w.u.abs() + c) / self.grid.dx + (w.v.abs() + c) / self.grid.dy);
        }
        cfl / rate
    }

    #[offload]
    fn fluxes(&mut self) {
        let q = &self.q;
        #[acc(parallel)]
        for ((i, j), f) in self.fx.indexed_iter_mut() {
            *f = face_flux(&self.gas, self.riemann, Dir::X, std::array::from_fn(|k| q[[i + k, j + HALO]]));
        }
        #[acc(parallel)]
        for ((i, j), f) in self.fy.indexed_iter_mut() {
            *f = face_flux(&self.gas, self.riemann, Dir::Y, std::array::from_fn(|k| q[[i + HALO, j + k]]));
        }
    }

    #[offload]
    fn euler_stage(&mut self, dt: f64) {
        fill_halo(&self.grid, &mut self.q);
        self.fluxes();
        let (ax, ay) = (dt / self.grid.dx, dt / self.grid.dy);
        #[acc(parallel)]
        Zip::from(self.q.slice_mut(s![2..-2, 2..-2]))
            .and(self.fx.slice(s![..-1, ..]))
            .and(self.fx.slice(s![1.., ..]))
            .and(self.fy.slice(s![.., ..-1]))
            .and(self.fy.slice(s![.., 1..]))
            .for_each(|q, &w, &e, &s, &n| *q = *q - (e - w) * ax - (n - s) * ay);
    }

    /// Advances by one step of SSP-RK2, and gives its length.
    #[offload]
    pub(crate) fn step(&mut self) -> f64 {
        let dt = self.time_step(0.4);
        #[acc(parallel)]
        azip!((q0 in &mut self.q0, &q in &self.q) *q0 = q);
        self.euler_stage(dt);
        self.euler_stage(dt);
        #[acc(parallel)]
        azip!((q in &mut self.q, &q0 in &self.q0) *q = (*q + q0) * 0.5);
        dt
    }

    /// The integral of each variable over the square.
    #[offload]
    pub(crate) fn totals(&self) -> State {
        let mut sum = State::default();
        #[acc(parallel, reduction(+: sum))]
        for &q in self.q.slice(s![2..-2, 2..-2]) {
            sum = sum + q;
        }
        sum * (self.grid.dx * self.grid.dy)
    }
}
