//! Reductions and atomics on the host, and the results of a launch.

use std::sync::Arc;
use std::sync::atomic::{AtomicU8, AtomicU16, AtomicU32, AtomicU64, Ordering::Relaxed};

use accel_compiler::Words;
use accel_compiler::analysis::Program;
use accel_compiler::ir::{Fold, Type};
use accel_compiler::source::Shape;
use num_complex::Complex;

use super::shared::Shared;
use super::strided::Indices;
use super::view::View;
use crate::arrays::offload::encode;
use crate::arrays::{Element, Indexable, Offload};
use crate::host::Partials;
use crate::launch;
use crate::support::probe::{Integer, refuse_drop};

/// What an atomic update can fold into a `T`.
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
fn scalars<T: Offload>() -> (Type, usize) {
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

#[inline(always)]
fn is_number<T: Offload>() -> bool {
    const { matches!(T::ACCEL_SHAPE, Shape::Scalar(_) | Shape::Complex(_) | Shape::Wide(_)) }
}

/// What one chunk of iterations has folded into a variable.
pub struct Partial<T> {
    fold: Fold,
    /// The accumulators of a number.
    words: [u64; 2],
    /// A struct, which its own operator adds to, with the types of its accumulators.
    total: Option<(T, Vec<Type>)>,
}

impl<T: Offload> Partial<T> {
    /// Takes the variable's accumulators. `_variable` only takes part in inference.
    #[inline(always)]
    pub fn new(fold: Fold, _variable: Shared<T>, partials: &mut Partials) -> Self {
        let count = const { T::ACCEL_SHAPE.words() };
        let own = partials.accumulators.split_off(..count).expect("each variable has its accumulators");
        if is_number::<T>() {
            return Partial { fold, words: [fold.identity(fold.accumulator(scalars::<T>().0)); 2], total: None };
        }
        let neutral = |((fold, wide), ty): (&(Fold, Type), Type)| converted(fold.identity(*wide), *wide, ty);
        let words = Words::from_iter(own.iter().zip(T::ACCEL_SHAPE.types()).map(neutral));
        Partial {
            fold,
            words: [0; 2],
            total: Some((T::accel_decode(&mut &words[..]), own.iter().map(|(_, wide)| *wide).collect())),
        }
    }

    /// Folds in a term, or its negation. `update` is the user's own, which a struct needs.
    #[inline(always)]
    pub fn add<X: Offload>(&mut self, negated: bool, term: X, update: impl FnOnce(T, X) -> T) {
        if !is_number::<T>() {
            self.total = self.total.take().map(|(total, types)| (update(total, term), types));
            return;
        }
        let ((ty, count), (term, given)) = (scalars::<T>(), term.accel_number());
        let wide = self.fold.accumulator(ty);
        for (word, term) in self.words[..count.min(given)].iter_mut().zip(term) {
            *word = self.fold.combine(wide, *word, converted(signed(term, ty, negated), ty, wide));
        }
    }

    /// Appends its accumulators to the results of the chunk.
    pub fn end(self, partials: &mut Partials) {
        let Some((total, accumulators)) = self.total else {
            return partials.words.extend(&self.words[..scalars::<T>().1]);
        };
        let fields = words_of(&total).into_iter().zip(T::ACCEL_SHAPE.types());
        partials.words.extend(fields.zip(accumulators).map(|((word, ty), wide)| converted(word, ty, wide)));
    }
}

#[inline(always)]
fn words_of<T: Offload>(value: &T) -> Words {
    refuse_drop::<T>();
    const {
        assert!(
            T::ACCEL_SHAPE.is_plain(),
            "a nest cannot reduce or assign a variable that holds an array or a reference"
        )
    };
    let mut words = Words::new();
    encode(value, &mut words);
    words
}

/// The accumulators of a launch. Each variable takes its own, in the order of the inputs.
pub struct Totals {
    words: Vec<u64>,
    program: Arc<Program>,
    taken: usize,
}

impl Totals {
    pub(super) fn new((words, program): launch::Totals) -> Totals {
        Totals { words, program, taken: 0 }
    }

    /// The new value of a reduced variable. `by_comparison` is for `if v > x { x = v }`, which a NaN in `x` survives.
    pub fn reduced<T: Offload>(&mut self, by_comparison: bool, old: &T) -> T {
        let (mut words, fields) = (words_of(old), if is_number::<T>() { Vec::new() } else { T::ACCEL_SHAPE.types() });
        for (field, word) in words.iter_mut().enumerate() {
            let ty = fields.get(field).copied().unwrap_or(scalars::<T>().0);
            let ((fold, wide), total) = (self.program.nest.accumulators[self.taken], self.words[self.taken]);
            let is_kept = ty.is_float() && {
                let (old, new) = (ty.float_value(*word), wide.float_value(total));
                total == fold.identity(wide) || by_comparison && (old.is_nan() || old == new)
            };
            if !is_kept {
                *word = converted(fold.combine(wide, converted(*word, ty, wide), total), wide, ty);
            }
            self.taken += 1;
        }
        T::accel_decode(&mut &words[..])
    }

    /// The new value of a variable that a `serial` block assigns.
    pub fn assigned<T: Offload>(&mut self, old: &T) -> T {
        let first = self.taken;
        self.taken += words_of(old).len();
        T::accel_decode(&mut &self.words[first..])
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
impl<T: Integer> ExactlyFoldable for T {}

/// Compiles only where a reduction needs no clause.
pub fn exactly_foldable<T: ExactlyFoldable>(_variable: &T) {}

impl<T: Element, P: Indexable<Element = T> + ?Sized> View<P> {
    /// Folds a term, or its negation, into an element that other threads may be updating too.
    #[inline(always)]
    pub fn accel_update(&self, fold: Fold, negated: bool, term: impl FoldsInto<T>, index: impl Indices) {
        let ((ty, count), first) = (scalars::<T>(), self.elements.element(index).cast::<u8>());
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
