//! Proves one pair of accesses independent where the quick proof cannot, by giving all that is known to the solver.
//!
//! Each access has its own copy of the nest's integers. The constraint is that both run, in different iterations, with
//! equal indices. With a launch's numbers, a remainder, a mask or a choice is linear, so no spelling is special.

mod bits;
mod functions;
mod terms;
mod values;

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::sync::{Mutex, PoisonError};

pub(super) use functions::MAX_OFFSET;

use self::functions::Functions;
use self::terms::Term;
use super::solver::{Constraint, Sum};
use super::{Access, Interval, Known, Ranges};
use crate::ir::{ArrayId, Value};

/// Past this many values and conditions, the rest count as unknown.
const MAX_STEPS: usize = 500;

/// What one proof is about: two sites, the levels, and the arrays that are taken never to fall.
type Question = ([Value; 2], Vec<Value>, Vec<ArrayId>);

/// The pairs that some launch has proved independent.
/// When a second launch asks, the entry records whether the proof holds for any sizes.
///
/// Each step of a Gaussian elimination has a plan of its own, and only the first two of those need a proof.
#[derive(Debug, Default)]
pub(crate) struct LastingProofs(Mutex<HashMap<Question, Option<bool>>>);

impl Ranges<'_> {
    /// Whether the two accesses touch one element only in iterations that agree on all of `levels`.
    pub(super) fn exactly_independent(&self, levels: &[Value], pair: [&Access; 2]) -> bool {
        let proves = |ranges: &Ranges| !ranges.may_happen(levels, pair, Encoder::meeting);
        let in_any_launch = || proves(&Ranges::new(self.program, None).assuming(self.rising.clone()));
        let mut proofs = self.program.lasting_proofs.0.lock().unwrap_or_else(PoisonError::into_inner);
        match proofs.entry((pair.map(|access| access.site), levels.to_vec(), self.rising.clone())) {
            Entry::Occupied(known) => *known.into_mut().get_or_insert_with(in_any_launch) || proves(self),
            Entry::Vacant(new) => proves(self).then(|| new.insert(None)).is_some(),
        }
    }

    /// Whether the two accesses may both run, in iterations that differ in one of `levels`.
    pub(super) fn may_both_run(&self, levels: &[Value], pair: [&Access; 2]) -> bool {
        self.may_happen(levels, pair, |_, _| Constraint::TRUE)
    }

    /// Whether the two accesses may both run in iterations that differ in one of `levels`, while `event` holds.
    fn may_happen<'a>(
        &'a self,
        levels: &'a [Value],
        pair: [&Access; 2],
        event: fn(&mut Encoder<'a>, [&Access; 2]) -> Constraint,
    ) -> bool {
        let [Some(first), Some(second)] = pair.map(|access| self.known_at(access.site)) else { return false };
        let granted = self.program.granted(levels, [&pair[..1], &pair[1..]], true);
        // The innermost level is the likeliest to fail.
        (0..levels.len()).rev().filter(|depth| !granted.contains(&levels[*depth])).any(|depth| {
            let mut encoder = Encoder::new(self, [first, second], &levels[..depth]);
            let (apart, event) = (encoder.apart(levels[depth], pair), event(&mut encoder, pair));
            let paths = [0, 1].map(|side| encoder.path([self.program.summary.context_ids[pair[side].site.0], 0], side));
            Constraint::All([vec![apart], encoder.laws(), encoder.definitions, vec![event], paths.into()].concat())
                .may_hold()
        })
    }
}

/// Which of the two accesses a value is computed for.
type Side = usize;

/// Turns the values of a nest into sums of unknowns.
///
/// A value may come from a branch that did not run. So its definition must have a solution whatever its operands are,
/// and nothing that holds only where it is computed may be used.
struct Encoder<'a> {
    ranges: &'a Ranges<'a>,
    /// What holds at each access.
    known: [&'a Known; 2],
    /// The levels whose variables are the same at both accesses.
    shared: &'a [Value],
    /// The range of each unknown.
    unknowns: Vec<Interval>,
    /// The term of each value, by its first twin and its side. One that is the same on both sides is under side 0.
    terms: HashMap<(Value, Side), Term>,
    /// The quotients by dividend and divisor, so that `k / m` and `k % m` have one unknown between them.
    quotients: BTreeMap<(Sum, i128), Term>,
    functions: Functions,
    /// What ties each unknown to those that it is computed from.
    definitions: Vec<Constraint>,
    steps_left: usize,
}

impl<'a> Encoder<'a> {
    fn new(ranges: &'a Ranges<'a>, known: [&'a Known; 2], shared: &'a [Value]) -> Encoder<'a> {
        let (unknowns, terms, quotients, functions, definitions) = Default::default();
        Encoder { ranges, known, shared, unknowns, terms, quotients, functions, definitions, steps_left: MAX_STEPS }
    }

    /// Says that the accesses are in different iterations of `level`. It is always true of an access that comes
    /// before the level, as every iteration repeats that.
    fn apart(&mut self, level: Value, pair: [&Access; 2]) -> Constraint {
        if !pair.iter().all(|access| self.ranges.program.summary.context(access.site).loops.contains(&level)) {
            return Constraint::TRUE;
        }
        let [first, second] = [0, 1].map(|side| self.exact(level, side).sum);
        if pair[0].site == pair[1].site {
            Constraint::ordered(&first, 1, &second)
        } else {
            Constraint::unequal(&first, &second)
        }
    }

    /// The constraint that the two accesses have the same indices.
    fn meeting(&mut self, [first, second]: [&Access; 2]) -> Constraint {
        let equation = |(a, b): (&Value, &Value)| {
            let size = 1 << self.ranges.program.nest.ty(*a).bits();
            let (a, b) = (self.congruent(*a, 0), self.congruent(*b, 1));
            let difference = self.add_scaled(&a, -1, &b)?;
            let may_wrap = difference.range.magnitude() >= size;
            Some(if may_wrap {
                Constraint::Zero(self.remainder(&difference, size)?.sum)
            } else {
                self.vanishes(difference.sum)
            })
        };
        Constraint::All(first.indices.iter().zip(&second.indices).filter_map(equation).collect())
    }

    /// The constraint that all conditions and loop bounds hold from the `inner` context out to the `outer` one.
    fn path(&mut self, [inner, outer]: [usize; 2], side: Side) -> Constraint {
        let (summary, mut constraints) = (&self.ranges.program.summary, Vec::new());
        for context in summary.contexts_between(inner, outer) {
            let Some(steps_left) = self.steps_left.checked_sub(1) else { break };
            self.steps_left = steps_left;
            constraints.push(match (context.condition, context.sides) {
                (Some((condition, truth)), _) => self.holds(condition, truth, side),
                (_, Some(ends)) => Constraint::Any(ends.map(|end| self.path([end, context.parent], side)).into()),
                _ => Constraint::All(
                    context.facts.iter().map(|it| self.compare(it.relation, [it.left, it.right], side)).collect(),
                ),
            });
        }
        Constraint::All(constraints)
    }
}
