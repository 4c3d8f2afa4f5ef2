//! The inverses of the sine, the cosine and the tangent.

use super::constants::{ASIN, ATAN, PI};
use crate::kernel_ir::{Condition, Term};

/// `half_turns * pi - angle`.
fn short_of(half_turns: f64, angle: Term<'_>) -> Term<'_> {
    let [high, low] = PI.parts(angle).map(|part| half_turns * part);
    (high - angle) + low
}

/// Whether `|x|` is above 1/2, and an angle: `acos |x|` if it is, and otherwise `asin |x|`.
fn nearer_angle(x: Term<'_>) -> (Condition<'_>, Term<'_>) {
    let is_large = x.abs().gt(0.5);
    // The squared sine of half of the arc cosine.
    let haversine = x.abs().mul_add(-0.5, 0.5);
    let angle = ASIN.odd_at(x.abs().unless(is_large, haversine.sqrt()), (x * x).unless(is_large, haversine));
    (is_large, angle.unless(is_large, angle + angle))
}

pub(super) fn asin(x: Term<'_>) -> Term<'_> {
    let (is_large, angle) = nearer_angle(x);
    angle.unless(is_large, short_of(0.5, angle)).copysign(x)
}

pub(super) fn acos(x: Term<'_>) -> Term<'_> {
    let (is_large, angle) = nearer_angle(x);
    short_of(0.5, angle.copysign(x)).unless(is_large, angle.unless(x.lt(0.0), short_of(1.0, angle)))
}

pub(super) fn atan(x: Term<'_>) -> Term<'_> {
    let is_steep = x.abs().gt(1.0);
    let slope = x.abs().unless(is_steep, x.abs().recip());
    let angle = ATAN.odd_at(slope, slope * slope);
    angle.unless(is_steep, short_of(0.5, angle)).copysign(x)
}

pub(super) fn atan2<'a>(y: Term<'a>, x: Term<'a>) -> Term<'a> {
    let (rise, run) = (y.abs(), x.abs());
    let is_steep = rise.gt(run);
    let slope = rise.unless(is_steep, run) / run.unless(is_steep, rise);
    // Two zeros, or two infinities, have no quotient.
    let slope = slope.unless(rise.eq(run), x.constant(1.0).unless(run.eq(0.0), 0.0));
    // The angle is measured from the nearer axis.
    let angle = ATAN.odd_at(slope, slope * slope);
    let shallow = angle.unless(x.sign_negative(), short_of(1.0, angle));
    shallow.unless(is_steep, short_of(0.5, angle.copysign(x))).copysign(y)
}
