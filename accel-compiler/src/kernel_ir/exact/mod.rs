//! The methods that take several instructions and give Rust's result bit for bit.
//!
//! Kernels also compute cells that they discard, so every loop here ends on any input.

mod bits;
mod division;
mod float;
mod integer;
mod power;
mod saturating;

pub(super) use power::by_squaring;

use super::Term;
use crate::ir::Op;

pub(super) fn method<'a>(op: Op, operands: &[Term<'a>]) -> Term<'a> {
    let found = if operands[0].ty.is_float() {
        float::method(op, operands)
    } else {
        let families = [integer::method, division::method, saturating::method, bits::method];
        families.into_iter().find_map(|family| family(op, operands))
    };
    found.unwrap_or_else(|| unreachable!("a valid nest has no {op:?} of {}", operands[0].ty))
}
