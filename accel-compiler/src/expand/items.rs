//! Computes the item at a position of an iterator or a producer, with no regard to those before it.

use super::view::View;
use super::{Expander, Outcome, Val, unsupported};
use crate::ir::{Op, Type, Value};
use crate::source::Site;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Items {
    /// Integers from a start, and if the range has an end, while they are `Lt` or `Le` that.
    Numbers(Value, Option<(Op, Value)>),
    /// The position itself: a number, or a tuple of them.
    Indices,
    /// One value at every position.
    Repeated(Val),
    /// The elements of a view, which the last axes of the position index.
    Cells(View, Site),
    /// The parts of a view, cut along some of its axes.
    Views(View, Vec<(usize, Cut)>),
    /// The inner item at `first + step * position`.
    Picked {
        inner: Box<Items>,
        first: Value,
        step: Value,
    },
    /// The inner items with these extents, in logical order.
    Flattened(Box<Items>, Vec<Value>),
    /// Items that an adapter such as `skip` picks from. Rust may compute others too, so none may have an effect.
    Selected(Box<Items>),
    Tuple(Vec<Items>),
    /// What a function makes of each inner item.
    Mapped(Box<Items>, Val),
    /// The values that the inner items refer to, or with a site, their clones.
    Copied(Box<Items>, Option<Site>),
    /// Items that a sketch cannot see.
    Unknown,
}

/// How one axis is cut into parts.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Cut {
    /// Each part is at one index, and lacks the axis.
    Index,
    /// Each part has this many indices, but the last may have fewer.
    Chunk(Value),
    ExactChunk(Value),
    Window(Value),
}

/// A change that outlasts the expression that makes it.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Effect {
    /// A store to one of the launch's arrays.
    Store(usize),
    /// A write to a slot.
    Variable(usize),
    Reduction,
    Output,
}

impl Expander {
    /// How many parts an axis of this extent has.
    pub(super) fn count_of(&mut self, cut: Cut, extent: Value) -> Outcome<Value> {
        match cut {
            Cut::Index => Ok(extent),
            Cut::Chunk(size) => self.code.op(Op::DivCeil, &[extent, size]),
            Cut::ExactChunk(size) => self.code.op(Op::Div, &[extent, size]),
            Cut::Window(size) => {
                self.code.op_by(Op::Sub, size, 1).and_then(|it| self.code.op(Op::SaturatingSub, &[extent, it]))
            }
        }
    }

    /// The item at a position, which has a `u64` for each axis and must be in range.
    pub(super) fn item(&mut self, items: &Items, position: &[Value]) -> Outcome<Val> {
        let mut sizes = || Vec::from_iter(position.iter().map(|index| self.code.cast(*index, Type::USIZE)));
        match items {
            Items::Numbers(start, bound) => {
                let offset = self.code.cast(position[0], self.code.ty(*start));
                let number = self.code.op(Op::Add, &[*start, offset])?;
                if let Some((comparison, end)) = bound {
                    self.code.assume(number, *comparison, *end)?;
                    self.code.assume(*start, Op::Le, number)?;
                }
                Ok(number.into())
            }
            Items::Indices if position.len() == 1 => Ok(sizes()[0].into()),
            Items::Indices => Ok(Val::tuple(sizes())),
            Items::Repeated(value) => Ok(value.clone()),
            Items::Cells(view, origin) => {
                let indices = sizes().split_off(position.len() - view.axes.len());
                self.item_at(view, &indices, origin)
            }
            Items::Views(view, cuts) => {
                let (mut part, indices) = (view.clone(), sizes());
                cuts.iter()
                    .zip(indices)
                    .rev()
                    .try_for_each(|((axis, cut), index)| self.cut(&mut part, *axis, *cut, index))?;
                Ok(part.into())
            }
            Items::Picked { inner, first, step } => {
                let moved = self.code.op(Op::Mul, &[position[0], *step])?;
                let position = self.code.op(Op::Add, &[*first, moved])?;
                self.item(inner, &[position])
            }
            Items::Flattened(inner, extents) => {
                let (mut rest, mut indices) = (sizes()[0], Vec::new());
                for extent in extents.iter().skip(1).rev() {
                    indices.insert(0, self.code.op(Op::Rem, &[rest, *extent])?);
                    rest = self.code.op(Op::Div, &[rest, *extent])?;
                }
                indices.splice(..0, extents.first().map(|_| rest));
                self.item(inner, &indices)
            }
            Items::Selected(inner) => {
                self.without_effects("a `map` before `skip`, `step_by` or `zip`", |this| this.item(inner, position))
            }
            Items::Tuple(parts) => {
                parts.iter().map(|part| self.item(part, position)).collect::<Outcome<Vec<_>>>().map(Val::tuple)
            }
            Items::Mapped(inner, function) => {
                self.item(inner, position).and_then(|item| self.apply(function, vec![item]))
            }
            Items::Copied(inner, None) => self.item(inner, position).and_then(|item| self.referent(item)),
            Items::Copied(inner, Some(site)) => self.item(inner, position).and_then(|item| self.cloned(item, site)),
            Items::Unknown => Ok(Val::Unknown),
        }
    }

    fn cut(&mut self, view: &mut View, axis: usize, cut: Cut, index: Value) -> Outcome<()> {
        if self.loops == 1 {
            self.note_pieces_of(view, if let Cut::Window(size) = cut { Some(size) } else { None });
        }
        match cut {
            Cut::Index => self.fix(view, axis, index),
            Cut::Window(size) => self.narrow(view, axis, index, size),
            Cut::ExactChunk(size) => {
                self.code.times(index, size).and_then(|start| self.narrow(view, axis, start, size))
            }
            Cut::Chunk(size) => {
                let (start, extent) = (self.code.times(index, size)?, self.extent(view, axis));
                let rest = self.code.op(Op::Sub, &[extent, start])?;
                self.code.op(Op::Min, &[size, rest]).and_then(|length| self.narrow(view, axis, start, length))
            }
        }
    }

    /// Runs `work`, and also gives its effects, without those on variables that were new or unset.
    pub(super) fn with_effects<T>(&mut self, work: impl FnOnce(&mut Self) -> Outcome<T>) -> Outcome<(T, Vec<Effect>)> {
        let is_unset =
            |held: &Val| *held == Val::Unset || matches!(held, Val::Pending(id) if self.pending[*id] == Val::Unset);
        let (earlier, slots, is_unset) =
            (self.effects.len(), self.slots.len(), Vec::from_iter(self.slots.iter().map(is_unset)));
        let result = work(self)?;
        let is_outer = |effect: &Effect| !matches!(effect, Effect::Variable(slot) if *slot >= slots || is_unset[*slot]);
        Ok((result, self.effects[earlier..].iter().copied().filter(is_outer).collect()))
    }

    /// Runs code that Rust may run more or less often, and refuses it if it has an effect. The refusal calls it `what`.
    pub(super) fn without_effects(&mut self, what: &str, work: impl FnOnce(&mut Self) -> Outcome<Val>) -> Outcome<Val> {
        let (value, effects) = self.with_effects(work)?;
        if effects.is_empty() {
            Ok(value)
        } else {
            unsupported(format!("{what} prints, or changes a variable or an array"))
        }
    }
}
