//! Sums with their ranges, and the operations on them that need new unknowns: divisions and choices.

use std::collections::BTreeSet;

use super::Encoder;
use crate::analysis::Interval;
use crate::analysis::solver::{Constraint, Sum};
use crate::ir::Type;

/// A quotient with at most this many values is tried with each, which keeps a long period out of the factors.
const MAX_LAPS: i128 = 3;
/// Cutting an index with more strides than this would make too many cases.
const MAX_STRIDES: usize = 4;

/// An integer of one of the two iterations.
#[derive(Clone, Debug)]
pub(super) struct Term {
    pub(super) sum: Sum,
    /// The values that the sum may take. The range is never empty.
    pub(super) range: Interval,
    /// Bits that are never set in the term, besides those that its sum and its range rule out.
    pub(super) clear_bits: i128,
}

impl Term {
    pub(super) fn constant(value: i128) -> Term {
        Term { sum: Sum::constant(value), range: Interval::point(value), clear_bits: 0 }
    }

    pub(super) fn as_constant(&self) -> Option<i128> {
        self.sum.terms.is_empty().then_some(self.sum.constant)
    }

    /// The same term, where it is known to stay within `range` too.
    pub(super) fn within(self, range: Interval) -> Term {
        Term { range: Some(self.range.meet(range)).filter(|both| !both.is_empty()).unwrap_or(range), ..self }
    }
}

