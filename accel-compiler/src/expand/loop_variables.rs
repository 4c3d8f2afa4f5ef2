//! Notes the variables of the loops around each check, by which its failure tells the iteration.

use super::{Expander, Val};
use crate::ir::{LoopVariable, Value, Variation};
use crate::source::Pattern;

impl Expander {
    /// Runs `work` as the body of the loop that `index` counts.
    pub(super) fn counting<T>(&mut self, index: Value, work: impl FnOnce(&mut Self) -> T) -> T {
        self.with_variables(vec![(String::new(), index)], work)
    }

    /// Runs `work` as the body of a `for` or of a closure, whose `patterns` have just been bound.
    pub(super) fn naming<'p, T>(
        &mut self,
        patterns: impl IntoIterator<Item = &'p Pattern>,
        work: impl FnOnce(&mut Self) -> T,
    ) -> T {
        let integer = |local: usize| match (self.frame.local_names.get(local)?, &self.slots[self.frame.locals + local])
        {
            (name, Val::Scalar(value)) if !name.is_empty() && self.code.ty(*value).is_integer() => {
                Some((name.clone(), *value))
            }
            _ => None,
        };
        let variables = patterns.into_iter().flat_map(Pattern::locals).filter_map(integer).collect();
        self.with_variables(variables, work)
    }

    fn with_variables<T>(&mut self, variables: Vec<(String, Value)>, work: impl FnOnce(&mut Self) -> T) -> T {
        let around = self.code.position.variable;
        for (name, value) in variables {
            let variation = self.code.known(value).map_or(Variation::Value(value), Variation::Constant);
            let all = &mut self.code.nest.notes.reports.variables;
            let outer = self.code.position.variable.replace(all.len());
            all.push(LoopVariable { name, variation, outer });
        }
        let result = work(self);
        self.code.position.variable = around;
        result
    }
}
