//! Chooses, from a launch's sizes, what its kernel is specialised for.

use super::log::Reporting;
use super::padding::{MAX_PADDING_BYTES, padded_bytes};
use super::private::{self, PrivateArray};
use super::staged::{self, Staged, Staging};
use super::{Axes, Capacity, ENOUGH_THREADS, product, scan, space, thread, tile};
use crate::analysis::Program;
use crate::decline::Decline;
use crate::ir::{Array, ArrayId, Nest, Value};
use crate::plan::{Doubt, Plan, Trips};

/// A loop before a level is cheap to repeat in each of its threads if it has at most this many steps.
const MAX_REPEATED_STEPS: u64 = 16;

/// Only a launch of this many accesses can repay a kernel for its own sizes.
const MIN_SPECIALISED_WORK: u64 = 1 << 20;
/// The greatest extent, and the greatest stride in bytes, of a compact array.
const MAX_COMPACT: usize = 1 << 30;
/// A kernel may have an array's pitch as a constant if its rows have at most this many bytes.
const MAX_SHORT_PITCH: usize = 64;

/// The schedule of a kernel, with what the sizes decide of it.
#[derive(Clone, Debug, PartialEq, Hash)]
pub(super) enum Choice {
    Thread,
    Tiles,
    /// A product, with the side of a thread's tile.
    Product(usize),
    Staged(Staging),
    Private(Vec<PrivateArray>),
    /// A scan, with the number of iterations of a run that each thread takes.
    Scan(usize),
}

/// Which form of its nest a kernel runs.
#[derive(Clone, Debug, PartialEq, Hash)]
pub(crate) enum Form {
    Written,
    Interchanged,
    Widened,
    Folded,
    Lifted,
    Forwarded,
    /// The inner loops are unrolled. It holds the first value and the number of steps of each.
    Unrolled(Vec<(i128, u64)>),
}

/// What a kernel is specialised for, besides its types.
#[derive(Clone, Debug, PartialEq, Hash)]
pub struct Variant {
    pub(crate) form: Form,
    /// If the kernel runs a part of its nest: how many levels the parts have in common, and the part's number.
    pub(crate) part: Option<[usize; 2]>,
    /// How many levels are spread over the grid.
    pub(super) depth: usize,
    pub(super) checks: Vec<Value>,
    doubts: Vec<Doubt>,
    pub(super) periodic: Vec<Value>,
    /// For each array, the axis along which its elements are adjacent.
    pub(super) inner_axes: Vec<Option<usize>>,
    /// Whether every extent and every stride is far below 2^31.
    pub(super) is_compact: bool,
    /// For each 2D array with short rows, the bytes from one row to the next, which the kernel has built in.
    pub(super) short_pitches: Vec<Option<i64>>,
    /// The loops whose bounds are built in.
    pub(super) fixed_loops: Vec<(Value, Trips)>,
    /// Whether the inner loops are all long, and so worth more code.
    pub(super) has_long_loops: bool,
    /// Whether the inner loops all take one step at a time, so that the kernel compiles quickly.
    pub(super) is_rolled: bool,
    pub(super) choice: Choice,
    pub(super) reporting: Reporting,
}

