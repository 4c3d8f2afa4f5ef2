//! What each thread is in the middle of: its innermost region, and the host code that last used a mapped array.

use std::cell::Cell;
use std::panic::Location;
use std::time::Instant;

use super::{Track, profile, switches};

/// A function with `#[offload]`, or a `data` directive: its name, and its file and line.
pub(super) type Region = (&'static str, &'static str);

/// Why the device lost an array's values.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Cause {
    Line(&'static Location<'static>),
    /// The end of the thread's innermost region.
    End,
}

thread_local! {
    pub(super) static REGION: Cell<Region> = const { Cell::new(("", "")) };
    pub(super) static CAUSE: Cell<Cause> = const { Cell::new(Cause::End) };
    /// Bytes so far, to the device and to the host.
    pub(super) static MOVED: Cell<[u64; 2]> = const { Cell::new([0; 2]) };
}

pub(crate) fn blame(cause: Cause) {
    CAUSE.set(cause);
}

/// A region that this thread is in, and is timing.
pub(crate) struct OpenRegion {
    outer: Region,
    moved: [u64; 2],
    at: Instant,
}

impl OpenRegion {
    pub(crate) fn start(region: Region) -> OpenRegion {
        OpenRegion { outer: REGION.replace(region), moved: MOVED.get(), at: Instant::now() }
    }

    pub(crate) fn end(&self) {
        let (region @ (name, location), duration) = (REGION.replace(self.outer), self.at.elapsed());
        profile::add_region(region, duration, [0, 1].map(|side| MOVED.get()[side] - self.moved[side]));
        if let Some(trace) = switches().and_then(|switches| switches.trace.as_ref()) {
            trace.add(format_args!("{name} ({location})"), Track::Host, self.at, duration);
        }
    }
}
