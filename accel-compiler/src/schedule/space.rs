//! Spreads the iterations of the parallel levels over a grid of blocks.

use std::cmp::Reverse;

use super::Variant;
use super::arguments::Argument;
use super::results::Work;
use crate::analysis::{MAX_LEVELS, Program};
use crate::ir::Type::{I64, U32};
use crate::kernel_ir::{Builtin, Term};
use crate::plan::Level;

pub(super) const BLOCK_THREADS: u64 = 128;

#[derive(Debug)]
pub(super) struct Space {
    /// The levels, from the one along a warp's lanes to the one that changes most slowly.
    pub(super) order: Vec<usize>,
    /// Iterations that a thread takes of the first two of those.
    pub(super) cells: [usize; 2],
    /// The threads in a block.
    pub(super) threads: u64,
    /// The iterations that a block takes of the first two levels, where its threads share them in a way of their own.
    pub(super) block_cells: Option<[u64; 2]>,
}

/// The blocks and the threads of one launch.
pub(super) struct Geometry {
    pub(super) blocks: u64,
    pub(super) threads: [u32; 2],
    pub(super) per_level: [u64; MAX_LEVELS],
}

/// Innermost first, except that lanes take the level which walks along the rows of what is written, or else read.
pub(super) fn order(program: &Program, variant: &Variant) -> Vec<usize> {
    let mut order: Vec<usize> = (0..variant.depth).rev().collect();
    let accesses = program.summary.accesses.iter();
    let store =
        accesses.min_by_key(|access| (!access.writes || access.atomic.is_some(), Reverse(access.indices.len())));
    let form = store.and_then(|store| program.linears.of(store.indices[variant.inner_axes[store.array.0]?]));
    let step = |level: usize| form.and_then(|form| form.terms.get(&program.levels[level])?.as_constant());
    order.sort_by_key(|level| step(*level).map_or(i128::MAX, i128::abs));
    order
}

impl Space {
    pub(super) fn geometry(&self, levels: &[Level], lead: u64) -> Option<Geometry> {
        let along_rows = (levels[self.order[0]].count + lead).div_ceil(self.cells[0] as u64);
        let is_one_row = levels.len() == 1 || self.block_cells.is_some();
        let width = if is_one_row { self.threads } else { along_rows.next_power_of_two().min(self.threads) };
        let height = self.threads / width;
        let [columns, rows] = self.block_cells.unwrap_or([width * self.cells[0] as u64, height * self.cells[1] as u64]);
        let mut per_level = [1; MAX_LEVELS];
        for (position, &level) in self.order.iter().enumerate() {
            per_level[level] = match position {
                0 => (levels[level].count + lead).div_ceil(columns),
                1 => levels[level].count.div_ceil(rows),
                _ => levels[level].count,
            };
        }
        let blocks = per_level.iter().try_fold(1, |product: u64, blocks| product.checked_mul(*blocks))?;
        Some(Geometry { blocks, threads: [width as u32, height as u32], per_level })
    }
}

/// The position of the block along each level, in the order of the [`Space`]. Each is computed as it is taken.
pub(super) fn block_numbers<'a>(work: &Work<'a>) -> impl Iterator<Item = (usize, Term<'a>)> {
    let (order, mut rest) = (&work.kernel.space.order, work.block);
    order.iter().enumerate().map(move |(position, &level)| {
        let mut block = rest;
        if position + 1 < order.len() {
            let blocks = work.read(U32, Argument::Blocks(level));
            rest = block / blocks;
            block = block - rest * blocks;
        }
        (level, block.cast(I64))
    })
}

/// For each level, how far this thread's first iteration is from the level's start. Threads that have none skip the work.
///
/// Along the lanes the first thread's offset is negative by the lead.
pub(super) fn offsets<'a>(work: &Work<'a>) -> Vec<Term<'a>> {
    let Space { order, cells, .. } = &work.kernel.space;
    let mut offsets = vec![work.block; order.len()];
    for (position, (level, mut offset)) in block_numbers(work).enumerate() {
        if let Some(sizes) =
            [[Builtin::BlockWidth, Builtin::ThreadX], [Builtin::BlockHeight, Builtin::ThreadY]].get(position)
        {
            let [size, thread] = sizes.map(|builtin| work.code.builtin(builtin).cast(I64));
            offset = offset.mul_add(size, thread) * cells[position] as i64;
            if position == 0 {
                offset = offset - work.read(I64, Argument::Lead);
            }
            work.done.take_unless(offset.lt(work.read(I64, Argument::Count(0, level))));
        }
        offsets[level] = offset;
    }
    offsets
}
