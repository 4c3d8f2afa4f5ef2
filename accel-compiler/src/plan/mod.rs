//! What one launch of a nest does, given its scalars and the shapes of its arrays. The host path relies on it
//! too, so it knows nothing of any device.

mod bands;
mod checks;
mod columns;
mod course;
mod estimate;
mod footprint;
mod maps;
mod premise;
mod split;
#[cfg(test)]
mod tests;

use std::collections::BTreeMap;

pub use bands::{Band, Bands, Span};
pub(crate) use checks::Doubt;
pub use columns::{ColumnBand, Columns, MAX_UNCUT_COLUMNS};
pub use estimate::{Estimate, Estimator};
pub use footprint::Footprint;
pub use premise::Premise;

pub(crate) use course::{Course, Detour};
pub(crate) use maps::BoundMaps;

use crate::analysis::{Access, Context, Counted, Pairs, Program, Ranges, only};
use crate::decline::Decline;
use crate::ir::{ArrayId, Inst, Op, Type, Value};
use crate::refusal::Refusal;

/// The iterations of a parallel loop.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Level {
    /// The first value of the loop's variable. If that varies within the launch, this is a lower bound on it.
    pub start: i128,
    /// The most iterations that one run of the loop has, or a guess if an array holds its end. It is never 0.
    pub count: u64,
}

/// A launch whose iterations are independent, if its premises hold.
#[derive(Debug)]
pub struct Plan {
    /// The loops that run in parallel, outermost first. Empty if the launch has no effect.
    pub levels: Vec<Level>,
    /// What must be checked of the data before the launch runs in parallel.
    pub premises: Vec<Premise>,
    /// Why the next of the program's levels runs in order, if there is one.
    pub(crate) obstacle: Option<Obstacle>,
    /// The instructions that may fail, in order.
    pub checks: Vec<Value>,
    /// The indices by which the accesses among the `checks` may fail, in order.
    pub(crate) doubts: Vec<Doubt>,
    /// The remainders whose dividends are at most one period out of range, as in a periodic index. They are sorted.
    pub(crate) periodic: Vec<Value>,
    /// What the launch reads and writes of each array.
    pub footprints: Vec<Footprint>,
    /// About how long the launch takes, counted in accesses.
    pub work: u64,
    /// Like `work`, but at least the largest array's size if a loop's bounds depend on data.
    /// Even a few sparse rows may cover that array.
    pub(crate) possible_work: u64,
    /// What is known of each loop that is not the outermost, by its variable.
    pub(crate) trips: BTreeMap<Value, Trips>,
    /// The inner loops that use an array at other indices than they store to, and whose steps are independent anyway.
    pub(crate) independent_loops: Vec<Value>,
    /// The most bytes that each [`Inst::Scratch`] takes, in order.
    pub(crate) scratch: Vec<u64>,
    /// The formula's maps in this launch, or why the formula cannot serve it.
    pub(crate) maps: Result<BoundMaps, Decline>,
}

/// The iterations of an inner loop in one launch.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub(crate) struct Trips {
    /// The most iterations that one run of the loop has, unless that depends on data.
    pub(crate) most: Option<u64>,
    /// The first value of the loop's variable, if every run has the same bounds.
    pub(crate) start: Option<i128>,
}

/// What keeps a level from running in parallel in one launch.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Obstacle {
    /// Two of the level's iterations may use one element of this array.
    Dependent(ArrayId),
    Empty,
    /// Too little is known of the level's bounds to count threads for it.
    Unbounded,
}

/// Stands in for the trip count of a loop that depends on data.
const ASSUMED_TRIPS: u64 = 16;
/// An array may be mostly padding.
/// So a ragged level's guessed count is cut once the levels together have about this many iterations.
const MAX_GUESSED_ITERATIONS: u64 = 1 << 19;
const MIN_GUESSED_COUNT: u64 = 32;

impl Plan {
    /// Runs the launch guards. Only the [planned](Program::planned_words) scalars matter.
    pub(crate) fn new(program: &Program, scalars: &[u64], shapes: &[&[usize]]) -> Result<Plan, Refusal> {
        let ranges = Ranges::new(program, Some(scalars)).with_shapes(shapes);
        match Plan::within(&ranges, shapes) {
            Err(refusal @ Refusal::Dependent(_)) => {
                Plan::within(&ranges.with_premises(least_depth(program), scalars).ok_or(refusal)?, shapes)
            }
            outcome => outcome,
        }
    }

