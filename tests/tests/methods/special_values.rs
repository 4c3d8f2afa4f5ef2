//! Results that programs expect to be exact, and arguments that random ones would miss.

use std::f64::consts::{FRAC_PI_2, PI};

use accel_tests::assert_same;

use crate::elementary::*;
use crate::inputs::Real;
use crate::truth::{self, Truth};
use crate::ulps::{Nest, on_device};

/// Each case is two arguments and the result.
fn assert_gives<T: Real>(name: &str, nest: Nest<T>, cases: impl IntoIterator<Item = (f64, f64, f64)>) {
    let (arguments, expected): (Vec<_>, Vec<_>) =
        cases.into_iter().map(|(x, y, result)| ((T::nearest(x), T::nearest(y)), T::nearest(result))).unzip();
    let Some(results) = on_device(nest, &arguments) else { return };
    for ((arguments, result), expected) in arguments.iter().zip(results).zip(expected) {
        assert_same(format_args!("{name} of {arguments:?}"), &result, &expected);
    }
}

fn whole_results_are_exact<T: Real>() {
    let powers = |base: u64| {
        let all = (0..).map_while(move |exponent| Some((exponent, base.checked_pow(exponent)?)));
        all.take_while(|(_, power)| *power < 1 << T::DIGITS).map(|(exponent, power)| (exponent.into(), power as f64))
    };
    assert_gives::<T>(
        "exp2",
        exp2,
        powers(2).flat_map(|(n, power): (f64, _)| [(n, 0.0, power), (-n, 0.0, 1.0 / power)]),
    );
    assert_gives::<T>("log2", log2, powers(2).map(|(n, power)| (power, 0.0, n)));
    assert_gives::<T>("log10", log10, powers(10).map(|(n, power)| (power, 0.0, n)));
    let whole_powers = (2..300).flat_map(|base| powers(base).map(move |(n, power)| (base as f64, n, power)));
    assert_gives::<T>("powf", powf, whole_powers);
    assert_gives::<T>("powf", powf, (0..4096).map(f64::from).map(|root| (root * root, 0.5, root)));
    assert_gives::<T>("cbrt", cbrt, (-256..256).map(f64::from).map(|root| (root * root * root, 0.0, root)));
    assert_gives::<T>("hypot", hypot, [(3.0, 4.0, 5.0), (-5.0, 12.0, 13.0), (0.1, 0.0, 0.1)]);
    assert_gives::<T>("exp", exp, [(0.0, 0.0, 1.0)]);
    assert_gives::<T>("cos", cos, [(0.0, 0.0, 1.0), (PI, 0.0, -1.0)]);
    assert_gives::<T>("cosh", cosh, [(0.0, 0.0, 1.0)]);
    assert_gives::<T>("tanh", tanh, [(f64::INFINITY, 0.0, 1.0), (-30.0, 0.0, -1.0)]);
    assert_gives::<T>("asin", asin, [(1.0, 0.0, FRAC_PI_2)]);
    assert_gives::<T>("acos", acos, [(-1.0, 0.0, PI), (0.0, 0.0, FRAC_PI_2)]);
    assert_gives::<T>("atan", atan, [(1.0, 0.0, PI / 4.0), (f64::NEG_INFINITY, 0.0, -FRAC_PI_2)]);
    let axes = [(0.0, -1.0, PI), (-0.0, -0.0, -PI), (1.0, 0.0, FRAC_PI_2), (1.0, -0.0, FRAC_PI_2)];
    assert_gives::<T>("atan2", atan2, axes);
    let infinite = f64::INFINITY;
    assert_gives::<T>("atan2", atan2, [(infinite, infinite, PI / 4.0), (infinite, -infinite, 0.75 * PI)]);
}

#[test]
fn whole_powers_roots_and_right_angles_are_exact() {
    whole_results_are_exact::<f32>();
    whole_results_are_exact::<f64>();
}

/// These are the floats of each type that lie closest to a multiple of pi/2.
#[test]
fn the_hardest_angles_keep_their_digits() {
    fn check<T: Real>(angle: f64) {
        let Some(results) = on_device::<T>(cos, &[(T::nearest(angle), T::zero())]) else { return };
        let cosine = truth::cos(angle);
        assert!(cosine.nearest().abs() < 2e-9, "{angle:e} is not close to a right angle");
        assert!(cosine.error_of(results[0]) <= 2.0, "got {results:?}, expected {:?}", cosine.nearest());
    }
    check::<f32>(16_367_173.0 * 2_f64.powi(72));
    check::<f64>(6_381_956_970_095_103.0 * 2_f64.powi(797));
}

/// The values are mpmath's, so they check the other tests' true values too.
#[test]
fn inverse_hyperbolic_functions_keep_their_digits_at_the_ends_of_their_domains() {
    fn check(nest: Nest<f64>, truth: fn(f64) -> Truth, x: f64, expected: f64) {
        assert_eq!(truth(x).nearest(), expected);
        let Some(results) = on_device(nest, &[(x, 0.0)]) else { return };
        assert!(truth(x).error_of(results[0]) <= 1.0, "got {results:?} at {x:?}, expected {expected:?}");
    }
    check(acosh, truth::acosh, 1.0 + f64::EPSILON, 2.107_342_425_544_701_4e-8);
    check(acosh, truth::acosh, 1e308, 709.889_355_822_726);
    check(asinh, truth::asinh, -1e308, -709.889_355_822_726);
    check(asinh, truth::asinh, 1e-310, 1e-310);
    check(atanh, truth::atanh, (-1.0_f64).next_up(), -18.714_973_875_118_524);
}
