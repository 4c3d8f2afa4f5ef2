//! Reports all the mistakes in a function, and leaves the rest of its code for rustc to judge.
//!
//! rustc shows equal errors once, so a mistake may be found in each copy of the code.

use proc_macro2::TokenStream;
use syn::{Error, Result};

use crate::tokens::line_of;

/// An `Err` with all the errors, if there are any.
pub(crate) fn combined(errors: impl IntoIterator<Item = Error>) -> Result<()> {
    let join = |mut all: Error, next| {
        all.combine(next);
        all
    };
    errors.into_iter().reduce(join).map_or(Ok(()), Err)
}

/// Statements that report the errors, in the order of their lines.
///
/// With these first in a body, rustc neither checks its borrows nor asks for the types that a mistake leaves open.
pub(crate) fn report(errors: impl IntoIterator<Item = Error>) -> TokenStream {
    let mut each = Vec::from_iter(errors.into_iter().flatten());
    each.sort_by_key(|error| line_of(error.span()));
    each.into_iter().map(Error::into_compile_error).collect()
}
