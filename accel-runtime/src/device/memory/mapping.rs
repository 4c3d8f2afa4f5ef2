//! Records which boxes of an array are current on each side, and copies those that a use needs.
//!
//! No element is stale on both sides. A mapping's owner keeps the array alive and in place, and
//! reports each host use first; every copy here relies on that.

use std::sync::Arc;

use accel_compiler::ir::MAX_RANK;
use accel_compiler::launch::Footprint;
use accel_compiler::section::Section;

use super::Buffer;
use super::copies::Pin;
use super::overlap::Lane;
use super::sections::Sections;
use crate::device::Device;
use crate::error::{Error, ErrorKind};
use crate::insight::{self, Origin};
use crate::layout::Layout;
use crate::owner::Viewers;

/// A host that picks at more parts than this between two nests may be walking the array.
const FREE_PART_USES: usize = 16;
/// The bus moves about this much in the time that the copy of a small part takes.
const BYTES_PER_PART_USE: usize = 256 << 10;

/// What the host is about to do with an array. `None` is all of it.
#[derive(Clone, Copy, Debug)]
pub(crate) enum HostUse {
    Read(Option<Section>),
    Write(Option<Section>),
    Overwrite,
    Release,
    Discard,
}

/// What the owner may take for granted until the next nest.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct MappingState {
    pub(crate) mapped: bool,
    pub(crate) host_is_stale: bool,
    pub(crate) device_has_values: bool,
}

#[derive(Debug)]
pub(crate) struct Mapping {
    pub(crate) origin: Origin,
    pub(super) layout: Layout,
    pub(crate) buffer: Arc<Buffer>,
    /// Until a nest tells, any code may be looking.
    pub(crate) viewers: Viewers,
    pub(super) pin: Pin,
    /// The lanes that may still be reading the pinned array.
    pub(super) uploading: Vec<Lane>,
    stale_on_device: Sections,
    stale_on_host: Sections,
    part_uses: usize,
}

impl Mapping {
    pub(crate) fn state(&self) -> MappingState {
        let device_has_values = self.stale_on_device.elements() < self.layout.whole().len();
        MappingState { mapped: true, host_is_stale: !self.stale_on_host.is_empty(), device_has_values }
    }

    /// Whether a nest would need no upload, and change no record. That is so in most steps of a time loop.
    #[inline]
    pub(crate) fn is_ready_for(&self, footprint: &Footprint) -> bool {
        !footprint.needed.iter().any(|needed| self.stale_on_device.meets(needed))
            && footprint.written.iter().all(|written| self.stale_on_host.has_box_around(written))
            && !self.stale_on_device.is_fragmented()
            && !self.stale_on_host.is_fragmented()
    }
}

impl Device {
    pub(super) fn mapping(&mut self, id: u64) -> &mut Mapping {
        self.mappings.get_mut(&id).expect("the caller mapped the array")
    }

    pub(crate) fn layout_of(&self, id: u64) -> Option<Layout> {
        self.mappings.get(&id).map(|mapping| mapping.layout)
    }

    /// Gives the array device memory, unless it has some. Nothing is copied.
    pub(crate) fn map(&mut self, id: u64, layout: &Layout, origin: Origin) -> Result<(), Error> {
        if self.reuse_mapping(id, layout, origin).is_some() {
            Ok(())
        } else {
            self.map_afresh(id, layout, origin).map(drop)
        }
    }

    #[inline(always)]
    pub(crate) fn reuse_mapping(&mut self, id: u64, layout: &Layout, origin: Origin) -> Option<&mut Mapping> {
        let mapping = self.mappings.get_mut(&id).filter(|mapping| mapping.layout == *layout)?;
        (mapping.origin, mapping.part_uses) = (origin, 0);
        Some(mapping)
    }

    pub(crate) fn map_afresh(&mut self, id: u64, layout: &Layout, origin: Origin) -> Result<&mut Mapping, Error> {
        // The owner now serves another array. If the first has values here, it is still borrowed and wants them.
        self.before_host_use(id, HostUse::Release)?;
        let buffer = self.new_buffer(layout).map_err(|error| error.context(format_args!("mapping {origin}")))?;
        // Its memory may have served work that is still running.
        self.overlap.note_use(&buffer);
        let (buffer, stale_on_device) = (Arc::new(buffer), Sections::of(layout.whole()));
        let mapping = Mapping {
            origin,
            layout: *layout,
            buffer,
            viewers: Viewers::Program,
            pin: Pin::NotTried,
            uploading: Vec::new(),
            stale_on_device,
            stale_on_host: Sections::default(),
            part_uses: 0,
        };
        Ok(self.mappings.entry(id).or_insert(mapping))
    }

    fn new_buffer(&mut self, layout: &Layout) -> Result<Buffer, Error> {
        match Buffer::new(layout, &mut self.pool, &self.stream) {
            // Queued nests may be all that holds some memory.
            Err(error) if error.kind() == ErrorKind::OutOfMemory && !self.queue.is_empty() => {
                self.flush().and_then(|()| self.new_buffer(layout))
            }
            Err(error) if error.kind() == ErrorKind::OutOfMemory => Err(error.detailed(self.memory_report()?)),
            outcome => outcome,
        }
    }

