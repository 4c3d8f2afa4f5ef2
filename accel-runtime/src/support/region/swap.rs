//! Lets the mappings of two arrays change places when the arrays do.

use std::any::TypeId;

use super::Handle;
use crate::identity::identity;
use crate::owner::Owner;

/// The identity of `mem::swap` for the type of a place.
#[inline(always)]
pub fn swap_of<A>(_place: &A) -> TypeId {
    identity(&std::mem::swap::<A>)
}

impl Handle<'_> {
    /// The two arrays are about to go to a function that may be `mem::swap`.
    ///
    /// Each address is that of an array's elements, if the call is a swap that leaves them where they are.
    /// `swaps_variables` says that it exchanges two variables of one scope, and nothing that they point to.
    #[track_caller]
    pub fn before_swap(&mut self, other: &mut Handle<'_>, addresses: [Option<usize>; 2], swaps_variables: bool) {
        // Macros can give two variables one name, so a handle may map another array than the one in the call.
        let serves = |handle: &Handle, address: Option<usize>| {
            address.is_some_and(|address| {
                // A callee may have swapped the array since the handle last saw it.
                let is_elsewhere =
                    |owner: &Owner| owner.is_queued() || owner.layout().is_some_and(|it| it.address != address);
                address == handle.address.get() || !is_elsewhere(handle.owner())
            })
        };
        let is_anchored = |handle: &Handle| !handle.has_loan() || handle.loan.as_ref().is_some_and(|it| it.is_fixed);
        let has_own_id = |handle: &Handle| handle.loan.is_none() && handle.may_keep.get();
        if !serves(self, addresses[0]) || !serves(other, addresses[1]) {
            self.release();
            other.release();
        } else if has_own_id(self) && has_own_id(other) {
            std::mem::swap(&mut self.guard.owner, &mut other.guard.owner);
        } else if is_anchored(self) && is_anchored(other) && !swaps_variables {
            self.owner().exchange(other.owner());
        } else if swaps_variables {
            self.guard.owner.exchange(&other.guard.owner);
            std::mem::swap(&mut self.loan, &mut other.loan);
        } else {
            self.release();
            other.release();
        }
        self.address.swap(&other.address);
    }
}
