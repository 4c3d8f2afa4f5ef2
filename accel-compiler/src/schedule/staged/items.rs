//! Deals the steps of a chunk out to the producers.

use super::emit::{Block, Span, Table};
use super::{Deal, SharedLoop};
use crate::ir::Type::U64;
use crate::kernel_ir::{Condition, Term, Variable, WARP};
use crate::schedule::thread::Thread;

/// One step of one row, as a producer has it.
pub(super) struct Item<'a> {
    /// Knows the loop's variable, and all that the step needs of its row.
    pub(super) thread: Thread<'a>,
    /// Whether there is such a step.
    pub(super) is_inside: Condition<'a>,
    /// The number of its slot in each plane.
    pub(super) slot: Term<'a>,
}

impl<'a> Block<'a> {
    /// This producer's items of the chunk at the position `first`.
    pub(super) fn items(&self, shared: &SharedLoop, span: Span<'a>, first: Term<'a>) -> Vec<Item<'a>> {
        let turns: Vec<Term> = (0..shared.turns as i64).map(|turn| self.number.constant(turn)).collect();
        let biases = (!shared.needs_row).then(|| self.packed_biases(shared, first, &turns));
        let bias = |turn: usize| biases.as_ref().map(|biases| biases[turn].get());
        turns.iter().enumerate().map(|(number, turn)| self.item(shared, span, first, *turn, bias(number))).collect()
    }

    /// The bias of each turn. Rows that lie end to end, as those of a sparse matrix do, share one and need no search.
    fn packed_biases(&self, shared: &SharedLoop, first: Term<'a>, turns: &[Term<'a>]) -> Vec<Variable<'a>> {
        let bias_of = |row: Term<'a>| Table::Bias.entry(self.memory.row(row), U64).load();
        let common = bias_of(self.number.constant(0));
        let biases: Vec<Variable> = turns.iter().map(|_| common.variable()).collect();
        self.memory.has_gaps.load().ne(0).then(|| {
            for (bias, turn) in biases.iter().zip(turns) {
                bias.set(bias_of(self.row_at(first + self.row_and_step(shared, *turn)[1].cast(U64))));
            }
        });
        biases
    }

    /// The row of this producer's item in a turn, and its step within the chunk. A packed deal has one long row.
    fn row_and_step(&self, shared: &SharedLoop, turn: Term<'a>) -> [Term<'a>; 2] {
        let (producers, producer) = (self.staged.producers as i64, self.number - WARP as i64);
        // Each number is split so that the assembler sees what stays the same from turn to turn.
        let split = |length: i64| match length <= producers {
            true => [turn.mul_add(producers / length, producer / length), producer % length],
            false => [turn / (length / producers), (turn % (length / producers)).mul_add(producers, producer)],
        };
        if shared.deal != Deal::Across {
            return split(shared.chunk_steps(self.staged));
        }
        let [step, row] = split(self.staged.rows as i64);
        [row, step]
    }

    pub(super) fn slot_of(&self, shared: &SharedLoop, turn: Term<'a>) -> Term<'a> {
        let ([row, step], [row_stride, step_stride]) = (self.row_and_step(shared, turn), shared.strides(self.staged));
        row.mul_add(row_stride, step * step_stride)
    }

    /// One that is given its `bias` does not learn its row.
    pub(super) fn item(
        &self,
        shared: &SharedLoop,
        span: Span<'a>,
        first: Term<'a>,
        turn: Term<'a>,
        bias: Option<Term<'a>>,
    ) -> Item<'a> {
        let [row, step] = self.row_and_step(shared, turn);
        let position = first + step.cast(U64);
        let row = if shared.deal == Deal::Packed && bias.is_none() { self.row_at(position) } else { row };
        let (entries, (mut thread, has_row)) = (self.memory.row(row), self.thread_for(row));
        let bias = || bias.unwrap_or_else(|| Table::Bias.entry(entries, U64).load());
        let (index, is_inside) = match shared.deal {
            _ if shared.is_even => (span.bias + position.min(span.end - 1), has_row & position.lt(span.end)),
            Deal::Packed => (bias() + position, position.lt(span.end)),
            _ => (bias() + position, position.lt(Table::Extent.entry(entries, U64).load())),
        };
        let nest = &self.work.kernel.program.nest;
        thread.define(shared.range.index, index.cast(nest.ty(shared.range.index)));
        thread.compute(&shared.recipe);
        for (position, value) in shared.published.iter().enumerate() {
            let ty = nest.ty(*value);
            thread.define(*value, Table::Published(position).entry(entries, ty).load().reinterpret(ty));
        }
        Item { thread, is_inside, slot: self.slot_of(shared, turn) }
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
