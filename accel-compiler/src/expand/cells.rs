//! Loads and stores a part of an array's element, as accesses to the leaves that hold it.

use super::items::Effect;
use super::{Compound, Expander, Outcome, Val, unsupported};
use crate::ir::{Fold, Inst, Op, Type, Value};
use crate::source::{Content, Shape, Site};

/// An element of one of the launch's arrays.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Cell {
    pub(super) array: usize,
    pub(super) indices: Vec<Value>,
    pub(super) site: Site,
}

/// Where a part of an element is among the leaves.
#[derive(Clone, Copy)]
struct Spot {
    shape: Shape,
    /// The first leaf that holds any of the part.
    leaf: usize,
    /// Which of the leaf's places the part is in. A leaf has several for a field in a fixed array of structs.
    place: Value,
    /// If the part lies within one place, the number of words before it there.
    offset: Option<Value>,
}

/// The type of the part of `shape` at a position. In a fixed array or a `Complex`, the position need not be known.
fn inner(shape: Shape, position: Option<usize>) -> Option<Shape> {
    match shape {
        Shape::Complex(ty) => Some(Shape::Scalar(ty)),
        Shape::List(member, _) => Some(member.shape),
        Shape::Record(record, contents) if record.is_enum => Some(match position?.checked_sub(1) {
            Some(variant) => Shape::Tuple(contents.variants[variant]),
            None => Shape::Scalar(Shape::TAG),
        }),
        _ => shape.members()?.get(position?).map(|member| member.shape),
    }
}

impl Expander {
    fn position(&self, step: Value) -> Option<usize> {
        self.code.known(step).map(|position| position as usize)
    }

    pub(super) fn shape_at(&self, cell: &Cell, path: &[Value]) -> Option<Shape> {
        path.iter().try_fold(self.arrays.lent[cell.array].cell, |shape, step| inner(shape, self.position(*step)))
    }

    fn spot(&mut self, cell: &Cell, path: &[Value]) -> Outcome<Spot> {
        let (lent, zero) = (&self.arrays.lent[cell.array], self.code.size(0));
        let whole =
            Spot { shape: lent.cell, leaf: lent.depth, place: zero, offset: lent.cell.is_one_leaf().then_some(zero) };
        path.iter().try_fold(whole, |spot, step| self.descend(spot, *step))
    }

    fn descend(&mut self, mut spot: Spot, step: Value) -> Outcome<Spot> {
        let position = self.position(step);
        let shape = inner(spot.shape, position).map_or_else(|| Val::UNIT.misuse(), Ok)?;
        let earlier = (0..position.unwrap_or(0)).filter_map(|earlier| inner(spot.shape, Some(earlier)));
        match (spot.shape, spot.offset) {
            (Shape::List(..) | Shape::Complex(_), Some(offset)) => {
                let passed = self.code.op_by(Op::Mul, step, shape.words() as i128)?;
                spot.offset = Some(self.code.op(Op::Add, &[offset, passed])?);
            }
            (_, Some(offset)) => {
                spot.offset =
                    Some(self.code.op_by(Op::Add, offset, earlier.map(Shape::words).sum::<usize>() as i128)?)
            }
            (Shape::List(_, length), None) => {
                let length = self.code.size(length);
                spot.place = self.code.stepped(step, length, spot.place)?;
            }
            (Shape::Record(record, _), None) if record.is_enum => return Val::Opaque.misuse(),
            (_, None) => spot.leaf += earlier.map(|shape| shape.fields().len()).sum::<usize>(),
        }
        Ok(Spot { shape, offset: spot.offset.or(shape.is_one_leaf().then(|| self.code.size(0))), ..spot })
    }

    /// The parts of a spot that spans several leaves, or `None` if a nest cannot use its type.
    fn spots_within(&mut self, spot: Spot) -> Outcome<Option<(Compound, Vec<Spot>)>> {
        let (compound, count) = match spot.shape {
            Shape::Tuple(members) => (Compound::Tuple, members.len()),
            Shape::Record(record, contents) if !record.is_enum => {
                (Compound::Struct(record), contents.variants[0].len())
            }
            Shape::List(_, length) if spot.shape.words() > 0 || length == 0 => (Compound::Array, length),
            _ => return Ok(None),
        };
        self.tracks(spot.shape.words())?;
        let part = |position: usize| {
            let step = self.code.size(position);
            self.descend(spot, step)
        };
        Ok(Some((compound, (0..count).map(part).collect::<Outcome<_>>()?)))
    }

    /// The indices of each scalar at a spot in one leaf.
    /// A spot that is too large to track gets one unknown index, which stands for any of its scalars.
    fn elements(&mut self, cell: &Cell, spot: Spot, offset: Value) -> Outcome<Vec<Vec<Value>>> {
        let leaf = &self.arrays.lent[cell.array].leaves[spot.leaf];
        let (parts, words, indices) = (leaf.parts(), leaf.words, cell.indices.as_slice());
        if parts == 1 {
            return Ok(vec![indices.to_vec(); spot.shape.words()]);
        }
        if !self.tracks(spot.shape.words())? {
            return Ok(vec![[indices, &[self.arbitrary(Type::USIZE)]].concat()]);
        }
        let words = self.code.size(words);
        let first = self.code.stepped(offset, words, spot.place)?;
        let element = |part: i128| Ok([indices, &[self.code.op_by(Op::Add, first, part)?]].concat());
        (0..spot.shape.words() as i128).map(element).collect()
    }

