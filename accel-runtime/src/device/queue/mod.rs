//! Holds stencils back until enough are known to fuse them, or the host needs a result.

mod fused;
mod head_start;
mod passes;
mod trial;

use std::collections::VecDeque;
use std::sync::Arc;

use accel_compiler::Words;
use accel_compiler::fuse::{Cut, MAX_STAGES};
pub(super) use head_start::HeadStart;
pub(super) use passes::Passes;
use smallvec::SmallVec;

use self::fused::Started;
use super::alone::{Buffers, Ready};
use super::memory::Buffer;
use super::{Device, Job};
use crate::error::Error;
use crate::insight::{self, NestName};
use crate::nest::Prepared;
use crate::settings::Fusion;

/// The longest pass, and a few nests more to show which of its results are overwritten unread.
const CAPACITY: usize = MAX_STAGES + 8;

/// A [`Ready`] nest that owns its arguments, and is a stage that may be fused.
pub(super) struct Entry {
    name: NestName,
    prepared: Arc<Prepared>,
    scalars: Words,
    buffers: SmallVec<[Arc<Buffer>; 4]>,
    fusion: Fusion,
}

pub(super) type Queue = VecDeque<Entry>;

impl Device {
    /// Starts or queues a nest that is ready, and has no answer.
    pub(super) fn enqueue(&mut self, job: &Job) -> Result<(), Error> {
        let Job { name, prepared, fusion, .. } = *job;
        if prepared.stage.is_none() || fusion == Fusion::Never {
            if prepared.stage.is_some() {
                insight::inform(|| format!("{name} ran alone: fusion is switched off"));
            }
            self.flush()?;
            return self.start_alone(job.ready(), (0, 0)).map(drop);
        }
        let gains_nothing = self.head_start.lets_through(Arc::as_ptr(prepared).addr());
        if gains_nothing && fusion == Fusion::Auto && self.queue.is_empty() {
            return self.start_alone(job.ready(), (0, 0)).map(drop);
        }
        let buffers = job.arrays.iter().map(|array| self.mappings[&array.owner].buffer.clone()).collect();
        self.queue.push_back(Entry { name, prepared: prepared.clone(), scalars: job.scalars.into(), buffers, fusion });
        if self.queue.len() < CAPACITY { Ok(()) } else { self.start_front() }
    }

    /// Starts all queued nests. It does not wait for them.
    pub(super) fn flush(&mut self) -> Result<(), Error> {
        while !self.queue.is_empty() {
            self.start_front()?;
        }
        self.head_start.end_burst();
        Ok(())
    }

    fn start_front(&mut self) -> Result<(), Error> {
        let Cut { length, groups } = self.cut();
        (0..groups).try_for_each(|_| self.start_group(length))
    }

    fn start_group(&mut self, length: usize) -> Result<(), Error> {
        self.overlap.before_kernel(&self.queue[0].buffers, self.queue[0].prepared.plan.work, &self.stream)?;
        if length == 1 {
            insight::inform(|| {
                format!("{} ran alone: no stencil that it gains by fusing with came next", self.queue[0].name)
            });
        }
        let Started { was_fused, on_trial } = if length > 1 { self.start_pass(length)? } else { Started::NOTHING };
        for _ in 0..length {
            let Entry { name, prepared, scalars, buffers, fusion } =
                self.queue.pop_front().expect("a pass is no longer than the queue");
            if !was_fused {
                let nest =
                    Ready { name, prepared: &prepared, scalars: &scalars, buffers: Buffers::Held(&buffers), fusion };
                self.start_alone(nest, (0, 0))?;
            }
            buffers.into_iter().for_each(|buffer| self.drop_buffer(buffer));
        }
        if let Some(contestant) = on_trial {
            self.passes.trial(&contestant).record(self.stopwatch.end_lap(&self.stream)?.as_secs_f64());
        }
        Ok(())
    }
}
