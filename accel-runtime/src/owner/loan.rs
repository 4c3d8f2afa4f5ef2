//! Lends a mapping to a second owner, for as long as the array is borrowed.
//!
//! The borrower has the lender's id, and never ends the mapping by being dropped. The lender's flags are set in advance
//! for all that the borrower may do, so nothing has to be handed back.

use std::cell::Cell;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Acquire, Ordering::Relaxed, Ordering::Release};

use accel_compiler::section::Section;
use accel_compiler::source::Shape;

use super::Owner;
use crate::coherence::{HostUse, lost};
use crate::device::{self, DeviceSet};
use crate::host;
use crate::layout::Layout;
use crate::settings::{self, Fusion, Target};
use crate::window::Window;

/// An array that is not yet mapped is mapped for the sake of a view, if it is at most this many times as large.
const MAX_WHOLE_PER_VIEW: usize = 4;
/// An array of at most this many bytes is mapped for the sake of a view, however small the view is.
const SMALL_WHOLE_BYTES: usize = 16 << 20;
/// A launch on smaller arrays seldom waits on the host, unless it joins others.
const MIN_HOST_LOAN_BYTES: usize = 1 << 20;

/// What a borrower may do with a mapping.
#[derive(Clone, Debug)]
pub(super) struct Terms {
    /// Where the borrower's array lies in the one that is mapped, if it is a view of that one.
    window: Option<Window>,
    /// Whether the borrower may write the array. If it may not, others may be reading the array too.
    is_unique: bool,
}

impl Terms {
    /// Translates a host use of the borrower's array into one of the lender's.
    pub(super) fn for_lender(&self, host_use: HostUse) -> HostUse {
        let section = match host_use {
            HostUse::Read(section) | HostUse::Write(section) => section,
            _ => None,
        };
        let around = |window: &Window| -> Section { window.around(&section.unwrap_or(window.view.whole())) };
        match (host_use, self.window.as_ref().map(around)) {
            (HostUse::Read(_), around) => HostUse::Read(around.or(section)),
            (_, around) if !self.is_unique => HostUse::Read(around.or(section)),
            // Nothing that is done to a view can free the array.
            (_, Some(around)) => HostUse::Write(Some(around)),
            (_, None) => host_use,
        }
    }
}

thread_local!(static MUTED: Cell<Option<u64>> = const { Cell::new(None) });

/// Whether [`Owner::mute_once`] has asked to skip this owner's report. If it has, the request is used up.
pub(super) fn ends_muting_of(id: u64) -> bool {
    let is_muted = MUTED.get() == Some(id);
    if is_muted {
        unmute();
    }
    is_muted
}

/// Takes back a [`Owner::mute_once`] that found nothing to skip.
pub(crate) fn unmute() {
    MUTED.set(None);
}

/// This thread's device, if its nests may go there.
#[inline]
fn device_in_use() -> Option<usize> {
    let wants_gpu = matches!(settings::current(), Ok((Target::Auto | Target::Gpu, _)));
    (wants_gpu && !device::is_absent() && !device::are_inherited()).then(|| settings::device_number().ok())?
}

/// Whether nests on the host may wait to be fused, if they use this array. A loan of any other would only take time.
#[inline]
fn may_wait_on_host(layout: &Layout) -> bool {
    match settings::current() {
        Ok((Target::Serial, _) | (_, Fusion::Never)) | Err(_) => false,
        Ok((_, Fusion::Always)) => true,
        Ok(_) => {
            layout.extents.iter().fold(layout.element_bytes, |all, it| all.saturating_mul(*it)) >= MIN_HOST_LOAN_BYTES
        }
    }
}

impl Owner {
    /// Like [`lend`](Self::lend), but it also lends when nests run on the host, if they may wait there to be fused.
    #[inline]
    pub(crate) fn lend_array(&self, layout: &Layout, is_unique: bool) -> Option<Owner> {
        let on_host = || (self.is_queued() || may_wait_on_host(layout)).then(|| settings::device_number().ok())?;
        // The flags are set as for a device, in case the borrower finds one after all.
        device_in_use().or_else(on_host).map(|number| self.lend_on(number, is_unique))
    }

