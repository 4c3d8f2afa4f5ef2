//! A search for a least or a greatest value, and for what goes with it, such as its position.

use super::{Nest, Op};

/// Accumulators that all take their terms from the one *offer* whose key is best.
///
/// An offer is a [`Reduce`](super::Inst::Reduce) for each member, and then one of 0 for the rank. No key is a NaN.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Selection {
    /// How a later key must compare with an earlier one to replace it: `Lt`, `Le`, `Gt` or `Ge`.
    pub(crate) comparison: Op,
    /// The member whose values are compared.
    pub(crate) key: usize,
    pub(crate) members: Vec<usize>,
    /// The accumulator that settles ties. A schedule gives the lower rank to the iteration that should win.
    pub rank: usize,
}

impl Selection {
    /// The rank where there has been no offer.
    pub const NONE: u64 = u64::MAX;

    pub(crate) fn seeks_least(&self) -> bool {
        matches!(self.comparison, Op::Lt | Op::Le)
    }

    pub(crate) fn prefers_later(&self) -> bool {
        matches!(self.comparison, Op::Le | Op::Ge)
    }

    /// The best of some partial results. Results of equal rank must come in the serial order.
    pub(super) fn winner<'a>(&self, nest: &Nest, partials: impl Iterator<Item = &'a [u64]>) -> Option<&'a [u64]> {
        let ty = nest.accumulators[self.key].1;
        let is_less = |a: u64, b: u64| match ty.is_float() {
            true => ty.float_value(a) < ty.float_value(b),
            false => ty.wrap(a.into()) < ty.wrap(b.into()),
        };
        let is_better = |a: &[u64], b: &[u64]| {
            if self.seeks_least() { is_less(a[self.key], b[self.key]) } else { is_less(b[self.key], a[self.key]) }
        };
        partials.filter(|partial| partial[self.rank] != Selection::NONE).reduce(|old, new| {
            let wins_tie = new[self.rank] < old[self.rank] + u64::from(self.prefers_later());
            if is_better(new, old) || !is_better(old, new) && wins_tie { new } else { old }
        })
    }
}

impl Nest {
    /// The selection that an accumulator is a member or the rank of.
    pub fn selection_of(&self, accumulator: usize) -> Option<&Selection> {
        self.selections.iter().find(|own| own.rank == accumulator || own.members.contains(&accumulator))
    }
}
