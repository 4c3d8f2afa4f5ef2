//! Compiles on a spare core, while the device runs kernels that are loaded already.

use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crate::driver::Context;
use crate::process::exit::Compiling;
use crate::process::threads;

/// A build is due once a pass would have saved this long, or a kernel's stand-ins have run for this long. It takes a
/// spare core a few hundred milliseconds, the driver compiles one kernel at a time, and an exit waits for it.
pub(crate) const TIME_TO_EARN: Duration = Duration::from_millis(4);
const MAX_RUNNING_BUILDS: usize = 4;
const POLL: Duration = Duration::from_micros(200);

/// Whether few enough builds are running for another to start.
pub(crate) fn has_room_to_build() -> bool {
    Compiling::count() < MAX_RUNNING_BUILDS
}

/// A build that is running, or that has ended unnoticed.
pub(crate) struct Background<T>(JoinHandle<Option<T>>);

impl<T: Send + 'static> Background<T> {
    /// Runs `build` on a new thread, with the context current. `None` if no thread can start.
    pub(crate) fn start(context: Context, build: impl FnOnce() -> Option<T> + Send + 'static) -> Option<Self> {
        let compiling = Compiling::new();
        let compile = move || {
            let _compiling = compiling;
            context.enter().ok().and_then(|_entered| build())
        };
        threads::spawn("accel-compile".to_owned(), compile).ok().map(Background)
    }

    /// Waits for the build to end, but no longer than `patience`. Returns whether it has ended.
    pub(crate) fn ends_within(&self, patience: Duration) -> bool {
        let start = Instant::now();
        while !self.0.is_finished() && start.elapsed() + POLL <= patience {
            std::thread::sleep(POLL);
        }
        self.0.is_finished()
    }

    /// Waits for the build to end. `None` if it failed.
    pub(crate) fn finish(self) -> Option<T> {
        self.0.join().ok().flatten()
    }
}
