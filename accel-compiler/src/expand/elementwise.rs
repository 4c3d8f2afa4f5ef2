//! ndarray's `Zip`, and the operations on all the elements of an array.

use super::items::{Effect, Items};
use super::sequence::Sequence;
use super::view::View;
use super::{Expander, Outcome, Stop, Val, unsupported};
use crate::ir::{Inst, Op, Value};
use crate::source::{Expr, Producer, Site};

/// What is done with an element, and with the other operand's at its position.
type Update<'a> = &'a mut dyn FnMut(&mut Expander, super::place::Place, Val) -> Outcome<()>;

impl Expander {
    pub(super) fn zip(&mut self, producers: &[Producer], is_indexed: bool, site: &Site) -> Outcome<Val> {
        let (site, mut zip) = (self.site(site), Sequence::new(Vec::new(), Vec::new(), Items::Unknown));
        let mut parts = Vec::new();
        for Producer { items, is_broadcast } in producers {
            let producer = self.eval(items).and_then(|items| self.producer(items, &site))?;
            if parts.is_empty() {
                zip.extents = producer.extents.clone();
            }
            zip.held.extend(producer.held.clone());
            parts.push(self.fitted(producer, &zip.extents, *is_broadcast, &site)?);
        }
        let zip = Sequence { items: Items::Tuple(parts), is_zip: true, ..zip };
        Ok(if is_indexed { zip.indexed(true) } else { zip }.into())
    }

    /// The items of a producer, checked against these extents, or broadcast to them if it `may_broadcast`.
    fn fitted(&mut self, producer: Sequence, extents: &[Value], may_broadcast: bool, site: &Site) -> Outcome<Items> {
        let (own, mut items) = (producer.extents, producer.items);
        if own.len() > extents.len() || own.len() < extents.len() && !may_broadcast {
            return if self.is_sketching() { Val::Unknown.misuse() } else { Err(Stop::WrongRank) };
        }
        for (axis, (own, wanted)) in
            own.iter().zip(&extents[extents.len() - own.len()..]).enumerate().filter(|(_, (a, b))| a != b)
        {
            let mut fits = self.code.op(Op::Eq, &[*own, *wanted])?;
            if let (Items::Cells(view, _), true) = (&mut items, may_broadcast) {
                let (repeats, zero) = (self.code.op_by(Op::Eq, *own, 1)?, self.code.size(0));
                view.axes[axis].step = self.code.select(fits, view.axes[axis].step, zero)?;
                view.axes[axis].extent = Some(*wanted);
                fits = self.code.logic(Op::Or, fits, repeats)?;
            }
            self.code.require(fits, &[], &Site { name: "two arrays differ in shape".to_owned(), ..site.clone() });
        }
        Ok(items)
    }

    /// Runs a closure for one item of a sequence whose order is ndarray's to choose.
    /// If it changes more than its own items, the order would show, so only the nest's outermost loop may do that.
    pub(super) fn in_any_order(
        &mut self,
        sequence: &Sequence,
        work: impl FnOnce(&mut Self) -> Outcome<Val>,
    ) -> Outcome<Val> {
        let is_outermost = self.loops == sequence.extents.len() && !self.code.nest.serial && self.copies == 1;
        if sequence.is_zip && sequence.extents.len() == 1 {
            return work(self);
        }
        let is_own = |effect: &Effect| match effect {
            Effect::Store(array) => {
                sequence.held.iter().any(|it| matches!(it, Val::Array(view) if view.array() == Some(*array)))
            }
            Effect::Variable(_) => false,
            Effect::Reduction | Effect::Output => true,
        };
        let (first, outcome) = (self.code.nest.insts.len(), self.with_effects(work)?);
        let mut insts = self.code.nest.insts[first..].iter();
        self.has_unordered_reduction |= insts.any(|(inst, _)| matches!(inst, Inst::Reduce(..) | Inst::Running(..)));
        match outcome {
            (value, effects) if effects.iter().all(is_own) => Ok(value),
            (value, _) if is_outermost => {
                self.code.nest.notes.unordered_levels = sequence.extents.len();
                Ok(value)
            }
            _ => unsupported("a closure changes more than its own items, in an order that is ndarray's to choose"),
        }
    }

