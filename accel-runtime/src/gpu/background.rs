//! Compiles on a spare core, while the device runs kernels that are loaded already.

use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crate::driver::Context;
use crate::process::exit::Compiling;
use crate::process::threads;

const MAX_BUILDS: usize = 4;
const POLL: Duration = Duration::from_micros(200);

/// A build that is running, or that has ended unnoticed.
pub(crate) struct Background<T>(JoinHandle<Option<T>>);

impl<T: Send + 'static> Background<T> {
    /// Whether few enough builds are running for another to start.
    pub(crate) fn has_room() -> bool {
        Compiling::count() < MAX_BUILDS
    }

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
