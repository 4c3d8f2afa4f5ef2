//! Keeps memory busy while the blocks that hold their rows run their chains.

use super::emit::Block;
use super::{Hold, Staged};
use crate::ir::Type::{I32, U64};
use crate::ir::{Inst, Nest, Value};
use crate::kernel_ir::{Builder, Builtin, WARP};
use crate::schedule::arguments::Argument;

/// The cycles of one turn of a loop that has only a barrier.
const BARRIER_CYCLES: usize = 30;
/// A launch that fills the device fewer times than this would lose by a delay.
const MIN_STAGGERED_WAVES: i64 = 4;
/// The most rows for which a block prefetches. With more, its chains are short and memory has no time to spare.
const MAX_PREFETCHED_ROWS: i64 = 2;
const CACHE_LINE_BYTES: usize = 128;

impl Staged {
    /// How many blocks the device runs at once. `None` unless they hold their rows.
    fn wave(&self) -> Option<i64> {
        self.hold.map(|Hold { capacity, .. }| i64::from(capacity.multiprocessors) * self.resident_blocks() as i64)
    }

    /// Delays each of the first blocks of a long launch by its share of the time that held rows take.
    ///
    /// Otherwise all would load together and then all run their chains together, while memory is idle.
    pub(in crate::schedule) fn stagger(&self, code: &Builder, nest: &Nest) {
        let barriers = (self.held_steps() * self.chain_cycles(nest) / BARRIER_CYCLES) as i64;
        let Some(wave) = self.wave().filter(|_| barriers > 0) else { return };
        let block = code.builtin(Builtin::Block);
        (block.lt(wave) & code.builtin(Builtin::Blocks).ge(MIN_STAGGERED_WAVES * wave)).then(|| {
            let left = (block * barriers / wave).variable();
            // A barrier is a wait that every device has, and that no assembler removes.
            code.repeat(|| {
                code.barrier();
                left.increase(-1);
                left.get().reinterpret(I32).gt(0)
            });
        });
    }
}

impl Block<'_> {
    /// Has the producers bring into the cache what the block that takes this one's place will load and hold.
    pub(super) fn prefetch_next_rows(&self) {
        let (staged, kernel) = (self.staged, self.work.kernel);
        let (nest, rows, producers) = (&kernel.program.nest, staged.rows as i64, staged.producers as i64);
        let loader = staged.shared_loops().find(|shared| !shared.handover.left.is_empty());
        let (Some(wave), Some(loader)) = (staged.wave().filter(|_| rows <= MAX_PREFETCHED_ROWS), loader) else {
            return;
        };
        let (range, first_row) = (&loader.range, (self.position + wave) * rows);
        let recipe = |wanted: &[Value]| {
            nest.closure(wanted.iter().copied(), |value| value > staged.header.index && value != range.index)
        };
        let is_at_hand =
            |value: &Value| staged.derived.contains(value) || *value > range.index && nest.inst(*value).is_pure();
        let has_rows = (first_row + rows).le(self.work.read(U64, Argument::Count(0, kernel.variant.depth - 1)));
        (has_rows & self.number.ge(WARP as i64)).then(|| {
            for &(site, _) in &loader.handover.left {
                let Inst::Load(_, indices) = nest.inst(site) else { continue };
                if !recipe(indices).iter().all(is_at_hand) {
                    continue;
                }
                let steps_a_line = CACHE_LINE_BYTES / nest.ty(site).bytes();
                let lines = staged.held_steps().div_ceil(steps_a_line) as i64;
                for first_line in (0..rows * lines).step_by(producers as usize) {
                    let (line, mut thread) = (self.number + (first_line - WARP as i64), self.common.clone());
                    let (row, step) = ((line / lines).cast(U64), (line % lines * steps_a_line as i64).cast(U64));
                    thread.define(staged.header.index, thread.index_at(&staged.header, first_row + row));
                    thread.compute(&recipe(&[range.start, range.end]));
                    let [start, count] = thread.start_and_count(range);
                    thread.define(range.index, (start + step).cast(nest.ty(range.index)));
                    thread.compute(&recipe(indices));
                    thread.prefetch(site, row.lt(rows) & step.lt(count));
                }
            }
        });
    }
}
