//! Sections: boxes of array elements.

use std::ops::Range;

use crate::ir::MAX_RANK;

/// A half-open range of indices on each axis.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Section {
    rank: usize,
    starts: [usize; MAX_RANK],
    ends: [usize; MAX_RANK],
}

impl FromIterator<Range<usize>> for Section {
    fn from_iter<I: IntoIterator<Item = Range<usize>>>(ranges: I) -> Section {
        let mut section = Section { rank: 0, starts: [0; MAX_RANK], ends: [0; MAX_RANK] };
        for range in ranges {
            section = section.with(section.rank, range);
            section.rank += 1;
        }
        section
    }
}

impl Section {
    /// Every element of an array of this shape.
    pub fn whole(shape: &[usize]) -> Section {
        shape.iter().map(|&extent| 0..extent).collect()
    }

    /// The number of axes.
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// The section's indices on one axis.
    pub fn range(&self, axis: usize) -> Range<usize> {
        self.starts[axis]..self.ends[axis]
    }

    /// The section's indices on each axis.
    pub fn ranges(&self) -> impl DoubleEndedIterator<Item = Range<usize>> + ExactSizeIterator {
        (0..self.rank).map(|axis| self.range(axis))
    }

    /// The same section with other indices on one axis.
    pub fn with(mut self, axis: usize, range: Range<usize>) -> Section {
        (self.starts[axis], self.ends[axis]) = (range.start, range.end);
        self
    }

    /// The number of elements.
    pub fn len(&self) -> usize {
        self.ranges().map(|range| range.len()).product()
    }

    /// Whether the section has no element.
    pub fn is_empty(&self) -> bool {
        self.ranges().any(|range| range.is_empty())
    }

    /// Whether every element of `other` is in this section.
    #[inline]
    pub fn contains(&self, other: &Section) -> bool {
        self.ranges().zip(other.ranges()).all(|(outer, inner)| outer.start <= inner.start && inner.end <= outer.end)
            || other.is_empty()
    }

    /// The elements in both, if there are any.
    pub fn intersect(&self, other: &Section) -> Option<Section> {
        let common: Section =
            self.ranges().zip(other.ranges()).map(|(a, b)| a.start.max(b.start)..a.end.min(b.end)).collect();
        (!common.is_empty()).then_some(common)
    }

    /// The smallest section around both.
    pub fn hull(&self, other: &Section) -> Section {
        self.ranges().zip(other.ranges()).map(|(a, b)| a.start.min(b.start)..a.end.max(b.end)).collect()
    }

    /// Adds the elements outside `hole` to `pieces`, as disjoint sections with rows as long as possible.
    pub fn subtract(mut self, hole: &Section, pieces: &mut Vec<Section>) {
        let Some(common) = self.intersect(hole) else { return pieces.push(self) };
        for axis in 0..self.rank {
            let (all, cut) = (self.range(axis), common.range(axis));
            let sides = [all.start..cut.start, cut.end..all.end];
            pieces.extend(sides.into_iter().filter(|side| !side.is_empty()).map(|side| self.with(axis, side)));
            self = self.with(axis, cut);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn subtraction_leaves_each_outside_element_exactly_once() {
        let ranges = || (0..4).flat_map(|start| (start..5).map(move |end| start..end));
        let all: Section = [1..4, 0..3].into_iter().collect();
        for hole in ranges().flat_map(|rows| ranges().map(move |columns| Section::from_iter([rows.clone(), columns]))) {
            let mut pieces = Vec::new();
            all.subtract(&hole, &mut pieces);
            for (i, j) in (0..5).flat_map(|i| (0..5).map(move |j| (i, j))) {
                let cell = Section::from_iter([i..i + 1, j..j + 1]);
                let expected = usize::from(all.contains(&cell) && !hole.contains(&cell));
                assert_eq!(pieces.iter().filter(|piece| piece.contains(&cell)).count(), expected);
            }
        }
    }
}
