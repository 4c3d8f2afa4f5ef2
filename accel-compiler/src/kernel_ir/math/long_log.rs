//! A logarithm in two floats, for the functions that magnify its error.

use super::constants::{ATANH, LN_2, TWELFTH};
use super::log::{Split, within_domain};
use crate::kernel_ir::Term;

/// `x.log(base)`, which Rust computes as a quotient of logarithms. Rounding each as libm does stays close to that.
pub(super) fn log<'a>(x: Term<'a>, base: Term<'a>) -> Term<'a> {
    within_domain(x, long_ln(x).0) / within_domain(base, long_ln(base).0)
}

/// `ln x` and its error, from `ln(1 + f) = 2 atanh(u / 2)` with `u = 2 f / (2 + f)`.
pub(super) fn long_ln(x: Term<'_>) -> (Term<'_>, Term<'_>) {
    let Split { excess, exponent } = Split::new(x);
    let inverse = excess.mul_add(0.5, 1.0).recip();
    let u = excess * inverse;
    let u_error = (u * -0.5).mul_add(excess, excess - u) * inverse;

    let (square, square_error) = exact_product(u, u);
    let (cube, cube_error) = exact_product(square, u);
    let [twelfth, twelfth_error] = TWELFTH.parts(x);
    let (cubic, cubic_error) = exact_product(cube, x.constant(twelfth));
    // The series has the slope 1 / (1 - u^2 / 4).
    let small = u_error.mul_add(square.mul_add(square.mul_add(0.0625, 0.25), 1.0), cubic_error);
    let small = square_error.mul_add(u, cube_error).mul_add(twelfth, small);
    let tail = cube.mul_add(square.mul_add(ATANH.at(square), twelfth_error), small);

    let [high, low] = LN_2.parts(x);
    let (sum, first_error) = exact_sum(exponent * high, u);
    let (sum, second_error) = exact_sum(sum, cubic);
    exact_sum(sum, exponent.mul_add(low, first_error + second_error) + tail)
}

/// The rounded product, and its rounding error.
pub(super) fn exact_product<'a>(a: Term<'a>, b: Term<'a>) -> (Term<'a>, Term<'a>) {
    let product = a * b;
    (product, a.mul_add(b, -product))
}

/// The rounded sum, and its rounding error. `large` must be zero, or the larger of the two.
fn exact_sum<'a>(large: Term<'a>, small: Term<'a>) -> (Term<'a>, Term<'a>) {
    let sum = large + small;
    (sum, (large - sum) + small)
}
