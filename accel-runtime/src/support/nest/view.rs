//! How the host's copy of a loop body indexes the arrays that all threads share.

use std::marker::PhantomData;
use std::ops::{Deref, DerefMut, Index, IndexMut};
use std::slice::SliceIndex;

use ndarray::{Ix1, NdIndex};

use super::direct::Selector;
use super::indices::Indices;
use super::shared::Shared;
use super::strided::Strided;
use crate::arrays::{Indexable, Ndarrays, Slices};
use crate::support::probe::Slot;

/// An input that is an array, as the host's copy of a body indexes it. The plan has proved that threads never collide.
pub struct View<P: Indexable + ?Sized> {
    input: Shared<P>,
    pub(super) elements: Strided<P::Element>,
}

impl<P: Indexable + ?Sized> Clone for View<P> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<P: Indexable + ?Sized> Copy for View<P> {}

impl<P: Indexable + ?Sized> Shared<P> {
    /// The view of the array. A failed index reports the nest's `location` and the array's `name`.
    #[inline(always)]
    pub fn accel_view(self, location: &'static str, name: &'static str) -> View<P> {
        View { input: self, elements: Strided::new(&self.accel_get().0.accel_layout(), location, name) }
    }
}

impl<P: Indexable + ?Sized> View<P> {
    /// Takes the thread's alias, and the flag that [`HostBody::run`](crate::host::HostBody::run) passed.
    #[inline(always)]
    pub fn for_thread(self, input: Shared<P>, unchecked: bool) -> Self {
        View { input, elements: self.elements.assuming(unchecked) }
    }

    /// This view, for an index that is followed by a field.
    #[inline(always)]
    pub fn accel_raw(&mut self) -> &mut RawView<P> {
        // SAFETY: `RawView` is a transparent wrapper of `View`.
        unsafe { &mut *std::ptr::from_mut(self).cast() }
    }

    /// Stands for the array's `len`, but takes no reference to its elements.
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.elements.len()
    }

    /// Stands for the array's `is_empty`, but takes no reference to its elements.
    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }
}

/// These stand for a slice's methods, but take no reference to the whole slice. `get_unchecked` checks as `[]` does.
impl<T, P: Indexable<Element = T, AccelKind = Slices> + ?Sized> View<P> {
    #[inline(always)]
    pub fn get<'a, I: Selector<T>>(&self, index: I) -> Option<&'a I::Output> {
        // SAFETY: the array is borrowed for the launch, and no other iteration writes these elements.
        index.select(self.elements.run()).map(|selected| unsafe { &*selected })
    }

    #[inline(always)]
    pub fn get_mut<'a, I: Selector<T>>(&mut self, index: I) -> Option<&'a mut I::Output> {
        // SAFETY: the array is borrowed mutably for the launch, and no other iteration uses these elements.
        index.select(self.elements.run()).map(|selected| unsafe { &mut *selected })
    }

    #[inline(always)]
    #[track_caller]
    pub unsafe fn get_unchecked<I: Selector<T>>(&self, index: I) -> &I::Output {
        // SAFETY: `select_in` gives elements of the borrowed array, and no other iteration writes them.
        unsafe { &*index.select_in(&self.elements) }
    }

    #[inline(always)]
    #[track_caller]
    pub unsafe fn get_unchecked_mut<I: Selector<T>>(&mut self, index: I) -> &mut I::Output {
        // SAFETY: `select_in` gives elements of the mutably borrowed array, and no other iteration uses them.
        unsafe { &mut *index.select_in(&self.elements) }
    }

    #[inline(always)]
    #[track_caller]
    pub fn swap(&mut self, a: usize, b: usize) {
        // SAFETY: both elements are in range, and no other iteration uses them.
        unsafe { std::ptr::swap(self.elements.element(a), self.elements.element(b)) }
    }
}

impl<P: Indexable + ?Sized> Deref for View<P> {
    type Target = Slot<P>;

    #[inline(always)]
    fn deref(&self) -> &Slot<P> {
        &self.input
    }
}

impl<P: Indexable + ?Sized> DerefMut for View<P> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Slot<P> {
        &mut self.input
    }
}

/// A kind of array of `T` that an `I` can index.
#[diagnostic::on_unimplemented(
    message = "a nest cannot index an array by `{I}`",
    note = "it takes a `usize`, an array or a tuple of them, or for a slice a range"
)]
pub trait IndexedBy<I, T> {
    /// What the index selects: an element or a slice.
    type Output: ?Sized;
    /// The index as ndarray would check it. For a slice it is one that always passes.
    type Key;
    /// The dimension that the key is checked against.
    type Dim;

