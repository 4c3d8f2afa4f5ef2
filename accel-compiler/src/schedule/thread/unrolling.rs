//! Finds the loops that run in order inside a thread, and can have the loads of several iterations in flight.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use crate::analysis::{Linear, Program};
use crate::ir::{For, Inst, Op, Stmt, Value, instructions, is_loop_free, walk};
use crate::plan::{Plan, Trips};
use crate::schedule::Variant;

const MAX_STATEMENTS: usize = 24;
/// An attempt has as many iterations as fit in about this many instructions, up to [`MAX_ATTEMPTED`].
const MAX_ATTEMPT_SLOTS: u32 = 640;
const MAX_ATTEMPTED: u32 = 8;
/// The registers that a thread has for the loads of its next turn.
const MAX_EARLY_WORDS: usize = 32;
/// Loops of at least this many iterations are long, and the three limits above are doubled for them.
const MIN_LONG_TRIPS: u64 = 256;
/// Attempts that together have more instructions are slower than plain loops, and take seconds to compile.
/// A search of 27 cells for neighbours would have that many.
const MAX_SLOTS_OF_ALL_ATTEMPTS: u32 = 2560;
/// A kernel is specialised for the bounds of a loop of at most this many iterations.
const MAX_FIXED_TRIPS: u64 = 32;
/// The most rows that a turn loads pieces of. More would not fit in a thread's registers.
const MAX_ROW_LOADS: usize = 4;
/// An operation of more instructions than this is too slow to compile once for each step of a turn along rows.
const MAX_ROW_OPERATION_SLOTS: u32 = 10;
/// Lanes that are fewer than this many elements apart share what they load.
const MIN_LANE_DISTANCE: i128 = 8;

/// A load of an array that the nest does not write, which takes the next element of one row in each iteration.
#[derive(Debug)]
pub(in crate::schedule) struct RowLoad {
    pub(super) site: Value,
    /// The load's index along the row.
    pub(super) column: Value,
    /// Whether each lane has a row to itself, so that a warp's loads of single elements do not combine.
    pub(super) is_private: bool,
}

/// The loads of a loop that can start a turn early, as they depend on nothing that it changes but its variable.
#[derive(Debug, Default)]
pub(in crate::schedule) struct EarlyLoads {
    pub(super) sites: Vec<Value>,
    /// The loads at `sites`, and the values of the loop that their indices are computed from.
    pub(super) recipe: BTreeSet<Value>,
}

/// How a loop is unrolled.
#[derive(Debug)]
pub(in crate::schedule) enum Unrolling {
    /// The body has no branch, so a turn is just several iterations.
    /// The listed loads walk along rows, and the private ones come first.
    Turns(Vec<RowLoad>),
    /// The body has no effect but on variables, so a turn can be an attempt at `length` iterations.
    Attempts { length: i64, early: EarlyLoads },
    /// The loop is unrolled in full, as the kernel is specialised for its bounds.
    Whole { start: i64, count: i64 },
}

/// The short loops inside other loops that run in order, with their bounds in this launch.
///
/// Once such a loop is unrolled, what the outer one does not change stays in registers.
pub(in crate::schedule) fn fixed_loops(program: &Program, plan: &Plan, depth: usize) -> Vec<(Value, Trips)> {
    let mut fixed = Vec::new();
    if program.summary.loops.len() >= depth + 2 {
        walk(&program.nest.body, &mut |stmt| {
            let Stmt::For(For { index, body, .. }) = stmt else { return };
            let Some(trips @ Trips { most: Some(1..=MAX_FIXED_TRIPS), start: Some(_) }) = plan.trips.get(index) else {
                return;
            };
            let is_light = is_loop_free(body) && slots(program, body) <= MAX_STATEMENTS as u32;
            fixed.extend((is_light && program.summary.context(*index).loops.len() > depth).then_some((*index, *trips)));
        });
    }
    fixed
}

/// Whether each loop inside the outer `depth` is known to be long.
pub(in crate::schedule) fn has_long_loops(program: &Program, plan: &Plan, depth: usize) -> bool {
    let mut inner = plan.trips.iter().filter(|(index, _)| !program.levels[..depth].contains(index));
    inner.all(|(_, trips)| trips.start.is_some() && trips.most.is_some_and(|most| most >= MIN_LONG_TRIPS))
}

/// About how many instructions some statements take.
pub(in crate::schedule) fn slots(program: &Program, body: &[Stmt]) -> u32 {
    let slots = |value: Value| if let Inst::Op(op, _) = program.nest.inst(value) { op.slots() } else { 1 };
    instructions(body).into_iter().map(slots).sum()
}

/// The loops that gain by unrolling, by their variables.
pub(in crate::schedule) fn unrolled_loops(
    program: &Program,
    variant: &Variant,
    order: &[usize],
) -> BTreeMap<Value, Unrolling> {
    let (mut loops, mut attempted) = (BTreeMap::new(), 0);
    walk(&program.nest.body, &mut |stmt| match stmt {
        Stmt::For(range) if !program.levels[..variant.depth].contains(&range.index) && is_loop_free(&range.body) => {
            let unrolling = unrolling(program, variant, program.levels[order[0]], range);
            if let Some(Unrolling::Attempts { length, .. }) = unrolling {
                attempted += length as u32 * slots(program, &range.body);
            }
            loops.extend(unrolling.map(|it| (range.index, it)));
        }
        _ => {}
    });
    if attempted > MAX_SLOTS_OF_ALL_ATTEMPTS {
        loops.retain(|_, unrolling| !matches!(unrolling, Unrolling::Attempts { .. }));
    }
    loops
}

