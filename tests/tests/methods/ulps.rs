//! Measures how far a function on the device is from a reference.

use std::any::type_name;
use std::f64::consts::FRAC_PI_2;
use std::ops::Range;

use accel_runtime::Fusion;
use accel_tests::{device, only_on_gpu, sized};
use fastrand::Rng;

use crate::inputs::{Real, any_float, float_edges};

/// Fills its first slice from the other two.
pub(crate) type Nest<T> = fn(&mut [T], &[T], &[T]);

/// Draws a pair of arguments where the function is hard to get right. It is given the type's largest exponent.
pub(crate) type Draw = fn(&mut Rng, f64) -> (f64, f64);

pub(crate) fn between(rng: &mut Rng, range: Range<f64>) -> f64 {
    range.start + rng.f64() * (range.end - range.start)
}

/// Of either sign, and with any of these exponents.
pub(crate) fn of_size(rng: &mut Rng, exponents: Range<f64>) -> f64 {
    between(rng, exponents).exp2() * if rng.bool() { 1.0 } else { -1.0 }
}

/// Close to a whole number of quarter turns, or to an odd number of eighths.
pub(crate) fn awkward_angle(rng: &mut Rng, _: f64) -> (f64, f64) {
    let offset = if rng.bool() { 0.0 } else { between(rng, 0.45..0.55) };
    ((of_size(rng, 0.0..40.0).round() + offset) * FRAC_PI_2, 0.0)
}

/// `None` if there is no device.
pub(crate) fn on_device<T: Real>(nest: Nest<T>, arguments: &[(T, T)]) -> Option<Vec<T>> {
    let _device = device()?;
    let (xs, ys): (Vec<T>, Vec<T>) = arguments.iter().copied().unzip();
    let mut results = xs.clone();
    only_on_gpu(Fusion::Never, || nest(&mut results, &xs, &ys));
    Some(results)
}

/// Every pair of edge values, and then any floats, moderate ones and those of `draw` in turn.
fn arguments<T: Real>(draw: Draw) -> Vec<(T, T)> {
    let (edges, mut rng) = (float_edges::<T>(), Rng::with_seed(3));
    let largest_exponent = T::max_value().into().log2();
    let count = std::env::var("ACCEL_TEST_ULP_POINTS").map(|count| count.parse().expect("a number of points"));
    let random = (0..count.unwrap_or(sized(40_000, 4_000_000))).map(|turn: usize| {
        let (x, y) = match turn % 4 {
            0 => return (any_float(&mut rng), any_float(&mut rng)),
            1 => (of_size(&mut rng, -8.0..5.0), of_size(&mut rng, -8.0..5.0)),
            _ => draw(&mut rng, largest_exponent),
        };
        (T::nearest(x), T::nearest(y))
    });
    edges.iter().flat_map(|x| edges.iter().map(move |y| (*x, *y))).chain(random).collect()
}

/// In units of the last place of `reference`, as a `T`. A wrong NaN or a wrong sign is infinitely far.
pub(crate) fn error<T: Real>(result: T, reference: f64) -> f64 {
    let (nearest, wide): (T, f64) = (T::nearest(reference), result.into());
    if result.is_nan() || reference.is_nan() {
        return if result.is_nan() == reference.is_nan() { 0.0 } else { f64::INFINITY };
    }
    if wide.is_sign_negative() != reference.is_sign_negative() || (reference == 0.0 && wide != 0.0) {
        return f64::INFINITY;
    }
    if result.is_infinite() || nearest.is_infinite() {
        return if result == nearest { 0.0 } else { f64::INFINITY };
    }
    let binade = f64::from_bits(reference.abs().max(T::min_positive_value().into()).to_bits() >> 52 << 52);
    (wide - reference).abs() / (binade * T::epsilon().into())
}

/// Prints the worst error, and asserts that it is at most `bound` ulps.
pub(crate) fn assert_within<T: Real>(bound: f64, name: &str, nest: Nest<T>, draw: Draw, reference: fn(T, T) -> f64) {
    let arguments = arguments::<T>(draw);
    let Some(results) = on_device(nest, &arguments) else { return };
    let errors = arguments.iter().zip(results).map(|(&(x, y), result)| (error(result, reference(x, y)), x, y, result));
    let (worst, x, y, result) = errors.max_by(|a, b| a.0.total_cmp(&b.0)).expect("there are arguments");
    let report = format!("{name} of {}: {worst:.2} ulp at {x:?}, {y:?}", type_name::<T>());
    println!("{report}");
    assert!(worst <= bound, "{report}: got {result:?}, expected {:?}", reference(x, y));
}

#[test]
pub(crate) fn errors_are_counted_in_the_last_place_of_the_reference() {
    assert_eq!(error(1.0_f32.stepped(3), 1.0), 3.0);
    assert_eq!(error(1.0_f32, 1.0 - f64::from(f32::EPSILON) / 4.0), 0.5);
    assert_eq!(error(0.0_f64.stepped(5), 0.0_f64.stepped(3)), 2.0);
    assert_eq!(error(f32::INFINITY, 1e39), 0.0);
    for (result, reference) in [(0.0, -0.0), (f32::NAN, 1.0), (1.0, f64::NAN), (f32::MAX, f64::INFINITY)] {
        assert_eq!(error(result, reference), f64::INFINITY);
    }
}
