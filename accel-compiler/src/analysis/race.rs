//! Finds, at compile time, the conflicts that no sizes or scalars could plausibly rule out.
//!
//! This only decides what is an error. What passes here is still proved at each launch.

use std::cell::OnceCell;
use std::collections::BTreeSet;

use super::{Access, Causes, Context, Pairs, Program, Ranges, Remedy, Witness, only};
use crate::ir::{Inst, Stmt, Value, walk};

/// A guess that only picks the PTX to embed is worth this many trials.
const HASTY_TRIALS: usize = 2;
/// A race is certain once it is seen in this many trials, or in all that have both accesses.
const WITNESSES: usize = 3;

/// Two accesses that different iterations may make to one element.
#[derive(Debug, PartialEq)]
pub struct Race {
    /// The [number](crate::ir::Site::number) of the store's site.
    pub write: usize,
    /// The number of the other site: a load, another store, or the same store.
    pub other: usize,
    /// Why the two accesses race.
    pub cause: Cause,
    /// What stands in the way of a proof, unless the accesses have been seen to meet.
    pub unproved: Option<Unproved>,
    /// The changes that would remove the race.
    pub remedies: Vec<Remedy>,
}

/// Why two accesses race.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cause {
    /// One access is atomic, and the other is not the same kind of update.
    MixedAtomic,
    /// The other access reads what the store writes.
    Reads,
    /// The other access writes the same element.
    Writes,
}

/// Why two accesses that may never meet cannot be proved apart.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unproved {
    /// An index, or a bound of the loop that it counts with, is read from an array.
    Data,
    /// An index, or a bound of its loop, depends on a variable that an inner loop changes.
    Variable,
    /// Whether an access runs depends on an array, or on a variable that a loop changes.
    Condition,
    /// The arithmetic is beyond the analysis.
    Arithmetic,
}

impl Program {
    /// Why the outermost loop cannot run in parallel: the first reason for each array that has one.
    pub fn races(&self) -> Vec<Race> {
        let (ranges, levels, mut racing) = (self.before_launch(), &self.levels[..1], Vec::new());
        let next = || {
            let matter = |access: &Access| !racing.contains(&access.array);
            let (pair, unproved) = match self.first_hopeless(&ranges, levels, matter) {
                Some(pair) => (pair, (!self.is_seen_in_trials(pair)).then(|| self.obstacle_to_proof(pair))),
                None => (self.first_certain(&ranges, matter)?, None),
            };
            racing.push(pair[0].array);
            Some(self.race(&ranges, pair, unproved))
        };
        std::iter::from_fn(next).collect()
    }

