//! Code with no branch and no effect, so that the loads and the arithmetic of several iterations overlap.
//!
//! Both sides of an `if` run, checks and estimates add to one proof, and variables are set only once that holds.
//! Where it does not, the caller runs the same iterations again in the plain way, which reports any failure.

use std::collections::BTreeMap;

use super::Thread;
use crate::ir::{ArrayId, Inst, Op, Stmt, Value, Var};
use crate::kernel_ir::{Condition, Term};

#[derive(Clone, Default)]
pub(in crate::schedule) struct Attempt<'a> {
    /// Whether roots and quotients are left to the device's own instructions.
    is_plain: bool,
    /// The condition under which the present statement would run. `None` if it always does.
    path: Option<Condition<'a>>,
    /// Whether this iteration's checks have passed so far. Later accesses may be in range only if they have.
    has_passed: Option<Condition<'a>>,
    /// The indices that were checked on the way to the present statement, each with its array and its axis.
    checked: Vec<(Value, ArrayId, usize)>,
    /// Whether all that was computed is right. `None` if nothing needs a proof.
    pub(in crate::schedule) proved: Option<Condition<'a>>,
    /// The new values of the variables that were assigned.
    assigned: BTreeMap<Var, Term<'a>>,
    /// The operand of each square root that was estimated, by the id of the root's term.
    squares: BTreeMap<usize, Term<'a>>,
}

impl<'a> Attempt<'a> {
    /// An attempt that estimates nothing. If its statements have no checks, it needs no proof.
    pub(in crate::schedule) fn plain() -> Self {
        Attempt { is_plain: true, ..Attempt::default() }
    }

    /// Adds `holds` to the proof for the threads on the present path, and gives the condition that it added.
    fn demand(&mut self, holds: Condition<'a>) -> Condition<'a> {
        let holds = self.path.map_or(holds, |path| holds | !path);
        self.proved = Condition::both(self.proved, Some(holds));
        holds
    }
}

impl<'a> Thread<'a> {
    /// Adds statements without loops or stores to an attempt, as an iteration that runs where `mask` holds.
    pub(in crate::schedule) fn attempt(
        &mut self,
        attempt: &mut Attempt<'a>,
        mask: Option<Condition<'a>>,
        body: &[Stmt],
    ) {
        self.attempt = Some(Attempt { path: mask, has_passed: None, checked: Vec::new(), ..std::mem::take(attempt) });
        self.body(body);
        *attempt = self.attempt.take().expect("attempts do not nest");
    }

    /// Attempts statements that set no variable as several iterations, each with its mask, and gives their proof.
    ///
    /// The iterations take each statement in turn and share one verdict on their checks, so few predicates are live.
    pub(in crate::schedule) fn attempt_together(
        iterations: &mut [(&mut Self, Option<Condition<'a>>)],
        body: &[Stmt],
    ) -> Option<Condition<'a>> {
        let mut attempts: Vec<_> =
            iterations.iter().map(|(_, path)| Some(Attempt { path: *path, ..Attempt::default() })).collect();
        let (mut has_passed, mut proved) = (None, None);
        for stmt in body.chunks(1) {
            for ((thread, _), attempt) in iterations.iter_mut().zip(&mut attempts) {
                thread.attempt = attempt.take().map(|own| Attempt { has_passed, proved, ..own });
                thread.body(stmt);
                *attempt = thread.attempt.take().inspect(|own| (has_passed, proved) = (own.has_passed, own.proved));
            }
        }
        proved
    }

    /// Sets the variables that an attempt has assigned.
    pub(in crate::schedule) fn commit(&self, attempt: &Attempt<'a>) {
        attempt.assigned.iter().for_each(|(var, value)| self.vars[var].set(*value));
    }

    pub(super) fn both_branches(&mut self, holds: Condition<'a>, then: &[Stmt], otherwise: &[Stmt]) {
        let (outer, checked) = self.attempt.as_ref().map_or((None, 0), |attempt| (attempt.path, attempt.checked.len()));
        for (branch, truth) in [(then, true), (otherwise, false)].into_iter().filter(|(branch, _)| !branch.is_empty()) {
            self.set_path(Condition::both(outer, Some(if truth { holds } else { !holds })));
            self.scoped(|this| this.body(branch));
            self.attempt.iter_mut().for_each(|attempt| attempt.checked.truncate(checked));
        }
        self.set_path(outer);
    }

    fn set_path(&mut self, path: Option<Condition<'a>>) {
        self.attempt.iter_mut().for_each(|attempt| attempt.path = path);
    }

    /// The condition under which a load may happen. `None` if it always may.
    pub(super) fn guard(&self) -> Option<Condition<'a>> {
        self.attempt.as_ref().and_then(|attempt| Condition::both(attempt.path, attempt.has_passed))
    }

    /// Notes that an index is about to be checked, and gives false if the attempt has checked it already.
    /// The assembler would not see such a repeat.
    pub(super) fn is_first_check(&mut self, index: Value, array: ArrayId, axis: usize) -> bool {
        let Some(Attempt { checked, .. }) = &mut self.attempt else { return true };
        let known = checked.len();
        crate::intern(checked, (index, array, axis)) == known
    }

    pub(super) fn check(&mut self, holds: Condition<'a>, site: Value, details: &[Term<'a>]) {
        match &mut self.attempt {
            Some(attempt) => attempt.has_passed = Condition::both(attempt.has_passed, Some(attempt.demand(holds))),
            None if self.work.kernel.variant.logs() => self.log_unless(holds, site, details),
            None => self.work.fail_unless(holds, site, details),
        }
    }

    /// In an attempt, estimates a quotient or a root, and adds its test to the proof.
    /// `None` if the operation has no estimate here. `first` is the nest's value for `operands[0]`.
    pub(super) fn estimate(&mut self, op: Op, first: Value, operands: &[Term<'a>]) -> Option<Term<'a>> {
        let (attempt, ty) = (self.attempt.as_mut().filter(|attempt| !attempt.is_plain)?, operands[0].ty);
        let inverts = op == Op::Div && ty.is_float() && *self.nest.inst(first) == Inst::Constant(ty.float_bits(1.0));
        let (op, operands) = if inverts { (Op::Recip, &operands[1..]) } else { (op, operands) };
        let (estimate, is_right) = match attempt.squares.get(&operands[0].id()) {
            Some(square) if op == Op::Recip => square.estimate_inverse_root(operands[0]),
            _ => operands[0].estimate(op, &operands[1..])?,
        };
        attempt.squares.extend((op == Op::Sqrt).then_some((estimate.id(), operands[0])));
        attempt.demand(is_right);
        Some(estimate)
    }

    pub(super) fn read(&self, var: Var) -> Term<'a> {
        let assigned = self.attempt.as_ref().and_then(|attempt| attempt.assigned.get(&var).copied());
        assigned.unwrap_or_else(|| self.vars[&var].get())
    }

    pub(super) fn assign(&mut self, var: Var, new: Term<'a>) {
        let Some(Attempt { path, .. }) = self.attempt else { return self.vars[&var].set(new) };
        let new = path.map_or(new, |path| new.only_if(path, self.read(var)));
        self.attempt.iter_mut().for_each(|attempt| _ = attempt.assigned.insert(var, new));
    }
}
