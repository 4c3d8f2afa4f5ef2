//! Finds the instructions that compute the same in different branches, which the expansion cannot share.

use std::collections::HashMap;

use super::Program;
use crate::ir::{Inst, Nest, Op, Value};

/// For each value, the first that has the same formula. What is known of one twin need not hold for the other.
pub(super) fn find(nest: &Nest) -> Vec<Value> {
    let (mut firsts, mut twins) = (HashMap::new(), Vec::<Value>::new());
    for (value, inst) in nest.values() {
        let is_pure = match inst {
            Inst::Load(array, _) => !nest.writes(*array),
            _ => inst.is_pure(),
        };
        let mut formula = inst.clone();
        formula.operands_mut().into_iter().for_each(|operand| *operand = twins[operand.0]);
        twins.push(if is_pure { *firsts.entry((formula, nest.ty(value))).or_insert(value) } else { value });
    }
    twins
}

impl Program {
    /// Whether `other` applies `op` to the operands of `value`.
    pub(crate) fn is_partner(&self, value: Value, op: Op, other: Value) -> bool {
        let operands = |value: Value| self.nest.inst(value).operands().into_iter().map(|operand| self.twins[operand.0]);
        matches!(self.nest.inst(other), Inst::Op(own, _) if *own == op) && operands(value).eq(operands(other))
    }
}
