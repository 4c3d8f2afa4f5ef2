//! Reduces into the elements of a fixed array.
//!
//! A small array comes as words, and has an accumulator for each number.
//! A large one comes as an array, and is updated atomically.

use super::items::Effect;
use super::{Compound, Expander, Outcome, Val, unsupported};
use crate::ir::{Fold, Inst, Type, Value};
use crate::source::{Content, Folded, Input, Shape};

impl Expander {
    /// The value that stands for a reduced array. A small one gets its accumulators, and its numbers become opaque.
    pub(super) fn folded_array(&mut self, input: &Input, folded: Folded, shape: Shape, value: Val) -> Outcome<Val> {
        let (name, Folded { fold, by_comparison }) = (&input.name, folded);
        let cell = match (shape, &value) {
            (_, Val::Array(view)) if let Some(array) = view.array() => self.arrays.lent[array].cell,
            (Shape::List(member, _), Val::List(..)) => member.shape,
            _ => Shape::Opaque,
        };
        let leaves = cell.leaves();
        if !self.is_sketching()
            && (!cell.is_plain() || leaves.iter().any(|it| matches!(it.content, Content::Packed(_))))
        {
            return unsupported(format!("`{name}` is reduced, so it can hold only numbers"));
        }
        if let Val::Array(_) = value {
            // An update by `if` keeps a NaN that the element holds, and an atomic one would not.
            return match by_comparison && !self.is_sketching() && leaves.iter().any(|leaf| leaf.element.is_float()) {
                true => unsupported(format!("`{name}` is too large for updates by `if`: write `min` or `max`")),
                false => Ok(value),
            };
        }
        for ty in value.scalars()?.into_iter().map(|scalar| self.code.ty(scalar)).collect::<Vec<Type>>() {
            // A field whose type lacks the fold is never updated, so any fold that it has will do.
            let idle = if ty.is_float() { Fold::Sum } else { Fold::Or };
            let fold = if fold.op().result_type(&[ty, ty]).is_some() { fold } else { idle };
            self.code.nest.accumulators.push((fold, fold.accumulator(ty)));
            self.code.nest.notes.results.push(name.clone());
        }
        Ok(value.map_parts(&mut |_| Val::Opaque))
    }

    /// Folds a term into a small array. If the path is not constant, each number that it may lead to gets either the
    /// term or the fold's identity.
    pub(super) fn fold_into_array(&mut self, input: usize, path: &[Value], fold: Fold, term: &Val) -> Outcome<()> {
        if matches!(term, Val::List(compound, _) if (*compound, fold) != (Compound::Complex, Fold::Sum)) {
            return unsupported("it reduces a 128-bit integer, or a `Complex` by something other than `+`");
        }
        let (first, array) = (self.accumulators[input], self.frame.inputs[input].clone());
        let mut next = first;
        let nothing = array.map_parts(&mut |_| {
            let (fold, ty) = self.code.nest.accumulators[next];
            next += 1;
            self.code.pure(Inst::Constant(fold.identity(ty)), ty).into()
        });
        let mut parts = term.scalars()?.into_iter();
        let term = term.map_parts(&mut |_| {
            let part = parts.next().expect("it has a scalar for each");
            self.code.cast(part, fold.accumulator(self.code.ty(part))).into()
        });
        let (mut terms, always) = (nothing.clone(), self.code.truth(true));
        self.set_part(&mut terms, path, &term, always)?;
        for (accumulator, (term, nothing)) in (first..).zip(terms.scalars()?.into_iter().zip(nothing.scalars()?)) {
            if term != nothing {
                self.code.effect(Inst::Reduce(accumulator, term), self.code.ty(term));
            }
        }
        self.effects.push(Effect::Reduction);
        Ok(())
    }
}
