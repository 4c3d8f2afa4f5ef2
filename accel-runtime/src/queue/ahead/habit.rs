//! Judges from a loop's past whether it will go on for long enough to repay running ahead.
//!
//! A streak is the launches of the loop from one interruption to the next.

use accel_compiler::decline::Decline;

/// A streak must promise this many passes, as about one is thrown away at its end.
const PASSES_TO_PAY: usize = 2;
/// Planning a pass takes milliseconds, so a loop must first have run for as long.
const SECONDS_BEFORE_PLANNING: f64 = 0.002;
const MAX_SETBACKS: u32 = 16;

/// What is known of one loop. A mistake here costs only time.
#[derive(Default)]
pub(super) struct Habit {
    /// The number of launches in a pass, or why there is no pass, once that is planned.
    pub(super) length: Option<Result<usize, Decline>>,
    /// The number of launches in the loop's last streak.
    pub(super) lasted: usize,
    /// The launches to let by before the next attempt.
    pub(super) rest: usize,
    /// The host's seconds for each launch when the loop last ran without a pass, waits included.
    pub(super) pace: Option<f64>,
    seconds: f64,
    /// How many times in a row the loop ran ahead for nothing. Each doubles the streak that is asked of it.
    setbacks: u32,
}

impl Habit {
    /// Records the time of a round of `period` launches that ran without a pass.
    pub(super) fn note_round(&mut self, seconds: f64, period: usize) {
        self.seconds += seconds;
        // A slow round may be a hiccup, so the pace rises only by degrees.
        let pace = seconds / period as f64;
        self.pace = Some(self.pace.map_or(pace, |known| pace.min(known * 1.1)));
    }

    pub(super) fn is_worth_planning(&self) -> bool {
        self.seconds >= SECONDS_BEFORE_PLANNING
    }

    /// Whether a streak that has had `streak` launches is likely to fill enough passes of `length`.
    pub(super) fn is_promising(&self, streak: usize, length: usize) -> bool {
        let enough = PASSES_TO_PAY * length;
        streak + enough <= self.lasted || streak >= enough << self.setbacks
    }

    /// Records, when running ahead ends, whether any of its passes was `of_use`.
    pub(super) fn note_outcome(&mut self, of_use: bool) {
        if of_use {
            self.setbacks = 0;
        } else {
            (self.setbacks, self.lasted) = (MAX_SETBACKS.min(self.setbacks + 1), 0);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Habit;

    fn first_start(habit: &Habit) -> Option<usize> {
        (0..1000).find(|streak| habit.is_promising(*streak, 10))
    }

    #[test]
    fn a_loop_starts_at_once_only_if_it_was_long_the_last_time() {
        assert_eq!([0, 19, 20].map(|lasted| first_start(&Habit { lasted, ..Habit::default() })), [20, 20, 0].map(Some));
    }

    #[test]
    fn each_waste_doubles_the_wait_until_a_pass_is_of_use() {
        let mut habit = Habit { lasted: 200, ..Habit::default() };
        let starts = [false, false, false, true].map(|of_use| (habit.note_outcome(of_use), first_start(&habit)).1);
        assert_eq!(starts, [40, 80, 160, 20].map(Some));
    }
}
