//! Asks the compiler for a nest's plans and kernels, and remembers them, so that a repeated launch plans nothing.
//!
//! It sees the types, the scalars and the layouts of a launch, and the capacity of its device. It knows nothing about
//! where values are.

mod cache;

use std::collections::BTreeMap;
use std::hash::Hash;
use std::sync::Arc;

use accel_compiler::analysis::Program;
use accel_compiler::explain::explain;
use accel_compiler::ir::ArrayId;
use accel_compiler::pipeline::{self, Compile, Prepared};
use accel_compiler::plan::{Estimator, Premise};
use accel_compiler::refusal::Refusal;
use accel_compiler::schedule::{Axes, Capacity, Kernel, Variant};
use accel_compiler::source::Leaf;
pub(crate) use cache::{Cache, Typing};

use crate::host::MIN_PARALLEL_ACCESSES;
use crate::insight::{self, NestName};
use crate::layout::Layout;
use crate::table::Table;

/// Enough for the steps of a factorisation, each of which has its own sizes.
const MAX_PLANS: usize = 1024;
const MAX_KERNELS: usize = 64;
/// On the host, less work than this gains less from a plan than it takes to find one.
const MIN_PLANNED_ACCESSES: u64 = 1000;
/// One in this many tiny launches makes its plan all the same, in case the next ones repeat it.
const TINY_LAUNCHES_PER_PLAN: u32 = 1024;

/// How a launch is to run.
pub(crate) enum Course {
    Planned(Arc<Prepared>),
    /// The caller runs the original loop, as a plan would cost more than it saves.
    Original,
    /// The host's copy of the body runs this many iterations as one chunk, so that float sums round as with a plan.
    OneChunk(Arc<Program>, u64),
}

/// What a plan depends on. Of the layouts, only the shapes and the [`Axes`] count.
struct Key {
    words: Vec<u64>,
    layouts: Vec<Layout>,
    capacity: Capacity,
}

impl Key {
    /// Whether this is the key of a launch, of whose `words` only the `planned` ones count.
    #[inline(always)]
    fn serves(
        &self,
        planned: &[usize],
        words: &[u64],
        arrays: &[impl AsRef<Layout>],
        capacity: Option<Capacity>,
    ) -> bool {
        let is_alike = |a: &Layout, b: &Layout| a.has_axes_of(b) || (a.extents == b.extents && a.axes() == b.axes());
        capacity.is_none_or(|capacity| capacity == self.capacity)
            && planned.iter().zip(&self.words).all(|(position, word)| words[*position] == *word)
            && arrays.iter().zip(&self.layouts).all(|(array, layout)| is_alike(array.as_ref(), layout))
    }
}

/// The plans and the kernels of a nest at one set of types and constants.
pub(crate) struct Plans {
    pub(crate) program: Arc<Program>,
    /// The leaf that each of the nest's arrays is, once a launch has told the types of their elements.
    pub(crate) leaves: Vec<Option<Leaf>>,
    /// The plans of the same nest with the host's references counted as accesses, if those reach further.
    pub(crate) borrows: Option<Result<Box<Plans>, Refusal>>,
    /// The plans of the small nests that check the premises, by the array that each checks.
    inspections: BTreeMap<ArrayId, Plans>,
    estimator: Estimator,
    /// Whether the order of a reduction shows in its result.
    rounds: bool,
    planned_words: Vec<usize>,
    tiny_launches: u32,
    kernels: Table<Arc<Kernel>, MAX_KERNELS>,
    plans: Table<(Key, Result<Arc<Prepared>, Refusal>), MAX_PLANS>,
}

impl Plans {
    fn new(program: Arc<Program>) -> Plans {
        let rounds = program.nest.rounds_by_order();
        let (estimator, planned_words) = (Estimator::new(&program), program.planned_words());
        let (leaves, borrows, inspections, kernels, plans) = Default::default();
        Plans {
            program,
            leaves,
            borrows,
            inspections,
            estimator,
            rounds,
            planned_words,
            tiny_launches: 0,
            kernels,
            plans,
        }
    }

    /// The plan for a launch, made without a report to `ACC_INFO`. `None` if the guards refuse the launch.
    pub(crate) fn prepared(
        &mut self,
        words: &[u64],
        arrays: &[impl AsRef<Layout>],
        capacity: Option<Capacity>,
    ) -> Option<Arc<Prepared>> {
        match self.course(None, words, arrays, capacity, false) {
            Ok(Course::Planned(prepared)) => Some(prepared),
            _ => None,
        }
    }

    /// The plan of a launch on `array` alone, which fails a check unless the premise about that array holds.
    pub(crate) fn inspection(
        &mut self,
        premise: &Premise,
        array: impl AsRef<Layout>,
        capacity: Capacity,
    ) -> Option<Arc<Prepared>> {
        let fresh = || Plans::new(pipeline::inspection(&self.program, premise.array));
        self.inspections.entry(premise.array).or_insert_with(fresh).prepared(&premise.words(), &[array], Some(capacity))
    }

