//! What one launch of a nest does, given its scalars and the shapes of its arrays.

mod checks;
mod estimate;
mod footprint;
#[cfg(test)]
mod tests;

pub use estimate::{Estimate, Estimator};
pub use footprint::Footprint;

use crate::analysis::{Affine, Context, Known, Place, Program, Ranges};
use crate::ir::{ArrayId, Inst, Op, Value};
use crate::refusal::Refusal;

/// The iterations of a parallel loop.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Level {
    /// The first value of its variable, if that is the same throughout the launch.
    pub start: i128,
    /// The most that one run of it has; never 0.
    pub count: u64,
}

/// A launch whose iterations are independent.
#[derive(Debug)]
pub struct Plan {
    /// The loops that run in parallel, outermost first. Empty if the launch has no effect.
    pub levels: Vec<Level>,
    /// The array on which the iterations of the next level depend on each other, if they do.
    pub(crate) carried: Option<ArrayId>,
    /// The instructions that may fail, in order.
    pub checks: Vec<Value>,
    /// The remainders of numbers that are at most one period out of range, as in a periodic index. In order.
    pub(crate) periodic: Vec<Value>,
    /// One for each array.
    pub footprints: Vec<Footprint>,
    /// About how long the launch takes, counted in accesses.
    pub work: u64,
    /// For each place of the formula, its index on each axis. Absent if the formula cannot serve.
    pub(crate) places: Option<Vec<Vec<Affine>>>,
    /// Whether the formula loads from outside an array, where a condition then discards the value.
    pub(crate) reads_beyond: bool,
}

/// Stands in for the trip count of a loop that depends on data.
const ASSUMED_TRIPS: u64 = 16;

impl Plan {
    /// Runs the launch guards. Only the [planned](Program::planned_words) scalars matter.
    pub fn new(program: &Program, scalars: &[u64], shapes: &[&[usize]]) -> Result<Plan, Refusal> {
        let ranges = Ranges::new(program, Some(scalars));
        let checks = ranges.checks(shapes)?;
        let has_effect = |(value, inst): (Value, &Inst)| {
            matches!(inst, Inst::Store(..) | Inst::Reduce(..)) && ranges.known_at(value).is_some()
        };
        let idle = checks.is_empty() && !program.nest.values().any(has_effect);
        let (levels, carried) = if idle { (Vec::new(), None) } else { ranges.parallel_levels(shapes)? };
        let footprint =
            |(array, shape): (usize, &&[usize])| Footprint::new(&ranges, ArrayId(array), shape, !checks.is_empty());
        let is_whole = checks.is_empty() && levels.len() == program.levels.len();
        let (places, reads_beyond) = is_whole.then(|| ranges.places(shapes)).flatten().unzip();
        Ok(Plan {
            footprints: shapes.iter().enumerate().map(footprint).collect(),
            periodic: ranges.periodic(),
            work: ranges.work(),
            places,
            reads_beyond: reads_beyond == Some(true),
            levels,
            carried,
            checks,
        })
    }
}

impl Ranges<'_> {
    /// As many levels as are independent, and the array on which one more would not be.
    fn parallel_levels(&self, shapes: &[&[usize]]) -> Result<(Vec<Level>, Option<ArrayId>), Refusal> {
        let largest = shapes.iter().map(|shape| shape.iter().product::<usize>()).max().unwrap_or(0);
        let level = |index: &Value| {
            let header = &self.program.summary.loops[index];
            let start = self.bounds(header.start, self.known_at(*index)?);
            // Where the bounds vary, a larger count only shows that little is known of them.
            let most = if header.is_uniform { i64::MAX.into() } else { largest as i128 };
            let count = Some(self.trips(header)).filter(|count| (1..=most).contains(count))?;
            (!header.is_uniform || start.low == start.high).then_some(Level { start: start.low, count: count as u64 })
        };
        let mut levels: Vec<Level> = self.program.levels.iter().map_while(level).collect();
        let mut carried = None;
        while !levels.is_empty() {
            match self.first_conflict(|pairs| self.independent(&self.program.levels[..levels.len()], pairs)) {
                Some([store, _]) => carried = Some(store.array),
                None => return Ok((levels, carried)),
            }
            levels.pop();
        }
        Err(carried.map_or(Refusal::Uncountable, Refusal::Dependent))
    }

    /// A formula touches its places in every iteration, whatever the conditions around the accesses.
    ///
    /// Also says whether a load leaves its array as the loops go on. No other access may be out of range.
    fn places(&self, shapes: &[&[usize]]) -> Option<(Vec<Vec<Affine>>, bool)> {
        let (program, formula, anywhere) = (self.program, self.program.formula.as_ref()?, Known::default());
        let mut reads_beyond = false;
        let forms = |(id, place): (usize, &Place)| {
            let is_stored = formula.stores.binary_search_by_key(&id, |(stored, _)| *stored).is_ok();
            let index = |(index, extent)| {
                let form = self.evaluate(index, &anywhere)?;
                let is_beyond = anywhere.span(&form, self).map(|span| span.low < 0 || span.high >= extent as i128)?;
                reads_beyond |= is_beyond;
                (!is_beyond || !(is_stored || form.steps.is_empty())).then_some(form)
            };
            place.indices.iter().zip(shapes[place.array.0].iter().copied()).map(index).collect()
        };
        let places: Vec<Vec<Affine>> = formula.places.iter().enumerate().map(forms).collect::<Option<_>>()?;
        let conflict = self.first_conflict(|pairs| self.independent_everywhere(&program.levels, pairs));
        conflict.is_none().then_some((places, reads_beyond))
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
