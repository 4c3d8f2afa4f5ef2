//! A run of stages, and the part of it that decides the code of its pass.

use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::Arc;

use smallvec::SmallVec;

use super::stencil::Stencil;
use super::{COLUMNS, LAYERS, QueuedStage, ROWS};
use crate::decline::Decline;
use crate::intern;
use crate::ir::Type;
use crate::kernel_ir::VECTOR_BYTES;
use crate::section::Section;

const CLASSES_PER_OCTAVE: f64 = 4.0;

/// An array of a run, by the axes of a pass.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Grid {
    pub(super) address: u64,
    /// The bytes from the array's first number to the grid's first number.
    pub(super) offset: u64,
    /// How many grids the array is made of.
    parts: usize,
    pub(super) strides: [u64; 3],
    pub(super) extents: [usize; 3],
    /// The bytes that a flat array has after its last whole layer.
    tail: usize,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct NumberedStage {
    pub(super) stencil: Arc<Stencil>,
    /// Which grid of the run each of the stage's components is. `None` for a table.
    pub(super) grids: SmallVec<[Option<usize>; 4]>,
    /// Which of the run's distinct sections the stage writes.
    pub(super) section: usize,
    /// The first stage that reads the very same elements of tables, which are then loaded once.
    pub(super) tables: usize,
}

/// All that decides the code of a pass, and so the key under which passes are cached.
/// Grids and sections are numbered by first use.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Skeleton {
    pub(super) stages: Vec<NumberedStage>,
    /// The element type of each grid.
    pub(super) grids: Vec<Type>,
    /// For each grid, how many numbers apart its cells are in a row.
    pub(super) spacings: Vec<usize>,
    /// For each grid, which axes it has.
    pub(super) spans: Vec<[bool; 3]>,
    /// For each section, whether most cells are expected inside it rather than outside.
    pub(super) covers: Vec<bool>,
    /// The axes on which some stage is periodic.
    pub(super) periodic: [bool; 3],
    /// The most cells in a vector, so that its cells are adjacent and each row of a flat array starts with one.
    pub(super) row_unit: i64,
    /// The most cells in a vector of the edge walk, so that none lies across the ends of periodic columns.
    pub(super) seam_unit: i64,
    /// Whether the pass gives the results of the stages' reductions. If not, the host has them already.
    pub(super) answers: bool,
    /// Why the grids cannot be in one pass, if their shapes are at odds.
    mismatch: Option<&'static str>,
}

/// A skeleton is hashed whenever a pass starts, so this folds the stages into a word more cheaply than a hasher would.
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
    /// The key under which the run's pass is cached.
    pub skeleton: Skeleton,
    pub(super) stages: &'a [QueuedStage<'a>],
    pub(super) grids: Vec<Grid>,
    pub(super) sections: Vec<Section>,
}