    fn within(ranges: &Ranges, shapes: &[&[usize]]) -> Result<Plan, Refusal> {
        let program = ranges.program;
        let (checks, doubts) = ranges.checks(shapes)?;
        let has_effect = |(value, inst): (Value, &Inst)| {
            matches!(inst, Inst::Store(..) | Inst::Reduce(..) | Inst::Print(..)) && ranges.known_at(value).is_some()
        };
        let idle = checks.is_empty() && !program.nest.values().any(has_effect);
        let (levels, obstacle) = if idle { (Vec::new(), None) } else { ranges.parallel_levels(shapes)? };
        let footprint =
            |(array, shape): (usize, &&[usize])| Footprint::new(ranges, ArrayId(array), shape, !checks.is_empty());
        let footprints: Vec<Footprint> = shapes.iter().enumerate().map(footprint).collect();
        let premise = |(&array, &limit): (&ArrayId, &i128)| {
            Some(Premise { array, indices: footprints[array.0].needed?.range(0), limit: limit as i64 })
        };
        let work = ranges.work();
        let follows_data = program.summary.loops.keys().any(|index| !program.causes[index.0].is_computed());
        Ok(Plan {
            premises: ranges.limits.iter().filter_map(premise).collect(),
            footprints,
            periodic: ranges.periodic(),
            work,
            possible_work: if follows_data { work.max(largest_array(shapes)) } else { work },
            trips: if program.summary.loops.len() > 1 { ranges.inner_trips() } else { BTreeMap::new() },
            independent_loops: ranges.independent_loops(levels.len()),
            scratch: ranges.scratch(),
            maps: BoundMaps::new(ranges, shapes, levels.len(), &checks),
            levels,
            obstacle,
            checks,
            doubts,
        })
    }

    /// The iterations of the outermost `depth` levels together.
    pub(crate) fn iterations(&self, depth: usize) -> u64 {
        iterations(&self.levels[..depth])
    }

    /// Whether the plan has no other premises than these.
    pub(crate) fn rests_on(&self, premises: &[Premise]) -> bool {
        self.premises.iter().all(|premise| premises.contains(premise))
    }

    /// Whether the launch has no effect.
    pub fn is_idle(&self) -> bool {
        self.levels.is_empty()
    }

    /// The iterations of the innermost loop, if all the loops of `program` are levels.
    #[inline]
    pub fn innermost_count(&self, program: &Program) -> Option<u64> {
        self.levels.last().filter(|_| self.levels.len() == program.summary.loops.len()).map(|level| level.count)
    }
}

/// How many levels must run in parallel, if any does.
fn least_depth(program: &Program) -> usize {
    program.nest.notes.unordered_levels.max(1)
}

fn iterations(levels: &[Level]) -> u64 {
    levels.iter().fold(1, |all, level| all.saturating_mul(level.count))
}

/// The number of elements in the largest array.
fn largest_array(shapes: &[&[usize]]) -> u64 {
    shapes.iter().map(|shape| shape.iter().product::<usize>() as u64).max().unwrap_or(0)
}

