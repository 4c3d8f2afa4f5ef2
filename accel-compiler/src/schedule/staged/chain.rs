//! Runs an owner's part of a chunk: what must keep its order.

use super::SharedLoop;
use super::emit::{Block, Span};
use crate::ir::Type::U32;
use crate::ir::{Inst, Stmt, instructions};
use crate::kernel_ir::{Term, VECTOR_BYTES, Variable, register_type};
use crate::schedule::thread::{Attempt, Thread};

/// A turn loads the terms of several steps before it uses any. It has as many as fit in about this many instructions.
const MAX_TURN_SLOTS: u32 = 96;
const MAX_TURN_STEPS: u32 = 32;
/// In a chunk of at least `MIN_LONG_CHUNK` steps, both limits above are `LONG_STRETCH` times as high.
const MIN_LONG_CHUNK: i64 = 512;
const LONG_STRETCH: u32 = 4;
/// A turn also loads this many bytes of terms for the next, whose first steps then need not wait.
const EARLY_BYTES: usize = 32;

/// Where an owner is in a chunk.
struct Progress<'a> {
    /// The loop's variable, as a `u64`.
    index: Variable<'a>,
    slot: Variable<'a>,
    steps_left: Variable<'a>,
}

/// For each term, its values in some consecutive steps.
type Terms<'a> = Vec<Vec<Term<'a>>>;

impl<'a> Block<'a> {
    /// Runs the steps that the owner's row has in the chunk at the position `first`.
    pub(super) fn chain(&self, owner: &mut Thread<'a>, shared: &SharedLoop, span: Span<'a>, first: Term<'a>) {
        let (nest, [row_stride, _]) = (&self.work.kernel.program.nest, shared.strides(self.staged));
        let (from, to) = (span.own[0].max(first), span.own[1].min(first + shared.chunk_steps(self.staged)));
        let slots = |value| nest.inst(value).op_slots();
        let slots =
            instructions(&shared.split.chain).into_iter().map(slots).sum::<u32>() + 2 * shared.planes.len() as u32;
        let is_long = shared.has_vectors() && shared.chunk_steps(self.staged) >= MIN_LONG_CHUNK;
        let stretch = if is_long { LONG_STRETCH } else { 1 };
        let longest = 1_i64 << (stretch * MAX_TURN_SLOTS / slots.max(1)).clamp(1, stretch * MAX_TURN_STEPS).ilog2();
        let early = (EARLY_BYTES / shared.planes.iter().sum::<usize>().max(1)).min(longest as usize / 2);
        let early = early.checked_ilog2().map_or(0, |bits| 1 << bits);
        from.lt(to).then(|| {
            let slot = match shared.held_terms {
                Some(_) => self.number.mul_add(self.staged.held_steps() as i64, from.cast(U32)),
                None => self.number.mul_add(row_stride, (from - first).cast(U32)),
            };
            let progress = Progress {
                index: (span.bias + from).variable(),
                slot: slot.variable(),
                steps_left: (to - from).cast(U32).variable(),
            };
            self.turns(owner, shared, &progress, longest, early);
            for steps in [32, 8, 4, 1].into_iter().filter(|steps| *steps < longest) {
                self.turns(owner, shared, &progress, steps, 0);
            }
        });
    }

