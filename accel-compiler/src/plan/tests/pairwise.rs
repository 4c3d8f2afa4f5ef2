//! Compares the search for conflicts, which judges groups of accesses, with judging each pair by itself.

use std::cell::Cell;

use crate::analysis::{Access, Pairs, Program, Ranges};

/// Whether one proof served a group of several stores, and whether another such group had to be split.
#[derive(Debug, Default)]
pub(super) struct Groups {
    pub(super) are_proved: Cell<bool>,
    pub(super) are_split: Cell<bool>,
}

/// Compares the two ways for the verdicts at compile time and at a launch, with each number of levels.
pub(super) fn groups_are_judged_as_their_pairs(program: &Program, at_launch: &Ranges) -> Result<Groups, String> {
    let (groups, at_compile_time) = (Groups::default(), Ranges::new(program, None));
    for depth in 1..=program.levels.len() {
        let levels = &program.levels[..depth];
        groups.compare(&at_compile_time, |pairs| program.looks_safe(&at_compile_time, levels, pairs))?;
        groups.compare(at_launch, |pairs| at_launch.plainly_independent(levels, pairs))?;
    }
    groups.compare(at_launch, |pairs| at_launch.independent_everywhere(&program.levels, pairs))?;
    Ok(groups)
}

impl Groups {
    fn compare(&self, ranges: &Ranges, are_safe: impl Fn(Pairs) -> bool) -> Result<(), String> {
        let judge = |pairs: Pairs| {
            let verdict = are_safe(pairs);
            if pairs[0].iter().filter(|store| ranges.known_at(store.site).is_some()).count() > 1 {
                if verdict { &self.are_proved } else { &self.are_split }.set(true);
            }
            verdict
        };
        let by_groups = ranges.first_conflict(judge);
        let by_pairs =
            each_pair(&ranges.program.summary.accesses).find(|[store, other]| !are_safe([&[store], &[other]]));
        // The search forms no group of a few accesses, and those are the most varied.
        if let Some([store, _]) = by_pairs {
            let others: Vec<_> =
                ranges.program.summary.accesses.iter().filter(|other| other.array == store.array).collect();
            let stores: Vec<_> = others.iter().copied().filter(|other| other.writes).collect();
            if are_safe([&stores, &others]) {
                return Err(format!("{} has a conflict, but is safe in a group", store.site));
            }
        }
        match [by_groups, by_pairs].map(|conflict| conflict.map(|pair| pair.map(|access| access.site))) {
            [found, expected] if found == expected => Ok(()),
            [found, expected] => Err(format!("the first conflict is {expected:?}, but the search finds {found:?}")),
        }
    }
}

fn each_pair(accesses: &[Access]) -> impl Iterator<Item = [&Access; 2]> {
    let all = accesses.iter().flat_map(move |store| accesses.iter().map(move |other| [store, other]));
    all.filter(|[store, other]| {
        let commutes = store.atomic.is_some() && store.atomic == other.atomic;
        store.writes && other.array == store.array && !commutes && (!other.writes || other.site >= store.site)
    })
}
