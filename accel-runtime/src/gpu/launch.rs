//! Starts a launch as a kernel of its own, and reads its answer if it has one.

use std::sync::Arc;

use accel_compiler::pipeline::Prepared;
use accel_compiler::schedule::{Kernel, Launcher, Workspace};
use smallvec::SmallVec;

use super::Gpu;
use super::log::{LogMemory, Report};
use super::record::{Heading, RecordMemory};
use crate::driver::Module;
use crate::error::Error;
use crate::insight::{self, Activity, Awaited, LaunchSize, NestName};
use crate::memory::Buffer;
use crate::settings::Fusion;

/// A kernel with more accesses than this outlasts its launch by far, and is never held back for a graph.
const MAX_HELD_ACCESSES: u64 = 1 << 23;
/// A block of a reduction takes about this many turns. With many more, blocks drift apart, and no longer share their
/// halos in the cache.
const TURNS_PER_BLOCK: u32 = 12;
/// The most waves of blocks in a reduction. The host must fold a partial result for each block.
const MAX_WAVES: u32 = 4;

/// All that a device needs to know of a launch, apart from its arrays.
pub(crate) struct DeviceLaunch<'a> {
    pub(crate) name: NestName,
    pub(crate) prepared: &'a Arc<Prepared>,
    pub(crate) scalars: &'a [u64],
    pub(crate) fusion: Fusion,
    /// The kernel that runs in place of the launch's own while those compile. A launch that has one is never queued.
    pub(crate) stand_in: Option<&'a (Arc<Kernel>, Launcher)>,
}

/// What the host has waited for.
#[derive(Default)]
pub(crate) struct Answer {
    /// The total of each accumulator, unless a check has failed.
    pub(crate) totals: Vec<u64>,
    /// Present if the launch has printed or failed.
    pub(crate) report: Option<Box<Report>>,
}

impl Answer {
    pub(crate) fn of(totals: Vec<u64>) -> Answer {
        Answer { totals, report: None }
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.report.as_ref().is_some_and(|report| report.failure.is_some())
    }
}

/// Where a kernel leaves its partial results, its lines, or the check that failed.
pub(crate) struct Record {
    memory: RecordMemory,
    /// The most blocks that may run, as each needs room for its partial results. It is 0 if the kernel does not reduce.
    max_blocks: u32,
    pub(super) log: Option<LogMemory>,
}

impl Record {
    /// Reserves a record for a loaded kernel that has work for `blocks`, unless it cannot reduce, print or fail.
    #[inline]
    pub(crate) fn reserve<'b>(
        kernel: &Arc<Kernel>,
        blocks: u32,
        buffers: impl Iterator<Item = &'b Arc<Buffer>>,
        gpu: &mut Gpu,
    ) -> Result<Option<Record>, Error> {
        let max_blocks = if kernel.reduces() {
            sharing_blocks(kernel, blocks, gpu)?
        } else if kernel.has_checks() || kernel.prints() {
            0
        } else {
            return Ok(None);
        };
        let mut record =
            Record { memory: RecordMemory::reserve(kernel, blocks.min(max_blocks), gpu)?, max_blocks, log: None };
        match LogMemory::reserve(kernel, buffers, gpu) {
            Ok(log) => record.log = log,
            Err(error) => {
                record.give_back(gpu);
                return Err(error);
            }
        }
        Ok(Some(record))
    }

    pub(super) fn give_back(self, gpu: &mut Gpu) {
        self.memory.give_back(gpu);
        self.log.into_iter().for_each(|log| log.give_back(gpu));
    }
}

/// How many blocks of a kernel that reduces share the work of `blocks`. They come in waves that each fill the device.
fn sharing_blocks(kernel: &Arc<Kernel>, blocks: u32, gpu: &Gpu) -> Result<u32, Error> {
    let resident = gpu.modules.of(kernel).resident_blocks(kernel.block_threads())?;
    let wave = resident.max(1) * gpu.context.machine.multiprocessors;
    // A search speeds up as it goes, since ever fewer offers are as good as the best so far.
    let most = if kernel.searches() { 1 } else { MAX_WAVES };
    Ok(wave * (blocks / wave / TURNS_PER_BLOCK).clamp(1, most))
}