    /// The address of what `index` selects. It panics if that is out of range.
    #[track_caller]
    fn at(elements: &Strided<T>, index: I) -> *mut Self::Output;
}

impl<T, I: SliceIndex<[T], Output: SelectedBy<I, T>>> IndexedBy<I, T> for Slices {
    type Output = I::Output;
    type Key = usize;
    type Dim = Ix1;

    #[inline(always)]
    fn at(elements: &Strided<T>, index: I) -> *mut I::Output {
        I::Output::selected(elements, index)
    }
}

/// The output of a [`Selector`]. With the bound on this trait, an index that no slice takes gives only the error that
/// the original code has.
pub trait SelectedBy<I, T> {
    /// The address of what `index` selects. It panics if that is out of range.
    #[track_caller]
    fn selected(elements: &Strided<T>, index: I) -> *mut Self;
}

impl<T, I: Selector<T, Output = O>, O: ?Sized> SelectedBy<I, T> for O {
    #[inline(always)]
    fn selected(elements: &Strided<T>, index: I) -> *mut O {
        index.select_in(elements)
    }
}

impl<T, I: Indices, D> IndexedBy<I, T> for Ndarrays<D> {
    type Output = T;
    type Key = I::Key;
    type Dim = I::Dim;

    #[inline(always)]
    fn at(elements: &Strided<T>, index: I) -> *mut T {
        elements.element(index)
    }
}

type Key<P, I> = <<P as Indexable>::AccelKind as IndexedBy<I, <P as Indexable>::Element>>::Key;
type KeyDim<P, I> = <<P as Indexable>::AccelKind as IndexedBy<I, <P as Indexable>::Element>>::Dim;

// The bound on the key follows from the other. Only here does rustc report it at the index, as it does the original's.
impl<P: Indexable<AccelKind: IndexedBy<I, P::Element>> + ?Sized, I> Index<I> for View<P>
where
    Key<P, I>: NdIndex<KeyDim<P, I>>,
{
    type Output = <P::AccelKind as IndexedBy<I, P::Element>>::Output;

    #[inline(always)]
    fn index(&self, index: I) -> &Self::Output {
        // SAFETY: the array is borrowed for the launch, and no other iteration writes these elements.
        unsafe { &*P::AccelKind::at(&self.elements, index) }
    }
}

impl<P: Indexable<AccelKind: IndexedBy<I, P::Element>> + ?Sized, I> IndexMut<I> for View<P>
where
    Key<P, I>: NdIndex<KeyDim<P, I>>,
{
    #[inline(always)]
    fn index_mut(&mut self, index: I) -> &mut Self::Output {
        // SAFETY: the array is borrowed mutably for the launch, and no other iteration uses these elements.
        unsafe { &mut *P::AccelKind::at(&self.elements, index) }
    }
}

/// A view that gives [`Address`]es, as another iteration may be writing the other fields of an element.
#[repr(transparent)]
pub struct RawView<P: Indexable + ?Sized>(View<P>);

/// Lies where an element does, and covers none of its bytes.
pub struct Address<T>(PhantomData<T>);

impl<T> Address<T> {
    /// The address of the element.
    #[inline(always)]
    pub fn accel_address(&self) -> *mut T {
        std::ptr::with_exposed_provenance_mut(std::ptr::from_ref(self).addr())
    }

    /// The address of the element, for a write.
    #[inline(always)]
    pub fn accel_address_mut(&mut self) -> *mut T {
        Address::accel_address(self)
    }
}

/// Gives the methods of `Address` to the element that a type's own `Index` returns.
pub trait AnyElement {
    /// The address of the element.
    #[inline(always)]
    fn accel_address(&self) -> *const Self {
        self
    }

    /// The address of the element, for a write.
    #[inline(always)]
    fn accel_address_mut(&mut self) -> *mut Self {
        self
    }
}

impl<T: ?Sized> AnyElement for T {}

impl<P: Indexable + ?Sized, I: Indices> Index<I> for RawView<P>
where
    I::Key: NdIndex<I::Dim>,
{
    type Output = Address<P::Element>;

    #[inline(always)]
    fn index(&self, index: I) -> &Self::Output {
        // SAFETY: an `Address` has no bytes and needs no alignment, and an element's address is not null.
        unsafe { &*self.0.elements.element(index).cast() }
    }
}

impl<P: Indexable + ?Sized, I: Indices> IndexMut<I> for RawView<P>
where
    I::Key: NdIndex<I::Dim>,
{
    #[inline(always)]
    fn index_mut(&mut self, index: I) -> &mut Self::Output {
        // SAFETY: an `Address` has no bytes and needs no alignment, and an element's address is not null.
        unsafe { &mut *self.0.elements.element(index).cast() }
    }
}
