//! Removes the unknowns from inequalities one at a time, by pairing each lower bound of one with each upper bound.
//!
//! What remains is the real shadow. Where a factor is not 1, it may have integer points that no integer solution
//! projects to. The dark shadow has none of those, and any solution outside it is close to one of the bounds.

use std::collections::BTreeSet;

use super::{Care, Constraint, Solver, Sum, System, Unknown};

/// With a larger factor, there are too many distances from a bound to try each.
const MAX_TRIED_FACTOR: i128 = 32;
/// With more pairs of bounds than this, a shadow keeps only those that real numbers need.
const FEW_PAIRS: usize = 64;
/// With more pairs of bounds than this, the solver gives up and says that they may hold.
const MAX_PAIRS: usize = 600;

/// A sum that is not negative.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Bound {
    pub(super) sum: Sum,
    /// A bit for each of the original bounds that this one was combined from.
    sources: u128,
}

impl From<Sum> for Bound {
    fn from(sum: Sum) -> Bound {
        Bound { sum, sources: 0 }
    }
}

/// How an unknown appears in the bounds. In each pair, the lower bounds come first.
#[derive(Clone, Copy, Default)]
struct Usage {
    counts: [usize; 2],
    largest_factors: [i128; 2],
}

impl Usage {
    /// Whether the real shadow is the dark one.
    fn is_exact(&self) -> bool {
        self.largest_factors.iter().any(|factor| *factor <= 1)
    }

    fn pairs(&self) -> usize {
        self.counts[0] * self.counts[1]
    }

    /// Unknowns with large factors are left for last, where rounding tells the most about them.
    fn cost(&self) -> (bool, i128, usize) {
        let factor = if self.is_exact() { 0 } else { self.largest_factors[0].max(self.largest_factors[1]) };
        (self.pairs() > FEW_PAIRS, factor, self.pairs())
    }
}

impl System {
    /// Drops the bounds that others imply, and notes the equations that two opposite ones make. False if two clash.
    pub(super) fn tidy_bounds(&mut self) -> bool {
        let bounds = &mut self.bounds;
        bounds.iter_mut().for_each(|bound| _ = bound.sum.reduce());
        bounds.sort();
        bounds.dedup_by(|weaker, stronger| weaker.sum.terms == stronger.sum.terms);
        let mut limits = vec![[None; 2]; count_unknowns(bounds)];
        for Bound { sum, .. } in bounds.iter() {
            if let [(unknown, factor)] = sum.terms[..] {
                limits[unknown][usize::from(factor < 0)] = Some(-factor * sum.constant);
            }
            let negated = || sum.terms.iter().map(|(unknown, factor)| (*unknown, -factor));
            if sum.terms.first().is_some_and(|(_, factor)| *factor > 0)
                && let Ok(opposite) = bounds.binary_search_by(|other| other.sum.terms.iter().copied().cmp(negated()))
            {
                match sum.constant + bounds[opposite].sum.constant {
                    ..0 => return false,
                    0 => self.zeros.push(sum.clone()),
                    _ => {}
                }
            }
        }
        let extreme = |sum: &Sum, is_highest: bool| {
            sum.terms.iter().try_fold(sum.constant, |total, (unknown, factor)| {
                total.checked_add(factor.checked_mul(limits[*unknown][usize::from((*factor > 0) == is_highest)]?)?)
            })
        };
        bounds.retain(|Bound { sum, .. }| sum.terms.len() == 1 || extreme(sum, false).is_none_or(|lowest| lowest < 0));
        bounds.iter().all(|bound| extreme(&bound.sum, true).is_none_or(|highest| highest >= 0))
    }

    /// Removes the unknowns that no choice has, where that loses nothing and leaves no more bounds.
    ///
    /// Otherwise each branch of the search would remove them again.
    pub(super) fn drop_bystanders(&mut self) {
        let mut chosen = BTreeSet::new();
        self.choices.iter().flatten().for_each(|option| option.list_unknowns(&mut chosen));
        let is_bystander = |unknown: Unknown, usage: &Usage| {
            !chosen.contains(&unknown) && usage.is_exact() && usage.pairs() <= usage.counts[0] + usage.counts[1]
        };
        while let Some((unknown, _)) = easiest_unknown(&self.bounds, is_bystander) {
            let own: Vec<Bound> = self.bounds.extract_if(.., |bound| bound.sum.factor(unknown) != 0).collect();
            let sums = shadow(&own, unknown, false, u32::MAX).into_iter();
            self.bounds.extend(sums.filter(|Bound { sum, .. }| !sum.terms.is_empty() || sum.constant < 0));
            self.bounds.iter_mut().for_each(|bound| _ = bound.sum.reduce());
        }
    }
}

fn count_unknowns(bounds: &[Bound]) -> usize {
    bounds.iter().filter_map(|bound| bound.sum.terms.last()).map(|(unknown, _)| unknown + 1).max().unwrap_or(0)
}

