//! Where a rank's block lies in the grid, and which faces it trades with whom.

use std::array::from_fn;
use std::ops::Range;

use crate::Grid;
use crate::grid::share;
use crate::packing::Section;

/// One rank's block. Ranks count through the blocks as elements do through an array in standard order.
pub(super) struct Placement<const N: usize> {
    grid: Grid<N>,
    parts: [usize; N],
    rank: usize,
}

/// The cells that go to a neighbour, and the halo that it sends in return. Both are in the indices of the arrays.
pub(super) struct Face<const N: usize> {
    pub(super) neighbour: usize,
    pub(super) sent: Section<N>,
    pub(super) received: Section<N>,
}

impl<const N: usize> Placement<N> {
    pub(super) fn new(grid: Grid<N>, parts: [usize; N], rank: usize) -> Placement<N> {
        Placement { grid, parts, rank }
    }

    pub(super) fn of_rank(&self, rank: usize) -> Placement<N> {
        Placement { rank, ..*self }
    }

    pub(super) fn whole_shape(&self) -> [usize; N] {
        self.grid.shape
    }

    /// The cells that the rank owns, in the indices of the whole grid.
    pub(super) fn owned(&self) -> Section<N> {
        from_fn(|axis| self.owned_along(axis))
    }

    pub(super) fn owned_in_array(&self) -> Section<N> {
        from_fn(|axis| {
            let [before, _] = self.halos(axis);
            before..before + self.owned_along(axis).len()
        })
    }

    /// The shape of the rank's arrays.
    pub(super) fn shape(&self) -> [usize; N] {
        from_fn(|axis| self.owned_along(axis).len() + self.halos(axis).iter().sum::<usize>())
    }

    /// For each index of the arrays along an axis, the index in the whole grid.
    pub(super) fn indices_in_grid(&self, axis: usize) -> Vec<usize> {
        let (extent, [before, _], start) = (self.grid.shape[axis], self.halos(axis), self.owned_along(axis).start);
        let first = start.checked_sub(before).unwrap_or_else(|| extent - before);
        (first..first + self.shape()[axis]).map(|index| index % extent).collect()
    }

    /// The faces across an axis: none, one or two.
    ///
    /// They include the halos of the earlier axes, which are exchanged first. That carries the edges and the corners.
    pub(super) fn faces(&self, axis: usize) -> Vec<Face<N>> {
        let (shape, owned, depth) = (self.shape(), self.owned_in_array(), self.grid.depth);
        let layers = |first: usize| {
            let mut section: Section<N> = from_fn(|at| if at < axis { 0..shape[at] } else { owned[at].clone() });
            section[axis] = first..first + depth;
            section
        };
        let (Range { start, end }, [before, after]) = (owned[axis].clone(), self.neighbours(axis));
        // With one or two parts on a periodic axis, both faces have the same neighbour. What leaves by one side then
        // arrives at the other, in the order in which it was sent.
        let is_shared = before == after;
        let face = |neighbour, sent, received| Face { neighbour, sent: layers(sent), received: layers(received) };
        let first = before.map(|neighbour| face(neighbour, start, if is_shared { end } else { 0 }));
        let last = after.map(|neighbour| face(neighbour, end - depth, if is_shared { 0 } else { end }));
        first.into_iter().chain(last).filter(|_| depth > 0).collect()
    }

    /// The step in rank from one block to the next along an axis, and this block's position there.
    fn stride_and_part(&self, axis: usize) -> (usize, usize) {
        let stride: usize = self.parts[axis + 1..].iter().product();
        (stride, self.rank / stride % self.parts[axis])
    }

    fn owned_along(&self, axis: usize) -> Range<usize> {
        share(self.grid.shape[axis], self.parts[axis], self.stride_and_part(axis).1)
    }

    /// The ranks whose blocks come before and after this one along an axis.
    fn neighbours(&self, axis: usize) -> [Option<usize>; 2] {
        let ((stride, part), count) = (self.stride_and_part(axis), self.parts[axis]);
        [(part > 0, part + count - 1), (part + 1 < count, part + 1)].map(|(is_inside, other)| {
            (is_inside || self.grid.periodic[axis]).then(|| self.rank - part * stride + other % count * stride)
        })
    }

    /// The depth of the halo before the block and after it.
    fn halos(&self, axis: usize) -> [usize; 2] {
        self.neighbours(axis).map(|neighbour| neighbour.map_or(0, |_| self.grid.depth))
    }
}
