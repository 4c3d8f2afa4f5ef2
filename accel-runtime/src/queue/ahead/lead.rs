//! Keeps passes running ahead of the launches that the program has made, and answers those from their tallies.
//!
//! A pass writes fresh allocations, and the buffers move there only once the program has made all its launches. Until
//! then the buffers hold what they did before, so the lead can be given up at any moment.

use std::collections::VecDeque;
use std::sync::Arc;

use accel_compiler::decline::Decline;
use accel_compiler::schedule::DeviceArray;
use accel_compiler::schedule::fused::Run;

use crate::error::Error;
use crate::gpu::{Gpu, Receipt, Tallies};
use crate::insight;
use crate::memory::{Allocation, Buffer};
use crate::queue::fused::{is_overwritten_unread, stages};
use crate::queue::passes::{Contestant, Passes};
use crate::queue::ready::{NO_MEMORY, ReadyPass, TIMED_SLOWER};
use crate::queue::{Launches, QueuedLaunch};
use crate::settings::Fusion;
use crate::stats;

/// Why no pass started.
pub(super) enum NoPass {
    Compiling,
    Declined(Decline),
}

impl NoPass {
    fn because(reason: &'static str) -> Result<Result<(), NoPass>, Error> {
        Ok(Err(NoPass::Declined(Decline::new(reason))))
    }
}

/// A pass that has started, and to whose results the buffers have not moved.
struct Advance {
    stored: Vec<(Arc<Buffer>, Allocation)>,
    /// How many launches the program must make after this pass's own. They overwrite what the pass has not stored.
    confirmed_by: usize,
    /// The receipt for the pass's tally, until that is read.
    receipt: Option<Receipt>,
}

pub(super) struct Lead {
    /// The launches of a pass, and of one round more.
    forecast: Launches,
    pub(super) period: usize,
    pub(super) length: usize,
    /// After how many launches the loop is expected to end, if it is. No pass starts there until a launch needs it.
    horizon: Option<usize>,
    /// The seconds that the launches of a pass take unfused, if they have been timed.
    seconds_unfused: Option<f64>,
    advances: VecDeque<Advance>,
    /// How many launches the program has made.
    made: usize,
    /// How many of the launches that were made have their results in the buffers. It is a whole number of passes.
    pub(super) settled: usize,
    /// The tally of the pass that the program has reached, and how many of its words have been used.
    tally: (Vec<u64>, usize),
}

impl Lead {
    pub(super) fn new(forecast: Launches, period: usize, horizon: Option<usize>, pace: Option<f64>) -> Lead {
        let length = forecast.len() - period;
        let (seconds_unfused, advances, tally) = (pace.map(|it| it * length as f64), VecDeque::new(), (Vec::new(), 0));
        Lead { forecast, period, length, horizon, seconds_unfused, advances, made: 0, settled: 0, tally }
    }

    /// The launch that the program is expected to make next.
    pub(super) fn next(&self) -> &QueuedLaunch {
        &self.forecast[self.made % self.period]
    }

    pub(super) fn names(&self) -> String {
        insight::listed(self.forecast.range(..self.period).map(|queued| queued.name))
    }

    /// How many launches the passes so far stand for.
    fn covered(&self) -> usize {
        self.settled + self.advances.len() * self.length
    }

    /// Counts the next launch as made, and gives its totals. If no pass starts for it, the launch is not counted.
    pub(super) fn answer(&mut self, passes: &mut Passes, gpu: &mut Gpu) -> Result<Result<Vec<u64>, NoPass>, Error> {
        if self.made == self.covered()
            && let Err(no_pass) = self.advance(passes, gpu)?
        {
            return Ok(Err(no_pass));
        }
        if self.made.is_multiple_of(self.length) {
            // The next pass runs while the host takes this one's answers. If it cannot, it is tried again when due.
            let is_last = self.horizon.is_some_and(|horizon| (self.made + 1..=self.covered()).contains(&horizon));
            if !is_last {
                drop(self.advance(passes, gpu)?);
            }
        }
        let mut totals = Vec::new();
        let QueuedLaunch { prepared, .. } = &self.forecast[self.made % self.period];
        if let Some(stage) = prepared.stage.as_ref().ok().filter(|stage| stage.reduces()) {
            if let Some(receipt) = self.advances[(self.made - self.settled) / self.length].receipt.take() {
                let tallies = gpu.tallies.as_mut().expect("a pass has used them");
                self.tally = (tallies.receive(receipt, &gpu.stream)?, 0);
            }
            let (words, used) = &mut self.tally;
            totals = prepared.program.nest.totals(&[]);
            stage.read_tally(&words[*used..], &mut totals);
            *used += stage.tally_words();
        }
        self.made += 1;
        while let Some(advance) =
            self.advances.pop_front_if(|it| self.made >= self.settled + self.length + it.confirmed_by)
        {
            self.settled += self.length;
            for (buffer, fresh) in advance.stored {
                buffer.move_to(fresh, &mut gpu.pool);
                gpu.drop_buffer(buffer);
            }
        }
        Ok(Ok(totals))
    }

