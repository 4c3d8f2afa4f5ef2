//! The user's loop body, compiled for each width of vectors that the processor may have.

use std::ops::Range;

use accel_compiler::ir::{Fold, Type};

/// What one chunk of iterations has folded into each accumulator, with the chunk's private copies and columns.
pub struct Partials<'a> {
    /// The accumulators that no variable has taken yet.
    pub(crate) accumulators: &'a [(Fold, Type)],
    pub(crate) words: Vec<u64>,
    /// The address of each array whose atomic updates go to a private copy, and that of the copy.
    copies: &'a [[usize; 2]],
    /// The values of the second loop's variable that the chunk runs, if it runs only a part of that loop.
    pub(crate) columns: Option<Range<i128>>,
}

impl<'a> Partials<'a> {
    pub(crate) fn new(accumulators: &'a [(Fold, Type)], copies: &'a [[usize; 2]]) -> Partials<'a> {
        Partials { accumulators, words: Vec::new(), copies, columns: None }
    }

    /// The state of a chunk in a pass, which has no reduction and may run only some `columns`.
    pub(crate) fn of_columns(columns: Option<Range<i128>>) -> Partials<'static> {
        Partials { columns, ..Partials::new(&[], &[]) }
    }

    pub(crate) fn copy_of(&self, array: usize) -> Option<usize> {
        self.copies.iter().find(|[original, _]| *original == array).map(|[_, copy]| *copy)
    }
}

/// Which compiled copy of a body is to run.
///
/// All but `Checked` need every index to be proved in range, and every last axis to have adjacent elements.
#[derive(Clone, Copy)]
pub enum Flavour {
    /// It checks its indices, and has the instructions of the user's target.
    Checked,
    /// It has vectors of at most 256 bits. Wider ones would leave much of a short row to scalar code.
    Narrow,
    /// It has the widest vectors.
    Wide,
}

/// Runs some iterations of a nest's outermost loop.
pub trait HostBody: Sync {
    /// Runs the iterations in `chunk`, and returns the partial results of the reductions.
    fn run(&self, chunk: Range<u64>, flavour: Flavour, partials: Partials) -> Vec<u64>;

    /// Makes a pointer to a body of this type from the address of a `copy` of this body's bytes.
    fn at(&self, copy: *const u8) -> *const (dyn HostBody + '_);
}

impl<F: Fn(Range<u64>, bool, &mut Partials) + Sync> HostBody for F {
    fn run(&self, chunk: Range<u64>, flavour: Flavour, mut partials: Partials) -> Vec<u64> {
        match flavour {
            #[cfg(target_arch = "x86_64")]
            // SAFETY: `has_avx512` has found the features that the function is compiled for.
            Flavour::Wide if has_avx512() => unsafe { run_with_avx512(self, chunk, &mut partials) },
            #[cfg(target_arch = "x86_64")]
            // SAFETY: `has_avx2` has found the features that the function is compiled for.
            Flavour::Narrow | Flavour::Wide if has_avx2() => unsafe { run_with_avx2(self, chunk, &mut partials) },
            // On x86-64 without AVX2, the checked body serves: each copy costs build time, and such processors are few.
            #[cfg(not(target_arch = "x86_64"))]
            Flavour::Narrow | Flavour::Wide => self(chunk, true, &mut partials),
            _ => self(chunk, false, &mut partials),
        }
        partials.words
    }

    fn at(&self, copy: *const u8) -> *const (dyn HostBody + '_) {
        copy.cast::<F>()
    }
}

#[cfg(target_arch = "x86_64")]
#[inline]
fn has_avx2() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma")
}

#[cfg(target_arch = "x86_64")]
#[inline]
fn has_avx512() -> bool {
    is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512dq") && is_x86_feature_detected!("avx512vl")
}

/// Runs the body with AVX2. Rust never fuses a multiply and an add by itself, so `fma` only speeds up `mul_add`.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx2,fma")]
fn run_with_avx2(body: &impl Fn(Range<u64>, bool, &mut Partials), chunk: Range<u64>, partials: &mut Partials) {
    body(chunk, true, partials);
}

/// Runs the body with AVX-512, whose masks let even loops on bytes that have an `if` be vectorised.
#[cfg(target_arch = "x86_64")]
#[target_feature(enable = "avx512bw,avx512dq,avx512vl")]
fn run_with_avx512(body: &impl Fn(Range<u64>, bool, &mut Partials), chunk: Range<u64>, partials: &mut Partials) {
    body(chunk, true, partials);
}
