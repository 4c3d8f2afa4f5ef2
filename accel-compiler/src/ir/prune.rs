//! Removes what has no effect on a nest's results.
//!
//! Loads and divisions stay, used or not: the host path runs them, so the launch guards must see them.

use std::collections::HashSet;

use super::{For, Inst, Nest, ScalarId, Stmt, Value, walk};

impl Nest {
    pub(crate) fn prune(&mut self) {
        self.prune_loads(|_| false);
    }

    /// Prunes the nest, and also removes the unused loads that `is_optional` accepts.
    pub(crate) fn prune_loads(&mut self, is_optional: impl Fn(Value) -> bool) {
        let mut needed = vec![false; self.insts.len()];
        let read: HashSet<_> =
            self.values().filter_map(|(_, inst)| if let Inst::Read(var) = inst { Some(*var) } else { None }).collect();
        for (value, inst) in self.values() {
            needed[value.0] = match inst {
                Inst::Assign(var, _) => read.contains(var),
                Inst::Op(..) => self.divides(value),
                Inst::Constant(_) | Inst::Scalar(_) | Inst::Unknown | Inst::Cast(_) | Inst::Select(_) => false,
                Inst::Read(_) | Inst::Running(..) | Inst::Peek(_) => false,
                Inst::Load(..) => !is_optional(value),
                _ => true,
            };
        }
        walk(&self.body, &mut |stmt| match stmt {
            Stmt::If(condition, ..) => needed[condition.0] = true,
            Stmt::For(For { start, end, .. }) => [start, end].into_iter().for_each(|bound| needed[bound.0] = true),
            _ => {}
        });
        self.notes.reports.all_shown().into_iter().for_each(|shown| needed[shown.0] = true);
        for (value, inst) in self.values().rev() {
            if needed[value.0] {
                inst.operands().iter().for_each(|operand| needed[operand.0] = true);
            }
        }

        let mut numbers: Vec<Option<Value>> = Vec::new();
        let scalars = std::mem::take(&mut self.scalars);
        for ((mut inst, ty), needed) in std::mem::take(&mut self.insts).into_iter().zip(needed) {
            numbers.push(needed.then_some(Value(self.insts.len())));
            if needed {
                inst.operands_mut().into_iter().for_each(|operand| renumber(operand, &numbers));
                if let Inst::Scalar(id) = &mut inst {
                    *id = ScalarId(crate::intern(&mut self.scalars, scalars[id.0].clone()));
                }
                self.insts.push((inst, ty));
            }
        }
        let origins = std::mem::take(&mut self.origins).into_iter();
        self.origins = origins.filter_map(|(value, site)| Some((numbers[value.0]?, site))).collect();
        self.notes.lines =
            self.notes.lines.iter().filter_map(|(value, line)| Some((numbers[value.0]?, *line))).collect();
        self.notes.column_loop = self.notes.column_loop.and_then(|index| numbers[index.0]);
        self.speculative = self.speculative.iter().filter_map(|value| numbers[value.0]).collect();
        self.notes.reports.renumber(|value| numbers[value.0], |value| value);
        retain(&mut self.body, &numbers);
    }
}

pub(super) fn renumber(value: &mut Value, numbers: &[Option<Value>]) {
    *value = numbers[value.0].expect("what a needed statement uses is needed");
}

pub(super) fn retain(body: &mut Vec<Stmt>, numbers: &[Option<Value>]) {
    body.retain_mut(|stmt| {
        match stmt {
            Stmt::Inst(value) if numbers[value.0].is_none() => return false,
            Stmt::Inst(value) | Stmt::Break(value) => renumber(value, numbers),
            Stmt::If(condition, then, otherwise) => {
                renumber(condition, numbers);
                retain(then, numbers);
                retain(otherwise, numbers);
                return !then.is_empty() || !otherwise.is_empty();
            }
            Stmt::For(For { index, start, end, body, .. }) => {
                [index, start, end].into_iter().for_each(|value| renumber(value, numbers));
                retain(body, numbers);
            }
            Stmt::Repeat(body) => retain(body, numbers),
            Stmt::Block(label, body) => {
                renumber(label, numbers);
                retain(body, numbers);
            }
        }
        true
    });
}
