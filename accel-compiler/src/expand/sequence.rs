//! Expands a `for`. Any sequence becomes a count, and a way to compute the item at a position.

use super::place::{Outline, Place, Root};
use super::{ArrayView, Compound, Detail, Expander, Outcome, Val};
use crate::ir::{Op, Type, Value};
use crate::source::{Expr, Pattern, Range, Sequence, Site, Tree};

const MAX_UNROLLED: usize = 16;
/// Unrolling turns a choice among all the registers of a table into one of them.
const MAX_UNROLLED_WITH_TABLES: usize = 64;
const MAX_COPIES: usize = 256;

enum Items {
    /// From a start, to a bound that they are `Lt` or `Le`.
    Numbers(Value, Option<(Op, Value)>),
    Elements {
        place: Place,
        extents: Vec<Value>,
        mutable: bool,
        origin: Site,
    },
    /// The inner item at `first + step * position`.
    Picked {
        inner: Box<Items>,
        first: Value,
        step: Value,
    },
    Pairs(Box<[Items; 2]>),
    /// What a sketch cannot see.
    Unknown,
}

impl Expander {
    pub(super) fn for_each(
        &mut self,
        whole: &Expr,
        pattern: &Pattern,
        sequence: &Sequence,
        body: &Expr,
        sums: &[usize],
    ) -> Outcome<()> {
        let iteration = |this: &mut Self, item: Val| {
            let outcome = this.bind(pattern, item).and_then(|_| this.eval(body));
            this.unbind(pattern);
            outcome.map(drop)
        };
        let (count, items) = self.sequence(sequence)?;
        if let Some(count) = self.unrolled_count(count, sequence, body) {
            self.code.nest.notes.unrolled.extend(self.frame.call.is_none().then_some(self.code.line));
            let outer = self.copies;
            self.copies *= count.max(1);
            let outcome = (0..count).try_for_each(|position| {
                let position = self.code.integer(Type::U64, position as i128);
                self.item(&items, position).and_then(|item| iteration(self, item))
            });
            self.copies = outer;
            return outcome;
        }

        match (sequence, &items) {
            (Sequence::Range(_), Items::Numbers(start, Some((comparison, end)))) => {
                self.counted_loop([*start, *end], *comparison == Op::Le, body, sums, |this, index| {
                    iteration(this, index.into())
                })
            }
            _ => {
                let zero = self.code.integer(Type::U64, 0);
                // What the header lends is changed in the body, through the items.
                self.counted_loop([zero, count], false, whole, sums, |this, position| {
                    this.item(&items, position).and_then(|item| iteration(this, item))
                })
            }
        }
    }

    fn unrolled_count(&self, count: Value, sequence: &Sequence, body: &Expr) -> Option<usize> {
        let count = usize::try_from(self.code.known(count)?).ok()?;
        let held = |expr: &Expr| self.slot(expr.root()).map(|slot| &self.slots[slot]);
        let is_table = |expr: &Expr| !matches!(held(expr), Some(Val::Array(_)));
        // Unrolling does nothing for a fixed index, such as that of an inner loop's bound in `0..SIZES[2]`.
        let moves = |index: &Expr| index.contains(|part: &Expr| matches!(part, Expr::Local(_)));
        let has_tables = body
            .contains(|expr: &Expr| matches!(expr, Expr::Index(base, index, _) if is_table(base) && moves(index)))
            || sequence.contains(|part: &Sequence| matches!(part, Sequence::Elements(list, ..) if is_table(list)));
        // A loop inside this one that has a size of its own is better off running in parallel.
        let varies = |expr: &Expr| matches!(held(expr), Some(Val::Scalar(value)) if self.code.known(*value).is_none());
        let has_long_loop =
            body.contains(|inner: &Sequence| matches!(inner, Sequence::Range(range) if range.end.contains(varies)));
        let most = if has_tables { MAX_UNROLLED_WITH_TABLES } else { MAX_UNROLLED };
        let pays = count <= most && count * self.copies <= MAX_COPIES && (has_tables || !has_long_loop);
        (pays && self.loops >= self.levels && self.detail != Detail::Coarse).then_some(count)
    }

    /// The count is a `u64`.
    fn sequence(&mut self, sequence: &Sequence) -> Outcome<(Value, Items)> {
        match self.deeper(|this| this.adapted(sequence)) {
            Err(super::Stop::Unsupported(_)) if self.is_sketching() => {
                Ok((self.typed(&Val::Unknown, Type::U64)?, Items::Unknown))
            }
            outcome => outcome,
        }
    }

