//! Finds what an index, a field or a dereference denotes, and reads or writes it.

use super::untracked::Length;
use super::{ArrayView, Compound, Expander, Outcome, Val, unsupported};
use crate::ir::{ArrayId, Fold, Inst, Op, Scalar, Type, Value};
use crate::source::{Expr, Measure, Range, Shape, Site};

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Place {
    pub(super) root: Root,
    /// The position in each tuple or fixed array on the way down. Each is in range.
    path: Vec<Value>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Root {
    Slot(usize),
    Temporary(Val),
    Cell(ArrayId, Vec<Value>, Site),
}

/// What can be told of a place without reading it.
pub(super) enum Outline {
    Ref(Place),
    Array(ArrayView),
    List(Length),
    Other,
}

impl From<Root> for Place {
    fn from(root: Root) -> Place {
        Place { root, path: Vec::new() }
    }
}

impl Place {
    pub(super) fn then(mut self, step: Value) -> Place {
        self.path.push(step);
        self
    }
}

impl Expander {
    pub(super) fn place(&mut self, expr: &Expr) -> Outcome<Place> {
        match expr {
            _ if let Some(slot) = self.slot(expr) => Ok(Root::Slot(slot).into()),
            // One level only: what a `&mut &mut T` refers to can be written through in its turn.
            Expr::Deref(reference) => {
                let place = self.deeper(|this| this.place(reference))?;
                Ok(if let Outline::Ref(referent) = self.outline(&place) { referent } else { place })
            }
            Expr::Field(base, position) => Ok(self.base(base)?.then(self.code.size(*position))),
            Expr::Index(base, index, site) => self.index(base, index, &self.origin(site)),
            _ => Ok(Root::Temporary(self.eval(expr)?).into()),
        }
    }

    /// The place that `expr` denotes, or the one that it refers to.
    pub(super) fn base(&mut self, expr: &Expr) -> Outcome<Place> {
        self.deeper(|this| this.place(expr)).map(|place| self.behind_references(place))
    }

    /// What is behind any mutable references in `place`.
    pub(super) fn behind_references(&self, mut place: Place) -> Place {
        while let Outline::Ref(referent) = self.outline(&place) {
            place = referent;
        }
        place
    }

    pub(super) fn outline(&self, place: &Place) -> Outline {
        let mut held = match &place.root {
            Root::Slot(slot) => &self.slots[*slot],
            Root::Temporary(value) => value,
            Root::Cell(array, ..) => {
                return match place.path.iter().try_fold(self.cells[array.0], |shape, _| inner_shape(shape)) {
                    Some(Shape::List(_, length)) => Outline::List(Length::Fixed(length)),
                    _ => Outline::Other,
                };
            }
        };
        if let Val::Pending(id) = held {
            held = &self.pending[*id];
        }
        let mut is_fixed = true;
        for position in place.path.iter().map(|step| self.code.known(*step)) {
            if let Val::Untracked(array) = held {
                held = &array.element;
                continue;
            }
            let Val::List(_, parts) = held else { return Outline::Other };
            // Slices of one table can differ in length.
            is_fixed &= position.is_some();
            let length = |part: &Val| match part {
                Val::List(_, inner) => Length::Fixed(inner.len()),
                Val::Untracked(inner) => inner.length,
                _ => Length::Fixed(0),
            };
            let is_even = position.is_some() || parts.windows(2).all(|pair| length(&pair[0]) == length(&pair[1]));
            match parts.get(position.unwrap_or(0) as usize).or(parts.first()) {
                Some(part) if is_even => held = part,
                _ => return Outline::Other,
            }
        }
        match held {
            Val::Ref(referent) if is_fixed => Outline::Ref((**referent).clone()),
            Val::Array(view) if is_fixed => Outline::Array(*view),
            Val::List(_, parts) => Outline::List(Length::Fixed(parts.len())),
            Val::Untracked(array) => Outline::List(array.length),
            _ => Outline::Other,
        }
    }

    fn index(&mut self, base: &Expr, index: &Expr, origin: &Site) -> Outcome<Place> {
        let base = self.base(base)?;
        let indices = match self.value(index)? {
            Val::List(_, indices) => indices,
            single => vec![single],
        };
        let mut indices = indices.iter().map(|index| self.typed(index, Type::USIZE)).collect::<Outcome<Vec<_>>>()?;
        match self.outline(&base) {
            Outline::Array(ArrayView { array, part }) => {
                if indices.len() != self.code.nest.arrays[array.0].rank {
                    return Err(super::Stop::WrongRank);
                }
                if let Some([start, length]) = part {
                    self.code.bound(indices[0], Op::Lt, length, origin)?;
                    indices[0] = self.within(array, start, indices[0])?;
                }
                Ok(Root::Cell(array, indices, origin.clone()).into())
            }
            Outline::List(length) if indices.len() == 1 => {
                let length = self.length(length);
                self.code.bound(indices[0], Op::Lt, length, origin)?;
                Ok(base.then(indices[0]))
            }
            _ => self.read(&base)?.misuse(),
        }
    }

    /// The index in an array of an element that is known to be in a slice of it.
    pub(super) fn within(&mut self, array: ArrayId, start: Value, offset: Value) -> Outcome<Value> {
        let (index, extent) = (self.code.op(Op::Add, &[start, offset])?, self.extent(array, 0));
        self.code.assume(index, Op::Lt, extent)?;
        Ok(index)
    }

    fn extent(&mut self, array: ArrayId, axis: usize) -> Value {
        self.code.scalar(Scalar::Extent(array, axis), Type::USIZE)
    }

    pub(super) fn extents(&mut self, place: &Place) -> Outcome<Vec<Value>> {
        Ok(match self.outline(place) {
            Outline::Array(ArrayView { part: Some([_, length]), .. }) => vec![length],
            Outline::Array(ArrayView { array, .. }) => {
                (0..self.code.nest.arrays[array.0].rank).map(|axis| self.extent(array, axis)).collect()
            }
            Outline::List(length) => vec![self.length(length)],
            _ => return self.read(place)?.misuse(),
        })
    }

    pub(super) fn product(&mut self, extents: &[Value]) -> Outcome<Value> {
        extents[1..].iter().try_fold(extents[0], |product, extent| self.code.op(Op::Mul, &[product, *extent]))
    }

    pub(super) fn measure(&mut self, base: &Expr, measure: Measure) -> Outcome<Val> {
        let extents = self.base(base).and_then(|base| self.extents(&base))?;
        let length = self.product(&extents)?;
        match (measure, extents.len()) {
            (Measure::Len, _) | (Measure::Dim, 1) => Ok(length.into()),
            (Measure::IsEmpty, _) => self.code.op_by(Op::Eq, length, 0).map(Val::from),
            (Measure::Extent(axis), 2) => Ok(extents[axis].into()),
            (Measure::Extent(_), _) => unsupported("it asks for the rows or the columns of what is not a matrix"),
            (Measure::Dim | Measure::Shape, _) => {
                Ok(Val::List(Compound::Plain, extents.into_iter().map(Val::from).collect()))
            }
        }
    }

    pub(super) fn slice(&mut self, base: &Expr, range: &Range, site: &Site) -> Outcome<Val> {
        let (base, origin) = (self.base(base)?, self.origin(site));
        let (zero, length) = (self.code.size(0), self.extents(&base)?[0]);
        let start = range.start.as_ref().map_or(Ok(zero), |start| self.scalar(start, Type::USIZE))?;
        let mut end = range.end.as_ref().map_or(Ok(length), |end| self.scalar(end, Type::USIZE))?;
        self.code.bound(end, if range.inclusive { Op::Lt } else { Op::Le }, length, &origin)?;
        if range.inclusive {
            end = self.code.op_by(Op::Add, end, 1)?;
        }
        self.code.bound(start, Op::Le, end, &origin)?;
        match (self.read(&base)?, self.code.known(start).zip(self.code.known(end))) {
            (Val::Array(ArrayView { array, part }), _) => {
                let first = part.map_or(Ok(start), |[outer, _]| self.code.op(Op::Add, &[outer, start]))?;
                Ok(Val::Array(ArrayView { array, part: Some([first, self.code.op(Op::Sub, &[end, start])?]) }))
            }
            (Val::List(compound, parts), Some((start, end))) => {
                Ok(Val::List(compound, parts.get(start as usize..end as usize).unwrap_or(&parts).to_vec()))
            }
            (whole, _) => {
                let examples = match whole {
                    Val::Untracked(array) => vec![*array.element],
                    Val::List(_, parts) => parts,
                    other => return other.misuse(),
                };
                self.pass_limit(format!("`{}` is a small fixed array, whose slices need constant bounds", site.name))?;
                let length = self.code.op(Op::Sub, &[end, start])?;
                self.untracked(&examples, Length::Computed(length))
            }
        }
    }

    pub(super) fn lend(&mut self, place: &Expr) -> Outcome<Val> {
        let place = self.place(place)?;
        // The host path computes the address here, even if nothing ever uses it.
        self.read(&place)?;
        Ok(Val::Ref(place.into()))
    }

    /// The shape of a part of a cell, and the indices of each of its scalars. Those of an untracked part are one
    /// unknown scalar, which stands for any.
    fn elements(&mut self, array: ArrayId, indices: &[Value], path: &[Value]) -> Outcome<(Shape, Vec<Vec<Value>>)> {
        let (mut shape, mut first) = (self.cells[array.0], self.code.size(0));
        for step in path {
            shape = inner_shape(shape).map_or_else(|| Val::UNIT.misuse(), Ok)?;
            let passed = self.code.op_by(Op::Mul, *step, shape.words() as i128)?;
            first = self.code.op(Op::Add, &[first, passed])?;
        }
        if self.code.nest.arrays[array.0].parts == 1 {
            return Ok((shape, vec![indices.to_vec()]));
        }
        if !self.tracks(shape.words())? {
            return Ok((shape, vec![[indices, &[self.opaque(Type::USIZE)]].concat()]));
        }
        let element = |part: i128| Ok([indices, &[self.code.op_by(Op::Add, first, part)?]].concat());
        Ok((shape, (0..shape.words() as i128).map(element).collect::<Outcome<_>>()?))
    }

    pub(super) fn read(&mut self, place: &Place) -> Outcome<Val> {
        match &place.root {
            Root::Slot(slot) => self.part(&self.slots[*slot].clone(), &place.path),
            Root::Temporary(value) => self.part(value, &place.path),
            Root::Cell(array, indices, origin) => {
                let (shape, elements) = self.elements(*array, indices, &place.path)?;
                self.build(shape, 0, &mut |this, position, ty| {
                    let loaded = this.code.load(*array, elements[position.min(elements.len() - 1)].clone(), origin);
                    this.code.cast(loaded, ty)
                })
            }
        }
    }

    pub(super) fn write(&mut self, place: &Place, new: &Val, atomic: Option<Fold>) -> Outcome<()> {
        match &place.root {
            Root::Slot(slot) => {
                let (mut held, always) = (self.slots[*slot].clone(), self.code.truth(true));
                let outcome = self.set_part(&mut held, &place.path, new, always);
                self.slots.set(*slot, if outcome.is_ok() { held } else { Val::Unknown });
                outcome
            }
            Root::Temporary(_) => unsupported("it writes to a temporary, or through a slice of a local array"),
            Root::Cell(array, indices, origin) => {
                let (shape, elements) = self.elements(*array, indices, &place.path)?;
                let ty = self.code.nest.element(*array);
                let parts = match new.scalars() {
                    _ if !self.code.nest.writes(*array) => return unsupported("it changes a copy of a large array"),
                    _ if atomic.is_some() && matches!(shape, Shape::Wide(_)) => {
                        return unsupported("a 128-bit integer cannot be updated atomically");
                    }
                    _ if atomic.is_some_and(|fold| fold != Fold::Sum) && matches!(shape, Shape::Complex(_)) => {
                        return unsupported("a `Complex` can be updated atomically only by `+=` and `-=`");
                    }
                    _ if elements.len() < shape.words() => vec![self.opaque(ty)],
                    Ok(parts) if parts.len() == elements.len() || atomic.is_some() => parts,
                    _ => vec![self.typed(&Val::Unknown, ty)?],
                };
                for (indices, part) in elements.into_iter().zip(parts) {
                    let part = self.code.cast(part, ty);
                    let store = self.code.effect(Inst::Store(*array, indices, part, atomic), ty);
                    self.code.blame(store, origin);
                }
                Ok(())
            }
        }
    }

    pub(super) fn assign(&mut self, target: &Expr, op: Option<Op>, value: &Expr) -> Outcome<Val> {
        let Some(op) = op else { return self.eval(value).and_then(|value| self.destructure(target, &value)) };
        let (value, place) = (self.value(value)?, self.place(target)?);
        let new = self.read(&place).and_then(|old| self.operation(op, &[old, value]));
        let new = if self.is_sketching() && new.is_err() { Val::Unknown } else { new? };
        self.write(&place, &new, None).map(|()| Val::UNIT)
    }

    fn destructure(&mut self, target: &Expr, value: &Val) -> Outcome<Val> {
        if let Expr::Tuple(targets) | Expr::Array(targets) = target {
            for (position, target) in targets.iter().enumerate() {
                let part = if let Val::List(_, parts) = value { parts.get(position) } else { None };
                self.destructure(target, part.unwrap_or(&Val::Unknown))?;
            }
            return Ok(Val::UNIT);
        }
        self.place(target).and_then(|place| self.write(&place, value, None)).map(|()| Val::UNIT)
    }

    pub(super) fn atomic(&mut self, target: &Expr, fold: Fold, value: &Expr) -> Outcome<Val> {
        let (value, place) = (self.value(value)?, self.place(target)?);
        self.write(&place, &value, Some(fold)).map(|()| Val::UNIT)
    }
}

fn inner_shape(shape: Shape) -> Option<Shape> {
    match shape {
        Shape::Complex(ty) => Some(Shape::Scalar(ty)),
        Shape::List(part, _) => Some(*part),
        _ => None,
    }
}
