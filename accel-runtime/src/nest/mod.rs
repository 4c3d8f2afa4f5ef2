//! What a `parallel` loop or a `serial` block expands to: decides where each launch runs, and runs it there.

pub(crate) mod arguments;
pub(crate) mod captures;
pub(crate) mod compared;
pub(crate) mod folds;
pub(crate) mod host;
pub mod items;
pub mod layers;
pub mod probe;
pub(crate) mod routines;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use accel_compiler::ir::Inst;
use accel_compiler::kernel::Failure;
use accel_compiler::launch::Refusal;
use smallvec::SmallVec;

use self::arguments::{Arguments, Erased};
use self::folds::Totals;
use self::host::HostBody;
use crate::coherence::LentArray;
use crate::error::{Error, ErrorKind};
use crate::gpu::{Answer, DeviceLaunch};
use crate::insight::{self, Activity, NestName};
use crate::plans::{Cache, Course, Prepared};
use crate::process::fork::PerProcess;
use crate::settings::{self, Fusion, Target};
use crate::{device, stats, workers};

/// One directive in the source. The macro makes a `static` of it.
pub struct Nest {
    name: NestName,
    source: &'static str,
    /// PTX by the key of its kernel.
    embedded: &'static [(u64, &'static str)],
    cache: PerProcess<Cache>,
    warned: AtomicBool,
    /// Whether `ACC_COMPARE` has reported it.
    differed: AtomicBool,
}

/// What `unsafe(independent)` calls, so that a lint on `unsafe` sees the clause.
///
/// # Safety
/// No two iterations of the loop use one element, unless both only read it.
pub unsafe fn vouch() {}

/// Calls a closure. The borrow checker takes cubic time in the size of a function, but checks a closure apart.
#[inline(always)]
pub fn apart(launch: impl FnOnce()) {
    launch();
}

impl Nest {
    /// Nothing is parsed or loaded before the first launch.
    pub const fn new(
        function: &'static str,
        location: &'static str,
        source: &'static str,
        embedded: &'static [(u64, &'static str)],
    ) -> Nest {
        let name = NestName { function, location };
        Nest {
            name,
            source,
            embedded,
            cache: PerProcess::new(),
            warned: AtomicBool::new(false),
            differed: AtomicBool::new(false),
        }
    }

    fn submit(&self, prepared: &Arc<Prepared>, arguments: &Arguments, fusion: Fusion) -> Result<Answer, Error> {
        let Arguments { signature, arrays, .. } = arguments;
        let scalars = prepared.program.nest.gather_scalars(&signature.words, |array| arrays[array.0].layout.shape());
        let (number, mut lent) = (settings::device_number()?, SmallVec::<[LentArray; 8]>::new());
        arrays.iter().for_each(|array| lent.push(array.lend_to(number)));
        let arrays = &lent;
        let launch = &DeviceLaunch { name: self.name, prepared, scalars: &scalars, fusion };
        device::open_and(arrays.iter().map(|array| array.owner), |device| device.submit(launch, arrays, self.embedded))
            .inspect(|_| stats::DEVICE_NESTS.add(1))
    }

    fn explain(&self, refusal: &Refusal, arrays: &[Erased]) {
        let why = match refusal {
            // The original loop says so itself.
            Refusal::Fails => return,
            Refusal::Unsupported(what) => what,
            Refusal::Shadowed(name) => &format!("`{name}` is not the routine of that name"),
            Refusal::Dependent(array) => {
                &format!("with these sizes, two iterations may use the same element of `{}`", arrays[array.0].name)
            }
            Refusal::Speculative => {
                "what follows the `&&` or `||` of its reduction may fail; if it cannot, write `&=` or `|=`"
            }
            Refusal::Uncountable => "it has 2^63 iterations or more",
        };
        self.warn(format_args!("runs serially on the host: {why}"));
    }

    fn warn(&self, message: std::fmt::Arguments) {
        if !self.warned.swap(true, Relaxed) {
            insight::say(format_args!("the nest at {} {message}", self.name.location));
        }
    }

    fn describe(&self, prepared: &Prepared, Failure { site, details }: &Failure, arrays: &[Erased]) -> String {
        let (nest, location) = (&prepared.program.nest, self.name.location);
        match nest.inst(*site) {
            Inst::Load(array, _) | Inst::Store(array, ..) => arrays[array.0].out_of_range(location, details),
            Inst::Require(_, reported) if reported.is_empty() => {
                format!("{} in the nest at {location}", nest.origins[site].name)
            }
            Inst::Require(..) => {
                out_of_range(location, &nest.origins[site].name, &details[..1], &[details[1] as usize])
            }
            _ if details[0] == 0 => format!("attempt to divide by zero in the nest at {location}"),
            _ => format!("attempt to divide with overflow in the nest at {location}"),
        }
    }
}

