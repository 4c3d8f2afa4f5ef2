//! Iterators and ndarray's producers as values, and the adapters that make one of another.

use std::rc::Rc;

use super::items::Items;
use super::place::Outline;
use super::view::View;
use super::{Compound, Expander, Outcome, Val, unsupported};
use crate::ir::{Op, Type, Value};
use crate::source::{Expr, MethodCall, OPTION, Site};

/// A space of positions with an item at each, and the stages that those then pass through in order.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Sequence {
    /// The number of positions along each axis, as a `u64`. An iterator has one axis.
    pub(super) extents: Vec<Value>,
    pub(super) items: Items,
    pub(super) stages: Vec<Stage>,
    /// The views and the closures in the sequence, through which it may change variables.
    pub(super) held: Vec<Val>,
    /// Whether this is a `Zip`: an item is the arguments of a closure, and the order is ndarray's to choose.
    pub(super) is_zip: bool,
}

/// An adapter after which items have no fixed positions, or one that follows such an adapter.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum Stage {
    Map(Val),
    Copied(Option<Site>),
    Filter(Val),
    /// Goes over each item, which is an `Option` or an iterator.
    Flatten(Site),
    TakeWhile(Val),
    Enumerate,
}

impl Sequence {
    pub(super) fn new(extents: Vec<Value>, held: Vec<Val>, items: Items) -> Sequence {
        Sequence { extents, items, stages: Vec::new(), held, is_zip: false }
    }

    /// Pairs each item with its position. If `is_zip`, the position goes first in the item's own tuple instead.
    pub(super) fn indexed(self, is_zip: bool) -> Sequence {
        let others = match self.items {
            Items::Tuple(parts) if is_zip => parts,
            items => vec![items],
        };
        Sequence { items: Items::Tuple([vec![Items::Indices], others].concat()), ..self }
    }

    fn with_items(self, count: Value, wrap: impl FnOnce(Box<Items>) -> Items) -> Sequence {
        Sequence { extents: vec![count], items: wrap(self.items.into()), ..self }
    }

    /// Marks the items as some among those that Rust computes, if a closure could give computing one an effect.
    fn selected(self) -> Sequence {
        let has_closure = self.held.iter().any(|held| matches!(held, Val::Function(_)));
        if has_closure { Sequence { items: Items::Selected(self.items.into()), ..self } } else { self }
    }
}

impl From<Sequence> for Val {
    fn from(sequence: Sequence) -> Val {
        Val::Sequence(Rc::new(sequence))
    }
}

impl Expander {
    /// The sequence that `into_iter` makes of a value, which has one axis.
    pub(super) fn sequence(&mut self, value: Val, site: &Site) -> Outcome<Sequence> {
        match self.producer(value, site).and_then(|producer| self.linear(producer)) {
            Err(super::Stop::Unsupported(_)) if self.is_sketching() => {
                Ok(Sequence::new(vec![self.typed(&Val::Unknown, Type::U64)?], Vec::new(), Items::Unknown))
            }
            outcome => outcome,
        }
    }

    /// The sequence that `into_producer` makes of a value, which keeps the value's axes.
    pub(super) fn producer(&mut self, value: Val, site: &Site) -> Outcome<Sequence> {
        let view = match value {
            Val::Sequence(sequence) => return Ok(Rc::unwrap_or_clone(sequence)),
            Val::List(Compound::Range(inclusive), ends) => return self.numbers(&ends, inclusive),
            Val::List(Compound::Enum(record), _) if *record == OPTION => {
                let once =
                    Sequence::new(vec![self.code.integer(Type::U64, 1)], vec![value.clone()], Items::Repeated(value));
                return Ok(Sequence { stages: vec![Stage::Flatten(site.clone())], ..once });
            }
            Val::Ref(place) => match self.behind_references(*place) {
                place if matches!(self.outline(&place), Outline::Other | Outline::List(Compound::Range(_), _)) => {
                    return unsupported("it uses a part of an iterator, and keeps the rest");
                }
                place => self.view_of(&place)?,
            },
            Val::Array(view) => View::clone(&view),
            list => View { is_unique: false, ..self.view_of(&list.into())? },
        };
        self.note_borrow_of_all(&view, if view.is_unique { super::Intent::Write } else { super::Intent::Read })?;
        self.cells(view, site)
    }

    pub(super) fn cells(&mut self, view: View, site: &Site) -> Outcome<Sequence> {
        self.note_items_of(&view);
        Ok(Sequence::new(self.extents(&view), vec![view.clone().into()], Items::Cells(view, site.clone())))
    }

    /// Notes a loop over `view`. If it is outermost and borrows mutably, no iteration can reach another's item.
    pub(super) fn note_items_of(&mut self, view: &View) {
        if let (Some(array), true, 0) = (view.array(), view.is_unique, self.loops) {
            self.arrays.lent[array].is_exclusive = true;
        }
    }

    /// The items of a producer in logical order.
    pub(super) fn linear(&mut self, producer: Sequence) -> Outcome<Sequence> {
        let extents = producer.extents.clone();
        let count = self.product(&extents).map(|count| self.code.cast(count, Type::U64))?;
        Ok(producer
            .with_items(count, |inner| if extents.len() == 1 { *inner } else { Items::Flattened(inner, extents) }))
    }

