//! Chooses the schedule for a skeleton.

use super::demand::Demand;
use super::fields::Fields;
use super::stage::Origin;
use super::tally::MAX_TERMS;
use super::walk::{Mode, Patch, Walk, longest_vector};
use super::{COLUMNS, Machine, Placement, ROWS, Run, Skeleton, arguments, emit};
use crate::decline::Decline;
use crate::kernel_ir::{Builder, Function, WARP};
use crate::schedule::arguments::Arguments;
use crate::schedule::{Launch, Schedule};

/// Steps in a turn of a walk's loop. A stencil of radius 1 rotates its layers in this many, and needs no moves.
const UNROLL: i64 = 3;
/// The most instructions in a walk's loop. More would overflow the instruction cache.
const MAX_LOOP_INSTRUCTIONS: f64 = 1900.0;
/// The warps in a block of a 3D pass: as many as can each have the most registers.
const SOLID_WARPS: i64 = 8;
/// The most columns that a thread takes if that is several vectors of some grid.
const MIXED_COLUMNS: i64 = 4;
/// The columns that a thread takes where cells have several numbers.
/// Those numbers move one by one, and wider lanes would scatter them further.
const INTERLEAVED_COLUMNS: i64 = 2;
/// The warps in a block of a 1D pass. A device could not start blocks of one warp as fast as they end.
const LINE_WARPS: i64 = 4;
/// The rows and columns that a thread of a 3D pass may take.
const SOLID_PATCHES: [(i64, i64); 4] = [(4, 4), (4, 2), (4, 1), (2, 1)];

/// A walk, and what it costs.
#[derive(Debug)]
pub(super) struct Route {
    pub(super) walk: Walk,
    pub(super) demand: Demand,
}

/// A kernel that does the work of several stages.
#[derive(Debug)]
pub struct Pass {
    pub(super) skeleton: Skeleton,
    pub(super) machine: Machine,
    pub(super) fields: Fields,
    /// The route for tiles in the interior. Absent where the edge walk serves every tile.
    pub(super) interior: Option<Route>,
    pub(super) edge: Route,
    pub(super) arguments: Arguments,
    /// Where each stage is in the source. Empty until the pass is [named](Self::named_after).
    pub(super) origins: Vec<Origin>,
}

impl Route {
    fn new(
        skeleton: &Skeleton,
        fields: &Fields,
        mode: Mode,
        patch: Patch,
        machine: &Machine,
    ) -> Result<Route, Decline> {
        let mut walk = Walk::new(skeleton, fields, mode, patch);
        if [ROWS, COLUMNS].into_iter().any(|axis| walk.owned(axis) * 2 < patch.span(axis)) {
            return Err(Decline::new("more than half of what a block of a pass computes would be halo"));
        }
        // A 3D step is long enough to hide a load, and unrolled it runs slower. A 1D tile has one step.
        let unrolls = if skeleton.is_solid() || skeleton.is_line() { &[1][..] } else { &[UNROLL, 1] };
        let demand = first_accepted(unrolls.iter().map(|&unroll| {
            walk.unroll = unroll;
            let demand = Demand::new(skeleton, fields, &walk, machine);
            Err(Decline::new(match demand {
                _ if machine.resident_blocks(demand.registers, patch.warps) == 0 => {
                    "a pass would need too many registers"
                }
                _ if demand.shared_bytes > machine.shared_bytes.into() => "a pass would need too much shared memory",
                _ if demand.instructions * unroll as f64 > MAX_LOOP_INSTRUCTIONS => {
                    "the loop of a pass would overflow the instruction cache"
                }
                _ => return Ok(demand),
            }))
        }))?;
        let threads = machine.resident_blocks(demand.registers, patch.warps) * patch.warps * WARP as i64;
        let is_thin = mode == Mode::Edge && !skeleton.is_solid() || skeleton.is_line();
        walk.prefetches = !is_thin && threads * demand.bytes_in_flight < machine.bytes_in_flight();
        Ok(Route { walk, demand })
    }

    fn cycles_per_cell(&self) -> f64 {
        self.demand.cycles / (self.walk.owned(ROWS) * self.walk.owned(COLUMNS)) as f64
    }
}

/// The first of some attempts that succeeds, or else why the last one did not.
fn first_accepted<T>(attempts: impl Iterator<Item = Result<T, Decline>>) -> Result<T, Decline> {
    let mut declined = None;
    let accepted = attempts.filter_map(|attempt| attempt.map_err(|decline| declined = Some(decline)).ok()).next();
    accepted.ok_or_else(|| declined.expect("there is an attempt"))
}

