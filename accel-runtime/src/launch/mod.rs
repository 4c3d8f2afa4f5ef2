//! Decides where each launch runs, and runs it there: on the device, on all cores, or as the original loop.
//!
//! It is the only layer that knows both paths. It sees words and layouts, and knows nothing about the user's types.

mod array;
mod bins;
mod compare;
mod deferral;
mod nest;
mod premises;
mod reports;
mod traversal;

use std::sync::Arc;

use accel_compiler::analysis::Program;
use accel_compiler::pipeline::Prepared;
use accel_compiler::refusal::Refusal;
use accel_compiler::schedule::Capacity;
use accel_compiler::source::Signature;
pub(crate) use array::BorrowedArray;
pub use compare::Rehearsal;
pub(crate) use deferral::Inputs;
pub use nest::Nest;
pub(crate) use nest::out_of_range;
pub(crate) use reports::Wordings;
use smallvec::SmallVec;

use self::array::Leaves;
use crate::coherence::LentArray;
use crate::error::{Error, ErrorKind};
use crate::gpu::{Answer, DeviceLaunch};
use crate::host::{HostBody, MIN_PARALLEL_ACCESSES, Partials};
use crate::insight::{self, Activity};
use crate::plans::{Course, Plans, Typing};
use crate::settings::{self, Fusion, Target};
use crate::{device, stats};

const WIDE_BORROWS: &str = "it borrows a whole element or slice of which another iteration writes a part; index the array \
    in the nest itself, and pass on only the fields or the range that are needed";

/// One run of a nest, with its inputs in the order of its source.
pub(crate) struct Launch<'a> {
    pub(crate) nest: &'static Nest,
    typing: Typing<'a>,
    signature: &'a mut Signature,
    /// How many of the signature's words are those of the inputs.
    input_words: usize,
    borrowed: Vec<BorrowedArray<'a>>,
    leaves: Leaves<'a>,
    wordings: Option<Wordings<'a>>,
    pub(crate) inputs: Inputs,
}

/// The accumulators of a launch, and the nest that says what they are.
pub(crate) type Totals = (Vec<u64>, Arc<Program>);

impl<'a> Launch<'a> {
    #[inline]
    pub(crate) fn new(
        nest: &'static Nest,
        typing: Typing<'a>,
        signature: &'a mut Signature,
        borrowed: Vec<BorrowedArray<'a>>,
        wordings: Option<Wordings<'a>>,
    ) -> Self {
        let input_words = signature.words.len();
        Launch { nest, typing, input_words, signature, borrowed, leaves: None, wordings, inputs: Inputs::IN_PLACE }
    }

    /// The arrays or leaves that the nest uses, once the launch's [`course`](Self::course) is known.
    fn arrays(&self) -> &[BorrowedArray<'a>] {
        self.leaves.as_deref().unwrap_or(&self.borrowed)
    }

    /// Finds or makes the plan, unless the launch is so small that it `may_skip_plan`.
    fn course(&mut self, capacity: Option<Capacity>, may_skip_plan: bool) -> Result<Course, Refusal> {
        let mut cache = self.nest.cache.lock();
        self.signature.words.truncate(self.input_words);
        let plans = cache.plans(self.nest.source, self.typing, self.signature)?;
        self.leaves = array::select(plans, &mut self.borrowed, self.signature);
        plans.course(Some(self.nest.name), &self.signature.words, self.arrays(), capacity, may_skip_plan)
    }

    /// Whether the references that the host's copy of the body forms keep clear of what other iterations use.
    fn has_separate_borrows(&self) -> bool {
        let (mut cache, mut signature, mut borrowed) =
            (self.nest.cache.lock(), self.signature.clone(), self.borrowed.clone());
        signature.words.truncate(self.input_words);
        let plans = cache.plans(self.nest.source, self.typing, &signature);
        let Ok(Plans { borrows: Some(Ok(plans)), .. }) = plans else { return false };
        let leaves = array::select(plans, &mut borrowed, &mut signature);
        let arrays = leaves.as_deref().unwrap_or(&borrowed);
        let Some(prepared) = plans.prepared(&signature.words, arrays, None) else { return false };
        drop(cache);
        prepared.plan.premises.iter().all(|premise| premises::holds_on_host(premise, &prepared, arrays))
    }