    pub(super) fn load(&mut self, cell: &Cell, path: &[Value]) -> Outcome<Val> {
        self.spot(cell, path).and_then(|spot| self.load_at(cell, spot))
    }

    fn load_at(&mut self, cell: &Cell, spot: Spot) -> Outcome<Val> {
        let Some(offset) = spot.offset.filter(|_| spot.shape.words() > 0) else {
            let Some((compound, parts)) = self.spots_within(spot)? else { return Ok(Val::Opaque) };
            return Ok(Val::List(
                compound,
                parts.into_iter().map(|it| self.load_at(cell, it)).collect::<Outcome<_>>()?,
            ));
        };
        let (elements, array) = (self.elements(cell, spot, offset)?, self.array_of([cell.array, spot.leaf]));
        let is_field = self.arrays.lent[cell.array].cell.element().is_none();
        self.build(spot.shape, 0, &mut |this, position, ty| {
            let loaded = this.code.load(array, elements[position.min(elements.len() - 1)].clone(), &cell.site);
            this.arrays.optional_loads.extend(is_field.then_some(loaded));
            this.unpacked(loaded, ty)
        })
    }

    /// Converts a loaded word to the type `ty`, as an enum's leaf holds all its scalars as unsigned integers.
    fn unpacked(&mut self, bits: Value, ty: Type) -> Outcome<Value> {
        match ty {
            _ if self.code.ty(bits) == ty => Ok(bits),
            Type::Bool => self.code.op_by(Op::Ne, bits, 0),
            Type::F32 => {
                let bits = self.code.cast(bits, Type::U32);
                self.code.op(Op::F32FromBits, &[bits])
            }
            Type::F64 => self.code.op(Op::F64FromBits, &[bits]),
            _ => Ok(self.code.cast(bits, ty)),
        }
    }

    pub(super) fn store(&mut self, cell: &Cell, path: &[Value], new: &Val, atomic: Option<Fold>) -> Outcome<()> {
        let lent = &self.arrays.lent[cell.array];
        if !lent.ty.is_writable {
            let name = &lent.name;
            return unsupported(format!("a method writes to `{name}` unannounced: call it on `(&mut {name}[..])`"));
        }
        self.effects.push(Effect::Store(cell.array));
        self.spot(cell, path).and_then(|spot| self.store_at(cell, spot, new, atomic))
    }

    fn store_at(&mut self, cell: &Cell, spot: Spot, new: &Val, atomic: Option<Fold>) -> Outcome<()> {
        if let (Shape::Record(record, _), Some(given)) = (spot.shape, new.record())
            && record != given
            && !self.is_sketching()
        {
            return new.misuse();
        }
        let Some(offset) = spot.offset.filter(|_| spot.shape.words() > 0) else {
            let Some((_, spots)) = self.spots_within(spot)? else { return Val::Opaque.misuse() };
            return spots.into_iter().enumerate().try_for_each(|(position, spot)| {
                let part = if let Val::List(_, parts) = new { parts.get(position) } else { None };
                self.store_at(cell, spot, part.unwrap_or(&Val::Unknown), atomic)
            });
        };
        self.arrays.note_store([cell.array, spot.leaf]);
        let (elements, array) = (self.elements(cell, spot, offset)?, self.array_of([cell.array, spot.leaf]));
        let ty = self.code.nest.element(array);
        let is_packed = matches!(self.arrays.lent[cell.array].leaves[spot.leaf].content, Content::Packed(_));
        let parts = match self.words_of(new, spot.shape) {
            _ if atomic.is_some() && matches!(spot.shape, Shape::Wide(_)) => {
                return unsupported("a 128-bit integer cannot be updated atomically");
            }
            _ if atomic.is_some_and(|fold| fold != Fold::Sum) && matches!(spot.shape, Shape::Complex(_)) => {
                return unsupported("a `Complex` can be updated atomically only by `+=` and `-=`");
            }
            _ if elements.len() < spot.shape.words() => vec![self.arbitrary(ty)],
            Ok(parts) if parts.len() == elements.len() || atomic.is_some() => parts,
            _ => vec![self.typed(&Val::Unknown, ty).or_else(|_| new.misuse())?],
        };
        for (indices, mut part) in elements.into_iter().zip(parts) {
            if is_packed && self.code.ty(part).is_float() {
                part = self.code.op(Op::ToBits, &[part])?;
            }
            let part = self.code.cast(part, ty);
            let store = self.code.effect(Inst::Store(array, indices, part, atomic), ty);
            self.code.blame(store, &cell.site);
        }
        Ok(())
    }

    /// The scalars of a value, with zeros for the variants that an enum does not hold.
    fn words_of(&mut self, value: &Val, shape: Shape) -> Outcome<Vec<Value>> {
        match (value, shape) {
            (Val::Blank(_), _) => self.zeros(shape)?.scalars(),
            (Val::List(..), Shape::Record(record, _)) if value.record() != Some(record) => value.misuse(),
            (Val::List(_, parts), Shape::Record(..) | Shape::Tuple(_) | Shape::List(..)) => {
                let mut words = Vec::new();
                for (position, part) in parts.iter().enumerate() {
                    words.extend(self.words_of(part, inner(shape, Some(position)).unwrap_or(Shape::Opaque))?);
                }
                Ok(words)
            }
            _ if value.record().is_some() => value.misuse(),
            _ => value.scalars(),
        }
    }
}
