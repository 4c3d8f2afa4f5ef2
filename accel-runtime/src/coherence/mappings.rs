//! The mappings on one device: makes and ends them, and readies them for each use by either side.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;
use std::sync::Arc;

use accel_compiler::plan::Footprint;
use accel_compiler::section::Section;
use smallvec::SmallVec;

use super::lost;
use super::mapping::{Mapping, MappingState, Viewers, fresh_version};
use crate::error::{Error, ErrorKind};
use crate::gpu::{DeviceLaunch, Gpu, Rearranger};
use crate::insight::Origin;
use crate::layout::Layout;
use crate::memory::{Buffer, MemoryReport};
use crate::queue::Queue;
use crate::window::Window;

/// What the host is about to do with an array. A section of `None` stands for the whole array.
#[derive(Clone, Copy, Debug)]
pub(crate) enum HostUse {
    Read(Option<Section>),
    Write(Option<Section>),
    /// The host sets every element without reading any.
    Overwrite,
    /// The host may move or free the array, so the values come home and the mapping ends.
    Release,
    /// The host has no more use for the values, so the mapping ends with no copy.
    Discard,
}

/// Names a mapping. An owner has several if its elements have several leaves, or if it serves a struct's arrays.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct MappingId {
    pub(crate) owner: u64,
    pub(crate) part: u32,
}

impl MappingId {
    /// The id of an owner's first mapping, which for an array of numbers is the only one.
    pub(crate) fn only(owner: u64) -> MappingId {
        MappingId { owner, part: 0 }
    }

    fn all(owner: u64) -> RangeInclusive<MappingId> {
        MappingId::only(owner)..=MappingId { owner, part: u32::MAX }
    }
}

/// An array of a launch, which its owner has lent to the device.
pub(crate) struct LentArray<'a> {
    pub(crate) id: MappingId,
    pub(crate) viewers: Viewers,
    pub(crate) layout: &'a Layout,
    /// Where the array lies in the one that the owner maps, if it is a view of that one.
    pub(crate) window: Option<&'a Window>,
    pub(crate) name: &'static str,
}

/// The arrays that one device maps.
#[derive(Default)]
pub(crate) struct Mappings(BTreeMap<MappingId, Mapping>);

impl Mappings {
    pub(super) fn get(&self, id: MappingId) -> Option<&Mapping> {
        self.0.get(&id)
    }

    pub(super) fn mapped(&mut self, id: MappingId) -> &mut Mapping {
        self.0.get_mut(&id).expect("the caller mapped the array")
    }

    /// The buffer of a whole array, which must be mapped.
    #[inline]
    pub(crate) fn buffer_of(&self, id: MappingId) -> &Arc<Buffer> {
        &self.0[&id].buffer
    }

    /// The buffer that a launch uses. The array must be mapped.
    #[inline]
    pub(crate) fn buffer_for(&self, array: &LentArray) -> &Arc<Buffer> {
        let mapping = &self.0[&array.id];
        array.window.map_or(&mapping.buffer, |window| &mapping.copy_of(window).buffer)
    }

    /// A number that names the contents of a mapped array's buffer. No other buffer ever has it, and it changes
    /// whenever the contents may.
    pub(crate) fn version_of(&mut self, array: &LentArray) -> u64 {
        let mapping = self.mapped(array.id);
        let version = match array.window {
            Some(window) => &mut mapping.copy_of_mut(window).version,
            None => &mut mapping.version,
        };
        *version.get_or_insert_with(fresh_version)
    }

    /// Gives each of two owners the mappings of the other, as their arrays change places.
    pub(crate) fn exchange(&mut self, owners: [u64; 2]) {
        let taken = owners.map(|owner| Vec::from_iter(self.0.extract_if(MappingId::all(owner), |_, _| true)));
        for (mappings, owner) in taken.into_iter().zip(owners.into_iter().rev()) {
            self.0.extend(mappings.into_iter().map(|(id, mapping)| (MappingId { owner, ..id }, mapping)));
        }
    }

    /// The layout of an owner's first mapping, if it has any.
    pub(crate) fn layout_of(&self, owner: u64) -> Option<Layout> {
        self.0.range(MappingId::all(owner)).next().map(|(_, mapping)| mapping.layout)
    }

    /// The state of all of an owner's mappings together.
    pub(crate) fn state_of(&self, owner: u64) -> MappingState {
        self.0.range(MappingId::all(owner)).map(|(_, mapping)| mapping.state()).fold(MappingState::default(), |a, b| {
            let (host_is_stale, device_has_values) =
                (a.host_is_stale || b.host_is_stale, a.device_has_values || b.device_has_values);
            MappingState { mapped: true, host_is_stale, device_has_values }
        })
    }

