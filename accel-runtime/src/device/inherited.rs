//! The devices of a forked child whose parent had tried them. The driver does not survive a fork.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};

use crate::error::{Error, ErrorKind};
use crate::process::fork;

const NEVER: u32 = u32::MAX;
/// The generation of the process that first tried a device.
static TRIED_IN: AtomicU32 = AtomicU32::new(NEVER);
static HAS_OPENED: AtomicBool = AtomicBool::new(false);

/// Notes which process is the first to try a device. Call this before taking a device's lock to open it.
#[inline]
pub(super) fn note_attempt() {
    if TRIED_IN.load(Relaxed) == NEVER {
        TRIED_IN.store(fork::generation(), Relaxed);
    }
}

pub(super) fn note_success() {
    HAS_OPENED.store(true, Relaxed);
}

/// Whether the devices are those of an ancestor process.
#[inline]
pub(crate) fn are_inherited() -> bool {
    let tried_in = TRIED_IN.load(Relaxed);
    tried_in != NEVER && tried_in != fork::generation()
}

/// The error that says why a forked child cannot open a device.
pub(super) fn refusal() -> Error {
    let message = "this process was forked after its parent had loaded the NVIDIA driver or looked for it, \
        and the driver does not survive a fork: fork before the first nest, or start a new program";
    let mut error = Error::new(ErrorKind::NoDevice, message);
    error.is_denial = HAS_OPENED.load(Relaxed);
    error
}

/// The error for an array whose only current values are on an ancestor's device.
pub(super) fn loss() -> Error {
    let message = "the values of an array stayed on the GPU of the process that forked this one: \
        read it, or call `shutdown()`, before the fork";
    Error::new(ErrorKind::Driver, message)
}
