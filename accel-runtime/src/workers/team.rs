//! Shares a loop between its caller and the pool, as OpenMP would.
//!
//! Each thread starts on the same part every time, so its rows stay in its cache, and then helps the
//! others. Between loops the helpers stay awake a little, as waking one takes as long as a small sweep.

use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, PoisonError, RwLock};
use std::time::{Duration, Instant};

use rayon::ThreadPool;

use crate::locks::lock;

const LINGER: Duration = Duration::from_micros(300);
/// After this long a waiting thread offers its core to others, and after a hundred times that it sleeps.
const SPIN: Duration = Duration::from_micros(30);

type Body<'a> = dyn Fn(u64) + Sync + 'a;

/// Alone in its cache line.
#[repr(align(128))]
struct Next(AtomicU64);

struct Loop {
    /// It lives until no chunk is unfinished.
    body: *const Body<'static>,
    chunks: u64,
    /// For each thread's part, its first chunk that nobody has taken.
    parts: Vec<Next>,
    unfinished: AtomicU64,
    panic: Mutex<Option<Box<dyn std::any::Any + Send>>>,
}

// SAFETY: the body is `Sync`, and the other fields are `Send` and `Sync`.
unsafe impl Send for Loop {}
// SAFETY: likewise.
unsafe impl Sync for Loop {}

/// The pool's last thread never helps: the caller has its core.
pub(super) struct Team {
    latest: RwLock<Option<Arc<Loop>>>,
    /// Counts the loops.
    epoch: AtomicU64,
    /// For each helper, whether it is at work, lingering, or about to be woken.
    is_awake: Vec<AtomicBool>,
}

impl Team {
    pub(super) fn new(threads: usize) -> Arc<Team> {
        Arc::new(Team {
            latest: RwLock::new(None),
            epoch: AtomicU64::new(0),
            is_awake: (1..threads).map(|_| false.into()).collect(),
        })
    }

    /// Calls `body` for each chunk. The caller alone finishes it if the helpers are busy with another's loop.
    pub(super) fn run(self: &Arc<Self>, pool: &ThreadPool, chunks: u64, body: &Body) {
        let threads = self.is_awake.len() as u64 + 1;
        let work = Arc::new(Loop {
            // SAFETY: this only hides the lifetime from a raw pointer.
            body: unsafe { std::mem::transmute::<*const Body, *const Body<'static>>(body) },
            chunks,
            parts: (0..threads).map(|part| Next((part * chunks / threads).into())).collect(),
            unfinished: chunks.into(),
            panic: Mutex::new(None),
        });
        *self.latest.write().unwrap_or_else(PoisonError::into_inner) = Some(work.clone());
        self.epoch.fetch_add(1, SeqCst);
        if !self.is_awake.iter().all(|is_awake| is_awake.load(SeqCst)) {
            self.is_awake.iter().for_each(|is_awake| is_awake.store(true, SeqCst));
            let team = self.clone();
            pool.spawn_broadcast(move |context| team.help(context.index()));
        }
        work.take_part(self.is_awake.len());
        wait_until(Duration::MAX, || work.unfinished.load(Acquire) == 0);
        if let Some(panic) = lock(&work.panic).take() {
            panic::resume_unwind(panic);
        }
    }

    /// A broadcast also reaches helpers that are awake, and piles up there. Those calls must not linger in turn.
    fn help(&self, number: usize) {
        let Some(is_awake) = self.is_awake.get(number).filter(|is_awake| is_awake.load(SeqCst)) else { return };
        loop {
            let epoch = self.epoch.load(Acquire);
            let latest = self.latest.read().unwrap_or_else(PoisonError::into_inner).clone();
            latest.into_iter().for_each(|work| work.take_part(number));
            if !wait_until(LINGER, || self.epoch.load(Relaxed) != epoch) {
                is_awake.store(false, SeqCst);
                // A loop that began just now took this helper for awake, and so will not wake it.
                if self.epoch.load(SeqCst) == epoch {
                    return;
                }
                is_awake.store(true, SeqCst);
            }
        }
    }
}

impl Loop {
    fn take_part(&self, own: usize) {
        let (count, mut finished) = (self.parts.len(), 0);
        for part in (own..count).chain(0..own) {
            let (next, end) = (&self.parts[part].0, (part as u64 + 1) * self.chunks / count as u64);
            while let Ok(chunk) = next.fetch_update(Relaxed, Relaxed, |chunk| (chunk < end).then_some(chunk + 1)) {
                // SAFETY: this chunk is unfinished, so the caller is still waiting.
                let body = unsafe { &*self.body };
                if let Err(panic) = panic::catch_unwind(AssertUnwindSafe(|| body(chunk))) {
                    lock(&self.panic).get_or_insert(panic);
                }
                finished += 1;
            }
        }
        self.unfinished.fetch_sub(finished, AcqRel);
    }
}

/// Returns false if the time runs out.
fn wait_until(most: Duration, is_done: impl Fn() -> bool) -> bool {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_that_piled_up_on_a_helper_do_not_each_linger() {
        let team = Team::new(2);
        team.is_awake[0].store(true, SeqCst);
        team.help(0);
        assert!(!team.is_awake[0].load(SeqCst));

        let (parts, unfinished) = (vec![Next(0.into())], 1.into());
        let work = Arc::new(Loop { body: &|_| (), chunks: 1, parts, unfinished, panic: Mutex::new(None) });
        *team.latest.write().unwrap() = Some(work.clone());
        team.help(0);
        assert_eq!(work.unfinished.load(SeqCst), 1, "a helper that has gone to sleep returns at once");
    }
}
