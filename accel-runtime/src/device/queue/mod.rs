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
use super::Device;
use super::memory::Buffer;
use crate::insight::{self, Activity, NestName};
use crate::nest::Prepared;
use crate::{Error, Fusion};

/// The longest pass, and a few nests more to show which of its results are overwritten unread.
const CAPACITY: usize = MAX_STAGES + 8;

/// A nest whose memory is reserved and current, and whose own kernel is loaded.
pub(super) struct Entry {
    pub(super) name: NestName,
    pub(super) prepared: Arc<Prepared>,
    pub(super) scalars: Words,
    pub(super) buffers: SmallVec<[Arc<Buffer>; 4]>,
    pub(super) fusion: Fusion,
}

impl Entry {
    /// Its part in an [`Activity::Kernel`].
    fn share(&self) -> (NestName, u64) {
        (self.name, self.prepared.bytes_used())
    }
}

/// Every entry is a stage that may be fused.
pub(super) type Queue = VecDeque<Entry>;

impl Device {
    pub(super) fn enqueue(&mut self, mut entry: Entry) -> Result<(), Error> {
        if entry.prepared.stage.is_none() || entry.fusion == Fusion::Never {
            if entry.prepared.stage.is_some() {
                insight::inform(|| format!("{} ran alone: fusion is switched off", entry.name));
            }
            self.flush()?;
            return self.start_alone(&mut entry, (0, 0)).map(drop);
        }
        let gains_nothing = self.head_start.lets_through(Arc::as_ptr(&entry.prepared).addr());
        if gains_nothing && entry.fusion == Fusion::Auto && self.queue.is_empty() {
            return self.start_alone(&mut entry, (0, 0)).map(drop);
        }
        self.queue.push_back(entry);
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
            let mut entry = self.queue.pop_front().expect("a pass is no longer than the queue");
            if was_fused { self.retire(&mut entry) } else { self.start_alone(&mut entry, (0, 0)).map(drop)? }
        }
        if let Some(contestant) = on_trial {
            self.passes.trial(&contestant).record(self.stopwatch.end_lap(&self.stream)?.as_secs_f64());
        }
        Ok(())
    }

    /// `record` is where it answers, and how many blocks that has room for. Returns the number of blocks.
    pub(super) fn start_alone(&mut self, entry: &mut Entry, record: (u64, u32)) -> Result<u32, Error> {
        let Prepared { kernel: Some(kernel), launcher: Some(launcher), .. } = &*entry.prepared else {
            unreachable!("only a nest that can be launched is queued")
        };
        self.overlap.before_kernel(&entry.buffers, entry.prepared.plan.work, &self.stream)?;
        launcher.fill(&mut self.launch, &entry.scalars, entry.buffers.iter().map(|buffer| buffer.array()), record);
        let start = || self.modules[&Arc::as_ptr(kernel).addr()].start(&self.launch, &self.stream);
        self.stopwatch.time(&self.stream, || Activity::Kernel(vec![entry.share()]), start)?;
        self.retire(entry);
        Ok(self.launch.blocks)
    }

    fn retire(&mut self, entry: &mut Entry) {
        while let Some(buffer) = entry.buffers.pop() {
            self.drop_buffer(buffer);
        }
    }
}
