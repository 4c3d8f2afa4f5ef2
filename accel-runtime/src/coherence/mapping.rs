//! Records which sections of one array are current on each side, and copies those that a use needs.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use accel_compiler::plan::Footprint;
use accel_compiler::section::Section;

use super::copies::Pinning;
use super::sections::Sections;
use super::windows::WindowCopy;
use crate::error::Error;
use crate::gpu::Gpu;
use crate::insight::{self, Origin};
use crate::layout::Layout;
use crate::memory::{Buffer, Lane};
use crate::queue::Queue;

/// A host that picks at more sections than this between two launches may be walking the array.
const FREE_SECTION_USES: usize = 16;
/// The bus moves about this much in the time that the copy of a small section takes.
const BYTES_PER_SECTION_USE: usize = 256 << 10;

/// Which host code may look at an array while it is mapped, and so could hand it to another CUDA library.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Viewers {
    None,
    /// Any code that runs before the array's `#[offload]` function returns.
    Function,
    /// Any code in the program, as for an array in a `Present`.
    Program,
}

/// What the owner may take for granted until the next launch.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct MappingState {
    pub(crate) mapped: bool,
    pub(crate) host_is_stale: bool,
    pub(crate) device_has_values: bool,
}

/// A number that names the contents of one buffer at one time.
pub(super) fn fresh_version() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(0);
    NEXT.fetch_add(1, Relaxed)
}

/// An array on the host, its buffer on one device, and what each of the two lacks.
#[derive(Debug)]
pub(super) struct Mapping {
    pub(super) origin: Origin,
    pub(super) layout: Layout,
    pub(super) buffer: Arc<Buffer>,
    /// Which host code may look at the array. It is `Program` until a launch says otherwise.
    pub(super) viewers: Viewers,
    pub(super) pinning: Pinning,
    /// The lanes that may still be reading the pinned array.
    pub(super) uploading: Vec<Lane>,
    /// Names the present contents of the buffer, once that has been asked for. Each write of the buffer clears it.
    pub(super) version: Option<u64>,
    /// The buffers of the array's views. What they have not yet written back counts as stale on the host.
    pub(super) copies: Vec<WindowCopy>,
    stale_on_device: Sections,
    stale_on_host: Sections,
    /// How many sections the host has used since the device last used the array.
    section_uses: usize,
}

impl Mapping {
    /// The buffer starts with no current values.
    pub(super) fn new(layout: &Layout, origin: Origin, buffer: Buffer) -> Mapping {
        Mapping {
            origin,
            layout: *layout,
            buffer: Arc::new(buffer),
            viewers: Viewers::Program,
            pinning: Pinning::NotTried,
            uploading: Vec::new(),
            version: None,
            copies: Vec::new(),
            stale_on_device: Sections::of(layout.whole()),
            stale_on_host: Sections::default(),
            section_uses: 0,
        }
    }

    pub(super) fn state(&self) -> MappingState {
        let device_has_values = self.stale_on_device.elements() < self.layout.whole().len();
        MappingState { mapped: true, host_is_stale: !self.stale_on_host.is_empty(), device_has_values }
    }

    #[inline(always)]
    pub(super) fn note_device_use(&mut self, origin: Origin) {
        (self.origin, self.section_uses) = (origin, 0);
    }

    /// Whether a launch would need no upload, and change no record. That is so in most steps of a time loop.
    #[inline]
    pub(super) fn is_ready_for(&self, footprint: &Footprint) -> bool {
        !footprint.needed.iter().any(|needed| self.stale_on_device.meets(needed))
            && footprint.written.iter().all(|written| self.stale_on_host.covers(written))
            && !self.stale_on_device.is_fragmented()
            && !self.stale_on_host.is_fragmented()
    }

    /// Makes a section current on the device.
    ///
    /// The copy overtakes queued launches. That is harmless: they never touch what is stale on the
    /// device, as a host write starts them first, and a fused pass carries it over unchanged.
    pub(super) fn upload(&mut self, section: &Section, gpu: &mut Gpu) -> Result<(), Error> {
        if self.stale_on_device.meets(section) {
            let section = &self.layout.with_repetitions(section);
            self.version = None;
            self.copy_up(&self.stale_on_device.within(section), gpu)?;
            self.stale_on_device.remove(section);
        }
        Ok(())
    }

    /// Records that the device writes these sections.
    pub(super) fn mark_written(&mut self, sections: &[Section], gpu: &mut Gpu) -> Result<(), Error> {
        for section in sections {
            self.version = None;
            self.stale_on_device.remove(section);
            self.stale_on_host.insert(section);
        }
        if self.stale_on_device.is_fragmented() || (!sections.is_empty() && self.stale_on_host.is_fragmented()) {
            self.upload(&self.layout.whole(), gpu)?;
            if !sections.is_empty() {
                self.stale_on_host.widen();
            }
        }
        Ok(())
    }

    /// What to move for a host use of `wanted`: nothing if that lies outside the array, and all of the array once
    /// moving it piecemeal costs more.
    pub(super) fn section_to_move(&mut self, wanted: Option<Section>, gpu: &mut Gpu) -> Option<Section> {
        let whole = self.layout.whole();
        if wanted.is_some_and(|wanted| wanted != whole) {
            gpu.overlap.note_use_of_section();
        }
        self.section_uses += 1;
        let piecemeal = self.section_uses > FREE_SECTION_USES.max(self.buffer.bytes / BYTES_PER_SECTION_USE)
            || self.stale_on_host.is_fragmented()
            || self.stale_on_device.is_fragmented();
        wanted.filter(|_| !piecemeal).map_or(Some(whole), |wanted| wanted.intersect(&whole))
    }

    /// Makes a section current on the host.
    pub(super) fn download(&mut self, section: &Section, queue: &mut Queue, gpu: &mut Gpu) -> Result<(), Error> {
        let stale = self.stale_on_host.within(section);
        if !stale.is_empty() {
            self.start_users(queue, gpu)?;
            self.copy_down(&stale, gpu)?;
            self.stale_on_host.remove(section);
        }
        Ok(())
    }

    /// Hands a section over to the host, which may then write it.
    pub(super) fn invalidate(&mut self, section: &Section, queue: &mut Queue, gpu: &mut Gpu) -> Result<(), Error> {
        self.start_users(queue, gpu)?;
        self.wait_for_uploads(gpu)?;
        self.stale_on_host.remove(section);
        self.stale_on_device.insert(section);
        // A halo or a boundary is meant to travel, so only a larger loss is worth a report.
        if section.len() * 2 > self.layout.whole().len() {
            insight::note_loss(self.origin, self.layout.address);
        }
        Ok(())
    }

    /// Starts the queued launches, unless none of them uses the array: they may yet fuse with more.
    ///
    /// The buffer then gets what was written to its views.
    pub(super) fn start_users(&mut self, queue: &mut Queue, gpu: &mut Gpu) -> Result<(), Error> {
        self.save_copies(None, queue, gpu)?;
        if Arc::strong_count(&self.buffer) > 1 { queue.flush(gpu) } else { Ok(()) }
    }

    /// Unpins the array and gives up the buffer. No upload may be in flight.
    pub(super) fn end(mut self, gpu: &mut Gpu) {
        insight::note_loss(self.origin, self.layout.address);
        self.pinning.give_up(self.origin, &mut gpu.pins);
        self.copies.into_iter().for_each(|copy| gpu.drop_buffer(copy.buffer));
        gpu.drop_buffer(self.buffer);
    }
}