fn unrolling(program: &Program, variant: &Variant, lane: Value, range: &For) -> Option<Unrolling> {
    if let Some((_, Trips { most, start })) = variant.fixed_loops.iter().find(|(index, _)| *index == range.index) {
        return Some(Unrolling::Whole { start: (*start)? as i64, count: (*most)? as i64 });
    }
    let (nest, values) = (&program.nest, instructions(&range.body));
    let has = |test: &dyn Fn(Value, &Inst) -> bool| values.iter().any(|value| test(*value, nest.inst(*value)));
    if !has(&|_, inst| matches!(inst, Inst::Load(..))) {
        return None;
    }
    let is_plain = range.body.iter().all(|stmt| matches!(stmt, Stmt::Inst(value) if !variant.is_checked(*value)));
    let estimates =
        has(&|value, inst| nest.ty(value).is_float() && matches!(inst, Inst::Op(Op::Div | Op::Recip | Op::Sqrt, _)));
    let has_effect = has(&|_, inst| matches!(inst, Inst::Store(..) | Inst::Reduce(..) | Inst::Poke(_)));
    let length =
        (MAX_ATTEMPT_SLOTS / slots(program, &range.body)).min(MAX_ATTEMPTED) << u32::from(variant.has_long_loops);
    if (estimates || !is_plain) && !has_effect && length >= 2 && nest.ty(range.index).bytes() >= 4 {
        let length = 1 << length.ilog2();
        return Some(Unrolling::Attempts { length, early: early_loads(program, variant, range, length as usize) });
    }
    (is_plain && range.body.len() <= MAX_STATEMENTS).then(|| Unrolling::Turns(row_loads(program, variant, lane, range)))
}

fn early_loads(program: &Program, variant: &Variant, range: &For, length: usize) -> EarlyLoads {
    let (nest, mut known, mut sites) = (&program.nest, BTreeSet::new(), Vec::new());
    if !program.summary.loops[&range.index].is_uniform {
        return EarlyLoads::default();
    }
    let has_check = |stmt: &Stmt| instructions(std::slice::from_ref(stmt)).iter().any(|site| variant.is_checked(*site));
    let mut words = 0;
    // Only loads before the first check can start early, as later ones may be in range only if it has passed.
    for stmt in range.body.iter().take_while(|stmt| !has_check(stmt)) {
        let Stmt::Inst(value) = *stmt else { continue };
        let inst = nest.inst(value);
        if !inst.operands().iter().all(|used| *used <= range.index || known.contains(used)) {
            continue;
        }
        if inst.is_pure() {
            known.insert(value);
        } else if matches!(inst, Inst::Load(array, _) if !nest.writes(*array)) {
            words += length * nest.ty(value).bytes().div_ceil(4);
            sites.extend((words <= MAX_EARLY_WORDS << u32::from(variant.has_long_loops)).then_some(value));
        }
    }
    let recipe = nest.closure(sites.iter().copied(), |value| value > range.index);
    EarlyLoads { sites, recipe }
}

fn row_loads(program: &Program, variant: &Variant, lane: Value, range: &For) -> Vec<RowLoad> {
    let Program { nest, linears, .. } = program;
    let (mut varying, mut loads) = (HashSet::from([range.index]), Vec::new());
    for stmt in &range.body {
        let Stmt::Inst(site) = *stmt else { continue };
        let inst = nest.inst(site);
        if matches!(inst, Inst::Op(op, _) if op.slots() > MAX_ROW_OPERATION_SLOTS) {
            return Vec::new();
        }
        if !inst.is_pure() || inst.operands().iter().any(|used| varying.contains(used)) {
            varying.insert(site);
        }
        let Inst::Load(array, indices) = inst else { continue };
        let mut row = indices.clone();
        let Some(column) = variant.inner_axes[array.0].map(|axis| row.remove(axis)) else { continue };
        let Some(form) = linears.of(column).filter(|form| steps_by_one(form, range.index, &varying)) else { continue };
        if nest.writes(*array) || nest.arrays[array.0].parts > 1 || row.iter().any(|index| varying.contains(index)) {
            continue;
        }
        let is_far = |step: Option<i128>| step.is_none_or(|step| step.abs() >= MIN_LANE_DISTANCE);
        let is_private = form.terms.get(&lane).is_some_and(|step| is_far(step.as_constant()))
            || row.iter().filter_map(|index| linears.of(*index)).any(|form| form.terms.contains_key(&lane));
        loads.push(RowLoad { site, column, is_private });
    }
    let leader = loads.iter().find(|load| load.is_private).and_then(|load| linears.of(load.column));
    loads.retain(|load| linears.of(load.column) == leader);
    loads.sort_by_key(|load| !load.is_private);
    loads.truncate(MAX_ROW_LOADS);
    loads
}

/// Whether `form` grows by one with `index`, while nothing else in it changes or wraps on the way.
fn steps_by_one(form: &Linear, index: Value, varying: &HashSet<Value>) -> bool {
    form.terms.get(&index).is_some_and(|step| step.as_constant() == Some(1))
        && form.terms.keys().chain(&form.widened).all(|value| *value == index || !varying.contains(value))
}
