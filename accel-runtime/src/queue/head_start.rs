//! Spares launches the wait in the queue, if they gained nothing by it the last time.
//!
//! A burst is the stencils from one emptying of the queue to the next. The device idles while the first launches of a
//! burst wait, so only those need a head start.

use super::CAPACITY;

/// After this many bursts the launches wait again, in case they would now fuse.
const BURSTS_TO_TRUST: u32 = 32;

#[derive(Default)]
pub(super) struct HeadStart {
    /// The first launches of a burst, by the addresses of their plans.
    launches: Vec<usize>,
    /// For how many more bursts `launches` start at once. While it is 0, `launches` records the present burst.
    bursts_left: u32,
    /// How many launches of the present burst have started at once.
    let_through: usize,
    may_gain: bool,
}

impl HeadStart {
    /// Whether the next launch of the burst is to start at once.
    pub(super) fn lets_through(&mut self, launch: usize) -> bool {
        if self.bursts_left > 0 && self.let_through < CAPACITY {
            if self.launches.get(self.let_through) == Some(&launch) {
                self.let_through += 1;
                return true;
            }
            // The launches that were let through might have fused with this one.
            self.may_gain = self.let_through > 0;
            self.bursts_left = 0;
            self.launches.clear();
        }
        if self.launches.len() < CAPACITY {
            self.launches.push(launch);
        }
        false
    }

    /// Records that some launches of the present burst are worth a pass.
    pub(super) fn note_gain(&mut self) {
        self.may_gain = true;
    }

    pub(super) fn end_burst(&mut self) {
        self.bursts_left = match self.bursts_left {
            _ if self.may_gain || self.launches.is_empty() => 0,
            0 => BURSTS_TO_TRUST,
            left => left - u32::from(self.let_through > 0),
        };
        if self.bursts_left == 0 {
            self.launches.clear();
        }
        (self.let_through, self.may_gain) = (0, false);
    }
}

#[cfg(test)]
mod tests {
    use super::{BURSTS_TO_TRUST, CAPACITY, HeadStart};

    /// Runs one burst, and returns how many of its launches are let through.
    fn burst(head_start: &mut HeadStart, launches: &[usize], gains: bool) -> usize {
        let count = launches.iter().filter(|launch| head_start.lets_through(**launch)).count();
        if gains {
            head_start.note_gain();
        }
        head_start.end_burst();
        count
    }

    #[test]
    fn only_the_repeat_of_a_burst_that_gained_nothing_is_let_through() {
        let (head_start, long) = (&mut HeadStart::default(), [7; 100]);
        assert_eq!([true, true, false, false].map(|gains| burst(head_start, &long, gains)), [0, 0, 0, CAPACITY]);
        let bursts: [&[usize]; 7] = [&[1, 2], &[], &[1, 2], &[1, 2, 3], &[1, 2, 3], &[1, 2, 3], &[1]];
        assert_eq!(bursts.map(|launches| burst(head_start, launches, false)), [0, 0, 2, 2, 0, 3, 1]);
    }

    #[test]
    fn now_and_then_the_launches_wait_again() {
        let (head_start, bursts) = (&mut HeadStart::default(), 3 * (BURSTS_TO_TRUST + 1));
        assert_eq!((0..bursts).filter(|_| burst(head_start, &[1], false) == 0).count(), 3);
    }
}
