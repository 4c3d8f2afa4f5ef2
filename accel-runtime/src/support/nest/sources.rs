//! The arrays in the header of a parallel loop, as the host's copy of the header has them.
//!
//! That copy makes the same calls as the header. It makes them on ndarray's views, which hold raw pointers, and on a
//! [`Run`] in place of a slice, so that no thread borrows what another is using.

use std::marker::PhantomData;
use std::ops::{Range, RangeInclusive};

use ndarray::{Array, ArrayView, ArrayView1, ArrayViewMut, ArrayViewMut1, Dimension, Ix1};

use super::direct::Selector;
use super::items::{Copied, Elements, IntoItems, Numbers, Pieces};
use super::shared::Shared;
use super::strided::Strided;
use super::view::View;
use crate::arrays::{Indexable, IndexableMut, Ndarrays, Offload, Slices};

/// Finds the array that a header names: method lookup stops at the first array that any `Deref`s lead to.
pub trait Source: Indexable {
    /// The array that the lookup has reached.
    #[inline(always)]
    fn accel_source(&self) -> &Self {
        self
    }

    /// The array that the lookup has reached, to be written.
    #[inline(always)]
    fn accel_source_mut(&mut self) -> &mut Self
    where
        Self: IndexableMut,
    {
        self
    }
}

impl<A: Indexable + ?Sized> Source for A {}

/// A kind of array, with the types that stand for a whole array of that kind in the host's copy of a header.
pub trait Kind {
    /// What stands for an array that is read.
    type Whole<'a, T: 'a>;
    /// What stands for an array that is written.
    type WholeMut<'a, T: 'a>;
    /// The dimension of the array's views.
    type Dim: Dimension;

    /// Makes the stand-in for an array that is read.
    fn whole<'a, T>(elements: Strided<T>) -> Self::Whole<'a, T>;
    /// Makes the stand-in for an array that is written.
    fn whole_mut<'a, T>(elements: Strided<T>) -> Self::WholeMut<'a, T>;
}

impl Kind for Slices {
    type Whole<'a, T: 'a> = Run<'a, T>;
    type WholeMut<'a, T: 'a> = Run<'a, T>;
    type Dim = Ix1;

    #[inline(always)]
    fn whole<'a, T>(elements: Strided<T>) -> Run<'a, T> {
        Run(elements.run(), PhantomData)
    }

    #[inline(always)]
    fn whole_mut<'a, T>(elements: Strided<T>) -> Run<'a, T> {
        Self::whole(elements)
    }
}

impl<D: Dimension> Kind for Ndarrays<D> {
    type Whole<'a, T: 'a> = ArrayView<'a, T, D>;
    type WholeMut<'a, T: 'a> = ArrayViewMut<'a, T, D>;
    type Dim = D;

    #[inline(always)]
    fn whole<'a, T>(elements: Strided<T>) -> ArrayView<'a, T, D> {
        view(elements)
    }

    #[inline(always)]
    fn whole_mut<'a, T>(elements: Strided<T>) -> ArrayViewMut<'a, T, D> {
        view_mut(elements)
    }
}

#[inline(always)]
pub(super) fn view<'a, T, D: Dimension>(elements: Strided<T>) -> ArrayView<'a, T, D> {
    // SAFETY: the array is borrowed for the launch.
    unsafe { elements.raw_view().deref_into_view() }
}

#[inline(always)]
fn view_mut<'a, T, D: Dimension>(elements: Strided<T>) -> ArrayViewMut<'a, T, D> {
    // SAFETY: the array is borrowed mutably for the launch, and each thread takes other items of the view.
    unsafe { elements.raw_view().deref_into_view_mut() }
}

impl<P: Indexable<AccelKind: Kind> + ?Sized> View<P> {
    /// All of the array.
    #[inline(always)]
    pub fn whole<'a>(self) -> <P::AccelKind as Kind>::Whole<'a, P::Element> {
        P::AccelKind::whole(self.elements)
    }

    /// All of an array that the header borrows mutably.
    #[inline(always)]
    pub fn whole_mut<'a>(self) -> <P::AccelKind as Kind>::WholeMut<'a, P::Element> {
        P::AccelKind::whole_mut(self.elements)
    }
}

/// Stands for a slice, and holds only a raw pointer to it.
pub struct Run<'a, T>(*mut [T], PhantomData<&'a T>);

macro_rules! pieces {
    ($($name:ident [$($mutable:ident)?] => $make:ident,)*) => {$(
        #[inline(always)]
        pub fn $name(self, size: usize) -> Pieces<T, &'a $($mutable)? [T]> {
            Pieces::$make(self.0, size)
        }
    )*};
}

/// Each method stands for the one of its name on a slice, or on a slice's view.
impl<'a, T> Run<'a, T> {
    /// Stands for `self[range]`.
    #[inline(always)]
    pub fn part(self, range: impl Selector<T, Output = [T]> + std::fmt::Debug) -> Self {
        Run(
            range
                .select(self.0)
                .unwrap_or_else(|| panic!("{range:?} is out of range for a slice of length {}", self.0.len())),
            self.1,
        )
    }

    #[expect(clippy::wrong_self_convention, reason = "it stands for the method of a slice")]
    pub fn as_slice(self) -> Self {
        self
    }

    #[expect(clippy::wrong_self_convention, reason = "it stands for the method of a slice")]
    pub fn as_mut_slice(self) -> Self {
        self
    }

