//! The one list of the compiler's stages. The macro and the runtime both go through it.
//!
//! | Once | Function | Stages |
//! |---|---|---|
//! | The types are known or guessed | [`analyse`], [`sketch`] | Expand, simplify loops, prune, analyse |
//! | The sizes are known | [`prepare`] | Plan, rewrite, schedule |
//! | A device wants the code | [`Compile`] | Write the kernel IR, print PTX |

use std::fmt::Display;
use std::sync::{Arc, OnceLock};

use crate::analysis::Program;
use crate::decline::Decline;
use crate::forms::{Chosen, Written};
use crate::ir::{ArrayId, Nest, Stmt};
use crate::kernel_ir::Function;
use crate::plan::{Bands, Estimator, Plan, Premise};
use crate::refusal::Refusal;
use crate::schedule::fused::Stage;
use crate::schedule::{Axes, Capacity, Kernel, Launcher, Schedule, StandIn, Variant, fits_device};
use crate::section::Section;
use crate::source::{Hints, Signature, Source, guess};
use crate::{expand, ptx, rewrite};

/// Whether each stage's result is verified, and a panic in [`sketch`] is passed on. True in accel's own tests.
pub const VERIFIES: bool = cfg!(any(test, feature = "verify"));

type Simplification = fn(&Nest) -> Option<Nest>;

/// The rewrites that respell a nest's loops in the ways that the analysis follows best, each with its stage's name.
const SIMPLIFICATIONS: [(&str, Simplification); 3] = [
    ("counting", rewrite::count_whiles),
    ("branching", rewrite::branch_skips),
    ("induction", rewrite::solve_inductions),
];

/// Expands and analyses a source at its true types.
pub fn analyse(source: &Source, signature: &Signature) -> Result<Arc<Program>, Refusal> {
    let program = expand::expand(source, signature).and_then(analyse_nest)?;
    match program.feedback() {
        Some(feedback) => Err(Refusal::Unsupported(feedback.reason.clone())),
        None => Ok(program),
    }
}

/// Like `analyse`, but with an access for all that the host path's references cover. The plans of that program say
/// whether the host path can use all cores.
pub fn analyse_borrows(source: &Source, signature: &Signature) -> Result<Arc<Program>, Refusal> {
    expand::expand_borrows(source, signature).and_then(analyse_nest)
}

/// A nest that fails a check unless a [`Premise`] about one of a program's arrays holds.
pub fn inspection(program: &Program, array: ArrayId) -> Arc<Program> {
    analyse_form("inspection", Premise::inspection(&program.nest, array))
}

fn analyse_nest(mut nest: Nest) -> Result<Arc<Program>, Refusal> {
    if !matches!(nest.body.last(), Some(Stmt::For(_))) {
        return Err(Refusal::Unsupported("its header is not understood".to_owned()));
    }
    verify("expansion", &nest, Nest::verify);
    for (stage, simplify) in SIMPLIFICATIONS {
        if let Some(simpler) = simplify(&nest) {
            verify(stage, &simpler, Nest::verify);
            nest = simpler;
            // Once the unused reads of a counter are gone, the next pruning takes its last assignment too.
            nest.prune();
        }
    }
    nest.prune();
    verify("pruning", &nest, Nest::verify);
    let program = Program::new(nest);
    program.splits().skip(1).for_each(|split| verify("splitting", &split.nest, Nest::verify));
    Ok(program)
}

/// A nest under one guess at its types.
pub struct Sketch {
    /// The analysed nest. It may lack what the guess does not cover, such as routines.
    pub program: Arc<Program>,
    /// Whether the program lacks nothing.
    is_complete: bool,
}

/// Sketches a source at each of its likely types. There may be no sketch.
pub fn sketch(source: &Source, hints: &Hints) -> Vec<Sketch> {
    let at_types = |signature: Signature| {
        let (nest, is_complete) = expand::sketch(source, &signature).ok()?;
        let program = analyse_nest(nest).ok().filter(|program| fits_device(&program.nest).is_ok())?;
        Some(Sketch { program, is_complete })
    };
    let all = || guess(source, hints).into_iter().filter_map(at_types).collect();
    // The stages may assume what rustc has not checked yet, and rustc has the better message for that.
    if VERIFIES { all() } else { std::panic::catch_unwind(all).unwrap_or_default() }
}

