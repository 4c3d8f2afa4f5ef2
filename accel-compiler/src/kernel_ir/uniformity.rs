//! Finds the code that only some threads of a block or of a warp may run. A barrier or a shuffle there could hang.

use super::{Builtin, Function, Instruction, Label, Space, Stmt};

/// The threads that must act together.
#[derive(Clone, Copy, PartialEq)]
enum Group {
    Block,
    Warp,
}

struct Divergence {
    group: Group,
    /// For each register, whether it may differ between the threads of a group.
    varies: Vec<bool>,
    /// The blocks around this point that some threads may have left while others have not.
    left: Vec<Label>,
    /// Whether another register was found to vary. A loop may carry that back to earlier code.
    has_changed: bool,
}

pub(super) fn verify(function: &Function) -> Result<(), String> {
    for group in [Group::Block, Group::Warp] {
        let varies = vec![false; function.registers];
        let mut divergence = Divergence { group, varies, left: Vec::new(), has_changed: true };
        while std::mem::take(&mut divergence.has_changed) {
            divergence.body(&function.body, false)?;
        }
    }
    Ok(())
}

impl Divergence {
    fn body(&mut self, body: &[Stmt], is_partial: bool) -> Result<(), String> {
        for stmt in body {
            let is_partial = is_partial || !self.left.is_empty();
            match stmt {
                Stmt::Inst(instruction) => self.instruction(instruction, is_partial)?,
                Stmt::If(predicate, then, otherwise) => {
                    let is_partial = is_partial || self.varies[predicate.number];
                    [then, otherwise].into_iter().try_for_each(|branch| self.body(branch, is_partial))?;
                }
                Stmt::Loop(body, again) => {
                    self.body(body, is_partial)?;
                    // Some threads may take more turns than others.
                    if !is_partial && (!self.left.is_empty() || again.is_some_and(|again| self.varies[again.number])) {
                        self.body(body, true)?;
                    }
                }
                Stmt::Block(label, body) => {
                    self.body(body, is_partial)?;
                    self.left.retain(|left| left != label);
                }
                Stmt::Break(label) if is_partial => _ = crate::intern(&mut self.left, *label),
                Stmt::Break(_) | Stmt::Declare(_) | Stmt::Line { .. } => {}
            }
        }
        Ok(())
    }

    fn instruction(&mut self, instruction: &Instruction, is_partial: bool) -> Result<(), String> {
        let is_own = match instruction {
            Instruction::Barrier if is_partial => {
                return Err(format!("only some threads of a block may reach `{instruction}`"));
            }
            Instruction::Shuffle { .. } | Instruction::Ballot { .. } if is_partial && self.group == Group::Warp => {
                return Err(format!("only some threads of a warp may reach `{instruction}`"));
            }
            Instruction::Ballot { .. } if self.group == Group::Warp => return Ok(()),
            Instruction::Builtin { builtin: Builtin::Warp, .. } => self.group == Group::Block,
            Instruction::Builtin { builtin, .. } => matches!(builtin, Builtin::ThreadX | Builtin::ThreadY),
            Instruction::CompareExchange { .. } | Instruction::Atomic { .. } => true,
            Instruction::Load { address, .. } => address.space == Space::Volatile,
            _ => false,
        };
        if is_own || is_partial || instruction.inputs().iter().any(|reg| self.varies[reg.number]) {
            for reg in instruction.results() {
                self.has_changed |= !std::mem::replace(&mut self.varies[reg.number], true);
            }
        }
        Ok(())
    }
}