impl Encoder<'_> {
    /// A new unknown in this range.
    pub(super) fn unknown(&mut self, range: Interval) -> Term {
        if range.low == range.high {
            return Term::constant(range.low);
        }
        let term = Term { sum: Sum::of(self.unknowns.len()), range, clear_bits: 0 };
        self.unknowns.push(range);
        self.definitions.push(between(&term.sum, range));
        term
    }

    /// `a + factor * b`.
    pub(super) fn add_scaled(&self, a: &Term, factor: i128, b: &Term) -> Option<Term> {
        let sum = a.sum.add_scaled(factor, &b.sum)?;
        let term = Term { range: self.span(&sum)?, sum, clear_bits: 0 };
        Some(term.within(a.range.add_scaled(factor, b.range)?))
    }

    pub(super) fn times(&self, term: &Term, factor: i128) -> Option<Term> {
        self.add_scaled(&Term::constant(0), factor, term)
    }

    pub(super) fn plus(&self, term: &Term, constant: i128) -> Option<Term> {
        self.add_scaled(term, 1, &Term::constant(constant))
    }

    /// The quotient by a positive divisor, rounded down.
    pub(super) fn quotient(&mut self, dividend: &Term, divisor: i128) -> Option<Term> {
        let [low, high] = [dividend.range.low, dividend.range.high].map(|end| end.div_euclid(divisor));
        if low == high {
            return Some(Term::constant(low));
        }
        let Sum { terms, constant } = &dividend.sum;
        if terms.iter().all(|(_, factor)| factor % divisor == 0) {
            let terms = terms.iter().map(|(unknown, factor)| (*unknown, factor / divisor)).collect();
            let sum = Sum { terms, constant: constant.div_euclid(divisor) };
            return Some(Term { sum, range: Interval { low, high }, clear_bits: 0 });
        }
        let key = (dividend.sum.clone(), divisor);
        if let Some(known) = self.quotients.get(&key) {
            return Some(known.clone());
        }
        let quotient = self.unknown(Interval { low, high });
        let rest = dividend.sum.add_scaled(-divisor, &quotient.sum)?;
        self.definitions.push(between(&rest, Interval { low: 0, high: divisor - 1 }));
        if high - low < MAX_LAPS && divisor > 2 {
            let laps = (low..=high).map(|lap| Constraint::equal(&quotient.sum, &Sum::constant(lap)));
            self.definitions.push(Constraint::Any(laps.collect()));
        }
        self.quotients.insert(key, quotient.clone());
        Some(quotient)
    }

    /// The remainder by a positive divisor. It is never negative.
    pub(super) fn remainder(&mut self, dividend: &Term, divisor: i128) -> Option<Term> {
        let quotient = self.quotient(dividend, divisor)?;
        Some(self.add_scaled(dividend, -divisor, &quotient)?.within(Interval { low: 0, high: divisor - 1 }))
    }

    /// The term brought into the range of a type, as wrapping arithmetic does.
    pub(super) fn wrapped(&mut self, term: Term, ty: Type) -> Option<Term> {
        let Interval { low, high } = Interval::of(ty);
        if term.range.within(ty).is_some() {
            return Some(term);
        }
        let rest = self.remainder(&self.plus(&term, -low)?, high - low + 1)?;
        self.plus(&rest, low)
    }

    /// The constraint that a sum is 0. A flat index is cut into its axes first, while its strides still show.
    pub(super) fn vanishes(&self, sum: Sum) -> Constraint {
        let by_stride = |stride: i128| {
            let coarse = sum.terms.iter().copied().filter(|(_, factor)| factor % stride == 0);
            let coarse = Sum { terms: coarse.collect(), constant: 0 };
            let fine = sum.add_scaled(-1, &coarse).filter(|fine| !fine.terms.is_empty())?;
            let span = self.span(&fine)?;
            let carries = -(-span.low).div_euclid(stride)..=span.high.div_euclid(stride);
            let case = |carry: i128| {
                let parts = [fine.plus(-carry * stride)?, coarse.plus(carry * stride)?];
                Some(Constraint::All(parts.map(|part| self.vanishes(part)).into()))
            };
            (carries.end() - carries.start() < MAX_LAPS)
                .then(|| carries.map(case).collect::<Option<_>>())?
                .map(Constraint::Any)
        };
        let strides = BTreeSet::from_iter(sum.terms.iter().map(|(_, factor)| factor.abs()).filter(|it| *it > 2));
        let is_flat = strides.len() <= MAX_STRIDES;
        strides.into_iter().filter(|_| is_flat).find_map(by_stride).unwrap_or(Constraint::Zero(sum))
    }

    /// The term of the case whose constraint holds. One of the constraints always does.
    pub(super) fn choose(&mut self, cases: [(Constraint, Term); 2]) -> Term {
        let chosen = self.unknown(cases[0].1.range.hull(cases[1].1.range));
        let cases = cases
            .map(|(constraint, term)| Constraint::All(vec![constraint, Constraint::equal(&chosen.sum, &term.sum)]));
        self.definitions.push(Constraint::Any(cases.into()));
        chosen
    }

    /// A term that is `negative` where `test` is below 0, and `otherwise` elsewhere.
    pub(super) fn by_sign(&mut self, test: &Term, [negative, otherwise]: [Term; 2]) -> Term {
        let zero = Sum::default();
        match test.range {
            Interval { high: ..0, .. } => negative,
            Interval { low: 0.., .. } => otherwise,
            _ => self.choose([
                (Constraint::ordered(&zero, 0, &test.sum), otherwise),
                (Constraint::ordered(&test.sum, 1, &zero), negative),
            ]),
        }
    }

    pub(super) fn min(&mut self, a: Term, b: Term) -> Option<Term> {
        let range = Interval { low: a.range.low.min(b.range.low), high: a.range.high.min(b.range.high) };
        Some(self.by_sign(&self.add_scaled(&a, -1, &b)?, [a, b]).within(range))
    }

    pub(super) fn max(&mut self, a: Term, b: Term) -> Option<Term> {
        let range = Interval { low: a.range.low.max(b.range.low), high: a.range.high.max(b.range.high) };
        Some(self.by_sign(&self.add_scaled(&a, -1, &b)?, [b, a]).within(range))
    }

    pub(super) fn magnitude(&mut self, term: Term) -> Option<Term> {
        let range = Interval { low: 0, high: term.range.magnitude() };
        Some(self.by_sign(&term, [self.times(&term, -1)?, term.clone()]).within(range))
    }
}

fn between(sum: &Sum, range: Interval) -> Constraint {
    let [low, high] = [range.low, range.high].map(Sum::constant);
    Constraint::All(vec![Constraint::ordered(&low, 0, sum), Constraint::ordered(sum, 0, &high)])
}
