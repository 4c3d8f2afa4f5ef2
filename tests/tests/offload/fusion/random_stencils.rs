//! Seeded random runs of stencils, over random boxes of three arrays, give what the plain program does.

use std::array;
use std::ops::Range;

use accel_runtime::{Present, offload};
use accel_tests::{compare_fused, random_array, sized};
use fastrand::Rng;
use ndarray::{Array2, Array3, s};

type Grid = Present<Array2<f32>>;
type Solid = Present<Array3<f32>>;

#[derive(Debug)]
enum Kind {
    Fill,
    Set,
    Update,
    HostWrite,
    Swap,
}

#[derive(Debug)]
struct Step<const RANK: usize> {
    kind: Kind,
    to: usize,
    from: usize,
    ranges: [Range<usize>; RANK],
    /// Backward and forward on each axis.
    reach: [[usize; 2]; RANK],
    weight: f32,
}

impl<const RANK: usize> Step<RANK> {
    fn draw(rng: &mut Rng, shape: [usize; RANK], with_host: bool) -> Self {
        let kind = match rng.u8(..if with_host { 9 } else { 7 }) {
            0 => Kind::Fill,
            1..=3 => Kind::Set,
            4..=6 => Kind::Update,
            7 => Kind::HostWrite,
            _ => Kind::Swap,
        };
        let to = rng.usize(..3);
        let reach = [(); RANK].map(|()| [rng.usize(..=2), rng.usize(..=2)]);
        let ranges = array::from_fn(|axis| part(rng, reach[axis][0]..shape[axis] - reach[axis][1]));
        Step { kind, to, from: (to + rng.usize(1..3)) % 3, ranges, reach, weight: rng.f32() - 0.5 }
    }

    fn bounds(&self) -> [(usize, usize); RANK] {
        self.ranges.clone().map(|range| (range.start, range.end))
    }
}

/// Often all of the range or one index, since a pass treats those differently.
fn part(rng: &mut Rng, whole: Range<usize>) -> Range<usize> {
    let start = rng.usize(whole.clone());
    match rng.u8(..6) {
        0..=3 => whole,
        4 => start..start + 1,
        _ => start..rng.usize(start + 1..=whole.end),
    }
}

#[offload]
fn apply(step: &Step<2>, to: &mut Grid, from: &mut Grid) {
    let [(top, bottom), (first, end)] = step.bounds();
    let ([[up, down], [left, right]], weight) = (step.reach, step.weight);
    match step.kind {
        Kind::Fill =>
        {
            #[acc(parallel)]
            for i in top..bottom {
                for j in first..end {
                    to[[i, j]] = weight;
                }
            }
        }
        Kind::Set =>
        {
            #[acc(parallel)]
            for i in top..bottom {
                for j in first..end {
                    to[[i, j]] = from[[i - up, j + right]] + weight * from[[i + down, j - left]];
                }
            }
        }
        Kind::Update =>
        {
            #[acc(parallel)]
            for i in top..bottom {
                for j in first..end {
                    to[[i, j]] += weight * (from[[i - up, j - left]] - from[[i + down, j + right]]);
                }
            }
        }
        Kind::HostWrite => {
            let value = from[[top, first]];
            to.slice_mut(s![top..bottom, first..end]).mapv_inplace(|old| old * weight + value);
        }
        Kind::Swap => std::mem::swap(to, from),
    }
}

#[offload]
fn apply_in_3d(step: &Step<3>, to: &mut Solid, from: &mut Solid) {
    let [(front, back), (top, bottom), (first, end)] = step.bounds();
    let ([[near, far], [up, down], [left, right]], weight) = (step.reach, step.weight);
    if matches!(step.kind, Kind::Update) {
        #[acc(parallel)]
        for i in front..back {
            for j in top..bottom {
                for k in first..end {
                    to[[i, j, k]] += weight * from[[i + far, j - up, k - left]] - from[[i - near, j + down, k]];
                }
            }
        }
    } else {
        #[acc(parallel)]
        for i in front..back {
            for j in top..bottom {
                for k in first..end {
                    to[[i, j, k]] = from[[i - near, j - up, k]] + weight * from[[i + far, j + down, k + right]]
                        - (i + 2 * j + 3 * k) as f32 / 64.0;
                }
            }
        }
    }
}

fn run<G, const RANK: usize>(
    mut grids: [G; 3],
    (steps, repeats): (&[Step<RANK>], usize),
    apply: fn(&Step<RANK>, &mut G, &mut G),
) -> [G; 3] {
    for step in steps.iter().cycle().take(steps.len() * repeats) {
        let [to, from] = grids.get_disjoint_mut([step.to, step.from]).unwrap();
        apply(step, to, from);
    }
    grids
}

fn draw_shape(rng: &mut Rng) -> [usize; 2] {
    [rng.usize(5..sized(50, 700)), rng.usize(5..sized(200, 900))]
}

/// Each is at least as large as `shape`, and often just that.
fn draw_grids(rng: &mut Rng, shape: [usize; 2]) -> [Array2<f32>; 3] {
    [1, 2, 3].map(|seed| random_array(seed, shape.map(|extent| extent + rng.usize(..12).saturating_sub(8))))
}

// On a real GPU each seed compiles passes of its own, which bounds how many there can be.

#[test]
fn random_periods_of_stencils_match() {
    for seed in 0..sized(60, 30) {
        let mut rng = Rng::with_seed(seed);
        let shape = draw_shape(&mut rng);
        let steps: Vec<_> = (0..rng.usize(2..6)).map(|_| Step::draw(&mut rng, shape, false)).collect();
        let (repeats, grids) = (rng.usize(2..12), draw_grids(&mut rng, shape));
        compare_fused(format_args!("seed {seed}: {repeats} times {steps:?}"), || {
            run(grids.clone().map(Present::new), (&steps, repeats), apply)
        });
    }
}

#[test]
fn random_stencils_among_host_writes_and_swaps_match() {
    for seed in 1000..1000 + sized(40, 10) {
        let mut rng = Rng::with_seed(seed);
        let shape = draw_shape(&mut rng);
        let steps: Vec<_> = (0..30).map(|_| Step::draw(&mut rng, shape, true)).collect();
        let grids = draw_grids(&mut rng, shape);
        compare_fused(format_args!("seed {seed}"), || run(grids.clone().map(Present::new), (&steps, 1), apply));
    }
}

#[test]
fn random_periods_of_3d_stencils_match_in_every_order_of_axes() {
    const ORDERS: [[usize; 3]; 6] = [[0, 1, 2], [2, 1, 0], [0, 2, 1], [1, 0, 2], [1, 2, 0], [2, 0, 1]];
    for seed in 2000..2000 + sized(12, 18) {
        let mut rng = Rng::with_seed(seed);
        let stored = [sized(12, 60), sized(110, 150), sized(290, 400)].map(|limit| rng.usize(5..limit));
        let order = ORDERS[seed as usize % ORDERS.len()];
        let steps: Vec<_> =
            (0..rng.usize(2..4)).map(|_| Step::draw(&mut rng, order.map(|axis| stored[axis]), false)).collect();
        let solids = [1, 2, 3].map(|seed| {
            let extents = stored.map(|extent| extent + rng.usize(..9).saturating_sub(6));
            random_array(seed, extents).permuted_axes(order)
        });
        compare_fused(format_args!("seed {seed}: {steps:?}"), || {
            run(solids.clone().map(Present::new), (&steps, 3), apply_in_3d)
        });
    }
}
