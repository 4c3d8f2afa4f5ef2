//! Loads a kernel from PTX, and starts it.

use std::ffi::{CStr, CString, c_void};
use std::ptr::null_mut;

use accel_compiler::schedule::Launch;
use cudarc::driver::sys::{self, CUjit_option};

use super::library::{Libraries, libraries};
use super::{Function, Stream, call};
use crate::error::{Error, ErrorKind};
use crate::stats;

/// A loaded module and its one kernel.
pub(crate) struct Module {
    holder: Holder,
    function: sys::CUfunction,
}

enum Holder {
    Module(sys::CUmodule),
    Library(&'static Libraries, *mut c_void),
}

// SAFETY: the driver lets any thread use a module.
unsafe impl Send for Module {}

/// The blocks and the threads that a kernel starts with, and the dynamic shared memory of each block.
#[derive(Clone, Copy)]
pub(crate) struct Geometry {
    pub(crate) blocks: [u32; 3],
    pub(crate) threads: [u32; 3],
    pub(crate) shared_bytes: u32,
}

/// # Safety
/// `image` is text that ends in NUL, or a whole and aligned binary.
pub(super) unsafe fn load(image: *const c_void) -> Result<sys::CUmodule, Error> {
    let (mut raw, mut log) = (null_mut(), [0_u8; 1024]);
    let mut options = [
        CUjit_option::CU_JIT_ERROR_LOG_BUFFER,
        CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
        CUjit_option::CU_JIT_GENERATE_LINE_INFO,
    ];
    let mut values =
        [log.as_mut_ptr().cast::<c_void>(), (log.len() - 1) as *mut c_void, std::ptr::without_provenance_mut(1)];
    // SAFETY: the caller vouches for the image, and the log is longer than the size that the driver is told.
    match unsafe { call!(cuModuleLoadDataEx(&mut raw, image, 3, options.as_mut_ptr(), values.as_mut_ptr())) } {
        Ok(()) => Ok(raw),
        Err(error) => Err(not_loaded(error, &CStr::from_bytes_until_nul(&log).unwrap_or_default().to_string_lossy())),
    }
}

/// The error for a failed load. Unlike other failed calls, that leaves the device usable, unless the error is sticky.
pub(super) fn not_loaded(error: Error, log: &str) -> Error {
    if error.is_sticky {
        return error;
    }
    Error::new(ErrorKind::KernelLoad, format!("the kernel did not load: {error}\n{log}").trim_end())
}

impl Stream {
    /// Starts a kernel of the user's. The driver copies the arguments before this returns.
    ///
    /// # Safety
    /// The function is loaded, `arguments` points to each of its parameters, and it touches device memory alone.
    pub(crate) unsafe fn start_function(
        &self,
        function: &Function,
        geometry: Geometry,
        arguments: &mut [*mut c_void],
    ) -> Result<(), Error> {
        stats::KERNEL_LAUNCHES.add(1);
        // SAFETY: the caller vouches for the function and its arguments, and the stream lives as long as `self`.
        unsafe { start_function(function.raw, geometry, arguments, self.handle()?) }
    }
}

/// # Safety
/// As for [`Stream::start_function`].
unsafe fn start_function(
    function: sys::CUfunction,
    Geometry { blocks: [x, y, z], threads: [width, height, depth], shared_bytes }: Geometry,
    arguments: &mut [*mut c_void],
    stream: sys::CUstream,
) -> Result<(), Error> {
    let arguments = if arguments.is_empty() { null_mut() } else { arguments.as_mut_ptr() };
    // SAFETY: the caller promises that the function is loaded, and that `arguments` points to its parameters.
    unsafe {
        call!(cuLaunchKernel(function, x, y, z, width, height, depth, shared_bytes, stream, arguments, null_mut()))
    }
}

/// A call of one of the compiler's kernels, which have one parameter.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct KernelCall<'a> {
    pub(super) function: sys::CUfunction,
    pub(super) blocks: u32,
    pub(super) threads: [u32; 2],
    pub(super) arguments: &'a [u64],
}

