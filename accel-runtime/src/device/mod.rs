//! Each open GPU with its queue and its mappings, behind a lock that is never held across the user's code.
//!
//! A device only puts the layers below it in order. It knows an owner by its id alone, and nothing of the host path.

mod inherited;
mod registry;
mod set;
mod verdicts;

use std::ffi::c_void;

use accel_compiler::ir::MAX_RANK;
pub(crate) use inherited::are_inherited;
pub(crate) use registry::{before_host_use, capacity, close, if_open, is_absent, note_absence, on_each, open_and};
pub(crate) use set::DeviceSet;

use self::verdicts::{Verdict, Verdicts};
use crate::coherence::{HostUse, LentArray, MappingId, MappingState, Mappings};
use crate::driver::{Context, Function, Geometry};
use crate::error::{Error, ErrorKind};
use crate::gpu::{Answer, DeviceLaunch, Embedded, Gpu, Record};
use crate::insight::Origin;
use crate::layout::Layout;
use crate::memory::MemoryReport;
use crate::queue::Queue;

/// An open GPU, and all that the runtime keeps on it. Its methods need its context to be current.
///
/// After an error of the kind `Driver` nothing on it can be trusted, and it is closed.
pub(crate) struct Device {
    gpu: Gpu,
    queue: Queue,
    mappings: Mappings,
    verdicts: Verdicts,
}

impl Device {
    fn open(number: usize) -> Result<Device, Error> {
        Ok(Device {
            gpu: Gpu::open(number)?,
            queue: Queue::default(),
            mappings: Mappings::default(),
            verdicts: Verdicts::default(),
        })
    }

    /// Reserves all that a launch needs, and then queues or starts it.
    ///
    /// After an error, the launch has either changed nothing, or poisoned what it writes.
    pub(crate) fn submit(
        &mut self,
        launch: &DeviceLaunch,
        arrays: &[LentArray],
        embedded: Embedded,
    ) -> Result<Answer, Error> {
        let (Device { gpu, queue, mappings, verdicts }, prepared) = (self, launch.prepared);
        let nest = &prepared.program.nest;
        let own = match &prepared.alone {
            Ok(alone) => alone,
            Err(_) if prepared.plan.is_idle() => return Ok(Answer::of(nest.totals(&[]))),
            Err(decline) => return Err(Error::new(ErrorKind::KernelLoad, decline.describe(nest))),
        };
        queue.interrupt_unless_expected(prepared, gpu);
        let stand_in = gpu.load(launch, embedded)?;
        let launch = &DeviceLaunch { stand_in: stand_in.as_ref(), ..*launch };
        let own @ (kernel, launcher) = launch.stand_in.unwrap_or(own);
        let are_ready = mappings.map_for(launch, arrays, queue, gpu)?;
        let buffers = arrays.iter().map(|array| mappings.buffer_for(array));
        if let Some(totals) = queue.run_ahead(launch, buffers, are_ready, gpu)? {
            return Ok(Answer::of(totals));
        }
        gpu.reserve_workspace(launcher)?;
        let buffers = arrays.iter().map(|array| mappings.buffer_for(array));
        let record = Record::reserve(kernel, launcher.blocks(), buffers, gpu)?;

        if !are_ready {
            mappings.move_for(arrays, &prepared.plan.footprints, queue, gpu)?;
        }
        let answers_only_checks = record.is_some() && kernel.has_checks() && !kernel.reduces() && !kernel.prints();
        let mut verdict = if answers_only_checks { verdicts.on(launch, arrays, mappings) } else { None };
        let buffers = arrays.iter().map(|array| mappings.buffer_for(array));
        let Some(record) = record else { return queue.push(launch, buffers, gpu).map(|()| Answer::default()) };
        queue.start_all(gpu)?;
        if verdict.as_mut().is_some_and(Verdict::is_known) {
            return launch.start_sure_to_pass(buffers, record, gpu).map(|()| Answer::default());
        }
        // The next host statement depends on the answer.
        let answer = launch.run_for_answer(buffers, own, record, gpu)?;
        verdict.filter(|_| !answer.has_failed()).into_iter().for_each(Verdict::record_pass);
        Ok(answer)
    }

    /// Waits for all work, whether it is queued or has started.
    pub(crate) fn finish(&mut self) -> Result<(), Error> {
        self.queue.finish(&mut self.gpu)
    }