    /// Runs the launch, and returns the totals of its reductions. With `None`, the arrays are current on the host, and
    /// the caller must run the original code. A `serial` block has no `body`.
    #[track_caller]
    pub(crate) fn run(&mut self, body: Option<&dyn HostBody>, may_offload: bool) -> Option<Totals> {
        let nest = self.nest;
        let (target, fusion) = match settings::current() {
            Ok(settings) => settings,
            Err(error) => panic!("{error}"),
        };
        let tries_gpu = may_offload && (target == Target::Gpu || target == Target::Auto && !device::is_absent());
        let capacity = tries_gpu.then(device::capacity);
        // The reports take their figures from the plan.
        let may_skip_plan = !tries_gpu && insight::switches().is_none() && !self.may_join_queue(fusion);
        let known = capacity.as_ref().and_then(|capacity| capacity.as_ref().ok().copied());
        let course = (target != Target::Serial).then(|| self.course(known, may_skip_plan));
        let course = course.map(|course| self.checked(course?, known));
        match &course {
            Some(Ok(Course::Planned(prepared))) if let Some(capacity) = capacity => {
                match capacity.and_then(|_| self.on_device(prepared, body, fusion)) {
                    Ok(answer) => return Some((self.tell(answer), prepared.program.clone())),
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
        self.off_device(course, body, fusion, !may_offload)
    }

    /// Readies the arrays for the original code, and says why that runs.
    #[track_caller]
    pub(crate) fn decline(&mut self, why: &str) {
        self.off_device(Some(Err(Refusal::Unsupported(why.to_owned()))), None, Fusion::Never, false);
    }

    /// The rest of [`run`](Self::run), once no device has taken the launch. `is_by_clause` says that its `if` is false.
    #[track_caller]
    #[inline]
    fn off_device(
        &mut self,
        course: Option<Result<Course, Refusal>>,
        body: Option<&dyn HostBody>,
        fusion: Fusion,
        is_by_clause: bool,
    ) -> Option<Totals> {
        let nest = self.nest;
        stats::HOST_NESTS.add(1);
        insight::note_host_nest(nest.name, is_by_clause);
        if let (Some(Ok(Course::Planned(prepared))), Some(body)) = (&course, body)
            && self.defer(prepared, body, fusion)
        {
            return Some((Vec::new(), prepared.program.clone()));
        }
        // A closure would hide the caller's line.
        for array in &self.borrowed {
            array.bring_home();
        }
        let (course, body) = (course?.inspect_err(|refusal| nest.explain(refusal, self.arrays())).ok()?, body?);
        Some(match course {
            Course::Original => return None,
            Course::Planned(prepared) if cfg!(debug_assertions) && prepared.program.nest.may_overflow_needlessly() => {
                return None;
            }
            Course::OneChunk(program, iterations) => {
                let partials = Partials::new(&program.nest.accumulators, &[]);
                (program.nest.totals(&body.run(0..iterations, false, partials)), program)
            }
            Course::Planned(prepared) => {
                let describe = || Activity::HostNest(nest.name, prepared.bytes_used());
                let run = |body: &dyn HostBody| Activity::on_host(describe, || self.on_host(&prepared, body));
                (self.in_order(&prepared, body, run), prepared.program.clone())
            }
        })
    }

    /// Makes all the launch's arrays current on the host.
    pub(crate) fn make_current(&self) {
        self.borrowed.iter().for_each(BorrowedArray::make_current);
    }

    fn on_device(
        &self,
        prepared: &Arc<Prepared>,
        body: Option<&dyn HostBody>,
        fusion: Fusion,
    ) -> Result<Answer, Error> {
        let submit = || self.submit(prepared, fusion);
        match body.filter(|_| compare::is_on()) {
            Some(body) => self.compared(prepared, submit, || self.quietly(prepared, body)),
            None => submit(),
        }
    }

    /// Prepares the arrays for this thread's device, and hands the launch to it.
    fn submit(&self, prepared: &Arc<Prepared>, fusion: Fusion) -> Result<Answer, Error> {
        let (Launch { nest, signature, .. }, arrays) = (self, self.arrays());
        let scalars = prepared.program.nest.gather_scalars(&signature.words, |array| arrays[array.0].layout.shape());
        let (number, mut lent) = (settings::device_number()?, SmallVec::<[LentArray; 8]>::new());
        arrays.iter().for_each(|array| lent.push(array.prepare_for(number)));
        let launch = &DeviceLaunch { name: nest.name, prepared, scalars: &scalars, fusion, stand_in: None };
        device::open_and(lent.iter().map(|array| array.id.owner), |device| device.submit(launch, &lent, nest.embedded))
            .inspect(|_| stats::DEVICE_NESTS.add(1))
    }

    /// Whether [`HostBody::run`] may run this launch `unchecked`.
    fn is_unchecked(&self, Prepared { program, plan, host_shuns_vectors, .. }: &Prepared) -> bool {
        let is_checked = !plan.checks.is_empty() || program.nest.notes.has_hidden_indices || *host_shuns_vectors;
        !is_checked && self.borrowed.iter().all(BorrowedArray::has_adjacent_columns)
    }

    /// Runs the launch on all cores, and returns the totals. The arrays must be current on the host.
    fn on_host(&self, prepared: &Prepared, body: &dyn HostBody) -> Vec<u64> {
        let Prepared { program, plan, host_work, host_iterations, .. } = prepared;
        let (notes, accumulators) = (&program.nest.notes, &program.nest.accumulators);
        let unchecked = self.is_unchecked(prepared);
        let run = |chunk| body.run(chunk, unchecked, Partials::new(accumulators, &[]));
        let split = |count: u64| {
            // With running totals, the user's code cannot count without also storing.
            if *host_work < MIN_PARALLEL_ACCESSES || program.has_running_totals() {
                return run(0..count);
            }
            if !notes.has_wide_borrows || self.has_separate_borrows() {
                return self
                    .split(prepared, &|chunk, copies| body.run(chunk, unchecked, Partials::new(accumulators, copies)));
            }
            self.nest.warn(format_args!("runs on one thread of the host: {WIDE_BORROWS}"));
            run(0..count)
        };
        program.nest.totals(&if plan.is_idle() { Vec::new() } else { split(*host_iterations) })
    }
}
