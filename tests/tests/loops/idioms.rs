//! Loops as numeric programs write them.

use accel_runtime::{Element, Fusion, offload};
use accel_tests::{compare, device, on_gpu, only_on_gpu, panic_message, random_array, random_vec, serially};
use ndarray::{Array2, ArrayView2, Axis};
use num_complex::Complex64;
use num_traits::{AsPrimitive, Float};

#[derive(Clone, Copy)]
enum Boundary {
    Periodic,
    Wall,
}

struct Particles {
    positions: Vec<[f64; 2]>,
    densities: Box<[f64]>,
    radius: f64,
    boundary: Boundary,
}

impl Particles {
    const MASS: f64 = 0.02;

    #[offload]
    fn smooth(&mut self) {
        #[acc(parallel)]
        for (density, own) in self.densities.iter_mut().zip(&self.positions) {
            *density = 0.0;
            for other in &self.positions {
                const SCALE: f64 = 10.0 / (7.0 * std::f64::consts::PI);
                let mut d: [f64; 2] = [own[0] - other[0], own[1] - other[1]];
                if matches!(self.boundary, Boundary::Periodic) {
                    d.iter_mut().for_each(|d| *d -= d.round());
                }
                let q = d.iter().map(|d| d * d).sum::<f64>().sqrt() / self.radius;
                let weight = match q {
                    _ if (0.0..1.0).contains(&q) => 1.0 - 1.5 * q * q + 0.75 * q * q * q,
                    _ if (..=2.0).contains(&q) => 0.25 * (2.0 - q) * (2.0 - q) * (2.0 - q),
                    _ => continue,
                };
                *density += Self::MASS * SCALE * weight;
            }
            if let Boundary::Wall = self.boundary {
                *density *= 2.0;
            }
        }
    }
}

#[test]
fn smoothed_particles_in_a_struct() {
    for boundary in [Boundary::Periodic, Boundary::Wall] {
        compare("densities", || {
            let positions = random_vec(1, 80).as_chunks().0.to_vec();
            let mut particles = Particles { positions, densities: [0.0; 40].into(), radius: 0.3, boundary };
            particles.smooth();
            particles.densities
        });
    }
}

#[offload(routine)]
fn xorshift(mut state: u64) -> (u64, f64) {
    state ^= state << 13;
    state ^= state >> 7;
    state ^= state << 17;
    (state, (state >> 11) as f64 / (1_u64 << 53) as f64)
}

#[offload]
fn darts(throwers: u64) -> u64 {
    let mut hits = 0;
    #[acc(parallel)]
    for thrower in 0..throwers {
        let mut state = thrower.wrapping_mul(0x9E37_79B9_7F4A_7C15) | 1;
        for _ in 0..20 {
            let (x, y);
            (state, x) = xorshift(state);
            (state, y) = xorshift(state);
            hits += u64::from(x * x + y * y < 1.0);
        }
    }
    hits
}

#[test]
fn monte_carlo_with_a_generator_for_each_iteration() {
    let hits = compare("darts", || darts(200));
    assert!((hits as f64 / 1000.0 - std::f64::consts::PI).abs() < 0.15, "{hits}");
}

const TAPS: &[u32] = &[1, 2, 1];

#[offload(routine)]
fn blurred(image: ArrayView2<u8>, y: usize, x: usize) -> u8 {
    let mut sum = 0;
    for (k, tap) in TAPS.iter().enumerate() {
        sum += tap * u32::from(image[[y, (x + k).saturating_sub(1).min(image.len_of(Axis(1)) - 1)]]);
    }
    (sum / (TAPS[1] * 2)) as u8
}

#[offload]
fn median_of_blurs(to: &mut Array2<u8>, image: &Array2<u8>) {
    #[acc(parallel)]
    for y in 0..(image.nrows() - 1) {
        for x in 0..to.len_of(Axis(1)) {
            let mut window = [0; 3];
            for (k, dy) in [-1, 0, 1].into_iter().enumerate() {
                let near = y as isize + dy;
                if (0..image.nrows() as isize).contains(&near) {
                    window[k] = blurred(image.view(), near as usize, x);
                }
            }
            let [mut low, mut middle, mut high] = window;
            if low > middle {
                std::mem::swap(&mut low, &mut middle);
            }
            if middle > high {
                [middle, high] = [high, middle];
            }
            to[[y, x]] = if let (0, 0..=9) = (y, x) { high } else { low.max(middle) };
        }
    }
}

#[test]
fn an_image_filter_with_a_sorting_network() {
    compare("a median", || {
        let mut to = Array2::zeros((9, 37));
        median_of_blurs(&mut to, &random_array(1, (9, 37)));
        to
    });
}

#[offload]
fn exchange(a: &mut [i32], b: &mut [i32]) {
    #[acc(parallel)]
    for (a, b) in a.iter_mut().zip(b) {
        if matches!(*a % 4, 0 | 1 if *b > 0) {
            std::mem::swap(a, b);
        }
    }
}

#[test]
fn elements_of_two_arrays_are_swapped() {
    compare("some", || {
        let (mut a, mut b) = (random_vec(1, 70), random_vec(2, 70));
        exchange(&mut a, &mut b);
        (a, b)
    });
}

