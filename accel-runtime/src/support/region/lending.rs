//! Lends the mappings of a call's arguments to the callee, and those of arrays to their aliases.
//!
//! Each argument makes an *offer* just before it is evaluated. The callee's first statement takes all of them. Its
//! handles adopt those of the parameters that they track, and the other arrays come home.

use std::any::TypeId;
use std::cell::{Cell, RefCell};
use std::mem::MaybeUninit;
use std::panic::Location;
use std::ptr;

use super::Handle;
use super::described::Described;
use super::sections::Access;
use super::select::Selection;
use crate::arrays::Hold;
use crate::insight::{self, SliceLoan};
use crate::layout::Layout;
use crate::owner::{self, Owner};

/// Marks code whose uses of arrays are reported already, so that the macro's walk passes over it.
#[doc(hidden)]
#[macro_export]
macro_rules! reported {
    ($code:expr) => {
        $code
    };
}

/// How an argument is borrowed.
#[derive(Clone, Copy, PartialEq)]
pub enum Borrow {
    /// The argument is borrowed by `&`, or by a method that takes `&self`.
    Shared,
    /// The argument is borrowed by `&mut`, or by a method that takes `&mut self`.
    Unique,
    /// The argument is a variable, whose type tells how it borrows the array.
    AsItIs,
}

/// The way from an array to the argument.
#[derive(Clone, Copy)]
pub enum Via<'a> {
    /// There is at most a coercion.
    Coercion,
    /// A range in brackets.
    Range(Option<&'a dyn Selection>),
    /// `as_slice` or `as_mut_slice`.
    SliceMethod,
    /// ndarray's `as_slice` or `as_slice_mut`, unwrapped.
    FlatMethod,
    /// A method that gives a view of any ndarray array.
    ViewMethod,
    /// A method that gives a row or a column of a matrix.
    LineMethod,
}

/// What the macro knows of an argument.
pub struct Passing<'a> {
    /// The argument's position in the call. A receiver counts as the first.
    pub position: usize,
    /// How the argument borrows the array.
    pub borrow: Borrow,
    /// How the argument is made from the array.
    pub via: Via<'a>,
    /// The argument's type, after any coercion.
    pub ty: TypeId,
    /// Whether the array's handle may get reports before the loan is over.
    pub is_overlapped: bool,
}

struct Offer {
    position: usize,
    borrower: Owner,
    layout: Layout,
}

/// One call or `let` in a function's text, with the offers that its arguments have made so far.
#[derive(Default)]
pub struct Call {
    is_open: Cell<bool>,
    offers: RefCell<Vec<Offer>>,
    /// While this call is the [`LATEST`], the call that was the latest before it.
    earlier: Cell<Option<*const Call>>,
}

thread_local! {
    /// The innermost call whose offers have not been taken. Its guard keeps it alive.
    static LATEST: Cell<*const Call> = const { Cell::new(ptr::null()) };
}

/// Withdraws the offers of a call that is not reached.
pub struct CallGuard<'a>(&'a Call);

impl Call {
    /// Notes the address of the callee, which says whether it [takes offers](Self::is_open).
    #[inline(always)]
    pub fn identify(&self, function: *const ()) {
        self.is_open.set(super::callees::takes_offers(function));
    }

    /// Starts the call, before its first offer. The guard withdraws any offers that are not taken.
    #[inline(always)]
    pub fn start(&self, takes_offers: bool) -> CallGuard<'_> {
        self.is_open.set(takes_offers);
        // This callee must not take the offers of a call among whose arguments it stands.
        if takes_offers && !LATEST.get().is_null() {
            self.become_latest();
        }
        CallGuard(self)
    }

    fn become_latest(&self) {
        if self.earlier.get().is_none() {
            self.earlier.set(Some(LATEST.replace(self)));
        }
    }

    /// Whether an offer would be taken.
    #[inline(always)]
    pub fn is_open(&self) -> bool {
        self.is_open.get()
    }

    /// Offers the mapping of the array in the next argument. If it returns false, that is an ordinary host use.
    ///
    /// `handle` is the one that keeps the array mapped, unless it is a `Present`.
    #[track_caller]
    pub fn offer(&self, handle: Option<&Handle<'_>>, array: Option<Described>, passing: Passing) -> bool {
        let Some(array) = array.filter(|array| passing.suits(array)) else { return false };
        let Some(lender) = array.carried.or_else(|| handle.map(|it| it.owner_for(&array.layout, None))) else {
            return false;
        };
        let is_shared = passing.borrow == Borrow::Shared || array.hold == Hold::Shared;
        let is_sliced = matches!(passing.via, Via::Range(_) | Via::SliceMethod | Via::FlatMethod);
        let is_shared_slice = passing.ty == array.shared_slice || is_shared && is_sliced;
        // A `Present` would take the mutable borrow on the way to a shared slice for a write.
        if array.carried.is_some() && is_shared_slice && is_sliced && !is_shared {
            return false;
        }
        if is_shared_slice {
            let (at, layout, is_present) = (Location::caller(), &array.layout, array.carried.is_some());
            let bytes = || (layout.shape().iter().product::<usize>() * layout.element_bytes) as u64;
            insight::note_slice_loan(|| SliceLoan { at, address: layout.address, bytes: bytes(), is_present });
        }
        // The optimiser may read through a `&[T]` at any time, so its elements must be current before it exists.
        if let (true, None, Some(handle)) = (is_shared_slice, array.carried, handle) {
            let selection = if let Via::Range(selection) = passing.via { selection } else { None };
            handle.before_section(Access::Index, selection, false);
        }
        lender.note_rows_of(&array.layout);
        let Some(borrower) = lender.lend_array(&array.layout, !is_shared && !is_shared_slice) else { return false };
        match array.carried {
            Some(present) if !is_shared_slice => present.mute_once(),
            None if passing.is_overlapped => lender.expect_borrowers(),
            _ => {}
        }
        self.offers.borrow_mut().push(Offer { position: passing.position, borrower, layout: array.layout });
        self.become_latest();
        true
    }

    #[cold]
    fn withdraw(&self) {
        owner::unmute();
        self.offers.take();
        self.earlier.take().into_iter().for_each(|earlier| LATEST.set(earlier));
    }
}

