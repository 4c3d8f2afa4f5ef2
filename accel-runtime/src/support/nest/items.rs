//! The header of a parallel loop on the host: Rust's iterators again, but so that a chunk can start anywhere.

use std::marker::PhantomData;
use std::ops::Range;

use accel_compiler::plan::MAX_UNCUT_COLUMNS;
use ndarray::iter::{AxisIter, AxisIterMut, ExactChunks, ExactChunksMut, Lanes, LanesMut, Windows};
use ndarray::{ArrayView, ArrayViewMut, Axis, Dimension, NdProducer, RawArrayViewMut, Slice};
use num_traits::{AsPrimitive, clamp_max, clamp_min};

use super::strided::Strided;
use crate::arrays::{Indexable, Offload};
use crate::host::Partials;

/// A sequence that can be read at any position, so that each thread can take positions of its own.
pub trait Items {
    /// What the loop's pattern binds.
    type Item;

    /// The number of items.
    fn count(&self) -> u64;

    /// The item at `position`, which must be less than the count, and be asked for only once.
    fn at(&mut self, position: u64) -> Self::Item;
}

/// The counterpart of `IntoIterator`, for `Items`.
pub trait IntoItems {
    /// The sequence that stands for the iterator.
    type Items: Items;

    /// Makes the sequence, as `into_iter` would make the iterator.
    fn into_items(self) -> Self::Items;
}

impl<A: Items> IntoItems for A {
    type Items = A;

    #[inline(always)]
    fn into_items(self) -> A {
        self
    }
}

/// A range of integers: its start, its end if it has one, and whether the end is included.
#[derive(Clone, Copy)]
pub struct Numbers<I>(pub I, pub Option<I>, pub bool);

impl<I: AsPrimitive<u64> + PartialOrd> Items for Numbers<I>
where
    u64: AsPrimitive<I>,
{
    type Item = I;

    #[inline(always)]
    fn count(&self) -> u64 {
        match *self {
            Numbers(_, None, _) => u64::MAX,
            Numbers(start, Some(end), _) if end < start => 0,
            Numbers(start, Some(end), inclusive) => end.as_().wrapping_sub(start.as_()) + u64::from(inclusive),
        }
    }

    #[inline(always)]
    fn at(&mut self, position: u64) -> I {
        self.0.as_().wrapping_add(position).as_()
    }
}

/// The iterations of a nest's second loop that a chunk runs.
#[inline(always)]
pub fn columns<I: AsPrimitive<i128> + PartialOrd>(all: Range<I>, chunk: &Partials) -> Range<I>
where
    i128: AsPrimitive<I>,
{
    match &chunk.columns {
        // The part is within the loop anyway, but rustc makes better code if it sees that.
        Some(part) if all.end.as_().wrapping_sub(all.start.as_()) > MAX_UNCUT_COLUMNS => {
            clamp_min(part.start.as_(), all.start)..clamp_max(part.end.as_(), all.end)
        }
        _ => all,
    }
}

/// The cells of an array in logical order, as references of the type `R`.
pub struct Elements<T, R> {
    cells: Strided<T>,
    is_contiguous: bool,
    reference: PhantomData<fn() -> R>,
}

/// The chunks or the windows of a slice, as references of the type `R`.
pub struct Pieces<T, R> {
    all: *mut [T],
    size: usize,
    step: usize,
    count: usize,
    reference: PhantomData<fn() -> R>,
}

impl<T, R> Pieces<T, R> {
    fn new(all: *mut [T], size: usize, step: usize, count: impl FnOnce() -> usize) -> Self {
        assert!(size > 0, "a chunk or a window has the size 0");
        Pieces { all, size, step, count: count(), reference: PhantomData }
    }

    pub(super) fn chunks(all: *mut [T], size: usize) -> Self {
        Pieces::new(all, size, size, || all.len().div_ceil(size))
    }

    pub(super) fn exact_chunks(all: *mut [T], size: usize) -> Self {
        Pieces::new(all, size, size, || all.len() / size)
    }

    pub(super) fn windows(all: *mut [T], size: usize) -> Self {
        Pieces::new(all, size, 1, || all.len().saturating_sub(size - 1))
    }
}

/// The chunks along one axis, as views of the type `V`.
pub struct AxisChunks<T, D, V> {
    all: RawArrayViewMut<T, D>,
    axis: Axis,
    size: usize,
    view: PhantomData<fn() -> V>,
}

