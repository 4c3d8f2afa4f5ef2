//! Folds values into the variables of reductions.

use super::items::Effect;
use super::place::Root;
use super::{Compound, Expander, Outcome, Val, unsupported};
use crate::ir::{Fold, Inst, Op, Type, Value, walk};
use crate::source::{Change, Expr, Folding, Input, Site};

impl Expander {
    pub(super) fn add_accumulators(&mut self, input: &Input, value: &Val) -> Outcome<()> {
        self.accumulators.push(self.code.nest.accumulators.len());
        let accumulator = |ty: Type| match (input.change, value) {
            (Change::Selected(_), _) => Ok((Fold::Or, ty)),
            (Change::Reduced(fold), Val::Scalar(_))
            | (Change::Reduced(fold @ Fold::Sum), Val::List(Compound::Complex, _)) => Ok((fold, fold.accumulator(ty))),
            // Until an update shows otherwise, nothing is folded into the field.
            (Change::Reduced(_), Val::List(Compound::Struct(_), _)) => {
                Ok((if ty.is_float() { Fold::Sum } else { Fold::Or }, ty))
            }
            (Change::Reduced(_), _) => {
                unsupported("it reduces a 128-bit integer or an enum, or a `Complex` by something other than `+`")
            }
            _ => Ok((Fold::Or, Type::U64)),
        };
        if matches!(input.change, Change::Reduced(_) | Change::Selected(_) | Change::Assigned) {
            let added = value
                .scalars()?
                .into_iter()
                .map(|part| accumulator(self.code.ty(part)))
                .collect::<Outcome<Vec<_>>>()?;
            let nest = &mut self.code.nest;
            nest.accumulators.extend(added);
            nest.notes.results.resize(nest.accumulators.len(), input.name.clone());
        }
        if let Change::Selected(group) = input.change {
            self.join_selection(group);
        }
        Ok(())
    }

    /// What a read of a reduced variable gives.
    pub(super) fn running_total(&mut self, accumulator: usize, first: Value) -> Outcome<Val> {
        match self.code.ty(first) {
            _ if self.loops == 0 => Ok(first.into()),
            ty if ty.is_float() => unsupported("it reads a running total of floats"),
            _ => Ok(self.code.running_total(accumulator, first).into()),
        }
    }

    /// Refuses a nest that rests on the serial order, if that is ndarray's to choose.
    pub(super) fn check_order(&self) -> Outcome<()> {
        let nest = &self.code.nest;
        match self.has_unordered_reduction && !(nest.selections.is_empty() && nest.scanned().is_empty()) {
            true => unsupported(
                "its running totals or its ties depend on the order of a `Zip`, which is ndarray's to choose",
            ),
            false => Ok(()),
        }
    }

    pub(super) fn reduce(&mut self, input: usize, term: &Expr, operator: Option<Folding>) -> Outcome<Val> {
        let (mut term, variable) = (self.value(term)?, self.frame.inputs[input].clone());
        self.effects.push(Effect::Reduction);
        match operator {
            Some(operator) if variable.record().is_some() => return self.reduce_struct(input, term, operator),
            _ if variable.record().or(term.record()).is_some() => return variable.misuse(),
            Some(Folding { op: Op::Sub | Op::WrappingSub, .. }) => term = self.operation(Op::Neg, &[term])?,
            _ => {}
        }
        for (accumulator, part) in (self.accumulators[input]..).zip(term.scalars()?) {
            let Some(&(_, ty)) = self.code.nest.accumulators.get(accumulator) else { break };
            let part = self.code.cast(part, ty);
            self.code.effect(Inst::Reduce(accumulator, part), ty);
        }
        Ok(Val::UNIT)
    }

    /// Runs the type's own operator on an unknown total, and finds what that folds into each field.
    fn reduce_struct(&mut self, input: usize, term: Val, operator: Folding) -> Outcome<Val> {
        let total = self.unknown_like(&self.frame.inputs[input].clone());
        let (first, meaning) = (self.code.nest.body.len(), Some(self.hole(operator.hole)));
        let site = Site::named(operator.op.name());
        let new = if operator.assigns {
            let slot = self.slots.len();
            self.slots.push(total.clone());
            self.overloaded(
                operator.op,
                true,
                vec![Val::Ref(Box::new(Root::Slot(slot).into())), term],
                meaning,
                &site,
            )?;
            let new = self.slots[slot].clone();
            self.slots.resize(slot);
            new
        } else {
            let operands = if operator.is_reversed { vec![term, total.clone()] } else { vec![total.clone(), term] };
            self.overloaded(operator.op, false, operands, meaning, &site)?
        };

        let (old, new) = (total.scalars()?, new.scalars()?);
        let changed = Vec::from_iter((0..old.len()).filter(|field| old[*field] != new[*field]));
        let folds: Option<Vec<_>> = changed.iter().map(|field| self.fold_in(old[*field], new[*field])).collect();
        // Each fold uses its own field once, and nothing else may look at the total.
        let (nest, mut uses) = (&self.code.nest, 0);
        walk(&nest.body[first..], &mut |stmt| {
            uses += nest.operands_of(stmt).iter().filter(|it| old.contains(it) || new.contains(it)).count()
        });
        let Some(folds) = folds.filter(|_| uses == changed.len()) else { return self.not_by_fields(&total) };
        for (field, (fold, term, is_negated)) in changed.into_iter().zip(folds) {
            let accumulator = self.accumulators[input] + field;
            let folded = (fold, fold.accumulator(self.code.ty(term)));
            let known = std::mem::replace(&mut self.code.nest.accumulators[accumulator], folded);
            if !self.settled_folds.insert(accumulator) && known != folded {
                return self.not_by_fields(&total);
            }
            let term = if is_negated { self.code.op(Op::Neg, &[term])? } else { term };
            let term = self.code.cast(term, folded.1);
            self.code.effect(Inst::Reduce(accumulator, term), folded.1);
        }
        Ok(Val::UNIT)
    }

    fn not_by_fields(&self, total: &Val) -> Outcome<Val> {
        let name = total.record().map_or("", |record| record.name);
        unsupported(format!(
            "the operator that reduces a `{name}` must fold a term into each field, by `+`, `min` or their like"
        ))
    }

    fn unknown_like(&mut self, value: &Val) -> Val {
        value.map_parts(&mut |part| match part {
            Val::Scalar(scalar) => self.arbitrary(self.code.ty(*scalar)).into(),
            other => other.clone(),
        })
    }

    /// The fold and the term that make `new` of `old`, and whether the term is subtracted.
    fn fold_in(&self, old: Value, new: Value) -> Option<(Fold, Value, bool)> {
        match self.code.nest.inst(new) {
            Inst::Op(Op::Sub, sides) if sides[0] == old => Some((Fold::Sum, sides[1], true)),
            Inst::Op(op, sides) => {
                Some((Fold::of(*op)?, sides[1 - sides.iter().position(|side| *side == old)?], false))
            }
            _ => None,
        }
    }
}
