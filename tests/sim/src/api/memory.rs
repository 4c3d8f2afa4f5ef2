//! Device memory, and registered and mapped host memory.

use std::ffi::c_void;

use super::{Out, answer, call, check_flags, release};
use crate::device::CONTEXT_BYTES;
use crate::driver::{Handle, Resource};
use crate::status::{Error, Status};

const REGISTER_PORTABLE: u32 = 1;
const REGISTER_DEVICE_MAP: u32 = 2;
const REGISTER_READ_ONLY: u32 = 8;
const HOST_ALLOC_DEVICE_MAP: u32 = 2;
const POINTER_MEMORY_TYPE: u32 = 2;

/// Gives the free and the total memory of the current context's device. Either may be null.
#[unsafe(no_mangle)]
pub extern "C" fn cuMemGetInfo_v2(free: Out<'_, usize>, total: Out<'_, usize>) -> Status {
    call("cuMemGetInfo_v2", |driver| {
        let capacity = driver.config.memory_bytes;
        for (out, bytes) in [(free, driver.context()?.free_bytes(capacity)), (total, capacity + CONTEXT_BYTES)] {
            if let Some(out) = out {
                out.write(bytes as usize);
            }
        }
        Ok(())
    })
}

/// Allocates device memory, aligned to 256 bytes and full of garbage.
#[unsafe(no_mangle)]
pub extern "C" fn cuMemAlloc_v2(address: Out<'_, u64>, size: usize) -> Status {
    answer("cuMemAlloc_v2", address, |driver| {
        let capacity = driver.config.memory_bytes;
        driver.context()?.allocate(size, capacity)
    })
}

/// Frees device memory, which no pending work may use.
#[unsafe(no_mangle)]
pub extern "C" fn cuMemFree_v2(address: u64) -> Status {
    release("cuMemFree_v2", Resource::Allocation, address, |driver| driver.context()?.free(address))
}

/// Queues a fill of device memory.
#[unsafe(no_mangle)]
pub extern "C" fn cuMemsetD8Async(address: u64, value: u8, size: usize, stream: Handle) -> Status {
    call("cuMemsetD8Async", |driver| driver.context()?.fill(address, size, vec![value], stream))
}

/// Queues a fill of `count` aligned words of device memory.
#[unsafe(no_mangle)]
pub extern "C" fn cuMemsetD32Async(address: u64, word: u32, count: usize, stream: Handle) -> Status {
    call("cuMemsetD32Async", |driver| match address % 4 {
        0 => driver.context()?.fill(address, count.saturating_mul(4), word.to_ne_bytes().into(), stream),
        _ => Err(Error::invalid_value(format!("{address:#x} is not aligned for words"))),
    })
}

/// Registers host memory, so that copies to it are deferred.
#[unsafe(no_mangle)]
pub extern "C" fn cuMemHostRegister_v2(start: *mut c_void, size: usize, flags: u32) -> Status {
    call("cuMemHostRegister_v2", |driver| {
        check_flags(flags, REGISTER_PORTABLE | REGISTER_DEVICE_MAP | REGISTER_READ_ONLY)?;
        driver.register(start as u64, size)
    })
}

/// Ends the registration that begins at `start`, which no pending work may use.
#[unsafe(no_mangle)]
pub extern "C" fn cuMemHostUnregister(start: *mut c_void) -> Status {
    release("cuMemHostUnregister", Resource::Registration, start as u64, |driver| driver.unregister(start as u64))
}

/// Allocates host memory that kernels can use, which counts as a registration. No other kind is simulated.
#[unsafe(no_mangle)]
pub extern "C" fn cuMemHostAlloc(start: Out<'_, *mut c_void>, size: usize, flags: u32) -> Status {
    answer("cuMemHostAlloc", start, |driver| match flags {
        HOST_ALLOC_DEVICE_MAP => Ok(driver.context()?.allocate_mapped(size)? as *mut c_void),
        _ => Err(Error::invalid_value(format!("the flags {flags:#x} are not simulated"))),
    })
}

/// Gives the address at which kernels find mapped host memory. It is never the host's.
#[unsafe(no_mangle)]
pub extern "C" fn cuMemHostGetDevicePointer_v2(address: Out<'_, u64>, start: *mut c_void, flags: u32) -> Status {
    answer("cuMemHostGetDevicePointer_v2", address, |driver| {
        check_flags(flags, 0)?;
        driver.context()?.device_address_of(start as u64)
    })
}

/// Frees mapped host memory, which no pending work may use.
#[unsafe(no_mangle)]
pub extern "C" fn cuMemFreeHost(start: *mut c_void) -> Status {
    release("cuMemFreeHost", Resource::Registration, start as u64, |driver| driver.context()?.free_mapped(start as u64))
}

/// Gives the memory type of an address: 1 if it is registered, 2 if it is on the device, and else 0.
///
/// # Safety
///
/// `attributes` and `answers` must each hold `count` items, and each answer must be a writable `u32`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuPointerGetAttributes(
    count: u32,
    attributes: *const u32,
    answers: *const *mut u32,
    address: u64,
) -> Status {
    call("cuPointerGetAttributes", |driver| {
        let memory_type = driver.memory_type(address)?;
        for position in 0..count as usize {
            // SAFETY: the caller provides `count` of each.
            match unsafe { (*attributes.add(position), *answers.add(position)) } {
                // SAFETY: the caller provides a place for the answer.
                (POINTER_MEMORY_TYPE, answer) => unsafe { answer.write(memory_type) },
                (other, _) => return Err(Error::invalid_value(format!("attribute {other} is not simulated"))),
            }
        }
        Ok(())
    })
}
