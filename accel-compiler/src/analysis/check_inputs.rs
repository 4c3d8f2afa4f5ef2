//! Finds the arrays and the scalars that decide whether a launch's checks pass.
//!
//! This is a backward slice from the checks, through operands, variables and control flow.

use std::collections::{BTreeMap, BTreeSet};

use super::Program;
use crate::ir::{ArrayId, For, Inst, Nest, ScalarId, Stmt, Value, Var};

/// The inputs that decide a launch's checks. Two launches of one plan that agree in these both pass, or both fail.
#[derive(Debug, Default)]
pub struct CheckInputs {
    /// The arrays whose elements decide the checks. The nest writes none of them.
    pub arrays: BTreeSet<ArrayId>,
    /// The scalars whose values decide the checks.
    pub scalars: BTreeSet<ScalarId>,
}

impl Program {
    /// The inputs that decide the `checks`. `None` if those depend on what the nest itself writes.
    pub fn check_inputs(&self, checks: &[Value]) -> Option<CheckInputs> {
        let (nest, flow) = (&self.nest, Flow::of(&self.nest));
        let mut pending = Vec::new();
        for site in checks {
            pending.extend(&flow.controls[site.0]);
            match nest.inst(*site) {
                Inst::Store(_, indices, ..) => pending.extend(indices),
                other => pending.extend(other.operands()),
            }
        }
        let (mut inputs, mut is_seen) = (CheckInputs::default(), vec![false; nest.insts.len()]);
        while let Some(value) = pending.pop() {
            if std::mem::replace(&mut is_seen[value.0], true) {
                continue;
            }
            pending.extend(flow.sources(nest, value));
            match nest.inst(value) {
                Inst::Scalar(scalar) => _ = inputs.scalars.insert(*scalar),
                Inst::Load(array, _) if !nest.writes(*array) => _ = inputs.arrays.insert(*array),
                Inst::Constant(_) | Inst::Index | Inst::Label | Inst::Read(_) => {}
                Inst::Op(..) | Inst::Cast(_) | Inst::Select(_) | Inst::Assign(..) => {}
                _ => return None,
            }
        }
        Some(inputs)
    }
}

/// What each value depends on, besides its operands.
pub(super) struct Flow {
    /// For each value, the values that decide whether and how often it is computed. A loop's index stands for its
    /// bounds, and a block's label for whatever decides its breaks.
    controls: Vec<Vec<Value>>,
    assignments: BTreeMap<Var, Vec<Value>>,
}

impl Flow {
    /// All that a value depends on directly.
    pub(super) fn sources(&self, nest: &Nest, value: Value) -> Vec<Value> {
        let assigned = if let Inst::Read(var) = nest.inst(value) { self.assignments.get(var) } else { None };
        let others = self.controls[value.0].iter().chain(assigned.into_iter().flatten());
        others.copied().chain(nest.inst(value).operands()).collect()
    }

    pub(super) fn of(nest: &Nest) -> Flow {
        let mut flow = Flow { controls: vec![Vec::new(); nest.insts.len()], assignments: BTreeMap::new() };
        flow.visit(nest, &nest.body, &mut Vec::new());
        flow
    }

    /// `around` has the condition, the index or the label of each statement that encloses `body`.
    fn visit(&mut self, nest: &Nest, body: &[Stmt], around: &mut Vec<Value>) {
        for stmt in body {
            let depth = around.len();
            match stmt {
                Stmt::Inst(value) => {
                    self.controls[value.0].extend(&*around);
                    if let Inst::Assign(var, _) = nest.inst(*value) {
                        self.assignments.entry(*var).or_default().push(*value);
                    }
                }
                Stmt::Break(label) => self.controls[label.0].extend(&*around),
                Stmt::For(For { index, start, end, .. }) => {
                    self.controls[index.0].extend([start, end]);
                    around.push(*index);
                }
                Stmt::If(control, ..) | Stmt::Block(control, _) => around.push(*control),
                Stmt::Repeat(_) => {}
            }
            stmt.bodies().for_each(|inner| self.visit(nest, inner, around));
            around.truncate(depth);
        }
    }
}
