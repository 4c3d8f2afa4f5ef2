//! Updates of an array's elements on the host: atomic ones, and those that reduce into a fixed array.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::Relaxed};

use accel_compiler::ir::{Fold, Type};
use accel_compiler::source::Shape;
use num_complex::Complex;

use super::direct::Selector;
use super::folds::{Totals, neutral, scalars, signed, take_accumulators, widened, words_of};
use super::strided::Strided;
use super::view::{IndexedBy, View};
use crate::arrays::{Element, Indexable, IndexableMut, Offload};
use crate::host::Partials;
use crate::layout::Layout;
use crate::process::fork::PerProcess;
use crate::support::layers::never;
use crate::support::probe::Last;

/// A reduced array with more numbers than this would not fit in a device's registers, and is updated atomically there.
const MAX_ACCUMULATORS: usize = 32;

/// Held while a chunk adds its share to a reduced array that is too large for accumulators.
static MERGING: PerProcess<()> = PerProcess::new();

/// What an update can fold into a `T`.
pub trait FoldsInto<T> {
    /// Encodes the value as the words of a `T`.
    fn words(self) -> [u64; 2];
}

impl<T: Element> FoldsInto<T> for T {
    #[inline(always)]
    fn words(self) -> [u64; 2] {
        self.accel_words()
    }
}

impl<T: Element> FoldsInto<T> for &T {
    #[inline(always)]
    fn words(self) -> [u64; 2] {
        self.accel_words()
    }
}

impl<T: Element> FoldsInto<Complex<T>> for T {
    #[inline(always)]
    fn words(self) -> [u64; 2] {
        [self.accel_words()[0], Fold::Sum.identity(scalars::<T>().0)]
    }
}

/// An element whose parts an update can reach by an index.
#[diagnostic::on_unimplemented(message = "an update cannot index a `{Self}`: it takes a fixed array or a `Vec`")]
pub trait Components {
    /// The type of one part.
    type Part;

    /// The parts of an element, as a raw slice.
    ///
    /// # Safety
    /// The element is borrowed for the launch.
    unsafe fn all(element: *mut Self) -> *mut [Self::Part];
}

impl<T, const N: usize> Components for [T; N] {
    type Part = T;

    #[inline(always)]
    unsafe fn all(element: *mut Self) -> *mut [T] {
        element
    }
}

impl<T> Components for Vec<T> {
    type Part = T;

    #[inline(always)]
    unsafe fn all(element: *mut Self) -> *mut [T] {
        // SAFETY: the caller promises that the `Vec` is live, and no nest changes more than its elements.
        let row = unsafe { &*element };
        std::ptr::slice_from_raw_parts_mut(row.as_ptr().cast_mut(), row.len())
    }
}

/// The address of a part of an element.
///
/// # Safety
/// The element is borrowed for the launch.
#[inline(always)]
#[track_caller]
pub unsafe fn component<C: Components>(element: *mut C, index: usize) -> *mut C::Part {
    // SAFETY: the caller promises that the element is borrowed for the launch, as `all` needs.
    let all = unsafe { C::all(element) };
    let Some(part) = index.select(all) else {
        panic!("index out of bounds: the len is {} but the index is {index}", all.len())
    };
    part
}

/// Stands for [`component`] in code that never runs.
pub fn typed_component<C: Components>(_element: &C, _index: usize) -> &C::Part {
    never()
}

/// What a nest can reduce into, element by element.
pub trait FixedArray {}

impl<T, const N: usize> FixedArray for [T; N] {}
impl<A: FixedArray> FixedArray for &mut A {}

/// Where the atomic updates of one chunk go: to their array, or to a private copy of it. `K` is the array's kind.
pub struct Bins<T, K> {
    elements: Strided<T>,
    are_private: bool,
    kind: PhantomData<K>,
}

impl<P: Indexable + ?Sized> View<P> {
    /// Takes the chunk's copy of the array, if it has one.
    #[inline(always)]
    pub fn accel_bins(&self, partials: &Partials) -> Bins<P::Element, P::AccelKind> {
        let copy = partials.copy_of(self.elements.run().addr());
        let elements = copy.map_or(self.elements, |copy| self.elements.moved_to(copy));
        Bins { elements, are_private: copy.is_some(), kind: PhantomData }
    }
}

impl<T, K> Bins<T, K> {
    /// The address of an element.
    #[inline(always)]
    #[track_caller]
    pub fn accel_at<I>(&self, index: I) -> *mut T
    where
        K: IndexedBy<I, T, Output = T>,
    {
        K::at(&self.elements, index)
    }

