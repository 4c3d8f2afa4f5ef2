//! An array of a launch, and how it gets to the side on which the launch runs.

use accel_compiler::ir::Nest;
use accel_compiler::source::Signature;

use super::out_of_range;
use crate::coherence::{LentArray, MappingId};
use crate::layout::Layout;
use crate::leaves::RowLengths;
use crate::owner::Owner;
use crate::plans::Plans;

/// An array of any element type, or one leaf of it, which stays borrowed for the launch.
#[derive(Clone, Copy)]
pub(crate) struct BorrowedArray<'a> {
    pub(crate) name: &'static str,
    pub(crate) layout: Layout,
    pub(crate) rows: RowLengths,
    pub(crate) owner: &'a Owner,
    /// Tells this array from the owner's others. Its leaves are numbered from here on.
    pub(crate) part: u32,
    pub(crate) written: bool,
}

/// The leaves that a nest uses as its arrays, or `None` if it uses the borrowed arrays as they are.
pub(super) type Leaves<'a> = Option<Vec<BorrowedArray<'a>>>;

/// Finds the `leaves` of a nest among the arrays that are `borrowed`, and notes which of those the nest writes.
///
/// It also appends to the signature's words the extents of the arrays that the nest only measures.
#[inline(always)]
pub(super) fn select<'a>(
    plans: &mut Plans,
    borrowed: &mut [BorrowedArray<'a>],
    signature: &mut Signature,
    leaves: &mut Leaves<'a>,
) {
    let Nest { arrays, notes, .. } = &plans.program.nest;
    notes.measured.iter().for_each(|[array, axis]| signature.words.push(borrowed[*array].extent(*axis) as u64));
    if borrowed.len() == arrays.len() && borrowed.iter().all(|array| array.layout.cell.is_none()) {
        borrowed.iter_mut().zip(arrays).for_each(|(borrowed, array)| borrowed.written = array.written);
    } else {
        *leaves = Some(leaves_of(plans, borrowed));
    }
}

#[inline(never)]
fn leaves_of<'a>(plans: &mut Plans, borrowed: &mut [BorrowedArray<'a>]) -> Vec<BorrowedArray<'a>> {
    let Nest { arrays, notes, .. } = &plans.program.nest;
    if plans.leaves.is_empty() {
        let leaf =
            |[array, leaf]: &[usize; 2]| borrowed[*array].layout.cell.map(|cell| cell().leaves().swap_remove(*leaf));
        plans.leaves = notes.leaves.iter().map(leaf).collect();
    }
    borrowed.iter_mut().for_each(|array| array.written = false);
    let select = |((&[array, number], leaf), own): ((&[usize; 2], &Option<_>), &accel_compiler::ir::Array)| {
        let whole = &mut borrowed[array];
        whole.written |= own.written;
        let layout = leaf.as_ref().map_or(whole.layout, |leaf| whole.layout.of_leaf(number, leaf, &whole.rows));
        BorrowedArray { layout, part: whole.part + number as u32, written: own.written, ..*whole }
    };
    notes.leaves.iter().zip(&plans.leaves).zip(arrays).map(select).collect()
}

impl AsRef<Layout> for BorrowedArray<'_> {
    #[inline]
    fn as_ref(&self) -> &Layout {
        &self.layout
    }
}

impl BorrowedArray<'_> {
    /// The extent along an axis, where inner `Vec`s count as further axes.
    fn extent(&self, axis: usize) -> usize {
        axis.checked_sub(self.layout.rank).map_or_else(|| self.layout.extents[axis], |depth| self.rows.extents[depth])
    }

    #[inline]
    pub(super) fn prepare_for(&self, device: usize) -> LentArray<'_> {
        self.owner.before_use_by(device, self.written);
        let id = MappingId { owner: self.owner.id, part: self.part };
        LentArray {
            id,
            viewers: self.owner.viewers,
            layout: &self.layout,
            window: self.owner.window(),
            name: self.name,
        }
    }

    /// Makes the array current on the host, and leaves the copy on the device valid.
    pub(super) fn make_current(&self) {
        self.owner.before_read(|| None);
    }

    /// Readies the array for a launch on the host.
    #[inline]
    #[track_caller]
    pub(super) fn bring_home(&self) {
        if self.written { self.owner.before_write(|| None) } else { self.owner.before_read(|| None) }
    }

    pub(super) fn has_adjacent_columns(&self) -> bool {
        let Some(last) = self.layout.shape().len().checked_sub(1) else { return true };
        self.layout.strides[last] == self.layout.element_bytes as isize || self.layout.shape()[last] <= 1
    }

    pub(super) fn out_of_range(&self, location: &str, index: &[u64]) -> String {
        out_of_range(location, self.name, &index[..self.layout.rank], self.layout.shape())
    }
}