macro_rules! references {
    ($view:ident, $deref:ident, $axis_chunks:ident $(, $mutable:ident)?) => {
        impl<'a, T: Offload, D: Dimension> IntoItems for $view<'a, T, D> {
            type Items = Elements<T, &'a $($mutable)? T>;

            #[inline(always)]
            fn into_items(self) -> Self::Items {
                let cells = Strided::new(&self.accel_layout(), "", "");
                Elements { is_contiguous: cells.is_contiguous(), cells, reference: PhantomData }
            }
        }

        impl<'a, T> Items for Elements<T, &'a $($mutable)? T> {
            type Item = &'a $($mutable)? T;

            #[inline(always)]
            fn count(&self) -> u64 {
                self.cells.len() as u64
            }

            #[inline(always)]
            fn at(&mut self, position: u64) -> Self::Item {
                // SAFETY: the array is borrowed for the launch, and no other iteration has this position.
                unsafe { &$($mutable)? *self.cells.nth(position as usize, self.is_contiguous) }
            }
        }

        impl<'a, T> Items for Pieces<T, &'a $($mutable)? [T]> {
            type Item = &'a $($mutable)? [T];

            fn count(&self) -> u64 {
                self.count as u64
            }

            #[inline(always)]
            fn at(&mut self, position: u64) -> Self::Item {
                let start = position as usize * self.step;
                let length = self.size.min(self.all.len() - start);
                // SAFETY: the piece lies in a slice that is borrowed for the launch, and only shared pieces overlap.
                unsafe { &$($mutable)? *std::ptr::slice_from_raw_parts_mut(self.all.cast::<T>().add(start), length) }
            }
        }

        /// Yields what ndarray's method of this name would.
        pub fn $axis_chunks<T: Offload, D: Dimension>(all: $view<T, D>, axis: Axis, size: usize) -> AxisChunks<T, D, $view<T, D>> {
            assert!(size > 0, "a chunk has the size 0");
            AxisChunks { all: Strided::new(&all.accel_layout(), "", "").raw_view(), axis, size, view: PhantomData }
        }

        impl<'a, T, D: Dimension> Items for AxisChunks<T, D, $view<'a, T, D>> {
            type Item = $view<'a, T, D>;

            fn count(&self) -> u64 {
                self.all.len_of(self.axis).div_ceil(self.size) as u64
            }

            fn at(&mut self, position: u64) -> Self::Item {
                let start = position as usize * self.size;
                let indices = Slice::from(start..start.saturating_add(self.size).min(self.all.len_of(self.axis)));
                // SAFETY: the array is borrowed for the launch, and no other iteration has this chunk.
                unsafe { self.all.clone().slice_axis_move(self.axis, indices).$deref() }
            }
        }
    };
}

references!(ArrayView, deref_into_view, axis_chunks_iter);
references!(ArrayViewMut, deref_into_view_mut, axis_chunks_iter_mut, mut);

/// The items of one of ndarray's producers in logical order. With `IS_INDEXED`, each is paired with its indices.
pub struct Produced<P: NdProducer, const IS_INDEXED: bool>(P, P::Dim);

impl<P: NdProducer, const IS_INDEXED: bool> Produced<P, IS_INDEXED> {
    #[inline(always)]
    fn item(&self, position: u64) -> (P::Dim, P::Item) {
        let (mut indices, mut rest) = (self.1.clone(), position as usize);
        for axis in (1..indices.ndim()).rev() {
            (indices[axis], rest) = (rest % self.1[axis], rest / self.1[axis]);
        }
        indices.as_array_view_mut().into_iter().take(1).for_each(|first| *first = rest);
        // SAFETY: the indices are in range, and no other iteration has them.
        let item = unsafe { self.0.as_ref(self.0.uget_ptr(&indices)) };
        (indices, item)
    }
}

impl<P: NdProducer> Items for Produced<P, false> {
    type Item = P::Item;

    fn count(&self) -> u64 {
        self.1.size() as u64
    }

    #[inline(always)]
    fn at(&mut self, position: u64) -> P::Item {
        self.item(position).1
    }
}

impl<P: NdProducer> Items for Produced<P, true> {
    type Item = (<P::Dim as Dimension>::Pattern, P::Item);

