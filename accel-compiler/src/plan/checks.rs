//! Finds what may fail in a launch, and so needs a check in its kernel.

use std::collections::BTreeSet;

use crate::analysis::{Access, Known, Program, Ranges, facts_of};
use crate::ir::{Inst, Value};
use crate::refusal::Refusal;

/// An access, and an axis on which its index may be out of range.
pub(crate) type Doubt = (Value, usize);

/// The `tests` and the sites of the `doubts`, in order.
fn all_checks(tests: Vec<Value>, doubts: &[Doubt]) -> Vec<Value> {
    BTreeSet::from_iter(tests.into_iter().chain(doubts.iter().map(|(site, _)| *site))).into_iter().collect()
}

impl Ranges<'_> {
    /// The instructions that may fail, and the indices that may. Both are in order.
    pub(super) fn checks(&self, shapes: &[&[usize]]) -> Result<(Vec<Value>, Vec<Doubt>), Refusal> {
        let (Program { nest, summary, .. }, mut doubts) = (self.program, Vec::new());
        for access in &summary.accesses {
            if let Some(known) = self.known_at(access.site) {
                doubts.extend(self.doubts(access, known, shapes[access.array.0])?);
            }
        }
        doubts.sort();
        let checks = all_checks(self.risky_tests(), &doubts);
        if checks.iter().any(|site| summary.context(*site).loops.is_empty()) {
            return Err(Refusal::Fails);
        }
        let may_not_end = |site: &Value| {
            summary.context(*site).repeats > 0 && nest.speculative.iter().any(|it| *nest.inst(*it) == Inst::Label)
                || summary.loops.get(site).is_some_and(|it| !self.program.causes[it.index.0].is_computed())
        };
        if nest.speculative.iter().any(|site| checks.binary_search(site).is_ok() || may_not_end(site)) {
            return Err(Refusal::Speculative);
        }
        Ok((checks, doubts))
    }

    fn risky_tests(&self) -> Vec<Value> {
        let nest = &self.program.nest;
        let may_fail = |site: &Value| {
            self.known_at(*site).is_some_and(|known| match nest.inst(*site) {
                Inst::Require(condition, _) => {
                    self.interval(*condition, known).contains(0)
                        && known.with(&facts_of(nest, *condition, false), self).is_some()
                }
                division => [0, -1].into_iter().any(|bad| self.bounds(division.operands()[1], known).contains(bad)),
            })
        };
        self.program.summary.tests.iter().copied().filter(may_fail).collect()
    }

    /// The indices of an access that need a check, or an error if one is certain to fail.
    fn doubts(&self, access: &Access, known: &Known, shape: &[usize]) -> Result<Vec<Doubt>, Refusal> {
        let mut doubts = Vec::new();
        for (axis, (index, extent)) in access.indices.iter().zip(shape).enumerate() {
            let bounds = self.bounds(*index, known);
            if bounds.high >= *extent as i128 {
                let is_certain =
                    !self.program.summary.context(access.site).conditional && self.program.is_linear(*index);
                if is_certain && self.affine(*index, known).is_some() {
                    return Err(Refusal::Fails);
                }
                doubts.push((access.site, axis));
            }
        }
        Ok(doubts)
    }
}

impl Program {
    /// Whether the value is linear in the loop variables.
    pub(super) fn is_linear(&self, value: Value) -> bool {
        self.form(value).terms.keys().all(|atom| self.summary.loops.contains_key(atom))
    }

    /// The checks that remain in a launch if only what depends on data can fail.
    pub(crate) fn likely_checks(&self) -> (Vec<Value>, Vec<Doubt>) {
        let follows_data = |value: &Value| !self.causes[value.0].is_computed();
        let mut doubts = Vec::new();
        for Access { site, array, indices, .. } in &self.summary.accesses {
            let axes = (0..self.nest.arrays[array.0].rank).filter(|axis| follows_data(&indices[*axis]));
            doubts.extend(axes.map(|axis| (*site, axis)));
        }
        doubts.sort();
        let mut tests = Ranges::new(self, None).risky_tests();
        tests.retain(|site| self.nest.inst(*site).operands().last().is_some_and(follows_data));
        (all_checks(tests, &doubts), doubts)
    }
}