    pub(crate) fn prefetch(&mut self, id: u64, layout: &Layout, origin: Origin) -> Result<(), Error> {
        if !(1..=MAX_RANK).contains(&layout.rank) {
            return Ok(());
        }
        self.map(id, layout, origin)?;
        self.upload(id, &layout.whole())
    }

    /// Makes a section current on the device.
    ///
    /// The copy overtakes queued nests. That is harmless: they never touch what is stale on the
    /// device, as a host write starts them first, and a fused pass carries it over unchanged.
    pub(crate) fn upload(&mut self, id: u64, section: &Section) -> Result<(), Error> {
        let Mapping { stale_on_device: stale, layout, .. } = self.mapping(id);
        if stale.meets(section) {
            let section = &layout.with_repetitions(section);
            let pieces = stale.within(section);
            self.copy_up(id, &pieces)?;
            self.mapping(id).stale_on_device.remove(section);
        }
        Ok(())
    }

    /// Records that a nest writes these sections.
    pub(crate) fn mark_written(&mut self, id: u64, sections: &[Section]) -> Result<(), Error> {
        let mapping = self.mapping(id);
        for section in sections {
            mapping.stale_on_device.remove(section);
            mapping.stale_on_host.insert(section);
        }
        if mapping.stale_on_device.is_fragmented() || (!sections.is_empty() && mapping.stale_on_host.is_fragmented()) {
            let whole = mapping.layout.whole();
            self.upload(id, &whole)?;
            if !sections.is_empty() {
                self.mapping(id).stale_on_host.widen();
            }
        }
        Ok(())
    }

    fn download(&mut self, id: u64, section: &Section) -> Result<(), Error> {
        let pieces = self.mapping(id).stale_on_host.within(section);
        if !pieces.is_empty() {
            self.start_users_of(id)?;
            self.copy_down(id, &pieces)?;
            self.mapping(id).stale_on_host.remove(section);
        }
        Ok(())
    }

    /// Starts the queued nests, unless none of them uses the array: they may yet fuse with more.
    pub(super) fn start_users_of(&mut self, id: u64) -> Result<(), Error> {
        if Arc::strong_count(&self.mapping(id).buffer) > 1 { self.flush() } else { Ok(()) }
    }

    fn unmap(&mut self, id: u64) -> Result<(), Error> {
        self.wait_for_uploads(id)?;
        let mut mapping = self.mappings.remove(&id).expect("the caller mapped the array");
        insight::note_loss(mapping.layout.address);
        mapping.pin.give_up(mapping.origin, &mut self.pins);
        self.drop_buffer(mapping.buffer);
        Ok(())
    }

    /// Follows the start of any work on a buffer. Its last holder returns it to the pool.
    pub(crate) fn drop_buffer(&mut self, buffer: Arc<Buffer>) {
        self.overlap.note_use(&buffer);
        if let Some(buffer) = Arc::into_inner(buffer) {
            self.pool.give_back(buffer.allocation());
        }
    }

    pub(crate) fn before_host_use(&mut self, id: u64, host_use: HostUse) -> Result<MappingState, Error> {
        let Some(mapping) = self.mappings.get_mut(&id) else { return Ok(MappingState::default()) };
        let whole = mapping.layout.whole();
        let mut part_of = |part: Option<Section>| {
            if part.is_some_and(|part| part != whole) {
                self.overlap.note_use_of_part();
            }
            mapping.part_uses += 1;
            let piecemeal = mapping.part_uses > FREE_PART_USES.max(mapping.buffer.bytes / BYTES_PER_PART_USE)
                || mapping.stale_on_host.is_fragmented()
                || mapping.stale_on_device.is_fragmented();
            part.filter(|_| !piecemeal).map_or(Some(whole), |part| part.intersect(&whole))
        };
        match host_use {
            HostUse::Read(part) => part_of(part).map_or(Ok(()), |part| self.download(id, &part))?,
            HostUse::Write(part) => {
                if let Some(part) = part_of(part) {
                    self.download(id, &part)?;
                    self.invalidate(id, &part)?;
                }
            }
            HostUse::Overwrite => self.invalidate(id, &whole)?,
            HostUse::Release => self.download(id, &whole).and_then(|()| self.unmap(id))?,
            HostUse::Discard => self.unmap(id)?,
        }
        Ok(self.mappings.get(&id).map(Mapping::state).unwrap_or_default())
    }

    /// Hands a section over to the host.
    fn invalidate(&mut self, id: u64, section: &Section) -> Result<(), Error> {
        self.start_users_of(id)?;
        self.wait_for_uploads(id)?;
        let mapping = self.mapping(id);
        mapping.stale_on_host.remove(section);
        mapping.stale_on_device.insert(section);
        // A halo or a boundary is meant to travel.
        if section.len() * 2 > mapping.layout.whole().len() {
            insight::note_loss(mapping.layout.address);
        }
        Ok(())
    }

    pub(crate) fn bring_all_home(&mut self) -> Result<(), Error> {
        let all: Vec<(u64, Section)> =
            self.mappings.iter().map(|(id, mapping)| (*id, mapping.layout.whole())).collect();
        all.iter().try_for_each(|(id, whole)| self.download(*id, whole))
    }
}
