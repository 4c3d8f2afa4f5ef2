//! Expands the steps of a search for a least or a greatest value.

use std::collections::BTreeSet;

use super::items::Effect;
use super::{Expander, Outcome, Val, unsupported};
use crate::ir::{Fold, Inst, Op, Selection, Type, Value};
use crate::source::Offer;

impl Expander {
    /// Adds the latest input's accumulators to the selection of its group.
    /// The group's first input starts the selection, and the accumulator of the rank follows its own.
    pub(super) fn join_selection(&mut self, group: usize) {
        let (nest, first) = (&mut self.code.nest, self.accumulators[self.accumulators.len() - 1]);
        let members = first..nest.accumulators.len();
        if group + 1 < self.accumulators.len() {
            let rank = self.accumulators[group + 1] - 1;
            nest.selections
                .iter_mut()
                .filter(|own| own.rank == rank)
                .for_each(|own| own.members.extend(members.clone()));
            return;
        }
        let rank = nest.accumulators.len();
        nest.selections.push(Selection { comparison: Op::Lt, key: rank, members: members.collect(), rank });
        nest.accumulators.push((Fold::Min, Type::U64));
        nest.notes.results.push(nest.notes.results.last().cloned().unwrap_or_default());
    }

    pub(super) fn offer(&mut self, offer: &Offer) -> Outcome<Val> {
        let start = self.code.nest.insts.len();
        let (candidate, effects) = self.with_effects(|this| this.value(&offer.candidate))?;
        let (Val::Scalar(candidate), Val::Scalar(key)) = (candidate, self.value(&offer.key)?) else {
            return unsupported("it searches by something other than a number of up to 64 bits");
        };
        let fresh = Value(if effects.is_empty() { start } else { self.code.nest.insts.len() });
        // A candidate that does not beat the key's first value cannot win, and that rules out a NaN.
        let beats_first = self.code.op(offer.comparison, &[candidate, key])?;
        let make = &mut |this: &mut Self| this.make_offer(offer, [candidate, key], fresh).map(|()| Val::UNIT);
        let test = &mut |this: &mut Self| {
            let passes = this.speculate(&offer.guard).and_then(|passes| this.typed(&passes, Type::Bool))?;
            this.branch(passes, make, &mut |_| Ok(Val::UNIT))
        };
        self.branch(beats_first, test, &mut |_| Ok(Val::UNIT))
    }

    /// Folds the offer's values into their accumulators. No variable or array has changed since the value `fresh`.
    fn make_offer(&mut self, offer: &Offer, [candidate, key]: [Value; 2], fresh: Value) -> Outcome<()> {
        let Val::List(_, values) = self.speculate(&offer.values)? else { return Val::Unknown.misuse() };
        let (mut terms, mut own_key) = (Vec::new(), None);
        for (input, value) in offer.inputs.iter().zip(values) {
            let old = self.frame.inputs[*input].clone();
            let new = self.scalars_like(&value, &old)?;
            for (accumulator, (old, new)) in (self.accumulators[*input]..).zip(old.scalars()?.into_iter().zip(new)) {
                own_key = own_key.or((old == key).then_some((accumulator, new)));
                terms.push((accumulator, new));
            }
        }
        let Some((key, _)) = own_key.filter(|(_, new)| self.are_alike([candidate, *new], fresh, &mut BTreeSet::new()))
        else {
            return unsupported(
                "a search must keep the very value that it compared: give that a `let`, and use it for both",
            );
        };
        let nest = &mut self.code.nest;
        let selection = nest.selections.iter_mut().find(|own| own.members.contains(&key)).expect("it is a member");
        let rank = selection.rank;
        if !self.settled_folds.insert(rank) && (selection.key, selection.comparison) != (key, offer.comparison) {
            return unsupported("two steps of one search compare in different ways");
        }
        (selection.key, selection.comparison) = (key, offer.comparison);
        nest.accumulators[key].0 = if selection.seeks_least() { Fold::Min } else { Fold::Max };
        terms.push((rank, self.code.size(0)));
        for (accumulator, term) in terms {
            self.code.effect(Inst::Reduce(accumulator, term), self.code.ty(term));
        }
        self.effects.push(Effect::Reduction);
        Ok(())
    }

    /// The scalars of a value that has the type of `example`, with zeros for the variants that an enum does not hold.
    fn scalars_like(&mut self, value: &Val, example: &Val) -> Outcome<Vec<Value>> {
        match (self.referent(value.clone())?, example) {
            (Val::Blank(_), _) => Ok(example
                .scalars()?
                .into_iter()
                .map(|it| self.code.pure(Inst::Constant(0), self.code.ty(it)))
                .collect()),
            (Val::List(_, parts), Val::List(_, examples)) if parts.len() == examples.len() => {
                let each = parts.iter().zip(examples).map(|(part, example)| self.scalars_like(part, example));
                Ok(each.collect::<Outcome<Vec<_>>>()?.concat())
            }
            (value, example) => Ok(vec![self.typed(&value, self.code.ty(example.scalar()?))?]),
        }
    }

    /// Whether two values are computed in the same way. Variables and arrays have not changed since the value `fresh`.
    fn are_alike(&self, pair @ [a, b]: [Value; 2], fresh: Value, seen: &mut BTreeSet<[Value; 2]>) -> bool {
        if a == b || !seen.insert(pair) {
            return true;
        }
        let (nest, mut formula) = (&self.code.nest, self.code.nest.insts[a.0].clone());
        let (own, others) = (formula.0.operands(), nest.inst(b).operands());
        formula.0.operands_mut().into_iter().zip(&others).for_each(|(operand, other)| *operand = *other);
        let repeats = match formula.0 {
            Inst::Load(array, _) if !nest.writes(array) => true,
            Inst::Load(..) | Inst::Read(_) | Inst::Peek(_) | Inst::Running(..) => a.min(b) >= fresh,
            _ => formula.0.is_pure(),
        };
        repeats
            && formula == nest.insts[b.0]
            && own.into_iter().zip(others).all(|pair| self.are_alike(pair.into(), fresh, seen))
    }
}
