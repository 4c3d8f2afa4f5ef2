//! What printed lines and the messages of panics expand to.

mod formattable;
mod mention;
mod operand;
mod placeholder;
mod shown;

use std::fmt::Debug;

pub use formattable::{AsDebug, AsDisplay, Formatted, Unformattable};
pub use mention::{AnyMention, Mention, Mentioned, NoSync, Way};
pub use operand::{AnyOperand, Operand, OwnOperand, Unaligned};
pub use placeholder::{OrText, Verbatim};
pub use shown::Shown;

pub use crate::host::print;

/// Stands for `dbg!` of one value, which is printed after its `label`. The two come as a tuple, so that no lint minds
/// braces around the value.
pub fn debug<T: Debug>((label, value): (&str, T)) -> T {
    print(true, format_args!("{label}{value:#?}"), true);
    value
}
