//! The kernel of one nest on its own, by the schedule that its variant names.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

use super::arguments::{Argument, Arguments};
use super::log::Log;
use super::private::{self, PrivateArray};
use super::product::{self, Product};
use super::scan::{self, Scan};
use super::space::{self, BLOCK_THREADS, Layout, Space};
use super::staged::{self, Staged};
use super::thread::{self, Unrolling};
use super::tile::{self, Families};
use super::variant::{Choice, Form};
use super::work::gather;
use super::{Capacity, Schedule, Variant};
use crate::analysis::{MAX_LEVELS, Program};
use crate::decline::Decline;
use crate::ir::{Nest, ScalarId, Stmt, Value, walk};
use crate::kernel_ir::{Builder, Function, WARP};
use crate::plan::Plan;

/// Each block's partial result crosses the bus by itself, so a light kernel that reduces has few and large blocks.
const REDUCING_THREADS: u64 = 256;
/// The threads in a block that marches. It has many rows, as they share their neighbours in the cache.
const MARCHING_THREADS: u64 = 256;
/// A tile whose cells have more nodes than this together, as a convolution's do, is slow to compile.
const MAX_SMALL_TILE_NODES: usize = 2048;

/// Whether some kernel can run the nest. The host can run it on all cores either way.
pub(crate) fn fits_device(nest: &Nest) -> Result<(), Decline> {
    if let Some(limit) = &nest.passed_limit {
        return Err(Decline::new(limit.clone()));
    }
    scan::fits(nest)?;
    let reason = "it uses more arrays and scalars than a kernel can take (about 100 2D arrays, or 500 scalars)";
    let fits =
        common_arguments(nest, MAX_LEVELS).have_room_for(thread::arguments(nest).count() + nest.scanned().len().min(1));
    if fits { Ok(()) } else { Err(Decline::new(reason)) }
}

/// The arguments that the kernel of a nest has under every schedule. The scalars come first.
fn common_arguments(nest: &Nest, depth: usize) -> Arguments {
    let scalars = (0..nest.scalars.len()).map(|id| Argument::Scalar(0, ScalarId(id)));
    let levels =
        (0..depth).flat_map(|level| [Argument::Start(0, level), Argument::Count(0, level), Argument::Blocks(level)]);
    Arguments(scalars.chain(levels).chain([Argument::Lead, Argument::Record, Argument::AllBlocks]).collect())
}

/// What a schedule has worked out for a kernel.
#[derive(Debug)]
pub(super) enum Scheme {
    /// A thread for each iteration. If the variant asked for tiles, it holds the reason why there are none.
    Thread(Option<Decline>),
    Tiles(Families),
    Product(Box<Product>),
    Staged(Staged),
    Private(Vec<PrivateArray>),
    Scan(Scan),
}

/// A schedule for one variant of a nest.
#[derive(Debug)]
pub struct Kernel {
    pub(super) program: Arc<Program>,
    pub(super) variant: Variant,
    pub(super) space: Space,
    pub(super) scheme: Scheme,
    pub(super) unrolled_loops: BTreeMap<Value, Unrolling>,
    /// The loads of a constant column that have a neighbour in the same row.
    pub(super) neighbouring_loads: BTreeSet<Value>,
    pub(super) captures: BTreeSet<Value>,
    pub(super) arguments: Arguments,
    pub(super) log: Option<Log>,
}

