//! Unrolls the loops of a window whose size only a launch knows, as in a convolution, so that the nest has a formula.

use std::collections::{BTreeMap, HashMap};

use super::Draft;
use crate::analysis::Program;
use crate::ir::{For, Inst, Nest, Stmt, Value, Var};

/// The unrolled nest has at most this many instructions.
const MAX_INSTRUCTIONS: usize = 4096;

/// The first value of a loop's variable, and the number of its steps.
pub(crate) type Bounds = (i128, u64);

/// Whether neighbouring iterations of the `levels` load the same elements, in different steps of an inner loop.
pub(crate) fn has_window(program: &Program, levels: &[Value]) -> bool {
    let slides = |index: &Value| {
        let (parallel, inner): (Vec<_>, Vec<_>) =
            program.form(*index).terms.iter().partition(|(it, _)| levels.contains(it));
        inner
            .iter()
            .any(|(it, step)| program.summary.loops.contains_key(it) && parallel.iter().any(|(_, own)| own == step))
    };
    program.summary.accesses.iter().any(|access| !access.writes && access.indices.iter().any(slides))
}

/// `None` if the nest would be too long, or has a jump, or sets a variable under a condition.
pub(crate) fn unroll(nest: &Nest, loops: &BTreeMap<Value, Bounds>) -> Option<Nest> {
    let mut unroller = Unroller { nest, loops, draft: Draft::new(nest), copies: HashMap::new(), vars: HashMap::new() };
    let body = unroller.body(&nest.body, false)?;
    Some(unroller.draft.finish(body))
}

struct Unroller<'a> {
    nest: &'a Nest,
    loops: &'a BTreeMap<Value, Bounds>,
    draft: Draft,
    /// The latest copy of each value.
    copies: HashMap<Value, Value>,
    /// What each variable holds here.
    vars: HashMap<Var, Value>,
}

impl Unroller<'_> {
    fn body(&mut self, body: &[Stmt], is_branch: bool) -> Option<Vec<Stmt>> {
        (self.draft.nest.insts.len() <= self.nest.insts.len() + MAX_INSTRUCTIONS).then_some(())?;
        let mut unrolled = Vec::new();
        for stmt in body {
            match stmt {
                Stmt::Inst(value) => match *self.nest.inst(*value) {
                    Inst::Assign(..) if is_branch => return None,
                    Inst::Assign(var, new) => _ = self.vars.insert(var, self.copies[&new]),
                    Inst::Read(var) => _ = self.copies.insert(*value, *self.vars.get(&var)?),
                    _ => unrolled.push(Stmt::Inst(self.copy(*value, self.nest.inst(*value).clone()))),
                },
                Stmt::If(condition, then, otherwise) => {
                    unrolled.push(Stmt::If(
                        self.copies[condition],
                        self.body(then, true)?,
                        self.body(otherwise, true)?,
                    ));
                }
                Stmt::For(range) if let Some(&(start, count)) = self.loops.get(&range.index) => {
                    for step in (start..).take(count as usize) {
                        unrolled.push(Stmt::Inst(self.copy(range.index, Inst::Constant(step as u64))));
                        unrolled.extend(self.body(&range.body, is_branch)?);
                    }
                }
                // A level carries no variable from one iteration to the next.
                Stmt::For(range) => {
                    let [start, end] = [range.start, range.end].map(|bound| self.copies[&bound]);
                    let index = self.copy(range.index, Inst::Index);
                    let body = self.body(&range.body, is_branch)?;
                    unrolled.push(Stmt::For(For { index, start, end, ..range.with_body(body) }));
                }
                Stmt::Repeat(_) | Stmt::Block(..) | Stmt::Break(_) => return None,
            }
        }
        Some(unrolled)
    }

    fn copy(&mut self, value: Value, mut inst: Inst) -> Value {
        inst.operands_mut().into_iter().for_each(|operand| *operand = self.copies[operand]);
        let copy = self.draft.add(inst, self.nest.ty(value), value);
        self.copies.insert(value, copy);
        copy
    }
}
