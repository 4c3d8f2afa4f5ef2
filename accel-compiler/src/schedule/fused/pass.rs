//! Chooses the schedule for a shape.

use super::arguments::Argument;
use super::demand::Demand;
use super::fields::Fields;
use super::stage::Origin;
use super::walk::{Mode, Patch, Walk, longest_vector};
use super::{COLUMNS, Machine, Placement, ROWS, Run, Shape, emit};
use crate::ptx::{self, Builder, MAX_ARGUMENTS, WARP};
use crate::schedule::Launch;

/// Steps in a turn of a walk's loop. A stencil of radius 1 rotates its layers in this many, and needs no moves.
const UNROLL: i64 = 3;
/// A longer loop would overflow the instruction cache.
const MAX_LOOP_INSTRUCTIONS: f64 = 1900.0;
/// In a block of a 3D pass: as many as can each have the most registers.
const SOLID_WARPS: i64 = 8;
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
    pub(super) shape: Shape,
    pub(super) machine: Machine,
    pub(super) fields: Fields,
    /// Absent where the edge walk serves every tile.
    pub(super) interior: Option<Route>,
    pub(super) edge: Route,
    pub(super) arguments: Vec<Argument>,
    /// One for each stage, once it is [named](Self::named_after).
    pub(super) origins: Vec<Origin>,
}

impl Route {
    /// Nothing if the machine cannot hold it, or more than half of what a block computes would be halo.
    fn new(shape: &Shape, fields: &Fields, mode: Mode, patch: Patch, machine: &Machine) -> Option<Route> {
        let mut walk = Walk::new(shape, fields, mode, patch);
        if [ROWS, COLUMNS].into_iter().any(|axis| walk.owned(axis) * 2 < patch.span(axis)) {
            return None;
        }
        // A 3D step is long enough to hide a load, and unrolled it runs slower.
        let unrolls = if shape.is_solid() { &[1][..] } else { &[UNROLL, 1] };
        let demand = unrolls.iter().find_map(|&unroll| {
            walk.unroll = unroll;
            Some(Demand::new(shape, fields, &walk, machine)).filter(|demand| {
                machine.resident_blocks(demand.registers, patch.warps) > 0
                    && demand.shared_bytes <= machine.shared_bytes.into()
                    && demand.instructions * unroll as f64 <= MAX_LOOP_INSTRUCTIONS
            })
        })?;
        let threads = machine.resident_blocks(demand.registers, patch.warps) * patch.warps * WARP as i64;
        let is_thin = mode == Mode::Edge && !shape.is_solid();
        walk.prefetches = !is_thin && threads * demand.bytes_in_flight < machine.bytes_in_flight();
        Some(Route { walk, demand })
    }

    fn cycles_per_cell(&self) -> f64 {
        self.demand.cycles / (self.walk.owned(ROWS) * self.walk.owned(COLUMNS)) as f64
    }
}

impl Pass {
    /// Schedules a shape, unless it is too large for the machine.
    pub fn new(shape: Shape, machine: &Machine) -> Option<Pass> {
        let (fields, arguments) = (Fields::new(&shape), Argument::all(&shape));
        if arguments.len() > MAX_ARGUMENTS {
            return None;
        }
        let route = |mode: Mode, (rows, columns): (i64, i64), warps: i64| {
            Route::new(&shape, &fields, mode, Patch { rows, columns, warps }, machine)
        };
        // One vector of the narrowest grid: wider lanes would leave registers for fewer stages.
        let vector = shape.grids.iter().map(|ty| longest_vector(*ty)).fold(1, i64::max);
        let (interior, edge) = if shape.is_solid() {
            let patches = SOLID_PATCHES.into_iter().filter(|(_, columns)| *columns <= vector);
            let routes = patches.filter_map(|patch| route(Mode::Edge, patch, SOLID_WARPS));
            let edge = routes.min_by(|a, b| a.cycles_per_cell().total_cmp(&b.cycles_per_cell()))?;
            (route(Mode::Interior, (edge.walk.patch.rows, edge.walk.patch.columns), SOLID_WARPS), edge)
        } else {
            let widths = || [1, 2, 4].into_iter().filter(|columns| *columns <= vector);
            let interior = widths().rev().find_map(|columns| route(Mode::Interior, (1, columns), 1))?;
            // Edges are thin, and a narrow walk leaves the registers and the instruction cache to the interior.
            (Some(interior), widths().find_map(|columns| route(Mode::Edge, (1, columns), 1))?)
        };
        Some(Pass { shape, machine: *machine, fields, interior, edge, arguments, origins: Vec::new() })
    }

    /// The route that most of a large grid takes.
    pub(super) fn main_route(&self) -> &Route {
        self.interior.as_ref().unwrap_or(&self.edge)
    }

    /// In each of its blocks.
    pub(super) fn warps(&self) -> i64 {
        self.edge.walk.patch.warps
    }

    /// The threads in each of its blocks.
    pub fn block_threads(&self) -> u32 {
        WARP as u32 * self.warps() as u32
    }

    /// About how many of its blocks a multiprocessor holds at once. Only the driver can say for certain.
    pub fn resident_blocks(&self) -> u32 {
        let registers = self.main_route().demand.registers.max(self.edge.demand.registers);
        self.machine.resident_blocks(registers, self.warps()) as u32
    }

    /// Its name in the PTX.
    pub fn entry(&self) -> String {
        let first = self.origins.first().map_or("", |origin| &origin.name);
        ptx::symbol(&format!("{first}_fused_{}", self.shape.stages.len()))
    }

    /// Takes its name and its lines from a run. Other nests of the same shape will share them.
    pub fn named_after(self, run: &Run) -> Pass {
        Pass { origins: run.steps.iter().map(|step| step.stage.origin.clone()).collect(), ..self }
    }

    /// Its stages, for people to read. Each nest has IR of its own.
    pub fn outline(&self) -> String {
        self.origins
            .iter()
            .enumerate()
            .map(|(stage, origin)| format!("stage {stage}: nest {:?}\n", origin.name))
            .collect()
    }

    pub(super) fn locate(&self, code: &mut Builder, stage: usize) {
        self.origins.get(stage).into_iter().for_each(|origin| code.locate(&origin.file, origin.line));
    }

    /// A module that holds it.
    pub fn ptx(&self) -> String {
        let mut code = Builder::default();
        self.locate(&mut code, 0);
        emit::emit(&mut code, self);
        code.finish(&self.entry(), self.arguments.len(), self.block_threads() as usize)
    }

    /// `outputs` pairs the address of each written array that is to be stored with its new address.
    pub fn launch(&self, run: &Run, placement: &Placement, outputs: &[(u64, u64)]) -> Launch {
        Launch {
            blocks: placement.tiling.tiles() as u32,
            threads: [WARP as u32, self.warps() as u32],
            arguments: self.arguments.iter().map(|argument| argument.value(run, &placement.tiling, outputs)).collect(),
        }
    }
}