impl Kernel {
    /// The nest must [fit the device](fits_device).
    pub(crate) fn new(program: Arc<Program>, variant: Variant) -> Kernel {
        const ACCEPTED: &str = "the schedule has accepted this variant";
        let order = space::order(&program, &variant);
        let mut arguments = common_arguments(&program.nest, variant.depth);
        let scheme = match &variant.choice {
            Choice::Thread => Scheme::Thread(None),
            Choice::Tiles => Families::new(&program, &variant, &order, &mut arguments)
                .map_or_else(|decline| Scheme::Thread(Some(decline)), Scheme::Tiles),
            Choice::Product(tile) => {
                Scheme::Product(Product::new(&program, &variant, &order, *tile).expect(ACCEPTED).into())
            }
            Choice::Staged(staging) => Scheme::Staged(Staged::new(&program, &variant, staging).expect(ACCEPTED)),
            Choice::Private(arrays) => Scheme::Private(arrays.clone()),
            Choice::Scan(steps) => {
                arguments.0.push(Argument::Workspace);
                Scheme::Scan(Scan::new(&program, &variant, *steps))
            }
        };
        if !matches!(scheme, Scheme::Tiles(_)) {
            arguments.0.extend(thread::arguments(&program.nest));
        } else if program.nest.accumulators.is_empty() {
            // Tiles that reduce nothing may run backwards, while a sum of floats must be folded in one order.
            // `FirstBlock` takes the slot of the unused `AllBlocks`, as one more word would slow a tiny launch.
            let unused = arguments.0.iter_mut().filter(|argument| **argument == Argument::AllBlocks);
            unused.for_each(|argument| *argument = Argument::FirstBlock);
        }
        let is_rolled = variant.is_rolled || program.nest.prints();
        let unrolled_loops =
            if is_rolled { BTreeMap::new() } else { thread::unrolled_loops(&program, &variant, &order) };
        let walks_rows = unrolled_loops.values().any(|it| matches!(it, Unrolling::Turns(rows) if !rows.is_empty()));
        let mut has_open_loop = false;
        walk(&program.nest.body, &mut |stmt| has_open_loop |= matches!(stmt, Stmt::Repeat(_)));
        // Iterations that are neighbours along both levels tend to stay in a `while` equally long, so a patch suits it.
        let is_patch = has_open_loop || space::crossing_level(&program, &variant, order[0]).is_some();
        let flat = if is_patch { Layout::Patch } else { Layout::Rows };
        let (cells, threads, layout) = match &scheme {
            // Threads that each take a whole row are few, and small blocks spread them over more of the device.
            Scheme::Thread(_) if walks_rows && program.nest.accumulators.is_empty() => ([1, 1], WARP as u64, flat),
            Scheme::Thread(_) => ([1, 1], BLOCK_THREADS, flat),
            Scheme::Tiles(Families { cells, march: Some(march), .. }) => {
                (*cells, MARCHING_THREADS, Layout::Marching(march.pace.layers))
            }
            Scheme::Tiles(families) if families.is_deep => (families.cells, BLOCK_THREADS, Layout::Stacked),
            Scheme::Tiles(families) if families.is_light() && !program.nest.accumulators.is_empty() => {
                (families.cells, REDUCING_THREADS, flat)
            }
            Scheme::Tiles(families) => (families.cells, BLOCK_THREADS, flat),
            Scheme::Product(product) => ([1, 1], product::THREADS, Layout::Shared([product.block_side() as u64; 2])),
            Scheme::Staged(staged) => ([1, 1], staged.threads(), Layout::Shared([staged.rows as u64, 1])),
            Scheme::Private(_) => ([private::run_length(&program, &variant, order[0]), 1], private::THREADS, flat),
            Scheme::Scan(scan) => ([1, 1], scan::THREADS, Layout::Serial(scan.run_length())),
        };
        let neighbouring_loads = thread::neighbouring_loads(&program, &variant);
        let (space, captures) = (Space { order, cells, threads, layout }, program.nest.captures());
        let log = Log::new(&program, &variant);
        Kernel { program, variant, space, scheme, unrolled_loops, neighbouring_loads, captures, arguments, log }
    }

    /// The variant that the kernel was built for.
    pub fn variant(&self) -> &Variant {
        &self.variant
    }

