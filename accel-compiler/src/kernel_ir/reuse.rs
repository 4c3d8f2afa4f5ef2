//! Finds the instructions that a function has computed already. The assembler misses many of those that take 64 bits.

use std::collections::{HashMap, HashSet};

use super::{Instruction, Reg};

#[derive(Default)]
pub(super) struct Reuse {
    /// The register of each instruction that is in scope. A key has a placeholder in place of its result.
    results: HashMap<Instruction, Reg>,
    /// The keys of `results`, oldest first.
    order: Vec<Instruction>,
    pub(super) variables: HashSet<Reg>,
}

impl Reuse {
    /// The register that has the result of `instruction`. If none does yet, `fresh` will.
    pub(super) fn result(&mut self, instruction: Instruction, fresh: Reg) -> Reg {
        use Instruction::*;
        let is_pure = !matches!(
            instruction,
            CompareExchange { .. } | Atomic { .. } | Shuffle { .. } | Ballot { .. } | Load { .. }
        );
        if !is_pure || instruction.inputs().iter().any(|reg| self.variables.contains(reg)) {
            return fresh;
        }
        *self.results.entry(instruction).or_insert_with_key(|new| {
            self.order.push(new.clone());
            fresh
        })
    }

    pub(super) fn mark(&self) -> usize {
        self.order.len()
    }

    pub(super) fn forget_since(&mut self, mark: usize) {
        self.order.drain(mark..).for_each(|instruction| _ = self.results.remove(&instruction));
    }
}
