//! Powers of floats.

use std::f64::consts;

use super::exp::Unscaled;
use super::long_log::{exact_product, long_ln};
use crate::ir::Type;
use crate::kernel_ir::exact::by_squaring;
use crate::kernel_ir::{Rounding, Term};

/// The same products, in the same order, as Rust computes when the exponent is not a constant.
pub(super) fn powi<'a>(x: Term<'a>, exponent: Term<'a>) -> Term<'a> {
    let power = by_squaring(x, exponent.abs().reinterpret(Type::U32), 1.0, |a, b| a * b);
    power.unless_rarely(exponent.lt(0), || power.recip())
}

/// `exp(y ln x)`. The exponential magnifies an error in that product, so it is carried in two floats.
pub(super) fn powf<'a>(x: Term<'a>, y: Term<'a>) -> Term<'a> {
    let (ln, ln_error) = long_ln(x.abs());
    let (product, product_error) = exact_product(y, ln);
    let power = Unscaled::exp(product, Some(y.mul_add(ln_error, product_error))).value(product, consts::LN_2);
    power.unless_rarely(!(x.gt(0.0) & x.finite() & y.finite()), || special_power(x, y, power))
}

/// C99's special cases of `pow`. `power` is `|x|^y`, if both operands are finite and `x` is not zero.
fn special_power<'a>(x: Term<'a>, y: Term<'a>, power: Term<'a>) -> Term<'a> {
    let growth = (x.abs() - 1.0) * y;
    let limit = growth.unless(growth.gt(0.0), f64::INFINITY).unless(growth.lt(0.0), 0.0);
    let magnitude = limit.unless(x.ne(0.0) & x.finite() & y.finite(), power);

    let is_whole = |term: Term<'a>| term.rounded(Rounding::IntegerTowardZero).eq(term);
    let y_is_whole = is_whole(y);
    let is_negative = x.sign_negative() & y_is_whole & !is_whole(y * 0.5);
    let is_complex = x.lt(0.0) & x.finite() & !y_is_whole;
    let is_one = y.eq(0.0) | x.eq(1.0) | (x.eq(-1.0) & y.abs().eq(f64::INFINITY));
    magnitude.unless(is_negative, -magnitude).unless(is_complex, f64::NAN).unless(is_one, 1.0)
}
