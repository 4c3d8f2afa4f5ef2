//! Branches, loops and exits, and the variables that carry values across them.

use super::{Builder, Class, Condition, Instruction, IntoOperand, Label, Opcode, Stmt, Term, register_type};
use crate::ir::Type;

/// A value that, unlike a [`Term`], can be set inside a branch or a loop, and read after it.
#[derive(Clone, Copy)]
pub(crate) struct Variable<'a>(pub(super) Term<'a>);

/// The way out of a [block](Builder::block).
#[derive(Clone, Copy)]
pub(crate) struct Exit<'a> {
    code: &'a Builder,
    label: Label,
}

impl Builder {
    /// A variable that must be set before it is read.
    pub(crate) fn declare(&self, ty: Type) -> Variable<'_> {
        let reg = self.register(Class::of(ty));
        self.push(Stmt::Declare(reg));
        Variable(Term { code: self, reg, ty })
    }

    pub(crate) fn variable(&self, ty: Type, first: impl IntoOperand) -> Variable<'_> {
        let variable = self.declare(ty);
        variable.set(first);
        variable
    }

    /// Runs `body` once. It may leave early.
    pub(crate) fn block<'a>(&'a self, body: impl FnOnce(Exit<'a>)) {
        let label = self.label();
        let (body, ()) = self.nested(|| body(Exit { code: self, label }));
        self.push(Stmt::Block(label, body));
    }

    /// Runs `body`, and again while the condition that it returns holds.
    pub(crate) fn repeat<'a>(&'a self, body: impl FnOnce() -> Condition<'a>) {
        let (body, again) = self.nested(body);
        self.push(Stmt::Loop(body, Some(again.predicate)));
    }

    /// Runs `body` until it takes an exit.
    pub(crate) fn forever(&self, body: impl FnOnce()) {
        let (body, ()) = self.nested(body);
        self.push(Stmt::Loop(body, None));
    }
}

impl<'a> Variable<'a> {
    pub(crate) fn ty(self) -> Type {
        self.0.ty
    }

    /// The variable's present value, which a later `set` does not change.
    pub(crate) fn get(self) -> Term<'a> {
        self.0.unary(Opcode::Move)
    }

    pub(crate) fn set(self, value: impl IntoOperand) {
        self.assign(Opcode::Move, &[value.operand(self.ty())]);
    }

    pub(crate) fn increase(self, step: impl IntoOperand) {
        self.assign(Opcode::Add, &[self.0.operand(self.ty()), step.operand(self.ty())]);
    }

    fn assign(self, opcode: Opcode, operands: &[super::Operand]) {
        let Term { code, reg: result, ty } = self.0;
        code.append(Instruction::Compute { opcode, ty: register_type(ty), result, operands: operands.into() });
    }
}

impl<'a> Exit<'a> {
    pub(crate) fn take(self) {
        self.code.push(Stmt::Break(self.label));
    }

    pub(crate) fn take_if(self, condition: Condition<'a>) {
        condition.then(|| self.take());
    }

    pub(crate) fn take_unless(self, condition: Condition<'a>) {
        condition.otherwise(|| self.take());
    }
}

impl Condition<'_> {
    /// Calls `branch` to write what runs where this is true, and again for where it is false.
    pub(crate) fn branch(self, mut branch: impl FnMut(bool)) {
        let [then, otherwise] = [true, false].map(|truth| self.code.nested(|| branch(truth)).0);
        self.code.push(Stmt::If(self.predicate, then, otherwise));
    }

    pub(crate) fn then(self, body: impl FnOnce()) {
        let (body, ()) = self.code.nested(body);
        self.code.push(Stmt::If(self.predicate, body, Vec::new()));
    }

    pub(crate) fn otherwise(self, body: impl FnOnce()) {
        let (body, ()) = self.code.nested(body);
        self.code.push(Stmt::If(self.predicate, Vec::new(), body));
    }

    /// Runs `body` if this holds, and again while the condition that it returns does.
    pub(crate) fn then_repeat(self, body: impl FnOnce() -> Self) {
        self.then(|| self.code.repeat(body));
    }
}

impl<'a> Term<'a> {
    /// A variable that starts with this value.
    pub(crate) fn variable(self) -> Variable<'a> {
        self.code.variable(self.ty, self)
    }

    /// Like [`Term::unless`], but branches around the instructions of a case that is rare.
    pub(crate) fn unless_rarely(self, condition: Condition<'a>, replacement: impl FnOnce() -> Self) -> Self {
        let result = self.variable();
        condition.then(|| result.set(replacement()));
        // Nothing can set the variable again, so its register serves as a term with no copy.
        result.0
    }
}
