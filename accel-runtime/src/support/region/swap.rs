//! Lets the mappings of two arrays change places when the arrays do.

use std::any::TypeId;

use super::Handle;
use crate::identity::identity;

/// The identity of `mem::swap` for the type of a place.
#[inline(always)]
pub fn swap_of<A>(_place: &A) -> TypeId {
    identity(&std::mem::swap::<A>)
}

impl Handle<'_> {
    /// The two arrays are about to go to a function that may be `mem::swap`.
    ///
    /// Each address is that of an array's elements, if the call is a swap that leaves them where they are.
    #[track_caller]
    pub fn before_swap(&mut self, other: &mut Handle<'_>, addresses: [Option<usize>; 2]) {
        // Macros can give two variables one name, so a handle may map another array than the one in the call.
        let serves = |handle: &Handle, address: Option<usize>| {
            address.is_some_and(|address| address == handle.address.get() || !handle.owner().is_mapped())
        };
        if serves(self, addresses[0]) && serves(other, addresses[1]) {
            std::mem::swap(&mut self.guard.owner, &mut other.guard.owner);
            self.address.swap(&other.address);
        } else {
            self.owner().release();
            other.owner().release();
        }
    }
}