#[offload]
fn interpolate<T: Float + Element>(to: &mut [f32], table: &[T], points: &[T])
where
    usize: AsPrimitive<T>,
{
    #[acc(parallel)]
    for (to, point) in to.iter_mut().zip(points) {
        let cell = point.to_usize().unwrap();
        let start: T = cell.as_();
        let value = table[cell] + (*point - start) * (table[cell + 1] - table[cell]);
        *to = value.to_f32().expect("a float") + point.to_f64().unwrap() as f32;
    }
}

#[test]
fn generic_code_converts_in_both_directions() {
    compare("f32 and f64", || {
        let (mut single, mut double) = ([0.0; 4], [0.0; 4]);
        interpolate::<f32>(&mut single, &random_vec(1, 5), &[-0.9, 0.0, 1.7, 3.999]);
        interpolate::<f64>(&mut double, &random_vec(1, 5), &[-0.9, 0.1, 2.0, 3.999]);
        (single, double)
    });
}

#[test]
fn a_conversion_that_does_not_fit_panics() {
    let Some(_device) = device() else { return };
    for point in [-1.0, 2e19, f64::NAN] {
        let message = panic_message(|| on_gpu(Fusion::Auto, || interpolate(&mut [0.0], &[0.0; 2], &[point])));
        assert!(message.contains("`point.to_usize()` is out of range"), "{message}");
    }
}

#[offload]
fn butterflies(to: &mut [Complex64], from: &[Complex64], half: usize) {
    let n = from.len();
    #[acc(parallel)]
    for block in (0..n).step_by(2 * half) {
        for k in 0..half {
            let angle = -std::f64::consts::PI * k as f64 / half as f64;
            let (sin, cos) = angle.sin_cos();
            to[block + k] = from[block + k] + from[block + k + half] * Complex64::new(cos, sin);
            to[block + k + half] = from[block + k] - from[block + k + half] * (Complex64::i() * angle).exp();
        }
    }
}

#[test]
fn a_stage_of_a_fourier_transform() {
    let Some(_device) = device() else { return };
    let from = Vec::from_iter(random_vec(1, 128).chunks(2).map(|parts| Complex64::new(parts[0], parts[1])));
    let run = || {
        let mut to = vec![Complex64::ZERO; 64];
        butterflies(&mut to, &from, 8);
        to
    };
    assert!(only_on_gpu(Fusion::Auto, run).iter().zip(serially(run)).all(|(a, b)| (a - b).norm() < 1e-15));
}

#[offload]
fn exponentials(a: &mut [Complex64]) {
    #[acc(parallel)]
    for z in a {
        *z = z.exp();
    }
}

#[test]
fn the_exponential_has_the_corner_cases_of_num_complex() {
    let special = [0.0, -0.0, f64::INFINITY, f64::NEG_INFINITY, f64::NAN];
    compare("each pair", || {
        let mut a = Vec::from_iter((0..25).map(|k| Complex64::new(special[k % 5], special[k / 5])));
        exponentials(&mut a);
        a
    });
}

const WEIGHTS: [u8; 3] = [3, 1, 2];

#[offload]
fn weigh(a: &mut [f32], boundary: Boundary) {
    #[acc(serial)]
    for weight in WEIGHTS {
        a[weight as usize] += if matches!(boundary, Boundary::Wall) { a[0] } else { 1.0 };
    }
}

#[test]
fn a_serial_loop_takes_constant_tables_and_enums() {
    compare("three weights", || {
        let mut a = random_vec(1, 4);
        weigh(&mut a, Boundary::Wall);
        weigh(&mut a, Boundary::Periodic);
        a
    });
}

macro_rules! scaled {
    ($name:ident, |$x:ident| $value:expr, $offset:expr) => {
        #[offload]
        fn $name(a: &mut [i32]) -> i32 {
            #[acc(parallel)]
            for i in 0..a.len() {
                let $x = a[i];
                std::assert! { $offset * 2 == 6 }
                a[i] = $value * 10 + $offset.pow(2);
            }
            $offset * 2
        }
    };
}

scaled!(tenfold, |x| x + 1, 1_i32 + 2);

#[test]
fn an_expression_that_a_macro_passes_in_keeps_its_precedence() {
    let result = compare("sums in products", || {
        let mut a = [1, 2];
        (tenfold(&mut a), a)
    });
    assert_eq!(result, (6, [29, 39]));
}

#[offload]
#[expect(non_snake_case, reason = "physicists write them")]
fn heat(E: &mut [f64], T: f64, cells: usize) {
    const PAIR: usize = 2;
    let Cv = 1.5;
    let PAIR = cells else { return };
    #[acc(parallel)]
    for i in 0..PAIR {
        let Q = Cv * T;
        E[i] += Q;
    }
}

#[test]
fn variables_may_have_capitals() {
    let energies = compare("two cells", || {
        let mut energies = [1.0, 2.0];
        heat(&mut energies, 2.0, 2);
        energies
    });
    assert_eq!(energies, [4.0, 5.0]);
}
