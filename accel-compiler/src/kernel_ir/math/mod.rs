//! The elementary functions, within a few ulps: `docs/methods.md` has the figures.
//!
//! They use only correctly rounded instructions, so every device gives the same bits, and they
//! compute in the type of their argument.

mod constants;
mod exp;
mod hyperbolic;
mod inverse_trig;
mod log;
mod long_log;
mod pow;
mod quadrant;
mod roots;
mod trig;

use super::Term;
use crate::ir::{Op, Type};

pub(super) fn method<'a>(op: Op, operands: &[Term<'a>]) -> Option<Term<'a>> {
    Some(match (op, operands) {
        (Op::Powi, &[x, exponent]) => pow::powi(x, exponent),
        (Op::Powf, &[x, y]) => pow::powf(x, y),
        (Op::Exp, &[x]) => exp::exp(x),
        (Op::Exp2, &[x]) => exp::exp2(x),
        (Op::ExpM1, &[x]) => exp::exp_m1(x),
        (Op::Ln, &[x]) => log::ln(x),
        (Op::Ln1p, &[x]) => log::ln_1p(x),
        (Op::Log, &[x, base]) => long_log::log(x, base),
        (Op::Log2, &[x]) => log::log2(x),
        (Op::Log10, &[x]) => log::log10(x),
        (Op::Sin, &[x]) => trig::sin(x),
        (Op::Cos, &[x]) => trig::cos(x),
        (Op::Tan, &[x]) => trig::tan(x),
        (Op::Asin, &[x]) => inverse_trig::asin(x),
        (Op::Acos, &[x]) => inverse_trig::acos(x),
        (Op::Atan, &[x]) => inverse_trig::atan(x),
        (Op::Atan2, &[y, x]) => inverse_trig::atan2(y, x),
        (Op::Sinh, &[x]) => hyperbolic::sinh(x),
        (Op::Cosh, &[x]) => hyperbolic::cosh(x),
        (Op::Tanh, &[x]) => hyperbolic::tanh(x),
        (Op::Asinh, &[x]) => hyperbolic::asinh(x),
        (Op::Acosh, &[x]) => hyperbolic::acosh(x),
        (Op::Atanh, &[x]) => hyperbolic::atanh(x),
        (Op::Hypot, &[x, y]) => roots::hypot(x, y),
        (Op::Cbrt, &[x]) => roots::cbrt(x),
        _ => return None,
    })
}

/// The coefficients of a polynomial, or the parts of a constant, for each type.
struct Constants {
    single: &'static [f64],
    double: &'static [f64],
}

impl Constants {
    fn parts<const COUNT: usize>(&self, like: Term<'_>) -> [f64; COUNT] {
        like.by_type(self.single, self.double).try_into().expect("the constant has that many parts")
    }

    /// Evaluates the polynomial at `x`, by Horner's rule.
    fn at<'a>(&self, x: Term<'a>) -> Term<'a> {
        let (highest, rest) = x.by_type(self.single, self.double).split_last().expect("it has a term");
        rest.iter().rev().fold(x.constant(*highest), |sum, coefficient| sum.mul_add(x, *coefficient))
    }

    /// `x + x^3 P(x^2)`. Adding a zero is what keeps the sign of a zero `x`.
    fn odd_at<'a>(&self, x: Term<'a>, square: Term<'a>) -> Term<'a> {
        x.mul_add(square.mul_add(self.at(square), 0.0), x)
    }
}

/// The whole number nearest to `x * factor`, as a float and as an `i32`. It must be below 2^22 for
/// an `f32`, and 2^31 for an `f64`.
///
/// It adds an offset so large that the sum has no bits left for a fraction. Conversions would be slower.
fn nearest_whole(x: Term<'_>, factor: f64) -> (Term<'_>, Term<'_>) {
    let offset = 1.5 * two_to(x.fraction_bits());
    let sum = x.mul_add(factor, offset);
    (sum - offset, (sum.bits() - x.bits_of(offset)).cast(Type::I32))
}

/// `2^exponent` exactly, which `powi` does not promise.
fn two_to(exponent: i64) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}