impl Sketch {
    /// The kernel that launches on arrays in standard layout will most likely need.
    pub fn kernel(self) -> Option<Kernel> {
        let program = self.program.splits().find(|split| split.is_affine()).unwrap_or(&self.program);
        self.is_complete.then(|| Variant::likely(program))?.map(|variant| Kernel::new(program.clone(), variant))
    }
}

/// All that a launch needs but its addresses, and the scalars that its plan does not depend on.
pub struct Prepared {
    /// The nest that is launched.
    pub program: Arc<Program>,
    /// What the launch does.
    pub plan: Plan,
    /// The work by which the host splits the launch.
    /// It is at most the estimator's, so that a launch is split alike with a plan and without.
    pub host_work: u64,
    /// The iterations of the outermost loop as it is written, which the host shares out.
    pub host_iterations: u64,
    /// Whether the host's copy must stay as scalar as the plain loop. The LLVM of Rust 1.95 gets a division by a
    /// variable wrong when it vectorises that under a mask.
    pub host_shuns_vectors: bool,
    /// How the device runs the launch by itself, or why it cannot. An [idle](Plan::is_idle) launch has no kernel.
    pub alone: Result<(Arc<Kernel>, Launcher), Decline>,
    /// If the launch runs in parts, the kernels of all but the last. None of those reduces or has a check.
    pub earlier: Vec<(Arc<Kernel>, Launcher)>,
    /// How the device runs the launch as a stage of a pass, or why it cannot.
    pub stage: Result<Stage, Decline>,
    /// The form and the schedule that were chosen for each kernel.
    pub(crate) choices: Vec<Chosen>,
    /// What each iteration touches, once the host has asked.
    bands: OnceLock<Result<Bands, Decline>>,
}

impl Prepared {
    /// Whether the host's copy of the body has an index or a check that the plan has not proved to pass.
    #[inline]
    pub fn may_fail_on_host(&self) -> bool {
        !self.plan.checks.is_empty() || self.program.nest.notes.has_hidden_indices
    }

    /// The kernels that run the launch outside a pass, in order.
    pub fn kernels(&self) -> impl Iterator<Item = &Arc<Kernel>> {
        self.earlier.iter().chain(&self.alone).map(|(kernel, _)| kernel)
    }

    /// A kernel that compiles sooner than the launch's own, and has the same results.
    pub fn stand_in(&self, capacity: Capacity) -> Option<StandIn> {
        StandIn::new(&self.program, &self.plan, self.kernels().last()?, capacity)
    }

    /// A kernel that runs the checks of a launch again, stores nothing, and logs the failure that comes first in the
    /// serial order. There is none if the launch's own kernel logs that, or if the user has not written the nest.
    pub fn replay(&self, capacity: Capacity) -> Option<(Kernel, Launcher)> {
        let own = &self.choices.last().filter(|_| !self.program.nest.notes.reports.positions.is_empty())?.variant;
        let kernel = Kernel::new(self.program.clone(), own.replay(&self.program, &self.plan)?);
        Launcher::new(&kernel, &self.plan, capacity).ok().map(|launcher| (kernel, launcher))
    }

    /// What each outer iteration touches, worked out once. `words` and `shapes` come from a launch with this plan.
    pub fn bands(&self, words: &[u64], shapes: &[&[usize]]) -> Result<&Bands, &Decline> {
        self.bands.get_or_init(|| Bands::new(&self.program, &self.plan, words, shapes)).as_ref()
    }

    /// The bytes of arrays that the launch reads and writes.
    pub fn bytes_used(&self) -> u64 {
        let arrays = self.program.nest.arrays.iter().zip(&self.plan.footprints);
        let bytes = arrays.map(|(array, footprint)| {
            let cells: usize = footprint.needed.iter().chain(&footprint.written).map(Section::len).sum();
            (cells * array.parts * array.element.bytes()) as u64
        });
        bytes.sum()
    }
}

