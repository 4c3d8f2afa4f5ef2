//! Comparisons of terms, and choices by them.

use std::ops;

use super::{IntoOperand, Term};
use crate::ir::Type;
use crate::kernel_ir::{Builder, Class, Comparison, Instruction, Opcode, Reg, register_type};

/// A predicate. Unlike a `bool`, it cannot be stored or computed with.
#[derive(Clone, Copy)]
pub(crate) struct Condition<'a> {
    pub(in crate::kernel_ir) code: &'a Builder,
    pub(in crate::kernel_ir) predicate: Reg,
}

macro_rules! comparisons {
    ($($method:ident $comparison:ident),*) => {$(
        pub(crate) fn $method(self, other: impl IntoOperand) -> Condition<'a> {
            self.compare(Comparison::$comparison, other)
        }
    )*};
}

impl<'a> Term<'a> {
    comparisons!(eq Eq, ne Ne, lt Lt, le Le, gt Gt, ge Ge);

    pub(crate) fn compare(self, comparison: Comparison, other: impl IntoOperand) -> Condition<'a> {
        let (ty, operands) = (register_type(self.ty), [self.operand(self.ty), other.operand(self.ty)]);
        Condition::define(self.code, |result| Instruction::Compare { comparison, ty, result, operands })
    }

    /// This term, or `replacement` where `condition` holds.
    pub(crate) fn unless(self, condition: Condition<'a>, replacement: impl IntoOperand) -> Self {
        condition.select(self.ty, replacement, self)
    }

    /// This term where `condition` holds, and `otherwise` elsewhere.
    pub(crate) fn only_if(self, condition: Condition<'a>, otherwise: impl IntoOperand) -> Self {
        condition.select(self.ty, self, otherwise)
    }
}

impl<'a> Condition<'a> {
    fn define(code: &'a Builder, make: impl Fn(Reg) -> Instruction) -> Self {
        Condition { code, predicate: code.result(Class::Predicate, make) }
    }

    fn logic(self, opcode: Opcode, operands: &[Reg]) -> Self {
        Condition::define(self.code, |result| Instruction::Logic { opcode, result, operands: operands.into() })
    }

    fn select(self, ty: Type, then: impl IntoOperand, otherwise: impl IntoOperand) -> Term<'a> {
        let (predicate, operands) = (self.predicate, [then.operand(ty), otherwise.operand(ty)]);
        self.code.define(ty, |result| Instruction::Select { ty: register_type(ty), result, predicate, operands })
    }

    /// Where two conditions hold. `None` holds everywhere.
    pub(crate) fn both(first: Option<Self>, second: Option<Self>) -> Option<Self> {
        first.into_iter().chain(second).reduce(|first, second| first & second)
    }

    /// The condition as a term of the type `bool`.
    pub(crate) fn truth(self) -> Term<'a> {
        self.select(Type::Bool, 1, 0)
    }
}

macro_rules! connectives {
    ($($operator:ident $method:ident $opcode:ident),*) => {$(
        impl ops::$operator for Condition<'_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                self.logic(Opcode::$opcode, &[self.predicate, other.predicate])
            }
        }
    )*};
}

connectives!(BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor);

impl ops::Not for Condition<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.logic(Opcode::Not, &[self.predicate])
    }
}
