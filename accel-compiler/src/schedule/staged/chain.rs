//! Runs an owner's part of a chunk: what must keep its order.

use super::SharedLoop;
use super::emit::{Block, Span};
use crate::ir::Type::U32;
use crate::ir::{Inst, instructions};
use crate::kernel_ir::{Term, Variable};
use crate::schedule::thread::Thread;

/// A turn loads the terms of several steps before it uses any. It has as many as fit in about this many instructions.
const MAX_TURN_SLOTS: u32 = 96;
const MAX_TURN_STEPS: u32 = 16;

/// Where an owner is in a chunk.
struct Progress<'a> {
    /// The loop's variable, as a `u64`.
    index: Variable<'a>,
    slot: Variable<'a>,
    steps_left: Variable<'a>,
}

impl<'a> Block<'a> {
    /// Runs the steps that the owner's row has in the chunk at the position `first`.
    pub(super) fn chain(&self, owner: &mut Thread<'a>, shared: &SharedLoop, span: Span<'a>, first: Term<'a>) {
        let (nest, [row_stride, _]) = (&self.work.kernel.program.nest, shared.strides(self.staged));
        let (from, to) = (span.own[0].max(first), span.own[1].min(first + shared.chunk_steps(self.staged)));
        let slots = |value| if let Inst::Op(op, _) = nest.inst(value) { op.slots() } else { 0 };
        let slots =
            instructions(&shared.split.chain).into_iter().map(slots).sum::<u32>() + 2 * shared.planes.len() as u32;
        let longest = 1_i64 << (MAX_TURN_SLOTS / slots.max(1)).clamp(1, MAX_TURN_STEPS).ilog2();
        from.lt(to).then(|| {
            let progress = Progress {
                index: (span.bias + from).variable(),
                slot: self.number.mul_add(row_stride, (from - first).cast(U32)).variable(),
                steps_left: (to - from).cast(U32).variable(),
            };
            for steps in [longest].into_iter().chain([4, 1].into_iter().filter(|steps| *steps < longest)) {
                let has_room = || progress.steps_left.get().ge(steps);
                has_room().then_repeat(|| {
                    self.turn(owner, shared, &progress, steps);
                    has_room()
                });
            }
        });
    }

    fn turn(&self, owner: &mut Thread<'a>, shared: &SharedLoop, progress: &Progress<'a>, steps: i64) {
        let (nest, split, [_, stride]) = (&self.work.kernel.program.nest, &shared.split, shared.strides(self.staged));
        let (index, slot) = (progress.index.get(), progress.slot.get());
        let slot = |plane: usize, step: i64, ty| {
            self.memory.slot((self.staged, shared), plane, slot, ty).offset(step * stride * shared.planes[plane] as i64)
        };
        let load = |step: i64| {
            let term = |(plane, term)| slot(plane, step, nest.ty(term)).load().reinterpret(nest.ty(term));
            split.terms.iter().copied().enumerate().map(term).collect()
        };
        for (step, terms) in (0..).zip((0..steps).map(load).collect::<Vec<Vec<Term>>>()) {
            owner.define(shared.range.index, (index + step).cast(nest.ty(shared.range.index)));
            split.terms.iter().zip(terms).for_each(|(value, term)| owner.define(*value, term));
            owner.compute(&split.recomputed);
            owner.scoped(|owner| owner.body(&split.chain));
            for (plane, (_, new)) in split.chain_stores.iter().enumerate() {
                slot(plane, step, nest.ty(*new)).store(&[owner.term(*new)], None);
            }
        }
        progress.index.increase(steps);
        progress.slot.increase(steps * stride);
        progress.steps_left.increase(-steps);
    }
}
