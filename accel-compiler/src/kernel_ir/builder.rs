//! Collects the statements of a function. It is shared by reference, so that each [`Term`] can append to it.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashMap;

use super::reuse::Reuse;
use super::sums::Making;
use super::{
    Builtin, Class, Function, Instruction, IntoOperand, Label, Opcode, Operand, Reg, Stmt, Term, register_type,
};
use crate::ir::Type;

#[derive(Default)]
pub(crate) struct Builder {
    /// The innermost body that is still being written.
    body: RefCell<Vec<Stmt>>,
    registers: Cell<usize>,
    labels: Cell<usize>,
    /// The registers that hold integer constants, with their values.
    constants: RefCell<HashMap<Reg, i64>>,
    pub(super) makings: RefCell<HashMap<Reg, Making>>,
    /// The results that can be reused. Absent if each instruction is appended as it comes.
    reuse: RefCell<Option<Reuse>>,
    /// The register for [`Builtin::One`], if anything uses it. The function sets it first of all.
    one: OnceCell<Reg>,
    files: RefCell<Vec<String>>,
    location: Cell<Option<(usize, usize)>>,
    /// The bytes of shared memory that are set aside at this point.
    pub(super) reserved_bytes: Cell<usize>,
    /// The most shared memory that has been set aside at any point.
    pub(super) shared_bytes: Cell<usize>,
}

impl Builder {
    /// A builder that leaves out an instruction whose result is in a register already.
    pub(crate) fn reusing() -> Builder {
        Builder { reuse: Some(Reuse::default()).into(), ..Builder::default() }
    }

    /// Makes the function, which takes `arguments` words, and whose blocks have at most `block_threads` threads.
    pub(crate) fn finish(self, name: String, arguments: usize, block_threads: usize) -> Function {
        let one = self.one.get().map(|one| Stmt::Inst(Instruction::Builtin { result: *one, builtin: Builtin::One }));
        Function {
            name,
            arguments,
            block_threads,
            resident_blocks: 1,
            shared_bytes: self.shared_bytes.get(),
            registers: self.registers.get(),
            files: self.files.take(),
            body: one.into_iter().chain(self.body.take()).collect(),
        }
    }

    pub(super) fn register(&self, class: Class) -> Reg {
        Reg { class, number: self.registers.replace(self.registers.get() + 1) }
    }

    pub(super) fn label(&self) -> Label {
        Label(self.labels.replace(self.labels.get() + 1))
    }

    pub(super) fn push(&self, stmt: Stmt) {
        if let (Stmt::Declare(reg), Some(reuse)) = (&stmt, &mut *self.reuse.borrow_mut()) {
            reuse.variables.insert(*reg);
        }
        self.body.borrow_mut().push(stmt);
    }

    pub(super) fn append(&self, instruction: Instruction) {
        self.push(Stmt::Inst(instruction));
    }

    /// Appends the instruction that `make` builds around a new register of this type.
    pub(super) fn define(&self, ty: Type, make: impl Fn(Reg) -> Instruction) -> Term<'_> {
        Term { code: self, reg: self.result(Class::of(ty), make), ty }
    }

    pub(super) fn result(&self, class: Class, make: impl Fn(Reg) -> Instruction) -> Reg {
        let (fresh, placeholder) = (self.register(class), Reg { class, number: usize::MAX });
        let reg = self.reuse.borrow_mut().as_mut().map_or(fresh, |reuse| reuse.result(make(placeholder), fresh));
        if reg == fresh {
            self.append(make(reg));
        }
        reg
    }

    /// The statements that `write` appends, kept apart from those so far.
    pub(super) fn nested<T>(&self, write: impl FnOnce() -> T) -> (Vec<Stmt>, T) {
        let (outer, mark) = (self.body.take(), self.reuse.borrow().as_ref().map_or(0, Reuse::mark));
        let result = write();
        self.reuse.borrow_mut().iter_mut().for_each(|reuse| reuse.forget_since(mark));
        (self.body.replace(outer), result)
    }

    pub(crate) fn constant(&self, ty: Type, value: impl IntoOperand) -> Term<'_> {
        let operand = value.operand(ty);
        let (opcode, operands) = (Opcode::Move, || [operand][..].into());
        let term = self.define(ty, |result| Instruction::Compute {
            opcode,
            ty: register_type(ty),
            result,
            operands: operands(),
        });
        if let Some(value) = self.value_of(operand).filter(|_| ty.is_integer()) {
            self.constants.borrow_mut().insert(term.reg, value);
        }
        term
    }

    /// The value of an immediate, or of an integer that [`constant`](Self::constant) made.
    pub(super) fn value_of(&self, operand: Operand) -> Option<i64> {
        match operand {
            Operand::Immediate(value) => Some(value),
            Operand::Reg(reg) => self.constants.borrow().get(&reg).copied(),
        }
    }

    /// Reads an argument. The host extends a narrow one to 64 bits by its sign.
    pub(crate) fn argument(&self, ty: Type, slot: usize) -> Term<'_> {
        self.define(ty, |result| Instruction::Argument { ty: register_type(ty), result, slot })
    }

    pub(crate) fn builtin(&self, builtin: Builtin) -> Term<'_> {
        self.define(Type::U32, |result| Instruction::Builtin { result, builtin })
    }

    /// A 1 whose value the assembler cannot know. It is read once, or the assembler would read it for each use.
    pub(crate) fn opaque_one(&self) -> Term<'_> {
        Term { code: self, reg: *self.one.get_or_init(|| self.register(Class::Int32)), ty: Type::U32 }
    }

    /// Tells debuggers and profilers where the next instructions came from.
    pub(crate) fn locate(&self, file: &str, line: usize) {
        let file = crate::intern(&mut self.files.borrow_mut(), file.to_owned());
        if self.location.replace(Some((file, line))) != Some((file, line)) {
            self.push(Stmt::Line { file, line });
        }
    }
}