    /// Makes a borrower of the mapping, for an array with the lender's layout. `None` if nests run on the host.
    ///
    /// While the borrower is in use, the lender may be told only of reads, unless it [expects](Self::expect_borrowers)
    /// borrowers.
    #[inline]
    pub(crate) fn lend(&self, is_unique: bool) -> Option<Owner> {
        device_in_use().map(|number| self.lend_on(number, is_unique))
    }

    fn lend_on(&self, number: usize, is_unique: bool) -> Owner {
        let terms = self.terms.as_deref().cloned().unwrap_or(Terms { window: None, is_unique });
        let terms = Terms { is_unique: is_unique && terms.is_unique, ..terms };
        self.expect_device(number, terms.is_unique);
        let [host_is_stale, device_has_values, is_composite] =
            [&self.host_is_stale, &self.device_has_values, &self.is_composite].map(|it| it.load(Acquire).into());
        Owner {
            id: self.id,
            viewers: self.viewers,
            devices: AtomicU64::new(self.devices().0),
            host_is_stale,
            device_has_values,
            is_composite,
            has_borrowers: AtomicBool::new(false),
            terms: Some(Box::new(terms)),
        }
    }

    /// Marks the lender composite if its array has rows. A borrower's nest would mark only the borrower.
    pub(crate) fn note_rows_of(&self, layout: &Layout) {
        if matches!(layout.cell_shape(), Shape::Array(_)) {
            self.mark_composite();
        }
    }

    /// Keeps the flags set from now on, so that this owner can get any report between two uses of a borrower.
    pub(crate) fn expect_borrowers(&self) {
        self.has_borrowers.store(true, Relaxed);
    }

    /// Whether this owner may write the array.
    pub(crate) fn is_unique(&self) -> bool {
        self.terms.as_ref().is_none_or(|terms| terms.is_unique)
    }

    /// Where this borrower's array lies in the one that is mapped, if it is a view of that one.
    #[inline]
    pub(crate) fn window(&self) -> Option<&Window> {
        self.terms.as_ref()?.window.as_ref()
    }

    /// Turns a borrower of the array `lent` into one of `view`. If it returns false, nothing has changed.
    pub(crate) fn narrow(&mut self, lent: &Layout, view: &Layout, is_unique: bool) -> bool {
        let whole = self.window().map_or(*lent, |window| window.whole);
        let is_worth_mapping = |window: &Window| {
            let [all, used] = [&window.whole, &window.view].map(|it| it.whole().len() * it.element_bytes);
            all <= SMALL_WHOLE_BYTES.max(used.saturating_mul(MAX_WHOLE_PER_VIEW)) || self.is_really_mapped()
        };
        let window = match *view == whole {
            true => None,
            false if let Some(window) = Window::new(&whole, view).filter(is_worth_mapping) => Some(window),
            false => return false,
        };
        self.terms = Some(Box::new(Terms { window, is_unique: is_unique && self.is_unique() }));
        true
    }

    /// Whether a device maps the array. The flags cannot tell, as a loan sets them in advance.
    fn is_really_mapped(&self) -> bool {
        let maps = |number| device::if_open(number, |device| Ok(device.layout_of(self.id).is_some()));
        self.devices().any(|number| matches!(maps(number), Ok(Some(true))))
    }

    /// Skips this thread's next report, which a `Present` makes on the way to a borrower.
    pub(crate) fn mute_once(&self) {
        MUTED.set(Some(self.id));
    }

    /// Gives each owner the mappings of the other. The ids stay, since lenders know them. Neither may have a window.
    #[track_caller]
    pub(crate) fn exchange(&self, other: &Owner) {
        let (devices, ids) = (DeviceSet(self.devices().0 | other.devices().0), [self.id, other.id]);
        if device::are_inherited() {
            self.release();
            return other.release();
        }
        host::exchange(ids);
        // A device that fails here records its losses under the old ids, so the losses are exchanged afterwards.
        devices.for_each(|number| {
            drop(device::if_open(number, |device| {
                device.exchange(ids);
                Ok(())
            }))
        });
        lost::exchange(ids);
        for (to, from) in [(self, other), (other, self)] {
            to.devices.store(devices.0, Release);
            to.host_is_stale.fetch_or(from.host_is_stale.load(Acquire), Release);
            to.device_has_values.fetch_or(from.device_has_values.load(Acquire), Release);
            to.is_composite.fetch_or(from.is_composite.load(Relaxed), Relaxed);
        }
    }
}
