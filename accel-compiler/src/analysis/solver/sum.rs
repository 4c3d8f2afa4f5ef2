//! Sums of multiples of unknown integers.

use std::cmp::Ordering;

/// The number of an unknown.
pub(crate) type Unknown = usize;

/// A constant plus a multiple of each unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Sum {
    /// Each unknown with its factor, in the order of the unknowns. No factor is 0.
    pub(crate) terms: Vec<(Unknown, i128)>,
    pub(crate) constant: i128,
}

/// No number in a sum is larger, so that a few of them can be added or negated without a check.
const MAX_MAGNITUDE: u128 = 1 << 120;

impl Sum {
    pub(crate) fn constant(constant: i128) -> Sum {
        Sum { terms: Vec::new(), constant }
    }

    pub(crate) fn of(unknown: Unknown) -> Sum {
        Sum { terms: vec![(unknown, 1)], constant: 0 }
    }

    pub(crate) fn factor(&self, unknown: Unknown) -> i128 {
        self.terms.iter().find(|(own, _)| *own == unknown).map_or(0, |(_, factor)| *factor)
    }

    /// `self + factor * other`. `None` if a number grows too large.
    pub(crate) fn add_scaled(&self, factor: i128, other: &Sum) -> Option<Sum> {
        let add = |own: i128, theirs: i128| {
            own.checked_add(theirs.checked_mul(factor)?).filter(|sum| sum.unsigned_abs() <= MAX_MAGNITUDE)
        };
        let (mut left, mut right) = (self.terms.as_slice(), other.terms.as_slice());
        let mut terms = Vec::with_capacity(left.len() + right.len());
        while let [(unknown, theirs), rest @ ..] = right {
            let order = left.first().map_or(Ordering::Greater, |(own, _)| own.cmp(unknown));
            let term = match order {
                Ordering::Less => left[0],
                Ordering::Equal => (*unknown, add(left[0].1, *theirs)?),
                Ordering::Greater => (*unknown, add(0, *theirs)?),
            };
            left = &left[usize::from(order.is_le())..];
            right = if order.is_ge() { rest } else { right };
            if term.1 != 0 {
                terms.push(term);
            }
        }
        terms.extend_from_slice(left);
        Some(Sum { terms, constant: add(self.constant, other.constant)? })
    }

    pub(crate) fn times(&self, factor: i128) -> Option<Sum> {
        Sum::default().add_scaled(factor, self)
    }

    pub(crate) fn plus(&self, constant: i128) -> Option<Sum> {
        self.add_scaled(1, &Sum::constant(constant))
    }

    /// Divides the sum by the greatest common divisor of its factors, rounding the constant down.
    /// Says if that was exact.
    pub(super) fn reduce(&mut self) -> bool {
        let mut divisor = 0;
        for (_, factor) in &self.terms {
            divisor = if factor.abs() == 1 { 1 } else { gcd(factor.unsigned_abs(), divisor) };
            if divisor == 1 {
                return true;
            }
        }
        let divisor = divisor.max(1) as i128;
        self.terms.iter_mut().for_each(|(_, factor)| *factor /= divisor);
        let is_exact = self.constant % divisor == 0;
        self.constant = self.constant.div_euclid(divisor);
        is_exact
    }
}

pub(crate) fn gcd(a: u128, b: u128) -> u128 {
    if b == 0 { a } else { gcd(b, a % b) }
}
