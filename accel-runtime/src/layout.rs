//! Where an array's elements are in host memory.

use std::cmp::Reverse;
use std::ops::Range;

use accel_compiler::ir::MAX_RANK;
use accel_compiler::schedule::Axes;
use accel_compiler::section::Section;
use accel_compiler::source::Shape;

/// An array with its type and its borrow erased.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// The address of the element whose indices are all 0. With negative strides, others lie below it.
    pub(crate) address: usize,
    pub(crate) element_bytes: usize,
    /// The number of axes. Past [`MAX_RANK`], the other fields describe only the first ones, and nothing is mapped.
    pub(crate) rank: usize,
    /// The length of each axis, and 1 for each axis past the rank.
    pub(crate) extents: [usize; MAX_RANK],
    /// The bytes from one element to the next along each axis.
    pub(crate) strides: [isize; MAX_RANK],
    /// A bit for each axis along which a broadcast repeats its elements. The device holds only one copy of those.
    pub(crate) repeated: u8,
    /// Whether a mere write to an element can move the array, as it does a shared `ArcArray`.
    pub(crate) copies_on_write: bool,
    /// Whether the array has the methods of ndarray, and not those of a slice.
    pub(crate) is_ndarray: bool,
    /// The shape of an element, or `None` if an element is a plain run of one kind of number.
    pub(crate) cell: Option<fn() -> Shape>,
    /// The number of the leaf, if this describes one that must be gathered. The strides are then the whole array's.
    pub(crate) leaf: Option<u16>,
}

/// Each launch compares layouts, so this skips the axes past the rank, for which derived code would call `memcmp`.
impl PartialEq for Layout {
    #[inline]
    fn eq(&self, other: &Layout) -> bool {
        let rest =
            |it: &Layout| (it.address, it.element_bytes, it.repeated, it.copies_on_write, it.is_ndarray, it.leaf);
        rest(self) == rest(other) && self.has_axes_of(other)
    }
}

impl Layout {
    #[inline]
    pub(crate) fn new<T>(first: *const T, shape: &[usize], strides: &[isize], cell: Option<fn() -> Shape>) -> Layout {
        let element_bytes = size_of::<T>();
        Layout {
            address: first.expose_provenance(),
            element_bytes,
            rank: shape.len(),
            extents: std::array::from_fn(|axis| shape.get(axis).copied().unwrap_or(1)),
            strides: std::array::from_fn(|axis| {
                strides.get(axis).map_or(0, |stride| stride.wrapping_mul(element_bytes as isize))
            }),
            repeated: 0,
            copies_on_write: false,
            is_ndarray: false,
            cell,
            leaf: None,
        }
    }

    /// Whether both layouts have the same extents and strides.
    #[inline]
    pub(crate) fn has_axes_of(&self, other: &Layout) -> bool {
        let axis = |it: &Layout, axis: usize| (it.extents[axis], it.strides[axis]);
        self.rank == other.rank && (0..self.rank.min(MAX_RANK)).all(|each| axis(self, each) == axis(other, each))
    }

    #[inline]
    pub(crate) fn of_ndarray(self) -> Layout {
        let repeats = |axis: &usize| self.strides[*axis] == 0 && self.extents[*axis] > 1 && !self.extents.contains(&0);
        let repeated = (0..self.shape().len()).filter(repeats).map(|axis| 1 << axis).sum();
        Layout { is_ndarray: true, repeated, ..self }
    }

    pub(crate) fn repeats(&self, axis: usize) -> bool {
        self.repeated >> axis & 1 == 1
    }

    /// The part of the array that the device holds: one element along each axis that repeats.
    pub(crate) fn stored(&self) -> Layout {
        let extents = std::array::from_fn(|axis| if self.repeats(axis) { 1 } else { self.extents[axis] });
        Layout { extents, ..*self }
    }

    /// Widens a section to all its repetitions.
    pub(crate) fn with_repetitions(&self, section: &Section) -> Section {
        let axes = (0..self.shape().len()).filter(|axis| self.repeats(*axis));
        axes.fold(*section, |section, axis| section.with(axis, 0..self.extents[axis]))
    }

