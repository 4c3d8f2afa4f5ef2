//! Decides which layer of each field a block computes in each step, and what it keeps in registers.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::fields::{FieldId, Fields};
use super::stencil::Exception;
use super::zones::COLUMN_UNIT;
use super::{COLUMNS, LAYERS, ROWS, Skeleton, Triple, round_up};
use crate::ir::Type;
use crate::kernel_ir::{VECTOR_BYTES, WARP};

/// Which tiles a walk is for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Mode {
    /// Tiles that are wholly inside or wholly outside each section, as the skeleton expects.
    Interior,
    /// Any tile: each cell tests whether it is in its stage's section.
    Edge,
}

impl Mode {
    /// The exceptions of a tap that tiles of this mode can meet.
    pub(super) fn heeded(self, exceptions: &[Exception]) -> &[Exception] {
        if self == Mode::Edge { exceptions } else { &[] }
    }
}

/// How a block shares out one layer of a tile. Its lanes lie side by side, and its warps one below another.
/// In 1D, each warp has a tile of its own.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Patch {
    /// Rows that one thread computes.
    pub(super) rows: i64,
    /// Columns that one thread computes.
    pub(super) columns: i64,
    /// Warps in a block.
    pub(super) warps: i64,
    /// The most cells in one load or store, whatever their type.
    pub(super) unit: i64,
}

/// A row and a column, counted from the first of a thread's own.
pub(super) type Cell = (i64, i64);

/// How a field gets its values in one mode.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Supply {
    Memory,
    /// The field is loaded from memory, but only where this update of it does not write.
    MemoryOutside(FieldId),
    Computed,
    Previous,
    ComputedOrPrevious,
}

#[derive(Debug)]
pub(super) struct Stream {
    pub(super) supply: Supply,
    /// In the step numbered `s`, the field yields layer `s - lag`.
    pub(super) lag: i64,
    /// On each axis, how far before and after a tile the tile's results depend on this field.
    pub(super) reach: Reach,
    /// The ages at which each of a thread's cells and their neighbours is in a register.
    /// An age is the number of steps since the cell's layer was made.
    pub(super) ages: BTreeMap<Cell, RangeInclusive<i64>>,
}

pub(super) type Reach = [[i64; 2]; 3];

#[derive(Debug)]
pub(super) struct Walk {
    pub(super) mode: Mode,
    pub(super) patch: Patch,
    /// The axes on which the walk's tiles go on past the ends of the grids, and come in at the other ends.
    pub(super) wraps: [bool; 3],
    /// The stream of each field. Absent for a field that no output or term depends on.
    pub(super) streams: Vec<Option<Stream>>,
    /// A tile's first step, and its step after the last, relative to its own first and last layers.
    pub(super) steps: [i64; 2],
    /// What a block holds before and after the cells that it stores.
    pub(super) halo: Reach,
    /// The steps in one turn of the walk's loop. A layer is loaded a turn before it is used.
    pub(super) unroll: i64,
    /// Whether each layer is also brought into the cache some steps before it is loaded.
    pub(super) prefetches: bool,
}

/// A field, and the offset at which it is read.
type Need = (FieldId, Triple);

