//! Other forms of a nest, which compute the same and may suit a device better.
//!
//! A rewrite proves nothing about sizes. A launch uses its form only if the guards accept that form too.

mod counted;
mod distribute;
mod extremes;
mod forward;
mod inductions;
mod interchange;
mod lift;
mod rectangle;
mod skips;
mod unroll;

use std::collections::{BTreeSet, HashMap};

pub(crate) use counted::count_whiles;
pub(crate) use distribute::distribute;
pub(crate) use extremes::fold_extremes;
pub(crate) use forward::forward;
pub(crate) use inductions::solve_inductions;
pub(crate) use interchange::interchange;
pub(crate) use lift::lift_loads;
pub(crate) use rectangle::rectangle;
pub(crate) use skips::branch_skips;
pub(crate) use unroll::{has_window, unroll};

use crate::ir::{For, Inst, Nest, Stmt, Type, Value, Var, is_loop_free};

/// A nest whose statements are being moved, so that its values are out of order.
struct Draft {
    nest: Nest,
    /// Maps each value that has been replaced to the value that takes over its uses.
    replaced: HashMap<Value, Value>,
    vars: usize,
}

/// The statements that go before a loop and after it.
#[derive(Default)]
struct Around {
    before: Vec<Stmt>,
    after: Vec<Stmt>,
}

impl Draft {
    fn new(nest: &Nest) -> Draft {
        let mut nest = nest.clone();
        nest.notes.originals = nest.values().map(|(value, _)| nest.original(value)).collect();
        let count = |inst: &Inst| if let Inst::Assign(var, _) = inst { var.0 + 1 } else { 0 };
        let vars = nest.values().map(|(_, inst)| count(inst)).max().unwrap_or(0);
        Draft { nest, replaced: HashMap::new(), vars }
    }

    fn new_var(&mut self) -> Var {
        self.vars += 1;
        Var(self.vars - 1)
    }

    /// A new instruction, which counts as the same part of the source as `like`, and is speculative if that is.
    fn add(&mut self, inst: Inst, ty: Type, like: Value) -> Value {
        let (value, nest) = (Value(self.nest.insts.len()), &mut self.nest);
        let origin = nest
            .origins
            .get(&like)
            .cloned()
            .filter(|_| matches!(inst, Inst::Load(..) | Inst::Store(..) | Inst::Require(..)));
        nest.origins.extend(origin.map(|origin| (value, origin)));
        nest.speculative.extend(nest.is_speculative(like).then_some(value));
        nest.notes.lines.insert(value, nest.line(like));
        nest.notes.reports.place_like(value, like);
        nest.notes.originals.push(nest.original(like));
        nest.insts.push((inst, ty));
        value
    }

    /// Like `add`, but also puts a statement for the instruction at the end of `body`.
    fn append(&mut self, inst: Inst, ty: Type, like: Value, body: &mut Vec<Stmt>) -> Value {
        let value = self.add(inst, ty, like);
        body.push(Stmt::Inst(value));
        value
    }

    /// Appends to `body` a copy of the instructions in `recipe`, with `new` in the place of `old`.
    /// Gives the copies of the `wanted` values.
    fn recompute(
        &mut self,
        recipe: &BTreeSet<Value>,
        (old, new): (Value, Value),
        wanted: &[Value],
        body: &mut Vec<Stmt>,
    ) -> Vec<Value> {
        let mut copies = HashMap::from([(old, new)]);
        for &value in recipe {
            let (mut inst, ty) = self.nest.insts[value.0].clone();
            inst.operands_mut().into_iter().for_each(|operand| *operand = *copies.get(operand).unwrap_or(operand));
            let copy = self.add(inst, ty, value);
            copies.insert(value, copy);
            body.push(Stmt::Inst(copy));
        }
        wanted.iter().map(|value| *copies.get(value).unwrap_or(value)).collect()
    }

