//! Lets a long operation be written as a formula: each operator on a [`Term`] appends an instruction.

mod condition;
mod float;
mod operators;

use std::cell::RefCell;

pub(super) use condition::Condition;

use super::instruction::Rounding;
use super::{Builder, Opcode, Operand, Reg};
use crate::ir::{Op, Type};

/// A register with its type. A narrow integer is computed in 32 bits, until it is [`Term::wrapped`].
#[derive(Clone, Copy)]
pub(super) struct Term<'a> {
    code: &'a RefCell<Builder>,
    reg: Reg,
    pub(super) ty: Type,
}

/// A term, or a constant that takes the type of the term beside it.
pub(super) trait Input: Copy {
    fn operand(self, ty: Type) -> Operand;
}

impl Input for Term<'_> {
    fn operand(self, _: Type) -> Operand {
        self.reg.into()
    }
}

impl Input for i64 {
    fn operand(self, ty: Type) -> Operand {
        debug_assert!(!ty.is_float());
        self.into()
    }
}

impl Input for f64 {
    fn operand(self, ty: Type) -> Operand {
        debug_assert!(ty.is_float());
        Operand::Immediate(ty.float_bits(self) as i64)
    }
}

impl Builder {
    /// Appends the instructions that `write` makes of `operands`.
    pub(super) fn formula(
        &mut self,
        operands: &[(Reg, Type)],
        write: impl for<'a> FnOnce(&[Term<'a>]) -> Term<'a>,
    ) -> Reg {
        let code = RefCell::new(std::mem::take(self));
        let terms: Vec<Term<'_>> = operands.iter().map(|&(reg, ty)| Term { code: &code, reg, ty }).collect();
        let result = write(&terms).reg;
        *self = code.into_inner();
        result
    }
}

impl Term<'_> {
    fn emit(self, ty: Type, append: impl FnOnce(&mut Builder) -> Reg) -> Self {
        Term { code: self.code, reg: append(&mut self.code.borrow_mut()), ty }
    }

    pub(super) fn unary(self, opcode: Opcode) -> Self {
        self.emit(self.ty, |code| code.compute(opcode, self.ty, &[self.reg.into()]))
    }

    pub(super) fn binary(self, opcode: Opcode, other: impl Input) -> Self {
        self.emit(self.ty, |code| code.binary(opcode, self.ty, self.reg, other.operand(self.ty)))
    }

    /// Rust's `op`, where both operands and the result have one type.
    pub(super) fn operation(self, op: Op, other: Self) -> Self {
        self.emit(self.ty, |code| code.operation(op, &[(self.reg, self.ty), (other.reg, other.ty)]))
    }

    /// `value` in a new register of this term's type.
    pub(super) fn constant(self, value: impl Input) -> Self {
        self.emit(self.ty, |code| code.copy(self.ty, value.operand(self.ty)))
    }

    /// A copy that may be [`Term::set`].
    pub(super) fn variable(self) -> Self {
        self.unary(Opcode::Move)
    }

    pub(super) fn set(self, value: Self) {
        self.code.borrow_mut().set(self.reg, self.ty, value.reg);
    }

    /// The same register, read as another type of its size.
    pub(super) fn reinterpret(self, ty: Type) -> Self {
        Term { ty, ..self }
    }

    /// Rust's `as`.
    pub(super) fn cast(self, to: Type) -> Self {
        self.emit(to, |code| code.cast((self.reg, self.ty), to))
    }

    pub(super) fn wrapped(self) -> Self {
        self.emit(self.ty, |code| code.wrap(self.ty, self.reg))
    }

    pub(super) fn rounded(self, rounding: Rounding) -> Self {
        self.emit(self.ty, |code| code.convert(rounding, self.ty, self.ty, self.reg))
    }

    /// `CountOnes` or `LeadingZeros` of the whole register.
    pub(super) fn count(self, opcode: Opcode) -> Self {
        self.emit(Type::U32, |code| {
            let result = code.register(Type::U32);
            code.assign(result, opcode, self.ty, &[self.reg.into()]);
            result
        })
    }

    pub(super) fn mul_add(self, factor: impl Input, addend: impl Input) -> Self {
        self.emit(self.ty, |code| code.mul_add(self.ty, self.reg, factor.operand(self.ty), addend.operand(self.ty)))
    }

    pub(super) fn mul_high(self, other: impl Input) -> Self {
        self.binary(Opcode::MulHigh, other)
    }

    pub(super) fn abs(self) -> Self {
        self.unary(Opcode::Abs)
    }

    /// A NaN loses to any number.
    pub(super) fn min(self, other: impl Input) -> Self {
        self.binary(Opcode::Min, other)
    }

    /// A NaN loses to any number.
    pub(super) fn max(self, other: impl Input) -> Self {
        self.binary(Opcode::Max, other)
    }

    /// The least and the greatest value of an integer type, as immediates.
    pub(super) fn limits(self) -> (i64, i64) {
        (*self.ty.range().start() as i64, *self.ty.range().end() as i64)
    }
}
