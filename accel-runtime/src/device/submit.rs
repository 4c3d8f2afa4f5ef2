//! Takes a nest: reserves all that it needs, and then queues or starts it.

use std::sync::Arc;

use accel_compiler::kernel::{FAILURE_WORDS, Failure, Kernel};

use super::Device;
use super::memory::Origin;
use super::queue::Entry;
use crate::arrays::Layout;
use crate::driver::Module;
use crate::insight::NestName;
use crate::nest::Prepared;
use crate::{Error, ErrorKind, Fusion, stats};

/// One launch of a nest.
pub(crate) struct Job<'a> {
    pub(crate) prepared: &'a Arc<Prepared>,
    pub(crate) scalars: Vec<u64>,
    pub(crate) arrays: &'a [JobArray<'a>],
    pub(crate) fusion: Fusion,
    pub(crate) name: NestName,
    /// The kernels that the macro built, by their keys.
    pub(crate) embedded: &'static [(u64, &'static str)],
}

pub(crate) struct JobArray<'a> {
    pub(crate) owner: u64,
    pub(crate) layout: &'a Layout,
    pub(crate) name: &'static str,
}

/// The total of each accumulator, or the check that failed.
pub(crate) type Answer = Result<Vec<u64>, Failure>;

impl Device {
    /// After an error, the nest has either changed nothing, or poisoned what it writes.
    pub(crate) fn submit(&mut self, job: Job) -> Result<Answer, Error> {
        let Some(kernel) = &job.prepared.kernel else { return Ok(Ok(job.prepared.program.nest.totals(&[]))) };
        let plan = &job.prepared.plan;
        if job.prepared.launcher.is_none() {
            return Err(Error::new(ErrorKind::KernelLoad, "the nest has more iterations than one grid can hold"));
        }
        self.load(kernel, job.embedded)?;
        let mut buffers = Vec::with_capacity(job.arrays.len());
        for array in job.arrays {
            let origin = Origin::Nest { name: array.name, location: job.name.location };
            buffers.push(self.map(array.owner, array.layout, origin)?);
        }
        let max_blocks = self.max_blocks(kernel)?;
        let answers = kernel.reduces() || kernel.has_checks();
        let record = answers.then(|| self.pool.take(kernel.record_words(max_blocks) * 8, &self.stream)).transpose()?;

        for (array, footprint) in job.arrays.iter().zip(&plan.footprints) {
            footprint.needed.iter().try_for_each(|needed| self.upload(array.owner, needed))?;
        }
        for (array, footprint) in job.arrays.iter().zip(&plan.footprints) {
            self.mark_written(array.owner, &footprint.written)?;
        }
        let entry =
            Entry { name: job.name, prepared: job.prepared.clone(), scalars: job.scalars, buffers, fusion: job.fusion };
        match record {
            Some(record) => self.run_for_answer(entry, kernel, (record.address, max_blocks)),
            None => self.enqueue(entry).map(|()| Ok(Vec::new())),
        }
    }

    fn load(&mut self, kernel: &Arc<Kernel>, embedded: &[(u64, &str)]) -> Result<(), Error> {
        if self.modules.contains_key(&Arc::as_ptr(kernel).addr()) {
            return Ok(());
        }
        let key = kernel.key();
        let ptx =
            embedded.iter().find(|(known, _)| *known == key).map(|(_, ptx)| (*ptx).to_owned()).unwrap_or_else(|| {
                stats::KERNELS_COMPILED.add(1);
                kernel.ptx()
            });
        let module = self.pool.making_room(&self.stream, || Module::load(&ptx, &kernel.entry()))?;
        self.modules.insert(Arc::as_ptr(kernel).addr(), module);
        Ok(())
    }

    /// How many blocks share the work of a reduction: as many as the device runs at once.
    fn max_blocks(&self, kernel: &Arc<Kernel>) -> Result<u32, Error> {
        if !kernel.reduces() {
            return Ok(0);
        }
        let resident = self.modules[&Arc::as_ptr(kernel).addr()].resident_blocks(kernel.block_threads())?;
        Ok(resident.max(1) * self.context.machine.multiprocessors)
    }

    /// A nest that has results or can fail runs at once, as the next host statement depends on it.
    fn run_for_answer(&mut self, entry: Entry, kernel: &Kernel, record: (u64, u32)) -> Result<Answer, Error> {
        self.flush()?;
        if kernel.has_checks() {
            self.stream.zero(record.0, FAILURE_WORDS * 8)?;
        }
        let blocks = self.start_alone(entry, record)?;
        let mut words = vec![0; kernel.record_words(blocks)];
        let unused = if kernel.has_checks() { 0 } else { FAILURE_WORDS };
        self.stream.read(record.0 + 8 * unused as u64, &mut words[unused..])?;
        self.pool.give_back(record.0);
        Ok(kernel.read_record(&words))
    }
}