    fn adapted(&mut self, sequence: &Sequence) -> Outcome<(Value, Items)> {
        let [zero, one, back] = [0, 1, -1].map(|value| self.code.integer(Type::U64, value));
        let picked = |inner: Items, first: Value, step: Value| Items::Picked { inner: inner.into(), first, step };
        Ok(match sequence {
            Sequence::Range(range) => self.numbers(range, false)?,
            Sequence::Elements(array, mutable, site) => self.elements_of(array, *mutable, site)?,
            Sequence::Rev(inner) => {
                let (count, inner) = self.operand(inner)?;
                (count, picked(inner, self.code.op(Op::Sub, &[count, one])?, back))
            }
            Sequence::Enumerate(inner) => {
                let (count, inner) = self.operand(inner)?;
                (count, Items::Pairs([Items::Numbers(self.code.size(0), None), inner].into()))
            }
            Sequence::StepBy(inner, step) => {
                let ((count, inner), step) = (self.operand(inner)?, self.amount(step)?);
                (self.code.op(Op::DivCeil, &[count, step])?, picked(inner, zero, step))
            }
            Sequence::Skip(inner, skipped) => {
                let ((count, inner), skipped) = (self.operand(inner)?, self.amount(skipped)?);
                (self.code.op(Op::SaturatingSub, &[count, skipped])?, picked(inner, skipped, one))
            }
            Sequence::Take(inner, most) => {
                let ((count, inner), most) = (self.operand(inner)?, self.amount(most)?);
                (self.code.op(Op::Min, &[count, most])?, inner)
            }
            Sequence::Zip(first, second) => {
                let (first, second) = (self.operand(first)?, self.operand(second)?);
                (self.code.op(Op::Min, &[first.0, second.0])?, Items::Pairs([first.1, second.1].into()))
            }
        })
    }

    /// A sequence whose count an adapter relies on.
    fn operand(&mut self, sequence: &Sequence) -> Outcome<(Value, Items)> {
        if let Sequence::Range(range) = sequence { self.numbers(range, true) } else { self.sequence(sequence) }
    }

    fn amount(&mut self, amount: &Expr) -> Outcome<Value> {
        self.scalar(amount, Type::USIZE).map(|amount| self.code.cast(amount, Type::U64))
    }

    fn numbers(&mut self, range: &Range, needs_exact_count: bool) -> Outcome<(Value, Items)> {
        let start = self.value(range.start.as_ref().expect("a range in a header has a start"))?.scalar()?;
        let Some(end) = &range.end else { return Ok((self.code.integer(Type::U64, -1), Items::Numbers(start, None))) };
        let end = self.scalar(end, self.code.ty(start))?;
        let last = self.code.op(Op::Max, &[start, end])?;
        let distance = self.code.op(Op::AbsDiff, &[last, start])?;
        let mut count = self.code.cast(distance, Type::U64);
        if range.inclusive {
            if needs_exact_count {
                let is_countable = self.code.op_by(Op::Lt, count, -1)?;
                self.code.require(is_countable, &[], &Site { number: 0, name: "a range has 2^64 values".to_owned() });
            }
            let has_any = self.code.op(Op::Le, &[start, end])?;
            let extra = self.code.cast(has_any, Type::U64);
            count = self.code.op(Op::SaturatingAdd, &[count, extra])?;
        }
        Ok((count, Items::Numbers(start, Some((if range.inclusive { Op::Le } else { Op::Lt }, end)))))
    }

    fn elements_of(&mut self, array: &Expr, mutable: bool, site: &Site) -> Outcome<(Value, Items)> {
        // A mutable reference yields mutable items too, unless it is reborrowed, as for `iter`.
        let held = self.deeper(|this| this.place(array))?;
        let mutable = mutable || !matches!(array, Expr::Deref(_)) && matches!(self.outline(&held), Outline::Ref(_));
        let mut place = self.behind_references(held);
        if !mutable {
            place = Root::Temporary(self.read(&place)?).into();
        }
        if let (Outline::Array(view), true, 0) = (self.outline(&place), mutable, self.loops) {
            self.code.nest.arrays[view.array.0].exclusive = true;
        }
        let extents = self.extents(&place)?;
        let count = self.product(&extents)?;
        Ok((self.code.cast(count, Type::U64), Items::Elements { place, extents, mutable, origin: self.origin(site) }))
    }

    fn item(&mut self, items: &Items, position: Value) -> Outcome<Val> {
        match items {
            Items::Numbers(start, bound) => {
                let offset = self.code.cast(position, self.code.ty(*start));
                let number = self.code.op(Op::Add, &[*start, offset])?;
                if let Some((comparison, end)) = bound {
                    self.code.assume(number, *comparison, *end)?;
                    self.code.assume(*start, Op::Le, number)?;
                }
                Ok(number.into())
            }
            Items::Elements { place, extents, mutable, origin } => {
                let element = self.element(place, extents, position, origin)?;
                if *mutable { Ok(Val::Ref(element.into())) } else { self.read(&element) }
            }
            Items::Picked { inner, first, step } => {
                let moved = self.code.op(Op::Mul, &[position, *step])?;
                let position = self.code.op(Op::Add, &[*first, moved])?;
                self.item(inner, position)
            }
            Items::Pairs(pair) => {
                Ok(Val::List(Compound::Plain, vec![self.item(&pair[0], position)?, self.item(&pair[1], position)?]))
            }
            Items::Unknown => Ok(Val::Unknown),
        }
    }

    fn element(&mut self, place: &Place, extents: &[Value], position: Value, origin: &Site) -> Outcome<Place> {
        let mut rest = self.code.cast(position, Type::USIZE);
        let Outline::Array(ArrayView { array, part }) = self.outline(place) else {
            return Ok(place.clone().then(rest));
        };
        if let Some([start, _]) = part {
            rest = self.within(array, start, rest)?;
        }
        let mut indices = Vec::new();
        for extent in extents[1..].iter().rev() {
            indices.insert(0, self.code.op(Op::Rem, &[rest, *extent])?);
            rest = self.code.op(Op::Div, &[rest, *extent])?;
        }
        indices.insert(0, rest);
        Ok(Root::Cell(array, indices, origin.clone()).into())
    }
}
