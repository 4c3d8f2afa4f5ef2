//! The owner of a plain array, which brings the array home when its scope ends.

use std::cell::Cell;

use super::Owner;
use crate::coherence::{HostUse, Viewers};
use crate::error::Error;
use crate::host;

/// An owner that reports the end of its scope. It must be dropped while its array is still borrowed.
pub(crate) struct OwnerGuard {
    pub(crate) owner: Owner,
    /// Whether the array's last values are discarded, instead of being brought home.
    pub(crate) is_scratch: Cell<bool>,
}

impl OwnerGuard {
    #[inline]
    pub(crate) fn new(viewers: Viewers, is_scratch: bool) -> OwnerGuard {
        OwnerGuard { owner: Owner::new(viewers), is_scratch: Cell::new(is_scratch) }
    }
}

impl Drop for OwnerGuard {
    #[inline]
    fn drop(&mut self) {
        self.owner.end_of_scope(if self.is_scratch.get() { HostUse::Discard } else { HostUse::Release });
    }
}

impl Owner {
    /// Brings the array home as a scope ends, and ends the mapping even if that is a lender's.
    pub(crate) fn release_at_end(&self) {
        self.end_of_scope(HostUse::Release);
    }

    /// Runs the launches that wait on the host for the owner of this id, as a scope ends.
    #[inline]
    pub(crate) fn settle_at_end(id: u64) {
        check(host::settle(id, true));
    }

    #[inline]
    fn end_of_scope(&self, host_use: HostUse) {
        check(self.end(host_use));
    }
}

#[inline]
fn check(outcome: Result<(), Error>) {
    // A second panic would abort, and the first already says that the results are not there.
    if let Err(error) = outcome
        && !std::thread::panicking()
    {
        panic!("{error}");
    }
}
