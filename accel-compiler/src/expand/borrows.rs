//! Follows the references that the host path forms to arrays that the nest writes.
//!
//! The host runs the user's own code, in which `&p[j]` covers every field, and a `Vec`'s `index` all of its elements.
//! A second expansion shows each such reference as accesses, and the host uses all cores only if those are independent too.

use super::place::{Intent, Place, Root};
use super::view::View;
use super::{Expander, Outcome};
use crate::ir::{Cover, Inst, Type, Value};
use crate::source::Site;

impl Expander {
    /// The written leaves of an array that iterations may share.
    fn contested_leaves(&self, array: usize) -> Vec<usize> {
        let leaves = self.arrays.written.range([array, 0]..[array + 1, 0]).map(|[_, leaf]| *leaf);
        if self.arrays.lent[array].is_exclusive || self.code.nest.serial { Vec::new() } else { leaves.collect() }
    }

    /// Notes that the host calls a method of `view`, which borrows all its elements unless they are borrowed already.
    pub(super) fn note_borrow_of_all(&mut self, view: &View, intent: Intent) -> Outcome<()> {
        self.note_slice_of(view);
        if view.is_unborrowed { self.note_borrow(view, intent) } else { Ok(()) }
    }

    /// Notes that the host borrows some elements of `view`, unless it has a reference to all of them already.
    pub(super) fn note_slice_of(&mut self, view: &View) {
        self.code.nest.notes.slices.note(view.array().filter(|_| view.is_unborrowed && self.loops > 0), Cover::All);
    }

    /// Notes that the outermost loop cuts `view` into chunks, or into windows of a `size`.
    pub(super) fn note_pieces_of(&mut self, view: &View, size: Option<Value>) {
        let size = size.map_or(Some(0), |size| self.code.known(size));
        let cover = size.map_or(Cover::All, |size| Cover::Piece(size as u64));
        self.code.nest.notes.slices.note(view.array().filter(|_| !view.is_ndarray), cover);
    }

    /// Notes that the host takes a reference to the slice `view`, which counts as an access to each element.
    pub(super) fn note_borrow(&mut self, view: &View, intent: Intent) -> Outcome<()> {
        let Some(array) = view.array().filter(|array| !self.contested_leaves(*array).is_empty()) else { return Ok(()) };
        self.code.nest.notes.has_wide_borrows = true;
        if !self.arrays.shows_borrows || self.loops == 0 {
            return Ok(());
        }
        let bounds = [self.code.size(0), self.extent(view, 0)];
        self.counted_loop(bounds, false, &[], &[], |this, index| {
            let mut point = view.clone();
            this.fix(&mut point, 0, index)?;
            // A reference to a row's `Vec` conflicts with another just as one to its first element would.
            let rank = usize::from(this.arrays.lent[array].ty.rank) + this.arrays.lent[array].depth;
            point.origin.resize(rank, this.code.size(0));
            this.touch(array, &point.origin, intent);
            Ok(())
        })
    }

    /// Notes that the host takes a reference to an element, which counts as an access to each field.
    pub(super) fn note_borrow_of_element(&mut self, element: &Place, intent: Intent) -> Outcome<()> {
        let Root::Cell(cell) = &element.root else { return Ok(()) };
        let lent = &self.arrays.lent[cell.array];
        if element.path.is_empty()
            && lent.leaves.len() > lent.depth + 1
            && !self.contested_leaves(cell.array).is_empty()
        {
            self.code.nest.notes.has_wide_borrows = true;
            if self.arrays.shows_borrows {
                self.touch(cell.array, &cell.indices, intent);
            }
        }
        Ok(())
    }

    /// Appends the accesses that stand for a reference to an element.
    /// A mutable reference also conflicts with reads of the fields that nothing writes.
    fn touch(&mut self, array: usize, indices: &[Value], intent: Intent) {
        let lent = &self.arrays.lent[array];
        let origin = Site::named(&lent.name);
        let leaves = match intent {
            Intent::Read => self.contested_leaves(array),
            Intent::Write => (lent.depth..lent.leaves.len()).collect(),
        };
        for leaf in leaves {
            self.arrays.note_store([array, leaf]);
            let id = self.array_of([array, leaf]);
            let part = (self.code.nest.arrays[id.0].parts > 1).then(|| self.arbitrary(Type::USIZE));
            let (indices, ty) = (indices.iter().copied().chain(part).collect(), self.code.nest.element(id));
            let inst = match intent {
                Intent::Read => Inst::Load(id, indices),
                Intent::Write => Inst::Store(id, indices, self.arbitrary(ty), None),
            };
            let access = self.code.effect(inst, ty);
            self.code.blame(access, &origin);
        }
    }
}
