//! Reductions and searches on the host, and the results of a launch.

use std::sync::Arc;

use accel_compiler::Words;
use accel_compiler::analysis::Program;
use accel_compiler::ir::{Fold, Nest, Selection, Type};
use accel_compiler::source::Shape;

use super::ranking::Ranking;
use super::shared::Shared;
use crate::arrays::Offload;
use crate::arrays::offload::encode;
use crate::host::Partials;
use crate::launch;
use crate::support::probe::{Integer, refuse_drop};

/// The type of the words of a number `T`, and how many it has.
#[inline(always)]
pub(super) fn scalars<T: Offload>() -> (Type, usize) {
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
pub(super) fn signed(word: u64, ty: Type, negated: bool) -> u64 {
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
    /// The accumulators, if `T` is a number. For a `min` or a `max` of floats they hold a [`Ranking`]'s integer.
    words: [u64; 2],
    /// If `T` is a struct, the total that its own operator adds to, and the types of its accumulators.
    total: Option<(T, Vec<Type>)>,
    variable: Shared<T>,
}

impl<T: Offload> Partial<T> {
    /// Starts a chunk's fold, and takes the variable's accumulators from `partials`.
    #[inline(always)]
    pub fn new(fold: Fold, variable: Shared<T>, partials: &mut Partials) -> Self {
        let own = take_accumulators(partials, const { T::ACCEL_SHAPE.words() });
        if is_number::<T>() {
            let ty = fold.accumulator(scalars::<T>().0);
            let words = [Ranking::of(fold, ty).map_or(fold.identity(ty), |it| it.rank(fold.identity(ty))); 2];
            return Partial { fold, words, total: None, variable };
        }
        let total = (neutral(own.iter().map(|(fold, _)| *fold)), own.iter().map(|(_, wide)| *wide).collect());
        Partial { fold, words: [0; 2], total: Some(total), variable }
    }

    /// The running total of an integer at this point of the loop. It is right only if this chunk is the whole loop.
    #[inline(always)]
    pub fn running(&self) -> T {
        let first = self.variable.accel_get().0.accel_number().0[0];
        T::accel_decode(&mut &[self.fold.combine(scalars::<T>().0, first, self.words[0])][..])
    }

    /// Folds in a term, or its negation. `update` is the user's own operation, which only a struct needs.
    #[inline(always)]
    pub fn add<X: Offload>(&mut self, negated: bool, term: X, update: impl FnOnce(T, X) -> T) {
        if !is_number::<T>() {
            self.total = self.total.take().map(|(total, types)| (update(total, term), types));
            return;
        }
        let ((ty, count), (term, given)) = (scalars::<T>(), term.accel_number());
        if let Some(ranking) = Ranking::of(self.fold, ty) {
            self.words[0] = self.fold.combine(Type::I64, self.words[0], ranking.rank(term[0]));
            return;
        }
        let wide = self.fold.accumulator(ty);
        for (word, term) in self.words[..count.min(given)].iter_mut().zip(term) {
            *word = self.fold.combine(wide, *word, converted(signed(term, ty, negated), ty, wide));
        }
    }

    /// Appends the variable's accumulators to the results of the chunk.
    #[inline(always)]
    pub fn end(self, partials: &mut Partials) {
        let Some((total, accumulators)) = self.total else {
            let ((ty, count), mut words) = (scalars::<T>(), self.words);
            if let Some(float) = Ranking::of(self.fold, ty).map(|ranking| ranking.float(words[0])) {
                words[0] = if ty.float_value(float).is_nan() { self.fold.identity(ty) } else { float };
            }
            return partials.words.extend(&words[..count]);
        };
        partials.words.extend(widened(&total, accumulators));
    }
}

/// A variable of a search, which one chunk of iterations assigns as the original loop would.
pub struct Chosen<T> {
    /// The chunk's copy of the variable, which starts with the value from before the loop.
    pub value: T,
    /// Whether the chunk has assigned the search's variables. Only that of the first variable counts.
    pub is_assigned: bool,
    is_first: bool,
}

impl<T: Offload> Chosen<T> {
    /// Takes the variable's accumulators. If it `is_first` in its search, it also takes the rank that follows them.
    #[inline(always)]
    pub fn new(variable: Shared<T>, is_first: bool, partials: &mut Partials) -> Self {
        let words = words_of(&variable.accel_get().0);
        take_accumulators(partials, words.len() + usize::from(is_first));
        Chosen { value: T::accel_decode(&mut &words[..]), is_assigned: false, is_first }
    }

    /// Appends the variable's accumulators to the chunk's results. Chunks are joined in order, so each offers rank 0.
    #[inline(always)]
    pub fn end(self, partials: &mut Partials) {
        let rank = self.is_first.then_some(if self.is_assigned { 0 } else { Selection::NONE });
        partials.words.extend(words_of(&{ self.value }).into_iter().chain(rank));
    }
}

#[inline(always)]
pub(super) fn take_accumulators<'a>(partials: &mut Partials<'a>, count: usize) -> &'a [(Fold, Type)] {
    partials.accumulators.split_off(..count).expect("each variable has its accumulators")
}

