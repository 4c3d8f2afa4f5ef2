//! Holds stencils back until enough are known to fuse them, or the host needs a result.
//!
//! A queued launch holds its buffers, which are current already. The queue knows nothing about mappings or the host's
//! arrays, so whoever needs a buffer's values must flush it first.

mod ahead;
mod fused;
mod head_start;
mod passes;
mod ready;
mod trial;

use std::collections::VecDeque;
use std::sync::Arc;

use accel_compiler::Words;
use accel_compiler::pipeline::Prepared;
use accel_compiler::schedule::fused::{Cut, MAX_STAGES, Stage};
use smallvec::SmallVec;

use self::ahead::Ahead;
use self::fused::Started;
use self::head_start::HeadStart;
use self::passes::Passes;
use crate::error::Error;
use crate::gpu::{DeviceLaunch, Gpu};
use crate::insight::{self, NestName};
use crate::memory::Buffer;
use crate::settings::Fusion;

/// The queue holds the longest pass, and a few launches more to show which of its results are overwritten unread.
const CAPACITY: usize = MAX_STAGES + 8;

/// A launch of a stencil that waits to be fused. It shares its buffers, as it may outlive their mappings.
#[derive(Clone)]
struct QueuedLaunch {
    name: NestName,
    prepared: Arc<Prepared>,
    scalars: Words,
    buffers: SmallVec<[Arc<Buffer>; 4]>,
    fusion: Fusion,
}

impl QueuedLaunch {
    fn stage(&self) -> &Stage {
        self.prepared.stage.as_ref().expect("only stages are queued")
    }
}

type Launches = VecDeque<QueuedLaunch>;

/// The launches that wait on one GPU, and what earlier ones have shown about fusing them.
#[derive(Default)]
pub(crate) struct Queue {
    launches: Launches,
    head_start: HeadStart,
    passes: Passes,
    ahead: Ahead,
}

impl Queue {
    pub(crate) fn is_empty(&self) -> bool {
        self.launches.is_empty() && !self.ahead.is_running()
    }

    /// Starts or queues a launch that has no answer. Its kernel must be loaded, and its buffers current.
    #[inline]
    pub(crate) fn push<'b>(
        &mut self,
        launch: &DeviceLaunch,
        buffers: impl Iterator<Item = &'b Arc<Buffer>>,
        gpu: &mut Gpu,
    ) -> Result<(), Error> {
        let DeviceLaunch { name, prepared, scalars, fusion, stand_in } = *launch;
        // A brief launch waits only to keep a chain whole, as one that sets the ends of a line does.
        let is_alone =
            |stage: &Stage| stage.is_brief() && self.launches.back().is_none_or(|last| !last.stage().is_line());
        let stage = prepared.stage.as_ref().ok().filter(|_| stand_in.is_none());
        let waits = stage.is_some_and(|stage| match fusion {
            Fusion::Never => false,
            Fusion::Auto => !is_alone(stage),
            Fusion::Always => true,
        });
        if !waits {
            if stage.is_some() {
                let why = if fusion == Fusion::Never { "fusion is switched off" } else { "it is too brief to wait" };
                insight::inform(|| format!("{name} ran alone: {why}"));
            }
            self.start_all(gpu)?;
            return launch.start(buffers, gpu);
        }
        let gains_nothing = self.head_start.lets_through(Arc::as_ptr(prepared).addr());
        if gains_nothing && fusion == Fusion::Auto && self.is_empty() {
            return launch.start(buffers, gpu);
        }
        let buffers = buffers.cloned().collect();
        self.launches.push_back(QueuedLaunch {
            name,
            prepared: prepared.clone(),
            scalars: scalars.into(),
            buffers,
            fusion,
        });
        if self.launches.len() < CAPACITY { Ok(()) } else { self.start_front(gpu) }
    }

    /// Starts all the work that the buffers still lack, for a use other than a launch. It does not wait.
    pub(crate) fn flush(&mut self, gpu: &mut Gpu) -> Result<(), Error> {
        self.interrupt(gpu);
        self.start_all(gpu)
    }

    /// Starts all queued launches, ahead of one that [`run_ahead`](Self::run_ahead) has left to its caller.
    #[inline]
    pub(crate) fn start_all(&mut self, gpu: &mut Gpu) -> Result<(), Error> {
        while !self.launches.is_empty() {
            self.start_front(gpu)?;
        }
        self.head_start.end_burst();
        Ok(())
    }

    /// Waits for all launches, and for the kernels and passes that were already compiling at the previous call.
    pub(crate) fn finish(&mut self, gpu: &mut Gpu) -> Result<(), Error> {
        self.flush(gpu)?;
        self.passes.settle();
        gpu.settle();
        gpu.stream.finish()
    }

    /// Unloads the passes, which no unfinished work may use. Launches that still wait never run.
    pub(crate) fn release(self) {
        self.passes.release();
    }

    fn start_front(&mut self, gpu: &mut Gpu) -> Result<(), Error> {
        let cut @ Cut { length, groups, .. } = &self.cut(gpu);
        (0..*groups).try_for_each(|group| {
            if !self.wants_pass(*length) {
                let QueuedLaunch { name, prepared, .. } = &self.launches[0];
                insight::inform(|| format!("{name} ran alone: {}", cut.reason(group).describe(&prepared.program.nest)));
            }
            self.start_group(*length, gpu)
        })
    }

    /// Whether a pass may be the quickest way to run the first `length` launches.
    fn wants_pass(&self, length: usize) -> bool {
        length > 1 || self.launches[0].stage().may_gain_alone()
    }

    /// Starts the first `length` launches, as one pass or one by one.
    fn start_group(&mut self, length: usize, gpu: &mut Gpu) -> Result<(), Error> {
        let first = &self.launches[0];
        gpu.overlap.before_kernel(&first.buffers, first.prepared.plan.work, &gpu.stream)?;
        let Started { was_fused, on_trial } =
            if self.wants_pass(length) { self.start_pass(length, gpu)? } else { Started::NOTHING };
        for _ in 0..length {
            let QueuedLaunch { name, prepared, scalars, buffers, fusion } =
                self.launches.pop_front().expect("a pass is no longer than the queue");
            if !was_fused {
                DeviceLaunch { name, prepared: &prepared, scalars: &scalars, fusion, stand_in: None }
                    .start(buffers.iter(), gpu)?;
            }
            buffers.into_iter().for_each(|buffer| gpu.drop_buffer(buffer));
        }
        if let Some(contestant) = on_trial {
            self.passes.trial(&contestant).record(gpu.stopwatch.end_lap(&gpu.stream)?.as_secs_f64());
        }
        Ok(())
    }
}
