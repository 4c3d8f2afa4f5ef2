//! The host uses of a mapped array that move less than all of it.

use super::Handle;
use super::select::Selection;
use crate::arrays::{IndexableMut, flat_bytes};
use crate::layout::Layout;
use crate::owner::Owner;

/// How host code reaches a section of an array.
#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// The code has an index or a range in brackets.
    Index,
    /// The code calls a method of ndarray's, whose argument starts at this axis. On any other array, a method of that
    /// name is the user's.
    Method(usize),
}

impl Handle<'_> {
    /// The host is about to read what `selection` picks, or else anything, and perhaps to change it.
    #[inline]
    #[track_caller]
    pub fn before_section(&self, access: Access, selection: Option<&dyn Selection>, may_write: bool) {
        let section = || {
            let layout = self.owner().layout()?;
            let first_axis = match access {
                Access::Index => 0,
                Access::Method(axis) => layout.is_ndarray.then_some(axis)?,
            };
            let picked = selection?.of(layout.shape().get(first_axis..)?);
            let axes = (first_axis..layout.shape().len()).zip(picked.ranges());
            Some(axes.fold(layout.whole(), |section, (axis, range)| section.with(axis, range)))
        };
        if !may_write || self.borrows_array {
            self.owner().before_read(section);
        } else {
            self.before_index_mut(selection.is_some() || access != Access::Index);
            self.owner().before_write(section);
        }
    }

    /// The host is about to write through an index. If its type is not known, the user's `IndexMut` may grow the array.
    #[inline(always)]
    #[track_caller]
    pub fn before_index_mut(&self, is_known: bool) {
        if !is_known {
            self.release();
        }
    }
}

/// What `fill`, `assign` or `copy_from_slice` is called on.
pub struct Overwritten<'a, A: ?Sized>(pub &'a mut A);

impl<A: IndexableMut + ?Sized> Overwritten<'_, A> {
    /// Does `array.fill(value)` on the device, or else returns false with the host ready for it.
    ///
    /// It takes any value, so that one of a wrong type is the error of the call itself.
    #[track_caller]
    pub fn accel_fill<V>(self, handle: &Handle<'_>, value: &V) -> bool {
        let (layout, array) = self.0.accel_written();
        let owner = handle.owner_for(&layout, array.accel_owner());
        if typeid::of::<V>() != typeid::of::<A::Element>() {
            owner.before_write(|| None);
            return false;
        }
        // SAFETY: `V` is the element type, except perhaps for lifetimes, and only the value's bytes are read.
        owner.fill(&layout, flat_bytes(unsafe { &*std::ptr::from_ref(value).cast::<A::Element>() }))
    }

    /// Does `assign`, or `copy_from_slice` if not `is_ndarray`, on the device, or else readies the host and
    /// returns false.
    #[track_caller]
    pub fn accel_assign(
        self,
        handle: &Handle<'_>,
        source: Option<(Layout, Option<&Owner>)>,
        source_handle: Option<&Handle<'_>>,
        is_ndarray: bool,
    ) -> bool {
        let (layout, array) = self.0.accel_written();
        let owner = handle.owner_for(&layout, array.accel_owner());
        let source_owner = source.and_then(|(_, owner)| owner).or(source_handle.map(Handle::owner));
        if layout.is_ndarray != is_ndarray {
            // The array has no such method, so it is the user's.
            [owner].into_iter().chain(source_owner).for_each(Owner::release);
            [handle].into_iter().chain(source_handle).for_each(Handle::release);
            return false;
        }
        if let (Some((source_layout, _)), Some(source_owner)) = (&source, source_owner)
            && owner.assign(&layout, source_owner, source_layout)
        {
            return true;
        }
        source_owner.into_iter().for_each(|source_owner| source_owner.before_read(|| None));
        // A mismatch panics before anything is written, so the old values must survive it.
        match source {
            Some((source_layout, _)) if source_layout.fits(&layout) => owner.before_overwrite(),
            _ => owner.before_write(|| None),
        }
        false
    }
}

/// Gives [`Overwritten`] its methods for a struct, whose `fill` or `assign` is the user's own.
pub trait NoOverwrite: Sized {
    /// Returns false, so that the struct's own `fill` runs.
    fn accel_fill<T>(self, _handle: &Handle<'_>, _value: &T) -> bool {
        false
    }

    /// Returns false, so that the struct's own `assign` or `copy_from_slice` runs.
    fn accel_assign<S>(
        self,
        _handle: &Handle<'_>,
        _source: S,
        _source_handle: Option<&Handle<'_>>,
        _is_ndarray: bool,
    ) -> bool {
        false
    }
}

impl<A: ?Sized> NoOverwrite for Overwritten<'_, A> {}
