//! Treats an array that has several numbers for each cell as several arrays, its components, with one number each.
//!
//! The numbers are those of an element such as `[f32; 2]`, or lie along an axis, as the `q` of `f[[q, i, j]]` do.

use std::collections::BTreeSet;

use super::stage::Use;
use crate::analysis::{MAX_LEVELS, Motion};
use crate::decline::Decline;
use crate::intern;
use crate::ir::{ArrayId, Nest};
use crate::schedule::{Axes, DeviceArray};

/// One number of each cell of an array. Where a cell has only one, that is the array itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Component {
    pub(super) array: ArrayId,
    /// The axis that the numbers lie along, unless they are those of an element.
    pub(super) axis: Option<usize>,
    /// Which of a cell's numbers the component is.
    pub(super) part: usize,
    /// How many numbers a cell has.
    pub(super) parts: usize,
}

/// Redirects each of the `uses` from its array to a component, and lists the components.
/// The list starts with the first component of each array, so that those keep their arrays' numbers.
pub(super) fn separate(
    nest: &Nest,
    uses: &mut [Use],
    shapes: &[&[usize]],
    layouts: &[Axes],
) -> Result<Vec<Component>, Decline> {
    let axis_of = |array: usize| {
        let own: Vec<&Use> = uses.iter().filter(|it| it.map.array.0 == array).collect();
        (nest.arrays[array].parts == 1).then(|| axis_of_numbers(&own, shapes[array], layouts[array]))?
    };
    let mut axes: Vec<Option<usize>> = (0..shapes.len()).map(axis_of).collect();
    // A read-only array with no more axes than the written grids keeps them all, as where a nest sets a face from it.
    let written = (0..shapes.len()).filter(|array| nest.arrays[*array].written);
    let rank =
        written.map(|array| shapes[array].len() - usize::from(axes[array].is_some())).max().unwrap_or(usize::MAX);
    let kept = (0..shapes.len()).filter(|array| !nest.arrays[*array].written && shapes[*array].len() <= rank);
    kept.for_each(|array| axes[array] = None);

    let first = |(array, axis): (usize, Option<usize>)| {
        let parts = axis.map_or(nest.arrays[array].parts, |axis| shapes[array][axis]);
        Component { array: ArrayId(array), axis, part: 0, parts }
    };
    let mut components: Vec<Component> = axes.into_iter().enumerate().map(first).collect();
    for Use { map, course, site, .. } in uses {
        let first = components[map.array.0];
        if let Some(axis) = first.axis.or((first.parts > 1).then(|| map.subscripts.len() - 1)) {
            // A pass makes every access whatever its conditions, and a part that is out of range lies in another cell.
            let part = usize::try_from(map.subscripts.remove(axis).offset).ok().filter(|part| *part < first.parts);
            let part = part.ok_or(Decline::at(*site, "is kept in range only by a condition"))?;
            course.detours.iter_mut().filter(|detour| detour.axis > axis).for_each(|detour| detour.axis -= 1);
            map.array = ArrayId(intern(&mut components, Component { part, ..first }));
        }
    }
    Ok(components)
}

/// The axis along which an array has several numbers for each cell: one that no loop walks, and that the nest writes
/// all along or not at all. A table has none.
fn axis_of_numbers(uses: &[&Use], shape: &[usize], layout: Axes) -> Option<usize> {
    let is_fixed = |axis: usize| {
        let is_still = |it: &&Use| it.course.detours.iter().all(|detour| detour.axis != axis);
        uses.iter().all(|it| it.map.subscripts[axis].motion() == Motion::Fixed && is_still(it))
    };
    let is_whole = |axis: usize| {
        let stored: BTreeSet<i128> =
            uses.iter().filter(|it| it.is_stored).map(|it| it.map.subscripts[axis].offset).collect();
        stored.is_empty() || stored.len() == shape[axis] && shape[axis] > 1
    };
    let moves = uses.iter().any(|it| (0..MAX_LEVELS).any(|level| it.map.uses(level)));
    let mut outer = (0..shape.len()).filter(|axis| moves && layout.repeated == 0 && layout.inner != Some(*axis));
    outer.find(|axis| is_fixed(*axis) && is_whole(*axis))
}

impl Component {
    /// How many numbers apart the component's cells are in a row.
    pub(super) fn spacing(self) -> usize {
        if self.axis.is_some() { 1 } else { self.parts }
    }

    /// The component's shape and layout, given those of its array.
    pub(super) fn outline(self, shape: &[usize], layout: Axes) -> (Vec<usize>, Axes) {
        let extents = (0..shape.len()).filter(|axis| Some(*axis) != self.axis).map(|axis| shape[axis]);
        let inner = layout.inner.map(|inner| inner - usize::from(self.axis.is_some_and(|axis| axis < inner)));
        (extents.collect(), Axes { inner, ..layout })
    }

    /// Gives `array` without the axis of the numbers, and the component's offset in it. Each number takes `bytes`.
    pub(super) fn locate(self, mut array: DeviceArray, bytes: usize) -> (DeviceArray, u64) {
        let Some(axis) = self.axis else { return (array, (self.part * bytes) as u64) };
        let offset = self.part as u64 * array.strides[axis];
        array.shape[axis..].rotate_left(1);
        array.strides[axis..].rotate_left(1);
        (array, offset)
    }
}
