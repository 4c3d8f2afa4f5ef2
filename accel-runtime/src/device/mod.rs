//! Each GPU and all that is on it, behind a lock that is never held across the user's code.

mod alone;
mod foreign;
mod inherited;
mod lifetime;
mod lost;
mod memory;
mod modules;
mod queue;
mod set;
mod stopwatch;
mod submit;

use std::collections::BTreeMap;

use accel_compiler::kernel::Launch;
pub(crate) use inherited::are_inherited;
pub(crate) use lifetime::{before_host_use, close, if_open, is_absent, note_absence, on_each, open_and};
pub use memory::MemoryReport;
pub(crate) use memory::{HostUse, MappingState, set_pool_limit};
pub(crate) use set::DeviceSet;
pub(crate) use submit::{Answer, Job, JobArray};

use self::memory::{Mapping, Overlap, Pins, Pool};
use self::modules::Modules;
use self::queue::{HeadStart, Passes, Queue};
use self::stopwatch::Stopwatch;
use crate::driver::{self, Context, LoadedImage, Stream};
use crate::error::Error;

/// An open GPU. Its methods need its context to be current.
///
/// After an error of the kind `Driver` nothing on it can be trusted, and it is closed.
pub(crate) struct Device {
    context: Context,
    /// The device memory that was taken once the context existed.
    context_bytes: u64,
    /// Every kernel runs on it, and most copies.
    stream: Stream,
    overlap: Overlap,
    pool: Pool,
    pins: Pins,
    /// By their owners' ids.
    mappings: BTreeMap<u64, Mapping>,
    queue: Queue,
    head_start: HeadStart,
    passes: Passes,
    /// The latest of a nest alone, kept for its memory.
    launch: Launch,
    stopwatch: Stopwatch,
    modules: Modules,
    /// The user's, by the addresses and the lengths of their bytes.
    images: BTreeMap<(usize, usize), LoadedImage>,
}

impl Device {
    fn open(number: usize) -> Result<Device, Error> {
        let context = Context::open(number)?;
        let opened = context.enter().and_then(|_entered| Ok((driver::free_and_total_bytes()?, Stream::new()?)));
        let ((free_bytes, total_bytes), stream) = opened.inspect_err(|_| context.release())?;
        Ok(Device {
            context,
            context_bytes: total_bytes - free_bytes,
            stream,
            overlap: Overlap::default(),
            pool: Pool::default(),
            pins: Pins::default(),
            mappings: BTreeMap::new(),
            queue: Queue::default(),
            head_start: HeadStart::default(),
            passes: Passes::default(),
            launch: Launch::default(),
            stopwatch: Stopwatch::new(number),
            modules: Modules::default(),
            images: BTreeMap::new(),
        })
    }

    pub(crate) fn finish(&mut self) -> Result<(), Error> {
        self.flush()?;
        self.passes.settle();
        self.stream.finish()
    }

    /// Gives everything back to the driver, whatever errors it reports.
    fn release(self) {
        // A push that fails here would turn every release below into a leak, so it gets a second try.
        let entered = self.context.enter().or_else(|_| self.context.enter());
        drop(self.stream.finish());
        self.stopwatch.release();
        self.overlap.release();
        self.stream.destroy();
        self.passes.release();
        self.modules.release();
        self.images.into_values().for_each(LoadedImage::unload);
        self.pins.release_all();
        self.pool.release_all();
        drop(entered);
        self.context.release();
    }
}