    #[inline(always)]
    pub fn view(self) -> ArrayView1<'a, T> {
        // SAFETY: the slice is borrowed for the launch.
        unsafe { ArrayView1::from_shape_ptr(self.0.len(), self.0.cast()) }
    }

    #[inline(always)]
    pub fn view_mut(self) -> ArrayViewMut1<'a, T> {
        // SAFETY: the slice is borrowed mutably for the launch, and each thread takes other items of the view.
        unsafe { ArrayViewMut1::from_shape_ptr(self.0.len(), self.0.cast()) }
    }

    pieces! {
        chunks [] => chunks,
        chunks_mut [mut] => chunks,
        chunks_exact [] => exact_chunks,
        chunks_exact_mut [mut] => exact_chunks,
        windows [] => windows,
    }
}

/// A source that a header takes by value. Its type says whether it lends the elements mutably.
#[diagnostic::on_unimplemented(
    message = "a parallel loop cannot go over a `{Self}`",
    note = "it goes over a range, an array, a view or a reference to one; write any adapters in the header itself"
)]
pub trait Bare: Offload {
    /// Whether the source's items are mutable references.
    const IS_UNIQUE: bool = false;
    /// Whether the source's elements outlast it.
    const IS_BORROW: bool = true;
    /// Where the source's items are, in a form that all threads can share.
    type Seed: Copy + Sync;
    /// What stands for the source in one thread's copy of the header.
    type Mirror<'a>
    where
        Self: 'a;

    /// Notes where the source's items are.
    fn seed(&self) -> Self::Seed;
    /// Makes one thread's stand-in for the source.
    fn mirror<'a>(seed: Self::Seed) -> Self::Mirror<'a>
    where
        Self: 'a;
}

macro_rules! bare_arrays {
    ($([$($generics:tt)*] $array:ty, $element:ty, $is_unique:literal, $is_borrow:literal => $mirror:ty = $make:expr;)*) => {$(
        #[diagnostic::do_not_recommend]
        impl<$($generics)*> Bare for $array {
            const IS_UNIQUE: bool = $is_unique;
            const IS_BORROW: bool = $is_borrow;
            type Seed = Strided<$element>;
            type Mirror<'a> = $mirror where Self: 'a;

            fn seed(&self) -> Self::Seed {
                Strided::new(&self.accel_layout(), "", "")
            }

            #[inline(always)]
            fn mirror<'a>(seed: Self::Seed) -> Self::Mirror<'a> where Self: 'a {
                $make(seed)
            }
        }
    )*};
}

fn copied<'a, T: Offload + Copy, D: Dimension>(elements: Strided<T>) -> Copied<Elements<T, &'a T>> {
    Copied(view::<T, D>(elements).into_items())
}

type DimOf<A> = <<A as Indexable>::AccelKind as Kind>::Dim;

bare_arrays! {
    [A: Indexable<AccelKind: Kind> + ?Sized] &A, A::Element, false, true => ArrayView<'a, A::Element, DimOf<A>> = view;
    [A: Indexable<AccelKind: Kind> + ?Sized] &mut A, A::Element, true, true => ArrayViewMut<'a, A::Element, DimOf<A>> = view_mut;
    [T: Offload, D: Dimension] ArrayView<'_, T, D>, T, false, true => ArrayView<'a, T, D> = view;
    [T: Offload, D: Dimension] ArrayViewMut<'_, T, D>, T, true, true => ArrayViewMut<'a, T, D> = view_mut;
    [T: Offload + Copy, D: Dimension] Array<T, D>, T, false, false => Copied<Elements<T, &'a T>> = copied::<T, D>;
    [T: Offload + Copy] Vec<T>, T, false, false => Copied<Elements<T, &'a T>> = copied::<T, Ix1>;
    [T: Offload + Copy, const N: usize] [T; N], T, false, false => Copied<Elements<T, &'a T>> = copied::<T, Ix1>;
}

#[diagnostic::do_not_recommend]
impl<I: crate::Element> Bare for Range<I> {
    type Seed = Numbers<I>;
    type Mirror<'a> = Numbers<I>;

    fn seed(&self) -> Numbers<I> {
        Numbers(self.start, Some(self.end), false)
    }

    fn mirror<'a>(seed: Numbers<I>) -> Self::Mirror<'a> {
        seed
    }
}

#[diagnostic::do_not_recommend]
impl<I: crate::Element + PartialOrd> Bare for RangeInclusive<I> {
    type Seed = Numbers<I>;
    type Mirror<'a> = Numbers<I>;

    fn seed(&self) -> Numbers<I> {
        // An exhausted range keeps its equal ends, and must yield nothing.
        Numbers(*self.start(), Some(*self.end()), !self.is_empty())
    }

    fn mirror<'a>(seed: Numbers<I>) -> Self::Mirror<'a> {
        seed
    }
}

/// What all threads share of a [`Bare`] source.
pub struct Seed<B: Bare>(B::Seed);

impl<B: Bare> Clone for Seed<B> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<B: Bare> Copy for Seed<B> {}

impl<B: Bare> Seed<B> {
    /// Makes one thread's stand-in for the source.
    #[inline(always)]
    pub fn mirror<'a>(self) -> B::Mirror<'a>
    where
        B: 'a,
    {
        B::mirror(self.0)
    }
}

/// Notes where the items of a source are.
pub fn seed<B: Bare>(source: Shared<B>) -> Seed<B> {
    Seed(source.accel_get().0.seed())
}

/// What a nest may do with the elements of a source.
pub fn role_of<B: Bare>(_source: &B) -> super::arguments::Role {
    if B::IS_UNIQUE { super::arguments::Role::Lent } else { super::arguments::Role::Read }
}

/// Whether a source can stay mapped once the loop has taken it.
pub fn is_borrow<B: Bare>(_source: &B) -> bool {
    B::IS_BORROW
}