impl Arguments<'_> {
    /// Runs a parallel loop. If it returns `None`, the arrays are current on the host, and the caller must
    /// run the original code.
    ///
    /// # Safety
    /// The arguments are those that the source describes, and `body` does what the source says.
    #[track_caller]
    pub unsafe fn run(self, body: &dyn HostBody, may_offload: bool) -> Option<Totals> {
        self.launch(Some(body), may_offload)
    }

    fn course(&self, may_skip_plan: bool) -> Result<Course, Refusal> {
        let Arguments { nest, signature, arrays } = self;
        nest.cache.lock().plans(nest.source, signature)?.course(nest.name, &signature.words, arrays, may_skip_plan)
    }

    #[track_caller]
    fn launch(&self, body: Option<&dyn HostBody>, may_offload: bool) -> Option<Totals> {
        let Arguments { nest, arrays, .. } = self;
        let (target, fusion) = match settings::current() {
            Ok(settings) => settings,
            Err(error) => panic!("{error}"),
        };
        let tries_gpu = may_offload && (target == Target::Gpu || target == Target::Auto && !device::is_absent());
        // The reports take their figures from the plan.
        let course = (target != Target::Serial).then(|| self.course(!tries_gpu && insight::switches().is_none()));
        match &course {
            Some(Ok(Course::Planned(prepared))) if tries_gpu => match self.on_device(prepared, body, fusion) {
                Ok(Ok(totals)) => return Some(Totals(totals.into_iter())),
                Ok(Err(failure)) => panic!("{}", nest.describe(prepared, &failure, arrays)),
                Err(error) if target == Target::Gpu => {
                    panic!("the nest at {} cannot run on the GPU: {error}", nest.name.location)
                }
                Err(error) if matches!(error.kind(), ErrorKind::NoDriver | ErrorKind::NoDevice) => {
                    settings::warn_if_gpu_was_expected(&error);
                    device::note_absence();
                }
                Err(error) => nest.warn(format_args!("runs on the host: {error}")),
            },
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
        Some(Totals(totals.into_iter()))
    }

    fn on_device(
        &self,
        prepared: &Arc<Prepared>,
        body: Option<&dyn HostBody>,
        fusion: Fusion,
    ) -> Result<Answer, Error> {
        let submit = || self.nest.submit(prepared, self, fusion);
        match body.filter(|_| compared::is_on()) {
            Some(body) => self.compared(prepared, submit, || self.on_host(prepared, body)),
            None => submit(),
        }
    }

    /// Returns the totals. The arrays must be current on the host.
    fn on_host(&self, Prepared { program, plan, host_work, .. }: &Prepared, body: &dyn HostBody) -> Vec<u64> {
        let unchecked = plan.checks.is_empty() && self.arrays.iter().all(Erased::has_adjacent_columns);
        let reduces = !program.nest.accumulators.is_empty();
        let split = |count: u64| workers::split(count, *host_work, reduces, &|chunk| body.run(chunk, unchecked));
        program.nest.totals(&plan.levels.first().map_or(Vec::new(), |outermost| split(outermost.count)))
    }
}

fn out_of_range(location: &str, array: &str, index: &[impl std::fmt::Debug], shape: &[usize]) -> String {
    format!(
        "index out of bounds in the nest at {location}: `{array}` has the shape {shape:?}, but the index is {index:?}"
    )
}