/// Each method needs the launch's kernel to be loaded, and its `buffers` to be current.
impl DeviceLaunch<'_> {
    /// Starts a launch that has no answer, or that a pass has answered, and does not wait for it.
    #[inline]
    pub(crate) fn start<'b>(&self, buffers: impl Iterator<Item = &'b Arc<Buffer>>, gpu: &mut Gpu) -> Result<(), Error> {
        let record = match &self.prepared.alone {
            Ok((kernel, launcher)) if kernel.reduces() => {
                let (sink, room) = gpu.tallies.as_ref().expect("a pass has answered the launch").sink(kernel);
                (sink, room.min(sharing_blocks(kernel, launcher.blocks(), gpu)?))
            }
            _ => (0, 0),
        };
        self.start_kernel(buffers, record, gpu).map(drop)
    }

    /// Starts a launch that does not reduce, and whose checks are known to pass, and does not wait for it.
    pub(crate) fn start_sure_to_pass<'b>(
        &self,
        buffers: impl Iterator<Item = &'b Arc<Buffer>>,
        record: Record,
        gpu: &mut Gpu,
    ) -> Result<(), Error> {
        let max_blocks = record.max_blocks;
        record.give_back(gpu);
        // With no record, a check that failed all the same would be a fault, and could not go unnoticed.
        self.start_kernel(buffers, (0, max_blocks), gpu).map(drop)
    }

    /// Starts the launch, and waits for its answer in `record`.
    #[inline]
    pub(crate) fn run_for_answer<'b>(
        &self,
        buffers: impl Iterator<Item = &'b Arc<Buffer>> + Clone,
        own: &(Arc<Kernel>, Launcher),
        record: Record,
        gpu: &mut Gpu,
    ) -> Result<Answer, Error> {
        let outcome = match &record.log {
            Some(log) => self.run_with_log(buffers.clone(), own, (&record, log), gpu).map(Ok),
            None => self
                .run_once(buffers.clone(), &own.0, (&record, Heading::default()), gpu)
                .map(|words| own.0.read_record(&words).map(Answer::of)),
        };
        record.give_back(gpu);
        outcome?.or_else(|claim| self.examine(&claim, buffers, gpu))
    }

    /// Starts the launch, and waits for the words of its record.
    #[inline]
    pub(super) fn run_once<'b>(
        &self,
        buffers: impl Iterator<Item = &'b Arc<Buffer>>,
        kernel: &Kernel,
        (Record { memory, max_blocks, .. }, heading): (&Record, Heading),
        gpu: &mut Gpu,
    ) -> Result<Vec<u64>, Error> {
        memory.clear(kernel, heading, gpu)?;
        let blocks = self.start_kernel(buffers, (memory.address, *max_blocks), gpu)?;
        let awaited = || if kernel.reduces() { Awaited::Result(self.name) } else { Awaited::Checks(self.name) };
        Activity::on_host(|| Activity::Wait(awaited()), || memory.read(kernel, blocks, gpu))
    }

    /// Starts the launch's kernels, and returns the number of blocks of the last.
    /// `record` is the address at which they answer, and how many blocks that has room for.
    fn start_kernel<'b>(
        &self,
        buffers: impl Iterator<Item = &'b Arc<Buffer>>,
        record: (u64, u32),
        gpu: &mut Gpu,
    ) -> Result<u32, Error> {
        let Gpu { modules, overlap, parameters, stopwatch, stream, ran_backwards, workspace, pool, context, .. } = gpu;
        let Prepared { alone: Ok(last), earlier, plan, .. } = &**self.prepared else {
            unreachable!("a device takes only a launch that has a kernel and a grid")
        };
        insight::note_launch(self.name, || LaunchSize {
            iterations: plan.levels.iter().fold(1, |all, level| level.count.saturating_mul(all)),
            work: plan.work,
            blocks: earlier.iter().chain([last]).map(|(_, launcher)| launcher.blocks()).fold(0, u32::max),
            multiprocessors: context.machine.multiprocessors,
        });
        let (earlier, last) = self.stand_in.map_or((earlier.as_slice(), last), |stand_in| (&[], stand_in));
        let mut list = SmallVec::<[&Buffer; 16]>::new();
        for buffer in buffers {
            list.push(buffer);
        }
        let buffers = list.as_slice();
        overlap.before_kernel(buffers, plan.work, stream)?;
        let is_due_at_once = self.fusion == Fusion::Never && self.prepared.stage.as_ref().is_ok_and(|it| !it.is_line());
        let is_long = plan.work > MAX_HELD_ACCESSES;
        let start = if is_due_at_once || is_long { Module::start } else { Module::start_or_hold };
        let describe = || Activity::Kernel(vec![(self.name, self.prepared.bytes_used())]);
        stopwatch.time(stream, describe, || {
            earlier.iter().chain([last]).try_for_each(|(kernel, launcher)| {
                launcher.fill(parameters, self.scalars, buffers.iter().map(|buffer| buffer.array()), record);
                if let Some(Workspace { bytes, is_zeroed, slot }) = launcher.workspace() {
                    let address = workspace.take().expect("the device has reserved it");
                    // Any later use of that memory follows this kernel in the stream.
                    pool.give_back(address);
                    parameters.arguments[slot] = address;
                    if is_zeroed {
                        stream.zero(address, bytes)?;
                    }
                }
                // The cache holds the part of the arrays that the last kernel ended with, so a long one starts there.
                *ran_backwards = !*ran_backwards && is_long && launcher.reverse(parameters);
                start(modules.of(kernel), parameters, stream)
            })
        })?;
        buffers.iter().for_each(|buffer| overlap.note_use(buffer));
        Ok(parameters.blocks)
    }
}
