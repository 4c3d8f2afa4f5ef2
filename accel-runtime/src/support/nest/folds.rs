//! Reductions and atomics on the host, and the results of a launch.

use std::marker::PhantomData;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::Relaxed};

use accel_compiler::ir::{Fold, Type};
use accel_compiler::source::Shape;
use num_complex::Complex;

use super::view::{Indices, View};
use crate::arrays::Element;

/// What can be folded into a `T`.
#[diagnostic::on_unimplemented(message = "a nest cannot fold `{Self}` into `{T}`")]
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

/// The type of the scalars of a `T`, and their number.
#[inline(always)]
fn scalars<T: Element>() -> (Type, usize) {
    const {
        match T::ACCEL_SHAPE {
            Shape::Scalar(ty) => (ty, 1),
            Shape::Complex(ty) => (ty, 2),
            _ => (Type::U64, 2),
        }
    }
}

#[inline(always)]
fn converted(word: u64, from: Type, to: Type) -> u64 {
    if from.bytes() == to.bytes() { word } else { to.float_bits(from.float_value(word)) }
}

#[inline(always)]
fn signed(word: u64, ty: Type, negated: bool) -> u64 {
    match negated {
        false => word,
        true if ty.is_float() => ty.float_bits(-ty.float_value(word)),
        true => ty.wrap_word(word.wrapping_neg()),
    }
}

/// What one chunk of iterations has folded into a variable.
pub struct Partial<T> {
    fold: Fold,
    words: [u64; 2],
    variable: PhantomData<T>,
}

impl<T: Element> Partial<T> {
    /// `_variable` only takes part in inference.
    #[inline(always)]
    pub fn new(fold: Fold, _variable: T) -> Self {
        Partial { fold, words: [fold.identity(fold.accumulator(scalars::<T>().0)); 2], variable: PhantomData }
    }

    /// Folds in a term, or its negation.
    #[inline(always)]
    pub fn add(&mut self, negated: bool, term: impl FoldsInto<T>) {
        let ((ty, count), term) = (scalars::<T>(), term.words());
        let wide = self.fold.accumulator(ty);
        for (word, term) in self.words[..count].iter_mut().zip(term) {
            *word = self.fold.combine(wide, *word, converted(signed(term, ty, negated), ty, wide));
        }
    }

    /// Appends its accumulators to the results of the chunk.
    pub fn end(self, partials: &mut Vec<u64>) {
        partials.extend(&self.words[..scalars::<T>().1]);
    }
}

/// The accumulators of a launch. Each variable takes its own, in the order of the inputs.
pub struct Totals(std::vec::IntoIter<u64>);

impl Totals {
    pub(super) fn new(totals: Vec<u64>) -> Totals {
        Totals(totals.into_iter())
    }

    /// The new value of a reduced variable. `by_comparison` is for `if v > x { x = v }`, which a NaN in `x` survives.
    pub fn reduced<T: Element>(&mut self, fold: Fold, by_comparison: bool, old: T) -> T {
        let ((ty, count), mut words) = (scalars::<T>(), old.accel_words());
        let wide = fold.accumulator(ty);
        for (word, total) in words[..count].iter_mut().zip(&mut self.0) {
            let is_kept = ty.is_float() && {
                let (old, new) = (ty.float_value(*word), wide.float_value(total));
                total == fold.identity(wide) || by_comparison && (old.is_nan() || old == new)
            };
            if !is_kept {
                *word = converted(fold.combine(wide, converted(*word, ty, wide), total), wide, ty);
            }
        }
        T::accel_from_words(words)
    }

    /// The new value of a variable that a `serial` block assigns. A wrong type is reported at `_old`.
    pub fn assigned<T: Element>(&mut self, _old: T) -> T {
        let mut words = [0; 2];
        words[..scalars::<T>().1].iter_mut().zip(&mut self.0).for_each(|(word, total)| *word = total);
        T::accel_from_words(words)
    }
}

/// A type whose sums and products are the same in any order.
#[diagnostic::on_unimplemented(
    message = "a sum or a product of `{Self}` changes with its order, so it must be declared",
    label = "this is reduced",
    note = "add `reduction(+: ..)` or `reduction(*: ..)` with this variable to the directive"
)]
pub trait ExactlyFoldable {}

#[diagnostic::do_not_recommend]
impl<T: super::probe::Integer> ExactlyFoldable for T {}

/// Compiles only where a reduction needs no clause.
pub fn exactly_foldable<T: ExactlyFoldable>(_variable: T) {}

impl<T: Element> View<T> {
    /// Folds a term, or its negation, into an element that other threads may be updating too.
    #[inline(always)]
    pub fn update(&self, fold: Fold, negated: bool, term: impl FoldsInto<T>, index: impl Indices) {
        let ((ty, count), first) = (scalars::<T>(), self.element(index).cast::<u8>());
        for (part, term) in term.words().into_iter().take(count).enumerate() {
            let (address, term) = (first.wrapping_add(part * ty.bytes()), signed(term, ty, negated));
            macro_rules! update {
                ($atomic:ty) => {{
                    // SAFETY: the scalar is in range and aligned, and all that use it meanwhile do so atomically.
                    let scalar = unsafe { <$atomic>::from_ptr(address.cast()) };
                    let new = |old| Some(fold.combine(ty, ty.wrap_word(u64::from(old)), term) as _);
                    match fold {
                        Fold::Sum if !ty.is_float() => _ = scalar.fetch_add(term as _, Relaxed),
                        _ => _ = scalar.fetch_update(Relaxed, Relaxed, new),
                    }
                }};
            }
            match ty.bytes() {
                1 => update!(AtomicU8),
                2 => update!(AtomicU16),
                4 => update!(AtomicU32),
                _ => update!(AtomicU64),
            }
        }
    }
}
