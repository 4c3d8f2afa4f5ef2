//! Starts a pass that has its kernel and its memory, for the queue or for a lead.

use std::collections::vec_deque;

use accel_compiler::schedule::fused::Run;

use super::QueuedLaunch;
use super::passes::Choice;
use crate::driver::{Module, Stream};
use crate::error::Error;
use crate::gpu::{Receipt, Stopwatch, Tallies};
use crate::insight::Activity;
use crate::memory::{Allocation, Buffer};

// These say why a pass is not ready.
pub(super) const TIMED_SLOWER: &str = "the pass was timed, and is slower at this size";
pub(super) const NO_MEMORY: &str = "there is no memory for the results of a pass";
pub(super) const COMPILING: &str = "the pass is compiled in the background, once it would have saved some milliseconds";

/// A pass that is chosen and compiled, and has memory for its results.
pub(super) struct ReadyPass<'a> {
    pub(super) choice: Choice<'a>,
    pub(super) module: &'a Module,
    pub(super) run: &'a Run<'a>,
    /// The launches whose work the pass does.
    pub(super) launches: vec_deque::Iter<'a, QueuedLaunch>,
    /// An allocation for each array that the pass stores.
    pub(super) fresh: &'a [Allocation],
}

impl ReadyPass<'_> {
    /// Starts the pass, which stores the arrays at the `old` addresses. With `tallies`, it returns the receipt for its
    /// tally. If the pass's turn is timed, this begins a lap, which the caller must end.
    pub(super) fn start(
        self,
        old: impl Iterator<Item = u64>,
        tallies: Option<&mut Tallies>,
        stream: &Stream,
        stopwatch: &mut Stopwatch,
    ) -> Result<Option<Receipt>, Error> {
        let ReadyPass { choice, module, run, launches, fresh } = self;
        let outputs: Vec<(u64, u64)> = old.zip(fresh.iter().map(|fresh| Buffer::address_in(fresh.address))).collect();
        let tally = tallies.as_ref().map_or(0, |tallies| tallies.address);
        let launch = choice.pass.launch(run, choice.placement, &outputs, tally);
        let share = |queued: &QueuedLaunch| (queued.name, queued.prepared.bytes_used());
        if choice.turn.is_timed {
            stopwatch.begin_lap(stream)?;
        }
        stopwatch.time(stream, || Activity::Kernel(launches.map(share).collect()), || module.start(&launch, stream))?;
        let receipt = tallies.map(|tallies| tallies.send(run.tally_words(), stream)).transpose()?;
        for &(old, new) in &outputs {
            let tail = run.tail(old);
            if !tail.is_empty() {
                stream.copy_within(new + tail.start, old + tail.start, (tail.end - tail.start) as usize)?;
            }
        }
        Ok(receipt)
    }
}
