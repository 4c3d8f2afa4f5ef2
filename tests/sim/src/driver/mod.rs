//! The state of the driver, of which a process has one.

mod config;
mod context;
mod current;
mod mapped;
mod modules;
mod planted;
mod queue;
mod registry;
mod report;
mod resources;
mod transfer;
mod witness;
mod work;

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};

use self::config::Config;
pub(crate) use self::context::Context;
pub(crate) use self::planted::PlantedFailure;
use self::registry::Registry;
use self::report::Report;
pub(crate) use self::resources::Resource;
pub(crate) use self::transfer::{Place, Region, Shape};
use crate::status::{Error, INVALID_DEVICE, NO_DEVICE, NOT_INITIALIZED, Result, SUCCESS, Status};

/// A `CUcontext`, `CUstream`, `CUevent`, `CUmodule` or `CUfunction`.
pub type Handle = usize;

/// Handles are never reused, so a stale one is always rejected.
fn new_handle() -> Handle {
    static NEXT: AtomicUsize = AtomicUsize::new(0x1000);
    NEXT.fetch_add(0x10, Ordering::Relaxed)
}

/// What an entry point does, as far as a planted failure of it is concerned.
#[derive(Clone, Copy)]
pub(crate) enum Role {
    Plain,
    Wait,
    /// Gives up the resource with this handle or address.
    Release(Resource, u64),
}

pub(crate) struct Driver {
    pub(crate) config: Config,
    pub(crate) calls: u64,
    pub(crate) planted: PlantedFailure,
    pub(crate) expects_rejections: bool,
    pub(crate) last_launched_ptx: Arc<str>,
    pub(crate) report: Report,
    /// The primary context of each device; empty until `cuInit` succeeds.
    contexts: Vec<Context>,
    registry: Registry,
}

impl Driver {
    /// One lock serves all calls, kernels included.
    pub(crate) fn lock() -> MutexGuard<'static, Self> {
        static DRIVER: LazyLock<Mutex<Driver>> = LazyLock::new(|| {
            let config = Config::from_environment();
            report::check_at_exit();
            Mutex::new(Driver {
                report: Report::new(config.report_directory.as_deref()),
                config,
                calls: 0,
                planted: PlantedFailure::default(),
                expects_rejections: false,
                last_launched_ptx: "".into(),
                contexts: Vec::new(),
                registry: Registry::default(),
            })
        });
        DRIVER.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Runs the entry point `name`, unless it is planted to fail, and records any misuse.
    pub(crate) fn call(&mut self, name: &str, role: Role, body: impl FnOnce(&mut Self) -> Result) -> Status {
        self.calls += 1;
        let planted = self.planted.strike(name);
        let outcome = match planted {
            Some(status) => self.fail_as_planted(role, status),
            None => body(self),
        };
        for misuse in self.contexts.iter_mut().flat_map(|context| context.misuses.drain(..)) {
            self.report.add_misuse(format!("{name}: {misuse}"));
        }
        if let Err(Error { status, misuse: Some(reason) }) = &outcome
            && !self.expects_rejections
        {
            self.report.add_misuse(format!("{name} failed with {status}: {reason}"));
        }
        planted.unwrap_or(outcome.map_or_else(|error| error.status, |()| SUCCESS))
    }

    pub(crate) fn initialize(&mut self) -> Result {
        if self.config.devices == 0 {
            return Err(Error::blameless(NO_DEVICE));
        }
        if self.contexts.is_empty() {
            witness::unmap_large_blocks_when_freed();
            let max_steps = self.config.max_steps;
            self.contexts.extend((0..self.config.devices).map(|device| Context::new(device, max_steps)));
        }
        Ok(())
    }

    pub(crate) fn device_count(&self) -> Result<usize> {
        match self.contexts.len() {
            0 => Err(Error::misuse(NOT_INITIALIZED, "cuInit has not succeeded")),
            count => Ok(count),
        }
    }

    /// Checks a `CUdevice`, and returns it as an index.
    pub(crate) fn device(&self, device: i32) -> Result<usize> {
        let count = self.device_count()?;
        usize::try_from(device)
            .ok()
            .filter(|&index| index < count)
            .ok_or_else(|| Error::misuse(INVALID_DEVICE, format!("there is no device {device}")))
    }
}
