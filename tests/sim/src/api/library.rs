//! Libraries. Here one is a module of the current context, and its kernels are that module's functions.

use std::ffi::{c_char, c_void};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use super::image::ptx_of;
use super::module::c_string;
use super::{Out, answer, release};
use crate::driver::{Handle, Resource};
use crate::status::Status;

/// While this is set, no library finishes loading.
pub(super) static IS_HELD: AtomicBool = AtomicBool::new(false);

/// Parses and checks PTX. Its options are ignored.
///
/// # Safety
///
/// `image` must be null, text that ends with a NUL, or a whole cubin or fatbin.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuLibraryLoadData(
    library: Out<'_, Handle>,
    image: *const c_void,
    _compiler_options: *mut u32,
    _compiler_values: *mut *mut c_void,
    _compiler_count: u32,
    _options: *mut u32,
    _values: *mut *mut c_void,
    _count: u32,
) -> Status {
    while IS_HELD.load(Relaxed) {
        std::thread::sleep(Duration::from_millis(1));
    }
    // SAFETY: the caller provides a whole image.
    answer("cuLibraryLoadData", library, |driver| driver.load_module(unsafe { ptx_of(image) }?))
}

/// Finds a kernel by name.
///
/// # Safety
///
/// `name` must be null or end with a NUL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuLibraryGetKernel(kernel: Out<'_, Handle>, library: Handle, name: *const c_char) -> Status {
    answer("cuLibraryGetKernel", kernel, |driver| {
        // SAFETY: the caller ends the name with a NUL.
        driver.context()?.function(library, &unsafe { c_string(name) }?.to_string_lossy())
    })
}

/// Gives the function that launches a kernel in the current context.
#[unsafe(no_mangle)]
pub extern "C" fn cuKernelGetFunction(function: Out<'_, Handle>, kernel: Handle) -> Status {
    answer("cuKernelGetFunction", function, |driver| driver.context()?.kernel(kernel).map(|_| kernel))
}

/// Unloads a library, which no pending launch may use.
#[unsafe(no_mangle)]
pub extern "C" fn cuLibraryUnload(library: Handle) -> Status {
    release("cuLibraryUnload", Resource::Module, library as u64, |driver| driver.context()?.unload_module(library))
}
