//! Settles by the device's clock whether a pass beats its launches. Estimates err, and speed can depend on the data.

/// A pass that takes at most this share of the estimate for its launches wins at once.
const CLEAR_WIN: f64 = 0.6;
/// Without a clear win, each side is timed this many times, and its best time counts.
const ROUNDS: u32 = 3;
/// After all rounds, the pass wins if it takes less than this share of its launches' time. The margin is for its wait
/// in the queue and its planning, which are not timed.
const WIN: f64 = 0.85;
/// A verdict holds for this many groups. The data may have changed by then, and another trial costs little.
const GROUPS_BETWEEN_TRIALS: u32 = 1000;

/// How the next group of launches runs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Turn {
    pub(super) is_fused: bool,
    pub(super) is_timed: bool,
}

impl Turn {
    pub(super) const FUSED: Turn = Turn { is_fused: true, is_timed: false };
}

/// The contest between one pass and its launches, at about one size.
pub(super) enum Trial {
    /// The pass and its launches take turns at being timed. `best` has the best seconds of each, in that order.
    Running {
        timed: u32,
        best: [f64; 2],
        estimate: f64,
    },
    Decided {
        is_fused: bool,
        groups_left: u32,
    },
}

impl Trial {
    /// `estimate` is the seconds that the launches should take alone.
    pub(super) fn new(estimate: f64) -> Trial {
        Trial::Running { timed: 0, best: [f64::INFINITY; 2], estimate }
    }

    pub(super) fn next_turn(&mut self, estimate: f64) -> Turn {
        match self {
            Trial::Running { timed, .. } => Turn { is_fused: *timed % 2 == 0, is_timed: true },
            Trial::Decided { groups_left: 0, .. } => {
                *self = Trial::new(estimate);
                self.next_turn(estimate)
            }
            Trial::Decided { is_fused, groups_left } => {
                *groups_left -= 1;
                Turn { is_fused: *is_fused, is_timed: false }
            }
        }
    }

    /// Lowers the estimate to `seconds`, which the launches were seen to take, so that a clear win must beat that.
    pub(super) fn lower_estimate(&mut self, seconds: f64) {
        if let Trial::Running { estimate, .. } = self {
            *estimate = estimate.min(seconds);
        }
    }

    /// Records the time of a timed turn, which may decide the trial.
    pub(super) fn record(&mut self, seconds: f64) {
        let Trial::Running { timed, best, estimate } = self else { return };
        let side = &mut best[*timed as usize % 2];
        (*side, *timed) = (side.min(seconds), *timed + 1);
        let [fused, unfused] = *best;
        let is_clear = fused <= CLEAR_WIN * estimate.min(unfused);
        if is_clear || *timed == 2 * ROUNDS {
            *self = Trial::Decided { is_fused: fused < WIN * unfused, groups_left: GROUPS_BETWEEN_TRIALS };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::{GROUPS_BETWEEN_TRIALS, Trial};

    /// Each turn as a letter: fused or unfused, and a capital if it is timed. The estimate is a second.
    fn turns(count: usize, fused: &[f64], unfused: f64) -> String {
        let (mut trial, mut fused) = (Trial::new(1.0), fused.iter().copied().cycle());
        let letter = |_| {
            let turn = trial.next_turn(1.0);
            let letter = if turn.is_fused { 'f' } else { 'u' };
            if turn.is_timed {
                trial.record(if turn.is_fused { fused.next().unwrap() } else { unfused });
            }
            if turn.is_timed { letter.to_ascii_uppercase() } else { letter }
        };
        (0..count).map(letter).collect()
    }

    #[test]
    fn the_quicker_side_wins_despite_the_estimate_or_a_hiccup() {
        assert_eq!(turns(8, &[0.2], 1.0), "Ffffffff");
        assert_eq!(turns(8, &[9.0, 0.2], 1.0), "FUFfffff");
        assert_eq!(turns(8, &[2.0], 3.0), "FUFUFUff");
        assert_eq!(turns(8, &[0.9], 0.8), "FUFUFUuu");
    }

    #[test]
    fn no_verdict_is_final() {
        let rest = GROUPS_BETWEEN_TRIALS as usize;
        assert_eq!(turns(rest + 8, &[2.0, 2.0, 2.0, 0.2], 1.0), format!("FUFUFU{}Ff", "u".repeat(rest)));
        assert_eq!(turns(rest + 8, &[0.2, 2.0, 2.0, 2.0], 1.0), format!("F{}FUFUFUu", "f".repeat(rest)));
    }
}
