//! Remembers how a 64-bit integer was made, so that addresses and checks can share work or use 32 bits.

use super::{Opcode, Operand, Reg, Term};
use crate::ir::Type;

/// A larger constant stays inside its sum, as an address has little room for an offset.
const MAX_ADDEND: u64 = 1 << 14;

#[derive(Clone, Copy)]
pub(super) enum Making {
    /// Another register, plus a small constant.
    Sum(Reg, i64),
    /// A `u32`, extended by zeros and perhaps added to another register.
    Widened(Reg, Option<Reg>),
}

impl Term<'_> {
    fn making(self) -> Option<Making> {
        self.code.makings.borrow().get(&self.reg).copied()
    }

    pub(super) fn made_by(self, making: Making) -> Self {
        self.code.makings.borrow_mut().insert(self.reg, making);
        self
    }

    /// A term and a small constant whose wrapping sum is this term.
    pub(crate) fn base_and_addend(self) -> (Self, i64) {
        match self.making() {
            Some(Making::Sum(reg, addend)) => (Term { reg, ..self }, addend),
            _ => (self, 0),
        }
    }

    /// The `u32` that this term was cast from, if any, and the term that it was then added to.
    pub(crate) fn narrow_part(self) -> Option<(Self, Option<Self>)> {
        let Making::Widened(narrow, base) = self.making()? else { return None };
        Some((Term { reg: narrow, ty: Type::U32, ..self }, base.map(|reg| Term { reg, ..self })))
    }

    /// Adds a `u32` to a term of 64 bits.
    pub(crate) fn plus_narrow(self, narrow: Self) -> Self {
        (self + narrow.cast(self.ty)).made_by(Making::Widened(narrow.reg, Some(self.reg)))
    }

    /// Adds a constant last, so that the sums of one base share all else.
    pub(crate) fn plus_constant(self, constant: i64) -> Self {
        let (base, known) = self.base_and_addend();
        match known.wrapping_add(constant) {
            0 => base,
            addend if addend.unsigned_abs() <= MAX_ADDEND && matches!(self.ty, Type::I64 | Type::U64) => {
                (base + addend).made_by(Making::Sum(base.reg, addend))
            }
            _ => self + constant,
        }
    }

    /// Like `+`, but the constants of both sides are added last.
    pub(crate) fn plus(self, other: Self) -> Self {
        let constant = |term: Self| self.code.value_of(Operand::Reg(term.reg));
        match (constant(self), constant(other)) {
            (_, Some(constant)) => self.plus_constant(constant),
            (Some(constant), _) => other.plus_constant(constant),
            _ => {
                let [(own, first), (other, second)] = [self, other].map(Term::base_and_addend);
                own.binary(Opcode::Add, other).plus_constant(first + second)
            }
        }
    }
}