    /// Finds or makes a launch's plan. A small launch that `may_skip` it goes without, unless the latest plan serves it,
    /// or it is the first, which reports on the nest by its `name`. A launch on the host has no `capacity`, and takes a
    /// plan made for any.
    #[inline]
    pub(crate) fn course(
        &mut self,
        name: Option<NestName>,
        words: &[u64],
        arrays: &[impl AsRef<Layout>],
        capacity: Option<Capacity>,
        may_skip: bool,
    ) -> Result<Course, Refusal> {
        // However small a launch is, the last plan is quicker to confirm than an estimate is to make.
        match self.plans.latest() {
            Some((key, Ok(prepared)))
                if is_worth_using(prepared) && key.serves(&self.planned_words, words, arrays, capacity) =>
            {
                Ok(Course::Planned(prepared.clone()))
            }
            _ => self.other_course(name, words, arrays, capacity, may_skip),
        }
    }

    /// The rest of [`course`](Self::course), for a launch that does not take the latest plan at once.
    #[inline(never)]
    fn other_course(
        &mut self,
        name: Option<NestName>,
        words: &[u64],
        arrays: &[impl AsRef<Layout>],
        capacity: Option<Capacity>,
        may_skip: bool,
    ) -> Result<Course, Refusal> {
        let Plans { program, estimator, rounds, planned_words, tiny_launches, kernels, plans, .. } = self;
        let (key_words, layouts) =
            (|| planned_words.iter().map(|word| words[*word]), || arrays.iter().map(AsRef::as_ref));
        let wanted = capacity.unwrap_or(Capacity::REFERENCE);
        let hash_key = |hasher: &mut _| {
            wanted.hash(hasher);
            key_words().for_each(|word| word.hash(hasher));
            layouts().for_each(|layout| (layout.shape(), layout.axes()).hash(hasher));
        };
        let serves = |(key, _): &(Key, _)| key.serves(planned_words, words, arrays, capacity);
        let may_skip = may_skip && !plans.is_empty() && (!*rounds || program.nest.speculative.is_empty());
        let estimate = may_skip.then(|| estimator.estimate(words, |array| arrays[array.0].as_ref().shape())).flatten();
        let unplanned_below = |accesses: u64| {
            let iterations = estimate.filter(|estimate| estimate.work < accesses)?.iterations;
            Some(if *rounds { Course::OneChunk(program.clone(), iterations) } else { Course::Original })
        };
        let mut tiny = unplanned_below(MIN_PLANNED_ACCESSES);
        *tiny_launches = (*tiny_launches + u32::from(tiny.is_some())) % TINY_LAUNCHES_PER_PLAN;
        if let Some(course) = tiny.take_if(|_| *tiny_launches != 0) {
            return Ok(course);
        }

        let (_, prepared) = match plans.find(hash_key, serves) {
            Ok(known) => known,
            Err(vacancy)
                if let Some(course) = unplanned_below(MIN_PARALLEL_ACCESSES).filter(|_| !vacancy.is_free()) =>
            {
                return Ok(course);
            }
            Err(vacancy) => {
                let key = Key { words: key_words().collect(), layouts: layouts().copied().collect(), capacity: wanted };
                let prepared = prepare(program, estimator, kernels, words, &key);
                prepared.iter().zip(name).for_each(|(prepared, name)| insight::inform(|| describe(name, prepared)));
                vacancy.fill((key, prepared))
            }
        };
        // A tiny launch only leaves its plan for the next, so that a refusal cannot change how it rounds.
        tiny.map_or_else(|| prepared.clone().map(Course::Planned), Ok)
    }
}

/// Whether a launch that could go without this plan takes it. A tiny one that may fail is to fail as it does without.
#[inline]
fn is_worth_using(prepared: &Prepared) -> bool {
    prepared.host_work >= MIN_PLANNED_ACCESSES || !prepared.may_fail_on_host() && prepared.plan.premises.is_empty()
}

#[cold]
fn prepare(
    program: &Arc<Program>,
    estimator: &Estimator,
    kernels: &mut Table<Arc<Kernel>, MAX_KERNELS>,
    words: &[u64],
    Key { layouts, capacity, .. }: &Key,
) -> Result<Arc<Prepared>, Refusal> {
    let axes: Vec<Axes> = layouts.iter().map(Layout::axes).collect();
    let shapes: Vec<&[usize]> = layouts.iter().map(Layout::shape).collect();
    let cached = |variant: &Variant, schedule: &dyn Fn() -> Kernel| {
        let found = kernels.find(|hasher| variant.hash(hasher), |kernel| kernel.variant() == variant);
        let kernel = found.unwrap_or_else(|vacancy| {
            let kernel = schedule();
            insight::dump(|| (kernel.entry(), kernel.ir(), kernel.ptx()));
            vacancy.fill(Arc::new(kernel))
        });
        kernel.clone()
    };
    pipeline::prepare(program, estimator, words, (&shapes, &axes), *capacity, cached).map(Arc::new)
}

fn describe(name: NestName, prepared: &Prepared) -> String {
    match prepared.plan.is_idle() {
        true => format!("{name} has nothing to do"),
        false => format!("{name}\n  {}", explain(prepared).join("\n  ")),
    }
}
