//! Kernel launches.

use std::ffi::c_void;
use std::{ptr, slice};

use super::{call, null_pointer};
use crate::driver::Handle;
use crate::ptx::{Kernel, Launch};
use crate::status::{Error, Result, Status};

/// The keys of the `extra` list.
const END: usize = 0;
const BUFFER_POINTER: usize = 1;
const BUFFER_SIZE: usize = 2;

/// Queues a launch. Its parameters are copied at once.
///
/// # Safety
///
/// `parameters` must be null or hold a pointer to each of the kernel's parameters. `extra` must be
/// null or a list of keys and values with an end marker, whose buffer is as large as it says.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuLaunchKernel(
    function: Handle,
    grid_x: u32,
    grid_y: u32,
    grid_z: u32,
    block_x: u32,
    block_y: u32,
    block_z: u32,
    dynamic_shared_bytes: u32,
    stream: Handle,
    parameters: *const *const c_void,
    extra: *const *const c_void,
) -> Status {
    call("cuLaunchKernel", |driver| {
        let kernel = driver.context()?.kernel(function)?;
        let parameters = match (parameters.is_null(), extra.is_null()) {
            // SAFETY: the caller provides a pointer to each parameter.
            (false, true) => unsafe { from_pointers(&kernel, parameters) }?,
            // SAFETY: the caller provides a well-formed list.
            (true, false) => unsafe { from_buffer(&kernel, extra) }?,
            (true, true) if kernel.parameters.is_empty() => Vec::new(),
            _ => {
                return Err(Error::invalid_value("the parameters must be given in exactly one form"));
            }
        };
        let (grid, block) = ([grid_x, grid_y, grid_z], [block_x, block_y, block_z]);
        let launch = Launch { kernel, grid, block, parameters };
        driver.launch(function, launch, dynamic_shared_bytes, stream)
    })
}

/// # Safety
///
/// `pointers` must hold, for each parameter of `kernel`, null or a pointer to its bytes.
pub(super) unsafe fn from_pointers(kernel: &Kernel, pointers: *const *const c_void) -> Result<Vec<u8>> {
    let mut buffer = vec![0; kernel.parameter_bytes()];
    for (index, place) in kernel.parameters.iter().enumerate() {
        // SAFETY: there is a pointer for each parameter.
        let pointer = unsafe { *pointers.add(index) };
        if pointer.is_null() {
            return Err(null_pointer());
        }
        // SAFETY: it points to a value of the parameter's size.
        let value = unsafe { slice::from_raw_parts(pointer.cast(), place.len()) };
        buffer[place.clone()].copy_from_slice(value);
    }
    Ok(buffer)
}

/// # Safety
///
/// `extra` must be a list of keys and values with an end marker, whose pointers are valid.
unsafe fn from_buffer(kernel: &Kernel, mut extra: *const *const c_void) -> Result<Vec<u8>> {
    let mut next = || {
        // SAFETY: nothing is read past the end marker.
        let item = unsafe { *extra };
        extra = extra.wrapping_add(1);
        item
    };
    let (mut buffer, mut size) = (ptr::null(), ptr::null());
    loop {
        match next() as usize {
            END => break,
            BUFFER_POINTER => buffer = next().cast::<u8>(),
            BUFFER_SIZE => size = next().cast::<usize>(),
            key => return Err(Error::invalid_value(format!("unknown key {key:#x} in `extra`"))),
        }
    }
    if buffer.is_null() || size.is_null() {
        return Err(null_pointer());
    }
    // SAFETY: the value of `BUFFER_SIZE` points to the size.
    let (size, wanted) = (unsafe { *size }, kernel.parameter_bytes());
    if size != wanted {
        return Err(Error::invalid_value(format!("{size} bytes of parameters, instead of {wanted}")));
    }
    // SAFETY: the buffer has `size` bytes.
    Ok(unsafe { slice::from_raw_parts(buffer, size) }.to_vec())
}
