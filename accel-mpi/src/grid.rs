//! A whole grid, and how it is cut into one block for each rank.

use std::fmt;
use std::ops::Range;

/// A longer periodic axis could overflow once it has its halos.
const MAX_PERIODIC_EXTENT: usize = usize::MAX / 3;

/// The whole grid of a solver, with `N` axes: 1, 2 or 3. It is only a description, and needs no MPI.
///
/// ```
/// use accel_mpi::Grid;
///
/// let channel = Grid::new([400, 300, 50], 2).periodic([true, true, false]);
/// assert_eq!(channel.parts(8)?, [4, 2, 1]);
/// assert_eq!(channel.cut_along([false, true, true]).parts(8)?, [1, 8, 1]);
/// # Ok::<(), accel_mpi::SplitError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[must_use]
pub struct Grid<const N: usize> {
    pub(crate) shape: [usize; N],
    pub(crate) depth: usize,
    pub(crate) periodic: [bool; N],
    pub(crate) cut_along: [bool; N],
}

/// The grid cannot be split among the ranks. Its text says why.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SplitError(pub(crate) String);

impl<const N: usize> Grid<N> {
    /// A grid of `shape` cells, whose blocks get a halo `depth` cells deep.
    ///
    /// Its axes are closed: their boundary cells count in `shape`, and no halo lies beyond those.
    pub fn new(shape: [usize; N], depth: usize) -> Grid<N> {
        const { assert!(1 <= N && N <= 3, "a grid has 1, 2 or 3 axes") };
        Grid { shape, depth, periodic: [false; N], cut_along: [true; N] }
    }

    /// Makes these axes wrap around, so that the first cell follows the last.
    pub fn periodic(self, axes: [bool; N]) -> Grid<N> {
        Grid { periodic: axes, ..self }
    }

    /// Lets only these axes be cut. Each rank then owns whole lines along the others.
    pub fn cut_along(self, axes: [bool; N]) -> Grid<N> {
        Grid { cut_along: axes, ..self }
    }

    /// The number of blocks along each axis, for `ranks` in all.
    ///
    /// It takes the cuts of least area among those that leave no block thinner than its halo.
    pub fn parts(&self, ranks: usize) -> Result<[usize; N], SplitError> {
        let fail = |why: String| {
            let size = self.shape.map(|extent| extent.to_string()).join(" x ");
            SplitError(format!("{size} cannot be split among {ranks} ranks: {why}"))
        };
        if let Some(axis) = (0..N).find(|&axis| self.periodic[axis] && self.shape[axis] > MAX_PERIODIC_EXTENT) {
            return Err(fail(format!("axis {axis} is too long")));
        }
        let splits = self.splits(ranks);
        let Some(deepest) = splits.iter().map(|parts| self.deepest_halo(parts)).max() else {
            let factors = self.most_parts().map(|most| format!("from 1 to {most}")).join(" times one ");
            return Err(fail(format!("that must be a number {factors}")));
        };
        let fitting = splits.into_iter().filter(|parts| self.deepest_halo(parts) >= self.depth);
        // A tie goes to the first, which cuts the earlier axes: their faces are contiguous.
        fitting.min_by_key(|parts| self.area_of_cuts(parts)).ok_or_else(|| {
            let depth = self.depth;
            fail(format!("a block would be thinner than its halo, which is {depth} deep and can be at most {deepest}"))
        })
    }

    fn most_parts(&self) -> [usize; N] {
        std::array::from_fn(|axis| if self.cut_along[axis] { self.shape[axis] } else { self.shape[axis].min(1) })
    }

    /// Every split that gives each rank a cell. Those with the fewest parts along the last axis come first.
    fn splits(&self, ranks: usize) -> Vec<[usize; N]> {
        let most = self.most_parts();
        // The first axis holds the ranks that the others have not yet taken.
        let mut splits = vec![std::array::from_fn(|axis| if axis == 0 { ranks } else { 1 })];
        for axis in (1..N).rev() {
            let further = |parts: [usize; N]| {
                (1..=parts[0].min(most[axis])).filter(move |&count| parts[0].is_multiple_of(count)).map(move |count| {
                    let mut parts = parts;
                    (parts[0], parts[axis]) = (parts[0] / count, count);
                    parts
                })
            };
            splits = splits.into_iter().flat_map(further).collect();
        }
        splits.retain(|parts| (1..=most[0]).contains(&parts[0]));
        splits
    }

    /// The thickness of the thinnest block, along the axes that have a halo.
    fn deepest_halo(&self, parts: &[usize; N]) -> usize {
        let with_halo = (0..N).filter(|&axis| self.periodic[axis] || parts[axis] > 1);
        with_halo.map(|axis| self.shape[axis] / parts[axis]).min().unwrap_or(usize::MAX)
    }

    /// The total area of the cuts. The ends of a periodic axis count as a cut, unless one rank has both.
    fn area_of_cuts(&self, parts: &[usize; N]) -> u128 {
        let area = |axis: usize| {
            let cuts = if self.periodic[axis] && parts[axis] > 1 { parts[axis] } else { parts[axis] - 1 };
            let across = (0..N).filter(|&other| other != axis).map(|other| self.shape[other] as u128);
            across.fold(cuts as u128, u128::saturating_mul)
        };
        (0..N).map(area).fold(0, u128::saturating_add)
    }
}

/// The cells of one part of an axis. The first parts take the remainder.
pub(crate) fn share(extent: usize, parts: usize, part: usize) -> Range<usize> {
    let start = |part: usize| part * (extent / parts) + part.min(extent % parts);
    start(part)..start(part + 1)
}

impl fmt::Display for SplitError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for SplitError {}
