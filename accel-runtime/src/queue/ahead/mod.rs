//! Runs loops whose reductions are exact ahead of the program, so that they fuse although the host needs each result.
//!
//! A launch is answered from a pass only if it is the very one that was forecast, and nothing else has touched a buffer
//! since the pass started. Whatever else needs a buffer flushes the queue, or [interrupts](Queue::interrupt) it.

mod habit;
mod history;
mod lead;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use accel_compiler::pipeline::Prepared;
use accel_compiler::schedule::fused::{MAX_STAGES, Run};

use self::habit::Habit;
use self::history::{History, Key};
use self::lead::{Lead, NoPass};
use super::Queue;
use super::fused::{arrays, stages};
use super::ready::COMPILING;
use crate::error::Error;
use crate::gpu::{DeviceLaunch, Gpu};
use crate::insight;
use crate::memory::Buffer;
use crate::settings::Fusion;

/// A program with more loops than this starts afresh, so that memory stays bounded.
const MAX_HABITS: usize = 256;
/// A declined loop rests for this many passes' worth of launches, as an attempt takes about as long as a short launch.
const PASSES_TO_REST: usize = 16;

/// The launches of one loop since it was last interrupted.
struct Streak {
    period: usize,
    /// The key of the loop's habit.
    key: Key,
    launches: usize,
    /// When the latest round began, if that runs without a pass.
    round_began: Option<Instant>,
}

#[derive(Default)]
pub(super) struct Ahead {
    history: History,
    habits: BTreeMap<Key, Habit>,
    /// How many launches in a row have met no interruption.
    calm: usize,
    streak: Option<Streak>,
    /// The passes that run ahead. While there is a lead, there is a streak, and no launch waits in the queue.
    lead: Option<Lead>,
}

impl Ahead {
    pub(super) fn is_running(&self) -> bool {
        self.lead.is_some()
    }
}

