//! Reductions: exact ones equal the plain program's, and sums of floats repeat.

use accel_runtime::{Element, Fusion, Target, offload, with_target};
use accel_tests::{
    Expect, compare, compare_with, counted, device, lock, on_gpu, random_array, random_vec, serially, sized,
};
use ndarray::Array2;
use num_traits::Float;

#[offload]
fn sum_from_ten<T: Float + Element>(values: &[T]) -> T {
    let mut sum = T::from(10).unwrap();
    #[acc(parallel, reduction(+: sum))]
    for i in 0..values.len() {
        sum = sum + values[i];
    }
    sum
}

#[test]
fn a_thousand_ones_add_to_what_the_sum_starts_at() {
    assert_eq!(
        compare("f32 and f64", || (sum_from_ten(&[1.0_f32; 1000]), sum_from_ten(&[1.0; 1000]))),
        (1010.0, 1010.0)
    );
}

#[derive(Default)]
struct Tally {
    count: u32,
    mixed: u8,
}

#[offload]
fn exact_folds(values: &[i32], tally: &mut Tally) -> ([i64; 3], [i32; 4], [bool; 4]) {
    let (mut sum, mut debt, mut product) = (5_i64, 1_u64 << 60, 3_i64);
    let (mut least, mut most, mut all_bits, mut any_bits) = (77, -77, -1, 0);
    let (mut found, mut is_clean, mut all, mut any) = (false, true, true, false);
    #[acc(parallel, reduction(max: most), reduction(&&: all))]
    for &value in values.iter() {
        sum = i64::from(value) + sum - 3;
        debt -= u64::from(value.unsigned_abs());
        product = product.wrapping_mul(i64::from(value | 1));
        least = std::cmp::min(value, least);
        most = i32::max(most, value).max(-50);
        all_bits &= value | 0x0f0f_0f0f;
        any_bits = 2 | (any_bits | (value & 0x7000_0001));
        all = all && value != 12;
        any = value % 1000 == 7 || any;
        if value % 3 == 0 {
            tally.count += 1;
            tally.mixed ^= value as u8;
            found = true;
        } else if value % 500 == 1 {
            is_clean = false;
        }
    }
    ([sum, debt as i64, product], [least, most, all_bits, any_bits], [found, is_clean, all, any])
}

#[test]
fn exact_reductions_match_in_each_spelling_and_at_each_length() {
    for length in [0, 1, 2, 31, 33, 129, 1025, sized(40_001, 10_000_019)] {
        compare_with(Expect::NotHost, format_args!("{length} values"), || {
            let mut tally = Tally { count: 9, mixed: 1 };
            (exact_folds(&random_vec(1, length), &mut tally), tally.count, tally.mixed)
        });
    }
}

#[offload]
fn extremes(values: &[f32], start: f32) -> [f32; 4] {
    let [mut least, mut most, mut lowest, mut highest] = [start; 4];
    #[acc(parallel)]
    for i in 0..values.len() {
        least = least.min(values[i]);
        most = f32::max(values[i], most);
        if values[i] < lowest {
            lowest = values[i];
        }
        if highest <= values[i] {
            highest = values[i]
        }
    }
    [least, most, lowest, highest]
}

#[test]
fn extremes_of_floats_treat_nan_as_their_spelling_does() {
    let mut mixed = random_vec(1, 300);
    mixed.iter_mut().step_by(7).for_each(|value| *value = f32::NAN);
    for values in [&[][..], &[f32::NAN; 5], &[f32::INFINITY], &mixed] {
        for start in [0.25, f32::NAN, f32::NEG_INFINITY] {
            compare_with(Expect::NotHost, format_args!("{} values from {start}", values.len()), || {
                extremes(values, start)
            });
        }
    }
}

#[offload]
fn relax(a: &mut Array2<f64>, next: &mut Array2<f64>, tolerance: f64) -> usize {
    let (n, m) = a.dim();
    let mut steps = 0;
    #[acc(data(copy(a), create(next)))]
    loop {
        let mut change = 0.0_f64;
        #[acc(parallel, reduction(max: change))]
        for i in 1..n - 1 {
            for j in 1..m - 1 {
                next[[i, j]] = 0.25 * (a[[i - 1, j]] + a[[i + 1, j]] + a[[i, j - 1]] + a[[i, j + 1]]);
                change = change.max((next[[i, j]] - a[[i, j]]).abs());
            }
        }
        #[acc(parallel)]
        for i in 1..n - 1 {
            for j in 1..m - 1 {
                a[[i, j]] = next[[i, j]];
            }
        }
        steps += 1;
        if change <= tolerance {
            return steps;
        }
    }
}

#[test]
fn a_loop_that_tests_convergence_takes_the_same_steps() {
    for shape in [(3, 3), (4, 9), (11, 6), sized((23, 70), (517, 1031))] {
        compare(format_args!("{shape:?}"), || {
            let mut a = random_array(1, shape);
            (relax(&mut a, &mut Array2::zeros(shape), 0.05), a)
        });
    }
}