/// A long loop before a level, which each thread of that level would run for itself.
#[derive(Clone, Copy)]
struct RepeatedLoop {
    index: Value,
    /// The number of levels around the loop.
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

/// Whether an array's extents and strides are all within `MAX_COMPACT`.
/// The order of the outer axes is unknown, so the largest stride is taken to span all of them but the shortest.
fn is_compact(array: &Array, shape: &[usize], axes: &Axes) -> bool {
    let mut outer = shape.to_vec();
    let row = axes.inner.map_or(1, |axis| outer.remove(axis));
    outer.sort_unstable();
    let pitch = row.saturating_mul(array.element.bytes() * array.parts).saturating_add(MAX_PADDING_BYTES);
    let stride = outer.iter().skip(1).fold(pitch, |bytes, extent| bytes.saturating_mul(*extent));
    shape.iter().all(|extent| *extent <= MAX_COMPACT) && (outer.is_empty() || stride <= MAX_COMPACT)
}

fn short_pitch(array: &Array, shape: &[usize], axes: &Axes) -> Option<i64> {
    let columns = shape[axes.inner.filter(|_| array.rank == 2 && axes.repeated == 0)?];
    let bytes = columns.checked_mul(array.element.bytes() * array.parts)?;
    (1..=MAX_SHORT_PITCH).contains(&bytes).then(|| padded_bytes(bytes, true) as i64)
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
        capacity: Capacity,
    ) -> (Variant, Vec<PassedOver>) {
        let arrays = || program.nest.arrays.iter().zip(shapes).zip(axes);
        let is_compact = arrays().all(|((array, shape), axes)| is_compact(array, shape, axes));
        let mut variant = Variant::by_threads(program, plan, axes.iter().map(|axes| axes.inner).collect(), is_compact);
        let mut passed_over = Vec::new();
        variant.choose(program, plan, shapes, capacity, &mut passed_over);
        match variant.choice {
            Choice::Tiles => variant.periodic.clear(),
            Choice::Thread if plan.work >= MIN_SPECIALISED_WORK && program.summary.loops.len() > variant.depth => {
                variant.fixed_loops = thread::fixed_loops(program, plan, variant.depth);
                variant.has_long_loops = thread::has_long_loops(program, plan, variant.depth);
                variant.short_pitches =
                    arrays().map(|((array, shape), axes)| short_pitch(array, shape, axes)).collect();
            }
            _ => {}
        }
        (variant, passed_over)
    }

    fn by_threads(program: &Program, plan: &Plan, inner_axes: Vec<Option<usize>>, is_compact: bool) -> Variant {
        Variant {
            form: Form::Written,
            part: None,
            depth: plan.levels.len(),
            checks: plan.checks.clone(),
            doubts: plan.doubts.clone(),
            periodic: plan.periodic.clone(),
            short_pitches: vec![None; inner_axes.len()],
            inner_axes,
            is_compact,
            fixed_loops: Vec::new(),
            has_long_loops: false,
            is_rolled: false,
            choice: Choice::Thread,
            reporting: Reporting::new(program, &plan.checks),
        }
    }

