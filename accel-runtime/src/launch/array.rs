//! An array of a launch, and how it gets to the side on which the launch runs.

use super::out_of_range;
use crate::coherence::LentArray;
use crate::layout::Layout;
use crate::owner::Owner;

/// An array of any element type, which stays borrowed for the launch.
pub(crate) struct BorrowedArray<'a> {
    pub(crate) name: &'static str,
    pub(crate) layout: Layout,
    pub(crate) owner: &'a Owner,
    pub(crate) written: bool,
}

impl AsRef<Layout> for BorrowedArray<'_> {
    #[inline]
    fn as_ref(&self) -> &Layout {
        &self.layout
    }
}

impl BorrowedArray<'_> {
    #[inline]
    pub(super) fn lend_to(&self, device: usize) -> LentArray<'_> {
        self.owner.lend_to(device, self.written);
        LentArray { owner: self.owner.id, viewers: self.owner.viewers, layout: &self.layout, name: self.name }
    }

    /// Makes it current on the host, and leaves the copy on the device valid.
    pub(super) fn make_current(&self) {
        self.owner.before_read(|| None);
    }

    /// Readies it for a launch on the host.
    #[track_caller]
    pub(super) fn bring_home(&self) {
        if self.written { self.owner.before_write(|| None) } else { self.owner.before_read(|| None) }
    }

    pub(super) fn has_adjacent_columns(&self) -> bool {
        let last = self.layout.rank - 1;
        self.layout.strides[last] == self.layout.element_bytes as isize || self.layout.shape()[last] <= 1
    }

    pub(super) fn out_of_range(&self, location: &str, index: &[u64]) -> String {
        out_of_range(location, self.name, &index[..self.layout.rank], self.layout.shape())
    }
}
