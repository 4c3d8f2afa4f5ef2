//! Kernels and passes estimate their quotients, and must notice each estimate that is wrong.

use accel_runtime::{Fusion, offload};
use accel_tests::{Child, assert_same, compare, compare_fused, counted, on_gpu, random_array, serially, sized};
use fastrand::Rng;
use ndarray::{Array2, Array3, s};

use crate::inputs::{Real, float_edges, float_pairs};

#[offload]
fn divide<T: Real>(by_cell: &mut Array2<T>, by_scalar: &mut Array2<T>, divisors: &Array2<T>, divisor: T) {
    let (n, m) = divisors.dim();
    #[acc(data(copy(by_cell, by_scalar), copyin(divisors)))]
    {
        #[acc(parallel)]
        for i in 0..n {
            for j in 0..m {
                by_cell[[i, j]] = by_cell[[i, j]] / divisors[[i, j]];
            }
        }
        #[acc(parallel)]
        for i in 0..n {
            for j in 0..m {
                by_scalar[[i, j]] = by_scalar[[i, j]] / divisor;
            }
        }
    }
}

/// A pair fills a whole thread's cells. Else one failed proof would mend the estimates beside it.
fn check<T: Real>(pairs: &[(T, T)], divisor: T) {
    const ACROSS: usize = 32;
    let shape = (4 * pairs.len().div_ceil(ACROSS), 4 * ACROSS);
    let pair = |(i, j): (usize, usize)| pairs[(i / 4 * ACROSS + j / 4) % pairs.len()];
    let (dividends, divisors) =
        (Array2::from_shape_fn(shape, |at| pair(at).0), Array2::from_shape_fn(shape, |at| pair(at).1));
    compare_fused(format_args!("by {divisor:?}"), || {
        let (mut by_cell, mut by_scalar) = (dividends.clone(), dividends.clone());
        divide(&mut by_cell, &mut by_scalar, &divisors, divisor);
        (by_cell, by_scalar)
    });
}

/// Quotients as close to the middle between two floats as any can be, from dividends of every size.
fn near_ties<T: Real>(rng: &mut Rng, divisor: u64) -> impl Iterator<Item = (T, T)> {
    let modulus = 1_i128 << (T::DIGITS + 1);
    let inverse = (0..6).fold(1, |x: u64, _| x.wrapping_mul(2_u64.wrapping_sub(divisor.wrapping_mul(x))));
    let least = T::min_positive_value().into().log2() as i32;
    [-5, -3, -1, 1, 3, 5].into_iter().map(move |distance| {
        let middle = (distance * i128::from(inverse)).rem_euclid(modulus);
        let dividend = ((middle * i128::from(divisor) - distance) / modulus) as f64;
        let exponent =
            if rng.bool() { rng.i32(least..-least - T::DIGITS) } else { least + rng.i32(-T::DIGITS..T::DIGITS) };
        let sign = if rng.bool() { 1.0 } else { -1.0 };
        (T::nearest(sign * dividend * f64::from(exponent).exp2()), T::nearest(divisor as f64 / modulus as f64))
    })
}

fn check_all<T: Real>() {
    let mut rng = Rng::with_seed(1);
    let mut pairs = float_pairs::<T>();
    for _ in 0..sized(500, 10_000) {
        let divisor = rng.u64(1 << (T::DIGITS - 1)..1 << T::DIGITS) | 1;
        pairs.extend(near_ties::<T>(&mut rng, divisor));
    }
    // Only subnormal quotients can be exact ties.
    let tiny = T::min_positive_value() * T::epsilon();
    let large = T::max_value().sqrt().log2().floor().exp2();
    pairs.extend((1..200).map(|k| (T::nearest(f64::from(3 * k)) * large * tiny, T::nearest(6.0) * large)));
    check(&pairs, T::nearest(-6.0));

    let edges = float_edges::<T>();
    for divisor in edges.iter().step_by(sized(5, 1)) {
        check(&edges.iter().map(|dividend| (*dividend, *divisor)).collect::<Vec<_>>(), *divisor);
    }
}

#[test]
fn edges_and_near_ties_of_f32() {
    check_all::<f32>();
}

#[test]
fn edges_and_near_ties_of_f64() {
    check_all::<f64>();
}

#[offload]
fn by_constants<T: Real>(results: &mut Array2<T>, dividends: &[T]) -> T {
    let mut largest = T::zero();
    #[acc(parallel, reduction(max: largest))]
    for i in 0..dividends.len() {
        let x = dividends[i];
        results[[0, i]] = x / T::from(-4.0).unwrap();
        results[[1, i]] = x / T::from(1.1754943508222875e-38 / 8.0).unwrap();
        results[[2, i]] = x / T::from(1.7014118346046923e38).unwrap();
        results[[3, i]] = x / T::from(5.0).unwrap();
        largest = largest.max(T::one() / (x.abs() + T::from(3.0).unwrap()));
    }
    largest
}

fn check_constants<T: Real>() {
    let dividends: Vec<T> = float_pairs::<T>().into_iter().map(|(_, dividend)| dividend).collect();
    compare("constants", || {
        let mut results = Array2::zeros((4, dividends.len()));
        (by_constants(&mut results, &dividends), results)
    });
}

#[test]
fn a_power_of_two_may_have_a_subnormal_inverse_or_none() {
    check_constants::<f32>();
    check_constants::<f64>();
}

#[offload]
fn average<T: Real>(a: &mut Array3<T>, b: &mut Array3<T>) {
    let (l, n, m) = a.dim();
    for _ in 0..4 {
        #[acc(parallel)]
        for i in 1..l - 1 {
            for j in 1..n - 1 {
                for k in 1..m - 1 {
                    let sum = a[[i - 1, j, k]] + a[[i, j + 1, k]] + a[[i, j, k - 1]];
                    b[[i, j, k]] = sum / T::from(3.0).unwrap();
                }
            }
        }
        std::mem::swap(a, b);
    }
}

/// Mostly zeros, with `spots` here and there.
fn averaged<T: Real>(spots: &[T]) -> Array3<T> {
    let places = random_array::<u8, _>(1, sized((6, 40, 70), (60, 140, 270)));
    let mut a = places.mapv(|place| spots.get(usize::from(place)).copied().unwrap_or(T::zero()));
    // A thread at the end of a row divides its padding too, which may fail.
    a.slice_mut(s![.., .., ..8]).fill(T::zero());
    a.slice_mut(s![.., .., -16..]).fill(T::zero());
    let mut b = a.clone();
    average(&mut a, &mut b);
    a
}

#[test]
fn threads_whose_proofs_fail_rejoin_their_block() {
    compare_fused("f32", || averaged(&[1.0, -1e-37, f32::INFINITY]));
    compare_fused("f64", || averaged(&[1.0, -1e-307, f64::NAN]));
}

#[test]
fn zeros_and_ordinary_numbers_need_no_plain_division() {
    Child::new().env("ACCEL_SIM_MISREAD", "div.rn=mul.rn").on_simulator(|_| {
        let work = || (averaged(&[1.0_f32, -0.3]), averaged(&[1e200, -0.3]));
        for fusion in [Fusion::Never, Fusion::Always] {
            let (result, counts) = counted(|| on_gpu(fusion, work));
            assert_same(format_args!("{fusion:?}"), &result, &serially(work));
            assert_eq!((counts.host_nests, counts.fused_passes > 0), (0, fusion == Fusion::Always));
        }
    });
}