    fn choose(
        &mut self,
        program: &Program,
        plan: &Plan,
        shapes: &[&[usize]],
        capacity: Capacity,
        passed_over: &mut Vec<PassedOver>,
    ) {
        let mut accept = |offer: &'static str, outcome: Result<Choice, Decline>| {
            outcome.map_err(|decline| passed_over.push((offer, decline))).ok()
        };
        self.depth = self.depth.min(program.levels_around_prints());
        if program.counting.is_some() || !program.nest.selections.is_empty() || program.nest.prints() {
            // The count of a ragged level is a guess, and so gives its iterations no position in the serial order.
            self.depth = program.levels[..self.depth].iter().take_while(|it| !program.ragged.contains_key(it)).count();
        }
        if program.counting.is_some() {
            return self.choose_scan(program, plan, capacity);
        }
        let is_rigid = program.nest.is_rigid();
        let has_atomics = program.summary.accesses.iter().any(|access| access.atomic.is_some());
        if has_atomics
            && !is_rigid
            && let Some(choice) = accept("private copies", private::choose(program, plan, shapes).map(Choice::Private))
        {
            self.choice = choice;
            return;
        }
        if program.summary.loops.len() == self.depth {
            self.choice = accept("tiles", tile::serves(plan).map(|()| Choice::Tiles)).unwrap_or(Choice::Thread);
            return;
        }
        let repeated = RepeatedLoop::first(program, plan).filter(|repeated| repeated.depth < self.depth);
        if self.depth > 1
            && !is_rigid
            && repeated.is_none()
            && let Some(choice) = accept(
                "tiles",
                product::choose(program, plan, self, &space::order(program, self), capacity).map(Choice::Product),
            )
        {
            self.choice = choice;
            return;
        }
        let outer = Variant { depth: repeated.map_or(self.depth, |repeated| repeated.depth), ..self.clone() };
        if !is_rigid
            && let Some(choice) = accept(
                "sharing of inner loops",
                staged::choose(program, plan, &outer, shapes, capacity).map(Choice::Staged),
            )
        {
            *self = Variant { choice, ..outer };
        } else if let Some(RepeatedLoop { index, depth, steps }) = repeated
            && plan.iterations(depth).saturating_mul(steps) >= capacity.scaled(ENOUGH_THREADS)
        {
            passed_over.push(("threads for its last loop", Decline::at(index, "has a loop that each would repeat")));
            self.depth = depth;
        }
    }

    fn choose_scan(&mut self, program: &Program, plan: &Plan, capacity: Capacity) {
        self.depth = RepeatedLoop::first(program, plan).map_or(self.depth, |repeated| repeated.depth.min(self.depth));
        for access in scan::unguarded_loads(program, &plan.checks) {
            let (array, _) = program.nest.inst(access).access().expect("it is a load");
            self.doubts.extend((0..program.nest.arrays[array.0].rank).map(|axis| (access, axis)));
            self.checks.push(access);
        }
        self.doubts.sort();
        self.checks.sort();
        self.choice = Choice::Scan(scan::choose(program, plan, self, capacity));
    }

    /// The variant that most launches need, if the nest can run in parallel at all.
    pub(crate) fn likely(program: &Program) -> Option<Variant> {
        let (depth, (checks, doubts)) = (program.likely_depth(), program.likely_checks());
        let allows_tiles = program.is_affine() && checks.is_empty() && depth == program.levels.len();
        let choice = if allows_tiles { Choice::Tiles } else { Choice::Thread };
        let inner_axes = program.nest.arrays.iter().map(|array| Some(array.rank - 1)).collect();
        let ((periodic, fixed_loops), short_pitches) = (Default::default(), vec![None; program.nest.arrays.len()]);
        let variant = Variant {
            form: Form::Written,
            part: None,
            depth,
            reporting: Reporting::new(program, &checks),
            checks,
            doubts,
            periodic,
            inner_axes,
            is_compact: true,
            short_pitches,
            fixed_loops,
            has_long_loops: false,
            is_rolled: false,
            choice,
        };
        (depth > 0 && program.counting.is_none() && !program.nest.prints()).then_some(variant)
    }

    /// The variant with the least code for the same launch.
    /// `program` and `plan` are those of the nest as it was written.
    pub(super) fn plain(&self, program: &Program, plan: &Plan) -> Variant {
        let depth = RepeatedLoop::first(program, plan).map_or(plan.levels.len(), |repeated| repeated.depth);
        Variant {
            depth,
            is_rolled: true,
            ..Variant::by_threads(program, plan, self.inner_axes.clone(), self.is_compact)
        }
    }

    /// The variant that finds the first failure of a launch of this one. `None` if such a launch logs it by itself.
    pub(crate) fn replay(&self, program: &Program, plan: &Plan) -> Option<Variant> {
        let plain = self.plain(program, plan);
        (plain.reporting == Reporting::Claim).then_some(Variant { reporting: Reporting::Replay, ..plain })
    }

    /// Whether the variant's kernel writes a [`Log`](super::Log).
    pub(super) fn logs(&self) -> bool {
        self.reporting != Reporting::Claim
    }

    pub(crate) fn is_product(&self) -> bool {
        matches!(self.choice, Choice::Product(_))
    }

    /// Whether a thread runs each iteration of at most `depth` levels.
    pub(crate) fn is_by_threads(&self, depth: usize) -> bool {
        self.choice == Choice::Thread && self.depth <= depth
    }

    /// Whether a block shares out a loop whose folds need no order.
    pub(crate) fn folds_in_any_order(&self, program: &Program) -> bool {
        matches!(&self.choice, Choice::Staged(staging) if Staged::new(program, self, staging).is_ok_and(|it| it.joins()))
    }

    pub(crate) fn has_tiles(&self) -> bool {
        self.choice == Choice::Tiles
    }

    pub(super) fn is_checked(&self, site: Value) -> bool {
        self.checks.binary_search(&site).is_ok()
    }

    pub(super) fn is_in_doubt(&self, site: Value, axis: usize) -> bool {
        self.doubts.binary_search(&(site, axis)).is_ok()
    }

    /// Which of an access's indices picks among adjacent scalars: that of the inner axis, or of a cell's parts.
    pub(super) fn column_axis(&self, nest: &Nest, array: ArrayId) -> Option<usize> {
        if nest.arrays[array.0].parts > 1 { Some(nest.arrays[array.0].rank) } else { self.inner_axes[array.0] }
    }
}
