//! The methods that go through an iterator, as the loops that they amount to.

use super::loops::Body;
use super::place::Root;
use super::sequence::Sequence;
use super::view::View;
use super::{Compound, Expander, Outcome, Val, unsupported};
use crate::ir::{Op, Type};
use crate::source::{Expr, Hole, MethodCall, Shape, Site};

/// The label of a search's scope. Nested searches can share it, as each leaves only the innermost one.
const FOUND: usize = usize::MAX;

/// Makes the next total from the last one and an item.
type Step<'a> = &'a mut dyn FnMut(&mut Expander, Val, Val) -> Outcome<Val>;
/// Gives whether an item ends the search, and the result if it does.
type Test<'a> = &'a mut dyn FnMut(&mut Expander, Val) -> Outcome<(Val, Val)>;

impl Expander {
    pub(super) fn consume(
        &mut self,
        whole: &Expr,
        call: &MethodCall,
        sequence: &Sequence,
        arguments: &[Val],
    ) -> Outcome<Val> {
        let (body, name) = (self.body(whole, arguments), call.name.as_str());
        let apply = |this: &mut Self, function: &Val, total: Option<Val>, item: Val| match item {
            Val::List(Compound::Tuple, items) if sequence.is_zip => {
                this.in_any_order(sequence, |this| this.apply(function, total.into_iter().chain(items).collect()))
            }
            item => this.apply(function, total.into_iter().chain([item]).collect()),
        };
        match (name, arguments) {
            ("for_each", [function]) => self
                .each(sequence, &body, &mut |this, item| apply(this, function, None, item).map(drop))
                .map(|()| Val::UNIT),
            ("fold", _) if sequence.is_zip && sequence.extents.len() > 1 => {
                unsupported("inside a nest, a `Zip` that folds must have one axis: its order is ndarray's to choose")
            }
            ("fold", [start, function]) => self
                .fold(sequence, body, start.clone(), &mut |this, total, item| apply(this, function, Some(total), item)),
            ("count", []) => {
                let zero = self.code.size(0);
                self.fold(sequence, body, zero.into(), &mut |this, total, _| {
                    this.code.op_by(Op::Add, total.scalar()?, 1).map(Val::from)
                })
            }
            ("sum" | "product", []) if let Some(result) = call.result => self.total(name, sequence, body, result),
            ("min" | "max" | "reduce" | "last", _) => {
                let none = self.none_like(Some(call));
                self.fold(sequence, body, none, &mut |this, total, item| {
                    let next =
                        &mut |this: &mut Self, total: Val| this.kept(name, arguments.first(), [total, item.clone()]);
                    this.match_option(&total, next, &mut |_| Ok(item.clone())).map(|kept| this.some(kept))
                })
            }
            ("any" | "all", [test]) => {
                let [stop, otherwise] = [name == "any", name != "any"].map(|truth| Val::from(self.code.truth(truth)));
                self.search(sequence, &body, otherwise, &mut |this, item| {
                    let passes = apply(this, test, None, item)?;
                    Ok((if name == "any" { passes } else { this.operation(Op::Not, &[passes])? }, stop.clone()))
                })
            }
            ("find", [test]) => {
                let none = self.none_like(None);
                self.search(sequence, &body, none, &mut |this, item| {
                    Ok((this.apply(test, vec![item.clone()])?, this.some(item)))
                })
            }
            ("position", [test]) => {
                let (none, mut counted) = (self.none_like(None), sequence.clone());
                if counted.stages.is_empty() {
                    counted = counted.indexed(false);
                } else {
                    counted.stages.push(super::sequence::Stage::Enumerate);
                }
                self.search(&counted, &body, none, &mut |this, pair| {
                    let Val::List(_, parts) = pair else { return pair.misuse() };
                    Ok((this.apply(test, vec![parts[1].clone()])?, this.some(parts[0].clone())))
                })
            }
            _ => unsupported(format!("`{name}` is not a built-in method of iterators")),
        }
    }

    fn fold(&mut self, sequence: &Sequence, mut body: Body, start: Val, step: Step) -> Outcome<Val> {
        let slot = self.slots.len();
        let total = Root::Slot(slot).into();
        self.slots.push(start);
        body.changed.push(slot);
        self.each(sequence, &body, &mut |this, item| {
            let next = this.read(&total).and_then(|total| step(this, total, item))?;
            this.write(&total, &next, None)
        })?;
        let result = self.read(&total);
        self.slots.resize(slot);
        result
    }

    /// Expands `sum` or `product`, as `name` says. The hole `result` has the result's type, or its marked routine.
    fn total(&mut self, name: &str, sequence: &Sequence, body: Body, result: usize) -> Outcome<Val> {
        if let Hole::Routine(describe) = self.hole(result) {
            return self.inline(describe, vec![sequence.clone().into()], &Site::named(name));
        }
        let start = match (name, self.shape(result)?) {
            (_, Shape::Record(record, _)) => {
                return unsupported(format!("`{name}` of `{}` is not marked", record.name));
            }
            ("sum", Shape::Scalar(ty)) if ty.is_float() => self.code.float(ty, std::iter::empty::<f64>().sum()).into(),
            (_, shape) => self.made_of(if name == "sum" { "zero" } else { "one" }, shape)?,
        };
        self.fold(sequence, body, start, &mut |this, total, item| {
            let item = this.referent(item)?;
            this.operation(if name == "sum" { Op::Add } else { Op::Mul }, &[total, item])
        })
    }

    /// One step of `min`, `max`, `reduce` or `last`: the new result, from the result so far and an item.
    fn kept(&mut self, name: &str, function: Option<&Val>, [total, item]: [Val; 2]) -> Outcome<Val> {
        match (name, function, &total) {
            (_, Some(function), _) => self.apply(function, vec![total, item]),
            ("last", ..) => Ok(item),
            (_, _, Val::Scalar(_)) => {
                let item = self.referent(item)?;
                self.operation(if name == "min" { Op::Min } else { Op::Max }, &[total, item])
            }
            // A type's `Ord` may be its own, though its `PartialOrd` is derived.
            _ => unsupported("it takes the `min` or the `max` of what are not integers"),
        }
    }

    fn search(&mut self, sequence: &Sequence, body: &Body, otherwise: Val, test: Test) -> Outcome<Val> {
        let mut changed = body.changed.clone();
        sequence.held.iter().for_each(|value| value.borrowed_slots(&mut changed));
        self.leavable(FOUND, &changed, |this| {
            this.each(sequence, body, &mut |this, item| {
                let (ends, result) = test(this, item)?;
                let ends = this.typed(&ends, Type::Bool)?;
                this.branch(ends, &mut |this| this.leave(FOUND, &result), &mut |_| Ok(Val::UNIT)).map(drop)
            })?;
            Ok(otherwise)
        })
    }

    /// Expands a slice's `contains` as a search.
    pub(super) fn contains(&mut self, whole: &Expr, view: View, wanted: &Val, site: &Site) -> Outcome<Val> {
        let (cells, body) = (self.cells(view, site)?, self.body(whole, &[]));
        let [yes, no] = [true, false].map(|truth| Val::from(self.code.truth(truth)));
        self.search(&cells, &body, no, &mut |this, item| {
            Ok((this.equality(Op::Eq, &item, wanted)?.into(), yes.clone()))
        })
    }
}
