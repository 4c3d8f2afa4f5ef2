//! Finds, at compile time, the conflicts that no sizes or scalars could plausibly rule out.
//!
//! This only decides what is an error. What passes here is still proved at each launch.

use super::{Access, Linear, Pairs, Program, Ranges, only};
use crate::ir::Value;

/// Two accesses that different iterations may make to one element.
#[derive(Debug, PartialEq)]
pub struct Race {
    /// The [number](crate::ir::Site::number) of a store.
    pub write: usize,
    /// That of a load, of another store, or of the same one.
    pub other: usize,
    /// What is wrong with them.
    pub cause: Cause,
}

/// Why two accesses race.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    /// One is atomic, and the other is not the same kind of update.
    MixedAtomic,
    /// The store's index depends on data, or is beyond the analysis.
    Opaque,
    /// The other reads.
    Reads,
    /// The other writes.
    Writes,
}

impl Program {
    /// The first reason why the outer `depth` levels cannot run in parallel.
    pub fn race(&self, depth: usize) -> Option<Race> {
        let ranges = Ranges::new(self, None);
        let [write, other] = ranges.first_conflict(|pairs| self.may_be_safe(&ranges, &self.levels[..depth], pairs))?;
        let is_opaque = |index: &Value| self.form(*index).terms.keys().any(|atom| !self.is_plain_loop(*atom));
        let cause = match other.writes {
            _ if write.atomic.or(other.atomic).is_some() => Cause::MixedAtomic,
            _ if write.indices.iter().any(is_opaque) => Cause::Opaque,
            false => Cause::Reads,
            true => Cause::Writes,
        };
        let [write, other] = [write, other].map(|access| self.nest.origins[&access.site].number);
        Some(Race { write, other, cause })
    }

    /// Whether some sizes, or something that a sketch lacks, could keep each pair apart.
    pub(crate) fn may_be_safe(&self, ranges: &Ranges, levels: &[Value], pairs: Pairs) -> bool {
        let is_open = |index: &Value| self.causes[index.0].unknown || self.follows_total(*index);
        let is_known = |access: &Access| !access.indices.iter().any(is_open);
        let Some([stores, others]) = only(pairs, is_known) else { return true };
        let pairs = [&stores[..], &others];
        let given = self.granted(levels, pairs, true);
        levels.iter().all(|level| given.contains(level) || self.may_separate(*level, pairs))
            || ranges.independent(levels, pairs)
    }

    /// How many levels are likely to run in parallel; 0 if the outermost cannot.
    pub fn likely_depth(&self) -> usize {
        (1..=self.levels.len()).take_while(|depth| self.race(*depth).is_none()).count()
    }

    /// The levels on which two accesses that meet are known to agree: by `iter_mut`, or on the author's word.
    pub(crate) fn granted(&self, levels: &[Value], pairs: Pairs, trusting: bool) -> Vec<Value> {
        let is_exclusive = self.nest.arrays[pairs[0][0].array.0].exclusive;
        let count = (self.nest.vouched * usize::from(trusting)).max(is_exclusive.into());
        let holds_all = |level: &&Value| {
            pairs.into_iter().flatten().all(|access| self.summary.context(access.site).loops.contains(level))
        };
        levels.iter().take(count).filter(holds_all).copied().collect()
    }

    pub(crate) fn form(&self, integer: Value) -> &Linear {
        self.linears.of(integer).expect("every integer has a form")
    }

    pub(super) fn is_plain_loop(&self, atom: Value) -> bool {
        self.summary.loops.contains_key(&atom) && self.causes[atom.0].is_computed()
    }
}