impl Walk {
    pub(super) fn new(skeleton: &Skeleton, fields: &Fields, mode: Mode, patch: Patch) -> Walk {
        let supplies: Vec<Supply> = (0..fields.list.len()).map(|id| supply(skeleton, fields, mode, id)).collect();
        let needs: Vec<Vec<Need>> =
            supplies.iter().enumerate().map(|(id, supply)| needs(skeleton, fields, mode, id, *supply)).collect();
        let mut earliest = Vec::<i64>::new();
        for needs in &needs {
            earliest.push(needs.iter().map(|(field, at)| earliest[*field] + delay(*at)).max().unwrap_or(0));
        }

        // Making each layer as late as its users allow keeps it in registers for the fewest steps.
        let mut streams: Vec<Option<Stream>> = supplies.iter().map(|_| None).collect();
        let fresh = |id: FieldId, lag: i64, reach: Reach| {
            let ages = patch.cells().map(|cell| (cell, 0..=0)).collect();
            Stream { supply: supplies[id], lag, reach, ages }
        };
        let is_met = |stage: usize| mode == Mode::Edge || skeleton.covers[skeleton.stages[stage].section];
        let terms = fields.terms().filter(|(_, stage, _)| is_met(*stage)).map(|(id, ..)| id);
        let results: Vec<FieldId> = fields.outputs.iter().copied().chain(terms).collect();
        for (id, needs) in needs.iter().enumerate().rev() {
            if results.contains(&id) {
                let stream = streams[id].get_or_insert_with(|| fresh(id, earliest[id], Reach::default()));
                stream.reach = widest(stream.reach, Reach::default());
            }
            let Some(Stream { lag, reach, .. }) = streams[id] else { continue };
            for &(field, at) in needs {
                let reach = std::array::from_fn(|axis| [reach[axis][0] - at[axis], reach[axis][1] + at[axis]]);
                let stream = streams[field].get_or_insert_with(|| fresh(field, lag - delay(at), reach));
                (stream.lag, stream.reach) = (stream.lag.min(lag - delay(at)), widest(stream.reach, reach));
            }
        }
        for (id, needs) in needs.iter().enumerate() {
            let Some(Stream { lag, .. }) = streams[id] else { continue };
            for (field, [layers, rows, columns]) in needs {
                let stream = streams[*field].as_mut().expect("what a live field needs is live");
                let age = lag - layers - stream.lag;
                patch.cells().for_each(|(row, column)| stream.keep((row + rows, column + columns), age, patch));
            }
        }

        let live = || streams.iter().flatten();
        let first_step = live().map(|stream| stream.lag - stream.reach[LAYERS][0]).min().unwrap_or(0);
        let last_step = results.iter().filter_map(|id| Some(streams[*id].as_ref()?.lag)).max().unwrap_or(0);
        let mut halo = live().map(|stream| stream.reach).fold(Reach::default(), widest);
        let vector = patch.longest_vector(skeleton);
        halo[COLUMNS] = halo[COLUMNS].map(|columns| round_up(columns, vector));
        let wraps = skeleton.periodic.map(|is_periodic| is_periodic && mode == Mode::Edge);
        Walk { mode, patch, wraps, steps: [first_step, last_step], halo, streams, unroll: 1, prefetches: false }
    }

    pub(super) fn live(&self) -> impl Iterator<Item = (FieldId, &Stream)> {
        self.streams.iter().enumerate().filter_map(|(id, stream)| Some((id, stream.as_ref()?)))
    }

    pub(super) fn stream(&self, field: FieldId) -> &Stream {
        self.streams[field].as_ref().expect("what a live field needs is live")
    }

    /// The rows or the columns that a block stores.
    pub(super) fn owned(&self, axis: usize) -> i64 {
        self.patch.span(axis) - self.halo[axis][0] - self.halo[axis][1]
    }

    /// The steps that a tile takes beyond one for each of its layers.
    pub(super) fn warm_up(&self) -> i64 {
        self.steps[1] - self.steps[0]
    }
}

fn supply(skeleton: &Skeleton, fields: &Fields, mode: Mode, id: FieldId) -> Supply {
    match (&fields.list[id].update, mode) {
        _ if fields.list[id].reduction.is_some() => Supply::Computed,
        (None, Mode::Edge) => fields.unread_until(id).map_or(Supply::Memory, Supply::MemoryOutside),
        (None, Mode::Interior) => Supply::Memory,
        (Some(_), Mode::Edge) => Supply::ComputedOrPrevious,
        (Some(update), Mode::Interior) if skeleton.covers[skeleton.stages[update.stage].section] => Supply::Computed,
        (Some(_), Mode::Interior) => Supply::Previous,
    }
}

