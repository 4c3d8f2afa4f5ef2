//! Bitwise operations as sums: `a | b` is `a + b - (a & b)`, and `a ^ b` is `a + b - 2 * (a & b)`.

use super::Encoder;
use super::terms::Term;
use crate::analysis::Interval;
use crate::analysis::solver::Constraint;
use crate::ir::Op;

/// The most runs of ones that a mask may have. Each run takes two unknowns.
const MAX_RUNS: u32 = 4;

impl Term {
    /// The bits that may be set in the term, in two's complement.
    fn possible_bits(&self) -> i128 {
        let Interval { low, high } = self.range;
        let below_top = if low < 0 { -1 } else { i128::MAX.unbounded_shr(high.leading_zeros() - 1) };
        let numbers = self.sum.terms.iter().fold(self.sum.constant, |all, (_, factor)| all | factor);
        let above_bottom = (-1_i128).unbounded_shl(numbers.trailing_zeros());
        self.as_constant().unwrap_or(below_top & above_bottom & !self.clear_bits)
    }
}

impl Encoder<'_> {
    /// The term for `a & b`, `a | b` or `a ^ b`, as `op` says.
    pub(super) fn bitwise(&mut self, op: Op, a: Term, b: Term) -> Option<Term> {
        let common = match (a.as_constant(), b.as_constant()) {
            _ if a.possible_bits() & b.possible_bits() == 0 => Term::constant(0),
            (_, Some(mask)) => self.masked(&a, mask)?,
            (Some(mask), _) => self.masked(&b, mask)?,
            // The lowest bit of `a ^ b` does not depend on `a & b`, so that needs no parity.
            _ if op == Op::Xor => self.common_bits(&a, &b)?,
            _ => self.common_bits(&a, &b).and_then(|common| self.with_parity(common, [&a, &b]))?,
        };
        if op == Op::And {
            return Some(common);
        }
        let result = self.add_scaled(&self.add_scaled(&a, 1, &b)?, if op == Op::Or { -1 } else { -2 }, &common)?;
        Some(with_bits(result, a.possible_bits() | b.possible_bits()))
    }

    /// `term & mask`. The bits under each run of ones in the mask are the difference of two remainders.
    pub(super) fn masked(&mut self, term: &Term, mask: i128) -> Option<Term> {
        if mask < 0 {
            let dropped = self.masked(term, !mask)?;
            return Some(with_bits(self.add_scaled(term, -1, &dropped)?, term.possible_bits() & mask));
        }
        let mut edges = Some(mask ^ (mask << 1)).filter(|edges| edges.count_ones() <= 2 * MAX_RUNS)?;
        let (mut kept, mut sign) = (Term::constant(0), -1);
        while edges != 0 {
            let rest = self.remainder(term, 1 << edges.trailing_zeros())?;
            (kept, sign, edges) = (self.add_scaled(&kept, sign, &rest)?, -sign, edges & (edges - 1));
        }
        Some(with_bits(kept, term.possible_bits() & mask))
    }

    /// An unknown for `a & b`, where both vary. Its bounds are exact if each operand has one bit.
    fn common_bits(&mut self, a: &Term, b: &Term) -> Option<Term> {
        let (bits, either) = (a.possible_bits() & b.possible_bits(), a.possible_bits() | b.possible_bits());
        if either < 0 {
            let reach = 2 * a.range.hull(b.range).magnitude();
            return Some(self.unknown(Interval { low: -reach, high: reach }));
        }
        let (common, total) = (self.unknown(Interval { low: 0, high: bits }), a.sum.add_scaled(1, &b.sum)?);
        self.definitions.extend([a, b].map(|operand| Constraint::ordered(&common.sum, 0, &operand.sum)));
        self.definitions.push(Constraint::ordered(&total, -either, &common.sum));
        Some(common)
    }

    /// Ties the lowest bit of `common`, which is `a & b`, to those of `a` and `b`.
    /// A test such as `(i | j) & 1` needs that.
    fn with_parity(&mut self, common: Term, [a, b]: [&Term; 2]) -> Option<Term> {
        let [own, a, b] = [&common, a, b].map(|term| self.remainder(term, 2));
        let both = self.common_bits(&a?, &b?)?;
        self.definitions.push(Constraint::equal(&own?.sum, &both.sum));
        Some(common)
    }
}

/// The term, where it is known to have no other bits than these.
fn with_bits(term: Term, bits: i128) -> Term {
    let term = Term { clear_bits: !bits, ..term };
    if bits < 0 { term } else { term.within(Interval { low: 0, high: bits }) }
}