fn easiest_unknown(bounds: &[Bound], is_wanted: impl Fn(Unknown, &Usage) -> bool) -> Option<(Unknown, Usage)> {
    let mut usages = vec![Usage::default(); count_unknowns(bounds)];
    for (unknown, factor) in bounds.iter().flat_map(|bound| &bound.sum.terms) {
        let (usage, side) = (&mut usages[*unknown], usize::from(*factor < 0));
        usage.counts[side] += 1;
        usage.largest_factors[side] = usage.largest_factors[side].max(factor.abs());
    }
    let present = usages.into_iter().enumerate().filter(|(_, usage)| usage.counts != [0; 2]);
    present.filter(|(unknown, usage)| is_wanted(*unknown, usage)).min_by_key(|(_, usage)| usage.cost())
}

/// What the `bounds`, which all have `unknown`, say of the other unknowns. A result that would be combined from more
/// than `most_sources` bounds is left out.
fn shadow(bounds: &[Bound], unknown: Unknown, is_dark: bool, most_sources: u32) -> Vec<Bound> {
    let side = |sign: i128| {
        let factors = bounds.iter().map(|bound| (bound, sign * bound.sum.factor(unknown)));
        Vec::from_iter(factors.filter(|(_, factor)| *factor > 0))
    };
    let combined = |(lower, a): (&Bound, i128), (upper, b): (&Bound, i128)| {
        let sources = Some(lower.sources | upper.sources).filter(|sources| sources.count_ones() <= most_sources)?;
        let sum =
            if b == 1 { lower.sum.add_scaled(a, &upper.sum) } else { lower.sum.times(b)?.add_scaled(a, &upper.sum) }?;
        Some(Bound { sum: if is_dark { sum.plus(-(a - 1).checked_mul(b - 1)?)? } else { sum }, sources })
    };
    let uppers = side(-1);
    side(1).into_iter().flat_map(|lower| uppers.iter().filter_map(move |upper| combined(lower, *upper))).collect()
}

impl Solver {
    /// False only if no integers satisfy all the `bounds`.
    pub(super) fn bounds_may_hold(&mut self, mut bounds: Vec<Bound>) -> bool {
        (0..).zip(&mut bounds).for_each(|(position, bound)| bound.sources = 1_u128.rotate_left(position));
        // By Chernikov's rule, each unknown that is removed lets a bound that matters have one more source.
        let mut most_sources = 1;
        while let Some((unknown, usage)) = easiest_unknown(&bounds, |_, _| true) {
            if usage.pairs() > MAX_PAIRS || !self.spend(bounds.len() + usage.pairs()) {
                return true;
            }
            let own: Vec<Bound> = bounds.extract_if(.., |bound| bound.sum.factor(unknown) != 0).collect();
            if usage.pairs() == 0 {
                continue;
            }
            if !usage.is_exact() && self.care == Care::Exact {
                return self.may_hold_inexactly(&own, &bounds, unknown, usage);
            }
            most_sources += 1;
            bounds.extend(shadow(
                &own,
                unknown,
                false,
                if usage.pairs() > FEW_PAIRS { most_sources } else { u32::MAX },
            ));
            let mut system = System { bounds, ..System::default() };
            if !system.tidy_bounds() {
                return false;
            }
            if !system.zeros.is_empty() {
                return self.may_hold(system, Constraint::TRUE);
            }
            bounds = system.bounds;
        }
        true
    }

    /// Like `bounds_may_hold`, for an unknown whose real and dark shadows differ. `own` are the bounds that have it.
    fn may_hold_inexactly(&mut self, own: &[Bound], others: &[Bound], unknown: Unknown, usage: Usage) -> bool {
        let system = |more: &[Bound]| System { bounds: [others, more].concat(), ..System::default() };
        let cast = |is_dark: bool| system(&shadow(own, unknown, is_dark, u32::MAX));
        let side = usize::from(usage.largest_factors[1] < usage.largest_factors[0]);
        if usage.largest_factors[side] > MAX_TRIED_FACTOR {
            return self.may_hold(cast(false), Constraint::TRUE);
        }
        if self.may_hold(cast(true), Constraint::TRUE) {
            return true;
        }
        self.with(Care::Rough, |this| this.may_hold(cast(false), Constraint::TRUE))
            && own.iter().filter(|bound| usize::from(bound.sum.factor(unknown) < 0) == side).any(
                |Bound { sum, .. }| {
                    let factor = sum.factor(unknown).abs();
                    (0..factor - factor / usage.largest_factors[1 - side]).any(|distance| {
                        let touches = Constraint::equal(sum, &Sum::constant(distance));
                        !self.spend(own.len() + others.len()) || self.may_hold(system(own), touches)
                    })
                },
            )
    }
}
