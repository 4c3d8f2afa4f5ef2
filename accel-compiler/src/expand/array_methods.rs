//! The methods of slices and of ndarray's arrays: sizes, elements, views, and the iterators over their parts.

use super::items::{Cut, Items};
use super::place::{Intent, Place};
use super::sequence::Sequence;
use super::view::View;
use super::{Compound, Expander, Outcome, Stop, Val, unsupported};
use crate::ir::{Op, Type, Value};
use crate::source::{Expr, MethodCall, Site};

impl Expander {
    pub(super) fn array_method(
        &mut self,
        whole: &Expr,
        call: &MethodCall,
        receiver: (&Place, Intent),
        site: &Site,
    ) -> Outcome<Val> {
        let (place, intent) = receiver;
        let (mut view, arguments) = (self.view_of(place)?, self.all(&call.arguments)?);
        let name = call.name.strip_suffix("_mut").unwrap_or(&call.name);
        if let Some(size) = self.measure(name, &view, &arguments)? {
            return Ok(size);
        }
        if !call.is_direct {
            self.note_borrow_of_all(&view, intent)?;
        }
        view.is_unborrowed = false;
        if intent == Intent::Read {
            view = self.frozen(view)?;
        } else if self.is_sketching() && self.loops > 0 && matches!(call.receiver, Expr::Input(_)) && name == call.name
        {
            return unsupported("the method may be the user's own");
        }
        let last = view.axes.len().saturating_sub(1);
        let lanes = |along: usize| (0..=last).filter(move |axis| *axis != along).map(|axis| (axis, Cut::Index));
        let cuts: Vec<(usize, Cut)> = match (name, arguments.as_slice()) {
            ("view" | "as_slice" | "as_mut_slice", []) => return Ok(view.into()),
            ("t", []) => return Ok(View { axes: view.axes.iter().rev().copied().collect(), ..view }.into()),
            ("row", [index]) => return self.index_axis(view, 0, index, site),
            ("column", [index]) => return self.index_axis(view, 1, index, site),
            ("index_axis", [axis, index]) => {
                return self.axis(axis, &view).and_then(|it| self.index_axis(view, it, index, site));
            }
            ("slice", [Val::List(Compound::Array, selections)]) => {
                return self.sliced(view, selections, site).map(Val::from);
            }
            ("split_at", [middle]) => return self.split_at(&view, middle, intent, site),
            ("get", [index]) => return self.get(&view, index.clone(), intent, site),
            ("get_unchecked" | "uget", [index]) => {
                let element =
                    self.element_or_slice(&view, index.clone(), (crate::source::Borrowed::Selected, intent), site)?;
                return if intent == Intent::Read { self.read(&element) } else { self.reference_to(element) };
            }
            ("first" | "last", []) => return self.end_of(&view, name == "last", site),
            ("swap", [a, b]) => return self.swap(&view, [a, b], site),
            ("iter", []) => return self.cells(view, site).and_then(|cells| self.linear(cells)).map(Val::from),
            ("indexed_iter", []) => {
                return self.cells(view, site).and_then(|it| self.linear(it.indexed(false))).map(Val::from);
            }
            ("contains", [wanted]) => return self.contains(whole, view, wanted, site),
            ("rows", []) => lanes(last).collect(),
            ("columns", []) => lanes(0).collect(),
            ("lanes", [axis]) => lanes(self.axis(axis, &view)?).collect(),
            ("outer_iter", []) => vec![(0, Cut::Index)],
            ("axis_iter", [axis]) => vec![(self.axis(axis, &view)?, Cut::Index)],
            ("axis_chunks_iter", [axis, size]) => vec![(self.axis(axis, &view)?, Cut::Chunk(self.width(size, site)?))],
            ("chunks", [size]) => vec![(0, Cut::Chunk(self.width(size, site)?))],
            ("chunks_exact" | "exact_chunks" | "windows", [sizes]) => {
                let cut = if name == "windows" { Cut::Window } else { Cut::ExactChunk };
                let sizes = self.indices(sizes.clone(), &view)?.into_iter();
                sizes
                    .map(|size| self.width(&size.into(), site).map(cut))
                    .collect::<Outcome<Vec<_>>>()?
                    .into_iter()
                    .enumerate()
                    .collect()
            }
            _ => return self.elementwise_method(whole, name, view, &arguments, site),
        };
        let extents = cuts.iter().map(|(axis, cut)| {
            let extent = self.extent(&view, *axis);
            self.count_of(*cut, extent)
        });
        let extents = extents.collect::<Outcome<_>>()?;
        self.note_items_of(&view);
        Ok(Sequence::new(extents, vec![view.clone().into()], Items::Views(view, cuts)).into())
    }

