//! Holds launches on the host back until they fill a pass, or something else needs one of their arrays.
//!
//! Each thread has a queue, so that threads neither wait for each other nor mix their launches. Any thread may run any
//! queue, as a `Present` can travel. An array that one queue writes is in no other.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Mutex, TryLockError};

use super::pass::{self, QueuedLaunch};
use crate::error::{Error, ErrorKind};
use crate::process::exit;
use crate::process::fork::PerProcess;

/// The number of queues. With more threads than this, some share one.
const QUEUES: usize = 32;
const MARKS: usize = 1024;
/// A queue runs once it has been asked this often about arrays that only share a mark with its own.
const MAX_FALSE_ALARMS: u32 = 1000;

struct Queue {
    launches: Vec<QueuedLaunch>,
    /// The owners that still have this queue's marks, though an exchange has given their launches to others.
    former_owners: BTreeSet<u64>,
    false_alarms: u32,
}

/// Every queue. A forked child takes these over, as its arrays still lack the results of the waiting launches.
static ALL: [Mutex<Queue>; QUEUES] = [const { Mutex::new(Queue::EMPTY) }; _];
/// The lock that a thread takes before each queue's own. A queue that is still locked then was locked at a fork.
static TURNS: [PerProcess<()>; QUEUES] = [const { PerProcess::new() }; _];
/// The marks, which spare most uses of an array any lock. The low half of an owner's mark has a bit for each queue
/// that may use its array, and the high half one for each that may write it.
static MARKED: [AtomicU64; MARKS] = [const { AtomicU64::new(0) }; _];
/// A bit for each queue that has launches.
static WAITING: AtomicU64 = AtomicU64::new(0);

#[inline]
fn mark_of(owner: u64) -> &'static AtomicU64 {
    // Each thread draws its ids in batches of a power of two, so the hash mixes in the batch's number too.
    &MARKED[owner.wrapping_add((owner >> 10).wrapping_mul(97)) as usize % MARKS]
}

/// Whether a waiting launch may use the array of an owner.
#[inline]
pub(crate) fn may_use(owner: u64) -> bool {
    WAITING.load(Acquire) != 0 && mark_of(owner).load(Acquire) != 0
}

/// Whether a waiting launch may write the array of an owner.
#[inline]
pub(crate) fn may_write(owner: u64) -> bool {
    WAITING.load(Acquire) != 0 && mark_of(owner).load(Acquire) >> QUEUES != 0
}

/// The queues whose bits are set.
fn queues_in(bits: u64) -> impl Iterator<Item = usize> {
    (0..QUEUES).filter(move |number| bits >> number & 1 == 1)
}

fn own_number() -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(0);
    thread_local!(static OWN: Cell<Option<usize>> = const { Cell::new(None) });
    OWN.get().unwrap_or_else(|| {
        let number = NEXT.fetch_add(1, Relaxed) % QUEUES;
        OWN.set(Some(number));
        number
    })
}

/// Runs `work` on a locked queue. `None` if a thread of the parent process had that queue at the fork.
fn with_queue<R>(number: usize, work: impl FnOnce(&mut Queue) -> R) -> Option<R> {
    let _turn = TURNS[number].lock();
    match ALL[number].try_lock() {
        Ok(mut queue) => Some(work(&mut queue)),
        Err(TryLockError::Poisoned(queue)) => Some(work(&mut queue.into_inner())),
        Err(TryLockError::WouldBlock) => None,
    }
}

impl Queue {
    const EMPTY: Queue = Queue { launches: Vec::new(), former_owners: BTreeSet::new(), false_alarms: 0 };

    fn owners(&self) -> impl Iterator<Item = (u64, bool)> {
        self.launches.iter().flat_map(|launch| launch.owners.iter().copied())
    }

    fn mark(number: usize, (owner, is_written): (u64, bool)) {
        mark_of(owner).fetch_or((u64::from(is_written) << QUEUES | 1) << number, Release);
    }

    /// Hands all launches to `run`, and leaves the queue empty even if that panics.
    fn empty(&mut self, number: usize, run: fn(&[QueuedLaunch])) {
        if self.launches.is_empty() {
            return;
        }
        let outcome = panic::catch_unwind(AssertUnwindSafe(|| run(&self.launches)));
        for owner in self.owners().map(|(owner, _)| owner).chain(self.former_owners.iter().copied()) {
            mark_of(owner).fetch_and(!((1 << QUEUES | 1) << number), Release);
        }
        WAITING.fetch_and(!(1 << number), Release);
        *self = Queue::EMPTY;
        // Only a check for overflow in a release build can fail here. A second panic would abort.
        if let Err(panic) = outcome
            && !std::thread::panicking()
        {
            panic::resume_unwind(panic);
        }
    }
}

