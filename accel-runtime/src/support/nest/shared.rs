//! How the host's copy of a loop body reaches an input as a whole.

use std::mem::MaybeUninit;
use std::ops::{Deref, DerefMut};

use accel_compiler::source::Shape;

use crate::arrays::{Copies, Offload};
use crate::support::probe::Slot;

/// An input that all threads use. It stays borrowed for the launch, or is in the launch's snapshot.
pub struct Shared<P: ?Sized> {
    pointer: *const P,
    /// Makes one thread's alias of the input, if the body may borrow it mutably. Storing the function confines the
    /// `Offload` bound to where the input is added, so that a wrong type gives one error.
    alias: Option<unsafe fn(*mut P, &mut Copies) -> *mut P>,
}

impl<P: ?Sized> Clone for Shared<P> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<P: ?Sized> Copy for Shared<P> {}

// SAFETY: a nest touches only what is `Offload`, and using that changes nothing but elements and atomics.
unsafe impl<P: ?Sized> Sync for Shared<P> {}

impl<P: ?Sized> Shared<P> {
    #[inline(always)]
    pub(super) fn new(input: *const P) -> Self {
        Shared { pointer: input, alias: None }
    }

    #[inline(always)]
    pub(super) fn aliased_if(self, needs_alias: bool) -> Self
    where
        P: Offload,
    {
        Shared { alias: needs_alias.then_some(P::accel_alias), ..self }
    }

    /// The input, for a nest that only reads it.
    #[inline(always)]
    pub fn accel_get<'a>(self) -> &'a Slot<P> {
        // SAFETY: the input is borrowed for the launch, or lies in its snapshot, and `Slot` is transparent.
        unsafe { &*(self.pointer as *const Slot<P>) }
    }

    /// The input for one thread, whose `copies` outlive its use.
    #[inline(always)]
    pub fn accel_alias(self, copies: &mut Copies) -> Self {
        // SAFETY: the input is live for the launch, and the expander has refused any change but to its elements.
        self.alias.map_or(self, |alias| Shared { pointer: unsafe { alias(self.pointer.cast_mut(), copies) }, ..self })
    }

    /// The input for one chunk. A small value is copied, so that it stays in registers across the body's stores.
    #[inline(always)]
    pub fn accel_local(self) -> Local<P>
    where
        P: Sized,
    {
        let copy = if Local::<P>::IS_COPIED {
            // SAFETY: the input is live for the launch, and the copy is never dropped.
            MaybeUninit::new(unsafe { self.pointer.read() })
        } else {
            MaybeUninit::uninit()
        };
        Local { copy, original: self }
    }

    /// The input as the right side of an update of a whole array. It is no array, so there is nothing to cut.
    #[inline(always)]
    pub fn accel_operand<C>(self, _cut: C) -> Self {
        self
    }

    /// A clone of the input, as ndarray's operators take an operand that is no array.
    #[inline(always)]
    pub fn accel_value(self) -> P
    where
        P: Clone,
    {
        self.accel_get().0.clone()
    }
}

impl<P: ?Sized> Deref for Shared<P> {
    type Target = Slot<P>;

    #[inline(always)]
    fn deref(&self) -> &Slot<P> {
        self.accel_get()
    }
}

impl<P: ?Sized> DerefMut for Shared<P> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Slot<P> {
        // SAFETY: the body borrows an input mutably only where the original loop does, and then has its thread's alias.
        unsafe { &mut *(self.pointer as *mut Slot<P>) }
    }
}

impl<P: ?Sized> Deref for Slot<P> {
    type Target = P;

    #[inline(always)]
    fn deref(&self) -> &P {
        &self.0
    }
}

impl<P: ?Sized> DerefMut for Slot<P> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut P {
        &mut self.0
    }
}

/// An input for one chunk of iterations.
pub struct Local<P> {
    copy: MaybeUninit<P>,
    original: Shared<P>,
}

impl<P> Local<P> {
    const IS_COPIED: bool = !std::mem::needs_drop::<P>() && size_of::<P>() <= Shape::MAX_TABLE_WORDS * size_of::<u64>();

    /// The chunk's copy of the input, or else the input itself.
    #[inline(always)]
    pub fn get(&self) -> &Slot<P> {
        // SAFETY: `accel_local` initialised the copy if `IS_COPIED` holds, and `Slot` is transparent.
        if Self::IS_COPIED { unsafe { &*self.copy.as_ptr().cast() } } else { self.original.accel_get() }
    }
}

/// Stands in for the view of an input that is indexed, but is no array.
#[derive(Clone, Copy)]
pub struct Unviewed;

impl Unviewed {
    /// Returns the input, which the thread indexes by the type's own `Index`.
    #[inline(always)]
    pub fn for_thread<P: ?Sized>(self, input: Shared<P>, _unchecked: bool) -> Shared<P> {
        input
    }
}

/// Gives `Shared` its `accel_view` for an input that is no array.
pub trait NoView: Sized {
    /// Returns the stand-in for a view.
    #[inline(always)]
    fn accel_view(self, _location: &'static str, _name: &'static str) -> Unviewed {
        Unviewed
    }
}

impl<P: ?Sized> NoView for Shared<P> {}

impl<P: ?Sized> Shared<P> {
    /// Returns the input as it is. It is no array, so its own `Index` gives the element whose field is used.
    #[inline(always)]
    pub fn accel_raw(&mut self) -> &mut Self {
        self
    }
}
