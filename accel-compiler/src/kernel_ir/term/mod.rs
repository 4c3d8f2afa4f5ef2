//! Lets code be written as formulas: each operator on a [`Term`] appends an instruction.

mod condition;
mod float;
mod operators;

pub(crate) use condition::Condition;

use super::{Builder, Class, Instruction, Opcode, Operand, Reg, Rounding, register_type};
use crate::ir::Type;

/// A value that never changes. A narrow integer is computed in 32 bits, until it is [`Term::wrapped`].
#[derive(Clone, Copy)]
pub(crate) struct Term<'a> {
    pub(super) code: &'a Builder,
    pub(super) reg: Reg,
    pub(crate) ty: Type,
}

/// A term, or a constant that takes the type of the term beside it.
pub(crate) trait IntoOperand: Copy {
    fn operand(self, ty: Type) -> Operand;
}

impl IntoOperand for Term<'_> {
    fn operand(self, _: Type) -> Operand {
        Operand::Reg(self.reg)
    }
}

impl IntoOperand for i64 {
    fn operand(self, ty: Type) -> Operand {
        debug_assert!(!ty.is_float() || self == 0);
        Operand::Immediate(self)
    }
}

impl IntoOperand for f64 {
    fn operand(self, ty: Type) -> Operand {
        debug_assert!(ty.is_float());
        Operand::Immediate(ty.float_bits(self) as i64)
    }
}

/// The bits of a value of any type.
#[derive(Clone, Copy)]
pub(crate) struct Bits(pub(crate) u64);

impl IntoOperand for Bits {
    fn operand(self, _: Type) -> Operand {
        Operand::Immediate(self.0 as i64)
    }
}

impl Term<'_> {
    /// Computes in this term's type, and gives a result of the type `ty`.
    pub(super) fn compute(self, opcode: Opcode, operands: &[Operand], ty: Type) -> Self {
        let computed_in = register_type(self.ty);
        self.code.define(ty, |result| Instruction::Compute {
            opcode,
            ty: computed_in,
            result,
            operands: operands.into(),
        })
    }

    pub(super) fn unary(self, opcode: Opcode) -> Self {
        self.compute(opcode, &[Operand::Reg(self.reg)], self.ty)
    }

    pub(super) fn binary(self, opcode: Opcode, other: impl IntoOperand) -> Self {
        let other = other.operand(self.ty);
        self.divide_by_constant(opcode, other)
            .unwrap_or_else(|| self.compute(opcode, &[Operand::Reg(self.reg), other], self.ty))
    }

    /// `value` as a term of this one's type.
    pub(crate) fn constant(self, value: impl IntoOperand) -> Self {
        self.code.constant(self.ty, value)
    }

    /// The same bits, read as another type of their width.
    pub(crate) fn reinterpret(self, ty: Type) -> Self {
        match Class::of(ty) == self.reg.class {
            true => Term { ty, ..self },
            false => self.code.define(ty, |result| Instruction::Bitcast { result, operand: self.reg }),
        }
    }

    pub(super) fn convert(self, rounding: Rounding, ty: Type) -> Self {
        let (to, from) = (register_type(ty), register_type(self.ty));
        self.code.define(ty, |result| Instruction::Convert { rounding, to, from, result, operand: self.reg })
    }

    /// Drops the bits that a narrow integer does not have.
    pub(super) fn wrapped(self) -> Self {
        if self.ty == Type::Bool || self.ty == register_type(self.ty) {
            return self;
        }
        let spare = i64::from(32 - self.ty.bits());
        self << spare >> spare
    }

    pub(super) fn rounded(self, rounding: Rounding) -> Self {
        self.convert(rounding, self.ty)
    }

    /// `CountOnes` or `LeadingZeros` of the whole register.
    pub(super) fn count(self, opcode: Opcode) -> Self {
        self.compute(opcode, &[Operand::Reg(self.reg)], Type::U32)
    }

    pub(crate) fn mul_add(self, factor: impl IntoOperand, addend: impl IntoOperand) -> Self {
        let operands = [Operand::Reg(self.reg), factor.operand(self.ty), addend.operand(self.ty)];
        self.compute(Opcode::MulAdd, &operands, self.ty)
    }

    /// Adds the whole product of two 32-bit integers to an integer of 64 bits.
    pub(crate) fn wide_mul_add(self, factor: impl IntoOperand, addend: Self) -> Self {
        let operands = [Operand::Reg(self.reg), factor.operand(self.ty), Operand::Reg(addend.reg)];
        self.compute(Opcode::WideMulAdd, &operands, addend.ty)
    }

    pub(super) fn mul_high(self, other: impl IntoOperand) -> Self {
        self.binary(Opcode::MulHigh, other)
    }

    pub(super) fn abs(self) -> Self {
        self.unary(Opcode::Abs)
    }

    /// The lesser of this term and `other`. A NaN loses to any number.
    pub(crate) fn min(self, other: impl IntoOperand) -> Self {
        self.binary(Opcode::Min, other)
    }

    /// The greater of this term and `other`. A NaN loses to any number.
    pub(crate) fn max(self, other: impl IntoOperand) -> Self {
        self.binary(Opcode::Max, other)
    }

    /// The least and the greatest value of an integer type, as immediates.
    pub(crate) fn limits(self) -> (i64, i64) {
        (*self.ty.range().start() as i64, *self.ty.range().end() as i64)
    }
}
