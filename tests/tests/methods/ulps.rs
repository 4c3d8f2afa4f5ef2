//! Measures how far a function on the device is from its true value.

use std::any::type_name;
use std::cmp::Reverse;
use std::f64::consts::FRAC_PI_2;
use std::ops::Range;

use accel_runtime::Fusion;
use accel_tests::{device, only_on_gpu, sized};
use fastrand::Rng;

use crate::inputs::{Real, any_float, float_edges};
use crate::truth::Truth;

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

/// An elementary function of one or two arguments.
pub(crate) struct Function<T> {
    pub(crate) name: &'static str,
    pub(crate) is_binary: bool,
    pub(crate) nest: Nest<T>,
    pub(crate) draw: Draw,
    pub(crate) on_host: fn(T, T) -> T,
    /// The host's result in `f64`, which is quick, and for most functions close.
    pub(crate) estimate: fn(f64, f64) -> f64,
    /// For arguments that are finite and not zero.
    pub(crate) truth: fn(f64, f64) -> Truth,
}

/// A true value is slow to compute, so only one in this many random arguments gets one.
const ARGUMENTS_PER_TRUE_VALUE: usize = 80;

/// A second argument at which no function is special.
const ORDINARY: f64 = 0.75;

impl<T: Real> Function<T> {
    /// Each edge value as `x`, and then again with each as `y`.
    fn edges(&self) -> Vec<(T, T)> {
        let ys = std::iter::once(T::nearest(ORDINARY)).chain(float_edges().into_iter().filter(|_| self.is_binary));
        ys.flat_map(|y| float_edges().into_iter().map(move |x| (x, y))).collect()
    }

    /// Any floats, moderate ones and those of `draw` in turn.
    fn random_arguments(&self) -> Vec<(T, T)> {
        let (mut rng, largest_exponent) = (Rng::with_seed(3), T::max_value().into().log2());
        let count = std::env::var("ACCEL_TEST_ULP_POINTS").map(|count| count.parse().expect("a number of points"));
        let argument = |turn: usize| {
            let (x, y) = match turn % 4 {
                0 => (any_float::<T>(&mut rng).into(), any_float::<T>(&mut rng).into()),
                1 => (of_size(&mut rng, -8.0..5.0), of_size(&mut rng, -8.0..5.0)),
                _ => (self.draw)(&mut rng, largest_exponent),
            };
            (T::nearest(x), T::nearest(if self.is_binary { y } else { ORDINARY }))
        };
        (0..count.unwrap_or(sized(40_000, 4_000_000))).map(argument).collect()
    }

    /// At a zero or an infinity the value is a convention of C99's, which the host follows.
    fn truth_at(&self, x: f64, y: f64) -> Truth {
        let is_ordinary = [x, y].iter().all(|argument| argument.is_finite() && *argument != 0.0);
        if is_ordinary { (self.truth)(x, y) } else { (self.estimate)(x, y).into() }
    }

    /// Arguments with the device's results. The first random ones and each edge of `x` show a fault that the
    /// host shares. Of the others, it keeps those on which the two agree least.
    fn samples(&self) -> Option<Vec<((T, T), T)>> {
        let random = self.random_arguments();
        let share = random.len() / ARGUMENTS_PER_TRUE_VALUE / 2;
        let arguments = [&random[..share], &self.edges(), &random[share..]].concat();
        let unscreened = share + float_edges::<T>().len();
        let mut samples: Vec<_> = arguments.iter().copied().zip(on_device(self.nest, &arguments)?).collect();
        samples[unscreened..].sort_by_cached_key(|&((x, y), result)| {
            Reverse(distance(result, (self.estimate)(x.into(), y.into())).to_bits())
        });
        samples.truncate(unscreened + share);
        Some(samples)
    }

    /// Prints the worst errors of the device and the host, and asserts that the device's is at most `bound` ulps.
    pub(crate) fn assert_within(&self, bound: f64) {
        let Some(samples) = self.samples() else { return };
        let mut worst = [(0.0, String::new()), (0.0, String::new())];
        for ((x, y), result) in samples {
            let truth = self.truth_at(x.into(), y.into());
            for (worst, result) in worst.iter_mut().zip([result, (self.on_host)(x, y)]) {
                let error = truth.error_of(result);
                if error > worst.0 {
                    *worst = (error, format!("at {x:?}, {y:?}: {result:?} for {:?}", truth.nearest()));
                }
            }
        }
        let [device, host] = worst.each_ref().map(|(error, case)| format!("{error:.2} ulp {case}"));
        let name = format!("{} of {}", self.name, type_name::<T>());
        println!("{name}: {device}\n    on the host: {host}");
        assert!(worst[0].0 <= bound, "{name}: {device}");
    }
}

/// Roughly in ulps. A NaN or a sign that only one of the two has makes it infinite.
fn distance<T: Real>(result: T, estimate: f64) -> f64 {
    let (nearest, wide): (T, f64) = (T::nearest(estimate), result.into());
    let binade = f64::from_bits(estimate.abs().max(T::min_positive_value().into()).to_bits() >> 52 << 52);
    match (wide - estimate).abs() / (binade * T::epsilon().into()) {
        ulps if ulps.is_finite() && wide.signum() == estimate.signum() => ulps,
        _ if result == nearest && result.is_infinite() || result.is_nan() && nearest.is_nan() => 0.0,
        _ => f64::INFINITY,
    }
}
