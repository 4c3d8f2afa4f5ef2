//! How the indices of an access move with one loop that runs in order.

use super::Program;
use crate::ir::{For, Inst, Stmt, Value};

/// A larger step could wrap around between two iterations.
const MAX_STEP: i128 = 1 << 32;

impl Program {
    /// How far each of `indices` moves with an iteration of `range`, if each does so by a constant.
    ///
    /// Values are numbered in order, so what is numbered before the loop's variable cannot change in it.
    pub(crate) fn steps_in(&self, range: &For, indices: &[Value]) -> Option<Vec<i128>> {
        let step = |index: &Value| {
            let form = self.form(*index);
            let is_exact = form.widened.iter().all(|value| *self.nest.inst(*value) == Inst::Index);
            let step = form.terms.get(&range.index).map_or(Some(0), |step| step.as_constant())?;
            (is_exact && step.abs() <= MAX_STEP && form.terms.keys().all(|atom| *atom <= range.index)).then_some(step)
        };
        indices.iter().map(step).collect()
    }

    /// Whether every iteration of `range` moves on in some array, so that it fails soon if its end is too far.
    pub(crate) fn walks_an_array(&self, range: &For) -> bool {
        let moves = |index: &Value| {
            let form = self.form(*index);
            form.terms.keys().next_back() == Some(&range.index)
                && form.widened.iter().all(|value| *value <= range.index)
        };
        range.body.iter().any(|stmt| match stmt {
            Stmt::Inst(site) => self.nest.inst(*site).access().is_some_and(|(_, indices)| indices.iter().any(moves)),
            _ => false,
        })
    }

    /// How far each of `indices` is past its counterpart in `others`, if each is so by a constant.
    pub(crate) fn distances(&self, indices: &[Value], others: &[Value]) -> Option<Vec<i128>> {
        let distance = |(index, other): (&Value, &Value)| {
            let [own, other] = [index, other].map(|value| self.form(*value));
            (own.terms == other.terms).then(|| own.offset.add_scaled(-1, &other.offset)?.as_constant())?
        };
        indices.iter().zip(others).map(distance).collect()
    }
}
