//! The sine, the cosine and the tangent.

use super::constants::{COS, SIN, TAN};
use super::quadrant::{Angle, reduce};
use crate::kernel_ir::Term;

pub(super) fn sin(x: Term<'_>) -> Term<'_> {
    sine_of(reduce(x))
}

pub(super) fn cos(x: Term<'_>) -> Term<'_> {
    let angle = reduce(x);
    sine_of(Angle { quarters: angle.quarters + 1, ..angle })
}

/// The sine of a reduced angle. It evaluates both polynomials, since the lanes of a warp would take both branches.
fn sine_of(Angle { quarters, rest }: Angle<'_>) -> Term<'_> {
    let square = rest * rest;
    let value = SIN.odd_at(rest, square).unless((quarters & 1).ne(0), COS.at(square).mul_add(square, 1.0));
    value.unless((quarters & 2).ne(0), -value)
}

pub(super) fn tan(x: Term<'_>) -> Term<'_> {
    let Angle { quarters, rest } = reduce(x);
    let tangent = TAN.odd_at(rest, rest * rest);
    tangent.unless((quarters & 1).ne(0), -tangent.recip())
}
