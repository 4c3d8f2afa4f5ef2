//! The threads of the host path. Rayon's global pool cannot be stopped, so this is one of our own.

use std::ops::Range;
use std::sync::{Arc, OnceLock};
use std::thread::JoinHandle;

use rayon::{ThreadPool, ThreadPoolBuilder};

use super::guest;
use super::team::Team;
use crate::process::fork::PerProcess;
use crate::process::threads;

/// Less work than this takes no longer than waking the threads.
pub(crate) const MIN_PARALLEL_ACCESSES: u64 = 100_000;
/// A *task* is the chunks that a thread takes at a time. Several per thread even out uneven iterations and threads.
const MIN_TASKS_PER_THREAD: u64 = 4;
/// A long launch has up to this many tasks per thread, so that its threads end closer together.
const MAX_TASKS_PER_THREAD: u64 = 16;
/// Taking a task costs little beside this much work.
const ACCESSES_PER_TASK: u64 = 100_000;
/// A reduction has this many chunks on any machine, so that its roundings do not depend on the number of threads.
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
    let pool = rayon::current_thread_index().is_none().then(workers);
    let team = pool.as_ref().map(|workers| workers.pool.as_ref());
    let threads = team.map_or_else(rayon::current_num_threads, |team| team.map_or(1, |it| it.1.current_num_threads()));
    let per_thread = (accesses / threads as u64 / ACCESSES_PER_TASK).clamp(MIN_TASKS_PER_THREAD, MAX_TASKS_PER_THREAD);
    let chunks = count.min(if reduces { FIXED_CHUNKS } else { threads as u64 * per_thread });
    let tasks = chunks.min(threads as u64 * per_thread);

    let results = Vec::from_iter((0..if reduces { tasks } else { 0 }).map(|_| OnceLock::new()));
    let run = |task: u64| {
        let mut words = Vec::new();
        part_of(chunks, task, tasks).for_each(|chunk| words.extend(body(part_of(count, chunk, chunks))));
        if let Some(result) = results.get(task as usize) {
            result.get_or_init(|| words);
        }
    };
    match team {
        None => guest::run(tasks, &run),
        Some(Some((team, pool))) => team.run(pool, tasks, &run),
        Some(None) => (0..tasks).for_each(run),
    }
    results.into_iter().filter_map(OnceLock::into_inner).flatten().collect()
}

/// The range with the number `part`, when `0..count` is cut into `parts` even ones.
pub(super) fn part_of(count: u64, part: u64, parts: u64) -> Range<u64> {
    let start = |part: u64| (u128::from(part) * u128::from(count) / u128::from(parts)) as u64;
    start(part)..start(part + 1)
}

/// How many threads share a loop that this thread starts.
pub(crate) fn threads() -> u64 {
    let own = || workers().pool.as_ref().map_or(1, |(_, pool)| pool.current_num_threads());
    rayon::current_thread_index().map_or_else(own, |_| rayon::current_num_threads()) as u64
}

fn workers() -> Arc<Workers> {
    WORKERS.lock().get_or_insert_with(|| Arc::new(Workers::start())).clone()
}

/// Ends the threads, once the nests that use them are done.
pub(crate) fn stop() {
    let workers = WORKERS.lock().take();
    drop(workers);
}
