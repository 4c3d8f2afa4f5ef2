//! The distance of each elementary function from its true value, over its whole range.

use std::f64::consts::LN_2;

use accel_runtime::offload;
use fastrand::Rng;

use crate::inputs::Real;
use crate::truth;
use crate::ulps::{Function, awkward_angle, between, of_size};

/// Makes a nest and a test of each function. Each has the ulps that it may be off by, and its hard arguments.
macro_rules! functions {
    ($($name:ident($($y:ident)?) $bound:literal, $draw:expr;)*) => {$(
        #[offload]
        pub(crate) fn $name<T: Real>(results: &mut [T], xs: &[T], _ys: &[T]) {
            #[acc(parallel)]
            for i in 0..results.len() {
                $(let $y = _ys[i];)?
                results[i] = xs[i].$name($($y)?);
            }
        }

        mod $name {
            use super::*;

            fn on_host<T: Real>(x: T, _y: T) -> T {
                $(let $y = _y;)?
                x.$name($($y)?)
            }

            fn function<T: Real>() -> Function<T> {
                let truth = |x: f64, _y: f64| {
                    $(let $y = _y;)?
                    truth::$name(x, $($y)?)
                };
                let (name, is_binary) = (stringify!($name), !stringify!($($y)?).is_empty());
                Function { name, is_binary, nest: $name, draw: $draw, on_host, estimate: on_host, truth }
            }

            #[test]
            fn is_within_its_bound() {
                function::<f32>().assert_within($bound);
                function::<f64>().assert_within($bound);
            }
        }
    )*};
}

functions! {
    exp() 1.0, up_to_overflow;
    exp2() 1.0, |rng, largest| (between(rng, -1.2..1.05) * largest, 0.0);
    exp_m1() 1.5, up_to_overflow;
    ln() 1.5, around_one;
    ln_1p() 2.5, |rng, largest| (around_one(rng, largest).0 - f64::from(rng.u8(1..=2)), 0.0);
    log(y) 3.0, |rng, largest| (around_one(rng, largest).0, around_one(rng, largest).0);
    log2() 1.5, around_one;
    log10() 1.5, around_one;
    powf(y) 1.5, power_in_range;
    sin() 2.0, awkward_angle;
    cos() 2.0, awkward_angle;
    tan() 3.5, awkward_angle;
    asin() 2.5, up_to_one;
    acos() 1.5, up_to_one;
    atan() 2.0, around_one;
    atan2(y) 2.0, alike_in_size;
    sinh() 2.0, up_to_overflow;
    cosh() 2.0, up_to_overflow;
    tanh() 2.0, around_one;
    asinh() 3.0, from_tiny_to_huge;
    acosh() 3.0, |rng, largest| (1.0 + from_tiny_to_huge(rng, largest).0.abs(), 0.0);
    atanh() 2.5, up_to_one;
    hypot(y) 1.5, alike_in_size;
    cbrt() 1.0, around_one;
}

/// From where adding 1 leaves 1 to where it changes nothing, and where twice the number overflows.
fn from_tiny_to_huge(rng: &mut Rng, largest: f64) -> (f64, f64) {
    let exponents = match rng.u8(..8) {
        0 => largest - 2.0..largest,
        1..4 => -56.0..56.0,
        _ => -8.0..2.0,
    };
    (of_size(rng, exponents), 0.0)
}

/// Half of these are near the ends, where the result overflows or is subnormal.
pub(crate) fn up_to_overflow(rng: &mut Rng, largest: f64) -> (f64, f64) {
    let fraction = match rng.u8(..4) {
        0 => between(rng, 0.97..1.02),
        1 => between(rng, -1.2..-0.97),
        _ => of_size(rng, -10.0..0.0),
    };
    (fraction * largest * LN_2, 0.0)
}

fn around_one(rng: &mut Rng, _: f64) -> (f64, f64) {
    (if rng.bool() { between(rng, 0.0..3.0) } else { 1.0 + of_size(rng, -53.0..0.0) }, 0.0)
}

fn up_to_one(rng: &mut Rng, _: f64) -> (f64, f64) {
    let gap = of_size(rng, -53.0..0.0);
    (if rng.bool() { between(rng, -1.0..1.0) } else { gap.signum() - gap }, 0.0)
}

pub(crate) fn alike_in_size(rng: &mut Rng, largest: f64) -> (f64, f64) {
    let x = of_size(rng, -1.2 * largest..largest);
    (x, x * of_size(rng, -3.0..3.0))
}

/// An exponent that spreads the result over the whole range. It is whole if the base is negative.
fn power_in_range(rng: &mut Rng, largest: f64) -> (f64, f64) {
    let x = if rng.bool() { around_one(rng, largest).0 } else { of_size(rng, -1.2 * largest..largest) };
    let y = between(rng, -1.2..1.05) * largest / x.abs().log2();
    (x, if x < 0.0 { y.round() } else { y })
}
