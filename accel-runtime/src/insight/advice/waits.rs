//! Finds what the host waits for so often that the device is idle for much of the time.

use std::collections::BTreeMap;
use std::panic::Location;

use super::load::{LAUNCH_COST, Load};
use super::{Note, place};
use crate::insight::Awaited;
use crate::insight::region::{CAUSE, Cause, IS_EXCHANGING};

/// A wait empties the device's queue, which costs about as much as this work.
const WAIT_COST: u64 = 5 * LAUNCH_COST / 2;
/// Fewer waits are over in well under a millisecond.
const MIN_WAITS: u64 = 32;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reason {
    Result,
    Checks,
    Line(&'static Location<'static>),
    Exchange,
}

#[derive(Default)]
pub(super) struct Waits {
    all: u64,
    /// The number of waits, by the nest or the array that is waited for, and the reason.
    counts: BTreeMap<(String, Reason), u64>,
}

impl Waits {
    pub(super) fn add(&mut self, awaited: &Awaited) {
        self.all += 1;
        let reason = match (awaited, CAUSE.get()) {
            _ if IS_EXCHANGING.get() => Reason::Exchange,
            (Awaited::Result(_), _) => Reason::Result,
            (Awaited::Checks(_), _) => Reason::Checks,
            (Awaited::Array(_), Cause::Line(at, _)) => Reason::Line(at),
            // An array that keeps leaving the device has a note of its own.
            (Awaited::Array(_), _) => return,
        };
        // The arrays and the nests of an exchange are not the user's.
        let name = if reason == Reason::Exchange { "halo exchanges".to_owned() } else { awaited.to_string() };
        *self.counts.entry((name, reason)).or_default() += 1;
    }

    /// The notes on frequent waits. They leave out a line that `is_covered` by another note.
    pub(super) fn notes(&self, load: &Load, is_covered: impl Fn(&Location) -> bool) -> impl Iterator<Item = Note> {
        let do_dominate = self.all.saturating_mul(2 * WAIT_COST) >= load.cost();
        let is_new = move |reason: &Reason| !matches!(reason, Reason::Line(at) if is_covered(at));
        let frequent = self
            .counts
            .iter()
            .filter(move |((_, reason), times)| do_dominate && **times >= MIN_WAITS && is_new(reason));
        frequent.map(|((awaited, reason), times)| {
            let (place, helps): (_, &[&str]) = match reason {
                Reason::Result => (String::new(), &[
                    "if the result only ends a loop or is shown, compute it in every 20th step or so",
                    "if only nests use it, put it in an array's element: by `#[acc(atomic)]` in a loop, or by `=` in a `serial` block",
                ]),
                Reason::Checks => (String::new(), &[
                    "if `ACC_INFO=1` lists the check of an index, put that access under a condition such as `if k < x.len()`",
                    "if it lists an assertion, make that once, in a nest after the loop",
                ]),
                Reason::Line(at) => (format!(" at {}", place(at)), &[
                    "if the line only ends a loop or shows progress, run it in every 20th step or so",
                    "if it records values, store them in another array by a `serial` block, and read that after the loop",
                ]),
                Reason::Exchange => (String::new(), &["make the halo several steps deep, and exchange it only that often"]),
            };
            let finding = format!("the host waited {times} times for {awaited}{place}, with little work for the GPU in between");
            Note { finding, helps: helps.iter().map(|help| (*help).to_owned()).collect() }
        })
    }
}
