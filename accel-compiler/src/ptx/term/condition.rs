//! Comparisons of terms, and the choices and loops that they control.

use std::cell::RefCell;
use std::ops;

use super::{Input, Term};
use crate::ir::Type;
use crate::ptx::{Builder, Comparison, Opcode, Reg};

#[derive(Clone, Copy)]
pub(in crate::ptx) struct Condition<'a> {
    code: &'a RefCell<Builder>,
    predicate: Reg,
}

macro_rules! comparisons {
    ($($method:ident $comparison:ident),*) => {$(
        pub(in crate::ptx) fn $method(self, other: impl Input) -> Condition<'a> {
            let other = other.operand(self.ty);
            let predicate = self.code.borrow_mut().compare(Comparison::$comparison, self.ty, self.reg, other);
            Condition { code: self.code, predicate }
        }
    )*};
}

impl<'a> Term<'a> {
    comparisons!(eq Eq, ne Ne, lt Lt, le Le, gt Gt, ge Ge);

    /// This term, or `replacement` where `condition` holds.
    pub(in crate::ptx) fn unless(self, condition: Condition<'a>, replacement: impl Input) -> Self {
        self.emit(self.ty, |code| code.select(self.ty, condition.predicate, replacement.operand(self.ty), self.reg))
    }

    /// Like [`Term::unless`], but branches around the instructions of a case that is rare.
    pub(in crate::ptx) fn unless_rarely(self, condition: Condition<'a>, replacement: impl FnOnce() -> Self) -> Self {
        let result = self.variable();
        condition.then(|| result.set(replacement()));
        result
    }
}

impl<'a> Condition<'a> {
    pub(in crate::ptx) fn predicate(self) -> Reg {
        self.predicate
    }

    /// As a `bool`.
    pub(in crate::ptx) fn truth(self) -> Term<'a> {
        let reg = self.code.borrow_mut().select(Type::Bool, self.predicate, 1, 0);
        Term { code: self.code, reg, ty: Type::Bool }
    }

    pub(in crate::ptx) fn then(self, body: impl FnOnce()) {
        let done = self.code.borrow_mut().label();
        self.code.borrow_mut().jump_unless(self.predicate, done);
        body();
        self.code.borrow_mut().place(done);
    }

    /// Runs `body` if this holds, and again while the condition that it returns does.
    pub(in crate::ptx) fn then_repeat(self, body: impl FnOnce() -> Self) {
        self.then(|| {
            let top = self.code.borrow_mut().label();
            self.code.borrow_mut().place(top);
            let again = body();
            self.code.borrow_mut().jump_if(again.predicate, top);
        });
    }
}

macro_rules! connectives {
    ($($operator:ident $method:ident $opcode:ident),*) => {$(
        impl ops::$operator for Condition<'_> {
            type Output = Self;

            fn $method(self, other: Self) -> Self {
                let predicate = self.code.borrow_mut().logic(Opcode::$opcode, self.predicate, other.predicate);
                Condition { predicate, ..self }
            }
        }
    )*};
}

connectives!(BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor);

impl ops::Not for Condition<'_> {
    type Output = Self;

    fn not(self) -> Self {
        Condition { predicate: self.code.borrow_mut().opposite(self.predicate), ..self }
    }
}
