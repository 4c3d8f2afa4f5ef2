//! Finds the arrays that keep coming down only because a call takes them as `&[T]`, which is never stale.

use std::collections::BTreeMap;
use std::panic::Location;

use super::{Note, place};
use crate::insight::region::{CAUSE, Cause};
use crate::insight::{Bytes, Origin};

/// A note needs this many downloads, as fewer hardly come from a loop.
const MIN_DOWNLOADS: u64 = 3;

/// An array that is about to be lent as a `&[T]`.
pub(crate) struct SliceLoan {
    pub(crate) at: &'static Location<'static>,
    pub(crate) address: usize,
    pub(crate) bytes: u64,
    pub(crate) is_present: bool,
}

#[derive(Default)]
struct Downloads {
    times: u64,
    bytes: u64,
    /// The bytes that the downloads would have moved if each had been of the whole array.
    whole_bytes: u64,
}

#[derive(Default)]
pub(super) struct Slices {
    /// The last loan, with whether its download has begun. One download may take several copies.
    latest: Option<(SliceLoan, bool)>,
    /// The downloads, by the line of the call, the array, and whether that is in a `Present`.
    counts: BTreeMap<(String, String, bool), Downloads>,
}

impl Slices {
    pub(super) fn lend(&mut self, loan: SliceLoan) {
        self.latest = Some((loan, false));
    }

    pub(super) fn download(&mut self, array: Origin, address: usize, bytes: u64) {
        let (Some((loan, has_begun)), Cause::Line(at, _)) = (&mut self.latest, CAUSE.get()) else { return };
        if loan.address != address || place(loan.at) != place(at) {
            return;
        }
        let downloads = self.counts.entry((place(at), array.to_string(), loan.is_present)).or_default();
        downloads.bytes += bytes;
        if !std::mem::replace(has_begun, true) {
            (downloads.times, downloads.whole_bytes) = (downloads.times + 1, downloads.whole_bytes + loan.bytes);
        }
    }

    /// The downloads that deserve a note: frequent, and of most of the array. A small part is meant to travel.
    fn frequent(&self) -> impl Iterator<Item = (&(String, String, bool), &Downloads)> {
        self.counts.iter().filter(|(_, it)| it.times >= MIN_DOWNLOADS && 2 * it.bytes > it.whole_bytes)
    }

    /// Whether a note is about this line.
    pub(super) fn covers(&self, line: &Location) -> bool {
        self.frequent().any(|((call, ..), _)| *call == place(line))
    }

    pub(super) fn notes(&self) -> impl Iterator<Item = Note> {
        self.frequent().map(|((call, array, is_present), Downloads { times, bytes, .. })| {
            let helps: &[&str] = match is_present {
                true => &["let that function take the `Present` itself, and not its contents"],
                false => &[
                    "let that function take a `&Vec<T>`, a `&mut [T]`, or an ndarray array or view",
                    "keep it in a `Present`, and let that function take that",
                ],
            };
            let why = format!("the call at {call} takes it as a `&[T]`");
            Note {
                finding: format!("{array} came down to the host {times} times ({}), as {why}", Bytes(*bytes)),
                helps: helps.iter().map(|help| (*help).to_owned()).collect(),
            }
        })
    }
}