    fn count(&self) -> u64 {
        self.1.size() as u64
    }

    #[inline(always)]
    fn at(&mut self, position: u64) -> Self::Item {
        let (indices, item) = self.item(position);
        (indices.into_pattern(), item)
    }
}

/// Yields what `indexed_iter` would, or its `_mut` form.
pub fn indexed<P: NdProducer>(view: P) -> Produced<P, true> {
    let shape = view.raw_dim();
    Produced(view, shape)
}

macro_rules! producers {
    ($($producer:ident),*) => {$(
        impl<'a, T, D: Dimension> IntoItems for $producer<'a, T, D> {
            type Items = Produced<Self, false>;

            #[inline(always)]
            fn into_items(self) -> Self::Items {
                let shape = self.raw_dim();
                Produced(self, shape)
            }
        }
    )*};
}

producers!(Lanes, LanesMut, AxisIter, AxisIterMut, Windows, ExactChunks, ExactChunksMut);

macro_rules! adapters {
    ($($name:ident<$($inner:ident),*>($($field:ident: $ty:ty),*) -> $item:ty, $count:expr, |$position:ident| $at:expr;)*) => {$(
        /// Yields what the adapter of `Iterator` that has this name would.
        pub struct $name<$($inner),*>($(pub $ty),*);

        impl<$($inner: Items),*> Items for $name<$($inner),*> {
            type Item = $item;

            #[inline(always)]
            fn count(&self) -> u64 {
                let $name($($field),*) = self;
                $count
            }

            #[inline(always)]
            fn at(&mut self, $position: u64) -> $item {
                let $name($($field),*) = self;
                $at
            }
        }
    )*};
}

adapters! {
    Rev<A>(inner: A) -> A::Item, inner.count(), |position| inner.at(Items::count(inner) - 1 - position);
    Enumerate<A>(inner: A) -> (usize, A::Item), inner.count(), |position| (position as usize, inner.at(position));
    StepBy<A>(inner: A, step: usize) -> A::Item, inner.count().div_ceil(*step as u64), |position| inner.at(position * *step as u64);
    Skip<A>(inner: A, skipped: usize) -> A::Item, inner.count().saturating_sub(*skipped as u64), |position| inner.at(position + *skipped as u64);
    Take<A>(inner: A, _most: usize) -> A::Item, inner.count().min(*_most as u64), |position| inner.at(position);
    Zip<A, B>(first: A, second: B) -> (A::Item, B::Item), first.count().min(second.count()), |position| (first.at(position), second.at(position));
}

/// Yields what `Iterator::copied` or `cloned` would.
pub struct Copied<A>(pub A);

impl<'a, T: Clone + 'a, A: Items<Item = &'a T>> Items for Copied<A> {
    type Item = T;

    #[inline(always)]
    fn count(&self) -> u64 {
        self.0.count()
    }

    #[inline(always)]
    fn at(&mut self, position: u64) -> T {
        self.0.at(position).clone()
    }
}

/// The items that [`map`] yields.
pub struct Map<A, F>(A, F);

/// Yields what `Iterator::map` would.
#[inline(always)]
pub fn map<A: Items, T, F: FnMut(A::Item) -> T>(items: A, function: F) -> Map<A, F> {
    Map(items, function)
}

impl<A: Items, T, F: FnMut(A::Item) -> T> Items for Map<A, F> {
    type Item = T;

    #[inline(always)]
    fn count(&self) -> u64 {
        self.0.count()
    }

    #[inline(always)]
    fn at(&mut self, position: u64) -> T {
        (self.1)(self.0.at(position))
    }
}

/// The items of one chunk.
#[inline(always)]
pub fn chunk<A: Items>(mut items: A, positions: std::ops::Range<u64>) -> impl Iterator<Item = A::Item> {
    positions.map(move |position| items.at(position))
}

/// A chunk of a loop over `a.iter()`. If the loop writes an item, rustc then suggests `iter_mut` as it does for the
/// original, and shows one error.
pub struct Iterated<I>(pub I);

impl<I: Iterator> Iterated<I> {
    /// Returns the chunk's iterator.
    #[inline(always)]
    pub fn iter(self) -> I {
        self.0
    }

    /// Exists only so that rustc can suggest its name.
    pub fn iter_mut(self) -> I {
        self.0
    }
}
