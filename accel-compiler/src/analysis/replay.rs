//! Finds the part of a nest that decides which of its checks fails first, and what that one shows.
//!
//! If that part reads nothing that the nest writes, it can run again after a launch has failed, and see the same.

use std::collections::BTreeSet;

use super::Program;
use super::check_inputs::Flow;
use super::counting::sliced;
use crate::ir::{Inst, Stmt, Value};

impl Program {
    /// Whether a failure of these `checks` can be examined after the launch.
    pub(crate) fn can_replay(&self, checks: &[Value]) -> bool {
        checks.is_empty() || self.deciding(checks).is_some()
    }

    /// The nest's body, cut down to what decides the `checks`.
    /// A store that remains stands for the check of its indices.
    pub(crate) fn replayed(&self, checks: &[Value]) -> Option<Vec<Stmt>> {
        self.deciding(checks).map(|kept| sliced(&self.nest.body, &kept))
    }

    fn deciding(&self, checks: &[Value]) -> Option<BTreeSet<Value>> {
        let (nest, flow, mut open) = (&self.nest, Flow::of(&self.nest), Vec::new());
        for site in checks {
            let mut sources = flow.sources(nest, *site);
            // The last operand of a store is its value, which no check looks at.
            sources.pop_if(|_| matches!(nest.inst(*site), Inst::Store(..)));
            open.extend(sources.iter().chain(nest.notes.reports.shown_by(*site)));
        }
        let mut kept = BTreeSet::new();
        while let Some(value) = open.pop() {
            let is_lasting = match nest.inst(value) {
                Inst::Load(array, _) => !nest.writes(*array),
                inst => inst.is_pure() || matches!(inst, Inst::Index | Inst::Label | Inst::Read(_) | Inst::Assign(..)),
            };
            if !is_lasting {
                return None;
            }
            if kept.insert(value) {
                open.extend(flow.sources(nest, value));
            }
        }
        kept.extend(checks);
        Some(kept)
    }

    /// How many levels are around every print. Each thread of a further level would repeat a print that is outside it.
    pub(crate) fn levels_around_prints(&self) -> usize {
        let around =
            |site: Value| self.levels.iter().filter(|it| self.summary.context(site).loops.contains(it)).count();
        self.nest.printed().map(|(site, _)| around(site)).min().unwrap_or(self.levels.len())
    }
}
