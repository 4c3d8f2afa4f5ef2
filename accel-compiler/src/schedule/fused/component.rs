//! Takes an array whose cells have several numbers, such as `[f32; 2]` or `Complex`, for one array of each.

use super::stage::Use;
use crate::intern;
use crate::ir::{ArrayId, Nest};

/// One number of each cell of an array. Where a cell has only one, that is the array itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Component {
    pub(super) array: ArrayId,
    /// Which of a cell's numbers it is.
    pub(super) part: usize,
    /// How many numbers a cell has.
    pub(super) parts: usize,
}

/// Makes each of the `uses` one of a component, and lists those. The first ones are the first of each array.
pub(super) fn separate(nest: &Nest, uses: &mut [Use]) -> Vec<Component> {
    let component = |array: ArrayId, part: usize| Component { array, part, parts: nest.arrays[array.0].parts };
    let mut components = (0..nest.arrays.len()).map(|array| component(ArrayId(array), 0)).collect();
    for Use { map, .. } in uses.iter_mut().filter(|it| nest.arrays[it.map.array.0].parts > 1) {
        let part = map.subscripts.pop().expect("the last subscript picks the number").offset;
        map.array = ArrayId(intern(&mut components, component(map.array, part as usize)));
    }
    components
}
