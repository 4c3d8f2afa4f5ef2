//! Goes over a sequence: as a loop for each axis, or unrolled.

use super::items::Items;
use super::place::Root;
use super::sequence::{Sequence, Stage};
use super::{Detail, Expander, Outcome, Val, unsupported};
use crate::ir::{Op, Type, Value};
use crate::source::{Access, Expr, OPTION, Pattern, Range, Site, Tree};

const MAX_UNROLLED: usize = 16;
/// The most iterations that are unrolled in a loop that indexes a table, where each then needs no choice of register.
const MAX_UNROLLED_WITH_TABLES: usize = 64;
const MAX_COPIES: usize = 256;
/// The scope that `take_while` leaves has this label, less the first slot of its loop's counters.
const TAKEN: usize = usize::MAX - 1;

/// What is done with each item.
pub(super) type Visit<'a> = &'a mut dyn FnMut(&mut Expander, Val) -> Outcome<()>;

/// What a loop must know of the code that it runs.
#[derive(Clone)]
pub(super) struct Body<'a> {
    /// The whole `for`, or the whole method call that makes the loop.
    whole: &'a Expr,
    /// The slots that the loop may change.
    pub(super) changed: Vec<usize>,
    /// The locals that the loop may add to in any order.
    sums: &'a [usize],
}

/// What the loops over the axes of one sequence share.
#[derive(Clone, Copy)]
struct Walk<'a> {
    sequence: &'a Sequence,
    body: &'a Body<'a>,
    /// The first of the slots that count items. Each stage has one.
    counters: usize,
}

