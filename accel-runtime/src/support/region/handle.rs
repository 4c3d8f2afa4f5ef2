//! The hidden handle that keeps a plain array mapped within a function.
//!
//! The macro reports each host use of the array to its handle. Between uses the handle borrows the
//! array, so a write, a move or a drop that the macro missed is a borrow error.

use std::cell::Cell;
use std::marker::PhantomData;

use super::Inferred;
use super::described::Described;
use super::grip::Grip;
use crate::arrays::Hold;
use crate::coherence::Viewers;
use crate::layout::Layout;
use crate::owner::{Owner, OwnerGuard};

/// Brings its array home when it is dropped, however the region ends.
pub struct Handle<'a> {
    pub(super) guard: OwnerGuard,
    /// A mapping that the handle has adopted: from the caller, or from the array of which its variable is an alias.
    pub(super) loan: Option<Box<Loan>>,
    /// The address of the variable that the handle is declared for, or 0 if `of` has noted none.
    pub(super) variable: usize,
    pub(super) has_met_another: Cell<bool>,
    /// False for a keeper that is not known to own its array, and whose id a lease may have.
    pub(super) may_keep: Cell<bool>,
    /// The address of the array that the owner last served.
    pub(super) address: Cell<usize>,
    /// Whether the handle borrows the array. While it does, rustc refuses any use of the array but a read.
    pub(super) borrows_array: bool,
    _lease: Outlive<&'a ()>,
}

pub(super) struct Loan {
    borrower: Owner,
    layout: Layout,
    /// The variable leads to the lender's array whatever is done with it.
    pub(super) is_fixed: bool,
    /// False once the variable may have another array. The handle's own owner then serves.
    is_intact: Cell<bool>,
}

