//! Finds the least or the greatest of floats by comparing integers, which rustc can vectorise.

use accel_compiler::ir::{Fold, Type};

/// Gives each float an `i64`, such that they are in the order of the numbers, and any number beats any NaN.
#[derive(Clone, Copy)]
pub(super) struct Ranking {
    /// The number of a word's bits that the float leaves unused.
    spare: u32,
    /// An offset that wraps the NaNs at the winning end round to the other. A test for them would stop vectorisation.
    turn: i64,
}

impl Ranking {
    /// The ranking for a `min` or a `max` of floats, and `None` for any other fold or type.
    #[inline(always)]
    pub(super) fn of(fold: Fold, ty: Type) -> Option<Ranking> {
        let (spare, nans) = if ty.bytes() == 4 { (32, (1 << 23) - 1) } else { (0, (1 << 52) - 1) };
        match fold {
            Fold::Min if ty.is_float() => Some(Ranking { spare, turn: -nans }),
            Fold::Max if ty.is_float() => Some(Ranking { spare, turn: nans }),
            _ => None,
        }
    }

    #[inline(always)]
    pub(super) fn rank(self, float: u64) -> u64 {
        self.extended(self.mirrored(float as i64).wrapping_add(self.turn)) as u64
    }

    #[inline(always)]
    pub(super) fn float(self, rank: u64) -> u64 {
        self.mirrored((rank as i64).wrapping_sub(self.turn)) as u64 & u64::MAX >> self.spare
    }

    #[inline(always)]
    fn extended(self, bits: i64) -> i64 {
        bits << self.spare >> self.spare
    }

    /// Reverses the order of the negative floats, which fall as their bits rise. It is its own inverse.
    #[inline(always)]
    fn mirrored(self, bits: i64) -> i64 {
        bits ^ self.extended(bits) >> 63 & i64::MAX >> self.spare
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_winning_rank_is_that_of_the_extreme_number() {
        let numbers = [f64::NEG_INFINITY, -3e30, -1.0, -1e-40, 0.0, 1e-40, 2.5, f64::INFINITY];
        for (ty, fold) in [Type::F32, Type::F64].into_iter().flat_map(|ty| [(ty, Fold::Min), (ty, Fold::Max)]) {
            let ranking = Ranking::of(fold, ty).unwrap();
            let (all_set, infinity) = (u64::MAX >> ranking.spare, ty.float_bits(f64::INFINITY));
            let nans = [all_set, all_set >> 1, infinity + 1, ty.float_bits(f64::NEG_INFINITY) + 1];
            let floats = Vec::from_iter(numbers.map(|number| ty.float_bits(number)).into_iter().chain(nans));
            for (a, b) in floats.iter().flat_map(|a| floats.iter().map(move |b| (*a, *b))) {
                let winner = ranking.float(fold.combine(Type::I64, ranking.rank(a), ranking.rank(b)));
                match (nans.contains(&a), nans.contains(&b)) {
                    (false, false) => assert_eq!(winner, fold.combine(ty, a, b)),
                    (true, true) => assert!(winner == a || winner == b),
                    (is_first_nan, _) => assert_eq!(winner, if is_first_nan { b } else { a }),
                }
            }
        }
    }
}
