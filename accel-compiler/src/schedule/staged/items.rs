//! Deals the steps of a chunk out to the producers.

use super::emit::{Block, Span, Table};
use super::{Deal, SharedLoop};
use crate::ir::Type::{U32, U64};
use crate::kernel_ir::{Condition, Term, WARP};
use crate::schedule::thread::Thread;

/// One step of one row, as a producer has it.
pub(super) struct Item<'a> {
    /// A thread that knows the loop's variable, and all that the step needs of its row.
    pub(super) thread: Thread<'a>,
    /// Whether there is such a step.
    pub(super) is_inside: Condition<'a>,
    /// The condition under which the step may load. `None` if it always may.
    pub(super) mask: Option<Condition<'a>>,
    /// The step's row and its position.
    pub(super) place: [Term<'a>; 2],
    /// The number of the step's slot in each plane.
    pub(super) slot: Term<'a>,
}

/// Which of a producer's items of a chunk is meant.
#[derive(Clone, Copy)]
pub(super) enum Turn<'a> {
    /// A turn that is known while the code is written. `chunk` is 0 unless the loop's folds need no order.
    Known {
        chunk: usize,
        turn: usize,
    },
    Running(Term<'a>),
}

/// What holds for most rounds of a loop, and makes their items cheaper.
#[derive(Clone, Copy)]
pub(super) enum Shortcut<'a> {
    /// Every step exists.
    Whole,
    /// The rows lie end to end, as those of a sparse matrix do. They share this bias, so no item looks for its row.
    CommonBias(Term<'a>),
}

impl<'a> Block<'a> {
    /// This producer's items of the chunk at the position `first`.
    pub(super) fn items(
        &self,
        shared: &SharedLoop,
        span: Span<'a>,
        first: Term<'a>,
        shortcut: Option<Shortcut<'a>>,
    ) -> Vec<Item<'a>> {
        (0..shared.turns).map(|turn| self.item(shared, span, first, Turn::Known { chunk: 0, turn }, shortcut)).collect()
    }

    /// Has `work` write the round at the position `first`, and write it again for where a shortcut holds.
    pub(super) fn with_shortcut(
        &self,
        shared: &SharedLoop,
        span: Span<'a>,
        first: Term<'a>,
        mut work: impl FnMut(Option<Shortcut<'a>>),
    ) {
        let (holds, shortcut) = match () {
            _ if !shared.needs_row => {
                let bias = Table::Bias.entry(self.memory.row(self.number.constant(0)), U64).load();
                (self.memory.has_gaps.load().eq(0), Shortcut::CommonBias(bias))
            }
            _ if shared.is_even && !shared.has_one_step(self.staged) => {
                ((span.end - first).ge(shared.round_steps(self.staged)), Shortcut::Whole)
            }
            _ => return work(None),
        };
        holds.branch(|holds| work(holds.then_some(shortcut)));
    }

    /// The row of this producer's item in a turn, and its step within the chunk. A packed deal has one long row.
    ///
    /// The step is the sum of a `u32` that is the producer's own, and a `u64` that is the turn's.
    fn row_and_step(&self, shared: &SharedLoop, turn: Turn<'a>) -> (Term<'a>, [Term<'a>; 2]) {
        let (producers, producer) = (self.staged.producers as i64, self.number - WARP as i64);
        let is_across = shared.deal == Deal::Across;
        let (row, step) = if is_across { (1, 0) } else { (0, 1) };
        let length = if is_across { self.staged.rows as i64 } else { shared.chunk_steps(self.staged) };
        let own =
            if length < producers { [producer / length, producer % length] } else { [producer.constant(0), producer] };
        let of_turn = match turn {
            Turn::Known { chunk, turn } => {
                let mut parts = [turn as i64 * producers / length, turn as i64 * producers % length];
                parts[step] += chunk as i64 * shared.chunk_steps(self.staged);
                parts.map(|part| self.work.code.constant(U64, part))
            }
            Turn::Running(turn) => [turn * producers / length, turn * producers % length].map(|part| part.cast(U64)),
        };
        (own[row] + of_turn[row].cast(U32), [own[step], of_turn[step]])
    }

    pub(super) fn slot_of(&self, shared: &SharedLoop, turn: Turn<'a>) -> Term<'a> {
        let ((row, [own, of_turn]), strides) = (self.row_and_step(shared, turn), shared.strides(self.staged));
        row.mul_add(strides[0], (own + of_turn.cast(U32)) * strides[1])
    }

    pub(super) fn item(
        &self,
        shared: &SharedLoop,
        span: Span<'a>,
        first: Term<'a>,
        turn: Turn<'a>,
        shortcut: Option<Shortcut<'a>>,
    ) -> Item<'a> {
        let (row, [own, of_turn]) = self.row_and_step(shared, turn);
        let position = (first + own.cast(U64)).plus(of_turn);
        // Within a round, 32 bits can tell the steps apart.
        let (step, left) = (own + of_turn.cast(U32), (span.end - first).min(shared.round_steps(self.staged)).cast(U32));
        let (exists, nearest) = (step.lt(left), step.min(left - 1));
        let bias = if let Some(Shortcut::CommonBias(bias)) = shortcut { Some(bias) } else { None };
        let row =
            if shared.deal == Deal::Packed && bias.is_none() { self.row_at(first.plus_narrow(nearest)) } else { row };
        let (entries, (mut thread, has_row)) = (self.memory.row(row), self.thread_for(row));
        let bias = || bias.unwrap_or_else(|| Table::Bias.entry(entries, U64).load());
        // Where that is cheap, spare lanes repeat the last step, and need no mask.
        let (index, is_inside, mask) = match (shared.deal, shortcut) {
            (_, Some(Shortcut::Whole)) => (span.bias.plus(position), has_row, None),
            (Deal::Packed, _) => ((bias() + first).plus_narrow(nearest), exists, None),
            _ if shared.is_even && self.staged.hold.is_none() => {
                ((span.bias + first).plus_narrow(nearest), has_row & exists, None)
            }
            _ if shared.is_even => (span.bias.plus(position), has_row & exists, Some(exists)),
            _ => {
                let exists = position.lt(Table::Extent.entry(entries, U64).load());
                (bias().plus(position), exists, Some(exists))
            }
        };
        let nest = &self.work.kernel.program.nest;
        thread.define(shared.counter(), index.cast(nest.ty(shared.range.index)));
        thread.compute(&shared.recipe);
        for (position, value) in shared.published.iter().enumerate() {
            let ty = nest.ty(*value);
            thread.define(*value, Table::Published(position).entry(entries, ty).load().reinterpret(ty));
        }
        Item { thread, is_inside, mask, place: [row, position], slot: self.slot_of(shared, turn) }
    }

    /// The last row that starts no later than `position`, by bisection. Any empty row before it starts there too.
    fn row_at(&self, position: Term<'a>) -> Term<'a> {
        let distances = (0..self.staged.rows.ilog2()).rev().map(|bit| 1_i64 << bit);
        distances.fold(self.number.constant(0), |row, distance| {
            let later = Table::Extent.entry(self.memory.row(row), U64).offset(8 * distance).load();
            row.unless(later.le(position), row + distance)
        })
    }
}
