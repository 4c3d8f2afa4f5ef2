//! Bounds the work of a launch in a few instructions, where planning it would take longer than running it.

use std::collections::BTreeMap;

use smallvec::SmallVec;

use super::ASSUMED_TRIPS;
use crate::analysis::{Context, Interval, Program};
use crate::ir::{ArrayId, Inst, Op, Scalar, Type, Value};

/// How the range of one integer follows from those before it, which are named by their positions.
#[derive(Debug)]
enum Bound {
    Constant(i128),
    Scalar(Scalar),
    /// Anywhere in the hull of two ranges: a loop's variable, a choice or a cast.
    Between([usize; 2]),
    /// An operation on two ranges, with the type of its first operand.
    Op(Op, Type, [usize; 2]),
    Unknown,
}

/// The positions of a loop's bounds, and whether it includes its end. `None` if the bounds depend on data.
type Loop = Option<([usize; 2], bool)>;

/// The bounds of a nest's loops as a formula of its scalars.
#[derive(Debug)]
pub struct Estimator {
    bounds: Vec<(Bound, Type)>,
    outermost: Loop,
    /// For each set of enclosing loops, the cost of the statements that are in just those, and the loops.
    bodies: Vec<(u64, Vec<Loop>)>,
}

/// What is known of a launch without a plan.
#[derive(Clone, Copy, Debug)]
pub struct Estimate {
    /// The number of the outermost loop's iterations.
    pub iterations: u64,
    /// As [`Plan::work`](super::Plan::work), but coarser.
    pub work: u64,
}

impl Estimator {
    /// An estimator for all launches of a program.
    pub fn new(program: &Program) -> Estimator {
        let Program { nest, summary, .. } = program;
        let mut is_needed = vec![false; nest.insts.len()];
        let is_counted = |index: &Value| program.causes[index.0].is_computed();
        summary.loops.keys().filter(|index| is_counted(index)).for_each(|index| is_needed[index.0] = true);
        let operands = |value: Value| match nest.inst(value) {
            Inst::Index => vec![summary.loops[&value].start, summary.loops[&value].end],
            Inst::Select([_, then, otherwise]) => vec![*then, *otherwise],
            inst @ (Inst::Op(..) | Inst::Cast(_)) if inst.operands().iter().all(|it| nest.ty(*it).is_integer()) => {
                inst.operands()
            }
            _ => Vec::new(),
        };
        for (value, _) in nest.values().rev() {
            if is_needed[value.0] {
                operands(value).iter().for_each(|operand| is_needed[operand.0] = true);
            }
        }

        let (mut bounds, mut positions) = (Vec::new(), BTreeMap::new());
        for (value, inst) in nest.values().filter(|(value, _)| is_needed[value.0]) {
            let operands = operands(value);
            let ends = operands.first().zip(operands.last()).map(|(first, last)| [positions[first], positions[last]]);
            let bound = match (inst, ends) {
                _ if let Some(constant) = nest.constant(value) => Bound::Constant(constant),
                (Inst::Scalar(id), _) => Bound::Scalar(nest.scalars[id.0].clone()),
                (Inst::Op(op, _), Some(ends)) if operands.len() <= 2 => Bound::Op(*op, nest.ty(operands[0]), ends),
                (Inst::Index | Inst::Select(_) | Inst::Cast(_), Some(ends)) => Bound::Between(ends),
                _ => Bound::Unknown,
            };
            positions.insert(value, bounds.len());
            bounds.push((bound, nest.ty(value)));
        }

        let ends = |index: &Value| {
            let header = &summary.loops[index];
            is_counted(index).then(|| ([positions[&header.start], positions[&header.end]], header.inclusive))
        };
        let mut costs: BTreeMap<&[Value], u64> = BTreeMap::new();
        for context in summary.contexts.iter().filter(|context| context.cost > 0) {
            let total = costs.entry(&context.loops).or_default();
            *total = total.saturating_add(context.assumed_cost());
        }
        let bodies = costs.into_iter().map(|(loops, cost)| (cost, loops.iter().map(ends).collect())).collect();
        Estimator { outermost: ends(&nest.root().index), bounds, bodies }
    }

    /// Estimates one launch. `None` if the iterations of the outermost loop cannot be counted.
    #[inline]
    pub fn estimate<'a>(&self, words: &[u64], shape: impl Fn(ArrayId) -> &'a [usize]) -> Option<Estimate> {
        let mut ranges = SmallVec::<[Interval; 16]>::new();
        for (bound, ty) in &self.bounds {
            let range = match bound {
                Bound::Constant(value) => Some(Interval::point(*value)),
                Bound::Scalar(scalar) => Some(Interval::point(ty.wrap(scalar.value(words, &shape).into()))),
                Bound::Between([a, b]) => ranges[*a].hull(ranges[*b]).within(*ty),
                Bound::Op(op, operand, [a, b]) => {
                    Interval::of_operation(*op, *operand, ranges[*a], ranges[*b]).and_then(|range| range.within(*ty))
                }
                Bound::Unknown => None,
            };
            ranges.push(range.unwrap_or_else(|| Interval::of(*ty)));
        }
        let trips = |ends: &Loop| {
            ends.map_or(ASSUMED_TRIPS, |([start, end], inclusive)| {
                (ranges[end].high - ranges[start].low + i128::from(inclusive)).clamp(0, u64::MAX.into()) as u64
            })
        };
        self.outermost.filter(|(ends, _)| ends.iter().all(|end| ranges[*end].low == ranges[*end].high))?;
        let costs = self.bodies.iter().map(|(cost, loops)| loops.iter().map(trips).fold(*cost, u64::saturating_mul));
        let work = costs.fold(0, u64::saturating_add) / Context::ACCESS_COST;
        Some(Estimate { iterations: trips(&self.outermost), work })
    }
}

impl Context {
    /// The context's cost in one iteration of the `for` loops around it, with a guess at the trips of its other loops.
    pub(super) fn assumed_cost(&self) -> u64 {
        self.cost.saturating_mul(ASSUMED_TRIPS.saturating_pow(self.repeats))
    }
}
