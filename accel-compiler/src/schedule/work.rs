//! The frame around each schedule's code: which block's work a thread does, its accumulators, and its way out.

use super::arguments::Argument;
use super::results::{CLAIM_WORD, write_totals};
use super::{Kernel, selection};
use crate::ir::Type::{self, U32, U64};
use crate::ir::{Fold, Value};
use crate::kernel_ir::{Bits, Builder, Builtin, Condition, Exit, Space, Term, Variable};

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
