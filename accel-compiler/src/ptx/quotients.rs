//! Divides floats for many cells at once, with the bits of a plain division.
//!
//! The device's own division is a long chain that ends in a branch, so several cannot overlap, and it is slower
//! still for a dividend of zero. Here each quotient is estimated and then proved right, with no branch. If one
//! proof fails, which takes a tiny or non-finite number or a near tie, the cells are computed again the plain way.

use std::collections::HashMap;

use super::term::{Condition, Term};
use super::{Builder, Opcode, Reg};
use crate::analysis::Node;
use crate::ir::{Op, Type};

/// How the cells of one attempt divide.
#[derive(Default)]
pub(crate) struct Divider {
    is_plain: bool,
    inverses: Inverses,
    /// Whether every estimate so far is proved.
    proved: Option<Reg>,
}

/// Divisors, each with its inverse.
#[derive(Clone, Default)]
pub(crate) struct Inverses(HashMap<Reg, Reg>);

/// The divisor, if the node is a division of floats.
pub(crate) fn float_divisor((node, ty): &(Node, Type)) -> Option<usize> {
    matches!(node, Node::Op(Op::Div, _) if ty.is_float()).then(|| node.operands()[1])
}

impl AsMut<Builder> for Builder {
    fn as_mut(&mut self) -> &mut Builder {
        self
    }
}

impl Inverses {
    /// More than `1 / divisor` in magnitude, by at least an epsilon of that; or else NaN.
    pub(crate) fn of(&mut self, code: &mut Builder, divisor: (Reg, Type)) -> Reg {
        if let Some(inverse) = self.0.get(&divisor.0) {
            return *inverse;
        }
        let inverse = code.formula(&[divisor], |terms| {
            let (divisor, rough) = (terms[0], terms[0].unary(Opcode::RoughReciprocal));
            // One step of Newton's method, aimed high by more than its own error.
            let aim = 1.0 + divisor.by_type(2_f64.powi(-22), 2_f64.powi(-36));
            let inverse = rough.mul_add((-divisor).mul_add(rough, aim), rough);
            let is_above = divisor.mul_add(inverse, -1.0).gt(divisor.by_type(f32::EPSILON.into(), f64::EPSILON));
            inverse.unless(!is_above, f64::NAN)
        });
        self.0.insert(divisor.0, inverse);
        inverse
    }
}

impl Divider {
    /// Emits `cells`, and emits them again for the threads whose estimates fail. They must have no effect.
    pub(crate) fn emit<C: AsMut<Builder>>(
        code: &mut C,
        inverses: Inverses,
        mut cells: impl FnMut(&mut C, &mut Divider) -> Vec<(Reg, Type)>,
    ) -> Vec<Reg> {
        let mut divider = Divider { inverses, ..Divider::default() };
        let results = cells(code, &mut divider).into_iter();
        let Some(proved) = divider.proved else { return results.map(|(result, _)| result).collect() };
        let homes: Vec<Reg> = results.map(|(result, ty)| code.as_mut().copy(ty, result)).collect();
        let done = code.as_mut().label();
        code.as_mut().jump_if(proved, done);
        for (home, (result, ty)) in homes.iter().zip(cells(code, &mut Divider { is_plain: true, ..Divider::default() }))
        {
            code.as_mut().set(*home, ty, result);
        }
        code.as_mut().place(done);
        homes
    }

    /// As [`Builder::combine`].
    pub(crate) fn combine(
        &mut self,
        code: &mut Builder,
        node: &(Node, Type),
        operand: impl Fn(usize) -> (Reg, Type),
    ) -> Reg {
        let Some(divisor) = float_divisor(node).filter(|_| !self.is_plain).map(&operand) else {
            return code.combine(node, operand);
        };
        let inverse = (self.inverses.of(code, divisor), node.1);
        let mut is_right = None;
        let quotient = code.formula(&[operand(node.0.operands()[0]), divisor, inverse], |terms| {
            let (quotient, proof) = estimate(terms[0], terms[1], terms[2]);
            is_right = Some(proof.predicate());
            quotient
        });
        self.proved = self.proved.into_iter().chain(is_right).reduce(|earlier, this| code.both(earlier, this));
        quotient
    }
}

/// The quotient, and whether it is certain to be the nearest.
///
/// A correction overshoots the true quotient, since the inverse is too large. Rounding is monotonic, so if the
/// corrected value still rounds to the estimate, the true quotient does too. An infinity ends in NaN, and fails.
fn estimate<'a>(dividend: Term<'a>, divisor: Term<'a>, inverse: Term<'a>) -> (Term<'a>, Condition<'a>) {
    let corrected = |quotient: Term<'a>| (-divisor).mul_add(quotient, dividend).mul_add(inverse, quotient);
    let first = dividend * inverse;
    let quotient = corrected(first);
    // The remainder of a smaller dividend may underflow.
    let least = dividend.by_type(2_f64.powi(-100), 2_f64.powi(-967));
    let has_remainder = dividend.abs().ge(least) | dividend.eq(0.0);
    // A correction loses the sign of a zero.
    (quotient.copysign(first), corrected(quotient).eq(quotient) & has_remainder)
}