fn needs(skeleton: &Skeleton, fields: &Fields, mode: Mode, id: FieldId, supply: Supply) -> Vec<Need> {
    let Some(update) = &fields.list[id].update else { return Vec::new() };
    let stencil = &skeleton.stages[update.stage].stencil;
    let reads = update.reads.iter().filter(|_| supply != Supply::Previous).flat_map(|(node, field, at)| {
        offsets(*at, mode.heeded(stencil.exceptions_of(*node))).into_iter().map(|at| (*field, at))
    });
    reads.chain((supply != Supply::Computed).then_some((update.previous, [0; 3]))).collect()
}

/// Each offset that a tap may have. Exceptions on different axes meet in the corners.
pub(super) fn offsets(usual: Triple, exceptions: &[Exception]) -> Vec<Triple> {
    let mut all = vec![usual];
    for &Exception { axis, by, .. } in exceptions {
        let moved = |at: &Triple| std::array::from_fn(|each| if each == axis { at[each] + by } else { at[each] });
        all.extend(all.iter().filter(|at| at[axis] == usual[axis]).map(moved).collect::<Vec<_>>());
    }
    all
}

/// How many steps a user must lag behind a field that it reads. Another warp's row takes a step to arrive.
fn delay(at: Triple) -> i64 {
    at[LAYERS] + i64::from(at[ROWS] != 0)
}

pub(super) fn widest(a: Reach, b: Reach) -> Reach {
    std::array::from_fn(|axis| [0, 1].map(|side| a[axis][side].max(b[axis][side])))
}

impl Patch {
    /// A thread's cells, row by row.
    pub(super) fn cells(self) -> impl Iterator<Item = Cell> {
        (0..self.rows).flat_map(move |row| (0..self.columns).map(move |column| (row, column)))
    }

    /// The rows or the columns that a block holds.
    pub(super) fn span(self, axis: usize) -> i64 {
        if axis == ROWS { self.warps * self.rows } else { WARP as i64 * self.columns }
    }

    pub(super) fn has_row(self, row: i64) -> bool {
        (0..self.rows).contains(&row)
    }

    pub(super) fn has_column(self, column: i64) -> bool {
        (0..self.columns).contains(&column)
    }

    /// The most cells in a load or a store of any grid.
    pub(super) fn longest_vector(self, skeleton: &Skeleton) -> i64 {
        skeleton.grids.iter().map(|ty| self.vector_length(*ty)).fold(1, i64::max)
    }

    /// Elements in one load or store.
    pub(super) fn vector_length(self, ty: Type) -> i64 {
        longest_vector(ty).min(self.columns).min(self.unit)
    }
}

pub(super) fn longest_vector(ty: Type) -> i64 {
    ((VECTOR_BYTES / ty.bytes()) as i64).min(COLUMN_UNIT)
}

impl Supply {
    pub(super) fn is_memory(self) -> bool {
        matches!(self, Supply::Memory | Supply::MemoryOutside(_))
    }
}

impl Stream {
    /// Notes that a cell must be in a register at `age`.
    /// A neighbour's cell is fetched from its thread when first wanted, so that thread must still have it.
    fn keep(&mut self, (row, column): Cell, age: i64, patch: Patch) {
        let mut hold = |cell: Cell| {
            let ages = self.ages.entry(cell).or_insert(age..=age);
            *ages = age.min(*ages.start())..=age.max(*ages.end());
        };
        hold((row, column));
        hold((row, column.rem_euclid(patch.columns)));
        // Warps hand over whole rows.
        for column in (0..patch.columns).filter(|_| !patch.has_row(row)) {
            hold((row, column));
            hold((row.rem_euclid(patch.rows), column));
        }
    }

    /// The rows that a thread fetches from other warps, each with the age at which it does.
    pub(super) fn foreign_rows(&self, patch: Patch) -> impl Iterator<Item = (i64, i64)> {
        let firsts = self.ages.iter().filter(move |((row, column), _)| *column == 0 && !patch.has_row(*row));
        firsts.map(|((row, _), ages)| (*row, *ages.start()))
    }

    /// How many values of the field a thread holds from one step to the next.
    pub(super) fn carried(&self) -> i64 {
        self.ages.values().map(|ages| ages.end() - ages.start()).sum()
    }
}
