//! Holds the values of inputs and locals. Undoing a branch takes time only for the slots that it changed.

use std::collections::BTreeMap;
use std::ops::Deref;

use super::Val;

#[derive(Default)]
pub(super) struct Slots {
    values: Vec<Val>,
    /// For each branch that is being expanded, what the slots that it has changed held at its start.
    originals: Vec<BTreeMap<usize, Val>>,
}

impl Deref for Slots {
    type Target = [Val];

    fn deref(&self) -> &[Val] {
        &self.values
    }
}

impl Slots {
    pub(super) fn set(&mut self, slot: usize, value: Val) {
        let old = std::mem::replace(&mut self.values[slot], value);
        if let Some(originals) = self.originals.last_mut() {
            originals.entry(slot).or_insert(old);
        }
    }

    pub(super) fn push(&mut self, value: Val) {
        self.values.push(value);
    }

    /// Sets the number of slots. New ones are unset.
    pub(super) fn resize(&mut self, length: usize) {
        self.values.resize(length, Val::Unset);
    }

    pub(super) fn begin_branch(&mut self) {
        self.originals.push(BTreeMap::new());
    }

    /// Undoes what the branch has changed, and returns those changes. The slots that it added are gone by now.
    pub(super) fn undo_branch(&mut self) -> BTreeMap<usize, Val> {
        let originals = self.originals.pop().expect("a branch has begun");
        let undo = |(slot, original)| Some((slot, std::mem::replace(self.values.get_mut(slot)?, original)));
        originals.into_iter().filter_map(undo).collect()
    }
}