impl KernelCall<'_> {
    pub(super) fn new(function: sys::CUfunction, launch: &Launch) -> KernelCall<'_> {
        KernelCall { function, blocks: launch.blocks, threads: launch.threads, arguments: &launch.arguments }
    }

    /// # Safety
    /// The function is loaded, and the grid and the arguments come from its schedule.
    pub(super) unsafe fn start(self, stream: sys::CUstream) -> Result<(), Error> {
        let [width, height] = self.threads;
        let geometry = Geometry { blocks: [self.blocks, 1, 1], threads: [width, height, 1], shared_bytes: 0 };
        // SAFETY: the schedule gives its kernel its one parameter, and kernels touch only memory that the driver gave out.
        unsafe { start_function(self.function, geometry, &mut [self.arguments.as_ptr().cast_mut().cast()], stream) }
    }
}

fn c_text(text: &str) -> CString {
    CString::new(text).expect("PTX has no NUL")
}

impl Module {
    /// Compiles and loads PTX. Other threads' calls to the driver wait meanwhile.
    pub(crate) fn load(ptx: &str, entry: &str) -> Result<Module, Error> {
        let ptx = c_text(ptx);
        // SAFETY: the text ends in NUL.
        Module::with_entry(Holder::Module(unsafe { load(ptx.as_ptr().cast()) }?), entry)
    }

    /// As `load`, but other threads' calls go on meanwhile, if the driver has CUDA 12's libraries.
    /// The driver's linker would allow that too, but makes slower code.
    pub(crate) fn load_in_background(ptx: &str, entry: &str) -> Result<Module, Error> {
        let Some(table) = libraries() else { return Module::load(ptx, entry) };
        let (ptx, mut raw) = (c_text(ptx), null_mut());
        let (mut option, mut value) = (CUjit_option::CU_JIT_GENERATE_LINE_INFO, std::ptr::without_provenance_mut(1));
        let text = ptx.as_ptr().cast();
        // SAFETY: the text ends in NUL, and the driver copies it. There is one option.
        unsafe {
            call!(table, cuLibraryLoadData(&mut raw, text, &mut option, &mut value, 1, null_mut(), null_mut(), 0))
        }?;
        Module::with_entry(Holder::Library(table, raw), entry)
    }

    fn with_entry(holder: Holder, entry: &str) -> Result<Module, Error> {
        let (mut function, mut kernel, entry) = (null_mut(), null_mut(), c_text(entry));
        // SAFETY: the name ends in NUL, and `function` and `kernel` are places for the answers.
        let found = unsafe {
            match holder {
                Holder::Module(raw) => call!(cuModuleGetFunction(&mut function, raw, entry.as_ptr())),
                Holder::Library(table, raw) => call!(table, cuLibraryGetKernel(&mut kernel, raw, entry.as_ptr()))
                    .and_then(|()| call!(table, cuKernelGetFunction(&mut function, kernel))),
            }
        };
        let module = Module { holder, function };
        match found {
            Ok(()) => Ok(module),
            Err(error) => Err(not_loaded(error, "")).inspect_err(|_| module.unload()),
        }
    }

    /// How many blocks of this size a multiprocessor runs at once.
    pub(crate) fn resident_blocks(&self, threads: u32) -> Result<u32, Error> {
        let mut blocks = 0;
        // SAFETY: the function lives as long as `self`, and `blocks` is a place for the answer.
        unsafe { call!(cuOccupancyMaxActiveBlocksPerMultiprocessor(&mut blocks, self.function, threads as i32, 0)) }?;
        Ok(blocks as u32)
    }

    /// Starts the kernel. `launch` must come from the schedule that this module's PTX came from.
    pub(crate) fn start(&self, launch: &Launch, stream: &Stream) -> Result<(), Error> {
        stats::KERNEL_LAUNCHES.add(1);
        // SAFETY: the module is loaded, and the launch is its own.
        unsafe { KernelCall::new(self.function, launch).start(stream.handle()?) }
    }

    /// As [`start`](Self::start), but the stream may hold it back. The module must stay loaded until the stream has
    /// [finished with it](Stream::finish_with_modules).
    pub(crate) fn start_or_hold(&self, launch: &Launch, stream: &Stream) -> Result<(), Error> {
        stats::KERNEL_LAUNCHES.add(1);
        // SAFETY: the module stays loaded, the launch is its own, and memory is freed only after a wait for the stream.
        unsafe { stream.start_or_hold(KernelCall::new(self.function, launch)) }
    }

    /// Unloads the module, which no unfinished work may use.
    pub(crate) fn unload(self) {
        // SAFETY: `self` is the only holder.
        drop(unsafe {
            match self.holder {
                Holder::Module(raw) => call!(cuModuleUnload(raw)),
                Holder::Library(table, raw) => call!(table, cuLibraryUnload(raw)),
            }
        });
    }
}
