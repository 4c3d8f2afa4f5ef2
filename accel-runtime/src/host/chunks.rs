//! A loop whose chunks any thread may take. Its caller takes part, and runs nothing else while it waits.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::process::locks::lock;

/// After this long a waiting thread offers its core to others, and after a hundred times that it sleeps.
const SPIN: Duration = Duration::from_micros(30);

pub(super) type Body<'a> = dyn Fn(u64) + Sync + 'a;

/// The number of a part's next chunk, alone in its cache line.
#[repr(align(128))]
struct Next(AtomicU64);

pub(super) struct Loop {
    /// The caller's closure, which lives for as long as any chunk is unfinished.
    body: *const Body<'static>,
    chunks: u64,
    /// For each thread's part, its first chunk that nobody has taken.
    parts: Vec<Next>,
    unfinished: AtomicU64,
    /// The number and the panic of the earliest chunk that has panicked.
    panic: Mutex<Option<(u64, Box<dyn std::any::Any + Send>)>>,
}

// SAFETY: the body is `Sync`, and the other fields are `Send` and `Sync`.
unsafe impl Send for Loop {}
// SAFETY: threads only call the body, which is `Sync`, and the other fields are `Sync` too.
unsafe impl Sync for Loop {}

impl Loop {
    /// Calls `body` for each chunk. `invite` passes the loop to helpers, and the caller starts on the last of `parts`.
    pub(super) fn run(chunks: u64, parts: usize, body: &Body, invite: impl FnOnce(&Arc<Loop>)) {
        let work = Arc::new(Loop {
            // SAFETY: this only hides the lifetime from a raw pointer.
            body: unsafe { std::mem::transmute::<*const Body, *const Body<'static>>(body) },
            chunks,
            parts: (0..parts as u64).map(|part| Next((part * chunks / parts as u64).into())).collect(),
            unfinished: chunks.into(),
            panic: Mutex::new(None),
        });
        invite(&work);
        work.take_part(parts - 1);
        wait_until(Duration::MAX, || work.unfinished.load(Acquire) == 0);
        if let Some((_, panic)) = lock(&work.panic).take() {
            panic::resume_unwind(panic);
        }
    }

    /// Runs the chunks that nobody has taken, those of the part `own` first.
    pub(super) fn take_part(&self, own: usize) {
        let (count, mut finished) = (self.parts.len(), 0);
        for part in (own..count).chain(0..own) {
            let (next, end) = (&self.parts[part].0, (part as u64 + 1) * self.chunks / count as u64);
            while let Ok(chunk) = next.fetch_update(Relaxed, Relaxed, |chunk| (chunk < end).then_some(chunk + 1)) {
                // SAFETY: this chunk is unfinished, so the caller is still waiting.
                let body = unsafe { &*self.body };
                if let Err(panic) = panic::catch_unwind(AssertUnwindSafe(|| body(chunk))) {
                    let mut first = lock(&self.panic);
                    first.take_if(|(later, _)| *later > chunk);
                    first.get_or_insert((chunk, panic));
                }
                finished += 1;
            }
        }
        self.unfinished.fetch_sub(finished, AcqRel);
    }
}

/// Waits until `is_done`: it spins, then yields, then sleeps. Returns false if that takes longer than `most`.
pub(super) fn wait_until(most: Duration, is_done: impl Fn() -> bool) -> bool {
    let start = Instant::now();
    while !is_done() {
        match start.elapsed() {
            waited if waited > most => return false,
            waited if waited > 100 * SPIN => std::thread::sleep(waited / 100),
            waited if waited > SPIN => std::thread::yield_now(),
            _ => std::hint::spin_loop(),
        }
    }
    true
}
