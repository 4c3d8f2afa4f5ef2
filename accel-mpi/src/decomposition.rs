//! Which rank owns which cells, and which it needs from the others.

use crate::grid::share;
use crate::{Grid, Patch, SplitError};

/// A 2D grid, borders included, cut into one block for each rank. It does not wrap around, as a [`Grid`] can.
///
/// ```
/// use accel_mpi::{Decomposition, Patch};
///
/// let decomposition = Decomposition::new((100, 151), 6, 8)?;
/// assert_eq!(decomposition.parts(), (2, 3));
/// let block = decomposition.block(4);
/// assert_eq!(block.owned, Patch { rows: 50..100, columns: 51..101 });
/// assert_eq!(block.stored, Patch { rows: 42..100, columns: 43..109 });
/// # Ok::<(), accel_mpi::SplitError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Decomposition {
    shape: (usize, usize),
    parts: (usize, usize),
    depth: usize,
}

/// One rank's share, in the indices of the whole grid.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Block {
    /// The cells whose results the rank computes.
    pub owned: Patch,
    /// The owned cells and the halo around them, which is what the rank's arrays hold.
    pub stored: Patch,
}

impl Decomposition {
    /// Takes the shortest cuts that make `ranks` blocks, whose extents differ by at most 1.
    ///
    /// A halo is `depth` cells deep, and may reach past the nearest blocks.
    pub fn new(shape: (usize, usize), ranks: usize, depth: usize) -> Result<Decomposition, SplitError> {
        // No block is too thin for such a halo, so its depth has no say in the cuts.
        let parts = Grid::new(shape.into(), 0).parts(ranks)?.into();
        Ok(Decomposition { shape, parts, depth })
    }

    /// The rows and columns of the whole grid.
    pub fn shape(&self) -> (usize, usize) {
        self.shape
    }

    /// The numbers of blocks down and across. Ranks count along the rows of blocks.
    pub fn parts(&self) -> (usize, usize) {
        self.parts
    }

    /// The number of blocks.
    pub fn ranks(&self) -> usize {
        self.parts.0 * self.parts.1
    }

    /// The share of `rank`.
    ///
    /// # Panics
    /// If there is no such rank.
    #[track_caller]
    pub fn block(&self, rank: usize) -> Block {
        assert!(rank < self.ranks(), "there is no rank {rank}: the grid is split among {}", self.ranks());
        let (down, across) = self.parts;
        let owned = Patch {
            rows: share(self.shape.0, down, rank / across),
            columns: share(self.shape.1, across, rank % across),
        };
        Block { stored: owned.grown(self.depth, self.shape), owned }
    }
}

impl Block {
    /// Where the owned cells are in the rank's arrays.
    pub fn owned_in_array(&self) -> Patch {
        self.owned.within(&self.stored)
    }

    /// Where the cells that `sender` owns are in this rank's arrays, if it stores any.
    pub fn received_from(&self, sender: &Block) -> Option<Patch> {
        Some(self.stored.intersect(&sender.owned)?.within(&self.stored))
    }

    /// Where the owned cells that `receiver` stores are in this rank's arrays, if it stores any.
    pub fn sent_to(&self, receiver: &Block) -> Option<Patch> {
        Some(self.owned.intersect(&receiver.stored)?.within(&self.stored))
    }
}