impl Handle<'_> {
    /// Makes a handle with nothing mapped. If the array `is_scratch`, its last values are not brought home. If it
    /// `is_private`, no host code looks at it while it is mapped.
    #[inline]
    pub fn new(is_scratch: bool, is_private: bool) -> Self {
        let guard = OwnerGuard::new(if is_private { Viewers::None } else { Viewers::Function }, is_scratch);
        let (has_met_another, may_keep, address) = (Cell::new(false), Cell::new(true), Cell::new(0));
        Handle {
            guard,
            loan: None,
            variable: 0,
            has_met_another,
            may_keep,
            address,
            borrows_array: false,
            _lease: Outlive::new(),
        }
    }

    #[inline]
    pub(super) fn owner(&self) -> &Owner {
        match &self.loan {
            None => &self.guard.owner,
            Some(loan) if loan.is_intact.get() => &loan.borrower,
            Some(loan) => {
                // An alias may have brought the lender's mapping back, and would miss what is now written.
                if loan.borrower.is_unique() {
                    loan.borrower.release();
                }
                &self.guard.owner
            }
        }
    }

    pub(super) fn adopt(&mut self, borrower: Owner, array: &Described, is_mutable: bool) {
        let is_fixed = !is_mutable && matches!(array.hold, Hold::Anchored | Hold::Shared);
        self.address.set(array.layout.address);
        self.loan = Some(Box::new(Loan { borrower, layout: array.layout, is_fixed, is_intact: Cell::new(true) }));
    }

    #[inline]
    pub(super) fn has_loan(&self) -> bool {
        self.loan.as_ref().is_some_and(|loan| loan.is_intact.get())
    }

    /// Gives up the loan, unless the variable has an array and that is still the lender's. `layout` is that array's.
    #[track_caller]
    pub(super) fn check_loan(&self, layout: Option<Layout>) {
        if let Some(loan) = &self.loan
            && !layout.is_some_and(|layout| loan.is_fixed || layout == loan.layout)
        {
            loan.borrower.release();
            loan.is_intact.set(false);
        }
    }

    /// Brings the array home, so that it can be moved, freed or replaced.
    #[inline]
    #[track_caller]
    pub(super) fn release(&self) {
        self.owner().release();
        self.loan.iter().filter(|loan| !loan.is_fixed).for_each(|loan| loan.is_intact.set(false));
    }

    /// Whether a device may map the handle's array.
    #[inline]
    pub fn is_mapped(&self) -> bool {
        self.owner().is_mapped()
    }

    /// The owner that is to map an array: the one that the array carries, or else this handle's.
    #[inline]
    pub(crate) fn owner_for<'a>(&'a self, layout: &Layout, carried: Option<&'a Owner>) -> &'a Owner {
        self.address.set(layout.address);
        carried.unwrap_or(self.owner())
    }

    /// Ends the handle's borrow of the array, for a nest or a swap that is followed by [`lend`](Self::lend).
    #[inline]
    pub fn unlend<'b>(self) -> Handle<'b> {
        let Handle { guard, loan, variable, has_met_another, may_keep, address, .. } = self;
        Handle {
            guard,
            loan,
            variable,
            has_met_another,
            may_keep,
            address,
            borrows_array: false,
            _lease: Outlive::new(),
        }
    }

    /// Borrows the array until the next nest or host write.
    #[inline]
    pub fn lend<A: ?Sized>(self, _array: &A) -> Handle<'_> {
        Handle { borrows_array: true, ..self.unlend() }
    }

    /// Borrows the array as `lend` does, but only if the grip is tight.
    #[inline]
    pub fn lend_with<'a, 'h, G: Grip<'a, 'h>, A: ?Sized>(self, _grip: Inferred<G>, _array: &'a A) -> Handle<'h> {
        Handle { borrows_array: G::IS_TIGHT, ..self.unlend() }
    }

    /// The host is about to read the array.
    #[inline]
    #[track_caller]
    pub fn before_read(&self) {
        self.owner().before_read(|| None);
    }

    /// The host is about to read the array, and may change its elements.
    #[inline]
    #[track_caller]
    pub(crate) fn before_possible_write(&self) {
        self.owner().before_write(|| None);
    }

    /// The host is about to do what is spelled like a read, but could change elements.
    #[inline]
    #[track_caller]
    pub fn before_likely_read(&self) {
        if self.borrows_array { self.before_read() } else { self.before_possible_write() }
    }

    /// The host is about to call a method of the array that may be the user's.
    #[inline]
    #[track_caller]
    pub fn before_unproved_method(&self) {
        if self.borrows_array && self.owner().viewers != Viewers::None { self.before_read() } else { self.release() }
    }

    /// The host is about to change elements, but leaves the array where it is.
    #[inline]
    #[track_caller]
    pub fn before_write<'b>(self) -> Handle<'b> {
        self.owner().before_write(|| None);
        self.unlend()
    }

    /// The host is about to do anything at all with the array.
    #[inline]
    #[track_caller]
    pub fn before_any_use<'b>(self) -> Handle<'b> {
        self.release();
        self.unlend()
    }

    /// The host is about to run a macro, which may do anything with the array. Unless the array `is_named` in the call,
    /// the macro is assumed to be able to name any variable.
    #[inline]
    #[track_caller]
    pub fn before_macro<'b>(self, is_named: bool) -> Handle<'b> {
        crate::insight::note_macro(std::panic::Location::caller(), is_named);
        self.before_any_use()
    }
}

/// Keeps the borrows inside a `T` alive until it is dropped.
///
/// Tied to the variable that holds a mapped view, it keeps the view's parent out of reach.
pub struct Outlive<T: ?Sized>(PhantomData<T>);

impl<T: ?Sized> Outlive<T> {
    /// Makes an `Outlive` whose type is still to be inferred.
    #[expect(clippy::new_without_default, reason = "only generated code makes one")]
    pub fn new() -> Self {
        Outlive(PhantomData)
    }

    /// Infers `T`, in code that never runs.
    pub fn tie(&self, _variable: &T) -> ! {
        unreachable!("only the type checker follows this path")
    }
}

impl<T: ?Sized> Drop for Outlive<T> {
    fn drop(&mut self) {}
}
