//! Gives each thread of the host a private copy of a small array that a launch updates atomically, as a histogram.
//!
//! Cores that update one cache line take turns, which is a hundred times slower than each counting by itself.

use std::ops::Range;
use std::sync::Mutex;

use accel_compiler::ir::{ArrayId, Fold, Type};
use accel_compiler::pipeline::Prepared;

use super::Launch;
use crate::host;
use crate::process::locks::lock;

/// A launch must have this much work for each number in the copies, to repay setting them up and adding them up.
const MIN_WORK_PER_COPIED_NUMBER: u64 = 8;
/// A larger array gets no copies, as threads seldom meet in it.
const MAX_COPIED_BYTES: usize = 4 << 20;
/// Keeps the copies of two threads out of one cache line.
const PADDING_WORDS: usize = 16;

/// A dense array of numbers that is only folded into.
struct Bins {
    address: usize,
    count: usize,
    ty: Type,
    fold: Fold,
}

/// Runs some iterations. It gets the address of each array that has a copy, with that of the copy.
type Body<'a> = dyn Fn(Range<u64>, &[[usize; 2]]) -> Vec<u64> + Sync + 'a;

impl Bins {
    /// A private copy into which nothing has been folded yet.
    fn fresh_copy(&self) -> Vec<u64> {
        let (bits, identity) = (8 * self.ty.bytes(), self.fold.identity(self.ty));
        let word = (0..64).step_by(bits).fold(0, |word, shift| word | identity << (64 - bits) >> shift);
        vec![word; (self.count * self.ty.bytes()).div_ceil(8) + PADDING_WORDS]
    }

    /// Folds a thread's copy into the array.
    ///
    /// # Safety
    /// The launch borrows the array mutably, and none of its chunks is running.
    unsafe fn add(&self, copy: &[u64]) {
        let Bins { address, count, ty, fold } = *self;
        macro_rules! add {
            ($bits:ty) => {{
                let (totals, terms) = (std::ptr::with_exposed_provenance_mut::<$bits>(address), copy.as_ptr().cast());
                // SAFETY: the caller has the array to itself, and the array and the copy both hold `count` numbers.
                let (totals, terms): (&mut [$bits], &[$bits]) = unsafe {
                    (std::slice::from_raw_parts_mut(totals, count), std::slice::from_raw_parts(terms, count))
                };
                // Arithmetic on a NaN that no update has reached could change its bits.
                for (total, term) in totals.iter_mut().zip(terms).filter(|(_, it)| **it != fold.identity(ty) as $bits) {
                    *total = fold.combine(ty, ty.wrap_word(u64::from(*total)), ty.wrap_word(u64::from(*term))) as $bits;
                }
            }};
        }
        match ty.bytes() {
            1 => add!(u8),
            2 => add!(u16),
            4 => add!(u32),
            _ => add!(u64),
        }
    }
}

impl Launch<'_, '_> {
    /// Shares the launch out among the cores, and joins their partial results in order.
    #[inline(never)]
    pub(super) fn split(&self, prepared: &Prepared, body: &Body) -> Vec<u64> {
        let (count, work) = (prepared.host_iterations, prepared.host_work);
        let (reduces, all) = (!prepared.program.nest.accumulators.is_empty(), self.bins(prepared));
        if all.is_empty() {
            return host::split(count, work, reduces, &|chunk| body(chunk, &[]));
        }
        // A chunk reuses a set of copies that no other is using, so there are no more sets than threads.
        let idle: Mutex<Vec<Vec<Vec<u64>>>> = Mutex::default();
        let partials = host::split(count, work, reduces, &|chunk| {
            let spare = lock(&idle).pop();
            let mut copies = spare.unwrap_or_else(|| all.iter().map(Bins::fresh_copy).collect());
            let pair = |(bins, copy): (&Bins, &mut Vec<u64>)| [bins.address, copy.as_mut_ptr().expose_provenance()];
            let partials = body(chunk, &Vec::from_iter(all.iter().zip(&mut copies).map(pair)));
            lock(&idle).push(copies);
            partials
        });
        for (bins, copy) in lock(&idle).iter().flat_map(|copies| all.iter().zip(copies)) {
            // SAFETY: the launch writes the array, and every chunk has ended.
            unsafe { bins.add(copy) };
        }
        partials
    }

    fn bins(&self, prepared: &Prepared) -> Vec<Bins> {
        let nest = &prepared.program.nest;
        let worth_copies = |(array, fold): (ArrayId, Fold)| {
            let (layout, ty) = (&self.borrowed[nest.notes.leaves[array.0][0]].layout, nest.arrays[array.0].element);
            let bytes = layout.span_of_rows()?.len();
            let count = bytes / ty.bytes();
            let is_cheap = count as u64 * host::threads() * MIN_WORK_PER_COPIED_NUMBER <= prepared.host_work;
            let is_dense = bytes == layout.whole().len() * layout.element_bytes;
            (is_dense && bytes <= MAX_COPIED_BYTES && is_cheap).then_some(Bins {
                address: layout.address,
                count,
                ty,
                fold,
            })
        };
        prepared.program.bins().into_iter().filter_map(worth_copies).collect()
    }
}
