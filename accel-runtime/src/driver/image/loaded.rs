//! A module of the user's, and its kernels.

use std::ffi::CString;
use std::ptr::null_mut;

use cudarc::driver::sys::{self, CUfunction_attribute as Attribute};

use super::Checked;
use crate::driver::library::entry_points;
use crate::driver::{call, module, status};
use crate::error::{Error, ErrorKind};

pub(crate) struct LoadedImage {
    raw: sys::CUmodule,
    /// The image, aligned and closed by a NUL. A driver that loads kernels lazily may come back to it.
    _bytes: Vec<u64>,
}

// SAFETY: the driver lets any thread use a module.
unsafe impl Send for LoadedImage {}

/// A kernel, valid until its image is unloaded.
pub(crate) struct Function {
    pub(in crate::driver) raw: sys::CUfunction,
    pub(crate) max_threads: u32,
    /// The static shared memory that the kernel declares.
    pub(crate) shared_bytes: u32,
}

impl LoadedImage {
    pub(crate) fn new(image: Checked) -> Result<LoadedImage, Error> {
        let word = |bytes: &[u8]| u64::from_ne_bytes(std::array::from_fn(|byte| bytes.get(byte).copied().unwrap_or(0)));
        let bytes: Vec<u64> = image.bytes().chunks(size_of::<u64>()).map(word).chain([0]).collect();
        // SAFETY: text now ends in NUL, and a binary was checked to hold all that its headers describe.
        let raw = unsafe { module::load(bytes.as_ptr().cast()) }?;
        Ok(LoadedImage { raw, _bytes: bytes })
    }

    pub(crate) fn function(&self, name: &str) -> Result<Function, Error> {
        let absent = || {
            let message = format!("the image has no kernel `{name}`; in C++, declare it `extern \"C\"`");
            Error::new(ErrorKind::KernelLoad, message)
        };
        let (symbol, mut raw) = (CString::new(name).map_err(|_| absent())?, null_mut());
        // SAFETY: the module is loaded, the name ends in NUL, and `raw` is a place for the answer.
        match unsafe { (entry_points().cuModuleGetFunction)(&mut raw, self.raw, symbol.as_ptr()) } {
            status::NOT_FOUND => return Err(absent()),
            answer => status::check("cuModuleGetFunction", answer).map_err(|error| module::not_loaded(error, ""))?,
        }
        let attribute = |attribute: Attribute| {
            let mut value = 0;
            // SAFETY: the function exists, and `value` is a place for the answer.
            unsafe { call!(cuFuncGetAttribute(&mut value, attribute, raw)) }.map(|()| value as u32)
        };
        Ok(Function {
            raw,
            max_threads: attribute(Attribute::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            shared_bytes: attribute(Attribute::CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)?,
        })
    }

    /// Unloads the image, which no unfinished work may use.
    pub(crate) fn unload(self) {
        // SAFETY: `self` is the only holder.
        drop(unsafe { call!(cuModuleUnload(self.raw)) });
    }
}