/// Plans a launch with the `words` of a signature, and schedules it for a device of some `capacity`.
///
/// `cached` gives the kernel of a variant. If it has none yet, it calls its second argument.
pub fn prepare(
    program: &Arc<Program>,
    estimator: &Estimator,
    words: &[u64],
    (shapes, axes): (&[&[usize]], &[Axes]),
    capacity: Capacity,
    mut cached: impl FnMut(&Variant, &dyn Fn() -> Kernel) -> Arc<Kernel>,
) -> Result<Prepared, Refusal> {
    let plan = Plan::new(program, &program.nest.gather_scalars(words, |array| shapes[array.0]), shapes)?;
    let host_work = estimator.estimate(words, |array| shapes[array.0]).map_or(plan.work, |it| it.work.min(plan.work));
    let host_iterations = plan.levels.first().map_or(0, |outermost| outermost.count);
    let fuses = |program: &Arc<Program>, plan: &Plan| {
        fits_device(&program.nest).is_ok() && Stage::new(program, plan, shapes, axes).is_ok()
    };
    let is_product = |program: &Program, plan: &Plan| {
        fits_device(&program.nest).is_ok()
            && !plan.is_idle()
            && Variant::new(program, plan, shapes, axes, capacity).0.is_product()
    };
    // A split removes divisions of the outermost variable, which matter only where an inner loop has them.
    let divides_inside = program.summary.loops.len() > 1 && program.may_divide_under_condition();
    let (program, plan) = plan.of_best_split(program, words, shapes, fuses, is_product);
    let host_shuns_vectors = divides_inside || program.may_divide_under_condition();
    let fits = if plan.is_idle() { Err(Decline::new("it has nothing to do")) } else { fits_device(&program.nest) };
    let stage = fits.clone().and_then(|()| Stage::new(program, &plan, shapes, axes));
    let written = Written { program, plan: &plan, words, shapes, axes, capacity, analyse: analyse_form };
    let mut choices = Vec::from_iter(fits.is_ok().then(|| written.choose()));
    if let Some(parts) = choices.first().and_then(|whole| written.parts(&whole.variant)) {
        choices = parts;
    }
    let mut schedule = |Chosen { rewritten, variant, .. }: &Chosen| {
        let (program, plan) = rewritten.as_ref().map_or((program, &plan), |(program, plan)| (program, plan));
        let kernel = cached(variant, &|| Kernel::new(program.clone(), variant.clone()));
        Launcher::new(&kernel, plan, capacity).map(|launcher| (kernel, launcher))
    };
    let mut earlier = Vec::new();
    let alone = fits.and_then(|()| {
        earlier = choices.iter().map(&mut schedule).collect::<Result<_, _>>()?;
        Ok(earlier.pop().expect("a launch that fits has a kernel"))
    });
    let (program, bands) = (program.clone(), OnceLock::new());
    Ok(Prepared {
        program,
        plan,
        host_work,
        host_iterations,
        host_shuns_vectors,
        alone,
        earlier,
        stage,
        choices,
        bands,
    })
}

fn analyse_form(stage: &str, nest: Nest) -> Arc<Program> {
    verify(stage, &nest, Nest::verify);
    Program::new(nest)
}

/// The last stages, which every schedule goes through.
pub trait Compile {
    /// The name of the kernel in the PTX.
    fn entry(&self) -> String;

    /// The schedule's input and its kernel IR, for people to read.
    fn ir(&self) -> String;

    /// A PTX module that holds the kernel.
    fn ptx(&self) -> String;
}

impl<S: Schedule> Compile for S {
    fn entry(&self) -> String {
        ptx::symbol(&self.name())
    }

    fn ir(&self) -> String {
        format!("{}\n{}", self.input(), function_of(self))
    }

    fn ptx(&self) -> String {
        ptx::module(&function_of(self))
    }
}

fn function_of(schedule: &impl Schedule) -> Function {
    let function = schedule.function();
    verify("scheduling", &function, Function::verify);
    function
}

fn verify<Ir: Display>(stage: &str, ir: &Ir, verifier: fn(&Ir) -> Result<(), String>) {
    if VERIFIES && let Err(fault) = verifier(ir) {
        panic!("after {stage}, {fault}:\n{ir}");
    }
}