    fn measure(&mut self, name: &str, view: &View, arguments: &[Val]) -> Outcome<Option<Val>> {
        let small = view.array().map_or([0; 2], |array| self.arrays.lent[array].ty.small_extents);
        let extent = |this: &mut Self, axis: usize| match small.get(view.axes[axis].parent) {
            Some(&known @ 1..) if view.axes[axis].extent.is_none() => this.code.size(known.into()),
            _ => this.extent(view, axis),
        };
        let extents = |this: &mut Self| Vec::from_iter((0..view.axes.len()).map(|axis| extent(this, axis)));
        Ok(Some(match (name, view.axes.len()) {
            ("len", _) | ("dim", 1) => {
                let extents = extents(self);
                self.product(&extents)?.into()
            }
            ("is_empty", _) => {
                let extents = extents(self);
                self.product(&extents).and_then(|length| self.code.op_by(Op::Eq, length, 0))?.into()
            }
            ("nrows" | "ncols", 2) => extent(self, usize::from(name == "ncols")).into(),
            ("nrows" | "ncols", _) => {
                return unsupported("it asks for the rows or the columns of what is not a matrix");
            }
            ("dim", _) => Val::tuple(extents(self)),
            ("shape", _) => Val::List(Compound::Array, extents(self).into_iter().map(Val::from).collect()),
            ("len_of", rank) => {
                let (all, axis) = (Val::tuple(extents(self)), self.part(&arguments[0], &[])?.scalars()?[0]);
                let rank = self.code.size(rank);
                self.code.bound(axis, Op::Lt, rank, &Site::named("its shape"))?;
                self.part(&all, &[axis])?
            }
            _ => return Ok(None),
        }))
    }

    /// The number in an `Axis`, which must be a constant and name an axis of `view`.
    fn axis(&mut self, axis: &Val, view: &View) -> Outcome<usize> {
        match self.code.known(axis.scalars()?[0]) {
            Some(axis) if (axis as usize) < view.axes.len() => Ok(axis as usize),
            Some(_) if !self.is_sketching() => Err(Stop::WrongRank),
            _ => unsupported("the number in an `Axis` must be a constant"),
        }
    }

    fn width(&mut self, size: &Val, site: &Site) -> Outcome<Value> {
        let size = self.typed(size, Type::USIZE)?;
        let is_positive = self.code.op_by(Op::Gt, size, 0)?;
        self.code.require(
            is_positive,
            &[],
            &Site { name: "a chunk or a window has the size 0".to_owned(), ..site.clone() },
        );
        Ok(size)
    }

    fn index_axis(&mut self, mut view: View, axis: usize, index: &Val, site: &Site) -> Outcome<Val> {
        if axis >= view.axes.len() || self.is_sketching() && view.axes.len() == 1 {
            return Val::Unknown.misuse();
        }
        let index = self.typed(index, Type::USIZE)?;
        self.require_index(&view, axis, index, site)?;
        self.fix(&mut view, axis, index).map(|()| view.into())
    }

    fn split_at(&mut self, view: &View, middle: &Val, intent: Intent, site: &Site) -> Outcome<Val> {
        let (start, middle, end) = (self.code.size(0), self.typed(middle, Type::USIZE)?, self.extent(view, 0));
        self.code.bound(middle, Op::Le, end, site)?;
        Ok(Val::tuple([
            self.part_of_slice(view, [start, middle], intent)?,
            self.part_of_slice(view, [middle, end], intent)?,
        ]))
    }

    fn get(&mut self, view: &View, index: Val, intent: Intent, site: &Site) -> Outcome<Val> {
        let extents = self.extents(view);
        if let Val::List(Compound::Range(inclusive), ends) = &index {
            let [start, last] = self.limits((ends, *inclusive), extents[0])?;
            let end = self.code.op_by(Op::Add, last, (*inclusive).into())?;
            let fits = self.code.op(if *inclusive { Op::Lt } else { Op::Le }, &[last, extents[0]])?;
            let is_ordered = self.code.op(Op::Le, &[start, end])?;
            let is_inside = self.code.logic(Op::And, fits, is_ordered)?;
            return self.some_if(is_inside, &mut |this| this.part_of_slice(view, [start, end], intent));
        }
        let (indices, mut is_inside) = (self.indices(index, view)?, self.code.truth(true));
        for (index, extent) in indices.iter().zip(extents) {
            is_inside =
                self.code.op(Op::Lt, &[*index, extent]).and_then(|fits| self.code.logic(Op::And, is_inside, fits))?;
        }
        self.some_if(is_inside, &mut |this| this.item_at(view, &indices, site))
    }

    fn end_of(&mut self, view: &View, is_last: bool, site: &Site) -> Outcome<Val> {
        let (extents, mut has_any) = (self.extents(view), self.code.truth(true));
        for extent in &extents {
            has_any = self.code.op_by(Op::Gt, *extent, 0).and_then(|it| self.code.logic(Op::And, has_any, it))?;
        }
        self.some_if(has_any, &mut |this| {
            let index =
                |extent: &Value| if is_last { this.code.op_by(Op::Sub, *extent, 1) } else { Ok(this.code.size(0)) };
            let indices = extents.iter().map(index).collect::<Outcome<Vec<_>>>()?;
            this.item_at(view, &indices, site)
        })
    }

    fn swap(&mut self, view: &View, indices: [&Val; 2], site: &Site) -> Outcome<Val> {
        let how = (crate::source::Borrowed::Selected, Intent::Write);
        let [a, b] = indices.map(|index| self.element_or_slice(view, index.clone(), how, site));
        let (a, b) = (a?, b?);
        let (first, second) = (self.read(&a)?, self.read(&b)?);
        self.write(&a, &second, None).and_then(|()| self.write(&b, &first, None)).map(|()| Val::UNIT)
    }
}
