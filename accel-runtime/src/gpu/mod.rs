//! What the driver has handed out for one GPU, and the kernels that run on it.
//!
//! It starts what it is given at once, on buffers. It knows nothing about the queue, or about the host's arrays.

mod background;
mod fill;
mod launch;
mod log;
mod modules;
mod rearrange;
mod record;
mod stand_ins;
mod stopwatch;
mod tallies;

use std::collections::btree_map::{BTreeMap, Entry};
use std::sync::Arc;

use accel_compiler::schedule::{Kernel, Launch, Launcher};
pub(crate) use background::{Background, TIME_TO_EARN, has_room_to_build};
pub(crate) use fill::fill;
pub(crate) use launch::{Answer, DeviceLaunch, Record};
pub(crate) use log::Report;
pub(crate) use modules::Embedded;
pub(crate) use rearrange::Rearranger;
pub(crate) use stopwatch::Stopwatch;
pub(crate) use tallies::{Receipt, Tallies};

use self::modules::Modules;
use self::record::Mailbox;
use self::stand_ins::Builds;
use crate::driver::{self, Context, Function, LoadedImage, Stream, check_image};
use crate::error::Error;
use crate::memory::{Buffer, Overlap, Pins, Pool};

/// The driver's resources on one GPU. Their methods need its context to be current.
pub(crate) struct Gpu {
    pub(crate) context: Context,
    /// The bytes of device memory that were in use just after the context was made.
    pub(crate) context_bytes: u64,
    /// The main stream, on which every kernel runs, and most copies.
    pub(crate) stream: Stream,
    pub(crate) overlap: Overlap,
    pub(crate) pool: Pool,
    pub(crate) pins: Pins,
    pub(crate) stopwatch: Stopwatch,
    /// The memory for the answers of passes. It is absent until a loop first runs ahead.
    pub(crate) tallies: Option<Tallies>,
    modules: Modules,
    builds: Builds,
    /// The record in mapped host memory. It is absent where the device cannot map any.
    mailbox: Option<Mailbox>,
    /// The address of the workspace for the next launch that needs one.
    workspace: Option<u64>,
    /// The loaded images, by the addresses and the lengths of their bytes.
    images: BTreeMap<(usize, usize), LoadedImage>,
    /// The grid and the arguments of the latest kernel, kept so that the next one needs no allocation.
    parameters: Launch,
    /// Whether the latest kernel of a nest went through its arrays from their ends.
    ran_backwards: bool,
}

impl Gpu {
    pub(crate) fn open(number: usize) -> Result<Gpu, Error> {
        let context = Context::open(number)?;
        let opened = context
            .enter()
            .and_then(|_entered| Ok((driver::free_and_total_bytes()?, Stream::new()?, Mailbox::new(&context))));
        let ((free_bytes, total_bytes), stream, mailbox) = opened.inspect_err(|_| context.release())?;
        Ok(Gpu {
            context,
            context_bytes: total_bytes - free_bytes,
            stream,
            overlap: Overlap::default(),
            pool: Pool::default(),
            pins: Pins::default(),
            stopwatch: Stopwatch::new(number),
            tallies: None,
            modules: Modules::default(),
            builds: Builds::default(),
            mailbox,
            workspace: None,
            images: BTreeMap::new(),
            parameters: Launch::default(),
            ran_backwards: false,
        })
    }

    /// Loads the kernels of a launch, unless they are loaded. While they compile, it loads and returns a stand-in.
    #[inline]
    pub(crate) fn load(
        &mut self,
        launch: &DeviceLaunch,
        embedded: Embedded,
    ) -> Result<Option<(Arc<Kernel>, Launcher)>, Error> {
        if launch.prepared.kernels().all(|kernel| self.modules.has(kernel)) {
            return Ok(None);
        }
        let stand_in = self.stand_in(launch, embedded)?;
        if stand_in.is_none() {
            launch.prepared.kernels().try_for_each(|kernel| self.load_kernel(kernel, embedded))?;
        }
        Ok(stand_in)
    }

    fn load_kernel(&mut self, kernel: &Arc<Kernel>, embedded: Embedded) -> Result<(), Error> {
        if self.modules.has(kernel) {
            Ok(())
        } else {
            self.modules.load(kernel, embedded, &mut self.pool, &self.stream)
        }
    }

    /// Sets aside the workspace of a launch, if it needs one. The pool gets it back when the kernel starts.
    #[inline]
    pub(crate) fn reserve_workspace(&mut self, launcher: &Launcher) -> Result<(), Error> {
        let Some(workspace) = launcher.workspace() else { return Ok(()) };
        self.workspace.take().into_iter().for_each(|unused| self.pool.give_back(unused));
        self.workspace = Some(self.pool.take(workspace.bytes, &self.stream)?.address);
        Ok(())
    }

    /// Finds a kernel in an image, which is checked and loaded at its first use.
    pub(crate) fn function(&mut self, image: &'static [u8], name: &str) -> Result<Function, Error> {
        let loaded = match self.images.entry((image.as_ptr().addr(), image.len())) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => {
                let checked = check_image(image, self.context.capability)?;
                new.insert(self.pool.making_room(&self.stream, || LoadedImage::new(checked))?)
            }
        };
        loaded.function(name)
    }

    /// Gives up a share of a buffer, once all work on it has started. The last holder returns it to the pool.
    pub(crate) fn drop_buffer(&mut self, buffer: Arc<Buffer>) {
        self.overlap.note_use(&buffer);
        if let Some(buffer) = Arc::into_inner(buffer) {
            self.pool.give_back(buffer.allocation());
        }
    }

    /// Gives everything back to the driver, whatever errors it reports.
    ///
    /// `unload_others` is for modules that the caller holds. It runs in the context, once all work has ended.
    pub(crate) fn release(mut self, unload_others: impl FnOnce()) {
        // A push that fails here would turn every release below into a leak, so it gets a second try.
        let entered = self.context.enter().or_else(|_| self.context.enter());
        drop(self.stream.finish());
        self.finish_all_builds();
        self.stopwatch.release();
        self.overlap.release();
        self.stream.destroy();
        unload_others();
        self.modules.release();
        self.images.into_values().for_each(LoadedImage::unload);
        self.mailbox.into_iter().for_each(Mailbox::release);
        self.tallies.into_iter().for_each(Tallies::release);
        self.pins.release_all();
        self.pool.release_all();
        drop(entered);
        self.context.release();
    }
}
