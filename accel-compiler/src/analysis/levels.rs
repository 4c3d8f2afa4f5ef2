//! Finds the loops whose shape lets them run in parallel. Their accesses are judged elsewhere.

use std::collections::{BTreeMap, HashSet};

use super::{Causes, MAX_LEVELS};
use crate::ir::{For, Inst, Nest, Stmt, Value, Var, walk};

/// Also returns why each other loop in the body of a level cannot join.
pub(super) fn find(nest: &Nest, causes: &[Causes]) -> (Vec<Value>, BTreeMap<Value, &'static str>) {
    let mut obstacles = BTreeMap::new();
    let mut outer = nest.root();
    let mut levels = vec![outer.index];
    // Every thread repeats what precedes an inner level, so that must have no effect.
    let mut prefix = Effects::default();
    loop {
        let last = last_loop(nest, &outer.body, &mut prefix).filter(|_| !nest.serial);
        misplaced_loops(&outer.body, None, &mut obstacles);
        let Some(inner) = last else { break };
        let mut body = Effects::default();
        body.add(nest, &inner.body);
        let is_computed = |bound: &Value| causes[bound.0].is_computed() || causes[bound.0].unknown;
        let faults = [
            (levels.len() == MAX_LEVELS, "four loops around it are parallel already"),
            (![inner.start, inner.end].iter().all(is_computed), "its bounds depend on data"),
            (prefix.writes, "a statement before it writes or reduces"),
            (!body.assigned.is_disjoint(&prefix.assigned), "it changes a variable from outside it"),
        ];
        if let Some((_, why)) = faults.into_iter().find(|(applies, _)| *applies) {
            obstacles.insert(inner.index, why);
            break;
        }
        obstacles.remove(&inner.index);
        levels.push(inner.index);
        outer = inner;
    }
    (levels, obstacles)
}

/// Notes what would keep each outermost loop of `body` from being its last. `around` is what applies to them all.
fn misplaced_loops(body: &[Stmt], around: Option<&'static str>, obstacles: &mut BTreeMap<Value, &'static str>) {
    for (position, stmt) in body.iter().enumerate() {
        let here = around.or((position + 1 < body.len()).then_some("statements follow it"));
        match stmt {
            Stmt::For(range) => {
                _ = obstacles.insert(range.index, here.unwrap_or("the other branch ends in a loop too"))
            }
            Stmt::If(_, then, otherwise) => {
                [then, otherwise].into_iter().for_each(|branch| misplaced_loops(branch, here, obstacles));
            }
            Stmt::Block(_, inner) if !matches!(inner.last(), Some(Stmt::Repeat(_))) => {
                misplaced_loops(
                    inner,
                    around.or(Some("a `break`, a `continue` or a `return` can leave or skip it")),
                    obstacles,
                );
            }
            Stmt::Block(_, inner) | Stmt::Repeat(inner) => {
                misplaced_loops(inner, around.or(Some("it is inside a `while` or a `loop`")), obstacles);
            }
            Stmt::Inst(_) | Stmt::Break(_) => {}
        }
    }
}

/// The loop that `body` ends in, perhaps under conditions. All else goes to `prefix`.
fn last_loop<'a>(nest: &Nest, body: &'a [Stmt], prefix: &mut Effects) -> Option<&'a For> {
    let (last, before) = body.split_last()?;
    prefix.add(nest, before);
    match last {
        Stmt::For(inner) => Some(inner),
        Stmt::If(_, taken, skipped) | Stmt::If(_, skipped, taken) if ends_in_loop(taken) => {
            prefix.add(nest, skipped);
            last_loop(nest, taken, prefix)
        }
        _ => None,
    }
}

fn ends_in_loop(body: &[Stmt]) -> bool {
    match body.last() {
        Some(Stmt::If(_, then, otherwise)) => ends_in_loop(then) || ends_in_loop(otherwise),
        last => matches!(last, Some(Stmt::For(_))),
    }
}

/// A jump out of the statements would need a block around them, and no level is inside one.
#[derive(Default)]
struct Effects {
    writes: bool,
    assigned: HashSet<Var>,
}

impl Effects {
    fn add(&mut self, nest: &Nest, body: &[Stmt]) {
        walk(body, &mut |stmt| {
            if let Stmt::Inst(value) = stmt {
                match nest.inst(*value) {
                    Inst::Store(..) | Inst::Reduce(..) => self.writes = true,
                    Inst::Assign(var, _) => self.assigned.extend([*var]),
                    _ => {}
                }
            }
        });
    }
}
