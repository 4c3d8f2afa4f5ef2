//! Sets of array elements.

use accel_compiler::section::Section;

/// Past this many sections, tracking them costs more than moving the array would.
const MAX_SECTIONS: usize = 32;

/// Disjoint sections, none of them empty.
#[derive(Debug, Default)]
pub(super) struct Sections(Vec<Section>);

impl Sections {
    pub(super) fn of(section: Section) -> Sections {
        let mut sections = Sections::default();
        sections.insert(&section);
        sections
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn is_fragmented(&self) -> bool {
        self.0.len() > MAX_SECTIONS
    }

    pub(super) fn elements(&self) -> usize {
        self.0.iter().map(Section::len).sum()
    }

    #[inline]
    pub(super) fn meets(&self, section: &Section) -> bool {
        self.0.iter().any(|known| known.intersect(section).is_some())
    }

    fn has_one_around(&self, section: &Section) -> bool {
        self.0.iter().any(|known| known.contains(section))
    }

    /// Whether the set has every element of `section`, even in several pieces, as rows and columns that cross leave it.
    pub(super) fn covers(&self, section: &Section) -> bool {
        let shared = || self.0.iter().filter_map(|known| known.intersect(section)).map(|piece| piece.len());
        self.has_one_around(section) || shared().sum::<usize>() == section.len()
    }

    pub(super) fn insert(&mut self, section: &Section) {
        if !section.is_empty() && !self.has_one_around(section) {
            self.remove(section);
            self.0.push(*section);
        }
    }

    pub(super) fn remove(&mut self, section: &Section) {
        if self.meets(section) {
            std::mem::take(&mut self.0).into_iter().for_each(|known| known.subtract(section, &mut self.0));
        }
    }

    /// The elements that are also in `section`, as disjoint sections.
    pub(super) fn within(&self, section: &Section) -> Vec<Section> {
        self.0.iter().filter_map(|known| known.intersect(section)).collect()
    }

    /// Replaces the sections by the smallest one that holds them all.
    pub(super) fn widen(&mut self) {
        self.0 = self.0.iter().copied().reduce(|hull, section| hull.hull(&section)).into_iter().collect();
    }
}