/// Whether this thread's queue has a launch on the array of one of these owners.
pub(crate) fn is_using(mut owners: impl Iterator<Item = u64>) -> bool {
    let has = |id: u64| with_queue(own_number(), |queue| queue.owners().any(|(owner, _)| owner == id));
    owners.any(|owner| may_use(owner) && has(owner) == Some(true))
}

/// Adds a launch to this thread's queue. No device may have later values of its arrays.
#[track_caller]
pub(crate) fn push(launch: QueuedLaunch) {
    let own = own_number();
    if let Err(error) = launch.owners.iter().try_for_each(|(id, is_written)| settle_in(!(1 << own), *id, *is_written)) {
        panic!("{error}");
    }
    run_at_exit();
    let mut launch = Some(launch);
    with_queue(own, |queue| {
        if !launch.as_ref().is_some_and(|launch| pass::has_room(&queue.launches, launch)) {
            queue.empty(own, pass::run);
        }
        launch.iter().flat_map(|launch| &launch.owners).for_each(|owner| Queue::mark(own, *owner));
        queue.launches.extend(launch.take());
        WAITING.fetch_or(1 << own, Release);
    });
    launch.into_iter().for_each(|launch| pass::run(&[launch]));
}

/// Runs the launches that write the array of an owner. If the caller `may_change` it, those that read it run too.
#[inline]
pub(crate) fn settle(owner: u64, may_change: bool) -> Result<(), Error> {
    if may_use(owner) { settle_in(u64::MAX, owner, may_change) } else { Ok(()) }
}

#[cold]
fn settle_in(queues: u64, id: u64, may_change: bool) -> Result<(), Error> {
    if pass::is_in_body() {
        return Ok(());
    }
    let marked = mark_of(id).load(Acquire) >> if may_change { 0 } else { QUEUES };
    queues_in(marked & queues).try_for_each(|number| {
        let settled = with_queue(number, |queue| {
            let is_needed = queue.owners().any(|(owner, is_written)| owner == id && (is_written || may_change));
            queue.false_alarms += 1;
            if is_needed || queue.false_alarms > MAX_FALSE_ALARMS {
                queue.empty(number, pass::run);
            }
        });
        let message = "another thread was running nests when this process was forked, and may have left an array \
            half updated: call `wait()` before the fork";
        settled.ok_or_else(|| Error::new(ErrorKind::Driver, message))
    })
}

/// Gives each of two owners the launches of the other.
pub(crate) fn exchange([first, second]: [u64; 2]) {
    for number in queues_in(mark_of(first).load(Acquire) | mark_of(second).load(Acquire)) {
        with_queue(number, |queue| {
            for (owner, is_written) in queue.launches.iter_mut().flat_map(|launch| &mut launch.owners) {
                if [first, second].contains(owner) {
                    queue.former_owners.insert(*owner);
                    *owner ^= first ^ second;
                    Queue::mark(number, (*owner, *is_written));
                }
            }
        });
    }
}

/// Runs every launch that waits.
pub(crate) fn flush_all() {
    queues_in(WAITING.load(Acquire)).for_each(|number| _ = with_queue(number, |queue| queue.empty(number, pass::run)));
}

/// Has the waiting launches run at exit, since an array may be a mapped file, which outlasts the process.
fn run_at_exit() {
    static IS_REGISTERED: AtomicBool = AtomicBool::new(false);

    /// Runs the queues on the calling thread. It must start no other, as it also runs when a library is unloaded.
    extern "C" fn handler() {
        let in_order =
            |all: &[QueuedLaunch]| all.iter().for_each(|launch| launch.run(0..launch.traversal.rows.iterations, None));
        for number in queues_in(WAITING.load(Acquire)).filter(|_| !exit::is_forked()) {
            drop(panic::catch_unwind(|| with_queue(number, |queue| queue.empty(number, in_order))));
        }
    }

    if !IS_REGISTERED.swap(true, Relaxed) {
        exit::at_exit(handler);
    }
}