    /// Takes turns of `steps` while there is room. The terms of a turn's first `early` steps are loaded a turn ahead.
    fn turns(&self, owner: &mut Thread<'a>, shared: &SharedLoop, progress: &Progress<'a>, steps: i64, early: i64) {
        let stride = shared.strides(self.staged)[1];
        progress.steps_left.get().ge(steps).then(|| {
            let variables = |terms: Vec<Term<'a>>| terms.into_iter().map(Term::variable).collect::<Vec<_>>();
            let ready: Vec<_> = self.terms(shared, progress.slot.get(), 0..early).into_iter().map(variables).collect();
            self.work.code.repeat(|| {
                let (slot, goes_on) = (progress.slot.get(), progress.steps_left.get().ge(2 * steps));
                let mut terms = self.terms(shared, slot, early..steps);
                for (terms, ready) in terms.iter_mut().zip(&ready) {
                    terms.splice(..0, ready.iter().map(|variable| variable.get()));
                }
                (0..steps / 2).for_each(|step| self.step(owner, shared, progress, &terms, step));
                // Halfway through the turn, the registers of the early terms are free for those of the next.
                let next = self.terms(shared, (slot + steps * stride).only_if(goes_on, slot), 0..early);
                ready.iter().flatten().zip(next.into_iter().flatten()).for_each(|(ready, next)| ready.set(next));
                (steps / 2..steps).for_each(|step| self.step(owner, shared, progress, &terms, step));
                progress.index.increase(steps);
                progress.slot.increase(steps * stride);
                progress.steps_left.increase(-steps);
                goes_on
            });
        });
    }

    /// Loads the terms of some `steps`, counted from `slot`. That slot is a multiple of `steps.end` into its row.
    fn terms(&self, shared: &SharedLoop, slot: Term<'a>, steps: std::ops::Range<i64>) -> Terms<'a> {
        let (nest, [_, stride]) = (&self.work.kernel.program.nest, shared.strides(self.staged));
        let load = |(plane, term): (usize, _)| {
            let (ty, bytes) = (nest.ty(term), shared.planes[plane]);
            let is_dense = shared.has_vectors() && register_type(ty).bytes() == bytes;
            let widest = if is_dense { (VECTOR_BYTES / bytes) as i64 } else { 1 };
            let length = 1 << (steps.start | steps.end | widest).trailing_zeros();
            let first = match &shared.held_terms {
                Some(planes) => self.held_slot(planes[plane], slot, ty),
                None => self.memory.slot((self.staged, shared), plane, slot, ty),
            };
            let vector = |step: i64| first.offset(step * stride * bytes as i64).load_vector(length, None);
            steps.clone().step_by(length).flat_map(vector).map(|term| term.reinterpret(ty)).collect()
        };
        shared.split.terms.iter().copied().enumerate().map(load).collect()
    }

    fn step(&self, owner: &mut Thread<'a>, shared: &SharedLoop, progress: &Progress<'a>, terms: &Terms<'a>, step: i64) {
        let (nest, split, [_, stride]) = (&self.work.kernel.program.nest, &shared.split, shared.strides(self.staged));
        owner.define(shared.counter(), (progress.index.get() + step).cast(nest.ty(shared.range.index)));
        split.terms.iter().zip(terms).for_each(|(value, terms)| owner.define(*value, terms[step as usize]));
        owner.compute(&split.recomputed);
        if self.is_better_unbranched(&split.chain) {
            let mut attempt = Attempt::plain();
            owner.attempt(&mut attempt, None, &split.chain);
            owner.commit(&attempt);
        } else {
            owner.scoped(|owner| owner.body(&split.chain));
        }
        for (plane, (_, new)) in split.chain_stores.iter().enumerate() {
            let slot = self.memory.slot((self.staged, shared), plane, progress.slot.get(), nest.ty(*new));
            slot.offset(step * stride * shared.planes[plane] as i64).store(&[owner.term(*new)], None);
        }
    }

    /// Whether a chain has branches that do no more than update variables cheaply, as that of a search does.
    fn is_better_unbranched(&self, chain: &[Stmt]) -> bool {
        let is_light = |value| match self.work.kernel.program.nest.inst(value) {
            Inst::Op(op, _) => op.slots() <= 2,
            inst => inst.is_pure() || matches!(inst, Inst::Read(_) | Inst::Assign(..)),
        };
        let has_branch = chain.iter().any(|stmt| matches!(stmt, Stmt::If(..)));
        has_branch && !self.has_checks(chain) && instructions(chain).into_iter().all(is_light)
    }
}
