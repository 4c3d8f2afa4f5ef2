//! Makes the chunks of a loop print and panic as if they ran one after the other.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::sync::{Mutex, Once, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use super::{Caught, Flavour, HostBody, Partials, Transcript, panics};
use crate::insight;
use crate::process::locks::lock;
use crate::process::threads;

/// Chunks that go on for this long after a panic may never end, and the user should not be left guessing.
const PATIENCE: Duration = Duration::from_secs(10);

/// A loop body whose lines and panics are held back.
pub(crate) struct InOrder<'a> {
    body: &'a dyn HostBody,
    iterations: u64,
    prints: bool,
    hook: Once,
    /// Where the first chunk that has panicked starts.
    first_panic: AtomicU64,
    /// The chunks that have printed or panicked, by their first iterations.
    ended: Mutex<BTreeMap<u64, (Transcript, Option<Caught>)>>,
    /// The thread that speaks up if the loop outlasts its first panic, until the sender is dropped.
    watcher: Mutex<Option<(Sender<()>, JoinHandle<()>)>>,
}

impl<'a> InOrder<'a> {
    pub(crate) fn new(body: &'a dyn HostBody, iterations: u64, prints: bool) -> Self {
        let (first_panic, (ended, watcher)) = (u64::MAX.into(), Default::default());
        InOrder { body, iterations, prints, hook: Once::new(), first_panic, ended, watcher }
    }

    /// What the serial loop would have printed, and the panic that would have ended it.
    pub(crate) fn finish(self) -> (Transcript, Option<Caught>) {
        if let Some((running, thread)) = lock(&self.watcher).take() {
            drop(running);
            drop(thread.join());
        }
        let mut all = Transcript::default();
        for (mut own, panic) in self.ended.into_inner().unwrap_or_else(PoisonError::into_inner).into_values() {
            all.lines.append(&mut own.lines);
            all.dropped += own.dropped;
            if panic.is_some() {
                return (all, panic);
            }
        }
        (all, None)
    }

    fn lines_before(&self, start: u64) -> u64 {
        if self.prints { lock(&self.ended).range(..start).map(|(_, (own, _))| own.count()).sum() } else { 0 }
    }

    fn note_end(&self, start: u64, transcript: Transcript, panic: Option<Caught>) {
        let (mut ended, mut earlier) = (lock(&self.ended), 0);
        ended.insert(start, (transcript, panic));
        for (own, _) in ended.values_mut() {
            own.keep_to_limit(earlier);
            earlier += own.count();
        }
    }

    fn watch(&self, panic: &Caught) {
        let ((running, end), message) = (mpsc::channel(), panic.message().unwrap_or_default().to_owned());
        let watch = move || {
            if end.recv_timeout(PATIENCE) == Err(RecvTimeoutError::Timeout) {
                insight::say(format_args!("a nest is waiting for its other iterations, since one panicked: {message}"));
            }
        };
        *lock(&self.watcher) = threads::spawn("accel-watcher".to_owned(), watch).ok().map(|thread| (running, thread));
    }
}

impl HostBody for InOrder<'_> {
    /// A chunk that panics or follows a panic has no partial results.
    fn run(&self, chunk: Range<u64>, flavour: Flavour, partials: Partials) -> Vec<u64> {
        let (start, is_all) = (chunk.start, chunk == (0..self.iterations));
        let run = || self.body.run(chunk, flavour, partials);
        if is_all && !self.prints {
            return run();
        }
        if start > self.first_panic.load(Relaxed) {
            return Vec::new();
        }
        self.hook.call_once(panics::install_hook);
        match Transcript::of(self.lines_before(start), || panics::catch(run)) {
            (Ok(partials), transcript) => {
                if transcript.count() > 0 {
                    self.note_end(start, transcript, None);
                }
                partials
            }
            (Err(panic), transcript) => {
                if self.first_panic.fetch_min(start, Relaxed) == u64::MAX && !is_all {
                    self.watch(&panic);
                }
                self.note_end(start, transcript, Some(panic));
                Vec::new()
            }
        }
    }

    fn at(&self, copy: *const u8) -> *const (dyn HostBody + '_) {
        copy.cast::<Self>()
    }
}
