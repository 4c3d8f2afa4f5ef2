//! Reads and writes the slots of inputs and locals.
//!
//! A slot holds single-assignment values, which the analyses can follow. Only while a loop or a jump
//! could carry a change around is it housed in variables.

use super::place::Root;
use super::untracked::{Length, Untracked};
use super::{Expander, Outcome, Val, unsupported};
use crate::ir::{Inst, Op, Value};
use crate::source::Expr;

impl Expander {
    pub(super) fn slot(&self, root: &Expr) -> Option<usize> {
        match root {
            Expr::Input(input) => Some(self.frame.inputs + input),
            Expr::Local(local) => Some(self.frame.locals + local),
            _ => None,
        }
    }

    /// Runs `work`, while all that `body` may change is in variables.
    pub(super) fn housing<T>(&mut self, body: &Expr, work: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        let mut changed: Vec<usize> = body.changed().into_iter().filter_map(|root| self.slot(root)).collect();
        self.slots.iter().for_each(|value| borrowed_slots(value, &mut changed));
        changed.sort_unstable();
        changed.dedup();
        changed.retain(|slot| !is_housed(&self.slots[*slot]));
        for &slot in &changed {
            let housed = self.house(self.slots[slot].clone());
            self.slots.set(slot, housed);
        }
        let result = work(self)?;
        for slot in changed {
            let current = self.current(self.slots[slot].clone())?;
            self.slots.set(slot, current);
        }
        Ok(result)
    }

    pub(super) fn house(&mut self, value: Val) -> Val {
        match value {
            Val::Scalar(scalar) => {
                let (var, ty) = (self.code.new_var(), self.code.ty(scalar));
                self.code.effect(Inst::Assign(var, scalar), ty);
                Val::Var(var, ty)
            }
            Val::List(compound, parts) => Val::List(compound, parts.into_iter().map(|part| self.house(part)).collect()),
            Val::Unset => {
                self.pending.push(Val::Unset);
                Val::Pending(self.pending.len() - 1)
            }
            other => other,
        }
    }

    /// What a slot, or a part of one, holds now.
    pub(super) fn current(&mut self, held: Val) -> Outcome<Val> {
        self.part(&held, &[])
    }

    pub(super) fn part(&mut self, held: &Val, path: &[Value]) -> Outcome<Val> {
        match (held, path) {
            (Val::Pending(id), _) => self.part(&self.pending[*id].clone(), path),
            (Val::Var(var, ty), []) => Ok(self.code.read(*var, *ty).into()),
            (Val::List(compound, parts), []) => {
                Ok(Val::List(*compound, parts.iter().map(|part| self.part(part, &[])).collect::<Outcome<_>>()?))
            }
            (_, []) => Ok(held.clone()),
            (Val::Untracked(array), [_, rest @ ..]) => self.part(&array.element, rest),
            (Val::List(_, parts), [step, rest @ ..]) => {
                if let Some(part) = self.code.known(*step).and_then(|position| parts.get(position as usize)) {
                    return self.part(part, rest);
                }
                (0..).zip(parts).try_fold(Val::Unset, |chosen, (position, part)| {
                    let (is_this, part) = (self.code.op_by(Op::Eq, *step, position)?, self.part(part, rest)?);
                    Ok(self.choose(is_this, part, chosen))
                })
            }
            _ => held.misuse(),
        }
    }

    /// Sets a part of what a slot holds, if `guard` is true.
    pub(super) fn set_part(&mut self, held: &mut Val, path: &[Value], new: &Val, guard: Value) -> Outcome<()> {
        match (&mut *held, path, new) {
            _ if self.code.known(guard) == Some(0) => {}
            (Val::Pending(id), ..) => {
                let mut home = self.pending[*id].clone();
                match home {
                    Val::Unset if self.is_sketching() && new.scalars().is_err() => home = Val::Unknown,
                    Val::Unset if matches!(new, Val::Untracked(Untracked { length: Length::Fixed(_), .. })) => {
                        home = new.clone()
                    }
                    Val::Unset => home = new.scalars().map(|_| self.house(new.clone()))?,
                    _ => self.set_part(&mut home, path, new, guard)?,
                }
                self.pending[*id] = home;
            }
            (Val::Unknown, ..) => {}
            (Val::Untracked(array), [_, rest @ ..], _) => self.set_part(&mut array.element, rest, new, guard)?,
            (whole @ Val::Untracked(_), [], _) if whole.has_form_of(new) => {}
            (Val::List(_, parts), [step, rest @ ..], _) => {
                for (position, part) in (0..).zip(parts) {
                    let is_this = self.code.op_by(Op::Eq, *step, position)?;
                    let guard = self.code.logic(Op::And, guard, is_this)?;
                    self.set_part(part, rest, new, guard)?;
                }
            }
            (Val::List(_, parts), [], Val::List(_, new)) if parts.len() == new.len() => {
                parts.iter_mut().zip(new).try_for_each(|(part, new)| self.set_part(part, &[], new, guard))?;
            }
            (Val::List(_, parts), [], Val::Unknown) => {
                parts.iter_mut().try_for_each(|part| self.set_part(part, &[], new, guard))?;
            }
            (Val::Var(var, ty), [], _) => {
                let (new, old) = (self.typed(new, *ty)?, self.code.effect(Inst::Read(*var), *ty));
                let new = self.code.select(guard, new, old)?;
                self.code.effect(Inst::Assign(*var, new), *ty);
            }
            (Val::Scalar(_) | Val::Unset, [], _) => *held = self.choose(guard, new.clone(), held.clone()),
            _ => return unsupported("it assigns to a variable that holds a slice or a mutable reference"),
        }
        Ok(())
    }
}

fn is_housed(value: &Val) -> bool {
    match value {
        Val::List(_, parts) => parts.iter().any(is_housed),
        _ => matches!(value, Val::Var(..) | Val::Pending(_)),
    }
}

fn borrowed_slots(value: &Val, slots: &mut Vec<usize>) {
    match value {
        Val::Ref(place) if let Root::Slot(slot) = place.root => slots.push(slot),
        Val::List(_, parts) => parts.iter().for_each(|part| borrowed_slots(part, slots)),
        _ => {}
    }
}
