//! Reductions into fixed arrays, tuples and the fields of structs.

use accel_runtime::offload;
use accel_tests::{compare, random_vec, sized};
use ndarray::Array3;
use num_complex::Complex;

use super::{lengths, small};

#[offload]
fn moments(field: &Array3<f64>) -> ([f64; 3], [[f32; 2]; 2], [Complex<f64>; 2]) {
    let (mut sum, mut products, mut phases) = ([0.5; 3], [[0.0; 2]; 2], [Complex::new(1.0, 2.0); 2]);
    #[acc(parallel, reduction(+: sum, products, phases))]
    for i in 0..field.dim().0 {
        for j in 0..field.dim().1 {
            for k in 0..sum.len() {
                sum[k] += field[[i, j, k]];
            }
            products[i % 2][j % 2] -= (field[[i, j, 0]] * field[[i, j, 1]]) as f32;
            phases[j % 2] += Complex::new(field[[i, j, 2]], 1.0);
        }
    }
    (sum, products, phases)
}

#[test]
fn declared_sums_that_are_exact_match() {
    let shape = (sized(130, 1201), sized(90, 803), 3);
    compare("a field", || moments(&Array3::from_shape_vec(shape, small(1, shape.0 * shape.1 * 3, 4)).unwrap()));
}

#[offload(routine)]
fn bin_of(value: f64) -> usize {
    value as usize % 16
}

#[offload]
fn bounds_and_bins(points: &[[f64; 3]], wide: &mut [u32; 300]) -> ([[f64; 3]; 2], [u64; 16], [bool; 5]) {
    let (mut low, mut high, mut seen) = ([f64::MAX; 3], [f64::MIN, f64::NAN, 0.0], [false; 5]);
    let mut bins = [3; 16];
    #[acc(parallel)]
    for point in points {
        for k in 0..3 {
            low[k] = low[k].min(point[k]);
            if point[k] > high[k] {
                high[k] = point[k];
            }
        }
        bins[bin_of(point[0])] += 1;
        wide[point[1] as usize % wide.len()] += point[2] as u32;
        seen[point[2] as usize % 4] = true;
    }
    ([low, high], bins, seen)
}

#[test]
fn exact_folds_need_no_clause() {
    for length in lengths() {
        let points = Vec::from_iter(small(1, 3 * length, 999).chunks(3).map(|point| [point[0], point[1], point[2]]));
        compare(length, || {
            let mut wide = [1; 300];
            (bounds_and_bins(&points, &mut wide), bounds_and_bins(&points, &mut wide), wide)
        });
    }
}

#[offload]
#[derive(Clone, Copy)]
struct Tally {
    count: u32,
    sum: i64,
    weight: f32,
}

struct Census {
    groups: [Tally; 4],
    ages: [Tally; 50],
    range: (i16, i16),
}

impl Census {
    #[offload]
    fn add(&mut self, values: &[i16], doubled: &mut [i32]) {
        #[acc(parallel)]
        for (i, &value) in values.iter().enumerate() {
            self.groups[value as usize % 4].count += 1;
            self.groups[i % 3].sum += i64::from(value);
            self.ages[value as usize % 50].sum -= 2;
            self.range = (self.range.0.min(value), value.max(self.range.1));
            doubled[values.len() - 1 - i] += i32::from(value);
        }
    }
}

#[test]
fn fields_are_reduced_beside_ordinary_updates() {
    let length = sized(30_000, 1_000_003);
    compare("a census", || {
        let first = Tally { count: 1, sum: -5, weight: -0.0 };
        let (mut census, mut doubled) =
            (Census { groups: [first; 4], ages: [first; 50], range: (0, 0) }, vec![1; length]);
        census.add(&random_vec(1, length), &mut doubled);
        let tallies = census.groups.iter().chain(&census.ages).map(|tally| (tally.count, tally.sum, tally.weight));
        (Vec::from_iter(tallies), census.range, doubled)
    });
}

type Moments = ((f64, f64, usize), (f64, f64), (usize, f64));

#[offload]
fn in_tuples(a: &[f64]) -> Moments {
    let (mut sums, (mut low, mut high)) = ((0.0, 1.0, 0), (f64::MAX, f64::MIN));
    #[acc(parallel, reduction(+: sums))]
    for &x in a {
        sums = (sums.0 + x, sums.1 + x * x, sums.2 + 1);
        (low, high) = (low.min(x), high.max(x));
    }
    #[acc(parallel)]
    let folded = a.iter().fold((0, f64::MIN), |(zeros, top), &x| (zeros + usize::from(x == 0.0), top.max(x)));
    (sums, (low, high), folded)
}

#[offload]
fn filled_then_reduced(values: &[u8]) -> [u32; 8] {
    let mut counts = [0u32; 8];
    for _ in 0..2 {
        #[acc(parallel)]
        for k in 0..8 {
            counts[k] = counts[k] / 2 + k as u32;
        }
        #[acc(parallel)]
        for &value in values {
            counts[usize::from(value % 8)] += 1;
        }
    }
    counts
}

#[test]
fn tuples_are_reduced_part_by_part() {
    compare("tuples", || in_tuples(&small(1, sized(2000, 1_000_003), 30)));
}

#[test]
fn a_reduced_array_starts_from_what_another_nest_wrote() {
    compare("two nests", || filled_then_reduced(&random_vec(1, 1000)));
}

#[test]
fn an_array_of_integer_literals_is_reduced_though_few_iterations_would_not_meet() {
    #[offload]
    fn lanes(values: &[u8]) -> ([u32; 32], [[i64; 2]; 100]) {
        let (mut sums, mut pairs) = ([0; 32], [[1_i64; 2]; 100]);
        #[acc(parallel)]
        for (i, &value) in values.iter().enumerate() {
            sums[i % 32] += u32::from(value);
            pairs[i % 100][1] -= i64::from(value);
        }
        (sums, pairs)
    }
    compare("by position", || lanes(&random_vec(1, 1000)));
}

#[offload]
fn peaks(top: &mut [f32; 64], values: &[f32], stride: usize) {
    #[acc(parallel)]
    for (i, &value) in values.iter().enumerate() {
        if value > top[i] {
            top[i] = value;
        }
    }
    #[acc(parallel)]
    for i in 0..values.len() / stride {
        let place = i * stride + 1;
        if values[i] < top[place] {
            top[place] = values[i];
        }
    }
}

#[test]
fn an_array_whose_iterations_have_their_own_elements_is_not_reduced() {
    compare("peaks", || {
        let mut top = std::array::from_fn(|i| if i % 5 == 0 { f32::NAN } else { 0.5 });
        peaks(&mut top, &random_vec(1, 64), 2);
        top
    });
}
