//! Keeps the copies of a message from repeating the original's error for a value that cannot be formatted.
//!
//! Each expansion of a format macro has spans of its own, so rustc would not merge those errors.

use std::fmt::{Debug, Display};

use super::Verbatim;
use crate::support::layers::never;
use crate::support::probe::Last;

/// A placeholder that takes a `T`.
pub trait Formats<T: ?Sized> {}

/// The placeholder `{}`.
pub struct AsDisplay;
/// The placeholder `{:?}`.
pub struct AsDebug;

impl<T: Display + ?Sized> Formats<T> for AsDisplay {}
impl<T: Debug + ?Sized> Formats<T> for AsDebug {}

/// An argument of a message, after its placeholder.
pub struct Formatted<'a, F, T: ?Sized>(pub F, pub &'a T);

impl<'a, F: Formats<T>, T: ?Sized> Formatted<'a, F, T> {
    /// The argument.
    #[inline(always)]
    pub fn accel_formatted(self, _literal: i32) -> &'a T {
        self.1
    }
}

/// Gives [`Formatted`] its `accel_formatted` for a value that its placeholder does not take.
pub trait Unformattable<T: ?Sized>: Sized {
    /// Never compiles, but is silent after the original's error. `_literal` is an integer without a suffix.
    fn accel_formatted(self, _literal: impl Last<Unit: Formats<T>>) -> Verbatim {
        never()
    }
}

impl<F, T: ?Sized> Unformattable<T> for Formatted<'_, F, T> {}
