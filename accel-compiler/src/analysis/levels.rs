//! Finds the loops whose shape lets them run in parallel. Their accesses are judged elsewhere.

use std::collections::{BTreeMap, HashSet};

use super::{Causes, Linears, MAX_LEVELS};
use crate::ir::{ArrayId, For, Inst, Nest, Stmt, Value, Var, ends_in_loop, walk};

/// An array, and one of its axes.
pub(super) type Axis = (ArrayId, usize);

/// What `find` gives: the fields of the same names in a [`Program`](super::Program).
pub(super) struct Levels {
    pub(super) levels: Vec<Value>,
    pub(super) ragged: BTreeMap<Value, Axis>,
    pub(super) obstacles: BTreeMap<Value, &'static str>,
}

pub(super) fn find(nest: &Nest, causes: &[Causes], linears: &Linears) -> Levels {
    let (mut ragged, mut obstacles) = (BTreeMap::new(), BTreeMap::new());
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
        let is_computed = |bound: Value| causes[bound.0].is_computed() || causes[bound.0].unknown;
        let axis = (!is_computed(inner.end)).then(|| axis_along(nest, (causes, linears), &levels, inner)).flatten();
        // A thread may take several iterations of a ragged level, but must know in its first whether it has any work.
        let can_count = is_computed(inner.start)
            && (is_computed(inner.end) || axis.is_some())
            && bounds_ignore(causes, inner, |index| ragged.contains_key(&index));
        let faults = [
            (levels.len() == MAX_LEVELS, "four loops around it are parallel already"),
            (!can_count, "its bounds depend on data"),
            (prefix.writes, "a statement before it writes or reduces"),
            (!body.assigned.is_disjoint(&prefix.assigned), "it changes a variable from outside it"),
        ];
        if let Some((_, why)) = faults.into_iter().find(|(applies, _)| *applies) {
            obstacles.insert(inner.index, why);
            break;
        }
        obstacles.remove(&inner.index);
        ragged.extend(axis.map(|axis| (inner.index, axis)));
        levels.push(inner.index);
        outer = inner;
    }
    Levels { levels, ragged, obstacles }
}

/// An axis that `range` walks along, in an array that also has an axis for each of the `outer` levels.
///
/// Each iteration makes the access, so every thread stops at the end of that axis, however wrong the loop's end is.
fn axis_along(nest: &Nest, (causes, linears): (&[Causes], &Linears), outer: &[Value], range: &For) -> Option<Axis> {
    let mut bodies = vec![&range.body];
    while let Some(body) = bodies.pop() {
        for stmt in body {
            match stmt {
                Stmt::Inst(site) if let Some((array, indices)) = nest.inst(*site).access() => {
                    let axis_of = |level: &Value| {
                        let follows_only = |at: &Value| linears.of(*at).is_some_and(|it| it.terms.keys().eq([level]));
                        indices[..nest.arrays[array.0].rank].iter().position(follows_only)
                    };
                    if let Some(axis) = axis_of(&range.index).filter(|_| outer.iter().all(|it| axis_of(it).is_some())) {
                        return Some((array, axis));
                    }
                }
                Stmt::For(inner) if bounds_ignore(causes, inner, |index| index >= range.index) => {
                    bodies.push(&inner.body)
                }
                _ => {}
            }
        }
    }
    None
}

/// Whether a loop's bounds stay the same when the loop variables that `changes` picks take other values.
fn bounds_ignore(causes: &[Causes], range: &For, changes: impl Fn(Value) -> bool) -> bool {
    let bounds = [range.start, range.end].map(|bound| &causes[bound.0]);
    bounds.iter().all(|bound| (!bound.volatile || bound.unknown) && !bound.loops.iter().any(|index| changes(*index)))
}

/// Notes why each outermost loop of `body` is not in a place where it could be a level.
/// `around` is a reason that applies to them all.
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

/// The loop that `body` ends in, perhaps under conditions. The effects of all other statements go to `prefix`.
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

/// What some statements change. Jumps are not tracked: a jump out needs a block around it, and no level is in one.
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
                    Inst::Store(..) | Inst::Reduce(..) | Inst::Running(..) | Inst::Poke(_) => self.writes = true,
                    Inst::Assign(var, _) => self.assigned.extend([*var]),
                    _ => {}
                }
            }
        });
    }
}
