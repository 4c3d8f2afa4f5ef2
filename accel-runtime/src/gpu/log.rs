//! Finds the lines that a launch prints and the check that ends it, as the serial order has them.
//!
//! Threads run in any order, so this may take more than one run of a kernel.

use std::ops::Range;
use std::sync::Arc;

use accel_compiler::schedule::{Claim, Entries, Failure, Kernel, Launcher, Line, Log, MAX_LINES};

use super::{Answer, DeviceLaunch, Gpu, Record};
use crate::error::{Error, ErrorKind};
use crate::memory::Buffer;

/// What a launch has to tell the user.
pub(crate) struct Report {
    pub(crate) lines: Vec<Line>,
    /// How many further lines were printed, and not kept.
    pub(crate) dropped: u64,
    pub(crate) failure: Option<Failure>,
}

/// One allocation with a kernel's log. If the kernel prints, it also holds copies of the arrays updated in place.
pub(super) struct LogMemory {
    address: u64,
    /// For each array that is updated in place, its position in the launch and the address of its copy.
    copies: Vec<(usize, u64)>,
}

impl LogMemory {
    #[inline]
    pub(super) fn reserve<'b>(
        kernel: &Kernel,
        buffers: impl Iterator<Item = &'b Arc<Buffer>>,
        gpu: &mut Gpu,
    ) -> Result<Option<LogMemory>, Error> {
        let Some(log) = kernel.log() else { return Ok(None) };
        let (mut bytes, mut offsets) = (log.bytes(), Vec::new());
        if kernel.prints() {
            let buffers = Vec::from_iter(buffers);
            for array in kernel.updated_arrays() {
                offsets.push((array.0, bytes as u64));
                bytes += buffers[array.0].contents().1;
            }
        }
        let address = gpu.pool.take(bytes, &gpu.stream)?.address;
        Ok(Some(LogMemory { address, copies: offsets.into_iter().map(|(array, at)| (array, address + at)).collect() }))
    }

    pub(super) fn give_back(self, gpu: &mut Gpu) {
        gpu.pool.give_back(self.address);
    }

    /// Saves the arrays that the kernel updates, or if it is to run again, puts them back.
    fn copy_arrays<'b>(
        &self,
        buffers: impl Iterator<Item = &'b Arc<Buffer>> + Clone,
        is_again: bool,
        gpu: &Gpu,
    ) -> Result<(), Error> {
        self.copies.iter().try_for_each(|&(array, copy)| {
            let (own, bytes) = buffers.clone().nth(array).expect("each array has a buffer").contents();
            if is_again { gpu.stream.copy_within(own, copy, bytes) } else { gpu.stream.copy_within(copy, own, bytes) }
        })
    }

    fn read(&self, part: Range<usize>, gpu: &Gpu) -> Result<Vec<u64>, Error> {
        let mut words = vec![0; part.len()];
        gpu.stream.read(self.address + 8 * part.start as u64, &mut words).map(|()| words)
    }
}

impl DeviceLaunch<'_> {
    /// Runs a kernel that has a log. Each run does all of the launch, and differs only in the lines that it logs.
    pub(super) fn run_with_log<'b>(
        &self,
        buffers: impl Iterator<Item = &'b Arc<Buffer>> + Clone,
        (kernel, launcher): &(Arc<Kernel>, Launcher),
        (record, log): (&Record, &LogMemory),
        gpu: &mut Gpu,
    ) -> Result<Answer, Error> {
        let (mut totals, mut has_run) = (Vec::new(), false);
        let Entries { lines, printed, failure, .. } = first_entries(|last_rank| {
            if has_run {
                gpu.reserve_workspace(launcher)?;
            }
            log.copy_arrays(buffers.clone(), std::mem::replace(&mut has_run, true), gpu)?;
            let words = self.run_once(buffers.clone(), kernel, (record, Log::heading(log.address, last_rank)), gpu)?;
            totals = kernel.read_record(&words).unwrap_or_default();
            kernel.read_log(&words, self.scalars, |part| log.read(part, gpu))
        })?;
        let (dropped, failure) = (printed.saturating_sub(lines.len() as u64), failure.map(|(_, failure)| failure));
        let report = (printed > 0 || failure.is_some()).then(|| Report { lines, dropped, failure }.into());
        Ok(Answer { totals, report })
    }

    /// The answer of a launch whose kernel has only claimed a failure. A replay finds the first, if one can run.
    #[cold]
    pub(super) fn examine<'b>(
        &self,
        claim: &Claim,
        buffers: impl Iterator<Item = &'b Arc<Buffer>> + Clone,
        gpu: &mut Gpu,
    ) -> Result<Answer, Error> {
        let replay = self.prepared.replay(gpu.context.capacity).map(|(kernel, launcher)| (Arc::new(kernel), launcher));
        let replayed = replay.map(|replay| {
            gpu.load_kernel(&replay.0, &[])?;
            gpu.reserve_workspace(&replay.1)?;
            let record = Record::reserve(&replay.0, replay.1.blocks(), buffers.clone(), gpu)?;
            let launch = DeviceLaunch { stand_in: Some(&replay), ..*self };
            launch.run_for_answer(buffers, &replay, record.expect("a replay has checks"), gpu)
        });
        match replayed {
            Some(Ok(answer)) if answer.has_failed() => Ok(answer),
            Some(Err(error)) if error.kind() == ErrorKind::Driver => Err(error),
            _ => {
                let failure = Some(Failure::claimed(&self.prepared.program.nest, claim));
                Ok(Answer {
                    totals: Vec::new(),
                    report: Some(Report { lines: Vec::new(), dropped: 0, failure }.into()),
                })
            }
        }
    }
}

/// The first lines of the serial order, the count of all before its first failure, and that failure.
///
/// `run` gives what the iterations up to a rank log. If the log overflows, a search finds a rank at which it does not.
fn first_entries(mut run: impl FnMut(u64) -> Result<Entries, Error>) -> Result<Entries, Error> {
    let (mut entries, mut last) = (run(u64::MAX)?, u64::MAX);
    let mut failure = entries.failure.take();
    if let Some((rank, _)) = failure {
        last = rank;
        if entries.printed > entries.lines.len() as u64 {
            entries = run(last)?;
        } else {
            entries.lines.retain(|line| line.rank <= rank);
            entries.printed = entries.lines.len() as u64;
        }
    }
    let (printed, mut ranks) = (entries.printed, 0..last);
    while entries.has_gaps || (entries.lines.len() as u64) < printed.min(MAX_LINES as u64) {
        match entries.lines.last().filter(|_| entries.has_gaps) {
            Some(line) => ranks.end = last.min(line.rank + 1),
            None => ranks.start = last + 1,
        }
        // Only a nest that depends on the order of its atomic updates can print otherwise in another run.
        if ranks.is_empty() {
            break;
        }
        last = ranks.end - 1 - (ranks.end - ranks.start) / 4;
        entries = run(last)?;
        failure = failure.or(entries.failure.take());
    }
    Ok(Entries { printed, failure, ..entries })
}