impl Expander {
    /// Describes the loop `whole`. `held` are values that it uses, and through which it may change variables.
    pub(super) fn body<'a>(&self, whole: &'a Expr, held: &[Val]) -> Body<'a> {
        let mut changed = self.changed_by(whole);
        held.iter().for_each(|value| value.borrowed_slots(&mut changed));
        Body { whole, changed, sums: &[] }
    }

    pub(super) fn for_each(
        &mut self,
        whole: &Expr,
        parts: (&Pattern, &Expr, &Expr),
        sums: &[usize],
        site: &Site,
    ) -> Outcome<Val> {
        let ((pattern, source, body), site) = (parts, self.site(site));
        let sequence = self.eval(source).and_then(|source| self.sequence(source, &site))?;
        // The header has made its own changes by now, so only the body and the sequence's closures count.
        let context = Body { sums, whole, ..self.body(body, &[]) };
        self.each(&sequence, &context, &mut |this, item| {
            if matches!(pattern, Pattern::Bind(local, _) if this.frame.column_variable == Some(*local)) {
                this.code.nest.notes.column_loop = item.scalar().ok();
            }
            let outcome = this.bind(pattern, item.into()).and_then(|_| this.naming([pattern], |this| this.eval(body)));
            this.unbind(pattern);
            outcome.map(drop)
        })?;
        Ok(Val::UNIT)
    }

    pub(super) fn each(&mut self, sequence: &Sequence, body: &Body, visit: Visit) -> Outcome<()> {
        let (counters, mut body) = (self.slots.len(), body.clone());
        sequence.held.iter().for_each(|value| value.borrowed_slots(&mut body.changed));
        for stage in &sequence.stages {
            if self.loops == 0 && matches!(stage, Stage::Enumerate | Stage::TakeWhile(_)) {
                return unsupported("a parallel loop cannot count or stop after a `filter`");
            }
            body.changed.extend((*stage == Stage::Enumerate).then_some(self.slots.len()));
            let zero = self.code.size(0);
            self.slots.push(zero.into());
        }
        let walk = Walk { sequence, body: &body, counters };
        if sequence.stages.iter().any(|stage| matches!(stage, Stage::TakeWhile(_))) {
            self.leavable(TAKEN - counters, &body.changed, |this| this.along(walk, &[], visit).map(|()| Val::UNIT))?;
        } else {
            self.along(walk, &[], visit)?;
        }
        self.slots.resize(counters);
        Ok(())
    }

    /// Expands the loops for the axes that follow `position`.
    fn along(&mut self, walk: Walk, position: &[Value], visit: Visit) -> Outcome<()> {
        let Walk { sequence, body, .. } = walk;
        let Some(&count) = sequence.extents.get(position.len()) else {
            return self.item(&sequence.items, position).and_then(|item| self.through(walk, 0, item, visit));
        };
        if let Some(count) = self.unrolled_count(count, sequence, body.whole) {
            self.code.nest.notes.unrolled.extend(self.frame.call.is_none().then_some(self.code.line));
            let outer = self.copies;
            self.copies *= count.max(1);
            let outcome = (0..count).try_for_each(|index| {
                let index = self.code.integer(Type::U64, index as i128);
                self.along(walk, &[position, &[index]].concat(), visit)
            });
            self.copies = outer;
            return outcome;
        }
        if let Some((start, comparison, end)) = bare_range(&sequence.items) {
            return self.counted_loop([start, end], comparison == Op::Le, &body.changed, body.sums, |this, index| {
                this.item_of_range(&sequence.items, index).and_then(|item| this.through(walk, 0, item, visit))
            });
        }
        let bounds = [self.code.integer(Type::U64, 0), self.code.cast(count, Type::U64)];
        self.counted_loop(bounds, false, &body.changed, body.sums, |this, index| {
            this.along(walk, &[position, &[index]].concat(), visit)
        })
    }

    fn item_of_range(&mut self, items: &Items, number: Value) -> Outcome<Val> {
        match items {
            Items::Mapped(inner, function) => {
                self.item_of_range(inner, number).and_then(|item| self.apply(function, vec![item]))
            }
            _ => Ok(number.into()),
        }
    }

    /// Passes an item through the stages from this one on.
    fn through(&mut self, walk: Walk, stage: usize, item: Val, visit: Visit) -> Outcome<()> {
        let mut next = |this: &mut Self, item: Val| this.deeper(|this| this.through(walk, stage + 1, item, visit));
        let passes = |this: &mut Self, test: &Val| {
            this.apply(test, vec![item.clone()]).and_then(|it| this.typed(&it, Type::Bool))
        };
        match walk.sequence.stages.get(stage) {
            None => visit(self, item),
            Some(Stage::Map(function)) => self.apply(function, vec![item]).and_then(|item| next(self, item)),
            Some(Stage::Copied(None)) => self.referent(item).and_then(|item| next(self, item)),
            Some(Stage::Copied(Some(site))) => self.cloned(item, site).and_then(|item| next(self, item)),
            Some(Stage::Filter(test)) => {
                let (passes, nothing) = (passes(self, test)?, &mut |_: &mut Self| Ok(Val::UNIT));
                self.branch(passes, &mut |this| next(this, item.clone()).map(|()| Val::UNIT), nothing).map(drop)
            }
            Some(Stage::TakeWhile(test)) => {
                let (passes, stop) =
                    (passes(self, test)?, &mut |this: &mut Self| this.leave(TAKEN - walk.counters, &Val::UNIT));
                self.branch(passes, &mut |_| Ok(Val::UNIT), stop).and_then(|_| next(self, item))
            }
            Some(Stage::Enumerate) => {
                let counter = Root::Slot(walk.counters + stage).into();
                let count = self.read(&counter)?.scalar()?;
                let increased = self.code.op_by(Op::Add, count, 1)?;
                self.write(&counter, &increased.into(), None)?;
                next(self, Val::tuple([count.into(), item]))
            }
            Some(Stage::Flatten(_)) if item.record() == Some(&OPTION) => {
                let nothing = &mut |_: &mut Self| Ok(Val::UNIT);
                self.match_option(&item, &mut |this, item| next(this, item).map(|()| Val::UNIT), nothing).map(drop)
            }
            Some(Stage::Flatten(site)) => {
                self.sequence(item, site).and_then(|inner| self.each(&inner, walk.body, &mut next))
            }
        }
    }

    fn unrolled_count(&self, count: Value, sequence: &Sequence, whole: &Expr) -> Option<usize> {
        let count = usize::try_from(self.code.known(count)?).ok()?;
        let held = |expr: &Expr| self.held(expr.root());
        let is_list =
            |value: &Val| matches!(value, Val::Array(view) if view.list().is_some_and(|it| !self.is_in_scratch(it)));
        let is_table = |expr: &Expr| match held(expr) {
            Some(held @ Val::Array(_)) => is_list(held),
            Some(Val::Ref(place)) => !self.is_in_scratch(place),
            held => !matches!(held, Some(Val::Scratch(_))),
        };
        // Unrolling does nothing for a fixed index, such as that of an inner loop's bound in `0..SIZES[2]`.
        let moves =
            |index: &Expr| !matches!(index, Expr::Range(_)) && index.contains(|it: &Expr| matches!(it, Expr::Local(_)));
        let has_tables = whole.contains(|access: &Access| is_table(&access.base) && moves(&access.index))
            || sequence.held.iter().any(is_list);
        // A loop inside this one that has a size of its own is better off running in parallel.
        let varies = |expr: &Expr| match expr {
            Expr::Method(call) => {
                matches!(held(&call.receiver), Some(Val::Array(view)) if view.list().is_none() && self.is_sized_at_launch(view))
            }
            _ => matches!(held(expr), Some(Val::Scalar(value)) if self.code.known(*value).is_none()),
        };
        let is_long = |source: &Expr| source.contains(|range: &Range| range.end.contains(varies));
        let has_long_loop = whole.contains(|inner: &Expr| match inner {
            Expr::For(_, source, ..) => !std::ptr::eq(inner, whole) && is_long(source),
            Expr::Method(call) => {
                !std::ptr::eq(inner, whole)
                    && matches!(call.receiver, Expr::Range(_))
                    && call.name != "contains"
                    && is_long(&call.receiver)
            }
            _ => false,
        });
        let most = if has_tables { MAX_UNROLLED_WITH_TABLES } else { MAX_UNROLLED };
        let pays = count <= most && count * self.copies <= MAX_COPIES && (has_tables || !has_long_loop);
        (pays && self.loops >= self.levels && self.detail != Detail::Coarse).then_some(count)
    }

    fn is_sized_at_launch(&self, view: &super::view::View) -> bool {
        let is_constant = view.array().is_some_and(|array| self.arrays.lent[array].ty.small_extents[0] > 0);
        !is_constant && view.axes.iter().any(|axis| axis.extent.is_none_or(|extent| self.code.known(extent).is_none()))
    }
}

/// The ends of a range, if the items are its numbers or are mapped from them.
fn bare_range(items: &Items) -> Option<(Value, Op, Value)> {
    match items {
        Items::Numbers(start, Some((comparison, end))) => Some((*start, *comparison, *end)),
        Items::Mapped(inner, _) => bare_range(inner),
        _ => None,
    }
}
