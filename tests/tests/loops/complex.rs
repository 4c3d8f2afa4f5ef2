//! `Complex` numbers are computed in num-complex's order of operations.

use accel_runtime::{Element, offload};
use accel_tests::{Expect, compare, compare_with, random_vec};
use ndarray::Array2;
use num_complex::{Complex, Complex64};
use num_traits::{Float, One, Signed, Zero};

#[offload]
fn operations<T: Float + Signed + Element>(results: &mut Array2<Complex<T>>, a: &[Complex<T>], b: &[Complex<T>], t: T) {
    #[acc(parallel)]
    for (i, (z, &w)) in a.iter().zip(b).enumerate() {
        let Complex { re, im } = w;
        let all = [
            z + w,
            z - w,
            z * w,
            z / w,
            -w,
            w + t,
            w - t,
            w * t,
            w / t,
            z.conj(),
            w.inv(),
            z.scale(t),
            w.unscale(t),
            Complex::new(z.norm_sqr(), w.l1_norm()),
            Complex { im: re, re: im },
            Complex::i() * z.im,
            if *z == w { Complex::one() } else { Complex::<T>::zero() + Complex::from(t) },
        ];
        for k in 0..all.len() {
            results[[i, k]] = all[k];
        }
    }
}

/// Random numbers, then every pair of some special ones.
fn inputs<T: Float>(seed: u64, period: usize) -> Vec<Complex<T>> {
    let special = [0.0, -0.0, 1.0, -2.5, f64::INFINITY, f64::NAN];
    let specials = (0..36 * 36).map(|k| k / period).map(|k| [special[k % 6], special[k / 6 % 6]]);
    let random = random_vec::<f64>(seed, 200);
    let parts = random.chunks(2).map(|pair| [pair[0], pair[1]]).chain(specials);
    parts.map(|[re, im]| Complex::new(T::from(re).unwrap(), T::from(im).unwrap())).collect()
}

#[test]
fn each_operation_matches_on_ordinary_and_special_values() {
    compare("f32 and f64", || {
        let (mut single, mut double) = (Array2::zeros((1396, 17)), Array2::zeros((1396, 17)));
        operations::<f32>(&mut single, &inputs(1, 1), &inputs(2, 36), 0.3);
        operations::<f64>(&mut double, &inputs(1, 1), &inputs(2, 36), -0.7);
        (single, double)
    });
}

#[offload]
fn in_place(a: &mut [Complex64], b: &[Complex64], shift: Complex64, t: f64) {
    #[acc(parallel)]
    for i in 0..a.len() {
        a[i] *= b[i];
        a[i] /= t - b[i];
        a[i] += t / b[i] + t * shift;
        a[i] -= t + b[i];
        a[i].im *= shift.re;
    }
}

#[test]
fn assignments_parts_and_reals_on_the_left_match() {
    compare("in place", || {
        let mut a = inputs(1, 1);
        in_place(&mut a, &inputs(2, 36), Complex::new(0.5, -2.0), 1.5);
        a
    });
}

#[offload]
fn sums(bins: &mut [Complex<f32>], a: &[Complex<f32>]) -> Complex<f32> {
    let mut sum = Complex::new(1.0, -1.0);
    #[acc(parallel, reduction(+: sum))]
    for i in 0..a.len() {
        sum += a[i] * a[i].conj() - a[i];
        sum -= a[i].im;
        #[acc(atomic)]
        bins[i % 3] += a[i];
    }
    sum
}

#[test]
fn complex_sums_of_small_integers_are_exact() {
    let a = Vec::from_iter((0..200_u8).map(|k| Complex::new(f32::from(k % 9), -f32::from(k % 7))));
    compare_with(Expect::Device, "a reduction and an atomic", || {
        let mut bins = vec![Complex::one(); 3];
        (sums(&mut bins, &a), bins)
    });
}

#[offload]
fn polar(results: &mut [Complex64], a: &[Complex64]) {
    #[acc(parallel)]
    for i in 0..a.len() {
        results[i] = Complex64::from_polar(a[i].norm(), a[i].arg()) * Complex::cis(0.0);
    }
}

#[test]
fn the_polar_form_leads_back_to_the_number() {
    let Some(_device) = accel_tests::device() else { return };
    let (mut results, a) = (vec![Complex::zero(); 100], &inputs(1, 1)[..100]);
    accel_tests::only_on_gpu(accel_runtime::Fusion::Auto, || polar(&mut results, a));
    assert!(results.iter().zip(a).all(|(result, z)| (result - z).norm() < 1e-14));
}
