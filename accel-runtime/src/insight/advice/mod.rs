//! The notes below the table of `ACC_TIME`: what slows the program down, and what to change.
//!
//! The notes go by counts and by estimates of work, and not by times, so that a program gets the same ones in each run.

mod load;
mod returns;
mod slices;
mod waits;

use std::fmt;
use std::ops::Range;
use std::panic::Location;
use std::sync::LazyLock;

pub(crate) use load::LaunchSize;
pub(crate) use slices::SliceLoan;

use self::load::Load;
use self::returns::{Line, Returns};
use self::slices::Slices;
use self::waits::Waits;
use super::region::IS_EXCHANGING;
use super::{Activity, Direction, NestName, Origin, switches};
use crate::process::fork::PerProcess;

/// A finding, and each change that would cure it.
struct Note {
    finding: String,
    helps: Vec<String>,
}

impl fmt::Display for Note {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "\n{}", self.finding)?;
        self.helps.iter().try_for_each(|help| write!(f, "\n  help: {help}"))
    }
}

#[derive(Default)]
struct Evidence {
    returns: Returns,
    slices: Slices,
    load: Load,
    waits: Waits,
}

static EVIDENCE: PerProcess<Evidence> = PerProcess::new();

#[inline]
fn gather(add: impl FnOnce(&mut Evidence)) {
    if switches().is_some_and(|switches| switches.time) {
        add(&mut EVIDENCE.lock());
    }
}

pub(super) fn observe(activity: &Activity) {
    gather(|Evidence { returns, slices, load, waits }| match activity {
        Activity::Copy { direction: Direction::ToDevice, array, address, bytes } => {
            returns.upload(*array, *address, *bytes)
        }
        Activity::Copy { array, address, bytes, .. } => slices.download(*array, *address, *bytes),
        Activity::Kernel(nests) => nests.iter().for_each(|(_, bytes)| load.add_bytes(*bytes)),
        Activity::Wait(awaited) => waits.add(awaited),
        _ => {}
    });
}

/// Notes that the device is about to lose values of the array at this host address. A halo exchange does not count.
pub(crate) fn note_loss(array: Origin, address: usize) {
    if !IS_EXCHANGING.get() {
        gather(|evidence| evidence.returns.lose(array, address));
    }
}

/// Notes that an array is about to come down, if it is stale, for a call that takes a `&[T]`.
#[inline]
pub(crate) fn note_slice_loan(loan: impl FnOnce() -> SliceLoan) {
    gather(|evidence| evidence.slices.lend(loan()));
}

/// Notes that a launch is about to start as a kernel of its own.
#[inline]
pub(crate) fn note_launch(nest: NestName, size: impl FnOnce() -> LaunchSize) {
    gather(|evidence| evidence.load.add_launch(nest, size(), !IS_EXCHANGING.get()));
}

/// Notes that a nest is about to run on the host, perhaps `by_clause`: because its `if` is false.
#[inline]
pub(crate) fn note_host_nest(nest: NestName, by_clause: bool) {
    gather(|evidence| _ = evidence.returns.lines.insert(nest.location.to_owned(), Line::Nest { by_clause }));
}

/// Notes that a macro at this line may do anything with an array, which perhaps `is_named` in its call.
#[inline]
pub(crate) fn note_macro(at: &Location, is_named: bool) {
    gather(|evidence| _ = evidence.returns.lines.insert(place(at), Line::Macro { is_named }));
}

fn place(at: &Location) -> String {
    format!("{}:{}", at.file(), at.line())
}

/// While this lives, the advice knows that the array at some addresses is in a `Present`.
pub(crate) struct KnownPresent(Option<usize>);

impl KnownPresent {
    pub(crate) fn new(addresses: impl FnOnce() -> Range<usize>) -> KnownPresent {
        // The settings may still be unread, and making a `Present` must not fix them, so this reads the variable.
        static MAY_BE_WANTED: LazyLock<bool> = LazyLock::new(|| std::env::var_os("ACC_TIME").is_some());
        let addresses = MAY_BE_WANTED.then(addresses);
        KnownPresent(addresses.map(|Range { start, end }| {
            EVIDENCE.lock().returns.presents.insert(start, end);
            start
        }))
    }
}

impl Drop for KnownPresent {
    fn drop(&mut self) {
        if let Some(start) = self.0 {
            EVIDENCE.lock().returns.presents.remove(&start);
        }
    }
}

pub(super) fn notes() -> String {
    let Evidence { returns, slices, load, waits } = &*EVIDENCE.lock();
    let is_covered = |line: &Location| returns.covers(line) || slices.covers(line);
    let notes = returns.notes().chain(slices.notes()).chain(load.notes()).chain(waits.notes(load, is_covered));
    notes.map(|note| note.to_string()).collect()
}
