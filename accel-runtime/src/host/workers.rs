//! The threads of the host path. Rayon's global pool cannot be stopped, so this is one of our own.

use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::JoinHandle;

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::guest;
use super::team::Team;
use crate::process::fork::PerProcess;
use crate::process::locks::lock;
use crate::process::threads;

/// Less work than this takes no longer than waking the threads.
pub(crate) const MIN_PARALLEL_ACCESSES: u64 = 100_000;
/// More chunks than threads even out uneven iterations.
const CHUNKS_PER_THREAD: u64 = 4;
/// The chunks of a reduction, whose roundings must not depend on the number of threads.
const FIXED_CHUNKS: u64 = 256;

struct Workers {
    pool: Option<(Arc<Team>, ThreadPool)>,
    threads: Vec<JoinHandle<()>>,
}

static WORKERS: PerProcess<Option<Arc<Workers>>> = PerProcess::new();

impl Workers {
    fn start() -> Workers {
        let mut threads = Vec::new();
        let builder = ThreadPoolBuilder::new().spawn_handler(|worker| {
            threads.push(threads::spawn(format!("accel-{}", worker.index()), || worker.run())?);
            Ok(())
        });
        let pool = builder.build().ok().map(|pool| (Team::new(pool.current_num_threads()), pool));
        Workers { pool, threads }
    }
}

impl Drop for Workers {
    fn drop(&mut self) {
        self.pool = None;
        self.threads.drain(..).for_each(|thread| drop(thread.join()));
    }
}

/// Calls `body` on ranges that together are `0..count`, and joins its results in order.
///
/// A caller inside a rayon pool keeps that pool.
pub(crate) fn split(
    count: u64,
    accesses: u64,
    reduces: bool,
    body: &(dyn Fn(Range<u64>) -> Vec<u64> + Sync),
) -> Vec<u64> {
    if accesses < MIN_PARALLEL_ACCESSES || count == 1 {
        return body(0..count);
    }
    let chunks_for =
        |threads: usize| count.min(if reduces { FIXED_CHUNKS } else { threads as u64 * CHUNKS_PER_THREAD });
    let results = Mutex::new(Vec::new());
    let run = |chunks: u64, chunk: u64| {
        let [start, end] =
            [chunk, chunk + 1].map(|chunk| (u128::from(chunk) * u128::from(count) / u128::from(chunks)) as u64);
        let words = body(start..end);
        if reduces {
            lock(&results).push((chunk, words));
        }
    };
    if rayon::current_thread_index().is_some() {
        let chunks = chunks_for(rayon::current_num_threads());
        guest::run(chunks, &|chunk| run(chunks, chunk));
    } else if let Some((team, pool)) = &workers().pool {
        let chunks = chunks_for(pool.current_num_threads());
        team.run(pool, chunks, &|chunk| run(chunks, chunk));
    } else {
        (0..chunks_for(1)).for_each(|chunk| run(chunks_for(1), chunk));
    }
    let mut results = results.into_inner().unwrap_or_else(PoisonError::into_inner);
    results.sort_unstable();
    results.into_iter().flat_map(|(_, words)| words).collect()
}

fn workers() -> Arc<Workers> {
    WORKERS.lock().get_or_insert_with(|| Arc::new(Workers::start())).clone()
}

/// Ends the threads, once the nests that use them are done.
pub(crate) fn stop() {
    let workers = WORKERS.lock().take();
    drop(workers);
}
