//! The Gray-Scott reaction, which gives off heat and runs faster where it is warm. It knows nothing about MPI.

use accel_runtime::{Present, offload};
use ndarray::Array3;

const FEED: f64 = 0.04;
const KILL: f32 = 0.06;

#[offload]
#[derive(Clone, Copy, Debug)]
pub(crate) struct Mixture {
    pub(crate) fuel: f64,
    pub(crate) product: f32,
    pub(crate) has_catalyst: bool,
}

#[derive(Clone)]
pub(crate) struct State {
    pub(crate) mixture: Present<Array3<Mixture>>,
    pub(crate) heat: Present<Array3<f32>>,
}

/// A number from 0 to 1 that depends only on the cell, and has no symmetry that could hide a misplaced halo.
fn noise([i, j, k]: [usize; 3], seed: u64) -> f32 {
    fastrand::Rng::with_seed(seed ^ ((i as u64) << 44) ^ ((j as u64) << 24) ^ ((k as u64) << 4)).f32()
}

pub(crate) fn initial_mixture(cell: [usize; 3]) -> Mixture {
    let product = 0.5 * noise(cell, 0);
    Mixture { fuel: 1.0 - f64::from(product), product, has_catalyst: noise(cell, 1) < 0.25 }
}

pub(crate) fn initial_heat(cell: [usize; 3]) -> f32 {
    noise(cell, 2)
}

/// A cell's next values, from the 27 around it. Each axis gives the indices before the cell, at it and after it.
#[offload(routine)]
fn advanced(
    mixture: &Present<Array3<Mixture>>,
    heat: &Present<Array3<f32>>,
    [is, js, ks]: [[usize; 3]; 3],
) -> (Mixture, f32) {
    let (mut fuel, mut product, mut warmth, mut catalysts) = (0.0, 0.0, 0.0, 0_u8);
    for a in 0..3 {
        for b in 0..3 {
            for c in 0..3 {
                let near = mixture[[is[a], js[b], ks[c]]];
                fuel += near.fuel;
                product += near.product;
                catalysts += near.has_catalyst as u8;
                warmth += heat[[is[a], js[b], ks[c]]];
            }
        }
    }
    let (own, own_heat) = (mixture[[is[1], js[1], ks[1]]], heat[[is[1], js[1], ks[1]]]);
    let rate = own.fuel as f32 * own.product * own.product * (0.5 + 0.25 * own_heat + 0.02 * catalysts as f32);
    let next = Mixture {
        fuel: own.fuel + 0.5 * (fuel / 27.0 - own.fuel) - rate as f64 + FEED * (1.0 - own.fuel),
        product: own.product + 0.25 * (product / 27.0 - own.product) + rate - (FEED as f32 + KILL) * own.product,
        has_catalyst: own.has_catalyst,
    };
    (next, 0.9 * (warmth / 27.0) + rate)
}

/// One step of all but the outermost layer, which is a wall or a part of the halo.
#[offload]
pub(crate) fn step(next: &mut State, now: &State) {
    let (n, m, l) = now.heat.dim();
    #[acc(parallel)]
    for i in 1..n - 1 {
        for j in 1..m - 1 {
            for k in 1..l - 1 {
                let around = [[i - 1, i, i + 1], [j - 1, j, j + 1], [k - 1, k, k + 1]];
                (next.mixture[[i, j, k]], next.heat[[i, j, k]]) = advanced(&now.mixture, &now.heat, around);
            }
        }
    }
}

/// The same step on the whole grid, in plain loops whose indices wrap around. It needs no halo.
pub(crate) fn reference_step(next: &mut State, now: &State, periodic: [bool; 3]) {
    let shape: [usize; 3] = now.heat.dim().into();
    for cell in ndarray::indices(shape).into_iter().map(<[usize; 3]>::from) {
        let is_wall = |axis: usize| !periodic[axis] && (cell[axis] == 0 || cell[axis] == shape[axis] - 1);
        if !(0..3).any(is_wall) {
            let around = [0, 1, 2].map(|axis| [shape[axis] - 1, 0, 1].map(|ahead| (cell[axis] + ahead) % shape[axis]));
            (next.mixture[cell], next.heat[cell]) = advanced(&now.mixture, &now.heat, around);
        }
    }
}
