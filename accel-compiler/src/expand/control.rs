//! Expands blocks, branches, loops and jumps.

use std::collections::BTreeSet;

use super::{Expander, Outcome, Stop, Val};
use crate::ir::{For, Inst, Stmt, Type, Value};
use crate::source::Expr;

/// An [`Expr::Scope`] that is being expanded.
pub(super) struct Scope {
    label: usize,
    block: Value,
    /// The slot for the scope's value.
    result: usize,
    exited: bool,
}

/// One side of a branch.
pub(super) type Path<'a> = &'a mut dyn FnMut(&mut Expander) -> Outcome<Val>;

impl Expander {
    /// The statements that `work` appends, and its result unless it diverges.
    pub(super) fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<(Vec<Stmt>, Option<T>)> {
        let (outer, slots) = (self.code.open(), self.slots.len());
        let outcome = work(self);
        self.slots.resize(slots);
        let body = self.code.close(outer);
        match outcome {
            Ok(result) => Ok((body, Some(result))),
            Err(Stop::Diverged) => Ok((body, None)),
            Err(Stop::Unsupported(_)) if self.is_sketching() => Err(Stop::Unclear),
            Err(stop) => Err(stop),
        }
    }

    pub(super) fn block(&mut self, statements: &[Expr]) -> Outcome<Val> {
        let lines = (self.code.line, self.code.position.line);
        let outcome = statements.iter().try_fold(Val::UNIT, |_, statement| self.eval(statement));
        (self.code.line, self.code.position.line) = lines;
        for statement in statements {
            if let Expr::Let(pattern, _) = statement {
                self.unbind(pattern);
            }
        }
        outcome
    }

    pub(super) fn branch(&mut self, condition: Value, then: Path, otherwise: Path) -> Outcome<Val> {
        if let Some(known) = self.code.known(condition) {
            return if known != 0 { then(self) } else { otherwise(self) };
        }
        let mut expand = |path: Path| {
            self.slots.begin_branch();
            let outcome = self.nested(path);
            let changes = self.slots.undo_branch();
            outcome.map(|(body, value)| (body, value.map(|value| (value, changes))))
        };
        let ((then, then_end), (otherwise, otherwise_end)) = (expand(then)?, expand(otherwise)?);
        match (&then_end, &otherwise_end) {
            (Some(_), None) => self.code.reopen(&then),
            (None, Some(_)) => self.code.reopen(&otherwise),
            _ => {}
        }
        self.code.branch(condition, then, otherwise);
        match (then_end, otherwise_end) {
            (Some((then_value, then)), Some((otherwise_value, otherwise))) => {
                for slot in then.keys().chain(otherwise.keys()).collect::<BTreeSet<_>>() {
                    let [then, otherwise] =
                        [&then, &otherwise].map(|changes| changes.get(slot).unwrap_or(&self.slots[*slot]).clone());
                    let chosen = self.choose(condition, then, otherwise);
                    self.slots.set(*slot, chosen);
                }
                Ok(self.choose(condition, then_value, otherwise_value))
            }
            (then_end, otherwise_end) => {
                let (value, changes) = then_end.or(otherwise_end).ok_or(Stop::Diverged)?;
                changes.into_iter().for_each(|(slot, value)| self.slots.set(slot, value));
                Ok(value)
            }
        }
    }

    /// Appends a loop. `each` expands its body for a value of its variable, and may change the slots in `changed`.
    ///
    /// `sums` are locals that the loop may add to in any order.
    pub(super) fn counted_loop(
        &mut self,
        [start, end]: [Value; 2],
        inclusive: bool,
        changed: &[usize],
        sums: &[usize],
        each: impl FnOnce(&mut Self, Value) -> Outcome<()>,
    ) -> Outcome<()> {
        self.housing(changed, |this| {
            let range = this.bare_loop([start, end], inclusive, each)?;
            let unordered_sums = sums.iter().flat_map(|local| this.slots[this.frame.locals + local].vars()).collect();
            this.code.push(Stmt::For(For { unordered_sums, ..range }));
            Ok(())
        })
    }

    /// Makes a loop, for the caller to append. Any slot that its body changes must already be housed in variables.
    pub(super) fn bare_loop(
        &mut self,
        [start, end]: [Value; 2],
        inclusive: bool,
        each: impl FnOnce(&mut Self, Value) -> Outcome<()>,
    ) -> Outcome<For> {
        let index = self.code.define(Inst::Index, self.code.ty(start));
        self.loops += 1;
        self.code.forget_reads();
        let (body, _) = self.nested(|this| this.counting(index, |this| each(this, index)))?;
        self.loops -= 1;
        Ok(For { index, start, end, inclusive, unordered_sums: Vec::new(), body })
    }

    pub(super) fn forever(&mut self, body: &Expr) -> Outcome<Val> {
        self.housing(&self.changed_by(body), |this| {
            this.code.forget_reads();
            let (body, _) = this.nested(|this| this.eval(body))?;
            this.code.push(Stmt::Repeat(body));
            Err(Stop::Diverged)
        })
    }

    pub(super) fn scope(&mut self, label: usize, body: &Expr) -> Outcome<Val> {
        self.leavable(label, &self.changed_by(body), |this| this.eval(body))
    }

    /// Runs `work`, which may [leave](Self::leave) early, and may change the slots in `changed`.
    pub(super) fn leavable(
        &mut self,
        label: usize,
        changed: &[usize],
        work: impl FnOnce(&mut Self) -> Outcome<Val>,
    ) -> Outcome<Val> {
        self.housing(changed, |this| {
            let (block, result, home) =
                (this.code.define(Inst::Label, Type::Bool), this.slots.len(), this.house(Val::Unset, true));
            this.slots.push(home.clone());
            this.scopes.push(Scope { label, block, result, exited: false });
            let (body, ended) = this.nested(|this| work(this).and_then(|value| this.set_result(result, &value)))?;
            this.code.push(Stmt::Block(block, body));
            this.slots.resize(result);
            let exited = this.scopes.pop().is_some_and(|scope| scope.exited);
            if exited || ended.is_some() { this.current(home) } else { Err(Stop::Diverged) }
        })
    }

    pub(super) fn exit(&mut self, label: usize, value: &Expr) -> Outcome<Val> {
        self.eval(value).and_then(|value| self.leave(label, &value))
    }

    pub(super) fn leave(&mut self, label: usize, value: &Val) -> Outcome<Val> {
        let scope = self.scopes.iter_mut().rfind(|scope| scope.label == label).expect("an exit is inside its scope");
        scope.exited = true;
        let (block, result) = (scope.block, scope.result);
        self.set_result(result, value)?;
        self.code.push(Stmt::Break(block));
        Err(Stop::Diverged)
    }
}
