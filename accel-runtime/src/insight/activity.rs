//! What the other layers report: each kernel, copy, registration, wait and nest on the host.

use std::fmt;
use std::time::{Duration, Instant};

use super::{Bytes, NestName, Origin, advice, listed, profile, say, switches};

/// The way that a copy goes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Direction {
    ToDevice,
    ToHost,
}

/// Something that takes time.
pub(crate) enum Activity {
    /// A kernel for one launch or for several fused, each with the bytes of the arrays that it uses.
    Kernel(Vec<(NestName, u64)>),
    HostNest(NestName, u64),
    Copy {
        direction: Direction,
        array: Origin,
        address: usize,
        bytes: u64,
    },
    Register(Origin, u64),
    Unregister(Origin, u64),
    Wait(Awaited),
}

/// What the host cannot go on without.
pub(crate) enum Awaited {
    /// The totals of a nest's reductions, or the variables that a `serial` block assigns.
    Result(NestName),
    /// Whether a nest has passed its checks.
    Checks(NestName),
    Array(Origin),
}

impl fmt::Display for Awaited {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Awaited::Result(nest) => write!(f, "the result of {nest}"),
            Awaited::Checks(nest) => write!(f, "the checks of {nest}"),
            Awaited::Array(array) => array.fmt(f),
        }
    }
}

impl fmt::Display for Activity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Activity::Kernel(nests) if nests.len() == 1 => write!(f, "launch {}", nests[0].0),
            Activity::Kernel(nests) => {
                write!(f, "launch {} nests fused: {}", nests.len(), listed(nests.iter().map(|(nest, _)| *nest)))
            }
            Activity::HostNest(nest, _) => write!(f, "run {nest} on the host"),
            Activity::Copy { direction: Direction::ToDevice, array, bytes, .. } => {
                write!(f, "upload {} of {array}", Bytes(*bytes))
            }
            Activity::Copy { array, bytes, .. } => write!(f, "download {} of {array}", Bytes(*bytes)),
            Activity::Register(array, bytes) => write!(f, "register {} of {array}", Bytes(*bytes)),
            Activity::Unregister(array, bytes) => write!(f, "unregister {} of {array}", Bytes(*bytes)),
            Activity::Wait(awaited) => write!(f, "wait for {awaited}"),
        }
    }
}

/// Where an activity takes its time.
#[derive(Clone, Copy)]
pub(crate) enum Track {
    /// The thread that reports it.
    Host,
    /// A row of a GPU. Each GPU has three consecutive numbers: for its kernels, its uploads and its downloads.
    Gpu(usize),
}

impl Activity {
    /// Reports that an activity is about to start. Returns the activity if its time is wanted too.
    #[inline]
    pub(crate) fn announce(describe: impl FnOnce() -> Activity) -> Option<Activity> {
        let switches = switches().filter(|switches| switches.notify || switches.needs_times())?;
        let activity = describe();
        // A wait prints no line, as the launch or the copy that it is for has printed one.
        if switches.notify && !matches!(activity, Activity::Wait(_)) {
            say(format_args!("{activity}"));
        }
        if switches.time {
            profile::count(&activity);
            advice::observe(&activity);
        }
        switches.needs_times().then_some(activity)
    }

    pub(crate) fn took(&self, track: Track, start: Instant, duration: Duration) {
        let Some(switches) = switches() else { return };
        if switches.time {
            profile::add_time(self, duration);
        }
        switches.trace.iter().for_each(|trace| trace.add(self, track, start, duration));
    }

    /// Reports and times an activity that is over when `work` returns.
    #[inline]
    pub(crate) fn on_host<R>(describe: impl FnOnce() -> Activity, work: impl FnOnce() -> R) -> R {
        let Some(activity) = Activity::announce(describe) else { return work() };
        let (start, result) = (Instant::now(), work());
        activity.took(Track::Host, start, start.elapsed());
        result
    }
}