#[offload]
fn moments(a: &Array2<f32>) -> (f32, f64, f64) {
    let (mut sum, mut growth, mut rows) = (0.0, 1.0, 0.0);
    #[acc(parallel, reduction(+: sum, rows), reduction(*: growth))]
    for i in 0..a.nrows() {
        rows += 1.0;
        for j in 0..a.ncols() {
            sum += a[[i, j]] + 2.0;
            growth *= 1.0 + f64::from(a[[i, j]]) / 1000.0;
        }
    }
    (sum, growth, rows)
}

#[test]
fn a_sum_of_floats_is_accurate_and_repeats_for_any_number_of_threads() {
    let _lock = lock();
    let a = random_array(1, sized((301, 217), (3001, 2017)));
    let (sum, (_, growth, rows)) =
        (a.iter().map(|value| f64::from(value + 2.0)).sum::<f64>(), serially(|| moments(&a)));
    let on_threads = |threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| with_target(Target::Multicore, || moments(&a)))
    };
    let mut results = vec![[1, 2, 5].map(on_threads)];
    results.extend(device().map(|_device| [(); 3].map(|()| on_gpu(Fusion::Auto, || moments(&a)))));
    for [first, second, third] in results {
        assert_eq!((first, first), (second, third));
        assert_eq!((first.0, first.2), (sum as f32, rows));
        assert!((first.1 / growth - 1.0).abs() < 1e-10);
    }
}

#[offload]
fn all_picked_are_positive(values: &[i32], picks: &[usize]) -> bool {
    let mut all = true;
    #[acc(parallel)]
    for i in 0..picks.len() {
        all = all && values[picks[i]] > 0;
    }
    all
}

#[test]
fn what_a_short_circuit_skips_cannot_panic() {
    assert!(!compare_with(Expect::Host, "a bad pick after a miss", || all_picked_are_positive(&[1, -1], &[0, 1, 99])));
}

#[offload]
fn any_hash_by_ones(lengths: &[u64]) -> bool {
    #[acc(parallel)]
    let found = lengths.iter().any(|&n| {
        let (mut k, mut hash) = (0_u64, 1_u64);
        while k < n {
            hash = hash.wrapping_mul(31) ^ k;
            k += 1;
        }
        hash == 1
    });
    found
}

#[offload]
fn any_hash_by_threes(lengths: &[u64]) -> bool {
    #[acc(parallel)]
    let found = lengths.iter().any(|&n| {
        let (mut k, mut hash) = (0_u64, 1_u64);
        while k < n {
            hash = hash.wrapping_mul(31) ^ k;
            k += 3;
        }
        hash == 1
    });
    found
}

#[test]
fn a_while_that_a_short_circuit_skips_cannot_count_to_a_loaded_end() {
    // Any length could be too long to wait for. These are short, so a launch that is wrongly accepted still ends.
    let lengths = [0, 5, 40];
    assert!(compare_with(Expect::Host, "a step of 1", || any_hash_by_ones(&lengths)));
    assert!(compare_with(Expect::Host, "a step of 3", || any_hash_by_threes(&lengths)));
}

#[offload]
fn any_hash_of_one_length(seeds: &[u64], length: u64) -> (bool, bool) {
    #[acc(parallel)]
    let by_ones = seeds.iter().any(|&n| {
        let (mut k, mut hash) = (0_u64, n);
        while k < length {
            hash = hash.wrapping_mul(31) ^ k;
            k += 1;
        }
        hash == 1
    });
    #[acc(parallel)]
    let by_threes = seeds.iter().any(|&n| {
        let (mut k, mut hash) = (0_u64, n);
        while k < length {
            hash = hash.wrapping_mul(31) ^ k;
            k += 3;
        }
        hash == 1
    });
    (by_ones, by_threes)
}

#[test]
fn a_while_that_a_short_circuit_skips_can_count_to_a_scalar() {
    for length in [0, 40] {
        compare_with(Expect::Device, length, || any_hash_of_one_length(&[1, 5, 40], length));
    }
}

#[offload]
fn count_multiples(end: u64) -> (u64, u64) {
    let (mut all, mut multiples) = (0, 0);
    #[acc(parallel)]
    for i in 0..end {
        all += 1;
        multiples += u64::from(i & 1023 == 0);
    }
    (all, multiples)
}

#[test]
fn three_billion_iterations_are_counted_exactly() {
    let end = sized(30_000, 3_000_000_000_u64);
    let Some(_device) = device() else { return };
    let (counted, counts) = counted(|| on_gpu(Fusion::Auto, || count_multiples(end)));
    assert_eq!((counted, counts.device_nests), ((end, end.div_ceil(1024)), 1));
    let end = if cfg!(debug_assertions) { 3_000_000 } else { 3_000_000_000 };
    assert_eq!(with_target(Target::Multicore, || count_multiples(end)), (end, end.div_ceil(1024)));
}