    /// Gives the array device memory, unless it has some. Nothing crosses the bus.
    pub(crate) fn map(
        &mut self,
        id: MappingId,
        layout: &Layout,
        origin: Origin,
        queue: &mut Queue,
        gpu: &mut Gpu,
    ) -> Result<(), Error> {
        match self.reuse(id, layout, origin) {
            Some(mapping) => mapping.save_copies(None, queue, gpu),
            None => self.map_afresh(id, layout, origin, queue, gpu).map(drop),
        }
    }

    /// Maps each array of a launch. Returns whether they are ready for it, and need no [`move_for`](Self::move_for).
    #[inline]
    pub(crate) fn map_for(
        &mut self,
        launch: &DeviceLaunch,
        arrays: &[LentArray],
        queue: &mut Queue,
        gpu: &mut Gpu,
    ) -> Result<bool, Error> {
        let mut are_ready = true;
        for (array, footprint) in arrays.iter().zip(&launch.prepared.plan.footprints) {
            let origin = Origin::Nest { name: array.name, location: launch.name.location };
            let layout = array.window.map_or(array.layout, |window| &window.whole);
            let mapping = match self.reuse(array.id, layout, origin) {
                Some(mapping) => mapping,
                None => self.map_afresh(array.id, layout, origin, queue, gpu)?,
            };
            mapping.viewers = array.viewers;
            if let Some(window) = array.window {
                are_ready &= self.map_window((array.id, window), footprint, arrays, queue, gpu)?;
                continue;
            }
            if !footprint.written.is_empty() {
                mapping.version = None;
            }
            are_ready &= mapping.is_ready_for(footprint) && !mapping.has_unsaved_copies();
        }
        Ok(are_ready)
    }

    /// Gives a view of a mapped array a buffer, unless it has one. Returns whether that is ready for the launch.
    fn map_window(
        &mut self,
        (id, window): (MappingId, &Window),
        footprint: &Footprint,
        arrays: &[LentArray],
        queue: &mut Queue,
        gpu: &mut Gpu,
    ) -> Result<bool, Error> {
        if !self.mapped(id).has_copy_of(window) {
            let is_wanted = |known: &Window| arrays.iter().any(|array| *array.layout == known.view);
            self.mapped(id).make_room(is_wanted, queue, gpu)?;
            let rearranger = Rearranger::load(gpu)?;
            let buffer = self.new_buffer(&window.view, queue, gpu)?;
            self.mapped(id).add_copy(window, buffer, rearranger);
        }
        let mapping = self.mapped(id);
        if !footprint.written.is_empty() {
            mapping.copy_of_mut(window).version = None;
        }
        Ok(mapping.is_window_ready_for(window, footprint))
    }

    /// Uploads what a launch reads, and records what it writes.
    pub(crate) fn move_for(
        &mut self,
        arrays: &[LentArray],
        footprints: &[Footprint],
        queue: &mut Queue,
        gpu: &mut Gpu,
    ) -> Result<(), Error> {
        for (array, footprint) in arrays.iter().zip(footprints) {
            let mapping = self.mapped(array.id);
            let needed = footprint.needed.map(|it| array.window.map_or(it, |window| window.around(&it)));
            needed.iter().try_for_each(|needed| mapping.upload(needed, gpu))?;
        }
        arrays.iter().zip(footprints).try_for_each(|(array, footprint)| {
            let mapping = self.mapped(array.id);
            match array.window {
                Some(window) => mapping.move_for_window(window, footprint, queue, gpu),
                None => {
                    mapping.save_copies(None, queue, gpu).and_then(|()| mapping.mark_written(&footprint.written, gpu))
                }
            }
        })
    }

    /// Makes all of a mapped array current on the device, and stale on the host if it is to be `written`.
    pub(crate) fn move_whole(&mut self, id: MappingId, written: bool, gpu: &mut Gpu) -> Result<(), Error> {
        let mapping = self.mapped(id);
        let whole = mapping.layout.whole();
        mapping.upload(&whole, gpu)?;
        if written { mapping.mark_written(&[whole], gpu) } else { Ok(()) }
    }