    /// A buffer as the passes so far leave it.
    fn latest(&self, buffer: &Arc<Buffer>) -> DeviceArray {
        let mut stored = self.advances.iter().rev().flat_map(|advance| &advance.stored);
        let fresh = stored.find(|(known, _)| Arc::ptr_eq(known, buffer)).map(|(_, fresh)| fresh.address);
        DeviceArray { address: Buffer::address_in(fresh.unwrap_or(buffer.allocation())), ..buffer.array() }
    }

    /// Starts one more pass.
    fn advance(&mut self, passes: &mut Passes, gpu: &mut Gpu) -> Result<Result<(), NoPass>, Error> {
        let Gpu { pool, stream, context, stopwatch, tallies, overlap, .. } = gpu;
        let (forecast, length) = (&self.forecast, self.length);
        let buffers = || forecast.range(..length).flat_map(|queued| &queued.buffers);
        let arrays: Vec<DeviceArray> = buffers().map(|buffer| self.latest(buffer)).collect();
        let stages = stages(forecast, length, &arrays);
        let run = match Run::answering(&stages) {
            Ok(run) => run,
            Err(decline) => return Ok(Err(NoPass::Declined(decline))),
        };
        let goes_on = self.horizon != Some(self.covered() + length);
        let (mut stored, mut bytes, mut confirmed_by) = (Vec::new(), 0, 0);
        for (address, cell_bytes) in run.written() {
            let (buffer, _) =
                buffers().zip(&arrays).find(|(_, it)| it.address == address).expect("a pass writes its nests' arrays");
            if goes_on && is_overwritten_unread(forecast, length, buffer) {
                confirmed_by = self.period;
            } else {
                stored.push((buffer, address));
                bytes += cell_bytes;
            }
        }

        let forced = forecast[0].fusion == Fusion::Always;
        let choice = match passes.choose(&run, bytes, forced, context, stream)? {
            Ok(choice) => choice,
            Err(decline) => return Ok(Err(NoPass::Declined(decline))),
        };
        let Some(module) = choice.module else { return Ok(Err(NoPass::Compiling)) };
        if !choice.turn.is_fused && choice.turn.is_timed {
            // The launches were timed as the program made them, since their waits count too.
            let seconds = self.seconds_unfused.unwrap_or(choice.placement.seconds_unfused());
            passes.trial(&Contestant::of(&run)).record(seconds);
            return self.advance(passes, gpu);
        }
        if !choice.turn.is_fused {
            return NoPass::because(TIMED_SLOWER);
        }
        if tallies.is_none() {
            *tallies = Tallies::new(context, stream)?;
        }
        let Some(tallies) = tallies else { return NoPass::because("there is no memory for the answers of a pass") };
        let Some(fresh) = pool.take_all(stored.iter().map(|(buffer, _)| buffer.bytes), stream)? else {
            return NoPass::because(NO_MEMORY);
        };

        let is_timed = choice.turn.is_timed;
        let pass = ReadyPass { choice, module, run: &run, launches: forecast.range(..length), fresh: &fresh };
        let receipt = pass.start(stored.iter().map(|(_, old)| *old), Some(tallies), stream, stopwatch)?;
        if is_timed {
            let trial = passes.trial(&Contestant::of(&run));
            self.seconds_unfused.into_iter().for_each(|seconds| trial.lower_estimate(seconds));
            trial.record(stopwatch.end_lap(stream)?.as_secs_f64());
        }
        buffers().for_each(|buffer| overlap.note_use(buffer));
        insight::inform(|| format!("fused {length} launches of {}, ahead of the program", self.names()));
        stats::FUSED_PASSES.add(1);
        let stored = stored.into_iter().map(|(buffer, _)| buffer.clone()).zip(fresh).collect();
        self.advances.push_back(Advance { stored, confirmed_by, receipt });
        Ok(Ok(()))
    }

    /// Throws the unsettled passes away, and queues those of their launches that the program has made.
    pub(super) fn give_up(self, queue: &mut Launches, gpu: &mut Gpu) {
        let made = (self.settled..self.made).map(|position| &self.forecast[position % self.period]);
        queue.extend(made.filter(|queued| queued.stage().stores()).cloned());
        if !self.advances.is_empty() {
            let (names, lost, again) = (|| self.names(), self.covered() - self.settled, queue.len());
            insight::inform(|| format!("gave up {lost} launches that ran ahead, and {again} run again: {}", names()));
        }
        for (buffer, fresh) in self.advances.into_iter().flat_map(|advance| advance.stored) {
            gpu.pool.give_back(fresh.address);
            gpu.drop_buffer(buffer);
        }
        self.forecast.into_iter().flat_map(|queued| queued.buffers).for_each(|buffer| gpu.drop_buffer(buffer));
    }
}
