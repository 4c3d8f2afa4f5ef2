//! The header of a parallel loop on the host: Rust's iterators again, but so that a chunk can start anywhere.

use std::marker::PhantomData;

use num_traits::AsPrimitive;

use super::view::View;

/// A sequence of which each thread takes other positions.
pub trait Items: Sync {
    /// What the loop's pattern binds.
    type Item;

    /// How many there are.
    fn count(&self) -> u64;

    /// `position` is less than the count, and is asked for only once.
    fn at(&self, position: u64) -> Self::Item;
}

/// A start, a bound if there is one, and whether that is included.
pub struct Numbers<I>(pub I, pub Option<I>, pub bool);

impl<I: AsPrimitive<u64> + PartialOrd + Sync> Items for Numbers<I>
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
    fn at(&self, position: u64) -> I {
        self.0.as_().wrapping_add(position).as_()
    }
}

/// The cells of an array in logical order, as references of the type `R`.
pub struct Elements<T, R> {
    view: View<T>,
    is_contiguous: bool,
    reference: PhantomData<fn() -> R>,
}

impl<T> View<T> {
    /// Yields what the array's `iter` would.
    pub fn elements<'a>(self) -> Elements<T, &'a T> {
        Elements { is_contiguous: self.is_contiguous(), view: self, reference: PhantomData }
    }

    /// Yields what the array's `iter_mut` would.
    pub fn elements_mut<'a>(self) -> Elements<T, &'a mut T> {
        Elements { is_contiguous: self.is_contiguous(), view: self, reference: PhantomData }
    }
}

macro_rules! elements {
    ($($mutable:ident)?) => {
        impl<'a, T: Sync> Items for Elements<T, &'a $($mutable)? T> {
            type Item = &'a $($mutable)? T;

            #[inline(always)]
            fn count(&self) -> u64 {
                self.view.len() as u64
            }

            #[inline(always)]
            fn at(&self, position: u64) -> Self::Item {
                // SAFETY: the array is borrowed for the launch, and no other iteration has this position.
                unsafe { &$($mutable)? *self.view.nth(position as usize, self.is_contiguous) }
            }
        }
    };
}

elements!();
elements!(mut);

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
            fn at(&self, $position: u64) -> $item {
                let $name($($field),*) = self;
                $at
            }
        }
    )*};
}

adapters! {
    Rev<A>(inner: A) -> A::Item, inner.count(), |position| inner.at(inner.count() - 1 - position);
    Enumerate<A>(inner: A) -> (usize, A::Item), inner.count(), |position| (position as usize, inner.at(position));
    StepBy<A>(inner: A, step: usize) -> A::Item, inner.count().div_ceil(*step as u64), |position| inner.at(position * *step as u64);
    Skip<A>(inner: A, skipped: usize) -> A::Item, inner.count().saturating_sub(*skipped as u64), |position| inner.at(position + *skipped as u64);
    Take<A>(inner: A, _most: usize) -> A::Item, inner.count().min(*_most as u64), |position| inner.at(position);
    Zip<A, B>(first: A, second: B) -> (A::Item, B::Item), first.count().min(second.count()), |position| (first.at(position), second.at(position));
}

/// Yields what `Iterator::copied` would.
pub struct Copied<A>(pub A);

impl<'a, T: Copy + 'a, A: Items<Item = &'a T>> Items for Copied<A> {
    type Item = T;

    #[inline(always)]
    fn count(&self) -> u64 {
        self.0.count()
    }

    #[inline(always)]
    fn at(&self, position: u64) -> T {
        *self.0.at(position)
    }
}

/// The items of one chunk.
#[inline(always)]
pub fn chunk<A: Items>(items: A, positions: std::ops::Range<u64>) -> impl Iterator<Item = A::Item> {
    positions.map(move |position| items.at(position))
}
