//! Tells a search of nearby cells from the rows of sparse matrices. Both have loops with bounds from data.
//!
//! In a search many iterations walk the same ranges, and the cache serves those faster than a block can share them out.

use std::collections::{BTreeMap, BTreeSet};

use crate::analysis::Program;
use crate::ir::{ArrayId, For, Value};

/// Sparse rows have at most this many ranges for each of their bounds: one that ends there, and one that starts.
const MAX_UNSHARED_USES: u64 = 2;

/// The loads that give a loop's bounds, and their arrays. Loops with the same ones walk about the same range.
type Lookups = BTreeSet<(ArrayId, Value)>;

/// For each array, the range of each loop that walks it or takes its bounds from it.
#[derive(Default)]
pub(super) struct Walks(BTreeMap<ArrayId, Vec<Lookups>>);

impl Walks {
    /// Notes a loop with bounds from data, and the arrays that it walks.
    pub(super) fn note(&mut self, program: &Program, range: &For, mut arrays: BTreeSet<ArrayId>) {
        let array_of = |value: &Value| Some(program.nest.inst(*value).access()?.0);
        let steps = program.nest.closure([range.start, range.end], |value| array_of(&value).is_none());
        let sources = steps.iter().flat_map(|step| program.nest.inst(*step).operands()).chain([range.start, range.end]);
        let lookups = Lookups::from_iter(sources.filter_map(|it| Some((array_of(&it)?, program.twins[it.0]))));
        arrays.extend(lookups.iter().map(|(array, _)| *array));
        arrays.into_iter().for_each(|array| self.0.entry(array).or_default().push(lookups.clone()));
    }

    /// Whether most of a nest's `loops` use several ranges of an array that is too small to give `rows` their own.
    pub(super) fn are_shared(&self, shapes: &[&[usize]], rows: u64, loops: usize) -> bool {
        self.0.iter().filter(|(_, uses)| 2 * uses.len() > loops).any(|(array, uses)| {
            // Parts of one row, and the whole of it, are many ranges but load few bounds.
            let bounds = BTreeSet::from_iter(uses.iter().flatten().filter(|(own, _)| own == array)).len();
            let ranges = BTreeSet::from_iter(uses).len().min(if bounds > 0 { bounds } else { usize::MAX }) as u64;
            let elements = shapes[array.0].iter().product::<usize>() as u64;
            ranges > 1 && rows.saturating_mul(ranges) > elements.saturating_mul(MAX_UNSHARED_USES)
        })
    }
}