    pub(crate) fn layout_of(&self, id: u64) -> Option<Layout> {
        self.mappings.layout_of(id)
    }

    pub(crate) fn memory_report(&mut self) -> Result<MemoryReport, Error> {
        self.mappings.memory_report(&self.gpu)
    }

    /// Starts to upload all of an array, if it is one that a nest could use.
    pub(crate) fn prefetch(&mut self, id: MappingId, layout: &Layout, origin: Origin) -> Result<(), Error> {
        if !(1..=MAX_RANK).contains(&layout.rank) {
            return Ok(());
        }
        self.mappings.map(id, layout, origin, &mut self.queue, &mut self.gpu)?;
        self.queue.interrupt(&mut self.gpu);
        self.mappings.move_whole(id, false, &mut self.gpu)
    }

    /// Sets every element of an owner's array on the device, and copies nothing.
    pub(crate) fn fill(&mut self, array: (MappingId, &Layout), element: &[u8], origin: Origin) -> Result<(), Error> {
        self.mappings.fill(array, element, origin, &mut self.queue, &mut self.gpu)
    }

    /// Copies one owner's array to another's on the device. Returns false if it leaves that to the host.
    pub(crate) fn assign(
        &mut self,
        to: (MappingId, &Layout),
        from: (MappingId, &Layout),
        is_new: bool,
        origin: Origin,
    ) -> Result<bool, Error> {
        self.mappings.assign(to, from, is_new, origin, &mut self.queue, &mut self.gpu)
    }

    /// Gives each of two owners the mappings of the other.
    pub(crate) fn exchange(&mut self, owners: [u64; 2]) {
        self.mappings.exchange(owners);
    }

    fn before_host_use(&mut self, id: u64, host_use: HostUse) -> Result<MappingState, Error> {
        self.mappings.before_host_use(id, host_use, &mut self.queue, &mut self.gpu)
    }

    fn bring_all_home(&mut self) -> Result<(), Error> {
        self.mappings.bring_all_home(&mut self.queue, &mut self.gpu)
    }

    /// Gives everything back to the driver, whatever errors it reports.
    fn release(self) {
        self.gpu.release(|| self.queue.release());
    }
}

/// What a device does for CUDA code that is not the runtime's.
impl Device {
    /// Flushes the queue, and returns the context and the main stream. Work added to that follows all launches so far.
    pub(crate) fn context_and_stream(&mut self) -> Result<(Context, *mut c_void), Error> {
        self.queue.flush(&mut self.gpu)?;
        Ok((self.gpu.context, self.gpu.stream.handle()?.cast()))
    }

    /// Makes all of an array current, and returns its address and its pitch.
    ///
    /// Both stay valid while the array is borrowed, since only a nest that writes a buffer moves it.
    pub(crate) fn expose(
        &mut self,
        id: MappingId,
        layout: &Layout,
        origin: Origin,
        written: bool,
    ) -> Result<(u64, usize), Error> {
        let Device { gpu, queue, mappings, .. } = self;
        mappings.map(id, layout, origin, queue, gpu)?;
        queue.flush(gpu)?;
        // Asking for the handle starts the kernels that the stream holds back.
        gpu.stream.handle()?;
        mappings.move_whole(id, written, gpu)?;
        let buffer = mappings.buffer_of(id);
        Ok((buffer.array().address, buffer.pitch))
    }

    /// Makes later copies wait for the main stream, as the foreign work on it may use any buffer.
    ///
    /// It also ends running ahead: a pass that began meanwhile may have read an array before that work wrote it.
    pub(crate) fn after_foreign_work(&mut self) -> Result<(), Error> {
        self.queue.interrupt(&mut self.gpu);
        self.gpu.overlap.note_foreign_use();
        Ok(())
    }

    /// Finds a kernel in an image of the user's.
    pub(crate) fn function(&mut self, image: &'static [u8], name: &str) -> Result<Function, Error> {
        self.gpu.function(image, name)
    }

    /// # Safety
    /// The function is of this device, and the arguments are those that it takes.
    pub(crate) unsafe fn start_function(
        &mut self,
        function: &Function,
        geometry: Geometry,
        arguments: &mut [*mut c_void],
    ) -> Result<(), Error> {
        // SAFETY: the caller promises that the function is this device's, and takes these arguments.
        unsafe { self.gpu.stream.start_function(function, geometry, arguments) }
    }
}
