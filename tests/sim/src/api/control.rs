//! Functions by which a test steers and inspects the simulator. They are not driver calls.

use std::ffi::c_char;

use super::module::c_string;
use crate::driver::{Driver, PlantedFailure, Resource};
use crate::status::Status;

/// The number of driver calls so far, failed ones included.
#[unsafe(no_mangle)]
pub extern "C" fn accel_sim_calls() -> u64 {
    Driver::lock().calls
}

/// After `skip` calls of the entry point `name` (of any, if it is null), makes the next `times`
/// return `status`. This replaces any earlier request; a `times` of 0 only clears it.
///
/// A sticky `status`, such as 700 or 719, ruins the current context as a kernel's fault does. Otherwise a
/// failed call does nothing, with two exceptions that keep a correct program blameless. A failed
/// wait or unregistration still runs the pending work. A resource whose release failed no longer
/// counts as live or leaked, and if it is a registration its range is pageable again.
///
/// # Safety
///
/// `name` must be null or end with a NUL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn accel_sim_fail(name: *const c_char, skip: u64, times: u64, status: Status) {
    // SAFETY: the caller ends the name with a NUL.
    let name = unsafe { c_string(name) }.ok().map(|name| name.to_string_lossy().into_owned());
    Driver::lock().planted = PlantedFailure { name, skip, times, status };
}

/// Sets the size of each device's memory. Existing allocations stay, and count against it.
#[unsafe(no_mangle)]
pub extern "C" fn accel_sim_set_memory(bytes: u64) {
    Driver::lock().config.memory_bytes = bytes;
}

/// While on, a call that fails is no misuse on any thread, even one that meets a kernel fault.
#[unsafe(no_mangle)]
pub extern "C" fn accel_sim_expect_rejections(on: bool) {
    Driver::lock().expects_rejections = on;
}

/// While on, `cuLibraryLoadData` does not return, as if it were compiling. Other threads' calls go on.
#[unsafe(no_mangle)]
pub extern "C" fn accel_sim_hold_libraries(on: bool) {
    super::library::IS_HELD.store(on, std::sync::atomic::Ordering::Relaxed);
}

/// The number of allocations (`kind` 0), registrations (1), modules (2), streams (3), events (4)
/// or context retains (5) that would be leaks if the process ended now. Any other kind aborts.
#[unsafe(no_mangle)]
pub extern "C" fn accel_sim_live(kind: u32) -> u64 {
    let resource = *Resource::ALL.get(kind as usize).expect("the kind of resource is 0 to 5");
    Driver::lock().live(resource) as u64
}

/// The number of launches that nothing has waited for, and that therefore have not run.
#[unsafe(no_mangle)]
pub extern "C" fn accel_sim_pending_launches() -> u64 {
    Driver::lock().pending_launches() as u64
}

/// The number of misuses so far.
#[unsafe(no_mangle)]
pub extern "C" fn accel_sim_misuses() -> u64 {
    Driver::lock().report.misuses
}

/// Copies as much as fits of the module of the latest launch, with no closing NUL, and returns
/// its full length: 0 before the first launch.
///
/// # Safety
///
/// `buffer` must be null or writable for `capacity` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn accel_sim_last_launched_ptx(buffer: *mut u8, capacity: usize) -> usize {
    let text = &Driver::lock().last_launched_ptx;
    if !buffer.is_null() {
        // SAFETY: the caller provides `capacity` bytes.
        unsafe { buffer.copy_from_nonoverlapping(text.as_ptr(), text.len().min(capacity)) };
    }
    text.len()
}
