//! Decides by a variable's type how long its handle can keep the array mapped.
//!
//! A *keeper* is the handle of a local that may borrow its elements from anywhere. It lasts to the end of the local's
//! block, by when their owner may be in use again. So it keeps only an array that the local owns, one whose mapping it
//! has adopted, or any for the length of a [`Lease`].

use std::cell::Cell;

use super::Handle;
use super::described::Described;
use crate::arrays::Hold;
use crate::owner::Owner;

impl Handle<'_> {
    /// Notes the variable that the handle is declared for.
    #[inline(always)]
    pub fn of<A: ?Sized>(mut self, variable: &A) -> Self {
        self.variable = std::ptr::from_ref(variable).addr();
        self
    }

    /// Whether the handle is declared for this variable. Macros can give two variables one name.
    #[inline(always)]
    pub fn is_of<A: ?Sized>(&self, variable: &A) -> bool {
        self.variable == std::ptr::from_ref(variable).addr() && size_of_val(variable) > 0
    }

    /// Makes the handle a keeper.
    #[inline(always)]
    pub fn keeper(self) -> Self {
        self.may_keep.set(false);
        self
    }

    /// A variable with the name of the handle's own is about to be used on the device. Returns whether it is the same
    /// variable.
    #[inline]
    #[track_caller]
    pub fn meets<A: ?Sized>(&self, variable: &A, array: Option<Described>) -> bool {
        let is_own = self.is_of(variable);
        // Without a loan, the array's layout need not be computed.
        if self.has_loan() {
            self.check_loan(array.filter(|_| is_own).map(|array| array.layout));
        }
        // An owned array is freed right after its handle is dropped, so only an element's `Drop` could read it.
        let is_temporary = array.is_some_and(|it| it.hold == Hold::Owned && !it.has_drop);
        self.has_met_another.set(self.has_met_another.get() || !is_own);
        self.guard.is_scratch.set(is_temporary && !self.has_met_another.get());
        is_own
    }

    /// Whether a keeper can keep the array mapped. The array `is_inline` if no pointer lies between it and the
    /// variable.
    ///
    /// It sets `owns` to whether the variable owns the array, which the keeper's leases read.
    #[inline]
    #[track_caller]
    pub fn keeps(&self, array: Option<Described>, is_inline: bool, owns: &Cell<bool>, is_leased: bool) -> bool {
        owns.set(is_inline && array.is_some_and(|it| it.hold == Hold::Owned));
        self.may_keep.set(owns.get());
        let keeps = owns.get() || is_leased || self.has_loan();
        if !keeps {
            self.owner().release();
        }
        keeps
    }
}

/// Ends a keeper's own mapping at the end of a loop, throughout which the array's owner is out of reach.
pub struct Lease<'a> {
    borrower: Option<Owner>,
    /// The id of the keeper's owner, under which launches may wait on the host.
    id: u64,
    owns: &'a Cell<bool>,
}

impl<'a> Lease<'a> {
    /// Starts a lease. It does nothing if the keeper finds that its variable `owns` the array.
    #[inline]
    pub fn new(keeper: &Handle<'_>, owns: &'a Cell<bool>) -> Self {
        let owner = &keeper.guard.owner;
        Lease { borrower: (!owns.get()).then(|| owner.lend(true)).flatten(), id: owner.id, owns }
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        match &self.borrower {
            _ if self.owns.get() => {}
            Some(borrower) => borrower.release_at_end(),
            None => Owner::settle_at_end(self.id),
        }
    }
}
