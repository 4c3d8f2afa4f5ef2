//! Runs a plain kernel until a launch's own is compiled, so that a first call does not wait for a large one.

use std::sync::Arc;
use std::time::Duration;

use accel_compiler::pipeline::Compile;
use accel_compiler::schedule::{Kernel, Launcher, StandIn};

use super::{Background, DeviceLaunch, Embedded, Gpu, TIME_TO_EARN, has_room_to_build};
use crate::driver::{Context, Module};
use crate::error::Error;
use crate::settings::Fusion;
use crate::{insight, stats};

/// A stand-in that would run for longer than this loses more than a compilation takes.
const MAX_DURATION: Duration = Duration::from_millis(200);
/// A shorter launch of a stand-in counts as this long, since a launch that repeats is likely to go on.
const MIN_EARNED: Duration = Duration::from_micros(500);
/// A launch first waits for its own kernels, for this share of its stand-in's time. That is enough if the driver has
/// them in its cache, and keeps a loop from queueing slow launches faster than they run.
const PATIENCE: f64 = 0.2;
/// With this many builds listed, a new one replaces the oldest that has not started.
const MAX_LISTED_BUILDS: usize = 256;

#[derive(Default)]
pub(super) struct Builds {
    list: Vec<Build>,
    /// Whether a build has failed. Kernels then load in the foreground, which makes room or reports the error.
    has_failed: bool,
}

/// The kernels of a launch that are not loaded yet.
#[derive(Default)]
struct Build {
    kernels: Vec<Arc<Kernel>>,
    /// The stand-ins that have served meanwhile. They stay loaded while they are here.
    stand_ins: Vec<Arc<Kernel>>,
    earned: Duration,
    /// Whether a `wait()` has come since the first launch. If another follows, the program is probably timing them.
    was_passed_by_wait: bool,
    modules: Option<Background<Vec<Result<Module, Error>>>>,
}

impl Build {
    fn has_all(&self, kernels: &[Arc<Kernel>]) -> bool {
        kernels.iter().all(|kernel| self.kernels.iter().any(|own| Arc::ptr_eq(own, kernel)))
    }

    fn ends_within(&self, patience: Duration) -> bool {
        self.modules.as_ref().is_some_and(|modules| modules.ends_within(patience))
    }

    /// Counts a launch of a stand-in, and starts to compile if that is due. Returns false if that fails to start.
    fn earn(&mut self, duration: Duration, context: Context) -> bool {
        self.earned += duration.max(MIN_EARNED);
        let is_due = self.earned >= TIME_TO_EARN || self.was_passed_by_wait;
        if self.modules.is_some() || !is_due {
            return true;
        }
        let kernels = self.kernels.clone();
        let load = |kernel: &Arc<Kernel>| Module::load_in_background(&kernel.ptx(), &kernel.entry());
        let start = || Background::start(context, move || Some(kernels.iter().map(load).collect()));
        self.modules = has_room_to_build().then(start).flatten();
        self.modules.as_ref().inspect(|_| stats::KERNELS_COMPILED.add(self.kernels.len())).is_some()
    }
}

impl Builds {
    fn find_or_add(&mut self, kernels: &[Arc<Kernel>]) -> usize {
        self.list.iter().position(|build| build.has_all(kernels)).unwrap_or_else(|| {
            if self.list.len() >= MAX_LISTED_BUILDS {
                self.list.extract_if(.., |build| build.modules.is_none()).next();
            }
            self.list.push(Build { kernels: kernels.to_vec(), ..Build::default() });
            self.list.len() - 1
        })
    }
}

impl Gpu {
    /// Loads a stand-in for a launch, and has its own kernels compiled in time. With `None`, the launch runs its own.
    #[cold]
    pub(super) fn stand_in(
        &mut self,
        launch: &DeviceLaunch,
        embedded: Embedded,
    ) -> Result<Option<(Arc<Kernel>, Launcher)>, Error> {
        self.finish_builds(|build| build.ends_within(Duration::ZERO));
        let missing = Vec::from_iter(launch.prepared.kernels().filter(|kernel| !self.modules.has(kernel)).cloned());
        if missing.is_empty() {
            return Ok(None);
        }
        let may_stand_in = launch.fusion == Fusion::Auto && !self.builds.has_failed;
        let stand_in = may_stand_in.then(|| launch.prepared.stand_in(self.context.capacity)).flatten();
        if let Some(StandIn { kernel, launcher, duration }) = stand_in.filter(|it| it.duration <= MAX_DURATION) {
            let position = self.builds.find_or_add(&missing);
            let stand_ins = &mut self.builds.list[position].stand_ins;
            let kernel = stand_ins.iter().find(|it| it.variant() == kernel.variant()).cloned().unwrap_or_else(|| {
                insight::inform(|| format!("{} has a thread for each iteration until it is compiled", launch.name));
                stand_ins.push_mut(Arc::new(kernel)).clone()
            });
            self.load_kernel(&kernel, embedded)?;
            let build = &mut self.builds.list[position];
            if build.earn(duration, self.context) && !build.ends_within(duration.mul_f64(PATIENCE)) {
                return Ok(Some((kernel, launcher)));
            }
        }
        self.finish_builds(|build| build.has_all(&missing));
        Ok(None)
    }

    /// Waits for the running builds that were already listed at the previous call.
    pub(crate) fn settle(&mut self) {
        self.finish_builds(|build| std::mem::replace(&mut build.was_passed_by_wait, true) && build.modules.is_some());
    }

    /// Ends every build, so that its modules can be unloaded.
    pub(super) fn finish_all_builds(&mut self) {
        self.finish_builds(|_| true);
    }

    /// Removes the builds that are due. It waits for any of them that has started, and keeps its modules.
    fn finish_builds(&mut self, mut is_due: impl FnMut(&mut Build) -> bool) {
        for Build { kernels, modules, .. } in self.builds.list.extract_if(.., |build| is_due(build)) {
            let Some(modules) = modules else { continue };
            let loaded = kernels.iter().zip(modules.finish().unwrap_or_default());
            loaded.for_each(|(kernel, module)| module.into_iter().for_each(|it| self.modules.adopt(kernel, it)));
            self.builds.has_failed |= !kernels.iter().all(|kernel| self.modules.has(kernel));
        }
    }
}
