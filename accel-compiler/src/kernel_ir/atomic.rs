//! Updates of memory that other threads may be updating too.

use super::{Builder, Builtin, Instruction, IntoOperand, Opcode, Pointer, Space, Term, Variable};
use crate::ir::{Fold, Type};

impl<'a> Pointer<'a> {
    /// Writes `new` to the element if it holds `expected`, and yields what it held.
    pub(crate) fn compare_exchange(self, expected: impl IntoOperand, new: impl IntoOperand) -> Term<'a> {
        let (ty, address) = (self.element, self.address());
        let operands = [expected.operand(ty), new.operand(ty)];
        self.base.code.define(ty, |result| Instruction::CompareExchange { ty, result, address, operands })
    }
}

/// The opcode of an atomic instruction that folds values of this type, if there is one.
pub(crate) fn atomic_opcode(fold: Fold, ty: Type) -> Option<Opcode> {
    match fold {
        _ if ty.bytes() < 4 => None,
        Fold::Sum => Some(Opcode::Add),
        _ if ty.is_float() => None,
        Fold::And => Some(Opcode::And),
        Fold::Or => Some(Opcode::Or),
        Fold::Xor => Some(Opcode::Xor),
        Fold::Min => Some(Opcode::Min),
        Fold::Max => Some(Opcode::Max),
        Fold::Product => None,
    }
}

impl<'a> Term<'a> {
    /// Folds this term into the element at `address`, atomically. In shared memory the fold needs an [`atomic_opcode`].
    pub(crate) fn fold_into(self, address: Term<'a>, space: Space, fold: Fold) {
        let Some(opcode) = atomic_opcode(fold, self.ty) else { return self.fold_by_exchange(address, fold, None) };
        let address = address.pointer(space, self.ty).address();
        self.code.append(Instruction::Atomic { opcode, ty: self.ty, result: None, address, value: self.reg });
    }

    /// Folds this term into the element at `address` in global memory, atomically, and yields what the element held.
    pub(crate) fn fetch_and_fold(self, address: Term<'a>, fold: Fold) -> Term<'a> {
        let Term { code, reg: value, ty } = self;
        let Some(opcode) = atomic_opcode(fold, ty) else {
            let old = code.declare(ty);
            self.fold_by_exchange(address, fold, Some(old));
            return old.get();
        };
        let address = address.pointer(Space::Global, ty).address();
        code.define(ty, |result| Instruction::Atomic { opcode, ty, result: Some(result), address, value })
    }

    /// Folds by a loop of compare-and-exchange in global memory. A narrow element is updated as a part of its word.
    fn fold_by_exchange(self, address: Term<'a>, fold: Fold, captured: Option<Variable<'a>>) {
        let Term { code, ty, .. } = self;
        let word_type = if ty.bytes() == 8 { Type::U64 } else { Type::U32 };
        let byte = address & 3;
        let word = (address - byte).pointer(Space::Global, word_type);
        let shift = byte.cast(Type::U32) * 8;
        let mask = code.constant(word_type, (u64::MAX >> (64 - ty.bits())) as i64) << shift;
        let (last_seen, backoff) = (word.load().variable(), Backoff::new(code));
        code.block(|done| {
            code.forever(|| {
                let seen = last_seen.get();
                let old = match ty {
                    Type::F32 | Type::F64 => (seen >> shift).reinterpret(ty),
                    Type::Bool => (seen >> shift).cast(Type::U8).reinterpret(ty),
                    _ => (seen >> shift).cast(ty),
                };
                captured.into_iter().for_each(|captured| captured.set(old));
                let new = old.operation(fold.op(), &[self]).reinterpret(word_type);
                let changed = ((new << shift) ^ seen) & mask;
                // Most updates of a least or a greatest value change nothing, and those need no exchange.
                done.take_unless(changed.ne(0));
                let found = word.compare_exchange(seen, seen ^ changed);
                done.take_if(found.eq(seen));
                last_seen.set(found);
                backoff.wait();
            });
        });
    }
}

/// A random wait between retries. If all threads retried at once, only one would succeed in each round.
struct Backoff<'a> {
    failures: Variable<'a>,
    random: Variable<'a>,
}

impl<'a> Backoff<'a> {
    const MAX_DOUBLINGS: i64 = 20;

    fn new(code: &'a Builder) -> Backoff<'a> {
        Backoff { failures: code.variable(Type::U32, 0), random: code.builtin(Builtin::Block).variable() }
    }

    /// Waits after every second failure. The attempt after a wait has a stale value, so the next one follows at once.
    fn wait(&self) {
        self.failures.increase(1);
        let failures = self.failures.get();
        (failures & 1).ne(0).otherwise(|| {
            let doublings = (failures >> 1).min(Self::MAX_DOUBLINGS);
            let steps = (self.random.get() >> (32 - doublings)).variable();
            // Each step advances the generator of the next wait, so the assembler cannot remove the loop.
            failures.code.repeat(|| {
                self.random.set(self.random.get().mul_add(1_664_525, 1_013_904_223));
                let more = steps.get().ne(0);
                steps.increase(-1);
                more
            });
        });
    }
}
