//! The record in which a kernel answers the host: a failed check, and then each block's accumulators.
//!
//! The host combines the blocks' results in order, so a sum of floats is the same in each run on one device.
//! It may read them while the kernel runs, so a block stores each of its words once, and whole.

use std::collections::BTreeMap;

use super::arguments::Argument;
use super::{Kernel, selection};
use crate::ir::Type::{self, U64};
use crate::ir::{Fold, MAX_RANK, Nest, Selection, Value};
use crate::kernel_ir::{Builder, Builtin, Condition, Space, Term, Variable, WARP};

/// The words of a record before the partial results.
/// A failed check leaves its [`Value`] plus one in the first, which starts as 0, and its details in the next ones.
pub const FAILURE_WORDS: usize = CLAIM_WORD + 1;
/// The word in which the host says how many bytes past the record's start the *claim* is: a zero in device memory,
/// which failing threads compete for. The record itself may be in host memory, where atomics are unreliable.
pub const CLAIM_WORD: usize = 1 + MAX_RANK;

/// The check that failed in the thread which won the claim. Another may come before it in the serial order.
pub struct Claim {
    /// The instruction, in the nest as it was written.
    pub site: Value,
    /// The indices of an access, the divisor of a division, or what a `Require` reports.
    pub details: Vec<u64>,
}

/// Writes a block's totals to the record. Each warp folds its lanes by shuffles, and the first thread folds the warps.
pub(super) fn write_totals(code: &Builder, kernel: &Kernel, accumulators: &[(Variable, Fold)]) {
    let [block, row, width, column] =
        [Builtin::Block, Builtin::ThreadY, Builtin::BlockWidth, Builtin::ThreadX].map(|builtin| code.builtin(builtin));
    let thread = row.mul_add(width, column);
    let (warp, lane) = (thread / WARP as i64, thread % WARP as i64);
    let [leads_warp, leads_block] = [lane, thread].map(|number| number.eq(0));
    let slot = |warp: usize, accumulator: usize| 8 * (warp * accumulators.len() + accumulator) as i64;
    let warps = kernel.space.threads as usize / WARP;
    let shared = code.reserve_shared(8 * warps * accumulators.len());
    let own = warp.mul_add(slot(1, 0), shared);
    let (nest, distances) = (&kernel.program.nest, (0..WARP.ilog2()).rev().map(|bit| 1 << bit));
    let of_warp = distances.fold(Vec::from_iter(accumulators.iter().map(|(total, _)| total.get())), |totals, lanes| {
        combined(nest, &totals, &Vec::from_iter(totals.iter().map(|total| total.shuffle(lanes))))
    });
    leads_warp.then(|| {
        for (accumulator, total) in of_warp.iter().enumerate() {
            own.pointer(Space::Shared, total.ty).offset(slot(0, accumulator)).store(&[*total], None);
        }
    });
    code.barrier();

    leads_block.then(|| {
        let record = kernel.arguments.read(code, U64, Argument::Record);
        let record = block.cast(U64).mul_add(slot(1, 0), record).pointer(Space::Global, U64);
        let of_block = (1..warps).fold(of_warp.clone(), |totals, warp| {
            let partial = |(accumulator, total): (usize, &Term)| {
                shared.pointer(Space::Shared, total.ty).offset(slot(warp, accumulator)).load()
            };
            combined(nest, &totals, &Vec::from_iter(totals.iter().enumerate().map(partial)))
        });
        for (accumulator, total) in of_block.into_iter().enumerate() {
            let bits = if total.ty.is_float() { total.reinterpret(total.ty.unsigned()) } else { total };
            record.offset(slot(0, FAILURE_WORDS + accumulator)).store(&[bits.cast(U64)], None);
        }
    });
}

/// Combines two partial results, each of which has a term for every accumulator.
fn combined<'a>(nest: &Nest, old: &[Term<'a>], new: &[Term<'a>]) -> Vec<Term<'a>> {
    let wins = |own: &Selection| (own.rank, selection::wins(own, |member| old[member], |member| new[member]));
    let winners: BTreeMap<usize, Condition> = nest.selections.iter().map(wins).collect();
    let total = |(accumulator, (fold, _)): (usize, &(Fold, Type))| match nest.selection_of(accumulator) {
        Some(own) => new[accumulator].only_if(winners[&own.rank], old[accumulator]),
        None => old[accumulator].operation(fold.op(), &[new[accumulator]]),
    };
    nest.accumulators.iter().enumerate().map(total).collect()
}

impl Kernel {
    /// Whether the kernel has accumulators.
    pub fn reduces(&self) -> bool {
        !self.program.nest.accumulators.is_empty()
    }

    /// Whether some of the kernel's accumulators form a [`Selection`].
    pub fn searches(&self) -> bool {
        !self.program.nest.selections.is_empty()
    }

    /// Whether the kernel has a check that can fail.
    pub fn has_checks(&self) -> bool {
        !self.variant.checks.is_empty()
    }

    /// Whether the kernel can print.
    pub fn prints(&self) -> bool {
        self.log.is_some_and(|log| log.has_lines())
    }

    /// The length of the record of a launch with this many blocks.
    pub fn record_words(&self, blocks: u32) -> usize {
        FAILURE_WORDS + blocks as usize * self.program.nest.accumulators.len()
    }

    /// The total of each accumulator, or the check that failed.
    /// A kernel with a [log](Kernel::log) has its failures there instead.
    pub fn read_record(&self, record: &[u64]) -> Result<Vec<u64>, Claim> {
        let (failure, partials) = record.split_at(FAILURE_WORDS);
        match failure[0].checked_sub(1).filter(|_| self.log.is_none()) {
            Some(site) => Err(Claim { site: Value(site as usize), details: failure[1..CLAIM_WORD].to_vec() }),
            None => Ok(self.program.nest.totals(partials)),
        }
    }
}
