//! Shows the user what the runtime does. Each part is switched on by an environment variable.

pub(crate) mod compare;
mod profile;
mod region;
mod trace;

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

pub(crate) use profile::note_loss;
pub use region::RegionTimer;
pub(crate) use region::{Cause, blame};
pub(crate) use trace::Trace;

use crate::device::{Bytes, Origin};
use crate::driver::Direction;
use crate::fork::PerProcess;
use crate::settings;

/// The `ACC_*` variables that ask for a report.
#[derive(Default)]
pub(crate) struct Switches {
    pub(crate) info: bool,
    pub(crate) time: bool,
    pub(crate) notify: bool,
    pub(crate) compare: bool,
    pub(crate) trace: Option<Trace>,
    pub(crate) dump: Option<PathBuf>,
}

/// `None` if all are off, or if a setting is wrong, which the first nest reports.
#[inline]
pub(crate) fn switches() -> Option<&'static Switches> {
    settings::defaults().ok()?.switches.as_ref()
}

impl Switches {
    /// Arranges for the reports that come at exit. `None` if no switch is on.
    pub(crate) fn activate(self) -> Option<Switches> {
        if self.needs_times() {
            crate::exit::at_exit(report_at_exit);
        }
        (self.needs_times() || self.info || self.notify || self.compare || self.dump.is_some()).then_some(self)
    }

    pub(crate) fn needs_times(&self) -> bool {
        self.time || self.trace.is_some()
    }
}

extern "C" fn report_at_exit() {
    let Some(switches) = switches().filter(|_| !crate::exit::is_forked()) else { return };
    if switches.time {
        say(format_args!("{}", profile::table()));
    }
    switches.trace.iter().for_each(Trace::finish);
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

/// Something that takes time.
pub(crate) enum Activity {
    /// Of one nest, or of several fused, each with the bytes of the arrays that it uses.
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
        }
    }
}

/// Each nest once.
pub(crate) fn listed(nests: impl Iterator<Item = NestName>) -> String {
    let mut names = Vec::new();
    nests.for_each(|nest| _ = accel_compiler::intern(&mut names, nest.to_string()));
    names.join(", ")
}

/// Where an activity takes its time.
#[derive(Clone, Copy)]
pub(crate) enum Track {
    /// The thread that reports it.
    Host,
    Gpu(usize),
}

impl Activity {
    /// Reports that it is about to start. Returns it if its time is wanted too.
    #[inline]
    pub(crate) fn announce(describe: impl FnOnce() -> Activity) -> Option<Activity> {
        let switches = switches().filter(|switches| switches.notify || switches.needs_times())?;
        let activity = describe();
        if switches.notify {
            say(format_args!("{activity}"));
        }
        if switches.time {
            profile::count(&activity);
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

    /// For what is over when `work` returns.
    pub(crate) fn on_host<R>(describe: impl FnOnce() -> Activity, work: impl FnOnce() -> R) -> R {
        let Some(activity) = Activity::announce(describe) else { return work() };
        let (start, result) = (Instant::now(), work());
        activity.took(Track::Host, start, start.elapsed());
        result
    }
}

/// For `ACC_INFO`. The same is not said twice, unless thousands of other things come between.
pub(crate) fn inform(text: impl FnOnce() -> String) {
    const MAX_REMEMBERED: usize = 10_000;
    static SAID: PerProcess<BTreeSet<String>> = PerProcess::new();
    if switches().is_some_and(|switches| switches.info) {
        let (text, mut said) = (text(), SAID.lock());
        if said.len() == MAX_REMEMBERED {
            said.clear();
        }
        if said.insert(text.clone()) {
            say(format_args!("{text}"));
        }
    }
}

/// For `ACC_DUMP`. `entry` is a PTX name, and so is safe in a file's.
pub(crate) fn dump(describe: impl FnOnce() -> (String, String, String)) {
    let Some(folder) = switches().and_then(|switches| switches.dump.as_ref()) else { return };
    let (entry, ir, ptx) = describe();
    let hash =
        std::hash::BuildHasher::hash_one(&std::hash::BuildHasherDefault::<std::hash::DefaultHasher>::default(), &ptx);
    for (extension, text) in [("ir", ir), ("ptx", ptx)] {
        let path = folder.join(format!("{entry:.200}-{:08x}.{extension}", hash as u32));
        if let Err(error) = std::fs::write(&path, text) {
            say(format_args!("ACC_DUMP cannot write {}: {error}", path.display()));
        }
    }
}

/// One write, so that the lines of threads and of MPI ranks stay whole. A closed stderr is no reason to panic.
pub(crate) fn say(message: fmt::Arguments) {
    drop(std::io::Write::write_all(&mut std::io::stderr(), format!("accel: {message}\n").as_bytes()));
}
