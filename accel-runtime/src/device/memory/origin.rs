//! Names a mapped array in the user's terms.

use std::fmt;
use std::panic::Location;

/// What last used an array on the device.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Origin {
    Nest {
        name: &'static str,
        location: &'static str,
    },
    /// A function of the runtime's, which cannot know the array's name.
    Call(&'static str, &'static Location<'static>),
}

impl Origin {
    #[track_caller]
    pub(crate) fn call(function: &'static str) -> Origin {
        Origin::Call(function, Location::caller())
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Origin::Nest { name, location } => write!(f, "`{name}` ({location})"),
            Origin::Call(function, at) => write!(f, "the array given to `{function}` ({}:{})", at.file(), at.line()),
        }
    }
}
