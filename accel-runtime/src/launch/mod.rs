//! Decides where each launch runs, and runs it there: on the device, on all cores, or as the original loop.
//!
//! It is the only layer that knows both paths. It sees words and layouts, and knows nothing about the user's types.

mod array;
mod compare;
mod nest;
mod snapshot;

use std::sync::Arc;

use accel_compiler::pipeline::Prepared;
use accel_compiler::refusal::Refusal;
use accel_compiler::schedule::Capacity;
use accel_compiler::source::Signature;
pub(crate) use array::BorrowedArray;
pub use compare::Rehearsal;
pub use nest::Nest;
pub(crate) use nest::out_of_range;
use smallvec::SmallVec;

use crate::coherence::LentArray;
use crate::error::{Error, ErrorKind};
use crate::gpu::{Answer, DeviceLaunch};
use crate::host::{self, HostBody};
use crate::insight::{self, Activity};
use crate::plans::Course;
use crate::settings::{self, Fusion, Target};
use crate::{device, stats};

/// One run of a nest, with its inputs in the order of its source.
pub(crate) struct Launch<'a> {
    pub(crate) nest: &'static Nest,
    pub(crate) signature: Signature,
    pub(crate) arrays: Vec<BorrowedArray<'a>>,
}

impl Launch<'_> {
    /// Finds or makes the plan, unless the launch is so small that it `may_skip_plan`.
    fn course(&self, capacity: Option<Capacity>, may_skip_plan: bool) -> Result<Course, Refusal> {
        let Launch { nest, signature, arrays } = self;
        nest.cache.lock().plans(nest.source, signature)?.course(
            nest.name,
            &signature.words,
            arrays,
            capacity,
            may_skip_plan,
        )
    }

    /// Returns the totals of its reductions. With `None`, the arrays are current on the host, and the caller must run
    /// the original code. A `serial` block has no `body`.
    #[track_caller]
    pub(crate) fn run(&self, body: Option<&dyn HostBody>, may_offload: bool) -> Option<Vec<u64>> {
        let Launch { nest, arrays, .. } = self;
        let (target, fusion) = match settings::current() {
            Ok(settings) => settings,
            Err(error) => panic!("{error}"),
        };
        let tries_gpu = may_offload && (target == Target::Gpu || target == Target::Auto && !device::is_absent());
        let capacity = tries_gpu.then(device::capacity);
        // The reports take their figures from the plan.
        let may_skip_plan = !tries_gpu && insight::switches().is_none();
        let known = capacity.as_ref().and_then(|capacity| capacity.as_ref().ok().copied());
        let course = (target != Target::Serial).then(|| self.course(known, may_skip_plan));
        match &course {
            Some(Ok(Course::Planned(prepared))) if let Some(capacity) = capacity => {
                match capacity.and_then(|_| self.on_device(prepared, body, fusion)) {
                    Ok(Ok(totals)) => return Some(totals),
                    Ok(Err(failure)) => panic!("{}", nest.describe(prepared, &failure, arrays)),
                    Err(error) if target == Target::Gpu => {
                        panic!("the nest at {} cannot run on the GPU: {error}", nest.name.location)
                    }
                    Err(error) if matches!(error.kind(), ErrorKind::NoDriver | ErrorKind::NoDevice) => {
                        settings::warn_if_gpu_was_expected(&error);
                        device::note_absence();
                    }
                    Err(error) => nest.warn(format_args!("runs on the host: {error}")),
                }
            }
            Some(Err(Refusal::Unsupported(what))) if tries_gpu && target == Target::Gpu => {
                panic!("the nest at {} cannot run on the GPU: {what}", nest.name.location)
            }
            _ => {}
        }

        stats::HOST_NESTS.add(1);
        // A closure would hide the caller's line.
        for array in arrays {
            array.bring_home();
        }
        let (course, body) = (course?.inspect_err(|refusal| nest.explain(refusal, arrays)).ok()?, body?);
        let totals = match course {
            Course::Original => return None,
            Course::OneChunk(program, iterations) => program.nest.totals(&body.run(0..iterations, false)),
            Course::Planned(prepared) => {
                let describe = || Activity::HostNest(nest.name, prepared.bytes_used());
                Activity::on_host(describe, || self.on_host(&prepared, body))
            }
        };
        Some(totals)
    }

    fn on_device(
        &self,
        prepared: &Arc<Prepared>,
        body: Option<&dyn HostBody>,
        fusion: Fusion,
    ) -> Result<Answer, Error> {
        let submit = || self.submit(prepared, fusion);
        match body.filter(|_| compare::is_on()) {
            Some(body) => self.compared(prepared, submit, || self.on_host(prepared, body)),
            None => submit(),
        }
    }

    /// Lends the arrays to this thread's device, and hands the launch to it.
    fn submit(&self, prepared: &Arc<Prepared>, fusion: Fusion) -> Result<Answer, Error> {
        let Launch { nest, signature, arrays } = self;
        let scalars = prepared.program.nest.gather_scalars(&signature.words, |array| arrays[array.0].layout.shape());
        let (number, mut lent) = (settings::device_number()?, SmallVec::<[LentArray; 8]>::new());
        arrays.iter().for_each(|array| lent.push(array.lend_to(number)));
        let launch = &DeviceLaunch { name: nest.name, prepared, scalars: &scalars, fusion, stand_in: None };
        device::open_and(lent.iter().map(|array| array.owner), |device| device.submit(launch, &lent, nest.embedded))
            .inspect(|_| stats::DEVICE_NESTS.add(1))
    }

    /// Runs the launch on all cores, and returns the totals. The arrays must be current on the host.
    fn on_host(
        &self,
        Prepared { program, plan, host_work, host_iterations, .. }: &Prepared,
        body: &dyn HostBody,
    ) -> Vec<u64> {
        let unchecked = plan.checks.is_empty() && self.arrays.iter().all(BorrowedArray::has_adjacent_columns);
        let reduces = !program.nest.accumulators.is_empty();
        let split = |count: u64| host::split(count, *host_work, reduces, &|chunk| body.run(chunk, unchecked));
        program.nest.totals(&if plan.is_idle() { Vec::new() } else { split(*host_iterations) })
    }
}
