//! Arguments of a format string that stand for another: its source text, or what it was formatted to already.

use std::fmt::{self, Formatter};

/// Text that is written as it is, whatever the format says.
pub struct Verbatim(pub String);

/// A value, or the text that takes its place if it cannot be had.
pub struct OrText<'a, T: ?Sized>(pub Option<&'a T>, pub &'static str);

macro_rules! formats {
    ($($format:ident)*) => {$(
        impl fmt::$format for Verbatim {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }

        impl<T: fmt::$format + ?Sized> fmt::$format for OrText<'_, T> {
            fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
                match self.0 {
                    Some(value) => fmt::$format::fmt(value, f),
                    None => f.write_str(self.1),
                }
            }
        }
    )*};
}

formats!(Display Debug Binary Octal LowerHex UpperHex LowerExp UpperExp Pointer);