    /// Whether the array can be copied to `target`, if need be by ndarray's broadcasting.
    pub(crate) fn fits(&self, target: &Layout) -> bool {
        let mut axes = self.shape().iter().rev().zip(target.shape().iter().rev());
        self.rank <= target.rank
            && target.rank <= MAX_RANK
            && axes.all(|(extent, wanted)| extent == wanted || (target.is_ndarray && *extent == 1))
    }

    #[inline]
    pub(crate) fn shape(&self) -> &[usize] {
        &self.extents[..self.rank.min(MAX_RANK)]
    }

    pub(crate) fn whole(&self) -> Section {
        Section::whole(self.shape())
    }

    /// The axes from the largest stride to the smallest, which is how the device stores them too.
    /// An axis that repeats comes first. Any other with at most one element, or the stride 0, keeps its position.
    pub(crate) fn axis_order(&self) -> [usize; MAX_RANK] {
        let mut order = std::array::from_fn(|axis| axis);
        let ranked = || (0..self.shape().len()).filter(|axis| self.extents[*axis] > 1 && self.strides[*axis] != 0);
        let key = |axis: &usize| Reverse(self.strides[*axis].unsigned_abs());
        if !ranked().is_sorted_by_key(|axis| key(&axis)) {
            let mut sorted: Vec<usize> = ranked().collect();
            sorted.sort_by_key(key);
            ranked().zip(sorted).for_each(|(position, axis)| order[position] = axis);
        }
        if self.repeated != 0 {
            order.sort_by_key(|axis| !self.repeats(*axis));
        }
        order
    }

    /// What a kernel is specialised for in this layout: its innermost axis, and the axes that repeat.
    pub(crate) fn axes(&self) -> Axes {
        Axes { inner: Some(self.inner_axis()).filter(|axis| !self.repeats(*axis)), repeated: self.repeated }
    }

    pub(crate) fn inner_axis(&self) -> usize {
        self.axis_order()[self.rank - 1]
    }

    /// The addresses from the first element to the end of the last, if the array is rows that a 2D copy can reach.
    pub(crate) fn span_of_rows(&self) -> Option<Range<usize>> {
        let mut bytes = self.cell.is_none().then_some(self.element_bytes)?;
        for &axis in self.axis_order()[..self.rank].iter().rev().filter(|axis| self.extents[**axis] > 1) {
            let stride = usize::try_from(self.strides[axis]).ok()?;
            if stride < bytes || (axis == self.inner_axis() && stride != bytes) {
                return None;
            }
            bytes += stride * (self.extents[axis] - 1);
        }
        Some(self.address..self.address + bytes)
    }

    /// The address of the element at a position in logical order.
    pub(crate) fn address_at(&self, mut position: usize) -> usize {
        (0..self.shape().len()).rev().fold(self.address, |address, axis| {
            let index = position % self.extents[axis];
            position /= self.extents[axis];
            address.wrapping_add_signed(index as isize * self.strides[axis])
        })
    }

    /// The indices of the element at an address, if one is found there.
    pub(crate) fn indices_at(&self, address: usize) -> Option<[usize; MAX_RANK]> {
        let reach = |axis: usize| self.strides[axis].min(0) * (self.extents[axis] as isize - 1);
        let mut rest =
            address.checked_sub(self.address.wrapping_add_signed((0..self.shape().len()).map(reach).sum()))?;
        let mut indices = [0; MAX_RANK];
        for axis in self.axis_order().into_iter().filter(|axis| self.extents[*axis] > 1) {
            let (stride, last) = (self.strides[axis].unsigned_abs(), self.extents[axis] - 1);
            let position = rest.checked_div(stride).filter(|position| *position <= last)?;
            indices[axis] = if self.strides[axis] < 0 { last - position } else { position };
            rest %= stride;
        }
        (rest == 0).then_some(indices)
    }

    /// The section that holds only the element at `address`. It may be missed if the axes interleave, and no owned
    /// array's do.
    pub(crate) fn element_at(&self, address: usize) -> Option<Section> {
        Some(self.indices_at(address)?[..self.shape().len()].iter().map(|index| *index..index + 1).collect())
    }
}
