//! Finds what an index, a field or a dereference denotes, and reads or writes it.

use std::rc::Rc;

use super::cells::Cell;
use super::items::Effect;
use super::view::View;
use super::{Compound, Expander, Outcome, Val, unsupported};
use crate::ir::{Fold, Value};
use crate::source::{Access, Expr, Hole, Shape};

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Place {
    pub(super) root: Root,
    /// The position in each [list](Val::List) on the way down. Each is in range.
    pub(super) path: Vec<Value>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Root {
    Slot(usize),
    /// A value that cannot change: an input, or what a shared reference refers to.
    Temporary(Val),
    Cell(Cell),
}

/// What is to be done with a place. It decides between `Index` and `IndexMut`.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Intent {
    Read,
    Write,
}

/// What can be told of a place's value without reading it.
pub(super) enum Outline {
    Ref(Place),
    Array(Rc<View>),
    /// A compound value, with the number of its parts.
    List(Compound, usize),
    /// A `Vec` in scratch, with its length, which is no constant.
    Row(Value),
    Other,
}

impl From<Root> for Place {
    fn from(root: Root) -> Place {
        Place { root, path: Vec::new() }
    }
}

impl From<Val> for Place {
    fn from(value: Val) -> Place {
        Root::Temporary(value).into()
    }
}

impl Place {
    pub(super) fn then(mut self, step: Value) -> Place {
        self.path.push(step);
        self
    }
}

impl Expander {
    pub(super) fn place(&mut self, expr: &Expr, intent: Intent) -> Outcome<Place> {
        match expr {
            _ if let Some(Val::Alias(place)) = self.held(expr) => Ok(Place::clone(place)),
            _ if let Some(&Val::Total(accumulator, first)) = self.held(expr) => {
                self.running_total(accumulator, first).map(Place::from)
            }
            Expr::Input(input) => Ok(self.frame.inputs[*input].clone().into()),
            Expr::Local(local) => Ok(Root::Slot(self.frame.locals + local).into()),
            // A `*` follows one reference only, as what a `&mut &mut T` refers to can be written through in its turn.
            Expr::Deref(reference) => {
                let place = self.deeper(|this| this.place(reference, intent))?;
                Ok(if let Outline::Ref(referent) = self.outline(&place) { referent } else { place })
            }
            Expr::Field(base, name, hole) => self.base(base, intent).and_then(|base| self.field(base, name, *hole)),
            Expr::Index(access) => self.index(access, intent),
            Expr::Matched(place) => self.place(place, Intent::Write),
            _ => match self.eval(expr)? {
                value @ (Val::Scalar(_) | Val::List(..) | Val::Untracked(_) | Val::Scratch(_))
                    if intent == Intent::Write =>
                {
                    self.slots.push(value);
                    Ok(Root::Slot(self.slots.len() - 1).into())
                }
                value => Ok(value.into()),
            },
        }
    }

    /// The place that `expr` denotes, or the one that it refers to.
    pub(super) fn base(&mut self, expr: &Expr, intent: Intent) -> Outcome<Place> {
        self.deeper(|this| this.place(expr, intent)).map(|place| self.behind_references(place))
    }

    /// What is behind any mutable references in `place`.
    pub(super) fn behind_references(&self, mut place: Place) -> Place {
        while let Outline::Ref(referent) = self.outline(&place) {
            place = referent;
        }
        place
    }

    pub(super) fn outline(&self, place: &Place) -> Outline {
        let settled = |held| if let &Val::Pending(id) = held { &self.pending[id] } else { held };
        let mut held = settled(match &place.root {
            Root::Slot(slot) => &self.slots[*slot],
            Root::Temporary(value) => value,
            Root::Cell(cell) => return self.shape_at(cell, &place.path).map_or(Outline::Other, outline_of),
        });
        let mut is_fixed = true;
        for (depth, position) in place.path.iter().map(|step| self.code.known(*step)).enumerate() {
            if let (Val::Scratch(scratch), true) = (held, is_fixed) {
                return self.outline_in_scratch(scratch, &place.path[depth..]);
            }
            if let Val::Untracked(array) = held {
                held = &array.element;
                continue;
            }
            let Val::List(_, parts) = held else { return Outline::Other };
            // The rows of one table can differ in length, so a computed index has an outline only if they agree.
            is_fixed &= position.is_some();
            let length = |part: &Val| match part {
                Val::List(_, inner) => inner.len(),
                Val::Untracked(inner) => inner.length,
                _ => 0,
            };
            let is_even = position.is_some() || parts.windows(2).all(|pair| length(&pair[0]) == length(&pair[1]));
            match parts.get(position.unwrap_or(0) as usize).or(parts.first()) {
                Some(part) if is_even => held = settled(part),
                _ => return Outline::Other,
            }
        }
        match held {
            Val::Ref(referent) if is_fixed => Outline::Ref((**referent).clone()),
            Val::Array(view) if is_fixed => Outline::Array(view.clone()),
            Val::List(compound, parts) => Outline::List(*compound, parts.len()),
            Val::Scratch(scratch) if is_fixed => self.outline_in_scratch(scratch, &[]),
            Val::Untracked(array) => Outline::List(Compound::Array, array.length),
            _ => Outline::Other,
        }
    }

