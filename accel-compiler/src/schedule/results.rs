//! The record in which a kernel answers the host: a failed check, and then each block's accumulators.
//!
//! The host combines those in order, so a sum of floats is the same in each run on one device.

use super::space::BLOCK_THREADS;
use super::{Argument, Kernel};
use crate::ir::{Fold, MAX_RANK, Type, Value};
use crate::ptx::{Builder, Comparison, Label, Opcode, Reg, Special, WARP};

/// A failed check leaves its [`Value`] plus one, then its details, in this many words. They must start as zeros.
pub const FAILURE_WORDS: usize = 1 + MAX_RANK;
const WARPS_PER_BLOCK: usize = BLOCK_THREADS as usize / WARP;

/// A check that failed in a kernel.
pub struct Failure {
    /// The instruction.
    pub site: Value,
    /// The indices of an access, the divisor of a division, or what a `Require` reports.
    pub details: Vec<u64>,
}

/// What one thread does in the name of one block.
pub(super) struct Work {
    pub(super) block: Reg,
    /// Where to go when that is finished.
    pub(super) done: Label,
    accumulators: Vec<(Reg, Fold, Type)>,
}

impl Work {
    pub(super) fn reduce(&self, code: &mut Builder, accumulator: usize, term: Reg) {
        let (home, fold, ty) = self.accumulators[accumulator];
        let combined = code.operation(fold.op(), &[(home, ty), (term, ty)]);
        code.set(home, ty, combined);
    }

    /// The first thread to fail records why. A `trap` would ruin the context.
    pub(super) fn fail_unless(&self, code: &mut Builder, kernel: &Kernel, holds: Reg, site: Value, details: &[Reg]) {
        let passed = code.label();
        code.jump_if(holds, passed);
        let record = kernel.read(code, Type::U64, Argument::Record);
        let earlier = code.exchange(Type::U64, record, 0, site.0 as i64 + 1);
        let first = code.compare(Comparison::Eq, Type::U64, earlier, 0);
        for (word, detail) in (1..).zip(details) {
            code.store(&[*detail], Some(first), Type::U64, (record, 8 * word));
        }
        code.jump(self.done);
        code.place(passed);
    }
}

/// With reductions, a few blocks take turns at the work of all, so that there are few partial results.
pub(super) fn gather(code: &mut Builder, kernel: &Kernel, emit: impl FnOnce(&mut Builder, &Work)) {
    let start = |(fold, ty): &(Fold, Type)| (code.copy(*ty, fold.identity(*ty) as i64), *fold, *ty);
    let accumulators = kernel.program.nest.accumulators.iter().map(start).collect();
    let (top, work) = (code.label(), Work { block: code.special(Special::Block), done: code.label(), accumulators });
    code.place(top);
    emit(code, &work);
    code.place(work.done);
    if !kernel.reduces() {
        return;
    }
    let (launched, all) = (code.special(Special::Blocks), kernel.read(code, Type::U32, Argument::AllBlocks));
    code.increase(work.block, Type::U32, launched);
    let more = code.compare(Comparison::Lt, Type::U32, work.block, all);
    code.jump_if(more, top);
    write_totals(code, kernel, &work);
}

/// Each warp folds its lanes by shuffles, and the first thread then folds the warps.
fn write_totals(code: &mut Builder, kernel: &Kernel, work: &Work) {
    let [block, row, width, column] =
        [Special::Block, Special::ThreadY, Special::BlockWidth, Special::ThreadX].map(|special| code.special(special));
    let thread = code.mul_add(Type::U32, row, width, column);
    let [warp, lane] = [Opcode::Div, Opcode::Rem].map(|opcode| code.binary(opcode, Type::U32, thread, WARP as i64));
    let [leads_warp, leads_block] = [lane, thread].map(|number| code.compare(Comparison::Eq, Type::U32, number, 0));
    let (count, waiting) = (work.accumulators.len(), code.label());
    let slot = |warp: usize, accumulator: usize| 8 * (warp * count + accumulator) as i64;
    let shared = code.reserve_shared(8 * WARPS_PER_BLOCK * count);
    let own = code.mul_add(Type::U32, warp, slot(1, 0), shared);
    for (accumulator, &(home, _, ty)) in work.accumulators.iter().enumerate() {
        for lanes in (0..WARP.ilog2()).rev() {
            let further = code.shuffle(ty, home, 1 << lanes);
            work.reduce(code, accumulator, further);
        }
    }
    code.jump_unless(leads_warp, waiting);
    for (accumulator, &(home, _, ty)) in work.accumulators.iter().enumerate() {
        code.store_shared(&[home], ty, (own, slot(0, accumulator)));
    }
    code.place(waiting);
    code.barrier();

    let done = code.label();
    code.jump_unless(leads_block, done);
    let (record, block) = (kernel.read(code, Type::U64, Argument::Record), code.cast((block, Type::U32), Type::U64));
    let address = code.mul_add(Type::U64, block, slot(1, 0), record);
    for (accumulator, &(home, _, ty)) in work.accumulators.iter().enumerate() {
        for warp in 1..WARPS_PER_BLOCK {
            let partial = code.load_shared(1, ty, (shared, slot(warp, accumulator)))[0];
            work.reduce(code, accumulator, partial);
        }
        let word = code.cast((home, if ty.is_float() { ty.unsigned() } else { ty }), Type::U64);
        code.store(&[word], None, Type::U64, (address, slot(0, FAILURE_WORDS + accumulator)));
    }
    code.place(done);
}

impl Kernel {
    /// Whether it has accumulators.
    pub fn reduces(&self) -> bool {
        !self.program.nest.accumulators.is_empty()
    }

    /// Whether it can fail.
    pub fn has_checks(&self) -> bool {
        !self.variant.checks.is_empty()
    }

    /// The length of the record of a launch with this many blocks.
    pub fn record_words(&self, blocks: u32) -> usize {
        FAILURE_WORDS + blocks as usize * self.program.nest.accumulators.len()
    }

    /// The total of each accumulator.
    pub fn read_record(&self, record: &[u64]) -> Result<Vec<u64>, Failure> {
        let (failure, partials) = record.split_at(FAILURE_WORDS);
        match failure[0].checked_sub(1) {
            Some(site) => Err(Failure { site: Value(site as usize), details: failure[1..].to_vec() }),
            None => Ok(self.program.nest.totals(partials)),
        }
    }
}
