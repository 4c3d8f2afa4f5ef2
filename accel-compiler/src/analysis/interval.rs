//! Intervals of integers, and what Rust's operations do to them.

use crate::ir::{Op, Type, evaluator};

/// The integers from `low` to `high`, both included.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Interval {
    pub(crate) low: i128,
    pub(crate) high: i128,
}

impl Interval {
    pub(crate) fn point(value: i128) -> Interval {
        Interval { low: value, high: value }
    }

    pub(crate) fn of(ty: Type) -> Interval {
        Interval { low: *ty.range().start(), high: *ty.range().end() }
    }

    pub(crate) fn is_empty(self) -> bool {
        self.low > self.high
    }

    pub(crate) fn contains(self, value: i128) -> bool {
        (self.low..=self.high).contains(&value)
    }

    pub(crate) fn has_multiple_of(self, divisor: u128) -> bool {
        let [nearer, further] = [self.low.max(self.high.saturating_neg()), self.magnitude()].map(i128::unsigned_abs);
        self.contains(0) || nearer.checked_next_multiple_of(divisor).is_some_and(|multiple| multiple <= further)
    }

    pub(crate) fn meet(self, other: Interval) -> Interval {
        Interval { low: self.low.max(other.low), high: self.high.min(other.high) }
    }

    pub(crate) fn hull(self, other: Interval) -> Interval {
        Interval { low: self.low.min(other.low), high: self.high.max(other.high) }
    }

    /// The largest absolute value.
    pub(crate) fn magnitude(self) -> i128 {
        self.low.saturating_abs().max(self.high.saturating_abs())
    }

    /// `self + factor * other`.
    pub(crate) fn add_scaled(self, factor: i128, other: Interval) -> Option<Interval> {
        let (a, b) = (other.low.checked_mul(factor)?, other.high.checked_mul(factor)?);
        Some(Interval { low: self.low.checked_add(a.min(b))?, high: self.high.checked_add(a.max(b))? })
    }

    pub(crate) fn within(self, ty: Type) -> Option<Interval> {
        (ty.range().contains(&self.low) && ty.range().contains(&self.high)).then_some(self)
    }

    /// The results of `op` that do not fail, before any wrapping.
    /// `ty` is the type of `a`, and neither operand is empty.
    pub(crate) fn of_operation(op: Op, ty: Type, a: Interval, b: Interval) -> Option<Interval> {
        let up_to = |high: i128| Some(Interval { low: 0, high });
        let at_corners = |b: Interval| {
            let corners = [(a.low, b.low), (a.low, b.high), (a.high, b.low), (a.high, b.high)];
            let results = corners.map(|(a, b)| evaluator(op)?(ty, a, b).map(Interval::point));
            results.into_iter().reduce(|all, next| Some(all?.hull(next?)))?
        };
        match op {
            Op::Min | Op::Max | Op::SaturatingAdd | Op::SaturatingAddSigned | Op::SaturatingSub => at_corners(b),
            Op::Add | Op::Sub | Op::Isqrt => at_corners(b),
            Op::Mul if a.magnitude().checked_mul(b.magnitude()).is_some() => at_corners(b),
            Op::Div | Op::DivEuclid | Op::DivCeil if b.low >= 0 => at_corners(Interval { low: b.low.max(1), ..b }),
            Op::Shl | Op::Shr if b.low >= 0 && b.high < ty.bits().into() => at_corners(b),
            Op::Shr if a.low >= 0 => up_to(a.high),
            Op::Rem | Op::RemEuclid if a.low >= 0 => up_to(a.high.min(b.magnitude() - 1)),
            Op::Rem => Some(Interval { low: 1 - b.magnitude(), high: b.magnitude() - 1 }),
            Op::RemEuclid => up_to(b.magnitude() - 1),
            Op::And => [a, b].into_iter().filter(|side| side.low >= 0).map(|side| side.high).min().and_then(up_to),
            Op::Or | Op::Xor if a.low.min(b.low) >= 0 => {
                up_to(((a.high.max(b.high) as u128 + 1).next_power_of_two() as i128 - 1).min(a.high + b.high))
            }
            Op::Abs | Op::UnsignedAbs => up_to(a.magnitude()),
            Op::AbsDiff => up_to(a.add_scaled(-1, b)?.magnitude()),
            Op::Signum => Some(Interval { low: -1, high: 1 }),
            Op::CountOnes | Op::CountZeros | Op::LeadingZeros | Op::TrailingZeros => up_to(ty.bits().into()),
            _ => None,
        }
        .filter(|results| !results.is_empty())
    }
}
