//! Lends the messages of a nest a variable from outside it, whatever its type is.

use crate::arrays::Element;

/// A variable that any thread may format, or else a blank in its place.
pub struct Mention<'a, T: ?Sized>(Option<&'a T>);

impl<T: ?Sized> Clone for Mention<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: ?Sized> Copy for Mention<'_, T> {}

// SAFETY: it is made with a reference only where `T` is `Sync`.
unsafe impl<T: ?Sized> Sync for Mention<'_, T> {}
// SAFETY: likewise.
unsafe impl<T: ?Sized> Send for Mention<'_, T> {}

impl<'a, T: ?Sized> Mention<'a, T> {
    /// One that a printed line shows.
    #[inline(always)]
    pub fn printed(variable: &'a T) -> Self
    where
        T: Sync,
    {
        Mention(Some(variable))
    }

    /// A blank for a variable that the nest changes.
    #[inline(always)]
    pub fn unknown(_variable: &T) -> Self {
        Mention(None)
    }

    /// Whether it is no blank.
    pub fn is_known(self) -> bool {
        self.0.is_some()
    }

    /// The variable.
    pub fn get(self) -> &'a T {
        self.0.expect("a message that has a blank is left as text")
    }
}

/// A variable in the message of a panic.
pub struct Mentioned<'a, T: ?Sized>(pub &'a T);

impl<'a, T: Sync + ?Sized> Mentioned<'a, T> {
    /// It is known if threads can share it.
    #[inline(always)]
    pub fn accel_if_shared(self) -> Mention<'a, T> {
        Mention::printed(self.0)
    }
}

impl<'a, T: Element> Mentioned<'a, T> {
    /// It is known if it is a number.
    #[inline(always)]
    pub fn accel_if_number(self) -> Mention<'a, T> {
        Mention::printed(self.0)
    }
}

/// Gives [`Mentioned`] its methods for any other type.
pub trait AnyMention<'a, T: ?Sized>: Sized {
    /// A blank.
    #[inline(always)]
    fn accel_if_shared(self) -> Mention<'a, T> {
        Mention(None)
    }

    /// A blank.
    #[inline(always)]
    fn accel_if_number(self) -> Mention<'a, T> {
        Mention(None)
    }
}

impl<'a, T: ?Sized> AnyMention<'a, T> for Mentioned<'a, T> {}
