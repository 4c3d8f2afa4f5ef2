//! The driver's result codes.

use std::ffi::CStr;

use super::library::entry_points;
use crate::error::{Error, ErrorKind};

/// A `CUresult`. It is no enum, as each release of the driver adds codes.
pub(super) type Status = i32;

pub(super) const SUCCESS: Status = 0;
pub(super) const OUT_OF_MEMORY: Status = 2;
pub(super) const STUB_LIBRARY: Status = 34;
/// What the stub answered before it had a code of its own.
pub(super) const OLD_STUB_LIBRARY: Status = -1;
pub(super) const DEVICE_UNAVAILABLE: Status = 46;
pub(super) const NO_DEVICE: Status = 100;
pub(super) const INVALID_DEVICE: Status = 101;
pub(super) const NOT_FOUND: Status = 500;
pub(super) const NOT_READY: Status = 600;
const LAUNCH_TIMEOUT: Status = 702;
pub(super) const DRIVER_MISMATCH: Status = 803;

/// Whether `cuda.h` says that the error lasts until the process ends. Most of these are a kernel's faults.
fn is_sticky(status: Status) -> bool {
    matches!(status, 226 | 700 | LAUNCH_TIMEOUT | 710 | 714..=719 | 721 | 810 | 911)
}

pub(super) fn check(call: &str, status: Status) -> Result<(), Error> {
    if status == SUCCESS { Ok(()) } else { Err(failure(call, status)) }
}

#[cold]
pub(super) fn failure(call: &str, status: Status) -> Error {
    let mut name = std::ptr::null();
    // SAFETY: `name` is a place for the answer, which is static text if the call succeeds.
    let name = unsafe { ((entry_points().cuGetErrorName)(status, &mut name) == SUCCESS).then(|| CStr::from_ptr(name)) };
    let name = name.map_or("an unknown error".into(), CStr::to_string_lossy);
    let mut message = format!("{call} failed with {name} ({status})");
    if status == LAUNCH_TIMEOUT {
        message += ": a kernel outran the time limit of a GPU that drives a display; choose another GPU with \
                    ACC_DEVICE_NUM, split the nest into shorter ones, or lift the limit";
    }
    if is_sticky(status) {
        message += "; the driver never clears this error, so only a new process gets the GPU back";
    }
    let mut error = Error::new(ErrorKind::Driver, message);
    error.is_sticky = is_sticky(status);
    error
}
