//! Slices a view by a range, or by ndarray's `s![..]`.

use super::place::Intent;
use super::view::View;
use super::{Compound, Expander, Outcome, Stop, Val};
use crate::ir::{Op, Type, Value};
use crate::source::Site;

/// The two ends of a range, and whether the second is included.
pub(super) type Ends<'a> = (&'a [Val], bool);

impl Expander {
    /// The start and the end of a range over a slice of this length. An end that is left out is `()`.
    pub(super) fn limits(&mut self, (ends, _): Ends, length: Value) -> Outcome<[Value; 2]> {
        let defaults = [self.code.size(0), length];
        let mut limit =
            |end: usize| if ends[end] == Val::UNIT { Ok(defaults[end]) } else { self.typed(&ends[end], Type::USIZE) };
        Ok([limit(0)?, limit(1)?])
    }

    /// `view[range]`.
    pub(super) fn slice(&mut self, view: &View, range: Ends, intent: Intent, origin: &Site) -> Outcome<Val> {
        let length = self.extent(view, 0);
        let [start, mut end] = self.limits(range, length)?;
        self.code.bound(end, if range.1 { Op::Lt } else { Op::Le }, length, origin)?;
        if range.1 {
            end = self.code.op_by(Op::Add, end, 1)?;
        }
        self.code.bound(start, Op::Le, end, origin)?;
        self.part_of_slice(view, [start, end], intent)
    }

    /// The part of a slice from `start` to `end`, which must be in order and in range.
    pub(super) fn part_of_slice(&mut self, view: &View, [start, end]: [Value; 2], intent: Intent) -> Outcome<Val> {
        let mut part = if intent == Intent::Read { self.frozen(view.clone())? } else { view.clone() };
        let length = self.distance(start, end)?;
        self.narrow(&mut part, 0, start, length)?;
        self.note_slice_of(view);
        self.note_borrow(&part, intent)?;
        let known = self.code.known(part.origin[0]).zip(self.code.known(length)).filter(|_| intent == Intent::Read);
        if let (Some(place), Some((first, length))) = (part.list(), known)
            && let Val::List(compound, all) = self.read(place)?
        {
            return Ok(Val::List(compound, all.into_iter().skip(first as usize).take(length as usize).collect()));
        }
        Ok(part.into())
    }

    /// `end - start`. For `a[k..k + 3]` it is a constant, so a loop over that slice can be unrolled.
    fn distance(&mut self, start: Value, end: Value) -> Outcome<Value> {
        match self.code.nest.inst(end) {
            _ if self.code.known(start) == Some(0) => Ok(end),
            crate::ir::Inst::Op(Op::Add, terms) if terms[0] == start => Ok(terms[1]),
            _ => self.code.op(Op::Sub, &[end, start]),
        }
    }

    /// `slice(s![..])`. Each of `selections` is an index or a range, perhaps followed by a step.
    pub(super) fn sliced(&mut self, mut view: View, selections: &[Val], origin: &Site) -> Outcome<View> {
        if selections.len() != view.axes.len() {
            return if self.is_sketching() { Val::Unknown.misuse() } else { Err(Stop::WrongRank) };
        }
        let mut axis = 0;
        for selection in selections {
            let Val::List(Compound::Tuple, parts) = selection else { return selection.misuse() };
            if let Val::List(Compound::Range(inclusive), ends) = &parts[0] {
                self.slice_axis(&mut view, axis, (ends, *inclusive), parts.get(1), origin)?;
                axis += 1;
            } else {
                let extent = self.extent(&view, axis);
                let index = self.counted_from_either_end(parts[0].scalar()?, extent)?;
                self.require_index(&view, axis, index, origin)?;
                self.fix(&mut view, axis, index)?;
            }
        }
        Ok(view)
    }

    fn counted_from_either_end(&mut self, index: Value, extent: Value) -> Outcome<Value> {
        if !self.code.ty(index).is_signed() {
            return Ok(self.code.cast(index, Type::USIZE));
        }
        let (is_negative, index) = (self.code.op_by(Op::Lt, index, 0)?, self.code.cast(index, Type::USIZE));
        let from_end = self.code.op(Op::Add, &[extent, index])?;
        self.code.select(is_negative, from_end, index)
    }

    fn slice_axis(
        &mut self,
        view: &mut View,
        axis: usize,
        range: Ends,
        step: Option<&Val>,
        origin: &Site,
    ) -> Outcome<()> {
        let (ends, inclusive) = range;
        if ends.iter().all(|end| *end == Val::UNIT) && step.is_none() {
            return Ok(());
        }
        let extent = self.extent(view, axis);
        let mut limits = [self.code.size(0), extent];
        for (limit, end) in limits.iter_mut().zip(ends).filter(|(_, end)| **end != Val::UNIT) {
            *limit = self.counted_from_either_end(end.scalar()?, extent)?;
        }
        let [start, mut end] = limits;
        if inclusive {
            end = self.code.op_by(Op::Add, end, 1)?;
        }
        [start, end].into_iter().try_for_each(|limit| self.code.bound(limit, Op::Le, extent, origin))?;
        // A range that ends before it starts is empty. One that wrapped on the way has failed above.
        let length = match self.distance(start, end)? {
            length if self.code.known(length).is_some_and(|length| length <= i64::MAX.into()) => length,
            _ => self.code.op(Op::SaturatingSub, &[end, start])?,
        };
        let Some(step) = step else { return self.narrow(view, axis, start, length) };

        let step = self.code.cast(step.scalar()?, Type::ISIZE);
        let (moves, is_negative) = (self.code.op_by(Op::Ne, step, 0)?, self.code.op_by(Op::Lt, step, 0)?);
        self.code.require(moves, &[], &Site { name: "a slice's step is 0".to_owned(), ..origin.clone() });
        let (step, last) = (self.code.cast(step, Type::USIZE), self.code.op_by(Op::Sub, end, 1)?);
        let negated = self.code.op(Op::Neg, &[step])?;
        let (first, stride) =
            (self.code.select(is_negative, last, start)?, self.code.select(is_negative, negated, step)?);
        let count = self.code.op(Op::DivCeil, &[length, stride])?;
        self.narrow(view, axis, first, count)?;
        view.axes[axis].step = self.code.times(view.axes[axis].step, step)?;
        Ok(())
    }
}