    fn race<'a>(&'a self, ranges: &Ranges<'a>, pair: [&'a Access; 2], unproved: Option<Unproved>) -> Race {
        let cause = match pair[1].writes {
            _ if pair.iter().any(|access| access.atomic.is_some()) => Cause::MixedAtomic,
            false => Cause::Reads,
            true => Cause::Writes,
        };
        let [write, other] = pair.map(|access| self.nest.origins[&access.site].number);
        Race { write, other, cause, unproved, remedies: self.remedies(ranges, pair, unproved.is_none()) }
    }

    /// Whether the array of this name is written, and even a very long launch gives each iteration elements of its own.
    pub fn shares_out(&self, name: &str) -> bool {
        let (scalars, levels) = (self.long_trial(), &self.levels[..1]);
        let ranges = Ranges::new(self, Some(&scalars));
        let is_named = |access: &Access| {
            let rest = self.nest.arrays[access.array.0].name.strip_prefix(name);
            rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        };
        let are_apart = |pairs: Pairs| {
            only(pairs, is_named).is_none_or(|[stores, others]| ranges.independent(levels, [&stores, &others]))
        };
        self.summary.accesses.iter().any(|access| access.writes && is_named(access))
            && ranges.first_conflict(are_apart).is_none()
    }

    /// How many levels some launch may run in parallel; 0 if the outermost cannot.
    pub fn possible_depth(&self) -> usize {
        self.depth_by(usize::MAX)
    }

    /// Like `possible_depth`, but from only a few trials.
    pub(crate) fn likely_depth(&self) -> usize {
        self.depth_by(HASTY_TRIALS)
    }

    fn depth_by(&self, trials: usize) -> usize {
        let ranges = self.before_launch();
        let may_run =
            |levels| ranges.first_conflict(|pairs| self.may_be_safe(&ranges, levels, pairs, trials)).is_none();
        (1..=self.levels.len()).take_while(|depth| may_run(&self.levels[..*depth])).count()
    }

    /// What is known of every launch, if its arrays of offsets never fall.
    fn before_launch(&self) -> Ranges<'_> {
        Ranges::new(self, None).assuming(self.possible_offsets())
    }

    /// Of the accesses that `matter`, the first pair that no launch is likely to be proved for.
    pub(super) fn first_hopeless<'a>(
        &'a self,
        ranges: &Ranges<'a>,
        levels: &[Value],
        matter: impl Fn(&Access) -> bool,
    ) -> Option<[&'a Access; 2]> {
        ranges.first_conflict(|pairs| {
            only(pairs, &matter)
                .is_none_or(|[stores, others]| self.may_be_safe(ranges, levels, [&stores, &others], usize::MAX))
        })
    }

    /// Whether some sizes, or something that a sketch lacks, could keep each pair apart. `trials` is the most to make.
    fn may_be_safe(&self, ranges: &Ranges, levels: &[Value], pairs: Pairs, trials: usize) -> bool {
        self.looks_safe(ranges, levels, pairs)
            || matches!(pairs, [&[store], &[other]] if {
                ranges.exactly_independent(levels, [store, other]) || self.passes_a_trial(levels, [store, other], trials)
            })
    }

    /// Like `may_be_safe`, but with no trial and no exact proof.
    pub(crate) fn looks_safe(&self, ranges: &Ranges, levels: &[Value], pairs: Pairs) -> bool {
        let is_open = |index: &Value| self.causes[index.0].unknown || self.follows_total(*index);
        let is_known = |access: &Access| !access.indices.iter().any(is_open);
        let Some([stores, others]) = only(pairs, is_known) else { return true };
        let pairs = [&stores[..], &others];
        let given = self.granted(levels, pairs, true);
        levels.iter().all(|level| given.contains(level) || self.may_separate(*level, pairs))
            || ranges.plainly_independent(levels, pairs)
    }

    fn passes_a_trial(&self, levels: &[Value], pair: [&Access; 2], most: usize) -> bool {
        let mut launches = self.launches_with(levels, pair, most).peekable();
        self.selectors(pair).any(|causes| causes.unknown)
            || launches.peek().is_none()
            || launches.any(|(_, ranges)| ranges.independent(levels, [&pair[..1], &pair[1..]]))
    }

    /// Of the first `most` trials, those in which both accesses may run in different iterations.
    fn launches_with(
        &self,
        levels: &[Value],
        pair: [&Access; 2],
        most: usize,
    ) -> impl Iterator<Item = (Vec<u64>, Ranges<'_>)> {
        // A short loop keeps `a[i]` from `a[i + 8]`, but that excuses nothing. So small sizes are tried only if an
        // index or a condition is less plain, and may be meant for them.
        let is_plain = |index: &Value| self.form(*index).terms.keys().all(|atom| self.is_plain_loop(*atom));
        let may_be_small = !pair.iter().flat_map(|access| &access.indices).all(is_plain)
            || self.selectors(pair).any(|causes| causes.is_computed() && !causes.loops.is_empty());
        let launches = self.trials(may_be_small).into_iter().take(most).map(|scalars| {
            let ranges = Ranges::new(self, Some(&scalars)).assuming(self.possible_offsets());
            (scalars, ranges)
        });
        launches.filter(move |(_, ranges)| ranges.may_both_run(levels, pair))
    }

    /// The causes of what decides in which iterations the accesses run: conditions, and the bounds of inner loops.
    fn selectors(&self, pair: [&Access; 2]) -> impl Iterator<Item = &Causes> {
        let (summary, mut values) = (&self.summary, Vec::new());
        let mut branches = BTreeSet::new();
        walk(&self.nest.body, &mut |stmt| branches.extend(if let Stmt::If(on, ..) = stmt { Some(*on) } else { None }));
        for access in pair {
            // The contexts of a branch that may jump are all those from its parent to its join.
            let joined = |context: &Context| context.sides.map_or(0..0, |[_, last]| context.parent + 1..last + 1);
            let contexts = summary.contexts_around(access.site);
            let contexts = contexts.flat_map(|context| summary.contexts[joined(context)].iter().chain([context]));
            let conditions = contexts.filter_map(|context| Some(context.condition?.0));
            values.extend(conditions.filter(|condition| branches.contains(condition)));
            let inner_loops = summary.context(access.site).loops.iter().skip(1).map(|index| &summary.loops[index]);
            values.extend(inner_loops.flat_map(|header| [header.start, header.end]));
        }
        values.into_iter().map(|value| &self.causes[value.0])
    }

    fn is_seen_in_trials(&self, pair: [&Access; 2]) -> bool {
        let mut launches = self.launches_with(&self.levels[..1], pair, usize::MAX).take(WITNESSES);
        launches.all(|(scalars, _)| Witness::new(self, Some(&scalars)).saw_meeting(pair))
    }

    /// Of the accesses that `matter`, the first pair that meets in every launch, as constants alone decide it.
    fn first_certain<'a>(&'a self, ranges: &Ranges<'a>, matter: impl Fn(&Access) -> bool) -> Option<[&'a Access; 2]> {
        let (root, witness) = (self.nest.root(), OnceCell::new());
        ranges.number(root.start).and(ranges.number(root.end))?;
        let is_unseen = |pair: [&Access; 2]| !witness.get_or_init(|| Witness::new(self, None)).saw_meeting(pair);
        ranges.first_conflict(|pairs| {
            !matter(pairs[0][0])
                || ranges.independent(&self.levels[..1], pairs)
                || matches!(pairs, [&[a], &[b]] if is_unseen([a, b]))
        })
    }

    fn obstacle_to_proof(&self, pair: [&Access; 2]) -> Unproved {
        let mut indices = pair.iter().flat_map(|access| &access.indices).copied().collect::<Vec<_>>();
        let loops = indices.iter().flat_map(|index| &self.causes[index.0].loops);
        let bounds = loops.map(|index| &self.summary.loops[index]).flat_map(|header| [header.start, header.end]);
        indices.extend(bounds.collect::<Vec<_>>());
        let sources = self.nest.closure(indices, |_| true);
        let has = |is_source: fn(&Inst) -> bool| sources.iter().any(|value| is_source(self.nest.inst(*value)));
        match () {
            _ if has(|inst| matches!(inst, Inst::Read(_))) => Unproved::Variable,
            _ if has(|inst| inst.access().is_some()) => Unproved::Data,
            _ if self.selectors(pair).any(|causes| !causes.is_computed()) => Unproved::Condition,
            _ => Unproved::Arithmetic,
        }
    }
}