    /// The nest with this body, and its values numbered in order again. Its scalars stay as they are.
    fn finish(self, mut body: Vec<Stmt>) -> Nest {
        let mut nest = Nest { insts: Vec::new(), origins: Default::default(), ..self.nest.clone() };
        (nest.notes.lines, nest.notes.originals, nest.notes.column_loop) = Default::default();
        let mut numbers = HashMap::new();
        self.renumber(&mut body, &mut nest, &mut numbers);
        nest.speculative = self.nest.speculative.iter().filter_map(|value| numbers.get(value).copied()).collect();
        nest.speculative.sort();
        nest.notes.reports.renumber(|value| numbers.get(&value).copied(), |value| self.successor(value));
        Nest { body, ..nest }
    }

    /// The value that the uses of `value` go to.
    fn successor(&self, mut value: Value) -> Value {
        while let Some(other) = self.replaced.get(&value) {
            value = *other;
        }
        value
    }

    fn renumber(&self, body: &mut [Stmt], nest: &mut Nest, numbers: &mut HashMap<Value, Value>) {
        let find = |value: &mut Value, numbers: &HashMap<Value, Value>| *value = numbers[&self.successor(*value)];
        let define = |value: &mut Value, nest: &mut Nest, numbers: &mut HashMap<Value, Value>| {
            let old = std::mem::replace(value, Value(nest.insts.len()));
            let (mut inst, ty) = self.nest.insts[old.0].clone();
            inst.operands_mut().into_iter().for_each(|operand| find(operand, numbers));
            nest.insts.push((inst, ty));
            nest.origins.extend(self.nest.origins.get(&old).map(|origin| (*value, origin.clone())));
            nest.notes.lines.insert(*value, self.nest.line(old));
            nest.notes.originals.push(self.nest.original(old));
            numbers.insert(old, *value);
        };
        for stmt in body {
            match stmt {
                Stmt::Inst(value) | Stmt::Block(value, _) => define(value, nest, numbers),
                Stmt::If(value, ..) | Stmt::Break(value) => find(value, numbers),
                Stmt::For(For { index, start, end, .. }) => {
                    [start, end].into_iter().for_each(|bound| find(bound, numbers));
                    define(index, nest, numbers);
                }
                Stmt::Repeat(_) => {}
            }
            stmt.bodies_mut().for_each(|inner| self.renumber(inner, nest, numbers));
        }
    }
}

/// Calls `change` on each loop inside the outermost whose body is [loop-free](is_loop_free). It may edit that loop, and
/// add statements around it.
fn each_innermost_loop(body: &mut [Stmt], change: &mut impl FnMut(&mut For, &mut Around)) {
    fn inside(body: &mut Vec<Stmt>, change: &mut impl FnMut(&mut For, &mut Around)) {
        for mut stmt in std::mem::take(body) {
            let mut around = Around::default();
            match &mut stmt {
                Stmt::For(range) if is_loop_free(&range.body) => change(range, &mut around),
                _ => stmt.bodies_mut().for_each(|inner| inside(inner, change)),
            }
            body.extend(around.before.into_iter().chain([stmt]).chain(around.after));
        }
    }
    level_at(body, 0).into_iter().for_each(|root| inside(&mut root.body, change));
}

/// The value that the instructions at the end of `body` assign to `var`.
/// The analysis knows more of that value than of a read.
fn just_assigned(nest: &Nest, body: &[Stmt], var: Var) -> Option<Value> {
    let mut latest = body.iter().rev().map_while(|stmt| if let Stmt::Inst(value) = stmt { Some(*value) } else { None });
    latest.find_map(|value| match *nest.inst(value) {
        Inst::Assign(own, new) if own == var => Some(new),
        _ => None,
    })
}

/// Takes some instructions out of `body`, at any depth.
fn remove(body: &mut Vec<Stmt>, is_gone: &impl Fn(Value) -> bool) {
    body.retain(|stmt| !matches!(stmt, Stmt::Inst(value) if is_gone(*value)));
    body.iter_mut().flat_map(Stmt::bodies_mut).for_each(|inner| remove(inner, is_gone));
}

/// The loop that has `depth` loops around it, if each is the last statement of the one before.
fn level_at(body: &mut [Stmt], depth: usize) -> Option<&mut For> {
    let Stmt::For(range) = body.last_mut()? else { return None };
    if depth == 0 { Some(range) } else { level_at(&mut range.body, depth - 1) }
}
