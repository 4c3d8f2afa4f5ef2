//! Starts a nest as a kernel of its own.

use std::sync::Arc;

use smallvec::SmallVec;

use super::memory::Buffer;
use super::{Device, JobArray};
use crate::driver::Module;
use crate::error::Error;
use crate::insight::{Activity, NestName};
use crate::nest::Prepared;
use crate::settings::Fusion;

/// A kernel with more accesses than this outlasts its launch by far, and is never held back for a graph.
const MAX_HELD_ACCESSES: u64 = 1 << 23;

/// A nest whose memory is reserved and current, and whose own kernel is loaded.
pub(super) struct Ready<'a> {
    pub(super) name: NestName,
    pub(super) prepared: &'a Prepared,
    pub(super) scalars: &'a [u64],
    pub(super) buffers: Buffers<'a>,
    pub(super) fusion: Fusion,
}

pub(super) enum Buffers<'a> {
    /// Those of a queued nest, which may outlive their mappings.
    Held(&'a [Arc<Buffer>]),
    Mapped(&'a [JobArray<'a>]),
}

impl Device {
    /// `record` is where it answers, and how many blocks that has room for. Returns the number of blocks.
    pub(super) fn start_alone(&mut self, nest: Ready, record: (u64, u32)) -> Result<u32, Error> {
        let Device { mappings, modules, overlap, launch, stopwatch, stream, .. } = self;
        let Prepared { kernel: Some(kernel), launcher: Some(launcher), plan, .. } = nest.prepared else {
            unreachable!("only a nest that can be launched is ready")
        };
        let mut list = SmallVec::<[&Buffer; 16]>::new();
        match nest.buffers {
            Buffers::Held(buffers) => buffers.iter().for_each(|buffer| list.push(buffer)),
            Buffers::Mapped(arrays) => arrays.iter().for_each(|array| list.push(&mappings[&array.owner].buffer)),
        }
        let buffers = list.as_slice();
        overlap.before_kernel(buffers, plan.work, stream)?;
        launcher.fill(launch, nest.scalars, buffers.iter().map(|buffer| buffer.array()), record);
        let describe = || Activity::Kernel(vec![(nest.name, nest.prepared.bytes_used())]);
        let is_due_at_once = nest.prepared.stage.is_some() && nest.fusion == Fusion::Never;
        let may_wait = !is_due_at_once && plan.work <= MAX_HELD_ACCESSES;
        let start = if may_wait { Module::start_or_hold } else { Module::start };
        stopwatch.time(stream, describe, || start(modules.of(kernel), launch, stream))?;
        buffers.iter().for_each(|buffer| overlap.note_use(buffer));
        Ok(launch.blocks)
    }
}
