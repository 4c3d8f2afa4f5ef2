//! The host's end of a mapping. A `Present` or a region's handle has one, and tells it of each host use.
//!
//! Several devices may map an array to read it. One that writes it is the only one that maps it.
//! Launches that wait on the host use the array itself, so they run before any other use.
//! An owner knows its array only by the layout that it is given, and nothing about element types or nests.

mod guard;
mod loan;

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Acquire, Ordering::Relaxed, Ordering::Release};

use accel_compiler::ir::MAX_RANK;
use accel_compiler::section::Section;
use accel_compiler::source::Shape;
pub(crate) use guard::OwnerGuard;
pub(crate) use loan::unmute;

use self::loan::Terms;
use crate::coherence::{HostUse, MappingId, Viewers};
use crate::device::{self, Device, DeviceSet};
use crate::error::Error;
use crate::host;
use crate::insight::{self, Cause, Extent, Origin};
use crate::layout::Layout;
use crate::settings::{self, Target};

/// A smaller array may be a table that nests take by value, and that the host would only have to fetch back.
const MIN_BYTES_TO_MAP_FOR_FILL: usize = 256;

/// Names an array's mappings on the devices. Its flags spare most host uses a device's lock, and may be set needlessly.
#[derive(Debug)]
pub struct Owner {
    pub(crate) id: u64,
    pub(crate) viewers: Viewers,
    /// The devices that may map the array, as the bits of a `DeviceSet`.
    devices: AtomicU64,
    /// A device may have values that the host lacks.
    host_is_stale: AtomicBool,
    /// A device may take some of its copy to be current, so a host write must be reported.
    device_has_values: AtomicBool,
    /// The owner serves a struct's arrays, or an array of rows. No section means the same in all of those, and a write
    /// may move any of them.
    is_composite: AtomicBool,
    /// A borrower may use the mapping at any time, so the flags are never cleared.
    has_borrowers: AtomicBool,
    /// If the mapping is another owner's, on what terms this one has borrowed it.
    terms: Option<Box<Terms>>,
}

/// Each call of a function makes owners, so a thread draws many ids at a time.
#[inline]
fn fresh_id() -> u64 {
    const BATCH: u64 = 1 << 10;
    static NEXT_BATCH: AtomicU64 = AtomicU64::new(0);
    thread_local!(static NEXT: Cell<u64> = const { Cell::new(0) });
    let id = Some(NEXT.get()).filter(|id| id % BATCH != 0).unwrap_or_else(|| NEXT_BATCH.fetch_add(BATCH, Relaxed));
    NEXT.set(id + 1);
    id
}

impl Owner {
    #[inline]
    pub(crate) fn new(viewers: Viewers) -> Owner {
        let [host_is_stale, device_has_values, is_composite, has_borrowers] = [false; 4].map(AtomicBool::new);
        let (id, devices) = (fresh_id(), AtomicU64::new(0));
        Owner { id, viewers, devices, host_is_stale, device_has_values, is_composite, has_borrowers, terms: None }
    }

    pub(crate) fn mark_composite(&self) {
        self.is_composite.store(true, Relaxed);
    }

    #[inline]
    fn devices(&self) -> DeviceSet {
        DeviceSet(self.devices.load(Acquire))
    }

    #[inline]
    pub(crate) fn is_mapped(&self) -> bool {
        !self.devices().is_empty()
    }

    /// Whether a launch that waits on the host may use the array.
    #[inline]
    pub(crate) fn is_queued(&self) -> bool {
        host::may_use(self.id)
    }

    #[inline]
    fn is_in_use(&self) -> bool {
        self.is_mapped() || self.is_queued()
    }

    /// Whether a device may have values that the host lacks.
    pub(crate) fn is_stale_on_host(&self) -> bool {
        self.host_is_stale.load(Acquire)
    }

    /// Call this before this thread's device uses the array.
    pub(crate) fn before_device_use(&self, written: bool) {
        // If there is no device number, opening the device is about to fail with that error.
        if let Ok(number) = settings::device_number() {
            self.before_use_by(number, written);
        }
    }

    /// Call this before the device of this number uses the array. It fetches what other devices have written.
    #[inline]
    pub(crate) fn before_use_by(&self, number: usize, written: bool) {
        // Settling fails only in a forked child, which the device is about to refuse.
        drop(host::settle(self.id, written));
        self.expect_device(number, written);
    }

