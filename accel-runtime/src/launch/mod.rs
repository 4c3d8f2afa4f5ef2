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
use crate::host::{Flavour, HostBody, MIN_PARALLEL_ACCESSES, Partials};
use crate::insight::{self, Activity};
use crate::plans::{Course, Plans, Typing};
use crate::settings::{self, Fusion, Target};
use crate::{device, stats};

/// A shorter innermost loop runs quicker with narrow vectors.
const MIN_WIDE_ROW: u64 = 32;
const WIDE_BORROWS: &str = "it borrows a whole element or slice of which another iteration writes a part; index the array \
    in the nest itself, and pass on only the fields or the range that are needed";

/// One run of a nest, with its inputs in the order of its source.
pub(crate) struct Launch<'a, 'b> {
    pub(crate) nest: &'static Nest,
    typing: &'a Typing<'a>,
    signature: &'a mut Signature,
    /// How many of the signature's words are those of the inputs.
    input_words: usize,
    borrowed: &'a mut [BorrowedArray<'b>],
    leaves: Leaves<'b>,
    wordings: Option<Wordings<'b>>,
    inputs: &'a mut Inputs,
}

/// The accumulators of a launch.
#[derive(Default)]
pub(crate) struct Totals {
    pub(crate) words: Vec<u64>,
    /// The nest that says what the words are, if there are any.
    pub(crate) program: Option<Arc<Program>>,
}

impl Totals {
    #[inline]
    fn new(words: Vec<u64>, program: &Arc<Program>) -> Totals {
        Totals { program: (!words.is_empty()).then(|| program.clone()), words }
    }
}

