//! Opens each device at first use, and closes it on request, after a fault, and at exit.

use std::sync::atomic::{AtomicU64, Ordering::Acquire, Ordering::Release};
use std::sync::{Mutex, MutexGuard, Once, OnceLock, PoisonError};

use accel_compiler::schedule::Capacity;

use super::{Device, DeviceSet, inherited};
use crate::coherence::{HostUse, MappingState, lost};
use crate::error::{Error, ErrorKind};
use crate::process::exit;
use crate::process::fork::PerProcess;
use crate::settings;

/// What the process has of one device.
enum Slot {
    Closed,
    Open(Box<Device>),
    /// The device did not open, or it faulted. Only `shutdown` allows another try, which fails after a sticky error.
    Unavailable(Error),
}

/// A lock for each device, so that a wait for one holds up no other. No thread holds two.
static DEVICES: [Mutex<Slot>; settings::MAX_DEVICES] = [const { Mutex::new(Slot::Closed) }; _];
static EVER_TRIED: AtomicU64 = AtomicU64::new(0);
/// The devices that a launch has found not to exist, so that later ones go straight to the host.
static ABSENT: AtomicU64 = AtomicU64::new(0);

fn lock(number: usize) -> MutexGuard<'static, Slot> {
    DEVICES[number].lock().unwrap_or_else(|poison| {
        // A panic under the lock is a bug of ours, and may have left the device half updated.
        DEVICES[number].clear_poison();
        let mut slot = PoisonError::into_inner(poison);
        slot.abandon(&Error::new(ErrorKind::Driver, "the runtime panicked while it was using the GPU"));
        slot
    })
}

impl Slot {
    fn if_open<R>(&mut self, work: impl FnOnce(&mut Device) -> Result<R, Error>) -> Result<Option<R>, Error> {
        let Slot::Open(device) = self else { return Ok(None) };
        let result = device.gpu.context.enter().and_then(|_entered| {
            let result = work(device)?;
            device.gpu.pool.keep_to_limit(&device.gpu.stream).map(|()| result)
        });
        if let Some(fault) = result.as_ref().err().filter(|error| error.kind() == ErrorKind::Driver) {
            self.abandon(fault);
        }
        result.map(Some)
    }

    fn abandon(&mut self, fault: &Error) {
        if let Slot::Open(device) = std::mem::replace(self, Slot::Unavailable(fault.clone())) {
            device.mappings.record_losses(fault);
            device.release();
        }
    }

    fn close(&mut self, next: Slot) {
        // A failure poisons what it could not bring home, and that is reported where it is read.
        drop(self.if_open(Device::bring_all_home));
        if let Slot::Open(device) = std::mem::replace(self, next) {
            device.release();
        }
    }
}

/// Runs `work` on this thread's device, which is opened if need be, unless the values of one of `owners` are lost.
pub(crate) fn open_and<R>(
    owners: impl IntoIterator<Item = u64>,
    work: impl FnOnce(&mut Device) -> Result<R, Error>,
) -> Result<R, Error> {
    let number = settings::device_number()?;
    if inherited::are_inherited() {
        return Err(inherited::refusal());
    }
    inherited::note_attempt();
    let mut slot = lock(number);
    if let Slot::Closed = *slot {
        EVER_TRIED.fetch_or(DeviceSet::only(number).0, Release);
        let opened = Device::open(number).inspect(|_| {
            inherited::note_success();
            close_at_exit();
        });
        *slot = opened.map_or_else(Slot::Unavailable, |device| Slot::Open(Box::new(device)));
    }
    if let Slot::Unavailable(error) = &*slot {
        return Err(error.clone());
    }
    owners.into_iter().try_for_each(lost::check)?;
    slot.if_open(work).map(|result| result.expect("the device is open"))
}

/// The capacity of this thread's device, which the first call opens.
#[inline]
pub(crate) fn capacity() -> Result<Capacity, Error> {
    static KNOWN: [OnceLock<Capacity>; settings::MAX_DEVICES] = [const { OnceLock::new() }; _];
    let known = &KNOWN[settings::device_number()?];
    match known.get() {
        Some(capacity) => Ok(*capacity),
        None => open_and([], |device| Ok(*known.get_or_init(|| device.gpu.context.capacity))),
    }
}

pub(crate) fn if_open<R>(
    number: usize,
    work: impl FnOnce(&mut Device) -> Result<R, Error>,
) -> Result<Option<R>, Error> {
    if inherited::are_inherited() { Ok(None) } else { lock(number).if_open(work) }
}

/// Whether a launch has found that this thread's device does not exist, so that it need not be tried again.
#[inline]
pub(crate) fn is_absent() -> bool {
    let absent = DeviceSet(ABSENT.load(Acquire));
    !absent.is_empty() && settings::device_number().is_ok_and(|number| absent.has(number))
}

/// Records that this thread's device does not exist. That holds until `shutdown`.
pub(crate) fn note_absence() {
    if let Ok(number) = settings::device_number() {
        ABSENT.fetch_or(DeviceSet::only(number).0, Release);
    }
}

/// Runs `work` on every open device, even after it fails on one.
pub(crate) fn on_each(work: impl Fn(&mut Device) -> Result<(), Error>) -> Result<(), Error> {
    let outcomes: Vec<_> = ever_tried().map(|number| if_open(number, &work)).collect();
    outcomes.into_iter().try_for_each(|outcome| outcome.map(drop))
}

/// Readies an array for a use on the host, and fails only if its values are lost.
/// If it `may_be_stale`, the device may have values that the host lacks.
pub(crate) fn before_host_use(
    number: usize,
    id: u64,
    host_use: HostUse,
    may_be_stale: bool,
) -> Result<MappingState, Error> {
    let state = if_open(number, |device| device.before_host_use(id, host_use));
    if matches!(host_use, HostUse::Overwrite | HostUse::Discard) {
        lost::forget(id);
    } else if may_be_stale && inherited::are_inherited() && was_stale_at_fork(number, id) {
        return Err(inherited::loss());
    }
    lost::check(id).map(|()| state.ok().flatten().unwrap_or_default())
}

fn was_stale_at_fork(number: usize, id: u64) -> bool {
    // The child's own threads take turns here, so a device's lock that is held was held in the parent at the fork.
    static TURNS: PerProcess<()> = PerProcess::new();
    let _turn = TURNS.lock();
    match DEVICES[number].try_lock().as_deref() {
        Ok(Slot::Open(device)) => device.mappings.state_of(id).host_is_stale,
        Ok(_) => false,
        Err(_) => true,
    }
}

fn ever_tried() -> DeviceSet {
    DeviceSet(EVER_TRIED.load(Acquire))
}

pub(crate) fn close() {
    if !inherited::are_inherited() {
        ever_tried().for_each(|number| lock(number).close(Slot::Closed));
        ABSENT.store(0, Release);
    }
}

/// Has the devices closed at exit, or when a library that holds the runtime is unloaded.
/// The handler is registered after the driver's own, and so runs before it.
fn close_at_exit() {
    static REGISTERED: Once = Once::new();

    extern "C" fn handler() {
        if !exit::is_forked() {
            let exiting = || Slot::Unavailable(Error::new(ErrorKind::NoDevice, "the process is exiting"));
            ever_tried().for_each(|number| lock(number).close(exiting()));
        }
    }

    REGISTERED.call_once(|| exit::at_exit(handler));
}
