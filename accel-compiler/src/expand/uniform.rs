//! Leaves a division or a square root to the host, if it is the same for all iterations.
//!
//! They are the slowest operators on the device, where each thread would repeat them.

use super::builder::NestBuilder;
use crate::ir::{Inst, Op, Scalar, Type, Value};

/// The most terms in the formula for one scalar that the host computes.
const MAX_TERMS: usize = 32;
/// A nest with more scalars gets no further ones, so that its kernel's arguments still fit.
const MAX_SCALARS: usize = 128;

impl NestBuilder {
    /// The result of `op`, if the host supplies it.
    pub(super) fn computed_by_host(&mut self, op: Op, operands: &[Value], ty: Type) -> Option<Value> {
        if !ty.is_float() || !matches!(op, Op::Div | Op::Sqrt | Op::Recip) {
            return None;
        }
        let scalar = self.formula_of_op(op, operands, &mut { MAX_TERMS })?;
        if scalar.is_constant() {
            return Some(self.pure(Inst::Constant(scalar.value(&[], &|_| &[])), ty));
        }
        (self.nest.scalars.len() < MAX_SCALARS).then(|| self.scalar(scalar, ty))
    }

    /// What to multiply by, if `op` divides floats by a constant power of two.
    pub(super) fn exact_inverse(&mut self, op: Op, operands: &[Value], ty: Type) -> Option<Value> {
        let divisor = operands.get(1).filter(|_| op == Op::Div && ty.is_float())?;
        let Inst::Constant(bits) = *self.nest.inst(*divisor) else { return None };
        let divisor = ty.float_value(bits);
        let inverse = ty.float_value(ty.float_bits(divisor.recip()));
        (divisor.mul_add(inverse, -1.0) == 0.0).then(|| self.float(ty, inverse))
    }

    fn formula_of_op(&self, op: Op, operands: &[Value], terms_left: &mut usize) -> Option<Scalar> {
        let ty = self.ty(operands[0]);
        if op == Op::Powi && self.known(operands[1]) == Some(2) {
            return self.formula_of_op(Op::Mul, &[operands[0]; 2], terms_left);
        }
        let operands = operands.iter().map(|operand| self.formula(*operand, terms_left));
        Scalar::can_compute(op, ty).then(|| Some(Scalar::Op(op, ty, operands.collect::<Option<_>>()?)))?
    }

    fn formula(&self, value: Value, terms_left: &mut usize) -> Option<Scalar> {
        *terms_left = terms_left.checked_sub(1)?;
        match self.nest.inst(value) {
            Inst::Constant(bits) => Some(Scalar::Constant(*bits)),
            Inst::Scalar(id) => {
                let scalar = &self.nest.scalars[id.0];
                *terms_left = terms_left.checked_sub(scalar.terms() - 1)?;
                Some(scalar.clone())
            }
            Inst::Op(op, operands) => self.formula_of_op(*op, operands, terms_left),
            Inst::Cast(from) if self.ty(value).is_float() => {
                Some(Scalar::Cast(self.ty(*from), self.ty(value), self.formula(*from, terms_left)?.into()))
            }
            _ => None,
        }
    }
}
