//! Runs a plain kernel while the driver compiles a launch's own, so that a first call does not wait for that.

use std::sync::Arc;
use std::time::Duration;

use accel_compiler::pipeline::Compile;
use accel_compiler::schedule::{Kernel, Launcher, StandIn};

use super::{Background, DeviceLaunch, Embedded, Gpu};
use crate::driver::Module;
use crate::error::Error;
use crate::settings::Fusion;
use crate::{insight, stats};

/// A stand-in that would run for longer than this loses more than a compilation takes.
const MAX_DURATION: Duration = Duration::from_millis(200);
/// A launch first waits for its own kernels, for this share of its stand-in's time. That is enough if the driver has
/// them in its cache, and keeps a loop from queueing slow launches faster than they run.
const PATIENCE: f64 = 0.2;

#[derive(Default)]
pub(super) struct Builds {
    running: Vec<Build>,
    /// After a failure, kernels load in the foreground, which makes room or reports the error.
    has_failed: bool,
}

/// The kernels of a launch that are compiling.
pub(super) struct Build {
    kernels: Vec<Arc<Kernel>>,
    modules: Background<Vec<Result<Module, Error>>>,
    /// Those that have served meanwhile. They stay loaded while they are here.
    stand_ins: Vec<Arc<Kernel>>,
}

impl Gpu {
    /// Loads a stand-in for a launch, and sees that its own kernels compile. With `None`, it is to run those.
    #[cold]
    pub(super) fn stand_in(
        &mut self,
        launch: &DeviceLaunch,
        embedded: Embedded,
    ) -> Result<Option<(Arc<Kernel>, Launcher)>, Error> {
        self.finish_builds(|build| build.modules.ends_within(Duration::ZERO));
        let missing = Vec::from_iter(launch.prepared.kernels().filter(|kernel| !self.modules.has(kernel)).cloned());
        let serves = |build: &Build| missing.iter().all(|own| build.kernels.iter().any(|it| Arc::ptr_eq(it, own)));
        let running = self.builds.running.iter().position(serves);
        let may_compile = running.is_some() || !self.builds.has_failed && Background::<()>::has_room();
        let may_stand_in = launch.fusion == Fusion::Auto && may_compile && !missing.is_empty();
        let stand_in = may_stand_in.then(|| launch.prepared.stand_in(self.context.capacity)).flatten();
        let Some(StandIn { kernel, launcher, duration }) = stand_in.filter(|it| it.duration <= MAX_DURATION) else {
            self.finish_builds(|build| !missing.is_empty() && serves(build));
            return Ok(None);
        };

        // The driver may compile one kernel at a time, so the stand-in goes first.
        let mut known = running.iter().flat_map(|build| &self.builds.running[*build].stand_ins);
        let kernel = known.find(|it| it.variant() == kernel.variant()).cloned().unwrap_or_else(|| Arc::new(kernel));
        self.load_kernel(&kernel, embedded)?;
        let Some(build) = running.or_else(|| self.start_build(&missing)) else { return Ok(None) };
        let Build { modules, stand_ins, .. } = &mut self.builds.running[build];
        if modules.ends_within(duration.mul_f64(PATIENCE)) {
            self.finish_builds(|build| serves(build));
            return Ok(None);
        }
        if !stand_ins.iter().any(|it| Arc::ptr_eq(it, &kernel)) {
            insight::inform(|| format!("{} runs a thread for each iteration while its kernel compiles", launch.name));
            stand_ins.push(kernel.clone());
        }
        Ok(Some((kernel, launcher)))
    }

    /// Returns the build's position, unless no thread can start.
    fn start_build(&mut self, kernels: &[Arc<Kernel>]) -> Option<usize> {
        let own = kernels.to_vec();
        let load = |kernel: &Arc<Kernel>| Module::load_in_background(&kernel.ptx(), &kernel.entry());
        let modules = Background::start(self.context, move || Some(own.iter().map(load).collect()))?;
        stats::KERNELS_COMPILED.add(kernels.len());
        self.builds.running.push(Build { kernels: kernels.to_vec(), modules, stand_ins: Vec::new() });
        Some(self.builds.running.len() - 1)
    }

    /// Waits for the builds that were already running at the previous call.
    pub(crate) fn settle(&mut self) {
        self.finish_builds(|build| build.modules.is_overdue());
    }

    /// Waits for those that are due, and keeps their modules.
    pub(super) fn finish_builds(&mut self, mut is_due: impl FnMut(&mut Build) -> bool) {
        for Build { kernels, modules, .. } in self.builds.running.extract_if(.., |build| is_due(build)) {
            let loaded = kernels.iter().zip(modules.finish().unwrap_or_default());
            loaded.for_each(|(kernel, module)| module.into_iter().for_each(|it| self.modules.adopt(kernel, it)));
            self.builds.has_failed |= !kernels.iter().all(|kernel| self.modules.has(kernel));
        }
    }
}
