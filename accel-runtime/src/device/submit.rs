//! Takes a nest: reserves all that it needs, and then queues or starts it.

use std::sync::Arc;

use accel_compiler::kernel::{FAILURE_WORDS, Failure, Kernel};
use accel_compiler::launch::Footprint;

use super::Device;
use super::alone::{Buffers, Ready};
use crate::driver::Module;
use crate::error::{Error, ErrorKind};
use crate::insight::{NestName, Origin};
use crate::layout::Layout;
use crate::nest::Prepared;
use crate::owner::Viewers;
use crate::settings::Fusion;
use crate::stats;

/// Blocks that take many more turns than this drift apart, and no longer share their halos in the cache.
const TURNS_PER_BLOCK: u32 = 12;
/// The host folds a partial result for each block, which limits their number.
const MAX_WAVES: u32 = 4;

/// One launch of a nest.
pub(crate) struct Job<'a> {
    pub(crate) prepared: &'a Arc<Prepared>,
    pub(crate) scalars: &'a [u64],
    pub(crate) arrays: &'a [JobArray<'a>],
    pub(crate) fusion: Fusion,
    pub(crate) name: NestName,
    /// The kernels that the macro built, by their keys.
    pub(crate) embedded: &'static [(u64, &'static str)],
}

pub(crate) struct JobArray<'a> {
    pub(crate) owner: u64,
    pub(crate) viewers: Viewers,
    pub(crate) layout: &'a Layout,
    pub(crate) name: &'static str,
}

/// The total of each accumulator, or the check that failed.
pub(crate) type Answer = Result<Vec<u64>, Failure>;

impl Job<'_> {
    /// The launch, for use once its arrays are mapped and uploaded.
    pub(super) fn ready(&self) -> Ready<'_> {
        let Job { name, prepared, scalars, arrays, fusion, .. } = *self;
        Ready { name, prepared, scalars, buffers: Buffers::Mapped(arrays), fusion }
    }
}

impl Device {
    /// After an error, the nest has either changed nothing, or poisoned what it writes.
    pub(crate) fn submit(&mut self, job: &Job) -> Result<Answer, Error> {
        let Some(kernel) = &job.prepared.kernel else { return Ok(Ok(job.prepared.program.nest.totals(&[]))) };
        let plan = &job.prepared.plan;
        let Some(launcher) = &job.prepared.launcher else {
            return Err(Error::new(ErrorKind::KernelLoad, "the nest has more iterations than one grid can hold"));
        };
        self.load(kernel, job.embedded)?;
        let mut are_ready = true;
        for (array, footprint) in job.arrays.iter().zip(&plan.footprints) {
            let origin = Origin::Nest { name: array.name, location: job.name.location };
            let mapping = match self.reuse_mapping(array.owner, array.layout, origin) {
                Some(mapping) => mapping,
                None => self.map_afresh(array.owner, array.layout, origin)?,
            };
            mapping.viewers = array.viewers;
            are_ready &= mapping.is_ready_for(footprint);
        }
        let max_blocks = self.max_blocks(kernel, launcher.blocks())?;
        let answers = kernel.reduces() || kernel.has_checks();
        let record = answers.then(|| self.pool.take(kernel.record_words(max_blocks) * 8, &self.stream)).transpose()?;

        if !are_ready {
            self.move_for(job.arrays, &plan.footprints)?;
        }
        match record {
            Some(record) => self.run_for_answer(job.ready(), kernel, (record.address, max_blocks)),
            None => self.enqueue(job).map(|()| Ok(Vec::new())),
        }
    }

    /// Uploads what a nest reads, and records what it writes.
    fn move_for(&mut self, arrays: &[JobArray], footprints: &[Footprint]) -> Result<(), Error> {
        for (array, footprint) in arrays.iter().zip(footprints) {
            footprint.needed.iter().try_for_each(|needed| self.upload(array.owner, needed))?;
        }
        let mut uses = arrays.iter().zip(footprints);
        uses.try_for_each(|(array, footprint)| self.mark_written(array.owner, &footprint.written))
    }

    fn load(&mut self, kernel: &Arc<Kernel>, embedded: &[(u64, &str)]) -> Result<(), Error> {
        if self.modules.has(kernel) {
            return Ok(());
        }
        if self.modules.has_too_many_orphans() {
            self.stream.finish_with_modules()?;
            self.modules.unload_orphans();
        }
        let key = kernel.key();
        let ptx =
            embedded.iter().find(|(known, _)| *known == key).map(|(_, ptx)| (*ptx).to_owned()).unwrap_or_else(|| {
                stats::KERNELS_COMPILED.add(1);
                kernel.ptx()
            });
        let module = self.pool.making_room(&self.stream, || Module::load(&ptx, &kernel.entry()))?;
        self.modules.insert(kernel, module);
        Ok(())
    }

    /// How many blocks share the work of `all` in a reduction: whole waves, each of which fills the device.
    fn max_blocks(&self, kernel: &Arc<Kernel>, all: u32) -> Result<u32, Error> {
        if !kernel.reduces() {
            return Ok(0);
        }
        let resident = self.modules.of(kernel).resident_blocks(kernel.block_threads())?;
        let wave = resident.max(1) * self.context.machine.multiprocessors;
        Ok(wave * (all / wave / TURNS_PER_BLOCK).clamp(1, MAX_WAVES))
    }

    /// A nest that has results or can fail runs at once, as the next host statement depends on it.
    fn run_for_answer(&mut self, nest: Ready, kernel: &Kernel, record: (u64, u32)) -> Result<Answer, Error> {
        self.flush()?;
        if kernel.has_checks() {
            self.stream.zero(record.0, FAILURE_WORDS * 8)?;
        }
        let blocks = self.start_alone(nest, record)?;
        let mut words = vec![0; kernel.record_words(blocks)];
        let unused = if kernel.has_checks() { 0 } else { FAILURE_WORDS };
        self.stream.read(record.0 + 8 * unused as u64, &mut words[unused..])?;
        self.pool.give_back(record.0);
        Ok(kernel.read_record(&words))
    }
}
