//! Chooses the schedule for one nest on its own.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use super::arguments::{Argument, Arguments};
use super::space::{self, BLOCK_THREADS, Space};
use super::thread::{self, RowLoad};
use super::tile::{self, Families};
use super::{Axes, Schedule, results};
use crate::analysis::{MAX_LEVELS, Program};
use crate::decline::Decline;
use crate::ir::{Nest, ScalarId, Value};
use crate::kernel_ir::{Builder, Function, WARP};
use crate::plan::Plan;

/// What a kernel is specialised for, besides its types.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Variant {
    /// How many levels run in parallel.
    pub(super) depth: usize,
    pub(super) checks: Vec<Value>,
    pub(super) periodic: Vec<Value>,
    /// For each array, the axis along which its elements are adjacent.
    pub(super) inner_axes: Vec<Option<usize>>,
    allows_tiles: bool,
}

impl Variant {
    /// The variant that serves a plan.
    pub(crate) fn new(plan: &Plan, axes: &[Axes]) -> Variant {
        let inner_axes = axes.iter().map(|axes| axes.inner).collect();
        let allows_tiles = tile::serves(plan).is_ok();
        let periodic = if allows_tiles { Vec::new() } else { plan.periodic.clone() };
        Variant { depth: plan.levels.len(), checks: plan.checks.clone(), periodic, inner_axes, allows_tiles }
    }

    pub(super) fn is_checked(&self, site: Value) -> bool {
        self.checks.binary_search(&site).is_ok()
    }

    /// The variant that most launches need, if the nest can run in parallel at all.
    pub(crate) fn likely(program: &Program) -> Option<Variant> {
        let (depth, checks) = (program.likely_depth(), program.likely_checks());
        let allows_tiles = program.is_affine() && checks.is_empty() && depth == program.levels.len();
        let inner_axes = program.nest.arrays.iter().map(|array| Some(array.rank - 1)).collect();
        (depth > 0).then_some(Variant { depth, checks, periodic: Vec::new(), inner_axes, allows_tiles })
    }
}

/// Whether some kernel can run the nest. The host can run it on all cores either way.
pub(crate) fn fits_device(nest: &Nest) -> Result<(), Decline> {
    if let Some(limit) = &nest.passed_limit {
        return Err(Decline::new(limit.clone()));
    }
    let reason = "it uses more arrays and scalars than a kernel can take (about 100 2D arrays, or 500 scalars)";
    let fits = common_arguments(nest, MAX_LEVELS).have_room_for(thread::arguments(nest).count());
    if fits { Ok(()) } else { Err(Decline::new(reason)) }
}

/// Those that both schedules read. The scalars come first.
fn common_arguments(nest: &Nest, depth: usize) -> Arguments {
    let scalars = (0..nest.scalars.len()).map(|id| Argument::Scalar(0, ScalarId(id)));
    let levels =
        (0..depth).flat_map(|level| [Argument::Start(0, level), Argument::Count(0, level), Argument::Blocks(level)]);
    Arguments(scalars.chain(levels).chain([Argument::Lead, Argument::Record, Argument::AllBlocks]).collect())
}

/// A schedule for one variant of a nest.
#[derive(Debug)]
pub struct Kernel {
    pub(super) program: Arc<Program>,
    pub(super) variant: Variant,
    pub(super) space: Space,
    /// Present where each thread computes a tile of cells, and absent where it runs one iteration.
    pub(super) families: Option<Families>,
    /// Why there are no tiles, although the variant allows them.
    tiles_declined: Option<Decline>,
    pub(super) unrolled_loops: BTreeMap<Value, Vec<RowLoad>>,
    pub(super) arguments: Arguments,
}

impl Kernel {
    /// The nest must [fit the device](fits_device).
    pub(crate) fn new(program: Arc<Program>, variant: Variant) -> Kernel {
        let order = space::order(&program, &variant);
        let mut arguments = common_arguments(&program.nest, variant.depth);
        let tiles = variant.allows_tiles.then(|| Families::new(&program, &variant, &order, &mut arguments)).transpose();
        let (families, tiles_declined) =
            tiles.map_or_else(|decline| (None, Some(decline)), |families| (families, None));
        if families.is_none() {
            arguments.0.extend(thread::arguments(&program.nest));
        }
        let unrolled_loops = thread::unrolled_loops(&program, &variant, &order);
        // Threads that each take a whole row are few, and small blocks spread them over more of the device.
        let spreads = program.nest.accumulators.is_empty() && unrolled_loops.values().any(|rows| !rows.is_empty());
        let threads = if spreads { WARP as u64 } else { BLOCK_THREADS };
        let space = Space { order, cells: families.as_ref().map_or([1, 1], |families| families.cells), threads };
        Kernel { program, variant, space, families, tiles_declined, unrolled_loops, arguments }
    }

    /// What it was built for.
    pub fn variant(&self) -> &Variant {
        &self.variant
    }

    /// The columns and rows of a thread's tile in the launches of `plan`, or why there are no tiles.
    pub(crate) fn tile(&self, plan: &Plan) -> Result<[usize; 2], Decline> {
        tile::serves(plan)?;
        self.tiles_declined.clone().map_or(Ok(self.space.cells), Err)
    }

    /// Tells this kernel from the nest's others, across processes.
    pub fn key(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (&self.program.nest, &self.variant).hash(&mut hasher);
        hasher.finish()
    }

    /// The threads in each of its blocks.
    pub fn block_threads(&self) -> u32 {
        self.space.threads as u32
    }
}

impl Schedule for Kernel {
    fn name(&self) -> String {
        self.program.nest.name.clone()
    }

    fn input(&self) -> String {
        format!("{}\n{}", self.program.nest, self.program)
    }

    fn function(&self) -> Function {
        let code = Builder::default();
        code.locate(&self.program.nest.notes.file, self.program.nest.main_line());
        results::gather(&code, self, |work| match &self.families {
            Some(families) => tile::emit(work, families),
            None => thread::emit(work),
        });
        code.finish(self.name(), self.arguments.0.len(), self.space.threads as usize)
    }
}