    /// Sets the flags for a use by the device of this number.
    #[inline]
    fn expect_device(&self, number: usize, written: bool) {
        // In a forked child the flags must keep what the parent left, and the device is about to refuse.
        if device::are_inherited() {
            return;
        }
        let others = self.devices().without(number);
        // If the values are lost on the way, the device refuses the array.
        if !others.is_empty() && written {
            drop(insight::blame(Cause::OtherGpu, || self.report_to(others, HostUse::Release)));
        } else if !others.is_empty() && self.host_is_stale.load(Acquire) {
            drop(self.tell_devices(HostUse::Read(None)));
        }
        if !self.devices().has(number) {
            self.devices.fetch_or(DeviceSet::only(number).0, Release);
        }
        self.device_has_values.store(true, Release);
        if written {
            self.host_is_stale.store(true, Release);
        }
    }

    /// The layout that the array was mapped with, if it is mapped.
    pub(crate) fn layout(&self) -> Option<Layout> {
        let on = |number| device::if_open(number, |device| Ok(device.layout_of(self.id))).ok()?;
        self.window().map(|window| window.view).or_else(|| self.devices().find_map(|number| on(number)?))
    }

    /// Makes a section of the array current on the host; `None` is all of it.
    #[inline]
    #[track_caller]
    pub(crate) fn before_read(&self, section: impl FnOnce() -> Option<Section>) {
        if self.host_is_stale.load(Acquire) || host::may_write(self.id) {
            self.report(HostUse::Read(section()));
        }
    }

    /// Makes a section current on the host, which may then change it; `None` is all of the array.
    #[inline]
    #[track_caller]
    pub(crate) fn before_write(&self, section: impl FnOnce() -> Option<Section>) {
        if self.device_has_values.load(Acquire) || self.is_queued() {
            self.report(HostUse::Write(section()));
        }
    }

    /// Readies the array for the host to set every element, so no values come home.
    #[track_caller]
    pub(crate) fn before_overwrite(&self) {
        if self.device_has_values.load(Acquire) || self.is_queued() {
            self.report(HostUse::Overwrite);
        }
    }

    /// Readies the array for a launch that is to wait on the host, behind any that do already.
    #[track_caller]
    pub(crate) fn before_queued_use(&self, written: bool) {
        if written && self.device_has_values.load(Acquire) {
            self.report_by(Owner::tell_devices, HostUse::Write(None));
        } else if self.host_is_stale.load(Acquire) {
            self.report_by(Owner::tell_devices, HostUse::Read(None));
        }
    }

    /// Sets every element to `bytes` on the device, if that is open. If it returns false, the caller must set them.
    #[track_caller]
    pub(crate) fn fill(&self, layout: &Layout, bytes: &[u8]) -> bool {
        let (devices, origin) = (self.devices(), Origin::call("fill"));
        let is_worth_mapping = || layout.whole().len() * bytes.len() >= MIN_BYTES_TO_MAP_FOR_FILL;
        let is_pattern = !bytes.is_empty() && bytes.len() == layout.element_bytes;
        let suits = |number| is_pattern && (devices.has(number) || (devices.is_empty() && is_worth_mapping()));
        let is_done = self.overwrite(layout, suits, |device| {
            device.fill((MappingId::only(self.id), layout), bytes, origin).map(|()| true)
        });
        if !is_done {
            self.before_overwrite();
        }
        is_done
    }

    /// Copies `source` to this array, on a device that maps the source. If it returns false, the caller must copy.
    #[track_caller]
    pub(crate) fn assign(&self, layout: &Layout, source: &Owner, source_layout: &Layout) -> bool {
        self.copy(layout, (source, source_layout), false)
    }

    /// Like `assign`, for a new array. That is taken to be wanted on the device, even if the host has the values too.
    #[track_caller]
    pub(crate) fn assign_new(&self, layout: &Layout, source: &Owner, source_layout: &Layout) -> bool {
        self.copy(layout, (source, source_layout), true)
    }

    #[track_caller]
    fn copy(&self, layout: &Layout, (source, source_layout): (&Owner, &Layout), is_new: bool) -> bool {
        let [to, from] =
            [(self, layout), (source, source_layout)].map(|(owner, layout)| (MappingId::only(owner.id), layout));
        let origin = Origin::call("assign");
        // The device may have to upload the source, so launches that wait on the host to write it run first.
        let suits = |number| source.devices().has(number) && host::settle(source.id, false).is_ok();
        self.overwrite(layout, suits, |device| device.assign(to, from, is_new, origin))
    }

