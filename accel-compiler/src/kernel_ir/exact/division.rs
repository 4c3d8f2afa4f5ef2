//! The methods that divide integers. A divisor of zero gives some value, and does not trap.

use crate::ir::Op;
use crate::kernel_ir::Term;

pub(super) fn method<'a>(op: Op, operands: &[Term<'a>]) -> Option<Term<'a>> {
    let &[x, y] = operands else { return None };
    Some(match op {
        Op::WrappingDiv => quotient(x, y),
        Op::WrappingRem => remainder(x, y),
        Op::DivEuclid | Op::WrappingDivEuclid if x.ty.is_signed() => {
            let quotient = quotient(x, y);
            let negative_remainder = quotient.mul_add(-y, x).wrapped().lt(0);
            quotient.unless(negative_remainder, quotient - y.max(-1).min(1))
        }
        Op::RemEuclid | Op::WrappingRemEuclid if x.ty.is_signed() => {
            let remainder = remainder(x, y);
            remainder.unless(remainder.lt(0), remainder + y.abs())
        }
        Op::DivEuclid | Op::WrappingDivEuclid => x / y,
        Op::RemEuclid | Op::WrappingRemEuclid => x % y,
        Op::DivCeil => ceiling(x, y),
        Op::NextMultipleOf => (ceiling(x, y) * y).wrapped(),
        Op::IsMultipleOf => (x % y).unless(y.eq(0), x).eq(0).truth(),
        _ => return None,
    })
}

/// The wrapping quotient. A divisor of -1 is handled apart, as `Div` does not define a quotient that overflows.
fn quotient<'a>(x: Term<'a>, y: Term<'a>) -> Term<'a> {
    if x.ty.is_signed() { (x / y).unless(y.eq(-1), -x).wrapped() } else { x / y }
}

fn remainder<'a>(x: Term<'a>, y: Term<'a>) -> Term<'a> {
    if x.ty.is_signed() { (x % y).unless(y.eq(-1), 0) } else { x % y }
}

fn ceiling<'a>(x: Term<'a>, y: Term<'a>) -> Term<'a> {
    let floor = x / y;
    floor.unless((floor * y).ne(x), floor + 1)
}