impl<'a> Run<'a> {
    /// Numbers the grids and the sections of `stages`.
    pub fn new(stages: &'a [QueuedStage<'a>]) -> Run<'a> {
        let skeleton = Skeleton { row_unit: VECTOR_BYTES as i64, ..Skeleton::default() };
        let mut run = Run { skeleton, stages, grids: Vec::new(), sections: Vec::new() };
        run.skeleton.stages.reserve(stages.len());
        for (id, queued @ QueuedStage { stage, .. }) in stages.iter().enumerate() {
            let stencil = stage.stencil.clone();
            let grids = (0..stage.components.len()).map(|component| run.grid(queued, component)).collect();
            run.skeleton.periodic = std::array::from_fn(|axis| run.skeleton.periodic[axis] || stencil.periodic[axis]);
            let tables =
                queued.tables().next().and_then(|_| stages.iter().position(|other| other.has_tables_of(queued)));
            let section = intern(&mut run.sections, stage.section);
            run.skeleton.stages.push(NumberedStage { stencil, grids, section, tables: tables.unwrap_or(id) });
        }
        let largest = run.sections.iter().map(Section::len).max().unwrap_or(0);
        run.skeleton.covers = run.sections.iter().map(|section| section.len() * 2 > largest).collect();
        let columns = run.grids[run.skeleton.first_target()].extents[COLUMNS];
        run.skeleton.seam_unit = unit_of(if run.skeleton.periodic[COLUMNS] { columns } else { 0 });
        run.skeleton.mismatch = run.mismatch();
        run
    }

    fn mismatch(&self) -> Option<&'static str> {
        let Run { skeleton, grids, .. } = self;
        let has_twin = |grid: usize| {
            let Grid { address, strides, parts, .. } = grids[grid];
            grids.iter().any(|other| other.address == address && (other.strides, other.parts) != (strides, parts))
        };
        if skeleton.written().any(has_twin) {
            return Some("the nests cut one array into different rows");
        }
        let is_partly_written = |grid: usize| {
            let parts = grids[grid].parts;
            parts > 1 && skeleton.written().filter(|other| grids[*other].address == grids[grid].address).count() < parts
        };
        if skeleton.written().any(is_partly_written) {
            return Some("the nests write only some of the numbers in an array's elements");
        }
        let periods = grids[skeleton.first_target()].extents;
        let differs = |axis: usize| {
            let mut all = grids.iter().zip(&skeleton.spans);
            skeleton.periodic[axis] && all.any(|(grid, spans)| spans[axis] && grid.extents[axis] != periods[axis])
        };
        (0..3).any(differs).then_some("the arrays differ in length on a periodic axis")
    }

    /// The number of the grid that a stage's component is, which is added if it is new. `None` for a table.
    fn grid(&mut self, queued: &QueuedStage, component: usize) -> Option<usize> {
        let (stage, mut tail) = (queued.stage, 0);
        let (ty, orientation) = (stage.stencil.grids[component]?, stage.orientations[component]?);
        let own = stage.components[component];
        let ((mut array, offset), spacing) = (own.locate(*queued.array_of(component), ty.bytes()), own.spacing());
        if let Some(shape) = &stage.flat_shapes[component] {
            let bytes = |shape: &[usize]| shape.iter().product::<usize>() * ty.bytes() * spacing;
            tail = bytes(&array.shape[..1]) - bytes(shape);
            for (axis, extent) in shape.iter().enumerate() {
                (array.shape[axis], array.strides[axis]) = (*extent, bytes(&shape[axis + 1..]) as u64);
            }
            self.skeleton.row_unit = self.skeleton.row_unit.min(unit_of(shape[shape.len() - 1]));
        }
        if spacing > 1 {
            self.skeleton.row_unit = 1;
        }
        let grid = Grid {
            offset,
            parts: own.parts,
            tail,
            address: array.address,
            strides: orientation.map(|axis| axis.map_or(0, |axis| array.strides[axis])),
            extents: orientation.map(|axis| axis.map_or(1, |axis| array.shape[axis])),
        };
        let id = intern(&mut self.grids, grid);
        self.skeleton.grids.resize(self.grids.len(), ty);
        self.skeleton.spacings.resize(self.grids.len(), spacing);
        self.skeleton.spans.resize(self.grids.len(), orientation.map(|axis| axis.is_some()));
        Some(id)
    }

    /// The address of each array that the run writes, and the bytes that the array has for each cell.
    pub fn written(&self) -> impl Iterator<Item = (u64, usize)> {
        let arrays = self.skeleton.written().filter(|grid| self.grids[*grid].offset == 0);
        arrays.map(|grid| (self.grids[grid].address, self.skeleton.grids[grid].bytes() * self.grids[grid].parts))
    }

    /// The bytes of a written array that are in no layer of its grid, and that a pass therefore does not carry over.
    pub fn tail(&self, address: u64) -> Range<u64> {
        let grid = self.grids.iter().find(|grid| grid.address == address).expect("a written array is a grid");
        let start = grid.extents[LAYERS] as u64 * grid.strides[LAYERS];
        start..start + grid.tail as u64
    }

    /// A number that is equal for runs of about the same size, which are best cut at the same length.
    pub fn size_class(&self) -> u32 {
        let cells = self.sections.iter().map(Section::len).fold(1, usize::max);
        (CLASSES_PER_OCTAVE * (cells as f64).log2()) as u32
    }

    /// A section around all the grids that the run writes, and all the cells that it reduces.
    pub(super) fn domain(&self) -> Section {
        let sections = self.skeleton.written().map(|grid| Section::whole(&self.grids[grid].extents));
        sections.chain(self.sections.iter().copied()).reduce(|all, one| all.hull(&one)).expect("a stage writes a grid")
    }
}

/// The longest vector that a row of this many cells is a whole number of.
fn unit_of(cells: usize) -> i64 {
    1 << (cells | VECTOR_BYTES).trailing_zeros()
}

impl NumberedStage {
    /// The grids that the stage stores to.
    pub(super) fn targets(&self) -> impl Iterator<Item = usize> {
        (0..self.stencil.stores.len()).filter_map(|store| self.grids[self.stencil.target(store).0.0])
    }
}

impl Skeleton {
    /// The axes that a walk has indices on.
    pub(super) fn axes(&self) -> &'static [usize] {
        if self.is_solid() { &[LAYERS, ROWS, COLUMNS] } else { &[LAYERS, COLUMNS] }
    }

    pub(super) fn is_solid(&self) -> bool {
        self.stages[0].stencil.rank == 3
    }

    pub(super) fn is_line(&self) -> bool {
        self.stages[0].stencil.rank == 1
    }

    /// The bytes from one column of a grid to the next.
    pub(super) fn cell_bytes(&self, grid: usize) -> usize {
        self.grids[grid].bytes() * self.spacings[grid]
    }

    /// Declines if the shapes of the grids keep them from being in one pass.
    pub(super) fn fits_together(&self) -> Result<(), Decline> {
        self.mismatch.map_or(Ok(()), |reason| Err(Decline::new(reason)))
    }

    /// The first grid that is written. It has every axis, and its extents are the periods of the periodic ones.
    pub(super) fn first_target(&self) -> usize {
        self.stages.iter().flat_map(NumberedStage::targets).next().expect("a stage writes a grid")
    }

    /// Whether a grid has all the axes. If not, it is small enough to stay in the cache.
    pub(super) fn is_full(&self, grid: usize) -> bool {
        self.spans[grid] == self.spans[self.first_target()]
    }

    fn written(&self) -> impl Iterator<Item = usize> {
        (0..self.grids.len()).filter(|grid| self.stages.iter().flat_map(NumberedStage::targets).any(|to| to == *grid))
    }
}