    fn index(&mut self, access: &Access, intent: Intent) -> Outcome<Place> {
        let (base, origin) = (self.base(&access.base, intent)?, self.site(&access.site));
        if let Outline::List(Compound::Struct(_) | Compound::Enum(_), _) = self.outline(&base) {
            let (index, meaning) = (self.eval(&access.index)?, access.hole.map_or(Hole::Unknown, |it| self.hole(it)));
            return self.own_index(base, index, (meaning, intent), &origin);
        }
        let index = self.value(&access.index)?;
        let view = self.view_of(&base)?;
        self.element_or_slice(&view, index, (access.borrowed, intent), &origin)
    }

    pub(super) fn lend(&mut self, place: &Expr) -> Outcome<Val> {
        self.place(place, Intent::Write).and_then(|place| self.reference_to(place))
    }

    pub(super) fn reference_to(&mut self, place: Place) -> Outcome<Val> {
        // The read checks the indices, as the host path computes the address even if nothing ever uses it.
        Ok(match self.read(&place)? {
            view @ Val::Array(_) if matches!(place.root, Root::Temporary(_)) => view,
            _ => Val::Ref(place.into()),
        })
    }

    pub(super) fn read(&mut self, place: &Place) -> Outcome<Val> {
        let value = match &place.root {
            Root::Slot(slot) => self.part(&self.slots[*slot].clone(), &place.path)?,
            Root::Temporary(value) => self.part(value, &place.path)?,
            Root::Cell(cell) => return self.load(cell, &place.path),
        };
        if self.aliases.has_scratch() { self.aliased(value) } else { Ok(value) }
    }

    pub(super) fn write(&mut self, place: &Place, new: &Val, atomic: Option<Fold>) -> Outcome<()> {
        match &place.root {
            Root::Slot(slot) => {
                self.effects.push(Effect::Variable(*slot));
                self.set_slot(*slot, &place.path, new)
            }
            Root::Temporary(_) => unsupported("it changes a value from outside through a reference, or a whole row"),
            Root::Cell(cell) => self.store(cell, &place.path, new, atomic),
        }
    }

    pub(super) fn assign(&mut self, target: &Expr, value: &Expr) -> Outcome<Val> {
        self.eval(value).and_then(|value| self.destructure(target, &value))
    }

    fn destructure(&mut self, target: &Expr, value: &Val) -> Outcome<Val> {
        if let Expr::Tuple(targets) | Expr::Array(targets) = target {
            for (position, target) in targets.iter().enumerate() {
                let part = if let Val::List(_, parts) = value { parts.get(position) } else { None };
                self.destructure(target, part.unwrap_or(&Val::Unknown))?;
            }
            return Ok(Val::UNIT);
        }
        self.place(target, Intent::Write).and_then(|place| self.write(&place, value, None)).map(|()| Val::UNIT)
    }

    pub(super) fn atomic(&mut self, target: &Expr, fold: Fold, value: &Expr) -> Outcome<Val> {
        let (value, place) = (self.value(value)?, self.place(target, Intent::Write)?);
        match (target.root(), &place.root) {
            (Expr::Input(input), Root::Temporary(_)) => self.fold_into_array(*input, &place.path, fold, &value)?,
            _ => self.write(&place, &value, Some(fold))?,
        }
        Ok(Val::UNIT)
    }

    pub(super) fn capture(&mut self, target: &Expr, fold: Fold, value: &Expr) -> Outcome<Val> {
        let (value, place) = (self.value(value)?, self.place(target, Intent::Write)?);
        if !matches!((&value, self.outline(&place)), (Val::Scalar(_), Outline::Other)) {
            return unsupported("only a single number can be captured");
        }
        self.write(&place, &value, Some(fold))?;
        Ok(Value(self.code.nest.insts.len() - 1).into())
    }
}

fn outline_of(shape: Shape) -> Outline {
    match shape {
        Shape::Complex(_) => Outline::List(Compound::Complex, 2),
        Shape::List(_, length) => Outline::List(Compound::Array, length),
        Shape::Tuple(members) => Outline::List(Compound::Tuple, members.len()),
        Shape::Record(record, _) if record.is_enum => Outline::List(Compound::Enum(record), 1 + record.variants.len()),
        Shape::Record(record, contents) => Outline::List(Compound::Struct(record), contents.variants[0].len()),
        _ => Outline::Other,
    }
}
