//! Shares a loop between its caller and the pool, as OpenMP would.
//!
//! Each thread starts on the same part every time, so its rows stay in its cache, and then helps the
//! others. Between loops the helpers stay awake a little, as waking one takes as long as a small sweep.

use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, PoisonError, RwLock};
use std::time::Duration;

use rayon::ThreadPool;

use super::chunks::{Body, Loop, wait_until};

const LINGER: Duration = Duration::from_micros(300);

/// The threads of the pool, as helpers of a loop's caller. The last thread never helps: the caller has its core.
pub(super) struct Team {
    latest: RwLock<Option<Arc<Loop>>>,
    /// Counts the loops, so that a lingering helper sees a new one without the lock.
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
        Loop::run(chunks, self.is_awake.len() + 1, body, |work| {
            *self.latest.write().unwrap_or_else(PoisonError::into_inner) = Some(work.clone());
            self.epoch.fetch_add(1, SeqCst);
            if !self.is_awake.iter().all(|is_awake| is_awake.load(SeqCst)) {
                self.is_awake.iter().for_each(|is_awake| is_awake.store(true, SeqCst));
                let team = self.clone();
                pool.spawn_broadcast(move |context| team.help(context.index()));
            }
        });
    }

    /// Helps with loops until none comes for a while. A broadcast also reaches helpers that are awake, and piles up
    /// there, so a call returns at once if its helper has gone to sleep since.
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn calls_that_piled_up_on_a_helper_do_not_each_linger() {
        let team = Team::new(2);
        team.is_awake[0].store(true, SeqCst);
        team.help(0);
        assert!(!team.is_awake[0].load(SeqCst));

        let has_helped = AtomicBool::new(false);
        Loop::run(1, 2, &|_| has_helped.store(true, SeqCst), |work| {
            *team.latest.write().unwrap() = Some(work.clone());
            team.help(0);
            assert!(!has_helped.load(SeqCst), "a helper that has gone to sleep returns at once");
        });
    }
}
