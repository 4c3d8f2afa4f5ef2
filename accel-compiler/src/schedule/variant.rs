//! Chooses, from a launch's sizes, what its kernel is specialised for.

use super::private::{self, PrivateArray};
use super::staged::{self, Staging};
use super::{Axes, ENOUGH_THREADS, product, space, thread, tile};
use crate::analysis::Program;
use crate::decline::Decline;
use crate::ir::{ArrayId, Nest, Value};
use crate::plan::{Plan, Trips};

/// A loop before a level is cheap to repeat in each of its threads if it has at most this many steps.
const MAX_REPEATED_STEPS: u64 = 16;

/// The schedule of a kernel, with what the sizes decide of it.
#[derive(Clone, Debug, PartialEq, Hash)]
pub(super) enum Choice {
    Thread,
    Tiles,
    /// The side of a thread's tile.
    Product(usize),
    Staged(Staging),
    Private(Vec<PrivateArray>),
}

/// What a kernel is specialised for, besides its types.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Variant {
    /// Which form of the nest it runs: 0 is that which was written.
    pub(crate) form: usize,
    /// How many levels are spread over the grid.
    pub(super) depth: usize,
    pub(super) checks: Vec<Value>,
    pub(super) periodic: Vec<Value>,
    /// For each array, the axis along which its elements are adjacent.
    pub(super) inner_axes: Vec<Option<usize>>,
    /// The loops whose bounds are built in.
    pub(super) fixed_loops: Vec<(Value, Trips)>,
    pub(super) choice: Choice,
}

/// A long loop before a level, which each thread of that level would run for itself.
#[derive(Clone, Copy)]
struct RepeatedLoop {
    index: Value,
    /// The number of levels around it.
    depth: usize,
    steps: u64,
}

impl RepeatedLoop {
    fn first(program: &Program, plan: &Plan) -> Option<RepeatedLoop> {
        let levels = &program.levels[..plan.levels.len()];
        let before_last = program.summary.loops.range(..levels.last()?).map(|(index, _)| *index);
        before_last.filter(|index| !levels.contains(index)).find_map(|index| {
            let steps = plan.trips[&index].most.unwrap_or(MAX_REPEATED_STEPS + 1);
            let depth = levels.partition_point(|level| *level < index);
            (steps > MAX_REPEATED_STEPS).then_some(RepeatedLoop { index, depth, steps })
        })
    }
}

/// A schedule that could serve a nest of this kind and does not serve the launch: what it offers, and why not.
pub(crate) type PassedOver = (&'static str, Decline);

impl Variant {
    /// The variant that serves a plan best, and the schedules that declined.
    pub(crate) fn new(
        program: &Program,
        plan: &Plan,
        shapes: &[&[usize]],
        axes: &[Axes],
    ) -> (Variant, Vec<PassedOver>) {
        let mut variant = Variant {
            form: 0,
            depth: plan.levels.len(),
            checks: plan.checks.clone(),
            periodic: plan.periodic.clone(),
            inner_axes: axes.iter().map(|axes| axes.inner).collect(),
            fixed_loops: Vec::new(),
            choice: Choice::Thread,
        };
        let mut passed_over = Vec::new();
        variant.choose(program, plan, shapes, &mut passed_over);
        match variant.choice {
            Choice::Tiles => variant.periodic.clear(),
            Choice::Thread => variant.fixed_loops = thread::fixed_loops(program, plan, variant.depth),
            _ => {}
        }
        (variant, passed_over)
    }

    fn choose(&mut self, program: &Program, plan: &Plan, shapes: &[&[usize]], passed_over: &mut Vec<PassedOver>) {
        let mut accept = |offer: &'static str, outcome: Result<Choice, Decline>| {
            outcome.map_err(|decline| passed_over.push((offer, decline))).ok()
        };
        let has_atomics = program.summary.accesses.iter().any(|access| access.atomic.is_some());
        if has_atomics
            && let Some(choice) = accept("private copies", private::choose(program, plan, shapes).map(Choice::Private))
        {
            self.choice = choice;
            return;
        }
        if program.summary.loops.len() == self.depth {
            self.choice = accept("tiles", tile::serves(plan).map(|()| Choice::Tiles)).unwrap_or(Choice::Thread);
            return;
        }
        let repeated = RepeatedLoop::first(program, plan);
        if self.depth > 1
            && repeated.is_none()
            && let Some(choice) =
                accept("tiles", product::choose(program, plan, self, &space::order(program, self)).map(Choice::Product))
        {
            self.choice = choice;
            return;
        }
        let outer = Variant { depth: repeated.map_or(self.depth, |repeated| repeated.depth), ..self.clone() };
        if let Some(choice) =
            accept("sharing of inner loops", staged::choose(program, plan, &outer).map(Choice::Staged))
        {
            *self = Variant { choice, ..outer };
        } else if let Some(RepeatedLoop { index, depth, steps }) = repeated
            && plan.iterations(depth).saturating_mul(steps) >= ENOUGH_THREADS
        {
            passed_over.push(("threads for its last loop", Decline::at(index, "has a loop that each would repeat")));
            self.depth = depth;
        }
    }

    /// The variant that most launches need, if the nest can run in parallel at all.
    pub(crate) fn likely(program: &Program) -> Option<Variant> {
        let (depth, checks) = (program.likely_depth(), program.likely_checks());
        let allows_tiles = program.is_affine() && checks.is_empty() && depth == program.levels.len();
        let choice = if allows_tiles { Choice::Tiles } else { Choice::Thread };
        let inner_axes = program.nest.arrays.iter().map(|array| Some(array.rank - 1)).collect();
        let (periodic, fixed_loops) = Default::default();
        (depth > 0).then_some(Variant { form: 0, depth, checks, periodic, inner_axes, fixed_loops, choice })
    }

    pub(crate) fn is_product(&self) -> bool {
        matches!(self.choice, Choice::Product(_))
    }

    pub(super) fn is_checked(&self, site: Value) -> bool {
        self.checks.binary_search(&site).is_ok()
    }

    /// Which of an access's indices picks among adjacent scalars: that of the inner axis, or of a cell's parts.
    pub(super) fn column_axis(&self, nest: &Nest, array: ArrayId) -> Option<usize> {
        if nest.arrays[array.0].parts > 1 { Some(nest.arrays[array.0].rank) } else { self.inner_axes[array.0] }
    }
}
