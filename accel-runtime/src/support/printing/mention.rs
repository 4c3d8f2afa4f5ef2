//! Lets the messages of a nest show a place from outside the nest, whatever its type is.
//!
//! The way to a place may run a `Deref` of the user's. As in the plain program, only a message that is formatted runs it.

use super::operand::{Unaligned, is_primitive};
use crate::arrays::Element;
use crate::support::layers::Layer;
use crate::support::region::grip::{Loose, Tight};

/// What rustc has proved of the way from a variable to a place.
#[derive(Clone, Copy)]
pub struct Way {
    /// No code of the user's runs on the way to the place.
    pub is_direct: bool,
    /// Threads can share the variable, and the nest changes nothing in it.
    pub is_shared: bool,
}

impl<A: Sync + ?Sized> Layer<A> {
    /// Answers that threads can share a value of this type.
    pub fn accel_sharing(self) -> Tight {
        Tight
    }
}

/// Gives [`Layer`] its `accel_sharing` for a type that is not known to be `Sync`.
pub trait NoSync: Sized {
    /// Answers that threads may be unable to share a value of this type.
    fn accel_sharing(self) -> Loose {
        Loose
    }
}

impl<A: ?Sized> NoSync for Layer<A> {}

/// A place that a message shows, or else a blank.
pub struct Mention<'a, T: ?Sized>(State<'a, T>);

enum State<'a, T: ?Sized> {
    Blank,
    /// The value has been found, and threads can share it.
    Found(&'a T),
    /// The value is found at each use. The flag says whether any thread may do that, or only the one that launches the
    /// nest.
    Later(&'a dyn Fn() -> &'a T, bool),
}

impl<T: ?Sized> Clone for Mention<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Mention<'_, T> {}

impl<T: ?Sized> Clone for State<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for State<'_, T> {}

// SAFETY: other threads run only the host's copy of a nest. That calls `get`, which gives what is `Sync`, or finds the
// value from a variable that is.
unsafe impl<T: ?Sized> Sync for Mention<'_, T> {}
// SAFETY: a mention owns nothing, so a thread that is sent one can do no more than one that shares it.
unsafe impl<T: ?Sized> Send for Mention<'_, T> {}

impl<'a, T: ?Sized> Mention<'a, T> {
    /// The value, if any thread may have it.
    pub fn get(self) -> Option<&'a T> {
        if let State::Later(_, false) = self.0 { None } else { self.get_at_home() }
    }

    /// The value, for the thread that launches the nest.
    pub fn get_at_home(self) -> Option<&'a T> {
        match self.0 {
            State::Blank => None,
            State::Found(value) => Some(value),
            State::Later(find, _) => Some(find()),
        }
    }
}

/// A place in a message, before it is known what its type allows.
pub struct Mentioned<'a, T: ?Sized> {
    find: &'a dyn Fn() -> &'a T,
    way: Way,
}

impl<'a, T: ?Sized> Mentioned<'a, T> {
    /// `find` follows the way from the variable to the place.
    #[inline(always)]
    pub fn new(find: &'a impl Fn() -> &'a T, way: Way) -> Self {
        Mentioned { find, way }
    }

    /// Mentions a place that a printed line shows. No line may be lost, so what other threads could not find is found
    /// at once.
    #[inline(always)]
    pub fn printed(self) -> Mention<'a, T>
    where
        T: Sync,
    {
        if self.way.is_shared && !self.way.is_direct { self.later() } else { Mention(State::Found((self.find)())) }
    }

    /// Mentions a place that the nest does not change, and whose type may be inferred later. rustc cannot yet say
    /// whether that type is `Sync`.
    #[inline(always)]
    pub fn of_open_type(self) -> Mention<'a, T> {
        if is_primitive::<T>() { self.shared() } else { self.later() }
    }

    /// A blank for a place that the nest changes.
    #[inline(always)]
    pub fn blank(self) -> Mention<'a, T> {
        Mention(State::Blank)
    }

    /// Mentions a place whose value threads can share, which the caller must know.
    #[inline(always)]
    fn shared(self) -> Mention<'a, T> {
        if self.way.is_direct { Mention(State::Found((self.find)())) } else { self.later() }
    }

    #[inline(always)]
    fn later(self) -> Mention<'a, T> {
        Mention(State::Later(self.find, self.way.is_shared))
    }
}

impl<'a, T: Sync + ?Sized> Mentioned<'a, T> {
    /// Mentions a place that the nest does not change.
    #[inline(always)]
    pub fn accel_unchanged(self) -> Mention<'a, T> {
        self.shared()
    }
}

impl<'a, T: ?Sized> Mentioned<'a, Unaligned<T>> {
    /// Mentions a place that a panic's message computes with. Only numbers and strings are ever copied from it, and
    /// threads can share those.
    #[inline(always)]
    pub fn operand(self) -> Mention<'a, Unaligned<T>> {
        self.shared()
    }
}

/// A type that has no elements for a nest to write.
pub trait NoArray: Sync {}

impl<T: Element> NoArray for T {}
impl NoArray for String {}
impl NoArray for &str {}

impl<'a, T: NoArray> Mentioned<'a, T> {
    /// Mentions a place that holds no array, in a variable whose arrays a call in the nest may write.
    #[inline(always)]
    pub fn accel_beside_arrays(self) -> Mention<'a, T> {
        self.accel_unchanged()
    }
}

/// Gives [`Mentioned`] its `accel_unchanged` and `accel_beside_arrays` for the types that miss their bounds.
pub trait AnyMention<'a, T: ?Sized>: Sized {
    /// Mentions a place whose value threads cannot share. At most, each finds it for itself.
    fn accel_unchanged(self) -> Mention<'a, T>;

    /// Gives a blank, as the place may hold an array that the nest writes.
    #[inline(always)]
    fn accel_beside_arrays(self) -> Mention<'a, T> {
        Mention(State::Blank)
    }
}

impl<'a, T: ?Sized> AnyMention<'a, T> for Mentioned<'a, T> {
    #[inline(always)]
    fn accel_unchanged(self) -> Mention<'a, T> {
        self.later()
    }
}
