//! The record in which a kernel answers the host: a failed check, and then each block's accumulators.
//!
//! The host combines the blocks' results in order, so a sum of floats is the same in each run on one device.
//! It may read them while the kernel runs, so a block stores each of its words once, and whole.

use std::collections::BTreeMap;

use super::arguments::Argument;
use super::{Kernel, selection};
use crate::ir::Type::{self, U32, U64};
use crate::ir::{Fold, MAX_RANK, Nest, Selection, Value};
use crate::kernel_ir::{Bits, Builder, Builtin, Condition, Exit, Space, Term, Variable, WARP};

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

/// A thread's share of the work of one block. Where blocks take turns, `block` need not be the thread's own.
#[derive(Clone, Copy)]
pub(super) struct Work<'a> {
    pub(super) code: &'a Builder,
    pub(super) kernel: &'a Kernel,
    pub(super) block: Term<'a>,
    /// The exit that skips the rest of this work.
    pub(super) done: Exit<'a>,
    accumulators: &'a [(Variable<'a>, Fold)],
}

impl<'a> Work<'a> {
    pub(super) fn read(&self, ty: Type, argument: Argument) -> Term<'a> {
        self.kernel.arguments.read(self.code, ty, argument)
    }

    pub(super) fn reduce(&self, accumulator: usize, term: Term<'a>) {
        let (total, fold) = self.accumulators[accumulator];
        total.set(total.get().operation(fold.op(), &[term]));
    }

    pub(super) fn accumulator(&self, accumulator: usize) -> Variable<'a> {
        self.accumulators[accumulator].0
    }

    /// Ends the work unless a check `holds`. The first thread to fail records why, as a trap would ruin the context.
    pub(super) fn fail_unless(&self, holds: Condition<'a>, site: Value, details: &[Term<'a>]) {
        holds.otherwise(|| {
            let (start, number) = (
                self.read(U64, Argument::Record),
                self.code.constant(U64, self.kernel.program.nest.original(site).0 as i64 + 1),
            );
            let record = start.pointer(Space::Global, U64);
            let claim = (start + record.offset(8 * CLAIM_WORD as i64).load()).pointer(Space::Global, U64);
            let is_first = claim.compare_exchange(0, number).eq(0);
            record.store(&[number], Some(is_first));
            (1..).zip(details).for_each(|(word, detail)| record.offset(8 * word).store(&[*detail], Some(is_first)));
            self.done.take();
        });
    }
}

/// Has `emit` write a block's work, and then writes the block's partial results to the record.
/// With reductions, a workspace or private copies, a few blocks take turns at the work of all.
pub(super) fn gather<'a>(code: &'a Builder, kernel: &'a Kernel, emit: impl FnOnce(&Work)) {
    let nest = &kernel.program.nest;
    let start =
        |(id, &(fold, ty)): (usize, &(Fold, Type))| (code.variable(ty, Bits(selection::first_value(nest, id))), fold);
    let accumulators: &Vec<_> = &nest.accumulators.iter().enumerate().map(start).collect();
    let work_for = |block| code.block(|done| emit(&Work { code, kernel, block, done, accumulators }));
    if !kernel.strides_over_grid() {
        let block = code.builtin(Builtin::Block);
        if !kernel.arguments.0.contains(&Argument::FirstBlock) {
            return work_for(block);
        }
        let first = kernel.arguments.read(code, U32, Argument::FirstBlock);
        return work_for(block.max(first) - block.min(first));
    }
    let block = code.builtin(Builtin::Block).variable();
    let turn = kernel.searches().then(|| code.variable(U32, 1));
    code.repeat(|| {
        work_for(block.get());
        if let Some(turn) = turn {
            // The best key changes about once each time that the number of turns doubles, so lanes share it then.
            (turn.get() & (turn.get() - 1)).eq(0).then(|| {
                nest.selections
                    .iter()
                    .for_each(|own| selection::share_key(own, accumulators[own.key].0, accumulators[own.rank].0));
            });
            turn.increase(1);
        }
        block.increase(code.builtin(Builtin::Blocks));
        block.get().lt(kernel.arguments.read(code, U32, Argument::AllBlocks))
    });
    if kernel.reduces() {
        write_totals(code, kernel, accumulators);
    }
}

/// Writes a block's totals to the record. Each warp folds its lanes by shuffles, and the first thread folds the warps.
fn write_totals(code: &Builder, kernel: &Kernel, accumulators: &[(Variable, Fold)]) {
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