    /// What the kernel's threads do, in words.
    pub(crate) fn describe(&self) -> String {
        let each_thread = match self.space.cells {
            [1, 1] => "each thread runs one iteration".to_owned(),
            [width, height] => format!("each thread runs {height} x {width} iterations"),
        };
        match &self.scheme {
            Scheme::Thread(Some(decline)) => {
                format!("{each_thread}; no tiles: {}", decline.describe(&self.program.nest))
            }
            Scheme::Tiles(families) if families.march.is_some() => {
                format!("{each_thread} of a layer, and marches through several layers")
            }
            Scheme::Thread(None) | Scheme::Tiles(_) => each_thread,
            Scheme::Product(product) => product.describe(),
            Scheme::Staged(staged) => staged.describe(&self.program),
            Scheme::Private(_) => format!("{each_thread}, and each block updates copies of its own in shared memory"),
            Scheme::Scan(scan) => {
                format!("a block counts what {} iterations add to their totals, and then runs them", scan.run_length())
            }
        }
    }

    /// Whether this kernel compiles about as quickly as one that runs each iteration plainly.
    pub(super) fn is_small(&self) -> bool {
        let is_short = |unrolling: &Unrolling| matches!(unrolling, Unrolling::Turns(rows) if rows.is_empty());
        let has_little_code = match (&self.scheme, &self.program.formula) {
            (Scheme::Thread(_), _) => self.unrolled_loops.values().all(is_short),
            (Scheme::Tiles(Families { cells: [width, height], .. }), Ok(formula)) => {
                formula.nodes.len() * width * height <= MAX_SMALL_TILE_NODES
            }
            _ => false,
        };
        has_little_code && self.variant.part.is_none() && !matches!(self.variant.form, Form::Unrolled(_))
    }

    /// Whether a few blocks take turns at the work of all.
    pub(super) fn strides_over_grid(&self) -> bool {
        self.reduces() || matches!(self.scheme, Scheme::Private(_)) || self.arguments.0.contains(&Argument::Workspace)
    }

    /// The most blocks that a launch of `plan` should start.
    pub(super) fn max_blocks(&self, plan: &Plan, capacity: Capacity) -> u32 {
        if let Scheme::Private(arrays) = &self.scheme { private::max_blocks(arrays, plan, capacity) } else { u32::MAX }
    }

    /// How far before `start` the first thread's cells begin, so that every thread's are aligned.
    pub(super) fn lead(&self, start: i128) -> u64 {
        match &self.scheme {
            Scheme::Tiles(families) => families.lead(start),
            _ => start.rem_euclid(self.space.cells[0] as i128) as u64,
        }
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
        // These schedules leave repeated instructions for the builder to drop. The others share values by themselves.
        let is_repetitive = matches!(self.scheme, Scheme::Thread(_) | Scheme::Staged(_) | Scheme::Scan(_));
        let code = if is_repetitive { Builder::reusing() } else { Builder::default() };
        code.locate(&self.program.nest.notes.file, self.program.nest.main_line());
        match &self.scheme {
            Scheme::Thread(_) => gather(&code, self, |work| thread::emit(work, &[])),
            Scheme::Tiles(families) => gather(&code, self, |work| tile::emit(work, families)),
            Scheme::Product(product) => gather(&code, self, |work| product::emit(work, product)),
            Scheme::Staged(staged) => {
                staged.stagger(&code, &self.program.nest);
                let memory = staged::Memory::reserve(&code, staged);
                gather(&code, self, |work| memory.emit(work, staged));
            }
            Scheme::Private(arrays) => private::with_copies(&code, self, arrays, |copies| {
                gather(&code, self, |work| thread::emit(work, copies));
            }),
            Scheme::Scan(scan) => gather(&code, self, |work| scan.emit(work)),
        }
        let resident_blocks = match &self.scheme {
            // With a second block, a multiprocessor has work while the first waits at a barrier.
            Scheme::Product(_) => 2,
            Scheme::Staged(staged) => staged.resident_blocks(),
            Scheme::Tiles(families) => families.resident_blocks,
            Scheme::Scan(scan) => scan.resident_blocks(),
            _ => 1,
        };
        Function { resident_blocks, ..code.finish(self.name(), self.arguments.0.len(), self.space.threads as usize) }
    }
}
