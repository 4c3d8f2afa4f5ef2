//! Starts the launches at the front of the queue as one pass.

use std::sync::Arc;

use accel_compiler::schedule::DeviceArray;
use accel_compiler::schedule::fused::{Cut, MAX_STAGES, QueuedStage, Run};

use super::passes::Contestant;
use super::ready::{COMPILING, NO_MEMORY, ReadyPass, TIMED_SLOWER};
use super::{Launches, Queue, QueuedLaunch};
use crate::error::Error;
use crate::gpu::Gpu;
use crate::insight;
use crate::memory::Buffer;
use crate::settings::Fusion;
use crate::stats;

/// What came of a group of launches that a pass could hold.
pub(super) struct Started {
    /// Whether a pass did the work of the launches. If not, each must still run alone.
    pub(super) was_fused: bool,
    /// The trial that the group is timed for, if any. The stopwatch has then begun a lap, which ends with the group.
    pub(super) on_trial: Option<Contestant>,
}

impl Started {
    pub(super) const NOTHING: Started = Started { was_fused: false, on_trial: None };
}

impl Queue {
    /// How the launches at the front of the queue are grouped.
    pub(super) fn cut(&mut self, gpu: &Gpu) -> Cut {
        if self.launches.len() == 1 {
            return Cut::of_one();
        }
        let arrays = arrays(&self.launches, MAX_STAGES);
        let stages = stages(&self.launches, MAX_STAGES, &arrays);
        self.passes.cut(&stages[..QueuedStage::before_changed_table(&stages)], &gpu.context.machine)
    }

    /// Starts the first `length` launches, if a pass is the quickest way.
    pub(super) fn start_pass(&mut self, length: usize, gpu: &mut Gpu) -> Result<Started, Error> {
        let Queue { launches: queue, head_start, passes, .. } = self;
        let Gpu { pool, stream, context, stopwatch, .. } = gpu;
        let names = || insight::listed(queue.range(..length).map(|queued| queued.name));
        let alone = |why: &str| {
            insight::inform(|| format!("{} ran alone: {why}", names()));
            Ok(Started::NOTHING)
        };
        let arrays = arrays(queue, length);
        let stages = stages(queue, length, &arrays);
        let run = Run::new(&stages);
        let forced = queue.range(..length).any(|queued| queued.fusion == Fusion::Always);
        let buffer_at = |address: u64| {
            let mut buffers = queue.range(..length).flat_map(|queued| &queued.buffers);
            buffers.find(|buffer| buffer.array().address == address).expect("a pass writes its nests' arrays")
        };
        let (stored, bytes): (Vec<&Arc<Buffer>>, Vec<usize>) = run
            .written()
            .map(|(address, bytes)| (buffer_at(address), bytes))
            .filter(|(buffer, _)| !is_overwritten_unread(queue, length, buffer))
            .unzip();
        let choice = match passes.choose(&run, bytes.iter().sum(), forced, context, stream)? {
            Ok(choice) => choice,
            Err(decline) => {
                insight::inform(|| {
                    format!("{} ran alone: {}", names(), decline.describe(&queue[0].prepared.program.nest))
                });
                return Ok(Started::NOTHING);
            }
        };
        let on_trial = choice.turn.is_timed.then(|| Contestant::of(&run));
        if !choice.turn.is_fused && on_trial.is_none() {
            return alone(TIMED_SLOWER);
        }
        head_start.note_gain();
        if !choice.turn.is_fused {
            return stopwatch.begin_lap(stream).map(|()| Started { was_fused: false, on_trial });
        }
        let Some(fresh) = pool.take_all(stored.iter().map(|buffer| buffer.bytes), stream)? else {
            return alone(NO_MEMORY);
        };
        let Some(module) = choice.module else {
            // The pool now has what the pass will need, so its size does not depend on when the compiler ends.
            fresh.iter().for_each(|allocation| pool.give_back(allocation.address));
            return alone(COMPILING);
        };

        let pass = ReadyPass { choice, module, run: &run, launches: queue.range(..length), fresh: &fresh };
        pass.start(stored.iter().map(|buffer| buffer.array().address), None, stream, stopwatch)?;
        insight::inform(|| format!("fused {length} launches of {}", names()));
        stats::FUSED_PASSES.add(1);
        stored.iter().zip(fresh).for_each(|(buffer, fresh)| buffer.move_to(fresh, pool));
        Ok(Started { was_fused: true, on_trial })
    }
}

/// The arrays of the first `count` launches, one launch after another.
pub(super) fn arrays(queue: &Launches, count: usize) -> Vec<DeviceArray> {
    queue.iter().take(count).flat_map(|queued| &queued.buffers).map(|buffer| buffer.array()).collect()
}

pub(super) fn stages<'a>(queue: &'a Launches, count: usize, mut arrays: &'a [DeviceArray]) -> Vec<QueuedStage<'a>> {
    let stage = |queued: &'a QueuedLaunch| QueuedStage {
        stage: queued.stage(),
        scalars: &queued.scalars,
        arrays: arrays.split_off(..queued.buffers.len()).expect("each buffer has its array"),
    };
    queue.iter().take(count).map(stage).collect()
}

/// Whether the next launch to use `buffer` after the first `length` replaces, unread, all that those write to it.
pub(super) fn is_overwritten_unread(queue: &Launches, length: usize, buffer: &Arc<Buffer>) -> bool {
    let mut uses = queue.iter().enumerate().flat_map(|(position, queued)| {
        let arrays = queued.buffers.iter().enumerate().filter(|(_, used)| Arc::ptr_eq(used, buffer));
        arrays.map(move |(array, _)| (position, queued.stage(), array))
    });
    let mut in_pass = uses.clone().take_while(|(position, ..)| *position < length);
    uses.find(|(position, ..)| *position >= length)
        .is_some_and(|(_, next, own)| in_pass.all(|(_, earlier, theirs)| next.replaces(own, earlier, theirs)))
}
