//! A run of stages, and the part of it that decides the code of its pass.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use smallvec::SmallVec;

use super::stage::Orientation;
use super::stencil::Stencil;
use super::{COLUMNS, LAYERS, QueuedStage, ROWS};
use crate::intern;
use crate::ir::Type;
use crate::schedule::DeviceArray;
use crate::section::Section;

const CLASSES_PER_OCTAVE: f64 = 4.0;

/// An array of a run, by the axes of a pass.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Grid {
    pub(super) address: u64,
    pub(super) strides: [u64; 3],
    pub(super) extents: [usize; 3],
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct NumberedStage {
    pub(super) stencil: Arc<Stencil>,
    /// Which grid of the run each of the nest's arrays is, if it is one.
    pub(super) grids: SmallVec<[Option<usize>; 4]>,
    /// Which of the run's distinct sections it writes.
    pub(super) section: usize,
    /// The first stage that reads the very same elements of tables, which are then loaded once.
    pub(super) tables: usize,
}

/// The key under which passes are cached. Grids and sections are numbered by first use.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Skeleton {
    pub(super) stages: Vec<NumberedStage>,
    /// The element type of each grid.
    pub(super) grids: Vec<Type>,
    /// For each grid, which axes it has.
    pub(super) spans: Vec<[bool; 3]>,
    /// For each section, whether most cells are expected inside it rather than outside.
    pub(super) covers: Vec<bool>,
}

/// Each pass that starts is looked up, so this folds the stages into a word more cheaply than a hasher would.
impl Hash for Skeleton {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let words = self.stages.iter().flat_map(|stage| {
            let numbers = stage.grids.iter().flatten().chain([&stage.section]);
            numbers.map(|number| *number as u64).chain([stage.stencil.fingerprint])
        });
        state.write_u64(words.fold(0, |all: u64, word| all.wrapping_mul(31).wrapping_add(word)));
    }
}

/// Consecutive stages, with what their skeleton leaves out.
pub struct Run<'a> {
    /// What the pass for it is cached under.
    pub skeleton: Skeleton,
    pub(super) stages: &'a [QueuedStage<'a>],
    pub(super) grids: Vec<Grid>,
    pub(super) sections: Vec<Section>,
}

impl<'a> Run<'a> {
    /// Numbers the grids and the sections of `stages`.
    pub fn new(stages: &'a [QueuedStage<'a>]) -> Run<'a> {
        let mut run = Run { skeleton: Skeleton::default(), stages, grids: Vec::new(), sections: Vec::new() };
        run.skeleton.stages.reserve(stages.len());
        for (id, queued @ QueuedStage { stage, arrays, .. }) in stages.iter().enumerate() {
            let stencil = stage.stencil.clone();
            let grids = (0..arrays.len())
                .map(|array| Some(run.grid(stencil.grids[array]?, stage.orientations[array]?, &arrays[array])))
                .collect();
            let tables =
                queued.tables().next().and_then(|_| stages.iter().position(|other| other.has_tables_of(queued)));
            let section = intern(&mut run.sections, stage.section);
            run.skeleton.stages.push(NumberedStage { stencil, grids, section, tables: tables.unwrap_or(id) });
        }
        let largest = run.sections.iter().map(Section::len).max().unwrap_or(0);
        run.skeleton.covers = run.sections.iter().map(|section| section.len() * 2 > largest).collect();
        run
    }

    fn grid(&mut self, ty: Type, orientation: Orientation, array: &DeviceArray) -> usize {
        let grid = Grid {
            address: array.address,
            strides: orientation.map(|axis| axis.map_or(0, |axis| array.strides[axis])),
            extents: orientation.map(|axis| axis.map_or(1, |axis| array.shape[axis])),
        };
        let id = intern(&mut self.grids, grid);
        self.skeleton.grids.resize(self.grids.len(), ty);
        self.skeleton.spans.resize(self.grids.len(), orientation.map(|axis| axis.is_some()));
        id
    }

    /// The address of each array that it writes, and the bytes in an element.
    pub fn written(&self) -> impl Iterator<Item = (u64, usize)> {
        self.skeleton.written().map(|grid| (self.grids[grid].address, self.skeleton.grids[grid].bytes()))
    }

    /// Equal for runs of about the same size, which are best cut at the same length.
    pub fn size_class(&self) -> u32 {
        let cells = self.sections.iter().map(Section::len).fold(1, usize::max);
        (CLASSES_PER_OCTAVE * (cells as f64).log2()) as u32
    }

    /// A section around all the grids that it writes.
    pub(super) fn domain(&self) -> Section {
        let sections = self.skeleton.written().map(|grid| Section::whole(&self.grids[grid].extents));
        sections.reduce(|all, one| all.hull(&one)).expect("a stage writes a grid")
    }
}

impl NumberedStage {
    /// The grids that it stores to.
    pub(super) fn targets(&self) -> impl Iterator<Item = usize> {
        (0..self.stencil.stores.len()).filter_map(|store| self.grids[self.stencil.target(store).0.0])
    }
}

impl Skeleton {
    /// The axes on which its grids have more than one cell.
    pub(super) fn axes(&self) -> &'static [usize] {
        if self.is_solid() { &[LAYERS, ROWS, COLUMNS] } else { &[LAYERS, COLUMNS] }
    }

    pub(super) fn is_solid(&self) -> bool {
        self.stages[0].stencil.rank == 3
    }

    /// Whether a grid has all the axes. If not, it is small enough to stay in the cache.
    pub(super) fn is_full(&self, grid: usize) -> bool {
        self.axes().iter().all(|axis| self.spans[grid][*axis])
    }

    fn written(&self) -> impl Iterator<Item = usize> {
        (0..self.grids.len()).filter(|grid| self.stages.iter().flat_map(NumberedStage::targets).any(|to| to == *grid))
    }
}
