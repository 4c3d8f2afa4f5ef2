//! What the conditions around a point say of its integers.

use std::collections::BTreeMap;

use super::{Affine, Fact, Interval, Ranges};
use crate::ir::{Op, Value};

/// Past these limits, the oldest facts are forgotten, so that a long nest is planned in linear time.
const MAX_BOUNDS: usize = 128;
const MAX_RELATIONS: usize = 24;

#[derive(Clone, Default)]
pub(crate) struct Known {
    bounds: BTreeMap<Value, Interval>,
    /// Forms in several atoms, each of which is at most 0.
    relations: Vec<Affine>,
}

impl Known {
    /// What is known once `facts` hold too. `None` if they cannot hold here.
    pub(crate) fn with(&self, facts: &[Fact], ranges: &Ranges) -> Option<Known> {
        let mut known = self.clone();
        facts.iter().try_for_each(|fact| known.learn(fact, ranges))?;
        Some(known)
    }

    pub(crate) fn narrowed(&self, value: Value, interval: Interval) -> Interval {
        self.bounds.get(&value).map_or(interval, |bounds| bounds.meet(interval))
    }

    fn learn(&mut self, fact: &Fact, ranges: &Ranges) -> Option<()> {
        let (left, right) = (ranges.bounds(fact.left, self), ranges.bounds(fact.right, self));
        if fact.relation == Op::Ne {
            let without = |from: Interval, other: Interval| Interval {
                low: from.low + i128::from(other == Interval::point(from.low)),
                high: from.high - i128::from(other == Interval::point(from.high)),
            };
            self.narrow(fact.left, left, without(left, right), ranges)?;
            return self.narrow(fact.right, right, without(right, left), ranges);
        }
        let gap = i128::from(fact.relation == Op::Lt);
        self.narrow(fact.left, left, Interval { high: left.high.min(right.high - gap), ..left }, ranges)?;
        self.narrow(fact.right, right, Interval { low: right.low.max(left.low + gap), ..right }, ranges)?;
        let excess = || {
            let (left, right) = (ranges.exact(fact.left, self)?.0, ranges.exact(fact.right, self)?.0);
            Affine { offset: left.offset + gap, ..left }.add_scaled(-1, &right)
        };
        let Some(excess) = excess() else { return Some(()) };
        match self.span(&excess, ranges) {
            Some(span) if span.low > 0 => return None,
            Some(span) if span.high > 0 && excess.steps.len() > 1 => {
                self.relations.insert(0, excess);
                self.relations.truncate(MAX_RELATIONS);
            }
            _ => {}
        }
        Some(())
    }

    fn narrow(&mut self, value: Value, old: Interval, new: Interval, ranges: &Ranges) -> Option<()> {
        if new.is_empty() || new == old {
            return (!new.is_empty()).then_some(());
        }
        // The bounds may rule out that the form has wrapped, as those of `i.wrapping_sub(1) < n` do.
        let size = 1 << ranges.program.nest.ty(value).bits();
        if let Some(form) = ranges.affine(value, self)
            && self.span(&form, ranges).is_some_and(|span| new.high - size < span.low && span.high < new.low + size)
            && let [(&atom, &step)] = form.steps.iter().collect::<Vec<_>>()[..]
            && step != 0
        {
            let ends = [new.low, new.high].map(|end| (end - form.offset) * step.signum());
            let (low, high) = (ends[0].min(ends[1]), ends[0].max(ends[1]));
            let allowed = Interval { low: -(-low).div_euclid(step.abs()), high: high.div_euclid(step.abs()) };
            self.set(atom, allowed.meet(ranges.interval(atom, self)))?;
        }
        self.set(value, self.narrowed(value, new))
    }

    fn set(&mut self, value: Value, interval: Interval) -> Option<()> {
        if self.bounds.len() == MAX_BOUNDS {
            self.bounds.pop_first();
        }
        self.bounds.insert(value, interval);
        (!interval.is_empty()).then_some(())
    }

    /// The values of a form. `None` if they are too large to work with.
    pub(crate) fn span(&self, form: &Affine, ranges: &Ranges) -> Option<Interval> {
        if self.relations.is_empty() || form.steps.len() < 2 {
            return self.box_span(form, ranges);
        }
        let negated = Affine::default().add_scaled(-1, form)?;
        Some(Interval { low: self.highest(negated, ranges)?.checked_neg()?, high: self.highest(form.clone(), ranges)? })
    }

    fn box_span(&self, form: &Affine, ranges: &Ranges) -> Option<Interval> {
        let add = |sum: Interval, (atom, step): (&Value, &i128)| sum.add_scaled(*step, ranges.interval(*atom, self));
        form.steps.iter().try_fold(Interval::point(form.offset), add)
    }

    /// An upper bound on a form.
    /// Subtracting a positive multiple of a relation never lowers the form, and may cancel an atom.
    fn highest(&self, mut form: Affine, ranges: &Ranges) -> Option<i128> {
        let mut highest = self.box_span(&form, ranges)?.high;
        for relation in &self.relations {
            let cancelling = |(atom, step): (&Value, &i128)| {
                let own = *form.steps.get(atom)?;
                let factor = Some(own.checked_div(*step)?).filter(|factor| *factor > 0 && own % step == 0)?;
                let bound = form.add_scaled(-factor, relation)?;
                Some((self.box_span(&bound, ranges)?.high, bound))
            };
            if let Some(better) = relation
                .steps
                .iter()
                .filter_map(cancelling)
                .min_by_key(|(high, _)| *high)
                .filter(|(high, _)| *high < highest)
            {
                (highest, form) = better;
            }
        }
        Some(highest)
    }
}
