//! Rectangles of cells.

use std::ops::Range;

/// A rectangle of cells.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Patch {
    /// The indices along the first axis.
    pub rows: Range<usize>,
    /// The indices along the second axis.
    pub columns: Range<usize>,
}

impl Patch {
    /// The numbers of rows and of columns.
    pub fn shape(&self) -> (usize, usize) {
        (self.rows.len(), self.columns.len())
    }

    /// The cells that are in both patches, if there are any.
    pub(crate) fn intersect(&self, other: &Patch) -> Option<Patch> {
        let common = |x: &Range<usize>, y: &Range<usize>| {
            Some(x.start.max(y.start)..x.end.min(y.end)).filter(|range| !range.is_empty())
        };
        Some(Patch { rows: common(&self.rows, &other.rows)?, columns: common(&self.columns, &other.columns)? })
    }

    /// This patch with `depth` more cells on each side, as far as a grid of `shape` has them.
    pub(crate) fn grown(&self, depth: usize, shape: (usize, usize)) -> Patch {
        let grow = |range: &Range<usize>, extent: usize| {
            range.start.saturating_sub(depth)..range.end.saturating_add(depth).min(extent)
        };
        Patch { rows: grow(&self.rows, shape.0), columns: grow(&self.columns, shape.1) }
    }

    /// This patch in the indices of an array that holds `outer`.
    pub(crate) fn within(&self, outer: &Patch) -> Patch {
        let shift = |range: &Range<usize>, origin: usize| range.start - origin..range.end - origin;
        Patch { rows: shift(&self.rows, outer.rows.start), columns: shift(&self.columns, outer.columns.start) }
    }
}
