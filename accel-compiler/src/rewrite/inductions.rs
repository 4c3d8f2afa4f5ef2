//! Computes from a loop's own variable each induction variable that indexes a written array.
//!
//! In `let mut k = first; for j in 0..n { a[k] = ..; k += 1 }`, the index becomes `first + j`, which the guards follow.

use std::collections::BTreeSet;

use super::{Draft, just_assigned, remove};
use crate::ir::{For, Inst, Nest, Op, Stmt, Type, Value, Var, furthest_exit, instructions};

/// `None` if the nest has no such variable. The result stands for the nest as it was written.
pub(crate) fn solve_inductions(nest: &Nest) -> Option<Nest> {
    let indices = nest.values().filter_map(|(_, inst)| inst.access()).filter(|(array, _)| nest.writes(*array));
    let sources = nest.closure(indices.flat_map(|(_, indices)| indices).copied(), |_| true);
    let read = |value: Value| if let Inst::Read(var) = nest.inst(value) { Some(*var) } else { None };
    let vars: BTreeSet<Var> = sources.into_iter().filter_map(read).collect();
    let (mut draft, mut body) = (!vars.is_empty()).then(|| (Draft::new(nest), nest.body.clone()))?;
    // The outermost loop stays the last statement.
    body.iter_mut().flat_map(Stmt::bodies_mut).for_each(|inner| solve_in(&mut draft, &vars, inner));
    let mut solved = (!draft.replaced.is_empty()).then(|| draft.finish(body))?;
    solved.notes.originals.clear();
    Some(solved)
}

fn solve_in(draft: &mut Draft, vars: &BTreeSet<Var>, body: &mut Vec<Stmt>) {
    for mut stmt in std::mem::take(body) {
        stmt.bodies_mut().for_each(|inner| solve_in(draft, vars, inner));
        let mut after = Vec::new();
        if let Stmt::For(range) = &mut stmt {
            for var in vars {
                if let Some(induction) = Induction::find(&draft.nest, *var, body, range) {
                    induction.solve(draft, range, &mut after);
                }
            }
        }
        body.extend([stmt].into_iter().chain(after));
    }
}

/// A variable to which each iteration of a loop adds one constant.
struct Induction {
    var: Var,
    first: Value,
    /// The instruction that assigns the variable.
    site: Value,
    step: Inst,
    op: Op,
}

impl Induction {
    fn find(nest: &Nest, var: Var, before: &[Stmt], range: &For) -> Option<Induction> {
        let is_assignment = |value: &Value| matches!(nest.inst(*value), Inst::Assign(own, _) if *own == var);
        let [site] = Vec::from_iter(instructions(&range.body).into_iter().filter(is_assignment))[..] else {
            return None;
        };
        let Inst::Op(op @ (Op::Add | Op::Sub), terms) = nest.inst(nest.inst(site).operands()[0]) else { return None };
        let leaves = furthest_exit(&range.body).is_some();
        let is_each_time = |value: Value| range.body.contains(&Stmt::Inst(value));
        let counts = *nest.inst(terms[0]) == Inst::Read(var) && is_each_time(terms[0]) && is_each_time(site);
        let step = nest.constant(terms[1]).map(|_| nest.inst(terms[1]).clone()).filter(|_| counts && !leaves)?;
        Some(Induction { var, first: just_assigned(nest, before, var)?, site, step, op: *op })
    }

    /// Computes the variable from the loop's own. `after` gets the statements that leave it as the loop would.
    fn solve(self, draft: &mut Draft, range: &mut For, after: &mut Vec<Stmt>) {
        let (nest, ty, inside) = (&draft.nest, draft.nest.ty(self.site), instructions(&range.body));
        let (next, stepped) = (nest.inst(self.site).operands()[0], inside.iter().position(|it| *it == self.site));
        let reads = inside.iter().copied().enumerate().filter(|(_, value)| *nest.inst(*value) == Inst::Read(self.var));
        let reads: Vec<(usize, Value)> = reads.collect();

        let mut header = Vec::new();
        let present = self.at(draft, [range.start, range.index], 0, &mut header);
        draft
            .replaced
            .extend(reads.into_iter().map(|(at, read)| (read, if Some(at) < stepped { present } else { next })));
        remove(&mut range.body, &|value| value == self.site || draft.replaced.contains_key(&value));
        range.body.splice(..0, header);

        let last = self.at(draft, [range.start, range.end], range.inclusive.into(), after);
        let comparison = Inst::Op(if range.inclusive { Op::Le } else { Op::Lt }, vec![range.start, range.end]);
        let runs = draft.append(comparison, Type::Bool, self.site, after);
        let last = draft.append(Inst::Select([runs, last, self.first]), ty, self.site, after);
        draft.append(Inst::Assign(self.var, last), ty, self.site, after);
    }

    /// The variable's value after as many iterations as lie between the two `ends`, plus `more`.
    fn at(&self, draft: &mut Draft, ends: [Value; 2], more: u64, body: &mut Vec<Stmt>) -> Value {
        let (ty, own_type) = (draft.nest.ty(self.site), draft.nest.ty(ends[0]));
        let mut add = |inst: Inst| draft.append(inst, ty, self.site, body);
        let [start, end] = ends.map(|end| if own_type == ty { end } else { add(Inst::Cast(end)) });
        let mut count = add(Inst::Op(Op::Sub, vec![end, start]));
        if more > 0 {
            let more = add(Inst::Constant(more));
            count = add(Inst::Op(Op::Add, vec![count, more]));
        }
        let step = add(self.step.clone());
        let distance = add(Inst::Op(Op::Mul, vec![count, step]));
        add(Inst::Op(self.op, vec![self.first, distance]))
    }
}
