//! Indexes a slice or a `Vec` with a reference to what is selected alone.
//!
//! `Vec`'s own `index_mut` first borrows all the elements, of which other threads are using some.

use std::ops::{
    Bound, Index, IndexMut, Range, RangeBounds, RangeFrom, RangeFull, RangeInclusive, RangeTo, RangeToInclusive,
};
use std::slice::SliceIndex;

use super::strided::Strided;

/// An index or a range.
#[diagnostic::on_unimplemented(message = "a nest cannot index a slice by `{Self}`")]
pub trait Selector<T>: Sized {
    /// What is selected: an element or a slice.
    type Output: ?Sized;

    /// The address of what this selects in `all`, or `None` if that is out of range.
    fn select(&self, all: *mut [T]) -> Option<*mut Self::Output>;

    /// The address of what this selects in `elements`. It panics if that is out of range.
    #[track_caller]
    fn select_in(self, elements: &Strided<T>) -> *mut Self::Output;
}

impl<T> Selector<T> for usize {
    type Output = T;

    #[inline(always)]
    fn select(&self, all: *mut [T]) -> Option<*mut T> {
        (*self < all.len()).then(|| all.cast::<T>().wrapping_add(*self))
    }

    #[inline(always)]
    fn select_in(self, elements: &Strided<T>) -> *mut T {
        elements.element(self)
    }
}

#[inline(always)]
fn part<T>(range: &impl RangeBounds<usize>, all: *mut [T]) -> Option<*mut [T]> {
    let start = if let Bound::Included(start) = range.start_bound() { *start } else { 0 };
    let end = match range.end_bound() {
        Bound::Included(last) => last.checked_add(1)?,
        Bound::Excluded(end) => *end,
        Bound::Unbounded => all.len(),
    };
    (start <= end && end <= all.len())
        .then(|| std::ptr::slice_from_raw_parts_mut(all.cast::<T>().wrapping_add(start), end - start))
}

macro_rules! ranges {
    ($($range:ty),*) => {$(
        impl<T> Selector<T> for $range {
            type Output = [T];

            #[inline(always)]
            fn select(&self, all: *mut [T]) -> Option<*mut [T]> {
                part(self, all)
            }

            #[inline(always)]
            fn select_in(self, elements: &Strided<T>) -> *mut [T] {
                let Some(part) = part(&self, elements.run()) else { elements.refuse(self) };
                part
            }
        }
    )*};
}

ranges!(Range<usize>, RangeFrom<usize>, RangeTo<usize>, RangeInclusive<usize>, RangeToInclusive<usize>, RangeFull);

/// A `Vec` whose indexing borrows only the elements that it selects.
#[repr(transparent)]
pub struct DirectVec<T>(Vec<T>);

impl<T, I: Selector<T> + SliceIndex<[T], Output = <I as Selector<T>>::Output>> Index<I> for DirectVec<T> {
    type Output = <I as Selector<T>>::Output;

    #[inline(always)]
    #[track_caller]
    fn index(&self, index: I) -> &Self::Output {
        let all = std::ptr::slice_from_raw_parts_mut(self.0.as_ptr().cast_mut(), self.0.len());
        // SAFETY: these are elements of the `Vec`, which is borrowed.
        if let Some(selected) = index.select(all) { unsafe { &*selected } } else { &self.0[index] }
    }
}

impl<T, I: Selector<T> + SliceIndex<[T], Output = <I as Selector<T>>::Output>> IndexMut<I> for DirectVec<T> {
    #[inline(always)]
    #[track_caller]
    fn index_mut(&mut self, index: I) -> &mut Self::Output {
        let all = std::ptr::slice_from_raw_parts_mut(self.0.as_mut_ptr(), self.0.len());
        // SAFETY: these are elements of the `Vec`, which is borrowed mutably.
        if let Some(selected) = index.select(all) { unsafe { &mut *selected } } else { &mut self.0[index] }
    }
}

/// A borrow of a field that is about to be indexed.
pub struct Direct<R>(pub R);

impl<'a, T> Direct<&'a Vec<T>> {
    /// The `Vec` as a `DirectVec`, to be indexed.
    #[inline(always)]
    pub fn accel_indexed(self) -> &'a DirectVec<T> {
        // SAFETY: `DirectVec` is a transparent wrapper of `Vec`.
        unsafe { &*std::ptr::from_ref(self.0).cast() }
    }
}

impl<'a, T> Direct<&'a mut Vec<T>> {
    /// The `Vec` as a `DirectVec`, to be indexed mutably.
    #[inline(always)]
    pub fn accel_indexed(self) -> &'a mut DirectVec<T> {
        // SAFETY: `DirectVec` is a transparent wrapper of `Vec`.
        unsafe { &mut *std::ptr::from_mut(self.0).cast() }
    }
}

/// Gives [`Direct`] its `accel_indexed` for a field that is no `Vec`.
pub trait NoVec<R> {
    /// The field itself.
    fn accel_indexed(self) -> R;
}

impl<R> NoVec<R> for Direct<R> {
    #[inline(always)]
    fn accel_indexed(self) -> R {
        self.0
    }
}
