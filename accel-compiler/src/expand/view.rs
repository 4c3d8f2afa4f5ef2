//! A view is an affine map over the indices of an array: a slice, a row, a chunk or a window.

use std::rc::Rc;

use super::cells::Cell;
use super::place::{Intent, Outline, Place, Root};
use super::{Compound, Expander, Outcome, Stop, Val};
use crate::ir::{Op, Type, Value};
use crate::source::{Borrowed, Site};

#[derive(Clone, Debug, PartialEq)]
pub(super) struct View {
    pub(super) base: Base,
    pub(super) is_ndarray: bool,
    /// Whether the view is borrowed mutably, so that its items are too.
    pub(super) is_unique: bool,
    /// Whether the view is all of a slice, a `Vec` or a row of one, to which the host has not taken a reference yet.
    pub(super) is_unborrowed: bool,
    /// The indices in the base of the view's first element.
    pub(super) origin: Vec<Value>,
    pub(super) axes: Vec<Axis>,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Base {
    /// One of the launch's arrays, by its number.
    Array(usize),
    /// A fixed array in a variable or in an element.
    List(Place),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Axis {
    /// The axis of the base that this one runs along.
    pub(super) parent: usize,
    /// How far the base's index moves for each index of this axis. A negative step is a wrapped `usize`.
    pub(super) step: Value,
    /// The axis's length, or `None` if it is all of the base's axis, so that an access checks its index by itself.
    pub(super) extent: Option<Value>,
}

impl View {
    pub(super) fn list(&self) -> Option<&Place> {
        if let Base::List(place) = &self.base { Some(place) } else { None }
    }

    pub(super) fn array(&self) -> Option<usize> {
        if let Base::Array(array) = self.base { Some(array) } else { None }
    }
}

impl From<View> for Val {
    fn from(view: View) -> Val {
        Val::Array(Rc::new(view))
    }
}

impl Expander {
    /// All of one of the launch's arrays.
    pub(super) fn whole(&mut self, array: usize, is_ndarray: bool) -> View {
        let (ty, zero, step) = (self.arrays.lent[array].ty, self.code.size(0), self.code.size(1));
        let axes = Vec::from_iter((0..ty.rank.into()).map(|parent| Axis { parent, step, extent: None }));
        let (origin, is_unique) = (vec![zero; axes.len()], ty.is_writable);
        View { base: Base::Array(array), is_ndarray, is_unique, is_unborrowed: !is_ndarray, origin, axes }
    }

    /// A view of the array or the fixed array in a place.
    pub(super) fn view_of(&mut self, place: &Place) -> Outcome<View> {
        let length = match self.outline(place) {
            Outline::Array(view) => return Ok(View::clone(&view)),
            Outline::List(Compound::Array, length) => Err(length),
            Outline::Row(length) => Ok(length),
            _ => match self.read(place)? {
                Val::Array(view) => return Ok(View::clone(&view)),
                other => return other.misuse(),
            },
        };
        let [zero, step] = [0, 1].map(|size| self.code.size(size));
        let extent = Some(length.unwrap_or_else(|known| self.code.size(known)));
        let (base, origin, axes) = (Base::List(place.clone()), vec![zero], vec![Axis { parent: 0, step, extent }]);
        Ok(View { base, is_ndarray: false, is_unique: true, is_unborrowed: false, origin, axes })
    }

    /// A shared borrow of a view. One of a fixed array copies the values, as the array's variable may end first.
    pub(super) fn frozen(&mut self, mut view: View) -> Outcome<View> {
        if let Base::List(place) = &view.base {
            view.base = Base::List(self.read(place)?.into());
        }
        Ok(View { is_unique: false, ..view })
    }

    pub(super) fn extent(&mut self, view: &View, axis: usize) -> Value {
        match (view.axes[axis], &view.base) {
            (Axis { extent: None, parent, .. }, Base::Array(array)) => self.whole_extent(*array, parent),
            (Axis { extent, .. }, _) => extent.expect("a fixed array has its length"),
        }
    }

    pub(super) fn extents(&mut self, view: &View) -> Vec<Value> {
        (0..view.axes.len()).map(|axis| self.extent(view, axis)).collect()
    }

    pub(super) fn product(&mut self, extents: &[Value]) -> Outcome<Value> {
        let Some((first, others)) = extents.split_first() else { return Ok(self.code.size(1)) };
        others.iter().try_fold(*first, |product, extent| self.code.op(Op::Mul, &[product, *extent]))
    }

    pub(super) fn require_index(&mut self, view: &View, axis: usize, index: Value, origin: &Site) -> Outcome<()> {
        let extent = self.extent(view, axis);
        self.code.bound(index, Op::Lt, extent, origin)
    }

    /// Removes an axis, at an index that is in range or that an access will check.
    pub(super) fn fix(&mut self, view: &mut View, axis: usize, index: Value) -> Outcome<()> {
        let Axis { parent, step, extent } = view.axes.remove(axis);
        view.origin[parent] = self.code.stepped(view.origin[parent], step, index)?;
        if let (Base::Array(array), Some(_)) = (&view.base, extent) {
            let whole = self.whole_extent(*array, parent);
            self.code.assume(view.origin[parent], Op::Lt, whole)?;
        }
        Ok(())
    }

    /// Narrows an axis to `length` indices from `start`, which must be in range.
    pub(super) fn narrow(&mut self, view: &mut View, axis: usize, start: Value, length: Value) -> Outcome<()> {
        let Axis { parent, step, .. } = view.axes[axis];
        view.origin[parent] = self.code.stepped(view.origin[parent], step, start)?;
        (view.axes[axis].extent, view.is_unborrowed) = (Some(length), false);
        Ok(())
    }

    /// The index on each axis of `view`, from a number, or from a tuple or an array of them.
    pub(super) fn indices(&mut self, index: Val, view: &View) -> Outcome<Vec<Value>> {
        let indices = match index {
            Val::List(Compound::Tuple | Compound::Array, indices) => indices,
            single => vec![single],
        };
        let indices = indices.iter().map(|index| self.typed(index, Type::USIZE)).collect::<Outcome<Vec<_>>>()?;
        match indices.len() == view.axes.len() {
            true => Ok(indices),
            false if self.is_sketching() && !view.is_unborrowed && !view.is_ndarray => Val::Unknown.misuse(),
            false => Err(Stop::WrongRank),
        }
    }

    /// What `view[index]` denotes.
    pub(super) fn element_or_slice(
        &mut self,
        view: &View,
        index: Val,
        (borrowed, intent): (Borrowed, Intent),
        origin: &Site,
    ) -> Outcome<Place> {
        if borrowed == Borrowed::Whole {
            self.note_borrow_of_all(view, intent)?;
        }
        if let Val::List(Compound::Range(inclusive), ends) = &index {
            return self.slice(view, (ends, *inclusive), intent, origin).map(Place::from);
        }
        let indices = self.indices(index, view)?;
        let has_rows = view.array().is_some_and(|array| self.row_depth(array, view).is_some());
        for (axis, index) in indices.iter().enumerate() {
            if view.axes[axis].extent.is_some() || has_rows {
                self.require_index(view, axis, *index, origin)?;
            }
        }
        let element = self.element(view, &indices, origin)?;
        if borrowed != Borrowed::Field {
            self.note_borrow_of_element(&element, intent)?;
        }
        Ok(element)
    }

    /// How many inner `Vec`s deep a view is in its array, if its elements are `Vec`s too.
    fn row_depth(&self, array: usize, view: &View) -> Option<usize> {
        let lent = &self.arrays.lent[array];
        Some(view.origin.len() - usize::from(lent.ty.rank)).filter(|depth| *depth < lent.depth)
    }

    /// The place of an element. The indices must be in range, except on whole axes, where the access checks them.
    pub(super) fn element(&mut self, view: &View, indices: &[Value], origin: &Site) -> Outcome<Place> {
        let mut point = view.clone();
        indices.iter().try_for_each(|index| self.fix(&mut point, 0, *index))?;
        let array = match &point.base {
            Base::List(place) => return Ok(place.clone().then(point.origin[0])),
            Base::Array(array) => *array,
        };
        let Some(depth) = self.row_depth(array, view) else {
            return Ok(Root::Cell(Cell { array, indices: point.origin, site: origin.clone() }).into());
        };
        let extent = self.arrays.lent[array].ty.is_ragged[depth].then(|| {
            let lengths = self.array_of([array, depth]);
            self.code.load(lengths, point.origin.clone(), origin)
        });
        point.axes.push(Axis { parent: point.origin.len(), step: self.code.size(1), extent });
        point.origin.push(self.code.size(0));
        Ok(Val::from(View { is_ndarray: false, is_unborrowed: true, ..point }).into())
    }

    /// What an iterator or `get` gives for an element.
    pub(super) fn item_at(&mut self, view: &View, indices: &[Value], origin: &Site) -> Outcome<Val> {
        let element = self.element(view, indices, origin)?;
        self.note_borrow_of_element(&element, if view.is_unique { Intent::Write } else { Intent::Read })?;
        match element.root {
            Root::Cell(_) | Root::Slot(_) if view.is_unique => Ok(Val::Ref(element.into())),
            _ if view.is_unique && view.list().is_some() => self.reference_to(element),
            _ => self.read(&element),
        }
    }
}
