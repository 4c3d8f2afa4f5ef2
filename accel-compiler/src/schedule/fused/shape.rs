//! A run of stages, and the part of it that decides the code of its pass.

use std::hash::{Hash, Hasher};
use std::sync::Arc;

use smallvec::SmallVec;

use super::stage::Orientation;
use super::stencil::Stencil;
use super::{COLUMNS, LAYERS, ROWS, Step};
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
pub(super) struct ShapedStage {
    pub(super) stencil: Arc<Stencil>,
    /// Which grid of the run each of the nest's arrays is, if it is one.
    pub(super) grids: SmallVec<[Option<usize>; 4]>,
    /// Which of the run's distinct regions it writes.
    pub(super) region: usize,
    /// The first stage that reads the very same elements of tables, which are then loaded once.
    pub(super) tables: usize,
}

/// The key under which passes are cached. Grids and regions are numbered by first use.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    pub(super) stages: Vec<ShapedStage>,
    /// The element type of each grid.
    pub(super) grids: Vec<Type>,
    /// For each grid, which axes it has.
    pub(super) spans: Vec<[bool; 3]>,
    /// For each region, whether most cells are expected inside it rather than outside.
    pub(super) covers: Vec<bool>,
}

/// Each pass that starts is looked up, so this folds the stages into a word more cheaply than a hasher would.
impl Hash for Shape {
    fn hash<H: Hasher>(&self, state: &mut H) {
        let words = self.stages.iter().flat_map(|stage| {
            let numbers = stage.grids.iter().flatten().chain([&stage.region]);
            numbers.map(|number| *number as u64).chain([stage.stencil.fingerprint])
        });
        state.write_u64(words.fold(0, |all: u64, word| all.wrapping_mul(31).wrapping_add(word)));
    }
}

/// Consecutive stages, with what their shape leaves out.
pub struct Run<'a> {
    /// What the pass for it is cached under.
    pub shape: Shape,
    pub(super) steps: &'a [Step<'a>],
    pub(super) grids: Vec<Grid>,
    pub(super) regions: Vec<Section>,
}

impl<'a> Run<'a> {
    /// Numbers the grids and the regions of `steps`.
    pub fn new(steps: &'a [Step<'a>]) -> Run<'a> {
        let mut run = Run { shape: Shape::default(), steps, grids: Vec::new(), regions: Vec::new() };
        run.shape.stages.reserve(steps.len());
        for (id, step @ Step { stage, arrays, .. }) in steps.iter().enumerate() {
            let stencil = stage.stencil.clone();
            let grids = (0..arrays.len())
                .map(|array| Some(run.grid(stencil.grids[array]?, stage.orientations[array]?, &arrays[array])))
                .collect();
            let tables = step.tables().next().and_then(|_| steps.iter().position(|other| other.has_tables_of(step)));
            let region = intern(&mut run.regions, stage.region);
            run.shape.stages.push(ShapedStage { stencil, grids, region, tables: tables.unwrap_or(id) });
        }
        let largest = run.regions.iter().map(Section::len).max().unwrap_or(0);
        run.shape.covers = run.regions.iter().map(|region| region.len() * 2 > largest).collect();
        run
    }

    fn grid(&mut self, ty: Type, orientation: Orientation, array: &DeviceArray) -> usize {
        let grid = Grid {
            address: array.address,
            strides: orientation.map(|axis| axis.map_or(0, |axis| array.strides[axis])),
            extents: orientation.map(|axis| axis.map_or(1, |axis| array.shape[axis])),
        };
        let id = intern(&mut self.grids, grid);
        self.shape.grids.resize(self.grids.len(), ty);
        self.shape.spans.resize(self.grids.len(), orientation.map(|axis| axis.is_some()));
        id
    }

    /// The address of each array that it writes, and the bytes in an element.
    pub fn written(&self) -> impl Iterator<Item = (u64, usize)> {
        self.shape.written().map(|grid| (self.grids[grid].address, self.shape.grids[grid].bytes()))
    }

    /// Equal for runs of about the same size, which are best cut at the same length.
    pub fn size_class(&self) -> u32 {
        let cells = self.regions.iter().map(Section::len).fold(1, usize::max);
        (CLASSES_PER_OCTAVE * (cells as f64).log2()) as u32
    }

    /// A box around all the grids that it writes.
    pub(super) fn domain(&self) -> Section {
        let boxes = self.shape.written().map(|grid| Section::whole(&self.grids[grid].extents));
        boxes.reduce(|all, one| all.hull(&one)).expect("a stage writes a grid")
    }
}

impl ShapedStage {
    /// The grids that it stores to.
    pub(super) fn targets(&self) -> impl Iterator<Item = usize> {
        (0..self.stencil.stores.len()).filter_map(|store| self.grids[self.stencil.target(store).0.0])
    }
}

impl Shape {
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
        (0..self.grids.len()).filter(|grid| self.stages.iter().flat_map(ShapedStage::targets).any(|to| to == *grid))
    }
}