impl Queue {
    /// Sees each launch once its arrays are mapped. Returns its totals if a pass has done its work, or will.
    ///
    /// Its buffers `are_ready` if nothing has to be uploaded or recorded for it.
    #[inline]
    pub(crate) fn run_ahead<'b>(
        &mut self,
        launch: &DeviceLaunch,
        buffers: impl Iterator<Item = &'b Arc<Buffer>>,
        are_ready: bool,
        gpu: &mut Gpu,
    ) -> Result<Option<Vec<u64>>, Error> {
        let stage =
            launch.prepared.stage.as_ref().ok().filter(|_| launch.fusion != Fusion::Never && launch.stand_in.is_none());
        let reduces = stage.is_some_and(|stage| stage.reduces());
        if self.ahead.history.is_empty() && !reduces {
            return Ok(None);
        }
        // An accumulator that nothing folds into still makes the host wait.
        let Some(stage) = stage.filter(|_| reduces || launch.prepared.program.nest.accumulators.is_empty()) else {
            self.interrupt(gpu);
            self.ahead.history.clear();
            return Ok(None);
        };
        self.ahead.history.add(launch, buffers, reduces);
        if !are_ready {
            self.interrupt(gpu);
            return Ok(None);
        }
        self.follow_streak(gpu);
        // A pass that begins with a store can often leave one of its arrays unread, and another unwritten.
        if !self.ahead.is_running() && stage.stores() {
            self.take_lead(launch, gpu)?;
        }
        let Some(lead) = &mut self.ahead.lead else { return Ok(None) };
        let no_pass = match lead.answer(&mut self.passes, gpu)? {
            Ok(totals) => return Ok(Some(totals)),
            Err(no_pass) => no_pass,
        };
        let (why, rest) = match &no_pass {
            NoPass::Compiling => (None, lead.length),
            NoPass::Declined(decline) => (Some(decline), lead.length * PASSES_TO_REST),
        };
        insight::inform(|| {
            let why = why.map_or(COMPILING.to_owned(), |why| why.describe(&launch.prepared.program.nest));
            format!("{} did not run ahead: {why}", lead.names())
        });
        let Ahead { lead, streak, habits, .. } = &mut self.ahead;
        streak.iter().for_each(|streak| habits.entry(streak.key).or_default().rest = rest);
        lead.take().into_iter().for_each(|lead| lead.give_up(&mut self.launches, gpu));
        Ok(None)
    }

    /// Frees what running ahead holds, unless it expects this plan. A launch may need that memory for its kernel.
    #[inline]
    pub(crate) fn interrupt_unless_expected(&mut self, prepared: &Arc<Prepared>, gpu: &mut Gpu) {
        if self.ahead.lead.as_ref().is_some_and(|lead| !Arc::ptr_eq(&lead.next().prepared, prepared)) {
            self.end_streak(gpu);
        }
    }

    /// Ends running ahead, as must happen before an upload: a pass that has started would not carry that over.
    #[inline]
    pub(crate) fn interrupt(&mut self, gpu: &mut Gpu) {
        self.ahead.calm = 0;
        if self.ahead.streak.is_some() {
            self.end_streak(gpu);
        }
    }

    fn end_streak(&mut self, gpu: &mut Gpu) {
        let Some(streak) = self.ahead.streak.take() else { return };
        let habit = self.ahead.habits.entry(streak.key).or_default();
        habit.lasted = streak.launches;
        if let Some(lead) = self.ahead.lead.take() {
            habit.note_outcome(lead.settled > 0);
            lead.give_up(&mut self.launches, gpu);
        }
    }

    /// Counts the latest launch towards its streak, which it may begin, and ends any other.
    fn follow_streak(&mut self, gpu: &mut Gpu) {
        if self.ahead.streak.as_ref().is_some_and(|streak| self.ahead.history.repeats(streak.period) == 0) {
            self.end_streak(gpu);
        }
        let Ahead { history, habits, calm, streak, lead } = &mut self.ahead;
        *calm += 1;
        if let Some(streak) = streak {
            streak.launches += 1;
        } else if let Some(period) = history.period() {
            if habits.len() >= MAX_HABITS {
                habits.clear();
            }
            let launches = (*calm).min(history.repeats(period) + period);
            *streak = Some(Streak { period, key: history.key(period), launches, round_began: None });
        }
        let Some(streak) = streak else { return };
        if lead.is_some() {
            streak.round_began = None;
        } else if streak.launches.is_multiple_of(streak.period) {
            let now = Instant::now();
            if let Some(began) = streak.round_began.replace(now) {
                habits.entry(streak.key).or_default().note_round((now - began).as_secs_f64(), streak.period);
            }
        }
    }

    /// Makes a lead that begins with the latest launch, if its loop promises to repay one.
    fn take_lead(&mut self, launch: &DeviceLaunch, gpu: &mut Gpu) -> Result<(), Error> {
        let Ahead { history, habits, streak: Some(streak), .. } = &mut self.ahead else { return Ok(()) };
        let (habit, period, earlier) = (habits.entry(streak.key).or_default(), streak.period, streak.launches - 1);
        let forced = launch.fusion == Fusion::Always;
        habit.rest = habit.rest.saturating_sub(1);
        // Even by force, a loop that is interrupted in each round would only throw passes away.
        if if forced { earlier < period } else { habit.rest > 0 || !habit.is_worth_planning() } {
            return Ok(());
        }
        if habit.length.is_none() {
            let Some(forecast) = history.forecast(period, MAX_STAGES, launch.fusion) else { return Ok(()) };
            let arrays = arrays(&forecast, MAX_STAGES);
            let length = Run::answering_length(&stages(&forecast, MAX_STAGES, &arrays), period, &gpu.context.machine);
            if let Err(decline) = &length {
                let nest = &launch.prepared.program.nest;
                insight::inform(|| format!("{} cannot run ahead: {}", launch.name, decline.describe(nest)));
            }
            habit.length = Some(length);
        }
        let Some(Ok(length)) = habit.length else { return Ok(()) };
        if !forced && !habit.is_promising(earlier, length) {
            return Ok(());
        }
        let (horizon, pace) = (habit.lasted.checked_sub(earlier), habit.pace);
        // The buffers must have all earlier results. Starting those may also drop the last share of a forecast array.
        self.start_all(gpu)?;
        let forecast = self.ahead.history.forecast(period, length + period, launch.fusion);
        self.ahead.lead = forecast.map(|forecast| Lead::new(forecast, period, horizon, pace));
        Ok(())
    }
}