    /// Runs `update` on each element of `view`. `other` is an array that is broadcast, or one value for all elements.
    fn for_elements(
        &mut self,
        whole: &Expr,
        view: &View,
        [other, function]: [&Val; 2],
        site: &Site,
        update: Update,
    ) -> Outcome<Val> {
        let mut pairs = self.cells(view.clone(), site)?;
        let others = match self.referent(other.clone())? {
            other @ Val::Array(_) => {
                let producer = self.producer(other.shared(), site)?;
                self.fitted(producer, &pairs.extents, view.is_ndarray, site)?
            }
            value => Items::Repeated(value),
        };
        pairs.items = Items::Tuple(vec![pairs.items, others]);
        let body = self.body(whole, std::slice::from_ref(function));
        self.each(&pairs, &body, &mut |this, pair| match &pair {
            Val::List(_, parts) if let [Val::Ref(place), other] = parts.as_slice() => {
                let mut work = |this: &mut Self| update(this, (**place).clone(), other.clone()).map(|()| Val::UNIT);
                if view.is_ndarray { this.in_any_order(&pairs, work) } else { work(this) }.map(drop)
            }
            _ => unsupported("it changes the elements of an array that it was not lent, or whole rows"),
        })?;
        Ok(Val::UNIT)
    }

    /// `view op= other`.
    pub(super) fn update_elements(&mut self, whole: &Expr, view: &View, op: Op, other: Val) -> Outcome<Val> {
        let site = self.site(&Site::named(op.name()));
        self.for_elements(whole, view, [&other, &Val::UNIT], &site, &mut |this, place, other| {
            this.cloned(other, &site).and_then(|other| this.update_place(place, op, other, None))
        })
    }

    pub(super) fn elementwise_method(
        &mut self,
        whole: &Expr,
        name: &str,
        view: View,
        arguments: &[Val],
        site: &Site,
    ) -> Outcome<Val> {
        let set = &mut |this: &mut Self, place, other: Val| {
            // Rust may call `clone_from` here, which only a derived `Clone` is sure to leave alone.
            if name != "copy_from_slice" && other.record().is_some_and(|record| !record.derives("Clone")) {
                return other.misuse();
            }
            this.cloned(other, site).and_then(|other| this.write(&place, &other, None))
        };
        match (name, arguments) {
            ("fill" | "assign", [other]) => self.for_elements(whole, &view, [other, &Val::UNIT], site, set),
            ("copy_from_slice", [other]) => {
                let other = self.referent(other.clone()).and_then(|other| self.view_of(&other.into()))?;
                self.for_elements(whole, &view, [&other.into(), &Val::UNIT], site, set)
            }
            ("mapv_inplace", [function]) => {
                self.for_elements(whole, &view, [&Val::UNIT, function], site, &mut |this, place, _| {
                    let old = this.read(&place).and_then(|old| this.cloned(old, site))?;
                    this.apply(function, vec![old]).and_then(|new| this.write(&place, &new, None))
                })
            }
            ("map_inplace", [function]) => {
                self.for_elements(whole, &view, [&Val::UNIT, function], site, &mut |this, place, _| {
                    this.apply(function, vec![Val::Ref(place.into())]).map(drop)
                })
            }
            ("zip_mut_with", [other, function]) => {
                self.for_elements(whole, &view, [other, function], site, &mut |this, place, other| {
                    this.apply(function, vec![Val::Ref(place.into()), other]).map(drop)
                })
            }
            ("scaled_add", [factor, other]) => {
                self.for_elements(whole, &view, [other, &Val::UNIT], site, &mut |this, place, other| {
                    let (old, term) = (this.read(&place)?, this.operation(Op::Mul, &[factor.clone(), other])?);
                    this.operation(Op::Add, &[old, term]).and_then(|new| this.write(&place, &new, None))
                })
            }
            _ => unsupported(format!("`{name}` is not a built-in method of this array")),
        }
    }
}
