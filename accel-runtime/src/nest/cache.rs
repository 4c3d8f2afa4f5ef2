//! Remembers a nest's analyses, its kernels and its latest plans, so that a repeated launch plans nothing.

use std::collections::VecDeque;
use std::sync::Arc;

use accel_compiler::analysis::Program;
use accel_compiler::expand::{Expansion, baked_words, expand};
use accel_compiler::explain::explain;
use accel_compiler::fuse::Stage;
use accel_compiler::kernel::{Kernel, Launcher, Variant};
use accel_compiler::launch::{Plan, Refusal};
use accel_compiler::section::Section;
use accel_compiler::source::{Signature, Source, Tree};

use super::Nest;
use super::arguments::Erased;
use crate::arrays::Layout;
use crate::insight::{self, NestName};

/// Enough for the levels of a multigrid solver.
const MAX_PLANS: usize = 16;

/// All that a launch needs but its addresses and its other scalars.
pub(crate) struct Prepared {
    pub(crate) program: Arc<Program>,
    pub(crate) plan: Plan,
    /// Absent if the launch has no effect.
    pub(crate) kernel: Option<Arc<Kernel>>,
    /// Absent too if the grid would be too large.
    pub(crate) launcher: Option<Launcher>,
    pub(crate) stage: Option<Stage>,
}

impl Prepared {
    /// The bytes of arrays that the launch reads and writes.
    pub(crate) fn bytes_used(&self) -> u64 {
        let arrays = self.program.nest.arrays.iter().zip(&self.plan.footprints);
        let bytes = arrays.map(|(array, footprint)| {
            let cells: usize = footprint.needed.iter().chain(&footprint.written).map(Section::len).sum();
            (cells * array.parts * array.element.bytes()) as u64
        });
        bytes.sum()
    }

    fn explain(&self, name: NestName) -> String {
        let Some(kernel) = &self.kernel else { return format!("{name} has nothing to do") };
        format!("{name}\n  {}", explain(&self.program, &self.plan, kernel, self.stage.is_some()).join("\n  "))
    }
}

/// The nest at one signature.
struct Instance {
    program: Arc<Program>,
    planned_words: Vec<usize>,
    kernels: Vec<Arc<Kernel>>,
    /// The newest first.
    plans: VecDeque<(Key, Arc<Prepared>)>,
}

/// What a plan depends on. Of the layouts, only the shapes and the inner axes count.
struct Key {
    words: Vec<u64>,
    layouts: Vec<Layout>,
}

struct Entry {
    signature: Signature,
    /// The only words of the signature that count.
    baked: Vec<(usize, u64)>,
    instance: Result<Instance, Refusal>,
}

pub(super) struct Cache(Vec<Entry>);

impl Cache {
    pub(super) const fn new() -> Cache {
        Cache(Vec::new())
    }

    pub(super) fn prepare(
        &mut self,
        nest: &Nest,
        signature: &Signature,
        arrays: &[Erased],
    ) -> Result<Arc<Prepared>, Refusal> {
        let serves = |Entry { signature: known, baked, .. }: &Entry| {
            known.inputs == signature.inputs
                && known.holes == signature.holes
                && baked.iter().all(|(word, bits)| signature.words[*word] == *bits)
        };
        let position = self.0.iter().position(serves).unwrap_or_else(|| {
            let source = Source::read(&mut { nest.source }).expect("the macro writes what the compiler reads");
            let (baked, instance) = (baked_words(&source, signature), expand(&source, signature).map(Instance::new));
            self.0.push(Entry { signature: signature.clone(), baked, instance });
            self.0.len() - 1
        });
        let instance = self.0[position].instance.as_mut().map_err(|refusal| refusal.clone())?;
        instance.prepare(nest.name, &signature.words, arrays)
    }
}

impl Instance {
    fn new(expansion: Expansion) -> Instance {
        let program = Program::new(expansion.nest);
        Instance { planned_words: program.planned_words(), program, kernels: Vec::new(), plans: VecDeque::new() }
    }

    fn prepare(&mut self, name: NestName, words: &[u64], arrays: &[Erased]) -> Result<Arc<Prepared>, Refusal> {
        let layouts = || arrays.iter().map(|array| &array.layout);
        let serves = |key: &Key| {
            self.planned_words.iter().map(|word| &words[*word]).eq(&key.words)
                && layouts()
                    .zip(&key.layouts)
                    .all(|(a, b)| a.has_axes_of(b) || (a.extents == b.extents && a.inner_axis() == b.inner_axis()))
        };
        if let Some((_, prepared)) = self.plans.iter().find(|(key, _)| serves(key)) {
            return Ok(prepared.clone());
        }

        let key = Key {
            words: self.planned_words.iter().map(|word| words[*word]).collect(),
            layouts: layouts().copied().collect(),
        };
        let inner_axes: Vec<usize> = layouts().map(Layout::inner_axis).collect();
        let shapes: Vec<&[usize]> = arrays.iter().map(|array| array.layout.shape()).collect();
        let plan =
            Plan::new(&self.program, &self.program.nest.gather_scalars(words, |array| shapes[array.0]), &shapes)?;
        let stage = Stage::new(&self.program, &plan, &shapes, &inner_axes);
        let kernel = (!plan.levels.is_empty()).then(|| self.kernel(Variant::new(&plan, inner_axes)));
        let launcher = kernel.as_ref().and_then(|kernel| Launcher::new(kernel, &plan));
        let prepared = Arc::new(Prepared { program: self.program.clone(), plan, kernel, launcher, stage });
        insight::inform(|| prepared.explain(name));
        self.plans.truncate(MAX_PLANS - 1);
        self.plans.push_front((key, prepared.clone()));
        Ok(prepared)
    }

    fn kernel(&mut self, variant: Variant) -> Arc<Kernel> {
        self.kernels.iter().find(|kernel| *kernel.variant() == variant).cloned().unwrap_or_else(|| {
            let kernel = Arc::new(Kernel::new(self.program.clone(), variant));
            insight::dump(|| (kernel.entry(), self.program.nest.to_string(), kernel.ptx()));
            self.kernels.push(kernel.clone());
            kernel
        })
    }
}