impl<'a, 'b> Launch<'a, 'b> {
    #[inline]
    pub(crate) fn new(
        nest: &'static Nest,
        typing: &'a Typing<'a>,
        signature: &'a mut Signature,
        borrowed: &'a mut [BorrowedArray<'b>],
        wordings: Option<Wordings<'b>>,
        inputs: &'a mut Inputs,
    ) -> Self {
        let input_words = signature.words.len();
        Launch { nest, typing, input_words, signature, borrowed, leaves: None, wordings, inputs }
    }

    /// The arrays or leaves that the nest uses, once the launch's [`course`](Self::course) is known.
    fn arrays(&self) -> &[BorrowedArray<'b>] {
        self.leaves.as_deref().unwrap_or(self.borrowed)
    }

    /// Finds or makes the plan, unless the launch is so small that it `may_skip_plan`.
    fn course(&mut self, capacity: Option<&Capacity>, may_skip_plan: bool) -> Result<Course, Refusal> {
        let mut cache = self.nest.cache.lock();
        self.signature.words.truncate(self.input_words);
        let plans = cache.plans(self.nest.source, self.typing, self.signature).map_err(Refusal::clone)?;
        array::select(plans, self.borrowed, self.signature, &mut self.leaves);
        plans.course(Some(self.nest.name), &self.signature.words, self.arrays(), capacity.copied(), may_skip_plan)
    }

    /// Whether the references that the host's copy of the body forms keep clear of what other iterations use.
    #[inline(never)]
    fn has_separate_borrows(&self) -> bool {
        let (mut cache, mut signature, mut borrowed) =
            (self.nest.cache.lock(), self.signature.clone(), self.borrowed.to_vec());
        signature.words.truncate(self.input_words);
        let plans = cache.plans(self.nest.source, self.typing, &signature);
        let Ok(Plans { borrows: Some(Ok(plans)), .. }) = plans else { return false };
        let mut leaves = None;
        array::select(plans, &mut borrowed, &mut signature, &mut leaves);
        let arrays = leaves.as_deref().unwrap_or(&borrowed);
        let Some(prepared) = plans.prepared(&signature.words, arrays, None) else { return false };
        drop(cache);
        prepared.plan.premises.iter().all(|premise| premises::holds_on_host(premise, &prepared, arrays))
    }

    /// Runs the launch, and returns the totals of its reductions. With `None`, the arrays are current on the host, and
    /// the caller must run the original code. A `serial` block has no `body`.
    #[track_caller]
    pub(crate) fn run(&mut self, body: Option<&dyn HostBody>, may_offload: bool) -> Option<Totals> {
        let (target, fusion) = match settings::current() {
            Ok(settings) => settings,
            Err(error) => panic!("{error}"),
        };
        if may_offload && (target == Target::Gpu || target == Target::Auto && !device::is_absent()) {
            return self.try_device(body, target, fusion);
        }
        if target == Target::Serial {
            return self.off_device(&Ok(Course::Original), body, fusion, !may_offload);
        }
        // The reports take their figures from the plan.
        let may_skip_plan = insight::switches().is_none() && !self.may_join_queue(fusion);
        let mut course = self.course(None, may_skip_plan);
        self.check_premises(&mut course, None);
        self.off_device(&course, body, fusion, !may_offload)
    }

    /// The rest of [`run`](Self::run), if the launch may go to a device.
    #[inline(never)]
    #[track_caller]
    fn try_device(&mut self, body: Option<&dyn HostBody>, target: Target, fusion: Fusion) -> Option<Totals> {
        let (nest, capacity) = (self.nest, device::capacity());
        let known = capacity.as_ref().ok();
        let mut course = self.course(known, false);
        self.check_premises(&mut course, known);
        match &course {
            Ok(Course::Planned(prepared)) => match capacity.and_then(|_| self.on_device(prepared, body, fusion)) {
                Ok(answer) => return Some(Totals::new(self.tell(answer), &prepared.program)),
                Err(error) if target == Target::Gpu => {
                    panic!("the nest at {} cannot run on the GPU: {error}", nest.name.location)
                }
                Err(error) if matches!(error.kind(), ErrorKind::NoDriver | ErrorKind::NoDevice) => {
                    settings::warn_if_gpu_was_expected(&error);
                    device::note_absence();
                }
                Err(error) => nest.warn(format_args!("runs on the host: {error}")),
            },
            Err(Refusal::Unsupported(what)) if target == Target::Gpu => {
                panic!("the nest at {} cannot run on the GPU: {what}", nest.name.location)
            }
            _ => {}
        }
        self.off_device(&course, body, fusion, false)
    }

    /// Readies the arrays for the original code, and says why that runs.
    #[track_caller]
    pub(crate) fn decline(&mut self, why: &str) {
        self.off_device(&Err(Refusal::Unsupported(why.to_owned())), None, Fusion::Never, false);
    }

    /// The rest of [`run`](Self::run), once no device has taken the launch. `is_by_clause` says that its `if` is false.
    #[track_caller]
    fn off_device(
        &mut self,
        course: &Result<Course, Refusal>,
        body: Option<&dyn HostBody>,
        fusion: Fusion,
        is_by_clause: bool,
    ) -> Option<Totals> {
        let nest = self.nest;
        stats::HOST_NESTS.add(1);
        insight::note_host_nest(nest.name, is_by_clause);
        if let (Ok(Course::Planned(prepared)), Some(body)) = (course, body)
            && self.defer(prepared, body, fusion)
        {
            return Some(Totals::default());
        }
        // A closure would hide the caller's line.
        for array in self.borrowed.iter() {
            array.bring_home();
        }
        let (course, body) = (course.as_ref().inspect_err(|refusal| nest.explain(refusal, self.arrays())).ok()?, body?);
        let (program, partials) = match course {
            Course::Original => return None,
            Course::Planned(prepared) if cfg!(debug_assertions) && prepared.program.nest.may_overflow_needlessly() => {
                return None;
            }
            Course::OneChunk(program, iterations) => {
                (program, &body.run(0..*iterations, Flavour::Checked, Partials::new(&program.nest.accumulators, &[])))
            }
            Course::Planned(prepared) => {
                let describe = || Activity::HostNest(nest.name, prepared.bytes_used());
                let run = |body: &dyn HostBody| Activity::on_host(describe, || self.on_host(prepared, body));
                (&prepared.program, &self.in_order(prepared, body, run))
            }
        };
        Some(Totals::new(program.nest.totals(partials), program))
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

    #[inline]
    fn flavour(&self, prepared: &Prepared) -> Flavour {
        let is_checked = prepared.may_fail_on_host() || prepared.host_shuns_vectors;
        if is_checked || !self.borrowed.iter().all(BorrowedArray::has_adjacent_columns) {
            return Flavour::Checked;
        }
        match prepared.plan.innermost_count(&prepared.program) {
            Some(..MIN_WIDE_ROW) => Flavour::Narrow,
            _ => Flavour::Wide,
        }
    }

    /// Runs the launch on all cores, and returns each chunk's partial results. The arrays must be current on the host.
    #[inline]
    fn on_host(&self, prepared: &Prepared, body: &dyn HostBody) -> Vec<u64> {
        let (Prepared { program, plan, host_work, host_iterations, .. }, flavour) = (prepared, self.flavour(prepared));
        let run = |chunk, copies: &_| body.run(chunk, flavour, Partials::new(&program.nest.accumulators, copies));
        if plan.is_idle() {
            return Vec::new();
        }
        // With running totals, the user's code cannot count without also storing.
        if *host_work >= MIN_PARALLEL_ACCESSES && !program.has_running_totals() && self.may_share_out(program) {
            return self.split(prepared, &run);
        }
        run(0..*host_iterations, &[])
    }

    /// Whether several threads may run the host's copy of the body. If not, it warns.
    fn may_share_out(&self, program: &Program) -> bool {
        let may = !program.nest.notes.has_wide_borrows || self.has_separate_borrows();
        if !may {
            self.nest.warn(format_args!("runs on one thread of the host: {WIDE_BORROWS}"));
        }
        may
    }
}
