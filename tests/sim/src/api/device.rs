//! Initialisation, device queries and error texts.

use std::ffi::{CStr, c_char};
use std::ptr;

use super::{Out, answer, call, check_flags, null_pointer, write_c_string};
use crate::device;
use crate::status::{self, Error, INVALID_DEVICE, INVALID_VALUE, Status};

/// Initialises the driver; 100 if there are no devices.
#[unsafe(no_mangle)]
pub extern "C" fn cuInit(flags: u32) -> Status {
    call("cuInit", |driver| {
        check_flags(flags, 0)?;
        driver.initialize()
    })
}

/// Gives 13000, for CUDA 13.0.
#[unsafe(no_mangle)]
pub extern "C" fn cuDriverGetVersion(version: Out<'_, i32>) -> Status {
    answer("cuDriverGetVersion", version, |_| Ok(device::DRIVER_VERSION))
}

/// Gives the number of devices.
#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGetCount(count: Out<'_, i32>) -> Status {
    answer("cuDeviceGetCount", count, |driver| Ok(driver.device_count()? as i32))
}

/// Gives the device with this ordinal. Asking for one that is absent fails, but is no misuse.
#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGet(device: Out<'_, i32>, ordinal: i32) -> Status {
    answer("cuDeviceGet", device, |driver| {
        driver.device_count()?;
        driver.device(ordinal).map(|_| ordinal).map_err(|_| Error::blameless(INVALID_DEVICE))
    })
}

/// Gives the device's name, cut to fit.
///
/// # Safety
///
/// `name` must be null or writable for `capacity` bytes.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuDeviceGetName(name: *mut c_char, capacity: i32, device: i32) -> Status {
    call("cuDeviceGetName", |driver| {
        driver.device(device)?;
        if name.is_null() || capacity <= 0 {
            return Err(Error::invalid_value("there is no room for the name"));
        }
        // SAFETY: the caller provides `capacity` bytes, and that is positive.
        unsafe { write_c_string(device::NAME.to_bytes(), name.cast(), capacity as usize) };
        Ok(())
    })
}

/// Gives a limit or a property of the device.
#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceGetAttribute(value: Out<'_, i32>, attribute: u32, device: i32) -> Status {
    answer("cuDeviceGetAttribute", value, |driver| {
        driver.device(device)?;
        if let Some(chosen) = driver.config.attributes.get(&attribute) {
            return chosen.ok_or(Error::blameless(INVALID_VALUE));
        }
        let value = device::attribute(attribute).map(|value| value as i32);
        value.ok_or_else(|| Error::invalid_value(format!("attribute {attribute} is not simulated")))
    })
}

/// Gives the size of the device's memory.
#[unsafe(no_mangle)]
pub extern "C" fn cuDeviceTotalMem_v2(bytes: Out<'_, usize>, device: i32) -> Status {
    answer("cuDeviceTotalMem_v2", bytes, |driver| {
        driver.device(device)?;
        Ok((driver.config.memory_bytes + device::CONTEXT_BYTES) as usize)
    })
}

/// Gives the name of a status, or null and 1.
#[unsafe(no_mangle)]
pub extern "C" fn cuGetErrorName(status: Status, name: Out<'_, *const c_char>) -> Status {
    error_text("cuGetErrorName", name, status::describe(status).map(|(name, _)| name))
}

/// Gives the description of a status, or null and 1.
#[unsafe(no_mangle)]
pub extern "C" fn cuGetErrorString(status: Status, text: Out<'_, *const c_char>) -> Status {
    error_text("cuGetErrorString", text, status::describe(status).map(|(_, text)| text))
}

fn error_text(name: &str, out: Out<'_, *const c_char>, text: Option<&'static CStr>) -> Status {
    call(name, |_| {
        out.ok_or_else(null_pointer)?.write(text.map_or(ptr::null(), CStr::as_ptr));
        // A test may plant any code, so an unknown one is not the program's fault.
        text.map(drop).ok_or(Error::blameless(INVALID_VALUE))
    })
}
