//! Spreads the iterations of the parallel levels over a grid of blocks.

use std::cmp::Reverse;

use super::arguments::Argument;
use super::variant::Choice;
use super::work::Work;
use super::{Capacity, Variant};
use crate::analysis::{MAX_LEVELS, Program};
use crate::ir::Type::{I64, U32};
use crate::ir::Value;
use crate::kernel_ir::{Builtin, Term, WARP};
use crate::plan::Level;

pub(super) const BLOCK_THREADS: u64 = 128;
/// The lanes in a row of a [`Layout::Patch`].
const PATCH_WIDTH: u64 = 8;
/// Marches are cut short until there are this many blocks.
const MARCHING_BLOCKS: u64 = 512;

#[derive(Debug)]
pub(super) struct Space {
    /// The levels, from the one along a warp's lanes to the one that changes most slowly.
    pub(super) order: Vec<usize>,
    /// The iterations that a thread takes of each of the first two levels in `order`.
    pub(super) cells: [usize; 2],
    /// The threads in a block.
    pub(super) threads: u64,
    pub(super) layout: Layout,
}

/// How the threads of a block lie in the levels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Layout {
    /// The threads lie along the first level as far as it goes, and then along the second.
    Rows,
    /// The threads form a narrow patch of the first two levels, so that the lanes of a warp are close along both.
    Patch,
    /// The warps lie along the third level, to share their loads in the cache.
    Stacked,
    /// The threads form a patch of the first two levels, and march along the third for at most this many iterations.
    Marching(u64),
    /// The block takes this many iterations of the first two levels, and the schedule places the threads itself.
    Shared([u64; 2]),
    /// The block takes this many iterations of all levels together, in the serial order.
    Serial(u64),
}

/// The blocks and the threads of one launch.
pub(super) struct Geometry {
    pub(super) blocks: u64,
    pub(super) threads: [u32; 2],
    pub(super) per_level: [u64; MAX_LEVELS],
    /// The iterations of the third level that a block has.
    pub(super) layers: u64,
}

/// Orders the levels from the lanes' to the slowest.
/// The innermost comes first, unless another walks along the rows of what is written, or else of what is read.
///
/// A staged nest deals out its lanes by itself.
pub(super) fn order(program: &Program, variant: &Variant) -> Vec<usize> {
    let mut order: Vec<usize> = (0..variant.depth).rev().collect();
    if let Choice::Staged(_) = variant.choice {
        return order;
    }
    let accesses = program.summary.accesses.iter();
    let store =
        accesses.min_by_key(|access| (!access.writes || access.atomic.is_some(), Reverse(access.indices.len())));
    let column = store.and_then(|store| Some(store.indices[variant.inner_axes[store.array.0]?]));
    order.sort_by_key(|level| column.and_then(|column| step(program, column, *level)).unwrap_or(i128::MAX));
    if let Some(crossing) = crossing_level(program, variant, order[0]) {
        order[1..].sort_by_key(|level| *level != crossing);
    }
    order
}

/// How far an index moves, up or down, with each step of a level, if it does so by a constant.
fn step(program: &Program, index: Value, level: usize) -> Option<i128> {
    program.linears.of(index)?.terms.get(&program.levels[level])?.as_constant().map(i128::abs)
}

/// In a nest with no inner loop, the level that walks along the rows of an array whose rows the `lanes` cross.
pub(super) fn crossing_level(program: &Program, variant: &Variant, lanes: usize) -> Option<usize> {
    let accesses = program.summary.accesses.iter().filter(|_| program.summary.loops.len() == variant.depth);
    let follows_lanes = |index: &Value| program.causes[index.0].loops.contains(&program.levels[lanes]);
    accesses.filter(|access| access.indices.iter().any(follows_lanes)).find_map(|access| {
        let column = access.indices[variant.inner_axes[access.array.0]?];
        let crosses = step(program, column, lanes).is_none_or(|step| step > PATCH_WIDTH.into());
        (0..variant.depth).find(|level| crosses && step(program, column, *level) == Some(1))
    })
}

