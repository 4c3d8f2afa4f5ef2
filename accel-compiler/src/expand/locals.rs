//! Reads and writes the slots of inputs and locals.
//!
//! A slot holds single-assignment values, which the analyses can follow. Only while a loop or a jump could carry a
//! change around is a slot *housed*: held in variables of the IR.

use super::place::Root;
use super::{Compound, Expander, Outcome, Val, unsupported};
use crate::ir::{Inst, Op, Value};
use crate::source::{Expr, Shape};

impl Expander {
    /// What an input or a local holds.
    pub(super) fn held(&self, root: &Expr) -> Option<&Val> {
        match root {
            Expr::Input(input) => Some(&self.frame.inputs[*input]),
            Expr::Local(local) => Some(&self.slots[self.frame.locals + local]),
            _ => None,
        }
    }

    /// The slots that `body` changes by name. Others may change through references.
    pub(super) fn changed_by(&self, body: &Expr) -> Vec<usize> {
        let slot = |root: &Expr| match (root, self.held(root)) {
            (_, Some(Val::Alias(place))) if let Root::Slot(slot) = place.root => Some(slot),
            (Expr::Local(local), _) => Some(self.frame.locals + local),
            _ => None,
        };
        body.changed(&self.frame.holes).into_iter().filter_map(slot).collect()
    }

    /// Runs `work`, while the slots in `changed` and all that are borrowed mutably are in variables.
    pub(super) fn housing<T>(&mut self, changed: &[usize], work: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<T> {
        let mut changed = changed.to_vec();
        self.slots.iter().for_each(|value| value.borrowed_slots(&mut changed));
        changed.sort_unstable();
        changed.dedup();
        changed.retain(|slot| self.slots.get(*slot).is_some_and(|held| !is_housed(held)));
        for &slot in &changed {
            let housed = self.house(self.slots[slot].clone(), false);
            self.slots.set(slot, housed);
        }
        let result = work(self)?;
        for slot in changed {
            let current = self.current(self.slots[slot].clone())?;
            self.slots.set(slot, current);
        }
        Ok(result)
    }

    /// Moves a value's scalars into new variables. If it `is_read_last`, which is after every write to it, the fields
    /// of an enum's other variants get variables only when they are first written.
    pub(super) fn house(&mut self, value: Val, is_read_last: bool) -> Val {
        match value {
            Val::Scalar(scalar) => {
                let (var, ty) = (self.code.new_var(), self.code.ty(scalar));
                self.code.effect(Inst::Assign(var, scalar), ty);
                Val::Var(var, ty)
            }
            Val::List(compound, parts) => {
                Val::List(compound, parts.into_iter().map(|part| self.house(part, is_read_last)).collect())
            }
            Val::Blank(fields) if !is_read_last => {
                let zeros = fields.0.and_then(|members| self.zeros(Shape::Tuple(members)).ok());
                zeros.map_or(value, |zeros| self.house(zeros, false))
            }
            Val::Unset | Val::Blank(_) => {
                self.pending.push(value);
                Val::Pending(self.pending.len() - 1)
            }
            other => other,
        }
    }

    /// Sets the slot for the value of a scope.
    pub(super) fn set_result(&mut self, slot: usize, value: &Val) -> Outcome<()> {
        match self.slots[slot] {
            Val::Pending(id) if self.pending[id] == Val::Unset && value.is_storable() => {
                self.pending[id] = self.house(value.clone(), true);
                Ok(())
            }
            _ => self.set_slot(slot, &[], value),
        }
    }

    pub(super) fn set_slot(&mut self, slot: usize, path: &[Value], new: &Val) -> Outcome<()> {
        let (mut held, always) = (self.slots[slot].clone(), self.code.truth(true));
        let outcome = self.set_part(&mut held, path, new, always);
        self.slots.set(slot, if outcome.is_ok() { held } else { Val::Unknown });
        outcome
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
            (_, []) | (Val::Blank(_), _) => Ok(held.clone()),
            (Val::Untracked(array), [_, rest @ ..]) => self.part(&array.element, rest),
            (Val::Scratch(scratch), _) => self.part_of_scratch(scratch, path),
            (Val::List(_, parts), [step, rest @ ..]) => {
                if let Some(part) = self.code.known(*step).and_then(|position| parts.get(position as usize)) {
                    return self.part(part, rest);
                }
                self.note_choice_among(parts.len());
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
                    Val::Unset | Val::Blank(_) if matches!(new, Val::Blank(_)) => {}
                    Val::Unset | Val::Blank(_) if !new.is_storable() && self.is_sketching() => home = Val::Unknown,
                    Val::Unset | Val::Blank(_) if !new.is_storable() => return new.misuse(),
                    Val::Unset | Val::Blank(_) => home = self.house(new.clone(), home != Val::Unset),
                    _ => self.set_part(&mut home, path, new, guard)?,
                }
                self.pending[*id] = home;
            }
            (Val::Unknown, ..) | (_, [], Val::Blank(_)) => {}
            (Val::Scratch(scratch), ..) if self.code.known(guard).is_some() => {
                self.set_in_scratch(scratch, path, new)?
            }
            // A shared reference is held as its value, so a `&mut` that is assigned in its place is only read too.
            (Val::Scalar(_) | Val::Var(..) | Val::List(..), [], Val::Ref(_)) => {
                let new = self.referent(new.clone())?;
                self.set_part(held, path, &new, guard)?;
            }
            (Val::List(Compound::Enum(_), parts), [], _) if !is_housed(&parts[0]) => {
                *held = self.choose(guard, new.clone(), held.clone())
            }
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
            (Val::Blank(_), [_, ..], _) => {}
            (Val::Blank(_), ..) => {
                return unsupported(
                    "a loop sets another variant of an enum, whose type needs the bound `Offload` here",
                );
            }
            (old, [], _) if old == new => {}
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
