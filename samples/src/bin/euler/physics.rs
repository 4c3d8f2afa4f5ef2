//! The gas, and the flux through one face. Nothing here knows of the grid.

use std::ops::{Add, Mul, Sub};

use accel_runtime::offload;
use clap::ValueEnum;

/// The conserved variables: density, momentum along x and y, and total energy.
#[offload]
#[derive(Clone, Copy, Default)]
pub(crate) struct State {
    pub(crate) rho: f64,
    mx: f64,
    my: f64,
    pub(crate) e: f64,
}

/// The primitive variables: density, velocity along x and y, and pressure.
#[offload]
#[derive(Clone, Copy)]
pub(crate) struct Prim {
    pub(crate) rho: f64,
    pub(crate) u: f64,
    pub(crate) v: f64,
    pub(crate) p: f64,
}

#[offload]
#[derive(Clone, Copy)]
pub(crate) enum Dir {
    X,
    Y,
}

/// An approximate Riemann solver, which gives the flux between two states.
#[offload]
#[derive(Clone, Copy, Debug, ValueEnum)]
pub(crate) enum Riemann {
    Rusanov,
    Hllc,
}

/// An ideal gas, by its ratio of specific heats.
#[offload]
#[derive(Clone, Copy)]
pub(crate) struct Gas {
    pub(crate) gamma: f64,
}

#[offload(routine)]
impl Add for State {
    type Output = State;
    fn add(self, o: State) -> State {
        State { rho: self.rho + o.rho, mx: self.mx + o.mx, my: self.my + o.my, e: self.e + o.e }
    }
}

#[offload(routine)]
impl Sub for State {
    type Output = State;
    fn sub(self, o: State) -> State {
        State { rho: self.rho - o.rho, mx: self.mx - o.mx, my: self.my - o.my, e: self.e - o.e }
    }
}

#[offload(routine)]
impl Mul<f64> for State {
    type Output = State;
    fn mul(self, a: f64) -> State {
        State { rho: self.rho * a, mx: self.mx * a, my: self.my * a, e: self.e * a }
    }
}

#[offload(routine)]
impl State {
    /// Exchanges the axes if need be, so that `dir` is x. It is its own inverse.
    fn rotated(self, dir: Dir) -> State {
        match dir {
            Dir::X => self,
            Dir::Y => State { mx: self.my, my: self.mx, ..self },
        }
    }

    /// The image in a wall across `dir`.
    pub(crate) fn mirrored(self, dir: Dir) -> State {
        match dir {
            Dir::X => State { mx: -self.mx, ..self },
            Dir::Y => State { my: -self.my, ..self },
        }
    }

    fn zip_with(self, o: State, f: impl Fn(f64, f64) -> f64) -> State {
        State { rho: f(self.rho, o.rho), mx: f(self.mx, o.mx), my: f(self.my, o.my), e: f(self.e, o.e) }
    }
}

#[offload(routine)]
impl Gas {
    pub(crate) fn prim(&self, q: State) -> Prim {
        let (u, v) = (q.mx / q.rho, q.my / q.rho);
        let p = (self.gamma - 1.0) * (q.e - 0.5 * q.rho * (u * u + v * v));
        assert!(p > 0.0, "negative pressure {p}");
        Prim { rho: q.rho, u, v, p }
    }

    pub(crate) fn cons(&self, w: Prim) -> State {
        let e = w.p / (self.gamma - 1.0) + 0.5 * w.rho * (w.u * w.u + w.v * w.v);
        State { rho: w.rho, mx: w.rho * w.u, my: w.rho * w.v, e }
    }

    /// The speed of sound.
    pub(crate) fn sound(&self, w: &Prim) -> f64 {
        (self.gamma * w.p / w.rho).sqrt()
    }
}

#[offload(routine)]
fn minmod(a: f64, b: f64) -> f64 {
    if a * b <= 0.0 {
        0.0
    } else if a.abs() < b.abs() {
        a
    } else {
        b
    }
}

#[offload(routine)]
fn physical_flux(q: State, w: &Prim) -> State {
    State { rho: q.mx, mx: q.mx * w.u + w.p, my: q.my * w.u, e: (q.e + w.p) * w.u }
}

#[offload(routine)]
impl Riemann {
    fn flux(self, gas: &Gas, l: State, r: State) -> State {
        let (wl, wr) = (gas.prim(l), gas.prim(r));
        let (cl, cr) = (gas.sound(&wl), gas.sound(&wr));
        let (fl, fr) = (physical_flux(l, &wl), physical_flux(r, &wr));
        match self {
            Riemann::Rusanov => {
                let a = (wl.u.abs() + cl).max(wr.u.abs() + cr);
                (fl + fr) * 0.5 - (r - l) * (0.5 * a)
            }
            Riemann::Hllc => {
                let (sl, sr) = ((wl.u - cl).min(wr.u - cr), (wl.u + cl).max(wr.u + cr));
                if sl >= 0.0 {
                    return fl;
                }
                if sr <= 0.0 {
                    return fr;
                }
                let (ml, mr) = (wl.rho * (sl - wl.u), wr.rho * (sr - wr.u));
                let sm = (wr.p - wl.p + ml * wl.u - mr * wr.u) / (ml - mr);
                let star = |q: State, w: &Prim, s: f64, m: f64| {
                    let e = q.e / w.rho + (sm - w.u) * (sm + w.p / m);
                    State { rho: 1.0, mx: sm, my: w.v, e } * (m / (s - sm))
                };
                if sm >= 0.0 { fl + (star(l, &wl, sl, ml) - l) * sl } else { fr + (star(r, &wr, sr, mr) - r) * sr }
            }
        }
    }
}

/// The flux through the middle face of four cells in a line along `dir`, by MUSCL reconstruction.
#[offload(routine)]
pub(crate) fn face_flux(gas: &Gas, riemann: Riemann, dir: Dir, cells: [State; 4]) -> State {
    let [a, b, c, d] = cells.map(|q| q.rotated(dir));
    let l = b + (b - a).zip_with(c - b, minmod) * 0.5;
    let r = c - (c - b).zip_with(d - c, minmod) * 0.5;
    riemann.flux(gas, l, r).rotated(dir)
}
