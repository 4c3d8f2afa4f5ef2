//! Finds the arrays of offsets that a launch's proofs rest on, as in `for k in starts[r]..starts[r + 1]`.
//!
//! That such an array never falls is a premise: the runtime must check it before the launch runs in parallel.

use std::collections::{BTreeMap, BTreeSet};

use super::{Program, Ranges};
use crate::ir::{ArrayId, Value};

impl Program {
    /// The lists of integers that it only reads, and does so at several places.
    pub(super) fn possible_offsets(&self) -> Vec<ArrayId> {
        let mut places = BTreeMap::<ArrayId, BTreeSet<Value>>::new();
        for access in self.summary.accesses.iter().filter(|access| !self.nest.writes(access.array)) {
            if let (&[index], true) = (&access.indices[..], self.nest.element(access.array).is_integer()) {
                places.entry(access.array).or_default().insert(self.twins[index.0]);
            }
        }
        places.into_iter().filter(|(_, places)| places.len() > 1).map(|(array, _)| array).collect()
    }
}

impl Ranges<'_> {
    /// Takes as few arrays never to fall as make the outer `depth` levels independent. False if none do.
    pub(crate) fn find_premises(&mut self, depth: usize) -> bool {
        let levels = &self.program.levels[..depth];
        let suffice = |this: &Self| this.first_conflict(|pairs| this.independent(levels, pairs)).is_none();
        self.rising = self.program.possible_offsets();
        if self.rising.is_empty() || !suffice(self) {
            self.rising.clear();
            return false;
        }
        for position in (0..self.rising.len()).rev() {
            let array = self.rising.remove(position);
            if !suffice(self) {
                self.rising.insert(position, array);
            }
        }
        true
    }
}
