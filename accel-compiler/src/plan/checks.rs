//! Finds what may fail in a launch, and so needs a check in its kernel.

use crate::analysis::{Access, Known, Program, Ranges, facts_of};
use crate::ir::{Inst, Value};
use crate::refusal::Refusal;

impl Ranges<'_> {
    /// In order.
    pub(super) fn checks(&self, shapes: &[&[usize]]) -> Result<Vec<Value>, Refusal> {
        let Program { nest, summary, .. } = self.program;
        let mut checks = self.risky_tests();
        for access in &summary.accesses {
            if let Some(known) = self.known_at(access.site)
                && !self.in_range(access, known, shapes[access.array.0])?
            {
                checks.push(access.site);
            }
        }
        checks.sort();
        if checks.iter().any(|site| summary.context(*site).loops.is_empty()) {
            return Err(Refusal::Fails);
        }
        if nest.speculative.iter().any(|site| checks.binary_search(site).is_ok()) {
            return Err(Refusal::Speculative);
        }
        Ok(checks)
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

    /// `Ok(false)` if the access needs a check, and an error if it is certain to fail.
    fn in_range(&self, access: &Access, known: &Known, shape: &[usize]) -> Result<bool, Refusal> {
        let mut proved = true;
        for (index, extent) in access.indices.iter().zip(shape) {
            let bounds = self.bounds(*index, known);
            if bounds.high >= *extent as i128 {
                let is_certain =
                    !self.program.summary.context(access.site).conditional && self.program.is_linear(*index);
                if is_certain && self.affine(*index, known).is_some() {
                    return Err(Refusal::Fails);
                }
                proved = false;
            }
        }
        Ok(proved)
    }
}

impl Program {
    /// Whether the value is linear in the loop variables.
    pub(super) fn is_linear(&self, value: Value) -> bool {
        self.form(value).terms.keys().all(|atom| self.summary.loops.contains_key(atom))
    }

    /// The checks that remain in a launch if all is in range that does not depend on data.
    pub(crate) fn likely_checks(&self) -> Vec<Value> {
        let follows_data = |value: &Value| !self.causes[value.0].is_computed();
        let accesses = self.summary.accesses.iter().filter(|access| access.indices.iter().any(follows_data));
        let mut checks = Ranges::new(self, None).risky_tests();
        checks.retain(|site| self.nest.inst(*site).operands().last().is_some_and(follows_data));
        checks.extend(accesses.map(|access| access.site));
        checks.sort();
        checks
    }
}
