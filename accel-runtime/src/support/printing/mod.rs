//! What printed lines and the messages of panics expand to.

mod mention;
mod shown;

use std::fmt::Debug;

pub use mention::{AnyMention, Mention, Mentioned};
pub use shown::Shown;

pub use crate::host::print;

/// `dbg!` of one value, which follows its `label`. In a tuple, no lint minds braces around the value.
pub fn debug<T: Debug>((label, value): (&str, T)) -> T {
    print(true, format_args!("{label}{value:#?}"), true);
    value
}