    pub(crate) fn before_host_use(
        &mut self,
        owner: u64,
        host_use: HostUse,
        queue: &mut Queue,
        gpu: &mut Gpu,
    ) -> Result<MappingState, Error> {
        let ids: SmallVec<[MappingId; 4]> = self.0.range(MappingId::all(owner)).map(|(id, _)| *id).collect();
        ids.into_iter().try_for_each(|id| self.ready_for_host(id, host_use, queue, gpu))?;
        Ok(self.state_of(owner))
    }

    fn ready_for_host(
        &mut self,
        id: MappingId,
        host_use: HostUse,
        queue: &mut Queue,
        gpu: &mut Gpu,
    ) -> Result<(), Error> {
        let Some(mapping) = self.0.get_mut(&id) else { return Ok(()) };
        match host_use {
            HostUse::Read(wanted) => {
                if let Some(section) = mapping.section_to_move(wanted, gpu) {
                    mapping.download(&section, queue, gpu)?;
                }
            }
            HostUse::Write(wanted) => {
                if let Some(section) = mapping.section_to_move(wanted, gpu) {
                    mapping.download(&section, queue, gpu)?;
                    mapping.invalidate(&section, queue, gpu)?;
                }
            }
            HostUse::Overwrite => mapping.invalidate(&mapping.layout.whole(), queue, gpu)?,
            HostUse::Release => {
                mapping.download(&mapping.layout.whole(), queue, gpu)?;
                self.unmap(id, gpu)?;
            }
            HostUse::Discard => self.unmap(id, gpu)?,
        }
        Ok(())
    }

    pub(crate) fn bring_all_home(&mut self, queue: &mut Queue, gpu: &mut Gpu) -> Result<(), Error> {
        self.0.values_mut().try_for_each(|mapping| mapping.download(&mapping.layout.whole(), queue, gpu))
    }

    /// Records that the values which only the device had went down with it.
    pub(crate) fn record_losses(&self, fault: &Error) {
        for (id, mapping) in self.0.iter().filter(|(_, mapping)| mapping.state().host_is_stale) {
            let array = mapping.origin;
            lost::record(id.owner, fault.clone().context(format_args!("the values of {array} were lost with the GPU")));
        }
    }

    pub(crate) fn memory_report(&self, gpu: &Gpu) -> Result<MemoryReport, Error> {
        let bytes = |it: &Mapping| it.buffer.bytes + it.copies.iter().map(|copy| copy.buffer.bytes).sum::<usize>();
        let arrays = self.0.values().map(|mapping| (bytes(mapping) as u64, mapping.origin));
        MemoryReport::new(&gpu.pool, gpu.context_bytes, arrays.collect())
    }

    #[inline(always)]
    fn reuse(&mut self, id: MappingId, layout: &Layout, origin: Origin) -> Option<&mut Mapping> {
        let mapping = self.0.get_mut(&id).filter(|mapping| mapping.layout == *layout)?;
        mapping.note_device_use(origin);
        Some(mapping)
    }

    fn map_afresh(
        &mut self,
        id: MappingId,
        layout: &Layout,
        origin: Origin,
        queue: &mut Queue,
        gpu: &mut Gpu,
    ) -> Result<&mut Mapping, Error> {
        // Any mapping with this id is of an earlier array. If that has values here, it is still borrowed and wants
        // them.
        self.ready_for_host(id, HostUse::Release, queue, gpu)?;
        let buffer =
            self.new_buffer(layout, queue, gpu).map_err(|error| error.context(format_args!("mapping {origin}")))?;
        // The new buffer's memory may have served work that is still running.
        gpu.overlap.note_use(&buffer);
        Ok(self.0.entry(id).or_insert(Mapping::new(layout, origin, buffer)))
    }

    fn new_buffer(&self, layout: &Layout, queue: &mut Queue, gpu: &mut Gpu) -> Result<Buffer, Error> {
        match Buffer::new(layout, &mut gpu.pool, &gpu.stream) {
            // Queued launches may be all that holds some memory.
            Err(error) if error.kind() == ErrorKind::OutOfMemory && !queue.is_empty() => {
                queue.flush(gpu).and_then(|()| self.new_buffer(layout, queue, gpu))
            }
            Err(error) if error.kind() == ErrorKind::OutOfMemory => Err(error.detailed(self.memory_report(gpu)?)),
            outcome => outcome,
        }
    }

    fn unmap(&mut self, id: MappingId, gpu: &mut Gpu) -> Result<(), Error> {
        self.mapped(id).wait_for_uploads(gpu)?;
        self.0.remove(&id).expect("the caller mapped the array").end(gpu);
        Ok(())
    }
}