    /// Whether the bins are the chunk's private copy, which no other thread uses.
    #[inline(always)]
    pub fn are_private(&self) -> bool {
        self.are_private
    }
}

/// One update: the fold, whether the term is negated, and the term.
pub struct Term<X>(pub Fold, pub bool, pub X);

impl<X> Term<X> {
    /// The update of the number at an address.
    #[inline(always)]
    pub fn aimed_at<T: Element>(self, number: *mut T) -> Update<X, T> {
        Update(self, number)
    }
}

/// A term, and the address of the number that it is folded into.
pub struct Update<X, T>(Term<X>, *mut T);

/// Nothing implements this. Its error is for a term that the original code takes, and a nest does not.
#[diagnostic::on_unimplemented(message = "a nest cannot fold `{X}` into `{T}`")]
pub trait Foldable<X, T> {}

/// Gives [`Update`] its methods for a term of the wrong type. They never compile, but are silent if the original code
/// has that error. `_literal` is an integer without a suffix.
pub trait WrongTerm<X, T>: Sized {
    /// Stands for [`Update::accel_apply`].
    fn accel_apply(self, _is_private: bool, _literal: impl Last<Unit: Foldable<X, T>>) {}

    /// Stands for [`Update::accel_atomically`].
    fn accel_atomically(self, _literal: impl Last<Unit: Foldable<X, T>>) -> (T, T) {
        never()
    }
}

impl<X, T> WrongTerm<X, T> for Update<X, T> {}

impl<T: Element, X: FoldsInto<T>> Update<X, T> {
    /// Folds the term into a number in some [`Bins`], atomically unless the number `is_private`.
    ///
    /// # Safety
    /// Nothing else uses the number if it `is_private`. Otherwise, as for [`accel_atomically`](Self::accel_atomically).
    #[inline(always)]
    pub unsafe fn accel_apply(self, is_private: bool, _literal: i32) {
        // SAFETY: the caller makes the promise of the method that `is_private` picks.
        unsafe { if is_private { self.privately() } else { _ = self.accel_atomically(0) } }
    }

    /// Folds the term into a number that other threads may be updating too. Returns the old value and the new one.
    ///
    /// # Safety
    /// The number is borrowed for the launch, and all that use it meanwhile do so atomically.
    #[inline(always)]
    pub unsafe fn accel_atomically(self, _literal: i32) -> (T, T) {
        let (Update(Term(fold, negated, term), number), (ty, count)) = (self, scalars::<T>());
        let (mut before, mut after) = ([0; 2], [0; 2]);
        for (part, term) in term.words().into_iter().take(count).enumerate() {
            let (address, term) = (number.cast::<u8>().wrapping_add(part * ty.bytes()), signed(term, ty, negated));
            macro_rules! update {
                ($atomic:ty) => {{
                    // SAFETY: the address is that of a scalar of this width, which the caller promises is live and used
                    // only atomically.
                    let scalar = unsafe { <$atomic>::from_ptr(address.cast()) };
                    let new = |old| Some(fold.combine(ty, ty.wrap_word(u64::from(old)), term) as _);
                    u64::from(match fold {
                        Fold::Sum if !ty.is_float() => scalar.fetch_add(term as _, Relaxed),
                        _ => scalar.fetch_update(Relaxed, Relaxed, new).unwrap_or_else(|old| old),
                    })
                }};
            }
            before[part] = ty.wrap_word(match ty.bytes() {
                1 => update!(AtomicU8),
                2 => update!(AtomicU16),
                4 => update!(AtomicU32),
                _ => update!(AtomicU64),
            });
            after[part] = fold.combine(ty, before[part], term);
        }
        (T::accel_from_words(before), T::accel_from_words(after))
    }

    /// Folds the term into a number that belongs to one chunk.
    ///
    /// # Safety
    /// Nothing else uses that number meanwhile.
    #[inline(always)]
    unsafe fn privately(self) {
        let (Update(Term(fold, negated, term), number), (ty, count)) = (self, scalars::<T>());
        // SAFETY: the caller promises that nothing else uses the number.
        let number = unsafe { &mut *number };
        let mut words = number.accel_words();
        for (word, term) in words[..count].iter_mut().zip(term.words()) {
            *word = fold.combine(ty, *word, signed(term, ty, negated));
        }
        *number = T::accel_from_words(words);
    }
}