impl Space {
    pub(super) fn geometry(&self, levels: &[Level], lead: u64, capacity: Capacity) -> Option<Geometry> {
        if let Layout::Serial(length) = self.layout {
            let all = levels.iter().try_fold(1, |product: u64, level| product.checked_mul(level.count))?;
            let (threads, per_level) = ([self.threads as u32, 1], [1; MAX_LEVELS]);
            return Some(Geometry { blocks: all.div_ceil(length), threads, per_level, layers: 1 });
        }
        let along_rows = (levels[self.order[0]].count + lead).div_ceil(self.cells[0] as u64);
        let second = self.order.get(1).map_or(1, |level| levels[*level].count.div_ceil(self.cells[1] as u64));
        let widest = match self.layout {
            Layout::Patch => (self.threads / second.clamp(1, self.threads).next_power_of_two()).max(PATCH_WIDTH),
            Layout::Stacked | Layout::Marching(_) => WARP as u64,
            _ => self.threads,
        };
        let is_one_row = levels.len() == 1 || matches!(self.layout, Layout::Shared(_));
        let width = if is_one_row { widest } else { along_rows.next_power_of_two().min(widest) };
        let (height, [columns, rows]) = (self.threads / width, self.cells.map(|cells| cells as u64));
        let block_cells = match self.layout {
            Layout::Stacked => [width * columns, rows, height],
            Layout::Marching(longest) => {
                let in_layer = along_rows.div_ceil(width).saturating_mul(second.div_ceil(height));
                let marches = capacity.scaled(MARCHING_BLOCKS).div_ceil(in_layer);
                let count = levels[self.order[2]].count;
                [width * columns, height, count.div_ceil(marches.max(count.div_ceil(longest)))]
            }
            Layout::Shared([columns, rows]) => [columns, rows, 1],
            _ => [width * columns, height * rows, 1],
        };
        let mut per_level = [1; MAX_LEVELS];
        for (position, &level) in self.order.iter().enumerate() {
            let count = levels[level].count + if position == 0 { lead } else { 0 };
            per_level[level] = count.div_ceil(*block_cells.get(position).unwrap_or(&1));
        }
        let blocks = per_level.iter().try_fold(1, |product: u64, blocks| product.checked_mul(*blocks))?;
        Some(Geometry { blocks, threads: [width as u32, height as u32], per_level, layers: block_cells[2] })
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

/// For each level, how far this thread's first iteration is from the level's start.
/// A thread that has no iteration skips the work.
///
/// Along the lanes the first thread's offset is negative by the lead.
pub(super) fn offsets<'a>(work: &Work<'a>) -> Vec<Term<'a>> {
    let Space { order, cells, layout, .. } = &work.kernel.space;
    let mut offsets = vec![work.block; order.len()];
    for (position, (level, mut offset)) in block_numbers(work).enumerate() {
        let sizes = match (position, layout) {
            (0, _) => Some([Builtin::BlockWidth, Builtin::ThreadX]),
            (1, Layout::Rows | Layout::Patch | Layout::Marching(_)) | (2, Layout::Stacked) => {
                Some([Builtin::BlockHeight, Builtin::ThreadY])
            }
            _ => None,
        };
        if let Some([size, thread]) = sizes.map(|sizes| sizes.map(|builtin| work.code.builtin(builtin).cast(I64))) {
            offset = offset.mul_add(size, thread);
        }
        if let Some(cells) = cells.get(position) {
            offset = offset * *cells as i64;
        } else if matches!((position, layout), (2, Layout::Marching(_))) {
            offset = offset * work.read(I64, Argument::Layers);
        }
        if sizes.is_some() {
            if position == 0 {
                offset = offset - work.read(I64, Argument::Lead);
            }
            work.done.take_unless(offset.lt(work.read(I64, Argument::Count(0, level))));
        }
        offsets[level] = offset;
    }
    offsets
}
