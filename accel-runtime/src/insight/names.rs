//! Names nests, arrays and sizes in the user's terms.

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

/// A nest, as reports name it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct NestName {
    pub(crate) function: &'static str,
    pub(crate) location: &'static str,
}

impl fmt::Display for NestName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.function, self.location)
    }
}

/// Joins the names with commas, and gives each only once.
pub(crate) fn listed(nests: impl Iterator<Item = NestName>) -> String {
    let mut names = Vec::new();
    nests.for_each(|nest| _ = accel_compiler::intern(&mut names, nest.to_string()));
    names.join(", ")
}

/// A size, in the unit that suits it.
pub(crate) struct Bytes(pub(crate) u64);

impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match [("GiB", 1 << 30), ("MiB", 1 << 20), ("KiB", 1 << 10)].into_iter().find(|(_, unit)| self.0 >= *unit) {
            Some((name, unit)) => write!(f, "{:.1} {name}", self.0 as f64 / unit as f64),
            None => write!(f, "{} B", self.0),
        }
    }
}
