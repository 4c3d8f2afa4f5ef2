//! Finds the values of a nest that are used after their branch. In the kernel IR, only a variable can be.

use std::collections::HashSet;

use crate::ir::{Nest, Stmt, Value};

/// The values that are used after their branch ends. A kernel that `logs` also uses those that its messages show.
pub(super) fn escaping_values(nest: &Nest, logs: bool) -> HashSet<Value> {
    let mut search = Search { nest, logs, is_closed: vec![false; nest.insts.len()], escaping: HashSet::new() };
    search.body(&nest.body);
    search.escaping
}

struct Search<'a> {
    nest: &'a Nest,
    logs: bool,
    /// For each value, whether the body that defines it has ended.
    is_closed: Vec<bool>,
    escaping: HashSet<Value>,
}

impl Search<'_> {
    fn body(&mut self, body: &[Stmt]) {
        for stmt in body {
            let mut used = self.nest.operands_of(stmt);
            if let (Stmt::Inst(site), true) = (stmt, self.logs) {
                used.extend(self.nest.notes.reports.shown_by(*site));
            }
            self.escaping.extend(used.into_iter().filter(|used| self.is_closed[used.0]));
            stmt.bodies().for_each(|inner| self.body(inner));
        }
        for stmt in body {
            if let Stmt::Inst(value) = stmt {
                self.is_closed[value.0] = true;
            }
        }
    }
}