/// Whether a reduced array has an accumulator for each of its numbers.
pub(super) fn has_accumulators(length: usize, cell: Shape) -> bool {
    length.saturating_mul(cell.words().max(1)) <= MAX_ACCUMULATORS
}

/// What one chunk of iterations has folded into a fixed array.
pub struct PartialArray<T, K> {
    fold: Fold,
    cells: Vec<T>,
    array: Strided<T>,
    /// The types of the array's accumulators. It is empty if the array is too large to have any.
    accumulators: Vec<Type>,
    kind: PhantomData<K>,
}

impl<T: Offload, P: Indexable<Element = T> + ?Sized> View<P> {
    /// Starts a chunk's fold into the array, and takes any accumulators of the array from `partials`.
    pub fn accel_partial(&self, fold: Fold, partials: &mut Partials) -> PartialArray<T, P::AccelKind> {
        let (length, words) = (self.len(), T::ACCEL_SHAPE.words());
        let own =
            take_accumulators(partials, if has_accumulators(length, T::ACCEL_SHAPE) { length * words } else { 0 });
        let nothing: T = neutral((0..words).map(|word| own.get(word).map_or(fold, |(fold, _)| *fold)));
        // SAFETY: a nest reduces only into values that own nothing, so a copy of a value's bytes is a value too.
        let cells = (0..length).map(|_| unsafe { std::ptr::read(&nothing) }).collect();
        let accumulators = own.iter().map(|(_, ty)| *ty).collect();
        PartialArray { fold, cells, array: self.elements, accumulators, kind: PhantomData }
    }
}

impl<T: Offload, K> PartialArray<T, K> {
    /// The address of the chunk's own copy of an element.
    #[inline(always)]
    #[track_caller]
    pub fn accel_at<I>(&mut self, index: I) -> *mut T
    where
        K: IndexedBy<I, T, Output = T>,
    {
        let offset = K::at(&self.array, index).addr() - self.array.run().addr();
        self.cells.as_mut_ptr().wrapping_byte_add(offset)
    }

    /// Appends the array's accumulators to the results of the chunk, or else adds the chunk's share to the array.
    pub fn end(self, partials: &mut Partials) {
        if has_accumulators(self.cells.len(), T::ACCEL_SHAPE) {
            return partials
                .words
                .extend(self.cells.iter().flat_map(|cell| widened(cell, self.accumulators.iter().copied())));
        }
        let (types, _alone) = (T::ACCEL_SHAPE.types(), MERGING.lock());
        for (index, cell) in self.cells.iter().enumerate() {
            // SAFETY: the array is borrowed for the launch, and chunks use its elements only here, under `MERGING`.
            let total = unsafe { &mut *self.array.element(index) };
            let mut words = words_of(total);
            for ((word, term), ty) in words.iter_mut().zip(words_of(cell)).zip(&types) {
                // Arithmetic on a NaN that no update has reached could change its bits.
                *word = if term == self.fold.identity(*ty) { *word } else { self.fold.combine(*ty, *word, term) };
            }
            *total = T::accel_decode(&mut &words[..]);
        }
    }
}

impl Totals {
    /// Folds the totals of a reduced array into its elements, if the array has accumulators.
    pub fn fold_into<T: Offload, A: IndexableMut<Element = T> + ?Sized>(&mut self, by_comparison: bool, array: &mut A) {
        let (layout, _): (Layout, _) = array.accel_written();
        let cells = Strided::<T>::new(&layout, "", "");
        for index in (0..cells.len()).take_while(|_| has_accumulators(cells.len(), T::ACCEL_SHAPE)) {
            // SAFETY: the element is in range, and the array is borrowed mutably.
            let cell = unsafe { &mut *cells.element(index) };
            *cell = self.reduced(by_comparison, cell);
        }
    }
}

/// An array that a loop seems to reduce into.
pub struct Reduced<'a, A: ?Sized>(pub &'a A);

impl<A: FixedArray + ?Sized> Reduced<'_, A> {
    /// Returns the term, whose type says whether the reduction needs a clause.
    pub fn accel_term<'t, T>(&self, term: &'t T) -> &'t T {
        term
    }
}

/// Gives `Reduced` its `accel_term` for an array that is not fixed. That is an error which no clause would mend, so no
/// second error may ask for one.
pub trait NotFixed {
    /// Returns an integer, whose reduction needs no clause.
    fn accel_term<T>(&self, _term: &T) -> &'static u8 {
        &0
    }
}

impl<A: ?Sized> NotFixed for Reduced<'_, A> {}
