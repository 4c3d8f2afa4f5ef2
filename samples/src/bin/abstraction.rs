//! Times one stencil in several spellings, and a nest that uses one field of a large struct, as ratios to indexed loops.

#![allow(clippy::reversed_empty_ranges, reason = "ndarray counts a negative bound from the end")]

use std::ops::{Add, Index, IndexMut, Mul};
use std::time::Instant;

use accel_runtime::{Present, offload, stats, wait};
use ndarray::{Array2, Zip, s};

const STEPS: usize = 48;

type Field<T> = Present<Array2<T>>;

#[offload]
fn indexed(a: &mut Field<f32>, b: &mut Field<f32>) {
    let (n, m) = a.dim();
    for _ in 0..STEPS {
        #[acc(parallel)]
        for i in 1..n - 1 {
            for j in 1..m - 1 {
                b[[i, j]] = (a[[i - 1, j]] + a[[i + 1, j]] + a[[i, j - 1]] + a[[i, j + 1]]) * 0.25;
            }
        }
        std::mem::swap(a, b);
    }
}

#[offload]
fn zipped(a: &mut Field<f32>, b: &mut Field<f32>) {
    for _ in 0..STEPS {
        #[acc(parallel)]
        Zip::from(b.slice_mut(s![1..-1, 1..-1]))
            .and(a.slice(s![..-2, 1..-1]))
            .and(a.slice(s![2.., 1..-1]))
            .and(a.slice(s![1..-1, ..-2]))
            .and(a.slice(s![1..-1, 2..]))
            .for_each(|b, north, south, west, east| *b = (north + south + west + east) * 0.25);
        std::mem::swap(a, b);
    }
}

#[offload]
struct Grid {
    side: usize,
    cells: Present<Vec<f32>>,
}

#[offload(routine)]
impl Index<(usize, usize)> for Grid {
    type Output = f32;

    fn index(&self, (i, j): (usize, usize)) -> &f32 {
        &self.cells[i * self.side + j]
    }
}

#[offload(routine)]
impl IndexMut<(usize, usize)> for Grid {
    fn index_mut(&mut self, (i, j): (usize, usize)) -> &mut f32 {
        &mut self.cells[i * self.side + j]
    }
}

#[offload]
fn on_grid(a: &mut Grid, b: &mut Grid) {
    for _ in 0..STEPS {
        #[acc(parallel)]
        for i in 1..a.side - 1 {
            for j in 1..a.side - 1 {
                b[(i, j)] = (a[(i - 1, j)] + a[(i + 1, j)] + a[(i, j - 1)] + a[(i, j + 1)]) * 0.25;
            }
        }
        std::mem::swap(a, b);
    }
}

#[offload]
#[derive(Clone, Copy, Default)]
struct Velocity {
    u: f32,
    v: f32,
}

#[offload(routine)]
impl Add for Velocity {
    type Output = Velocity;

    fn add(self, other: Velocity) -> Velocity {
        Velocity { u: self.u + other.u, v: self.v + other.v }
    }
}

#[offload(routine)]
impl Mul<f32> for Velocity {
    type Output = Velocity;

    fn mul(self, factor: f32) -> Velocity {
        Velocity { u: self.u * factor, v: self.v * factor }
    }
}

#[offload]
fn of_structs(a: &mut Field<Velocity>, b: &mut Field<Velocity>) {
    let (n, m) = a.dim();
    for _ in 0..STEPS {
        #[acc(parallel)]
        for i in 1..n - 1 {
            for j in 1..m - 1 {
                b[[i, j]] = (a[[i - 1, j]] + a[[i + 1, j]] + a[[i, j - 1]] + a[[i, j + 1]]) * 0.25;
            }
        }
        std::mem::swap(a, b);
    }
}

#[offload]
fn of_two_arrays([u, v, next_u, next_v]: &mut [Field<f32>; 4]) {
    let (n, m) = u.dim();
    for _ in 0..STEPS {
        #[acc(parallel)]
        for i in 1..n - 1 {
            for j in 1..m - 1 {
                next_u[[i, j]] = (u[[i - 1, j]] + u[[i + 1, j]] + u[[i, j - 1]] + u[[i, j + 1]]) * 0.25;
                next_v[[i, j]] = (v[[i - 1, j]] + v[[i + 1, j]] + v[[i, j - 1]] + v[[i, j + 1]]) * 0.25;
            }
        }
        std::mem::swap(u, next_u);
        std::mem::swap(v, next_v);
    }
}

#[offload]
#[derive(Clone, Copy, Default)]
struct Particle {
    position: [f32; 3],
    velocity: [f32; 3],
    charge: f32,
    age: f32,
}

#[offload]
fn age_particles(particles: &mut Present<Vec<Particle>>) {
    #[acc(parallel)]
    particles.iter_mut().for_each(|particle| particle.age += 0.5);
}

#[offload]
fn age_numbers(ages: &mut Present<Vec<f32>>) {
    #[acc(parallel)]
    ages.iter_mut().for_each(|age| *age += 0.5);
}

/// The least time of a few calls in milliseconds, and whether the last had a fused pass.
fn time(mut work: impl FnMut()) -> (f64, bool) {
    let once = |_| {
        let (start, passes) = (Instant::now(), stats().fused_passes);
        work();
        wait().expect("the device works");
        (start.elapsed().as_secs_f64() * 1e3, stats().fused_passes > passes)
    };
    (0..12).map(once).fold((f64::INFINITY, false), |(least, _), (time, is_fused)| (least.min(time), is_fused))
}

fn report(name: &str, (time, is_fused): (f64, bool), (twin, _): (f64, bool)) {
    println!(
        "{name:10} {time:8.3} ms, twin {twin:8.3} ms, speed {:.2}{}",
        twin / time,
        if is_fused { ", fused" } else { "" }
    );
}

fn main() {
    let side: usize = std::env::args().nth(1).map_or(8192, |side| side.parse().expect("the side is a number"));
    let mut fields = [(); 4].map(|()| Present::new(Array2::ones((side, side))));
    let pair = time(|| of_two_arrays(&mut fields));
    let [a, b, ..] = &mut fields;
    let single = time(|| indexed(a, b));
    report("Zip", time(|| zipped(a, b)), single);

    let [mut a, mut b] = [(); 2].map(|()| Grid { side, cells: Present::new(vec![1.0; side * side]) });
    report("grid", time(|| on_grid(&mut a, &mut b)), single);

    let [mut a, mut b] = [(); 2].map(|()| Present::new(Array2::from_elem((side, side), Velocity { u: 1.0, v: 1.0 })));
    report("struct", time(|| of_structs(&mut a, &mut b)), pair);

    let (mut particles, mut ages) =
        (Present::new(vec![Particle::default(); side * side]), Present::new(vec![0.0; side * side]));
    report("one field", time(|| age_particles(&mut particles)), time(|| age_numbers(&mut ages)));
}
