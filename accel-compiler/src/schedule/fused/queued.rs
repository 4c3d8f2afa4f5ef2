//! A queued stage, and the tables that it reads.

use super::Stage;
use crate::schedule::DeviceArray;

/// A queued stage with its arguments.
#[derive(Clone, Copy)]
pub struct QueuedStage<'a> {
    /// What the launch computes, and where.
    pub stage: &'a Stage,
    /// The nest's scalars.
    pub scalars: &'a [u64],
    /// The nest's arrays. Two are the same if their addresses are.
    pub arrays: &'a [DeviceArray],
}

impl QueuedStage<'_> {
    /// How many of `stages` come before the first whose table an earlier one writes. A pass cannot hold both.
    pub fn before_changed_table(stages: &[QueuedStage]) -> usize {
        let is_changed = |position: &usize| {
            stages[*position].tables().any(|table| stages[..*position].iter().any(|earlier| earlier.writes(table)))
        };
        (0..stages.len()).find(is_changed).unwrap_or(stages.len())
    }

    pub(super) fn tables(&self) -> impl Iterator<Item = &DeviceArray> {
        let tables = self.stage.orientations.iter().enumerate().filter(|(_, grid)| grid.is_none());
        tables.map(|(component, _)| self.array_of(component))
    }

    pub(super) fn array_of(&self, component: usize) -> &DeviceArray {
        &self.arrays[self.stage.components[component].array.0]
    }

    pub(super) fn has_tables_of(&self, other: &QueuedStage) -> bool {
        std::ptr::eq(self.stage, other.stage) && self.tables().eq(other.tables())
    }

    fn writes(&self, array: &DeviceArray) -> bool {
        let stencil = &self.stage.stencil;
        (0..stencil.stores.len()).any(|store| self.array_of(stencil.target(store).0.0).address == array.address)
    }
}