impl Passing<'_> {
    /// Whether the argument borrows the plain array, and only code of std, ndarray or `Present` runs on the way to it.
    fn suits(&self, array: &Described) -> bool {
        let is_borrowed = match (self.borrow, array.hold) {
            (_, Hold::Other) => false,
            (Borrow::AsItIs, hold) => hold != Hold::Owned,
            (Borrow::Unique, hold) => hold != Hold::Shared,
            (Borrow::Shared, _) => true,
        };
        is_borrowed
            && match self.via {
                Via::Coercion => array.carried.is_none() || (array.coerces_to)(self.ty),
                Via::Range(selection) => !array.layout.is_ndarray && selection.is_some(),
                Via::SliceMethod => !array.layout.is_ndarray,
                Via::ViewMethod | Via::FlatMethod => array.layout.is_ndarray,
                Via::LineMethod => array.is_matrix,
            }
    }
}

impl Drop for CallGuard<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if self.0.earlier.get().is_some() {
            self.0.withdraw();
        }
    }
}

/// The offers that no handle has adopted yet.
pub struct Offers(Vec<Offer>);

impl Offers {
    /// Takes the offers of the latest call.
    ///
    /// They are another function's if this one is called by unmarked code among its arguments. That code can reach an
    /// offered array only by a host use, so its values are home, and all that the other function loses is the loan.
    #[inline(always)]
    pub fn take() -> Option<Offers> {
        // SAFETY: `LATEST` is null or points to a live call, as a guard that borrows the call takes it out when
        // dropped.
        unsafe { LATEST.get().as_ref() }.map(Offers::of)
    }

    /// Takes the offers of a call or a `let`.
    pub fn of(call: &Call) -> Offers {
        call.is_open.set(false);
        let offers = call.offers.take();
        call.withdraw();
        Offers(offers)
    }

    /// Gives a variable's handle the mapping that was offered at its position, if the variable has that array or a view
    /// of it. A variable that `is_mutable` may later have another array.
    pub fn adopt(&mut self, position: usize, handle: &mut Handle<'_>, array: Option<Described>, is_mutable: bool) {
        let Some(array) = array.filter(|it| it.carried.is_none() && !matches!(it.hold, Hold::Owned | Hold::Other))
        else {
            return;
        };
        let is_unique = array.hold != Hold::Shared;
        let fits = |offer: &mut Offer| {
            offer.position == position
                && (offer.borrower.is_unique() || !is_unique)
                && offer.borrower.narrow(&offer.layout, &array.layout, is_unique)
        };
        if let Some(offer) = self.0.extract_if(.., fits).next() {
            handle.adopt(offer.borrower, &array, is_mutable);
        }
    }

    /// Brings home the arrays whose offers no handle has adopted.
    #[track_caller]
    pub fn decline(self) {
        for offer in self.0 {
            offer.borrower.release();
        }
    }
}

/// Tells the optimiser that a download may write through a parameter, if that could be a `&mut [T]`.
#[inline(always)]
pub fn expose<P>(parameter: &P) {
    if size_of::<P>() == size_of::<&mut [u8]>() {
        // SAFETY: `parameter` is borrowed, so its bytes can be read, and the copy is never used as a `P`.
        std::hint::black_box(unsafe { ptr::from_ref(parameter).cast::<MaybeUninit<P>>().read() });
    }
}
