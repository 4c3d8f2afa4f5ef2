//! The kernel for one nest on its own.

pub mod fused;
mod launcher;
mod results;
mod space;
mod thread;
mod tile;

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

pub use launcher::Launcher;
pub use results::{FAILURE_WORDS, Failure};
use space::Space;
use thread::unrolling::{self, RowLoad};
use tile::family::Families;

use crate::analysis::Program;
use crate::ir::{ArrayId, MAX_RANK, Nest, ScalarId, Type, Value};
use crate::plan::Plan;
use crate::ptx::{self, Builder, MAX_ARGUMENTS, Reg, WARP};

/// Kernels may read, and discard, up to this many bytes before and after an array.
pub const MARGIN_BYTES: usize = 256;

/// Where an array is on the device. Its address and its rows are aligned to 16 bytes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct DeviceArray {
    /// Of the element whose indices are all 0.
    pub address: u64,
    /// Bytes from one index to the next, on each axis.
    pub strides: [u64; MAX_RANK],
    /// The extent of each axis.
    pub shape: [usize; MAX_RANK],
}

/// What a schedule must know of how an array lies on the device.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub struct Axes {
    /// The axis along which its elements are adjacent. A broadcast of one element has none.
    pub inner: Option<usize>,
    /// A bit for each axis whose stride is 0.
    pub repeated: u8,
}

/// What a kernel is specialised for, besides its types.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Variant {
    depth: usize,
    checks: Vec<Value>,
    periodic: Vec<Value>,
    /// For each array, the axis along which its elements are adjacent.
    inner_axes: Vec<Option<usize>>,
    by_formula: bool,
}

impl Variant {
    /// The variant that serves a plan.
    pub fn new(plan: &Plan, axes: &[Axes]) -> Variant {
        let inner_axes = axes.iter().map(|axes| axes.inner).collect();
        let by_formula = plan.places.is_some() && !plan.reads_beyond;
        let periodic = if by_formula { Vec::new() } else { plan.periodic.clone() };
        Variant { depth: plan.levels.len(), checks: plan.checks.clone(), periodic, inner_axes, by_formula }
    }

    fn is_checked(&self, site: Value) -> bool {
        self.checks.binary_search(&site).is_ok()
    }

    /// The variant that most launches need, if the nest can run in parallel at all.
    pub(crate) fn likely(program: &Program) -> Option<Variant> {
        let (depth, checks) = (program.likely_depth(), program.likely_checks());
        let by_formula = program.formula.is_some() && checks.is_empty() && depth == program.levels.len();
        let inner_axes = program.nest.arrays.iter().map(|array| Some(array.rank - 1)).collect();
        (depth > 0).then_some(Variant { depth, checks, periodic: Vec::new(), inner_axes, by_formula })
    }
}

/// The numbers that the driver needs to start a kernel.
#[derive(Debug, Default)]
pub struct Launch {
    /// The length of the grid.
    pub blocks: u32,
    /// The width and height of a block.
    pub threads: [u32; 2],
    /// The kernel's one parameter.
    pub arguments: Vec<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Argument {
    Scalar(ScalarId),
    Start(usize),
    Count(usize),
    Blocks(usize),
    /// Cells that the first thread of a row skips, so that every thread's are aligned.
    Lead,
    Address(ArrayId),
    Stride(ArrayId, usize),
    Extent(ArrayId, usize),
    /// Where a failed check and the partial results of reductions go.
    Record,
    /// How many blocks there would be if none did the work of several.
    AllBlocks,
    /// The address of a family at the first iteration.
    Origin(usize),
    /// Bytes that a family moves with each step of a level.
    Step(usize, usize),
}

/// Whether the arguments of any kernel for this nest fit in what the driver passes.
pub(crate) fn arguments_fit(nest: &Nest) -> bool {
    let per_array: usize = nest.arrays.iter().map(|array| 1 + 2 * array.rank).sum();
    nest.scalars.len() + per_array + 3 * crate::analysis::MAX_LEVELS + 3 <= MAX_ARGUMENTS
}

/// A schedule for one variant of a nest.
#[derive(Debug)]
pub struct Kernel {
    program: Arc<Program>,
    variant: Variant,
    space: Space,
    /// Present where each thread computes a tile of cells, and absent where it runs one iteration.
    families: Option<Families>,
    unrolled_loops: BTreeMap<Value, Vec<RowLoad>>,
    arguments: Vec<Argument>,
}

impl Kernel {
    /// Chooses the schedule.
    pub fn new(program: Arc<Program>, variant: Variant) -> Kernel {
        let order = space::order(&program, &variant);
        let mut arguments: Vec<Argument> =
            (0..program.nest.scalars.len()).map(|id| Argument::Scalar(ScalarId(id))).collect();
        arguments.extend(
            (0..variant.depth)
                .flat_map(|level| [Argument::Start(level), Argument::Count(level), Argument::Blocks(level)]),
        );
        arguments.extend([Argument::Lead, Argument::Record, Argument::AllBlocks]);
        let families = program
            .formula
            .as_ref()
            .filter(|_| variant.by_formula)
            .map(|formula| Families::new(&program, formula, &variant, &order));
        let families =
            families.filter(|families| arguments.len() + families.arguments(variant.depth).count() <= MAX_ARGUMENTS);
        match &families {
            Some(families) => arguments.extend(families.arguments(variant.depth)),
            None => arguments.extend(thread::arguments(&program.nest)),
        }
        let unrolled_loops = unrolling::unrolled_loops(&program, &variant, &order);
        // Threads that each take a whole row are few, and small blocks spread them over more of the device.
        let spreads = program.nest.accumulators.is_empty() && unrolled_loops.values().any(|rows| !rows.is_empty());
        let threads = if spreads { WARP as u64 } else { space::BLOCK_THREADS };
        let space = Space { order, cells: families.as_ref().map_or([1, 1], |families| families.cells), threads };
        Kernel { program, variant, space, families, unrolled_loops, arguments }
    }

    /// What it was built for.
    pub fn variant(&self) -> &Variant {
        &self.variant
    }

    /// What a thread does, in words.
    pub(crate) fn schedule(&self) -> String {
        match self.space.cells {
            [1, 1] => "one iteration".to_owned(),
            [width, height] => format!("{height} x {width} iterations"),
        }
    }

    /// Tells this kernel from the nest's others, across processes.
    pub fn key(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        (&self.program.nest, &self.variant).hash(&mut hasher);
        hasher.finish()
    }

    /// Its name in the PTX.
    pub fn entry(&self) -> String {
        ptx::symbol(&self.program.nest.name)
    }

    /// A module that holds it.
    pub fn ptx(&self) -> String {
        let mut code = Builder::default();
        code.locate(&self.program.nest.notes.file, self.program.nest.main_line());
        results::gather(&mut code, self, |code, work| match &self.families {
            Some(families) => tile::emit(code, self, families, work),
            None => thread::emit(code, self, work),
        });
        code.finish(&self.entry(), self.arguments.len(), self.space.threads as usize)
    }

    fn read(&self, code: &mut Builder, ty: Type, argument: Argument) -> Reg {
        let slot = self.arguments.iter().position(|known| *known == argument);
        code.argument(ty, slot.expect("a schedule lists the arguments that it reads"))
    }

    /// The threads in each of its blocks.
    pub fn block_threads(&self) -> u32 {
        self.space.threads as u32
    }
}
