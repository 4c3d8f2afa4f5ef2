//! Shows the user what the runtime does. Each report is switched on by an environment variable.
//!
//! The other layers tell it what happens. It asks them nothing, and changes nothing that they do.

mod activity;
mod advice;
mod names;
mod profile;
mod region;
mod trace;

use std::collections::BTreeSet;
use std::fmt;
use std::io::{self, Write};
use std::path::PathBuf;
use std::sync::OnceLock;

pub(crate) use activity::{Activity, Awaited, Direction, Track};
pub(crate) use advice::{
    KnownPresent, LaunchSize, SliceLoan, note_host_nest, note_launch, note_loss, note_macro, note_slice_loan,
};
pub(crate) use names::{Bytes, NestName, Origin, listed};
pub use region::Exchanging;
pub(crate) use region::{Cause, Extent, OpenRegion, Region, blame};
pub(crate) use trace::Trace;

use crate::process::exit;
use crate::process::fork::PerProcess;

/// The `ACC_*` variables that ask for a report.
pub(crate) struct Switches {
    pub(crate) info: bool,
    pub(crate) time: bool,
    pub(crate) notify: bool,
    pub(crate) compare: bool,
    pub(crate) trace: Option<Trace>,
    pub(crate) dump: Option<PathBuf>,
}

static SWITCHES: OnceLock<Switches> = OnceLock::new();

/// The reports that are on. `None` if all are off, if a setting is wrong, or if the settings are still unread.
/// Each launch and each use of a device reads the settings first.
#[inline]
pub(crate) fn switches() -> Option<&'static Switches> {
    SWITCHES.get()
}

impl Switches {
    /// Starts the reports, and arranges for those that come at exit. Returns `None` if no switch is on.
    pub(crate) fn activate(self) -> Option<&'static Switches> {
        if self.needs_times() {
            exit::at_exit(report_at_exit);
        }
        let is_any_on = self.needs_times() || self.info || self.notify || self.compare || self.dump.is_some();
        is_any_on.then(|| SWITCHES.get_or_init(|| self))
    }

    pub(crate) fn needs_times(&self) -> bool {
        self.time || self.trace.is_some()
    }
}

extern "C" fn report_at_exit() {
    let Some(switches) = switches().filter(|_| !exit::is_forked()) else { return };
    if switches.time {
        say(format_args!("{}{}", profile::table(), advice::notes()));
    }
    switches.trace.iter().for_each(Trace::finish);
}

/// Prints a line for `ACC_INFO`. The same is not said twice, unless thousands of other things come between.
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

/// Writes a kernel's files for `ACC_DUMP`. `describe` gives its entry, IR and PTX. An entry is safe as a file's name.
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

/// Prints a line in one write, so that those of threads and of MPI ranks stay whole. A closed stderr is no panic.
pub(crate) fn say(message: fmt::Arguments) {
    drop(write_to_stderr(format!("accel: {message}\n").as_bytes()));
}

/// Writes without stderr's lock. The caller may hold a device's lock, and an `eprintln!` of a `Present` waits for that
/// while it holds stderr's.
#[cfg(unix)]
fn write_to_stderr(bytes: &[u8]) -> io::Result<()> {
    use std::os::fd::{AsRawFd, FromRawFd};

    // SAFETY: the descriptor is the one that `io::stderr` itself writes to, and the file never closes it.
    std::mem::ManuallyDrop::new(unsafe { std::fs::File::from_raw_fd(io::stderr().as_raw_fd()) }).write_all(bytes)
}

/// A console needs the text converted, which the standard library does only under its lock.
#[cfg(not(unix))]
fn write_to_stderr(bytes: &[u8]) -> io::Result<()> {
    io::stderr().write_all(bytes)
}
