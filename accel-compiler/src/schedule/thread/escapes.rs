//! Finds the values of a nest that are used after their branch. In the kernel IR, only a variable can be.

use std::collections::HashSet;

use crate::ir::{Nest, Stmt, Value};

pub(super) fn escaping_values(nest: &Nest) -> HashSet<Value> {
    let mut search = Search { nest, is_closed: vec![false; nest.insts.len()], escaping: HashSet::new() };
    search.body(&nest.body);
    search.escaping
}

struct Search<'a> {
    nest: &'a Nest,
    /// For each value, whether the body that defines it has ended.
    is_closed: Vec<bool>,
    escaping: HashSet<Value>,
}

impl Search<'_> {
    fn body(&mut self, body: &[Stmt]) {
        for stmt in body {
            self.escaping.extend(self.nest.operands_of(stmt).into_iter().filter(|used| self.is_closed[used.0]));
            stmt.bodies().for_each(|inner| self.body(inner));
        }
        for stmt in body {
            if let Stmt::Inst(value) = stmt {
                self.is_closed[value.0] = true;
            }
        }
    }
}
