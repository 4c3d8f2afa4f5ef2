//! The distance of each part of an inexact `Complex` result from its true value.

use accel_runtime::offload;
use fastrand::Rng;
use num_complex::Complex;

use crate::elementary::{alike_in_size, up_to_overflow};
use crate::inputs::Real;
use crate::truth::{self, Truth};
use crate::ulps::{Function, awkward_angle};

/// Makes a nest and a test of each part. Where `$overflows`, num-complex's infinity is what is expected.
macro_rules! parts {
    ($($name:ident |$x:ident, $y:ident| $part:expr, $truth:expr, $bound:literal, $draw:expr, $overflows:expr;)*) => {$(
        mod $name {
            use super::*;

            #[offload]
            fn nest<T: Real>(results: &mut [T], xs: &[T], ys: &[T]) {
                #[acc(parallel)]
                for i in 0..results.len() {
                    let ($x, $y) = (xs[i], ys[i]);
                    results[i] = $part;
                }
            }

            fn on_host<T: Real>($x: T, $y: T) -> T {
                $part
            }

            fn function<T: Real>() -> Function<T> {
                fn overflowed<T: Real>(x: f64, y: f64) -> Option<f64> {
                    $overflows(T::nearest(x)).then(|| on_host(T::nearest(x), T::nearest(y)).into())
                }
                let estimate = |x, y| overflowed::<T>(x, y).unwrap_or_else(|| on_host(x, y));
                let truth = |$x, $y| overflowed::<T>($x, $y).map_or_else(|| $truth, Truth::from);
                Function { name: stringify!($name), is_binary: true, nest, draw: $draw, on_host, estimate, truth }
            }

            #[test]
            fn is_within_its_bound() {
                function::<f32>().assert_within($bound);
                function::<f64>().assert_within($bound);
            }
        }
    )*};
}

parts! {
    norm |x, y| Complex::new(x, y).norm(), truth::hypot(x, y), 1.5, alike_in_size, never;
    arg |x, y| Complex::new(x, y).arg(), truth::atan2(y, x), 2.0, alike_in_size, never;
    polar_re |x, y| Complex::from_polar(x, y).re, Truth::from(x).times(&truth::cos(y)), 3.0, polar, never;
    polar_im |x, y| Complex::from_polar(x, y).im, Truth::from(x).times(&truth::sin(y)), 3.0, polar, never;
    exp_re |x, y| Complex::new(x, y).exp().re, truth::exp(x).times(&truth::cos(y)), 3.5, polar, has_no_radius;
    exp_im |x, y| Complex::new(x, y).exp().im, truth::exp(x).times(&truth::sin(y)), 3.5, polar, has_no_radius;
}

fn polar(rng: &mut Rng, largest: f64) -> (f64, f64) {
    (up_to_overflow(rng, largest).0, awkward_angle(rng, largest).0)
}

fn never<T>(_: T) -> bool {
    false
}

fn has_no_radius<T: Real>(re: T) -> bool {
    re.exp().is_infinite()
}
