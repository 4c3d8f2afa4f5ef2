//! The true values of the elementary functions, from arbitrary-precision arithmetic that owes nothing to libm.

use std::cell::RefCell;

use dashu_float::round::mode::HalfEven;
use dashu_float::{ConstCache, Context, FBig, FpError, FpResult, Repr};

use crate::inputs::Real;

type Big = FBig<HalfEven>;

/// Its bits leave an error of a few ten-thousandths of an ulp of an `f64`.
const PRECISE: Context<HalfEven> = Context::new(64);

thread_local! {
    static CONSTANTS: RefCell<ConstCache> = RefCell::default();
}

/// A real number or an infinity. It is absent for a NaN.
#[derive(Debug)]
pub(crate) struct Truth(Option<Big>);

impl From<f64> for Truth {
    fn from(value: f64) -> Truth {
        Truth(value.try_into().ok())
    }
}

impl From<FpResult<Big>> for Truth {
    fn from(result: FpResult<Big>) -> Truth {
        match result {
            Ok(value) => Truth(Some(value.value())),
            Err(FpError::OutOfDomain | FpError::Indeterminate) => Truth(None),
            Err(FpError::Overflow(sign)) => (sign * f64::INFINITY).into(),
            Err(FpError::Underflow(sign)) => (sign * 0.0_f64).into(),
            Err(error) => panic!("there is no true value: {error}"),
        }
    }
}

impl Truth {
    pub(crate) fn nearest(&self) -> f64 {
        self.0.as_ref().map_or(f64::NAN, |value| value.to_f64().value())
    }

    /// In units of the last place that the true value has as a `T`. A wrong NaN, infinity or sign is infinitely
    /// far, and so is any other number for a zero.
    pub(crate) fn error_of<T: Real>(&self, result: T) -> f64 {
        let nearest = T::nearest(self.nearest());
        let is_special = !result.is_finite() || !nearest.is_finite() || result.signum() != nearest.signum();
        let Some(value) = self.0.as_ref().map(Big::repr).filter(|value| !is_special && value.digits() > 0) else {
            return if result.difference(&nearest).is_none() { 0.0 } else { f64::INFINITY };
        };
        let least_normal = exactly(T::min_positive_value().into());
        let [own, least] = [value, &least_normal].map(|number| number.exponent() + number.digits() as isize);
        let difference = PRECISE.sub(&exactly(result.into()), value).expect("both are finite").value();
        (difference << (T::DIGITS as isize - own.max(least))).to_f64().value().abs()
    }

    pub(crate) fn times(&self, other: &Truth) -> Truth {
        self.with(|a, b| PRECISE.mul(a, b), other)
    }

    /// Combines two finite values.
    fn with(&self, operation: impl Fn(&Repr<2>, &Repr<2>) -> FpResult<Big>, other: &Truth) -> Truth {
        self.0.as_ref().zip(other.0.as_ref()).map_or(Truth(None), |(a, b)| operation(a.repr(), b.repr()).into())
    }
}

fn exactly(value: f64) -> Repr<2> {
    value.try_into().expect("it is a number")
}

macro_rules! functions {
    ($($name:ident($($argument:ident),*))*) => {$(
        pub(crate) fn $name($($argument: f64),*) -> Truth {
            CONSTANTS.with_borrow_mut(|constants| PRECISE.$name($(&exactly($argument),)* Some(constants))).into()
        }
    )*};
}

functions! {
    exp(x) exp_m1(x) ln(x) ln_1p(x) log2(x) log10(x) powf(x, y)
    sin(x) cos(x) tan(x) asin(x) acos(x) atan(x) atan2(y, x)
    sinh(x) cosh(x) tanh(x) asinh(x) acosh(x) atanh(x)
}

pub(crate) fn exp2(x: f64) -> Truth {
    powf(2.0, x)
}

pub(crate) fn log(x: f64, base: f64) -> Truth {
    ln(x).with(|a, b| PRECISE.div(a, b), &ln(base))
}

pub(crate) fn hypot(x: f64, y: f64) -> Truth {
    PRECISE.hypot(&exactly(x), &exactly(y)).into()
}

pub(crate) fn cbrt(x: f64) -> Truth {
    PRECISE.cbrt(&exactly(x)).into()
}

#[test]
fn errors_are_counted_in_the_last_place_of_the_true_value() {
    assert_eq!(Truth::from(1.0).error_of(1.0_f32.stepped(3)), 3.0);
    assert_eq!(Truth::from(1.0 - f64::from(f32::EPSILON) / 4.0).error_of(1.0_f32), 0.5);
    assert_eq!(Truth::from(0.0_f64.stepped(3)).error_of(0.0_f64.stepped(5)), 2.0);
    assert_eq!(Truth::from(1e39).error_of(f32::INFINITY), 0.0);
    assert_eq!(exp2(-1076.0).error_of(0.0), 0.25);
    // Pi is 1.2246e-16 above the nearest `f64`, whose last place is 4.4409e-16.
    assert!((acos(-1.0).error_of(std::f64::consts::PI) - 0.2758).abs() < 1e-3);
    let wrong = [(0.0, -0.0), (1e-45, 0.0), (f32::NAN, 1.0), (1.0, f64::NAN), (f32::MAX, f64::INFINITY)];
    for (result, truth) in wrong {
        assert_eq!(Truth::from(truth).error_of(result), f64::INFINITY);
    }
}
