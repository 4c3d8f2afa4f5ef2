//! Keeps the best offer of each [`Selection`]. Ranks follow the serial order, so a tie has the serial winner.

use std::collections::HashMap;

use super::arguments::Argument;
use super::work::Work;
use crate::ir::Type::U64;
use crate::ir::{Nest, Selection};
use crate::kernel_ir::{Bits, Comparison, Condition, Term, Variable, WARP};

/// The terms of the offers that are being made, by their accumulators.
#[derive(Clone, Default)]
pub(super) struct Offers<'a>(HashMap<usize, Term<'a>>);

impl<'a> Offers<'a> {
    /// Takes a term for any accumulator. The terms of a selection wait for that of its rank, which ends the offer.
    /// `offsets` gives the iteration's distance from the start of each level.
    pub(super) fn reduce(
        &mut self,
        work: &Work<'a>,
        accumulator: usize,
        term: Term<'a>,
        offsets: impl FnOnce() -> Vec<Term<'a>>,
    ) {
        let Some(selection) = work.kernel.program.nest.selection_of(accumulator) else {
            return work.reduce(accumulator, term);
        };
        self.0.insert(accumulator, term);
        if accumulator != selection.rank {
            return;
        }
        let old = |accumulator: usize| work.accumulator(accumulator).get();
        is_contender(selection, old, |member| self.0[&member]).then(|| {
            let rank = rank_of(work, selection, &offsets());
            let new = |member: usize| if member == selection.rank { rank } else { self.0[&member] };
            let wins = is_no_tie_lost(selection, old, new);
            for &member in selection.members.iter().chain([&selection.rank]) {
                work.accumulator(member).set(new(member).only_if(wins, old(member)));
            }
        });
    }
}

/// The bits that an accumulator starts with in a kernel.
/// A key starts as the worst number, so that any offer is at least as good.
pub(super) fn first_value(nest: &Nest, accumulator: usize) -> u64 {
    let (fold, ty) = nest.accumulators[accumulator];
    match nest.selections.iter().find(|own| own.key == accumulator && ty.is_float()) {
        Some(own) => ty.float_bits(if own.seeks_least() { f64::INFINITY } else { f64::NEG_INFINITY }),
        None => fold.identity(ty),
    }
}

/// Whether `term` is at least as good as the best key so far. `None` if the accumulator is no selection's key.
pub(super) fn may_win<'a>(work: &Work<'a>, accumulator: usize, term: Term<'a>) -> Option<Condition<'a>> {
    let selection = work.kernel.program.nest.selections.iter().find(|own| own.key == accumulator)?;
    let as_good = if selection.seeks_least() { Comparison::Le } else { Comparison::Ge };
    Some(term.compare(as_good, work.accumulator(accumulator).get()))
}

/// Gives each lane the best key of its warp as the one to match. A lane that had a worse key is left with no offer.
pub(super) fn share_key(selection: &Selection, key: Variable, rank: Variable) {
    let better = if selection.seeks_least() { Comparison::Lt } else { Comparison::Gt };
    let distances = (0..WARP.ilog2()).flat_map(|bit| [1 << bit, -(1 << bit)]);
    let best = distances.fold(key.get(), |best, lanes| {
        let other = best.shuffle(lanes);
        other.only_if(other.compare(better, best), best)
    });
    best.compare(better, key.get()).then(|| {
        key.set(best);
        rank.set(Bits(Selection::NONE));
    });
}

/// The position of an iteration in the serial order, or if later ones win ties, its distance from a far end.
fn rank_of<'a>(work: &Work<'a>, selection: &Selection, offsets: &[Term<'a>]) -> Term<'a> {
    let inner = offsets.iter().enumerate().skip(1);
    let position = inner.fold(offsets[0].reinterpret(U64), |outer, (level, offset)| {
        outer.mul_add(work.read(U64, Argument::Count(0, level)), *offset)
    });
    if selection.prefers_later() { position.constant(Bits(Selection::NONE - 1)) - position } else { position }
}

/// Whether the `new` accumulators hold an offer that replaces the `old` one.
/// If their ranks are equal, the old offer came earlier.
pub(super) fn wins<'a>(
    selection: &Selection,
    old: impl Fn(usize) -> Term<'a> + Copy,
    new: impl Fn(usize) -> Term<'a> + Copy,
) -> Condition<'a> {
    is_contender(selection, old, new) & is_no_tie_lost(selection, old, new)
}

/// Whether `new` holds an offer whose key is at least as good as the old key.
/// Where `old` has no offer, its key is the worst number or that of another lane, which an offer need only match.
fn is_contender<'a>(
    selection: &Selection,
    old: impl Fn(usize) -> Term<'a>,
    new: impl Fn(usize) -> Term<'a>,
) -> Condition<'a> {
    let better = if selection.seeks_least() { Comparison::Lt } else { Comparison::Gt };
    new(selection.rank).ne(Bits(Selection::NONE)) & !old(selection.key).compare(better, new(selection.key))
}

fn is_no_tie_lost<'a>(
    selection: &Selection,
    old: impl Fn(usize) -> Term<'a>,
    new: impl Fn(usize) -> Term<'a>,
) -> Condition<'a> {
    let before = if selection.prefers_later() { Comparison::Le } else { Comparison::Lt };
    old(selection.key).ne(new(selection.key)) | new(selection.rank).compare(before, old(selection.rank))
}
