//! What each thread is in the middle of: its `#[offload]` functions, and the host's use of a mapped array.

use std::cell::{Cell, RefCell};
use std::fmt;
use std::panic::Location;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

use super::{Track, profile, switches};

/// A function with `#[offload]`, or a `data` directive.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Region {
    /// `None` for a directive.
    pub(crate) function: Option<&'static str>,
    pub(crate) location: &'static str,
    /// The names of the function's parameters, with spaces between them.
    pub(crate) parameters: &'static str,
}

impl fmt::Display for Region {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.function {
            Some(name) => write!(f, "fn {name} ({})", self.location),
            None => write!(f, "data ({})", self.location),
        }
    }
}

/// One call of an `#[offload]` function.
#[derive(Clone, Copy)]
pub(super) struct Call {
    pub(super) function: Region,
    number: u64,
}

impl Call {
    /// The two innermost calls that this thread is in, from the innermost outwards.
    pub(super) fn innermost() -> [Option<Call>; 2] {
        // A `Present` in another thread-local may be dropped after `CALLS` is.
        let of = |calls: &RefCell<Vec<Call>>| [0, 1].map(|depth| calls.borrow().iter().rev().nth(depth).copied());
        CALLS.try_with(of).unwrap_or_default()
    }

    pub(super) fn is_under_way(&self) -> bool {
        CALLS.try_with(|calls| calls.borrow().iter().any(|call| call.number == self.number)).unwrap_or(false)
    }
}

/// Why the host takes an array's values.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Cause {
    Line(&'static Location<'static>, Extent),
    /// The scope of the array's mapping ends.
    End,
    /// The scope ends of a mapping that serves the arrays in a struct.
    EndOfStruct,
    /// The array's values are no longer wanted.
    Discard,
    OtherGpu,
}

/// What a line of host code does with an array.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Extent {
    /// The line names the elements that it needs, or sets them all.
    Exact,
    /// The line borrows all the elements.
    Whole,
    /// The line may also move the array.
    Anything,
}

thread_local! {
    static CALLS: RefCell<Vec<Call>> = const { RefCell::new(Vec::new()) };
    pub(super) static CAUSE: Cell<Cause> = const { Cell::new(Cause::End) };
    /// Whether `accel-mpi` is exchanging halos, by nests and buffers of its own.
    pub(super) static IS_EXCHANGING: Cell<bool> = const { Cell::new(false) };
    /// The bytes that this thread has copied so far, to the device and to the host.
    pub(super) static MOVED: Cell<[u64; 2]> = const { Cell::new([0; 2]) };
}

/// Puts down to `cause` what `work` does to mappings. Outside any such call, the cause is `Cause::End`.
pub(crate) fn blame<R>(cause: Cause, work: impl FnOnce() -> R) -> R {
    let (outer, result) = (CAUSE.replace(cause), work());
    CAUSE.set(outer);
    result
}

/// While this lives, the advice of `ACC_TIME` puts what this thread does down to a halo exchange.
pub struct Exchanging(bool);

impl Exchanging {
    /// Starts the exchange.
    pub fn start() -> Exchanging {
        Exchanging(IS_EXCHANGING.replace(true))
    }
}

impl Drop for Exchanging {
    fn drop(&mut self) {
        IS_EXCHANGING.set(self.0);
    }
}

/// A region that this thread is in, and is timing.
pub(crate) struct OpenRegion {
    region: Region,
    moved: [u64; 2],
    at: Instant,
}

impl OpenRegion {
    pub(crate) fn start(region: Region) -> OpenRegion {
        static NUMBER: AtomicU64 = AtomicU64::new(0);
        if region.function.is_some() {
            let call = Call { function: region, number: NUMBER.fetch_add(1, Relaxed) };
            _ = CALLS.try_with(|calls| calls.borrow_mut().push(call));
        }
        OpenRegion { region, moved: MOVED.get(), at: Instant::now() }
    }

    pub(crate) fn end(&self) {
        let (region, duration) = (self.region, self.at.elapsed());
        if region.function.is_some() {
            _ = CALLS.try_with(|calls| calls.borrow_mut().pop());
        }
        profile::add_region(region, duration, [0, 1].map(|side| MOVED.get()[side] - self.moved[side]));
        if let Some(trace) = switches().and_then(|switches| switches.trace.as_ref()) {
            trace.add(region, Track::Host, self.at, duration);
        }
    }
}
