//! Compiles on a spare core, while the device runs kernels that are loaded already.

use std::thread::JoinHandle;
use std::time::{Duration, Instant};

use crate::driver::Context;
use crate::process::exit::Compiling;
use crate::process::threads;

const MAX_BUILDS: usize = 4;
const POLL: Duration = Duration::from_micros(200);

/// A build that is running, or that has ended unnoticed.
pub(crate) struct Background<T> {
    thread: JoinHandle<Option<T>>,
    was_passed_by_wait: bool,
}

impl<T: Send + 'static> Background<T> {
    /// Whether few enough run for another to start.
    pub(crate) fn has_room() -> bool {
        Compiling::count() < MAX_BUILDS
    }

    /// `build` runs in the context. `None` if no thread can start.
    pub(crate) fn start(context: Context, build: impl FnOnce() -> Option<T> + Send + 'static) -> Option<Self> {
        let compiling = Compiling::new();
        let compile = move || {
            let _compiling = compiling;
            context.enter().ok().and_then(|_entered| build())
        };
        let thread = threads::spawn("accel-compile".to_owned(), compile).ok()?;
        Some(Background { thread, was_passed_by_wait: false })
    }

    /// Waits for its end, but no longer than `patience`.
    pub(crate) fn ends_within(&self, patience: Duration) -> bool {
        let start = Instant::now();
        while !self.thread.is_finished() && start.elapsed() + POLL <= patience {
            std::thread::sleep(POLL);
        }
        self.thread.is_finished()
    }

    /// Notes a call of `wait()`, and says whether the build was already running at the previous one.
    pub(crate) fn is_overdue(&mut self) -> bool {
        std::mem::replace(&mut self.was_passed_by_wait, true)
    }

    /// Waits for its end. `None` if it failed.
    pub(crate) fn finish(self) -> Option<T> {
        self.thread.join().ok().flatten()
    }
}
