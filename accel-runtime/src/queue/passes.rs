//! Caches fused passes by their skeletons, and compiles each once it has shown that it pays.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use accel_compiler::decline::Decline;
use accel_compiler::pipeline::Compile;
use accel_compiler::schedule::fused::{Cut, Machine, Pass, Placement, QueuedStage, Run, Skeleton};

use super::trial::{Trial, Turn};
use crate::driver::{Context, Module, Stream};
use crate::error::Error;
use crate::gpu::{Background, TIME_TO_EARN, has_room_to_build};
use crate::table::Table;

/// A program with more skeletons than this starts afresh, so that memory stays bounded.
const MAX_PASSES: usize = 256;
const MAX_CUTS: usize = 4096;
/// One pass remembers its tiling for this many sizes.
const MAX_PLACEMENTS: usize = 256;

struct Loaded {
    module: Module,
    resident_blocks: u32,
}

enum Build {
    Earning {
        seconds: f64,
    },
    Running {
        thread: Background<Loaded>,
        waited_past: bool,
    },
    /// The build has ended. With `None` it failed, and the launches run alone.
    Done(Option<Loaded>),
}

struct Cached {
    pass: Arc<Pass>,
    build: Build,
    placements: Table<Placement, MAX_PLACEMENTS>,
    /// Whether the pass beats its launches, for each size class.
    trials: BTreeMap<u32, Trial>,
}

/// Names a trial by the skeleton of its pass and its size class.
pub(super) struct Contestant(Skeleton, u32);

impl Contestant {
    pub(super) fn of(run: &Run) -> Contestant {
        Contestant(run.skeleton.clone(), run.size_class())
    }
}

/// A pass that is estimated to be worth running.
pub(super) struct Choice<'a> {
    pub(super) pass: &'a Pass,
    pub(super) placement: &'a Placement,
    /// The loaded pass, once it is compiled.
    pub(super) module: Option<&'a Module>,
    pub(super) turn: Turn,
}

#[derive(Default)]
pub(super) struct Passes {
    /// How a run is cut into passes, by its skeleton and its size class.
    cuts: HashMap<(Skeleton, u32), Cut>,
    /// The pass for each skeleton, or why it has none.
    cached: HashMap<Skeleton, Result<Cached, Decline>>,
}

impl Passes {
    pub(super) fn cut(&mut self, stages: &[QueuedStage], machine: &Machine) -> Cut {
        if self.cuts.len() >= MAX_CUTS {
            self.cuts.clear();
        }
        let run = Run::new(stages);
        let size_class = run.size_class();
        self.cuts.entry((run.skeleton, size_class)).or_insert_with(|| Cut::new(stages, machine)).clone()
    }

    /// Finds the pass for a run, unless it would be slower or cannot be built. The pass stores `stored` bytes per cell.
    pub(super) fn choose(
        &mut self,
        run: &Run,
        stored: usize,
        forced: bool,
        context: &Context,
        stream: &Stream,
    ) -> Result<Result<Choice<'_>, Decline>, Error> {
        if !self.cached.contains_key(&run.skeleton) {
            if self.cached.len() >= MAX_PASSES {
                stream.finish()?;
                std::mem::take(self).release();
            }
            let pass = Pass::new(run.skeleton.clone(), &context.machine).map(|pass| pass.named_after(run));
            self.cached.insert(run.skeleton.clone(), pass.map(Cached::new));
        }
        let cached = match self.cached.get_mut(&run.skeleton).expect("it has just been added") {
            Ok(cached) => cached,
            Err(decline) => return Ok(Err(decline.clone())),
        };
        match &cached.build {
            Build::Earning { .. } if forced => cached.build = Build::Done(load(&cached.pass, Module::load)),
            Build::Running { thread, .. } if forced || thread.ends_within(Duration::ZERO) => cached.build.finish(),
            _ => {}
        }
        let Cached { pass, build, placements, trials } = cached;
        let resident =
            if let Build::Done(Some(loaded)) = build { loaded.resident_blocks } else { pass.resident_blocks() };
        let found = placements.find(
            |hasher| Placement::hash_key(run, stored, resident, hasher),
            |known| known.serves(run, stored, resident),
        );
        let placement = found.unwrap_or_else(|vacancy| vacancy.fill(Placement::new(pass, run, stored, resident)));
        placement.follow(pass, run);
        if !forced && placement.seconds_saved() <= 0.0 {
            return Ok(Err(Decline::new("a pass would be slower at this size")));
        }
        if let Build::Earning { seconds } = build {
            *seconds += placement.seconds_saved();
            if *seconds >= TIME_TO_EARN.as_secs_f64() && has_room_to_build() {
                *build = Build::start(pass.clone(), *context);
            }
        }
        let module = match build {
            Build::Done(None) => return Ok(Err(Decline::new("the pass could not be compiled or loaded"))),
            Build::Done(Some(loaded)) => Some(&loaded.module),
            _ => None,
        };
        let turn = if forced || module.is_none() {
            Turn::FUSED
        } else {
            let estimate = placement.seconds_unfused();
            trials.entry(run.size_class()).or_insert_with(|| Trial::new(estimate)).next_turn(estimate)
        };
        Ok(Ok(Choice { pass, placement, module, turn }))
    }

    /// The trial that the latest choice began or continued.
    pub(super) fn trial(&mut self, Contestant(skeleton, size_class): &Contestant) -> &mut Trial {
        let trial = self.cached.get_mut(skeleton).and_then(|cached| cached.as_mut().ok()?.trials.get_mut(size_class));
        trial.expect("only a choice forgets passes")
    }

    /// Waits for the builds that were already running at the previous call.
    pub(super) fn settle(&mut self) {
        for Cached { build, .. } in self.cached.values_mut().flatten() {
            match build {
                Build::Running { waited_past: waited_past @ false, .. } => *waited_past = true,
                _ => build.finish(),
            }
        }
    }

    /// Unloads every pass. No unfinished work may use one.
    pub(super) fn release(self) {
        for Cached { mut build, .. } in self.cached.into_values().flatten() {
            build.finish();
            if let Build::Done(Some(loaded)) = build {
                loaded.module.unload();
            }
        }
    }
}

impl Cached {
    fn new(pass: Pass) -> Cached {
        let build = Build::Earning { seconds: 0.0 };
        Cached { pass: Arc::new(pass), build, placements: Table::default(), trials: BTreeMap::new() }
    }
}

impl Build {
    fn start(pass: Arc<Pass>, context: Context) -> Build {
        let thread = Background::start(context, move || load(&pass, Module::load_in_background));
        thread.map_or(Build::Done(None), |thread| Build::Running { thread, waited_past: false })
    }

    fn finish(&mut self) {
        *self = match std::mem::replace(self, Build::Done(None)) {
            Build::Running { thread, .. } => Build::Done(thread.finish()),
            other => other,
        };
    }
}

fn load(pass: &Pass, compile: fn(&str, &str) -> Result<Module, Error>) -> Option<Loaded> {
    let ptx = pass.ptx();
    crate::insight::dump(|| (pass.entry(), pass.ir(), ptx.clone()));
    let module = compile(&ptx, &pass.entry()).ok()?;
    match module.resident_blocks(pass.block_threads()) {
        Ok(resident_blocks) => Some(Loaded { module, resident_blocks }),
        Err(_) => {
            module.unload();
            None
        }
    }
}
