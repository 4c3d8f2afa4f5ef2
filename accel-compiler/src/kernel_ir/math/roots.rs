//! The hypotenuse and the cube root.

use super::two_to;
use crate::kernel_ir::Term;

/// `sqrt(x^2 + y^2)`. It scales by a power of two where the larger square would overflow or underflow.
pub(super) fn hypot<'a>(x: Term<'a>, y: Term<'a>) -> Term<'a> {
    let larger = x.abs().max(y.abs());
    let (limit, shift) = (x.exponent_bias() * 2 / 5, x.exponent_bias() * 3 / 4);
    let (is_huge, is_tiny) = (larger.gt(two_to(limit)), larger.lt(two_to(-limit)));
    let [scale, inverse] =
        [shift, -shift].map(|shift| x.constant(1.0).unless(is_huge, two_to(-shift)).unless(is_tiny, two_to(shift)));
    let (x, y) = (x * scale, y * scale);
    // An infinity wins even over a NaN.
    (x.mul_add(x, y * y).sqrt() * inverse).unless(larger.eq(f64::INFINITY), larger)
}

/// The cube root. It refines the root's inverse, which takes no division, and ends with one step of Newton's method.
pub(super) fn cbrt(x: Term<'_>) -> Term<'_> {
    // The residual of the last step must not underflow.
    let is_tiny = x.abs().lt(two_to(-60));
    let cube = x.abs().unless(is_tiny, x.abs() * two_to(96));

    // The bits of a float are nearly linear in its logarithm. This offset leaves an error of 3.5%.
    let offset = 4.0 / 3.0 * (x.exponent_bias() as f64 - 0.0496) * two_to(x.fraction_bits());
    let third = cube.reinterpret(x.ty.unsigned()).mul_high(0x5555_5555_5555_5555);
    let guess = (offset as i64 - third).reinterpret(x.ty);
    let inverse = (0..x.by_type(1, 2)).fold(guess, |inverse, _| {
        // Four terms of the series for (1 - error)^(-1/3).
        let error = (cube * inverse).mul_add(-(inverse * inverse), 1.0);
        (inverse * error).mul_add(error.mul_add(14.0 / 81.0, 2.0 / 9.0).mul_add(error, 1.0 / 3.0), inverse)
    });

    let inverse_square = inverse * inverse;
    let root = cube * inverse_square;
    let root = (root * root).mul_add(root, -cube).mul_add(inverse_square * (-1.0 / 3.0), root);
    x.unless(x.ne(0.0) & x.finite(), root.unless(is_tiny, root * two_to(-32)).copysign(x))
}
