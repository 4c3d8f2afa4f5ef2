//! The owner of a plain array, which brings the array home when its scope ends.

use super::Owner;
use crate::coherence::{HostUse, Viewers};

/// An owner that reports the end of its scope. It must be dropped while its array is still borrowed.
pub(crate) struct OwnerGuard {
    pub(crate) owner: Owner,
    /// A scratch array's last values are not brought home.
    is_scratch: bool,
}

impl OwnerGuard {
    #[inline]
    pub(crate) fn new(viewers: Viewers, is_scratch: bool) -> OwnerGuard {
        OwnerGuard { owner: Owner::new(viewers), is_scratch }
    }
}

impl Drop for OwnerGuard {
    fn drop(&mut self) {
        // A second panic would abort, and the first already says that the results are not there.
        if let Err(error) = self.owner.end(if self.is_scratch { HostUse::Discard } else { HostUse::Release })
            && !std::thread::panicking()
        {
            panic!("{error}");
        }
    }
}
