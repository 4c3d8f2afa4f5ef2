//! Finds the values that the launch guards look at. A change in any other scalar needs no new plan.

use std::collections::{BTreeMap, BTreeSet};

use super::{Access, Causes, Linears, Program, Summary};
use crate::ir::{Inst, Nest, Op, Scalar, Value};

pub(super) fn find(nest: &Nest, causes: &[Causes], linears: &Linears, summary: &Summary) -> Vec<bool> {
    let mut planned = vec![false; nest.insts.len()];
    let bounds = summary.loops.values().flat_map(|header| [header.index, header.start, header.end]);
    let indices = summary.accesses.iter().flat_map(|access| access.indices.iter().copied());
    let tested = summary.tests.iter().map(|site| match nest.inst(*site) {
        Inst::Require(condition, _) => *condition,
        division => division.operands()[1],
    });
    let lengths = nest.scratch().map(|(.., length)| length);
    bounds.chain(indices).chain(tested).chain(lengths).for_each(|value| planned[value.0] = true);
    add_operands(nest, &mut planned);
    let increments = super::claims::increments_behind(nest, |value| planned[value.0]);
    increments.into_iter().for_each(|value| planned[value.0] = true);
    add_operands(nest, &mut planned);

    // A condition matters if it compares a value that varies, and whose atoms are all planned.
    let is_of_interest = |value: &Value| {
        linears.of(*value).is_some_and(|form| !form.is_uniform() && form.terms.keys().all(|atom| planned[atom.0]))
    };
    let sides = summary.contexts.iter().flat_map(|context| &context.facts).map(|fact| [fact.left, fact.right]);
    let compared: Vec<Value> = sides.filter(|sides| sides.iter().any(is_of_interest)).flatten().collect();
    let selecting = selectors(nest, causes, linears, contested_conditions(nest, summary));
    compared.into_iter().chain(selecting).for_each(|value| planned[value.0] = true);
    add_operands(nest, &mut planned);
    planned
}

/// The conditions that may be all that keeps the iterations apart: those around the accesses to an array that is
/// written, and used at several places.
fn contested_conditions(nest: &Nest, summary: &Summary) -> Vec<Value> {
    let (mut places, mut contested) = (BTreeMap::new(), BTreeSet::new());
    for Access { array, indices, .. } in summary.accesses.iter().filter(|access| nest.writes(access.array)) {
        let place = Vec::from_iter(indices.iter().map(|index| nest.constant(*index).is_none().then_some(*index)));
        if *places.entry(*array).or_insert_with(|| place.clone()) != place {
            contested.insert(*array);
        }
    }
    let mut is_around = vec![false; summary.contexts.len()];
    for access in summary.accesses.iter().filter(|access| contested.contains(&access.array)) {
        is_around[summary.context_ids[access.site.0]] = true;
    }
    for (id, context) in summary.contexts.iter().enumerate().rev() {
        for earlier in context.sides.into_iter().flatten().chain([context.parent]) {
            is_around[earlier] |= is_around[id];
        }
    }
    let around = summary.contexts.iter().zip(is_around).filter(|(_, is_around)| *is_around);
    around.filter_map(|(context, _)| Some(context.condition?.0)).collect()
}

/// The uniform values by which some conditions pick iterations, such as a colour or a period.
///
/// A proof needs no number for a term of a sum, or for a parity. So the `step` of `(i + step) % 2` costs no new plans.
fn selectors(nest: &Nest, causes: &[Causes], linears: &Linears, conditions: Vec<Value>) -> Vec<Value> {
    let is_parity = |value: Value| matches!(nest.inst(value), Inst::Op(Op::Rem | Op::RemEuclid | Op::And, _));
    let is_followed = |value: Value| {
        nest.inst(value).is_pure() && !nest.ty(value).is_float() && (!linears.is_uniform(value) || is_parity(value))
    };
    let selects =
        |value: &Value| causes[value.0].is_computed() && !matches!(nest.inst(*value), Inst::Op(Op::Add | Op::Sub, _));
    let operands = nest
        .closure(conditions, is_followed)
        .into_iter()
        .filter(selects)
        .flat_map(|value| nest.inst(value).operands().into_iter().skip(linears.is_uniform(value).into()));
    operands.filter(|it| nest.ty(*it).is_integer() && linears.is_uniform(*it) && !is_parity(*it)).collect()
}

fn add_operands(nest: &Nest, planned: &mut [bool]) {
    for (value, inst) in nest.values().rev() {
        // Nothing is concluded from where a running total starts.
        if planned[value.0] && !matches!(inst, Inst::Running(..)) {
            inst.operands().iter().for_each(|operand| planned[operand.0] |= !nest.ty(*operand).is_float());
        }
    }
}

impl Program {
    /// The words of the signature that a plan depends on.
    pub fn planned_words(&self) -> Vec<usize> {
        let word = |(value, inst): (Value, &Inst)| match inst {
            Inst::Scalar(id) if let Scalar::Word(word) = self.nest.scalars[id.0] => {
                self.planned[value.0].then_some(word)
            }
            _ => None,
        };
        let mut words: Vec<usize> = self.nest.values().filter_map(word).collect();
        let of_split = self.by_rows.iter().flat_map(|split| split.planned_words());
        words.extend(of_split.filter(|word| !words.contains(word)).collect::<Vec<_>>());
        words
    }
}
