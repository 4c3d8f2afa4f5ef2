//! Shares a loop with the user's rayon pool, from one of its tasks.
//!
//! A thread that waits in rayon runs the pool's other tasks meanwhile. One of those could want a lock or a
//! thread-local that the caller holds, so the caller only invites helpers, and never waits for one to come.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::chunks::{Body, Loop};

/// In a busy pool nobody takes the invitations up, and they must not pile up without end.
const MAX_OPEN_INVITATIONS: usize = 4096;

static OPEN_INVITATIONS: AtomicUsize = AtomicUsize::new(0);

/// Calls `body` for each chunk.
pub(super) fn run(chunks: u64, body: &Body) {
    let threads = rayon::current_num_threads();
    Loop::run(chunks, threads, body, |work| {
        if OPEN_INVITATIONS.load(Relaxed) >= MAX_OPEN_INVITATIONS {
            return;
        }
        for part in 0..threads - 1 {
            let work = work.clone();
            OPEN_INVITATIONS.fetch_add(1, Relaxed);
            rayon::spawn(move || {
                OPEN_INVITATIONS.fetch_sub(1, Relaxed);
                work.take_part(part);
            });
        }
    });
}