    /// Tries `work` on this thread's device, if that is open and `suits`. A failure leaves it to the host.
    fn overwrite(
        &self,
        layout: &Layout,
        suits: impl FnOnce(usize) -> bool,
        work: impl FnOnce(&mut Device) -> Result<bool, Error>,
    ) -> bool {
        let (Ok((Target::Auto | Target::Gpu, _)), Ok(number)) = (settings::current(), settings::device_number()) else {
            return false;
        };
        if !suits(number)
            || self.window().is_some()
            || layout.cell.is_some()
            || !(1..=MAX_RANK).contains(&layout.rank)
            || layout.whole().is_empty()
        {
            return false;
        }
        self.before_use_by(number, true);
        matches!(device::if_open(number, work), Ok(Some(true)))
    }

    /// Brings the array home and ends the mapping, so that the array can be moved or freed.
    #[inline]
    #[track_caller]
    pub(crate) fn release(&self) {
        if self.is_in_use() {
            self.report(HostUse::Release);
        }
    }

    /// Ends the mapping of an array whose values nothing will read.
    #[inline]
    pub(crate) fn discard(&self) {
        // Only lost values are an error, and these are not wanted.
        drop(self.end(HostUse::Discard));
    }

    /// Ends the mapping as `Release` or `Discard` says.
    #[inline]
    fn end(&self, host_use: HostUse) -> Result<(), Error> {
        if self.is_in_use() { self.report_end(host_use) } else { Ok(()) }
    }

    #[cold]
    fn report_end(&self, host_use: HostUse) -> Result<(), Error> {
        let cause = match host_use {
            HostUse::Discard => Cause::Discard,
            _ if insight::switches().is_some() && self.serves_struct() => Cause::EndOfStruct,
            _ => Cause::End,
        };
        insight::blame(cause, || self.try_report(host_use))
    }

    fn serves_struct(&self) -> bool {
        let has_rows = |layout: Layout| matches!(layout.cell_shape(), Shape::Array(_));
        self.is_composite.load(Relaxed) && !self.layout().is_some_and(has_rows)
    }

    #[cold]
    #[track_caller]
    fn report(&self, host_use: HostUse) {
        self.report_by(Owner::try_report, host_use);
    }

    #[track_caller]
    fn report_by(&self, tell: fn(&Owner, HostUse) -> Result<(), Error>, host_use: HostUse) {
        if self.terms.is_none() && loan::ends_muting_of(self.id) {
            return;
        }
        let extent = match host_use {
            HostUse::Read(None) | HostUse::Write(None) => Extent::Whole,
            HostUse::Release | HostUse::Discard => Extent::Anything,
            _ => Extent::Exact,
        };
        let cause = Cause::Line(std::panic::Location::caller(), extent);
        if let Err(error) = insight::blame(cause, || tell(self, host_use)) {
            panic!("{error}");
        }
    }

    pub(crate) fn try_report(&self, host_use: HostUse) -> Result<(), Error> {
        // A borrower that only reads cannot free the array, and its lender outlasts it.
        host::settle(self.id, self.is_unique() && !matches!(host_use, HostUse::Read(_)))?;
        self.tell_devices(host_use)
    }

    fn tell_devices(&self, host_use: HostUse) -> Result<(), Error> {
        let host_use = match host_use {
            HostUse::Read(_) if self.is_composite.load(Relaxed) => HostUse::Read(None),
            HostUse::Write(_) | HostUse::Overwrite if self.is_composite.load(Relaxed) => HostUse::Release,
            _ => host_use,
        };
        let host_use = self.terms.as_ref().map_or(host_use, |terms| terms.for_lender(host_use));
        let (host_is_stale, device_has_values) = self.report_to(self.devices(), host_use)?;
        if self.has_borrowers.load(Relaxed) {
            return Ok(());
        }
        if !host_is_stale {
            self.host_is_stale.store(false, Release);
        }
        // A reader shares the array with threads that may be lending it at this moment.
        if !matches!(host_use, HostUse::Read(_)) {
            self.device_has_values.store(device_has_values, Release);
        }
        Ok(())
    }

    /// Reports a host use to `devices`. Returns whether any has values that the host lacks, and whether any has current
    /// values at all.
    fn report_to(&self, devices: DeviceSet, host_use: HostUse) -> Result<(bool, bool), Error> {
        let (mut host_is_stale, mut device_has_values) = (false, false);
        for number in devices {
            let state = device::before_host_use(number, self.id, host_use, self.host_is_stale.load(Acquire))?;
            host_is_stale |= state.host_is_stale;
            device_has_values |= state.device_has_values;
            if !state.mapped && !matches!(host_use, HostUse::Read(_)) && !self.has_borrowers.load(Relaxed) {
                self.devices.store(self.devices().without(number).0, Release);
            }
        }
        Ok((host_is_stale, device_has_values))
    }
}

impl Drop for Owner {
    #[inline]
    fn drop(&mut self) {
        if self.terms.is_none() {
            self.discard();
        }
    }
}