    fn numbers(&mut self, ends: &[Val], inclusive: bool) -> Outcome<Sequence> {
        let start = ends[0].scalar()?;
        if ends[1] == Val::UNIT {
            return Ok(Sequence::new(vec![self.code.integer(Type::U64, -1)], Vec::new(), Items::Numbers(start, None)));
        }
        let end = self.typed(&ends[1], self.code.ty(start))?;
        let last = self.code.op(Op::Max, &[start, end])?;
        let distance = self.code.op(Op::AbsDiff, &[last, start])?;
        let mut count = self.code.cast(distance, Type::U64);
        if inclusive {
            let has_any = self.code.op(Op::Le, &[start, end])?;
            let extra = self.code.cast(has_any, Type::U64);
            count = self.code.op(Op::SaturatingAdd, &[count, extra])?;
        }
        let bound = (if inclusive { Op::Le } else { Op::Lt }, end);
        Ok(Sequence::new(vec![count], Vec::new(), Items::Numbers(start, Some(bound))))
    }

    /// The count of a sequence, for an adapter that relies on it.
    fn exact_count(&mut self, sequence: &Sequence) -> Outcome<Value> {
        if !sequence.stages.is_empty() {
            return unsupported("`rev`, `skip`, `step_by`, `take` and `zip` must come before `filter` and its like");
        }
        if let Items::Numbers(start, Some((Op::Le, end))) = sequence.items {
            let last = self.code.op(Op::Max, &[start, end])?;
            let distance = self.code.op(Op::AbsDiff, &[last, start]).map(|it| self.code.cast(it, Type::U64))?;
            let is_countable = self.code.op_by(Op::Lt, distance, -1)?;
            self.code.require(is_countable, &[], &Site::named("a range has 2^64 values"));
        }
        Ok(sequence.extents[0])
    }

    pub(super) fn iterator_method(
        &mut self,
        whole: &Expr,
        call: &MethodCall,
        receiver: Val,
        arguments: &[Val],
    ) -> Outcome<Val> {
        let site = self.site(&call.site);
        let mut inner = match &receiver {
            Val::Sequence(zip) if zip.is_zip => Sequence::clone(zip),
            _ => self.sequence(receiver, &site)?,
        };
        let name = call.name.as_str();
        if matches!(name, "rev" | "step_by" | "skip" | "take" | "zip") {
            return self.reordered(name, inner, arguments, &site).map(Val::from);
        }
        let copied = Stage::Copied((name == "cloned").then(|| site.clone()));
        let stages = match (name, arguments) {
            ("map", [function]) => vec![Stage::Map(function.clone())],
            ("copied" | "cloned", []) => vec![copied],
            ("enumerate", []) => vec![Stage::Enumerate],
            ("filter", [test]) => vec![Stage::Filter(test.clone())],
            ("take_while", [test]) => vec![Stage::TakeWhile(test.clone())],
            ("flatten", []) => vec![Stage::Flatten(site)],
            ("filter_map" | "flat_map", [function]) => vec![Stage::Map(function.clone()), Stage::Flatten(site)],
            _ => return self.consume(whole, call, &inner, arguments),
        };
        inner.held.extend_from_slice(arguments);
        for stage in stages {
            let count = inner.extents[0];
            inner = match stage {
                Stage::Map(function) if inner.stages.is_empty() => {
                    inner.with_items(count, |it| Items::Mapped(it, function))
                }
                Stage::Copied(site) if inner.stages.is_empty() => inner.with_items(count, |it| Items::Copied(it, site)),
                Stage::Enumerate if inner.stages.is_empty() => {
                    self.exact_count(&inner).map(|_| inner.indexed(false))?
                }
                stage => Sequence { stages: [inner.stages, vec![stage]].concat(), ..inner },
            };
        }
        Ok(inner.into())
    }

    fn reordered(&mut self, name: &str, inner: Sequence, arguments: &[Val], site: &Site) -> Outcome<Sequence> {
        let count = self.exact_count(&inner)?;
        let [zero, one, back] = [0, 1, -1].map(|value| self.code.integer(Type::U64, value));
        let picked = |first: Value, step: Value| move |inner| Items::Picked { inner, first, step };
        if let ("zip", [other]) = (name, arguments) {
            let other = self.sequence(other.clone(), site)?.selected();
            let count = self.exact_count(&other).and_then(|other| self.code.op(Op::Min, &[count, other]))?;
            let mut pairs = inner.selected().with_items(count, |first| Items::Tuple(vec![*first, other.items]));
            pairs.held.extend(other.held);
            return Ok(pairs);
        }
        let Some(amount) = arguments.first() else {
            return Ok(inner.with_items(count, picked(self.code.op(Op::Sub, &[count, one])?, back)));
        };
        let amount = self.typed(amount, Type::USIZE).map(|amount| self.code.cast(amount, Type::U64))?;
        Ok(match name {
            "step_by" => {
                inner.selected().with_items(self.code.op(Op::DivCeil, &[count, amount])?, picked(zero, amount))
            }
            "skip" => {
                inner.selected().with_items(self.code.op(Op::SaturatingSub, &[count, amount])?, picked(amount, one))
            }
            // `take` wraps the items, or a range would be taken for a bare one and run to its own end.
            _ => inner
                .selected()
                .with_items(self.code.op(Op::Min, &[count, amount])?, |inner| Items::Flattened(inner, vec![count])),
        })
    }
}
