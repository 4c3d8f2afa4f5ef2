//! The tally: the words of device memory into which the warps of a pass fold their terms, and its way to the host.
//!
//! Each word is a `u64` that starts as 0, whatever its reduction, so one kernel collects and clears the tally of any
//! pass. A least value is the greatest of the complements, and a float is an integer that orders as it does.

use super::Run;
use super::reductions::Reduction;
use crate::ir::Fold;
use crate::ir::Type::{F64, I64, U32, U64};
use crate::kernel_ir::{Builder, Builtin, Function, Space, Term};
use crate::schedule::{Launch, Schedule};

/// Atomics on one cache line take turns, so each term has this many words, which the blocks share out.
const COPIES: usize = 8;
/// The bytes from one word to the next, which give each a cache line.
const SPACING: usize = 128;
/// The most terms in a pass.
pub(super) const MAX_TERMS: usize = 64;
const SIGN: i64 = i64::MIN;

/// The kernel that moves a tally to where the host can read it, and leaves zeros behind.
pub struct Tally;

impl Tally {
    /// The most words that the kernel delivers.
    pub const MAX_WORDS: usize = MAX_TERMS * COPIES;
    /// The device memory that a tally takes.
    pub const BYTES: usize = Tally::MAX_WORDS * SPACING;

    /// Moves the first `words` of the tally at `from` to consecutive words at `to`.
    pub fn launch(from: u64, to: u64, words: usize) -> Launch {
        Launch { blocks: (words / COPIES) as u32, threads: [COPIES as u32, 1], arguments: vec![from, to] }
    }
}

impl Schedule for Tally {
    fn name(&self) -> String {
        "accel_tally".to_owned()
    }

    fn input(&self) -> String {
        String::new()
    }

    fn function(&self) -> Function {
        let code = Builder::default();
        let word = code.builtin(Builtin::Block).mul_add(COPIES as i64, code.builtin(Builtin::ThreadX)).cast(U64);
        let [from, to] = [(0, SPACING), (1, size_of::<u64>())]
            .map(|(slot, bytes)| word.mul_add(bytes as i64, code.argument(U64, slot)).pointer(Space::Global, U64));
        to.store(&[from.load()], None);
        from.store(&[code.constant(U64, 0)], None);
        code.finish(self.name(), 2, COPIES)
    }
}

/// The address of this block's word for the term with this number.
pub(super) fn address<'a>(code: &'a Builder, tally: Term<'a>, term: usize) -> Term<'a> {
    let copy = code.builtin(Builtin::Block).reinterpret(U32) % COPIES as i64;
    copy.cast(U64).mul_add(SPACING as i64, tally) + (term * COPIES * SPACING) as i64
}

impl Reduction {
    /// The fold that combines the reduction's words in the tally.
    pub(super) fn word_fold(&self) -> Fold {
        match self.fold {
            Fold::Min => Fold::Max,
            Fold::And => Fold::Or,
            fold => fold,
        }
    }

    fn is_ordered(&self) -> bool {
        self.word_fold() == Fold::Max
    }

    /// The mask whose exclusive or turns a word into one that `word_fold` suits, and back.
    fn complement(&self) -> i64 {
        if self.fold == self.word_fold() { 0 } else { -1 }
    }

    /// The word for a partial result. A NaN loses to every number, and so is 0.
    pub(super) fn encode<'a>(&self, total: Term<'a>) -> Term<'a> {
        if self.ty.is_float() {
            let bits = total.cast(F64).reinterpret(I64);
            return (bits ^ ((bits >> 63) | SIGN) ^ self.complement()).reinterpret(U64).unless(total.nan(), 0);
        }
        total.cast(U64) ^ (self.complement() ^ if self.is_ordered() && self.ty.is_signed() { SIGN } else { 0 })
    }

    fn decode(&self, word: u64) -> u64 {
        let key = word as i64 ^ self.complement();
        match self.ty {
            ty if word == 0 => self.fold.identity(ty),
            ty if ty.is_float() => ty.float_bits(f64::from_bits((key ^ ((!key >> 63) | SIGN)) as u64)),
            ty if self.is_ordered() && ty.is_signed() => (key ^ SIGN) as u64,
            ty => ty.wrap(key.into()) as u64,
        }
    }
}

impl Run<'_> {
    /// How many words of the tally the run's pass uses.
    pub fn tally_words(&self) -> usize {
        self.stages.iter().map(|queued| queued.stage.tally_words()).sum()
    }
}

impl super::Stage {
    /// How many words the stage has in the tally of a pass. They follow those of the stage before it.
    pub fn tally_words(&self) -> usize {
        self.stencil.reductions.len() * COPIES
    }

    /// Folds the stage's words of a tally into the totals of its nest's accumulators.
    pub fn read_tally(&self, words: &[u64], totals: &mut [u64]) {
        for (reduction, words) in self.stencil.reductions.iter().zip(words.chunks(COPIES)) {
            let total = &mut totals[reduction.accumulator];
            words
                .iter()
                .for_each(|word| *total = reduction.fold.combine(reduction.ty, *total, reduction.decode(*word)));
        }
    }
}
