//! The one description of how an access moves with the parallel loops. Every schedule reads its offsets here.
//!
//! Its numbers are [`Poly`]s of a launch's scalars until a plan [binds](AccessMap::bind) them to integers.

use super::{Linear, MAX_LEVELS, Poly};
use crate::ir::{ArrayId, Value};

/// A step or an offset, which may have a part that only a launch knows.
pub(crate) trait Coefficient: Clone + Default + Ord {
    fn constant_part(&self) -> i128;

    fn without_constant(&self) -> Self;

    fn is(&self, constant: i128) -> bool {
        self.constant_part() == constant && self.without_constant() == Self::default()
    }
}

impl Coefficient for Poly {
    fn constant_part(&self) -> i128 {
        Poly::constant_part(self)
    }

    fn without_constant(&self) -> Poly {
        Poly::without_constant(self)
    }
}

impl Coefficient for i128 {
    fn constant_part(&self) -> i128 {
        *self
    }

    fn without_constant(&self) -> i128 {
        0
    }
}

/// The index on one axis: `offset`, plus each level's variable times its step.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Subscript<C> {
    pub(crate) steps: [C; MAX_LEVELS],
    pub(crate) offset: C,
}

/// How a subscript changes from one iteration to another.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Motion {
    Fixed,
    /// The subscript is the variable of this level, plus an offset.
    Unit(usize),
    /// The subscript has a step other than 1, or follows several levels.
    Strided,
}

impl<C: Coefficient> Subscript<C> {
    pub(crate) fn motion(&self) -> Motion {
        let mut moving = self.steps.iter().enumerate().filter(|(_, step)| !step.is(0));
        match (moving.next(), moving.next()) {
            (None, _) => Motion::Fixed,
            (Some((level, step)), None) if step.is(1) => Motion::Unit(level),
            _ => Motion::Strided,
        }
    }

    /// Splits off the constant part of the offset. Subscripts that are a constant distance apart share the rest.
    pub(crate) fn split(&self) -> (Subscript<C>, i128) {
        (Subscript { steps: self.steps.clone(), offset: self.offset.without_constant() }, self.offset.constant_part())
    }

    /// How far this subscript is past `other`, if that is the same constant in every iteration.
    pub(crate) fn distance_from(&self, other: &Subscript<C>) -> Option<i128> {
        let [(own_base, own), (other_base, other)] = [self, other].map(Subscript::split);
        (own_base == other_base).then(|| own - other)
    }
}

impl Subscript<i128> {
    /// `self + factor * other`.
    pub(crate) fn plus(&self, factor: i128, other: &Subscript<i128>) -> Option<Subscript<i128>> {
        let mut sum = self.clone();
        for (own, other) in sum.steps.iter_mut().zip(other.steps).chain([(&mut sum.offset, other.offset)]) {
            *own = own.checked_add(other.checked_mul(factor)?)?;
        }
        Some(sum)
    }
}

/// A term of an index that is computed from the levels' variables but is not affine in them, such as `(i + 1) % n`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Bend {
    pub(crate) axis: usize,
    pub(crate) value: Value,
    /// What the value is multiplied by.
    pub(crate) step: Poly,
}

/// The element of an array that each iteration reads or writes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct AccessMap<C> {
    pub(crate) array: ArrayId,
    /// The index on each axis.
    pub(crate) subscripts: Vec<Subscript<C>>,
}

impl<C: Coefficient> AccessMap<C> {
    pub(crate) fn uses(&self, level: usize) -> bool {
        self.subscripts.iter().any(|subscript| !subscript.steps[level].is(0))
    }

    /// The axis that `level` walks one element at a time, if it appears on no other.
    pub(crate) fn unit_axis(&self, level: usize) -> Option<usize> {
        let mut axes = (0..self.subscripts.len()).filter(|axis| !self.subscripts[*axis].steps[level].is(0));
        axes.next().filter(|axis| self.subscripts[*axis].steps[level].is(1) && axes.next().is_none())
    }
}

impl AccessMap<Poly> {
    /// `None` unless each index is affine in the variables of `levels`.
    pub(super) fn new(array: ArrayId, indices: &[&Linear], levels: &[Value]) -> Option<AccessMap<Poly>> {
        let subscript = |form: &&Linear| {
            let mut subscript = Subscript { offset: form.offset.clone(), ..Subscript::default() };
            for (atom, step) in &form.terms {
                subscript.steps[levels.iter().position(|level| level == atom)?] = step.clone();
            }
            Some(subscript)
        };
        Some(AccessMap { array, subscripts: indices.iter().map(subscript).collect::<Option<_>>()? })
    }

    /// The map in one launch, unless `value` does not know one of its coefficients.
    pub(crate) fn bind(&self, value: impl Fn(&Poly) -> Option<i128>) -> Option<AccessMap<i128>> {
        let subscript = |Subscript { steps, offset }: &Subscript<Poly>| {
            let mut bound = Subscript { offset: value(offset)?, ..Subscript::default() };
            for (known, step) in bound.steps.iter_mut().zip(steps) {
                *known = value(step)?;
            }
            Some(bound)
        };
        Some(AccessMap { array: self.array, subscripts: self.subscripts.iter().map(subscript).collect::<Option<_>>()? })
    }
}