/// The value that changes no total: each of its numbers is the identity of the matching one of `folds`.
pub(super) fn neutral<T: Offload>(folds: impl Iterator<Item = Fold>) -> T {
    let words = Words::from_iter(folds.zip(T::ACCEL_SHAPE.types()).map(|(fold, ty)| fold.identity(ty)));
    T::accel_decode(&mut &words[..])
}

/// The numbers of a value, in the types of their accumulators.
pub(super) fn widened<T: Offload>(
    value: &T,
    accumulators: impl IntoIterator<Item = Type>,
) -> impl Iterator<Item = u64> {
    let fields = words_of(value).into_iter().zip(T::ACCEL_SHAPE.types());
    fields.zip(accumulators).map(|((word, ty), wide)| converted(word, ty, wide))
}

#[inline(always)]
pub(super) fn words_of<T: Offload>(value: &T) -> Words {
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
    program: Option<Arc<Program>>,
    taken: usize,
}

impl Totals {
    #[inline]
    pub(super) fn new(launch::Totals { words, program }: launch::Totals) -> Totals {
        Totals { words, program, taken: 0 }
    }

    fn nest(&self) -> &Nest {
        &self.program.as_ref().expect("a launch with accumulators gives its nest").nest
    }

    /// The new value of a reduced variable. `by_comparison` is for `if v > x { x = v }`, which a NaN in `x` survives.
    pub fn reduced<T: Offload>(&mut self, by_comparison: bool, old: &T) -> T {
        let (mut words, fields) = (words_of(old), if is_number::<T>() { Vec::new() } else { T::ACCEL_SHAPE.types() });
        for (field, word) in words.iter_mut().enumerate() {
            let ty = fields.get(field).copied().unwrap_or(scalars::<T>().0);
            let ((fold, wide), total) = (self.nest().accumulators[self.taken], self.words[self.taken]);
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

    /// The new value of a variable of a search.
    pub fn chosen<T: Offload>(&mut self, old: &T) -> T {
        let (words, first) = (words_of(old), self.taken);
        let rank = self.program.as_ref().and_then(|it| it.nest.selection_of(first)).map(|selection| selection.rank);
        self.taken += words.len() + usize::from(rank == Some(first + words.len()));
        let has_winner = rank.is_some_and(|rank| self.words[rank] != Selection::NONE);
        T::accel_decode(&mut if has_winner { &self.words[first..] } else { &words[..] })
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

/// A type whose running totals are the same however they are grouped.
#[diagnostic::on_unimplemented(
    message = "a loop can read a running total only of integers, and this is a `{Self}`",
    label = "this is updated in the loop, and also read",
    note = "read it after the loop, or keep the order with `#[acc(serial)]`"
)]
pub trait Scannable {}

#[diagnostic::do_not_recommend]
impl<T: Integer> Scannable for T {}

/// Compiles only where the loop may read a variable that it reduces.
pub fn scannable<T: Scannable>(_variable: &T) {}