impl Pass {
    /// Schedules a skeleton, unless it is too large for the machine.
    pub fn new(skeleton: Skeleton, machine: &Machine) -> Result<Pass, Decline> {
        skeleton.fits_together()?;
        let (fields, arguments) = (Fields::new(&skeleton), arguments::list(&skeleton));
        if !arguments.have_room_for(0) {
            return Err(Decline::new("a pass would need more arguments than a kernel can take"));
        }
        if fields.terms().count() > MAX_TERMS {
            return Err(Decline::new("a pass would have too many reductions"));
        }
        let route = |mode: Mode, (rows, columns): (i64, i64), warps: i64| {
            let unit = if mode == Mode::Edge { skeleton.row_unit.min(skeleton.seam_unit) } else { skeleton.row_unit };
            Route::new(&skeleton, &fields, mode, Patch { rows, columns, warps, unit }, machine)
        };
        // A thread takes at most one vector of the narrowest grid: wider lanes would leave registers for fewer stages.
        let vectors = || skeleton.grids.iter().map(|ty| longest_vector(*ty));
        let vector = vectors().fold(1, i64::max).min(vectors().fold(i64::MAX, i64::min).max(MIXED_COLUMNS));
        let vector = if skeleton.spacings.iter().all(|spacing| *spacing == 1) { vector } else { INTERLEAVED_COLUMNS };
        let (interior, edge) = if skeleton.is_solid() {
            let patches = SOLID_PATCHES.into_iter().filter(|(_, columns)| *columns <= vector);
            let mut routes: Vec<_> = patches.map(|patch| route(Mode::Edge, patch, SOLID_WARPS)).collect();
            let cost = |route: &Result<Route, Decline>| route.as_ref().map_or(f64::INFINITY, Route::cycles_per_cell);
            routes.sort_by(|a, b| cost(a).total_cmp(&cost(b)));
            let edge = first_accepted(routes.into_iter())?;
            (route(Mode::Interior, (edge.walk.patch.rows, edge.walk.patch.columns), SOLID_WARPS).ok(), edge)
        } else {
            let widths = || [1, 2, 4, 8].into_iter().filter(|columns| *columns <= vector);
            let warps = if skeleton.is_line() { LINE_WARPS } else { 1 };
            let interior = first_accepted(widths().rev().map(|columns| route(Mode::Interior, (1, columns), warps)))?;
            // Edges are thin, and a narrow walk leaves the registers and the instruction cache to the interior.
            (Some(interior), first_accepted(widths().map(|columns| route(Mode::Edge, (1, columns), warps)))?)
        };
        Ok(Pass { skeleton, machine: *machine, fields, interior, edge, arguments, origins: Vec::new() })
    }

    /// The route that most of a large grid takes.
    pub(super) fn main_route(&self) -> &Route {
        self.interior.as_ref().unwrap_or(&self.edge)
    }

    /// The warps in each block of the pass.
    pub(super) fn warps(&self) -> i64 {
        self.edge.walk.patch.warps
    }

    /// The threads in each block of the pass.
    pub fn block_threads(&self) -> u32 {
        WARP as u32 * self.warps() as u32
    }

    /// About how many of its blocks a multiprocessor holds at once. Only the driver can say for certain.
    pub fn resident_blocks(&self) -> u32 {
        let registers = self.main_route().demand.registers.max(self.edge.demand.registers);
        self.machine.resident_blocks(registers, self.warps()) as u32
    }

    /// Gives the pass the names and the lines of a run's stages. Other nests of the same skeleton will share them.
    pub fn named_after(self, run: &Run) -> Pass {
        Pass { origins: run.stages.iter().map(|queued| queued.stage.origin.clone()).collect(), ..self }
    }

    pub(super) fn locate(&self, code: &Builder, stage: usize) {
        self.origins.get(stage).into_iter().for_each(|origin| code.locate(&origin.file, origin.line));
    }

    /// The launch for one run. `outputs` pairs the address of each written array that is to be stored with its new
    /// address. A pass that answers for reductions folds them into the [`Tally`](super::Tally) at `tally`.
    pub fn launch(&self, run: &Run, placement: &Placement, outputs: &[(u64, u64)], tally: u64) -> Launch {
        Launch {
            blocks: placement.tiling.tiles() as u32,
            threads: [WARP as u32, self.warps() as u32],
            arguments: self
                .arguments
                .0
                .iter()
                .map(|it| arguments::value(*it, run, &placement.tiling, outputs, tally))
                .collect(),
        }
    }
}

impl Schedule for Pass {
    fn name(&self) -> String {
        let first = self.origins.first().map_or("", |origin| &origin.name);
        format!("{first}_fused_{}{}", if self.skeleton.answers { "ahead_" } else { "" }, self.skeleton.stages.len())
    }

    /// Only names the stages, since each nest has IR of its own.
    fn input(&self) -> String {
        self.origins
            .iter()
            .enumerate()
            .map(|(stage, origin)| format!("stage {stage}: nest {:?}\n", origin.name))
            .collect()
    }

    fn function(&self) -> Function {
        let code = Builder::default();
        self.locate(&code, 0);
        emit::emit(&code, self);
        code.finish(self.name(), self.arguments.0.len(), self.block_threads() as usize)
    }
}
