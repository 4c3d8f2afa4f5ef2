//! Finds the values that the launch guards look at. A change in any other scalar needs no new plan.

use super::{Linears, Program, Summary};
use crate::ir::{Inst, Nest, Scalar, Value};

pub(super) fn find(nest: &Nest, linears: &Linears, summary: &Summary) -> Vec<bool> {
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

    // A condition matters if it tells something about one of those that varies.
    let is_of_interest = |value: &Value| {
        linears.of(*value).is_some_and(|form| !form.is_uniform() && form.terms.keys().all(|atom| planned[atom.0]))
    };
    let sides = summary.contexts.iter().flat_map(|context| &context.facts).map(|fact| [fact.left, fact.right]);
    let compared: Vec<Value> = sides.filter(|sides| sides.iter().any(is_of_interest)).flatten().collect();
    compared.into_iter().for_each(|value| planned[value.0] = true);
    add_operands(nest, &mut planned);
    planned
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
