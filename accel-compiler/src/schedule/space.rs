//! Spreads the iterations of the parallel levels over a grid of blocks.

use std::cmp::Reverse;

use super::results::Work;
use super::{Argument, Kernel, Variant};
use crate::analysis::{MAX_LEVELS, Program};
use crate::ir::Type;
use crate::plan::Level;
use crate::ptx::{Builder, Comparison, Opcode, Reg, Special};

pub(super) const BLOCK_THREADS: u64 = 128;

#[derive(Debug)]
pub(super) struct Space {
    /// The levels, from the one along a warp's lanes to the one that changes most slowly.
    pub(super) order: Vec<usize>,
    /// Iterations that a thread takes of the first two of those.
    pub(super) cells: [usize; 2],
    /// In a block: [`BLOCK_THREADS`] where there are reductions.
    pub(super) threads: u64,
}

pub(super) struct Grid {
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
    pub(super) fn grid(&self, levels: &[Level], lead: u64) -> Option<Grid> {
        let along_rows = (levels[self.order[0]].count + lead).div_ceil(self.cells[0] as u64);
        let width = if levels.len() == 1 { self.threads } else { along_rows.next_power_of_two().min(self.threads) };
        let height = self.threads / width;
        let mut per_level = [1; MAX_LEVELS];
        for (position, &level) in self.order.iter().enumerate() {
            per_level[level] = match position {
                0 => along_rows.div_ceil(width),
                1 => levels[level].count.div_ceil(height * self.cells[1] as u64),
                _ => levels[level].count,
            };
        }
        let blocks = per_level.iter().try_fold(1, |product: u64, blocks| product.checked_mul(*blocks))?;
        Some(Grid { blocks, threads: [width as u32, height as u32], per_level })
    }
}

/// For each level, how far this thread's first iteration is from the level's start. Threads that have none skip the work.
///
/// Along the lanes the first thread's offset is negative by the lead.
pub(super) fn offsets(code: &mut Builder, kernel: &Kernel, work: &Work) -> Vec<Reg> {
    let Space { order, cells, .. } = &kernel.space;
    let mut rest = work.block;
    let mut offsets = vec![rest; order.len()];
    for (position, &level) in order.iter().enumerate() {
        let mut block = rest;
        if position + 1 < order.len() {
            let blocks = kernel.read(code, Type::U32, Argument::Blocks(level));
            rest = code.binary(Opcode::Div, Type::U32, block, blocks);
            let passed = code.binary(Opcode::Mul, Type::U32, rest, blocks);
            block = code.binary(Opcode::Sub, Type::U32, block, passed);
        }
        let mut offset = code.cast((block, Type::U32), Type::I64);
        if let Some(sizes) =
            [[Special::BlockWidth, Special::ThreadX], [Special::BlockHeight, Special::ThreadY]].get(position)
        {
            let [size, thread] = sizes.map(|special| {
                let value = code.special(special);
                code.cast((value, Type::U32), Type::I64)
            });
            offset = code.mul_add(Type::I64, offset, size, thread);
            offset = code.binary(Opcode::Mul, Type::I64, offset, cells[position] as i64);
            if position == 0 {
                let lead = kernel.read(code, Type::I64, Argument::Lead);
                offset = code.binary(Opcode::Sub, Type::I64, offset, lead);
            }
            let count = kernel.read(code, Type::I64, Argument::Count(level));
            let has_work = code.compare(Comparison::Lt, Type::I64, offset, count);
            code.jump_unless(has_work, work.done);
        }
        offsets[level] = offset;
    }
    offsets
}

/// The value of a level's variable, `offset` iterations from its start.
pub(super) fn variable(code: &mut Builder, kernel: &Kernel, level: usize, offset: Reg) -> Reg {
    let start = kernel.read(code, Type::I64, Argument::Start(level));
    let value = code.binary(Opcode::Add, Type::I64, start, offset);
    code.cast((value, Type::I64), kernel.program.nest.ty(kernel.program.levels[level]))
}