impl Ranges<'_> {
    /// As many levels as are independent, and what stops the next.
    fn parallel_levels(&self, shapes: &[&[usize]]) -> Result<(Vec<Level>, Option<Obstacle>), Refusal> {
        let (mut levels, mut obstacle) = (Vec::new(), None);
        while obstacle.is_none() && levels.len() < self.program.levels.len() {
            match self.next_level(&levels, shapes) {
                Ok(level) => levels.push(level),
                Err(why) => obstacle = Some(why),
            }
        }
        while levels.len() >= least_depth(self.program) {
            match self.first_conflict(|pairs| self.independent(&self.program.levels[..levels.len()], pairs)) {
                Some([store, _]) => obstacle = Some(Obstacle::Dependent(store.array)),
                None => return Ok((levels, obstacle)),
            }
            levels.pop();
        }
        Err(if let Some(Obstacle::Dependent(array)) = obstacle {
            Refusal::Dependent(array)
        } else {
            Refusal::Uncountable
        })
    }

    fn next_level(&self, outer: &[Level], shapes: &[&[usize]]) -> Result<Level, Obstacle> {
        let (program, index) = (self.program, self.program.levels[outer.len()]);
        let header = &program.summary.loops[&index];
        let start = self.bounds(header.start, self.known_at(index).ok_or(Obstacle::Empty)?);
        // Where the bounds vary, a larger count only shows that little is known of them.
        let most = if header.is_uniform { i64::MAX.into() } else { largest_array(shapes).into() };
        match self.trips(header) {
            0 => Err(Obstacle::Empty),
            count
                if !header.is_uniform
                    && let Some(&(array, axis)) = program.ragged.get(&index) =>
            {
                let room = (MAX_GUESSED_ITERATIONS / iterations(outer)).max(MIN_GUESSED_COUNT).next_power_of_two();
                // A level of one iteration may store what is loaded before it, so it must have no spare thread.
                let count = count.min(room.into()) as u64;
                Ok(Level { start: start.low, count: (shapes[array.0][axis] as u64).clamp(1, count) })
            }
            count if count > most || header.is_uniform && start.low != start.high => Err(Obstacle::Unbounded),
            count => Ok(Level { start: start.low, count: count as u64 }),
        }
    }

    fn inner_trips(&self) -> BTreeMap<Value, Trips> {
        let trips = |header: &Counted| {
            let start = self.known_at(header.index).map(|known| self.bounds(header.start, known));
            let is_known = |bound: Value| {
                self.known_at(header.index).map(|known| self.bounds(bound, known)).is_some_and(|it| it.low == it.high)
            };
            let is_computed = self.program.causes[header.index.0].is_computed();
            Trips {
                most: is_computed.then(|| u64::try_from(self.trips(header)).unwrap_or(u64::MAX)),
                start: start
                    .filter(|_| header.is_uniform && is_known(header.start) && is_known(header.end))
                    .map(|it| it.low),
            }
        };
        self.program.summary.loops.iter().skip(1).map(|(index, header)| (*index, trips(header))).collect()
    }

    /// The loops for `Plan::independent_loops`, among those right inside the last of `depth` levels.
    fn independent_loops(&self, depth: usize) -> Vec<Value> {
        // If the author vouches for more levels than run in parallel, that word would be taken for the loop too.
        if depth == 0 || self.program.nest.vouched > depth {
            return Vec::new();
        }
        let (summary, levels) = (&self.program.summary, &self.program.levels[..depth]);
        let is_independent = |index: &Value| {
            let is_inside = |access: &Access| summary.context(access.site).loops.contains(index);
            let inside = || summary.accesses.iter().filter(|access| is_inside(access));
            let loads_elsewhere =
                |store: &Access| inside().any(|it| it.array == store.array && it.indices != store.indices);
            let loops = [levels, &[*index]].concat();
            let are_safe =
                |pairs: Pairs| only(pairs, is_inside).is_none_or(|[a, b]| self.independent(&loops, [&a, &b]));
            inside().any(|access| access.writes && loads_elsewhere(access)) && self.first_conflict(are_safe).is_none()
        };
        let is_candidate = |index: &Value| summary.context(*index).loops == levels;
        summary.loops.keys().copied().filter(is_candidate).filter(is_independent).collect()
    }

    fn scratch(&self) -> Vec<u64> {
        let bytes = |(site, ty, length): (Value, Type, Value)| {
            let most = self.known_at(site).map_or(0, |known| self.bounds(length, known).high.max(0));
            (most as u64).saturating_mul(ty.bytes() as u64)
        };
        self.program.nest.scratch().map(bytes).collect()
    }

    fn periodic(&self) -> Vec<Value> {
        let nest = &self.program.nest;
        let wraps_once = |(site, inst): (Value, &Inst)| {
            let Inst::Op(op @ (Op::Rem | Op::RemEuclid), operands) = inst else { return None };
            let known = self.known_at(site).filter(|_| nest.ty(site).is_integer())?;
            let (number, period) = (self.bounds(operands[0], known), self.bounds(operands[1], known).low);
            let least = if *op == Op::RemEuclid { -period } else { 0 };
            (period > 0 && number.low >= least && number.high < 2 * period).then_some(site)
        };
        nest.values().filter_map(wraps_once).collect()
    }

    fn work(&self) -> u64 {
        let summary = &self.program.summary;
        let trips = |index: &Value| match self.program.causes[index.0].is_computed() {
            true => u64::try_from(self.trips(&summary.loops[index])).unwrap_or(u64::MAX),
            false => ASSUMED_TRIPS,
        };
        let cost = |(_, context): (usize, &Context)| {
            context.loops.iter().map(trips).fold(context.assumed_cost(), u64::saturating_mul)
        };
        let reached =
            summary.contexts.iter().enumerate().filter(|(id, context)| context.cost > 0 && self.is_reached(*id));
        reached.map(cost).fold(0, u64::saturating_add) / Context::ACCESS_COST
    }
}
