//! Where a view lies in the array that it was taken from.

use accel_compiler::ir::MAX_RANK;
use accel_compiler::schedule::DeviceArray;
use accel_compiler::section::Section;

use crate::layout::Layout;

/// A view as an affine map from its indices to those of a whole array.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Window {
    pub(crate) whole: Layout,
    pub(crate) view: Layout,
    /// The view is one line through all of a dense array with several axes. `origin` and `steps` are then unused.
    is_flat: bool,
    /// The indices in the whole array of the view's first element.
    origin: [usize; MAX_RANK],
    /// For each axis of the view that has several elements, the axis of the whole array and the step along that.
    steps: [Option<(usize, isize)>; MAX_RANK],
}

impl Window {
    /// `None` unless both arrays hold plain numbers, and the view is flat or each of its axes runs along a different
    /// axis of the whole.
    pub(crate) fn new(whole: &Layout, view: &Layout) -> Option<Window> {
        let suits = |it: &Layout| {
            it.cell.is_none() && it.repeated == 0 && (1..=MAX_RANK).contains(&it.rank) && !it.whole().is_empty()
        };
        if !suits(whole) || !suits(view) || whole.element_bytes != view.element_bytes {
            return None;
        }
        let (origin, mut steps) = (whole.indices_at(view.address)?, [None; MAX_RANK]);
        let is_packed = |it: &Layout| {
            (0..it.rank).all(|axis| it.extents[axis] == 1 || it.strides[axis] as u64 == packed_strides(it)[axis])
        };
        if view.rank == 1
            && whole.rank > 1
            && view.extents[0] == whole.whole().len()
            && is_packed(whole)
            && is_packed(view)
        {
            return (view.address == whole.address).then_some(Window {
                whole: *whole,
                view: *view,
                is_flat: true,
                origin,
                steps,
            });
        }
        for axis in (0..view.rank).filter(|axis| view.extents[*axis] > 1) {
            let next = whole.indices_at(view.address.checked_add_signed(view.strides[axis])?)?;
            let mut moved = (0..whole.rank).filter(|along| next[*along] != origin[*along]);
            let (Some(along), None) = (moved.next(), moved.next()) else { return None };
            let step = next[along] as isize - origin[along] as isize;
            let last = origin[along].checked_add_signed(step.checked_mul(view.extents[axis] as isize - 1)?)?;
            if last >= whole.extents[along] || steps.iter().flatten().any(|(taken, _)| *taken == along) {
                return None;
            }
            steps[axis] = Some((along, step));
        }
        Some(Window { whole: *whole, view: *view, is_flat: false, origin, steps })
    }

    /// Whether each section of the view fills the section `around` it in the whole array.
    pub(crate) fn is_dense(&self) -> bool {
        !self.is_flat && self.steps.iter().flatten().all(|(_, step)| step.abs() == 1)
    }

    /// The smallest section of the whole array around a section of the view.
    pub(crate) fn around(&self, section: &Section) -> Section {
        let Some(section) = section.intersect(&self.view.whole()) else { return self.whole.whole().with(0, 0..0) };
        if self.is_flat {
            let (line, row) = (section.range(0), self.view.extents[0] / self.whole.extents[0]);
            return self.whole.whole().with(0, line.start / row..line.end.div_ceil(row));
        }
        let first: Section = self.origin[..self.whole.rank].iter().map(|index| *index..index + 1).collect();
        section.ranges().zip(self.steps).fold(first, |around, (range, step)| {
            let Some((along, step)) = step else { return around };
            let [a, b] =
                [range.start, range.end - 1].map(|at| self.origin[along].strict_add_signed(step * at as isize));
            around.with(along, a.min(b)..a.max(b) + 1)
        })
    }

    /// A section of the view in the buffer of the whole array and in the view's own, as two arrays with the axes of the
    /// layout. Of a flat view, that is all the rows which the section touches.
    pub(crate) fn pair(&self, [whole, own]: [DeviceArray; 2], section: &Section) -> ([DeviceArray; 2], &Layout) {
        if !self.is_flat {
            return ([self.within(&whole), own].map(|array| part(array, section)), &self.view);
        }
        let folded = DeviceArray { address: own.address, strides: packed_strides(&self.whole), shape: whole.shape };
        ([whole, folded].map(|array| part(array, &self.around(section))), &self.whole)
    }

    /// The view's elements in the buffer of the whole array. A backward stride wraps around.
    fn within(&self, whole: &DeviceArray) -> DeviceArray {
        let offset: u64 = self.origin.iter().zip(whole.strides).map(|(index, stride)| *index as u64 * stride).sum();
        let stride = |(along, step): (usize, isize)| whole.strides[along].wrapping_mul(step as u64);
        let strides = self.steps.map(|step| step.map_or(0, stride));
        DeviceArray { address: whole.address + offset, strides, shape: self.view.extents }
    }
}

/// The part of an array that a section covers, as an array of its own.
fn part(array: DeviceArray, section: &Section) -> DeviceArray {
    section.ranges().enumerate().fold(array, |mut part, (axis, range)| {
        part.address = part.address.wrapping_add(array.strides[axis].wrapping_mul(range.start as u64));
        part.shape[axis] = range.len();
        part
    })
}

/// The strides of an array of this shape in C order, with no gaps.
fn packed_strides(layout: &Layout) -> [u64; MAX_RANK] {
    std::array::from_fn(|axis| (layout.extents[axis + 1..].iter().product::<usize>() * layout.element_bytes) as u64)
}
