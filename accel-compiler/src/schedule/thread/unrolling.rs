//! Finds the loops that run in order inside a thread, and can have the loads of several iterations in flight.

use std::collections::{BTreeMap, HashSet};

use crate::analysis::{Linear, Program};
use crate::ir::{For, Inst, Stmt, Value, walk};
use crate::schedule::Variant;

const MAX_STATEMENTS: usize = 24;
/// More would not fit in a thread's registers.
const MAX_ROW_LOADS: usize = 4;
/// An operation of more instructions is slow to compile in as many copies as a turn along rows takes.
const MAX_ROW_OPERATION_SLOTS: u32 = 10;
/// Lanes that are fewer elements apart share what they load.
const MIN_LANE_DISTANCE: i128 = 8;

/// A load of an array that the nest does not write, which takes the next element of one row in each iteration.
#[derive(Debug)]
pub(in crate::schedule) struct RowLoad {
    pub(super) site: Value,
    /// Its index along the row.
    pub(super) column: Value,
    /// Whether each lane has a row to itself, so that a warp's loads of single elements do not combine.
    pub(super) is_private: bool,
}

/// By its index, each short loop with loads and no branch, and its row loads in the column of the first private one.
pub(in crate::schedule) fn unrolled_loops(
    program: &Program,
    variant: &Variant,
    order: &[usize],
) -> BTreeMap<Value, Vec<RowLoad>> {
    let nest = &program.nest;
    let is_plain = |stmt: &Stmt| matches!(stmt, Stmt::Inst(value) if !variant.is_checked(*value));
    let loads = |stmt: &Stmt| matches!(stmt, Stmt::Inst(value) if matches!(nest.inst(*value), Inst::Load(..)));
    let mut loops = BTreeMap::new();
    walk(&nest.body, &mut |stmt| {
        let Stmt::For(range @ For { index, body, .. }) = stmt else { return };
        let is_parallel = program.levels[..variant.depth].contains(index);
        if !is_parallel && body.len() <= MAX_STATEMENTS && body.iter().all(is_plain) && body.iter().any(loads) {
            loops.insert(*index, row_loads(program, variant, program.levels[order[0]], range));
        }
    });
    loops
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
        if matches!(inst, Inst::Read(_) | Inst::Load(..)) || inst.operands().iter().any(|used| varying.contains(used)) {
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

/// Nothing else in the form may change, or wrap on the way.
fn steps_by_one(form: &Linear, index: Value, varying: &HashSet<Value>) -> bool {
    form.terms.get(&index).is_some_and(|step| step.as_constant() == Some(1))
        && form.terms.keys().chain(&form.widened).all(|value| *value == index || !varying.contains(value))
}
