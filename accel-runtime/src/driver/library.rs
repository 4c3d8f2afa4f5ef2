//! Finds the driver's library and its entry points, or says what is wrong with it and what to do.
//!
//! cudarc supplies the types alone. Its loader cannot take a path, prefers the toolkit's stub to
//! the driver, and panics at a missing symbol.

use std::error::Error as _;
use std::ffi::{OsStr, c_char, c_int, c_uint, c_void};
use std::path::Path;
use std::sync::OnceLock;

use cudarc::driver::sys::{
    CUDA_KERNEL_NODE_PARAMS_st, CUDA_MEMCPY2D, CUcontext, CUdevice, CUdevice_attribute, CUevent, CUfunction,
    CUfunction_attribute, CUgraph, CUgraphExec, CUgraphNode, CUjit_option, CUmodule, CUpointer_attribute, CUstream,
};
use libloading::Library;

use super::{Status, status};
use crate::error::{Error, ErrorKind};
use crate::settings;

/// The unversioned name comes last, as it is often the toolkit's stub.
const NAMES: &[&str] = if cfg!(windows) { &["nvcuda.dll"] } else { &["libcuda.so.1", "libcuda.so"] };
/// The oldest CUDA that has all the [`EntryPoints`].
const OLDEST_VERSION: Version = Version(11_000);

macro_rules! entry_points {
    ($(#[$doc:meta])* $table:ident: $($name:ident($($parameter:ty),*);)*) => {
        $(#[$doc])*
        #[expect(non_snake_case, reason = "the names are the driver's")]
        pub(super) struct $table {
            $(pub(super) $name: unsafe extern "C" fn($($parameter),*) -> Status,)*
        }

        impl $table {
            fn of(library: &Library) -> Result<$table, String> {
                // SAFETY: each field has the signature that `cuda.h` gives its name.
                unsafe { Ok($table { $($name: symbol(library, stringify!($name))?,)* }) }
            }
        }
    };
}

entry_points! {
    /// The entry points that every driver must have.
    EntryPoints:
    cuInit(c_uint);
    cuGetErrorName(Status, *mut *const c_char);
    cuDeviceGetCount(*mut c_int);
    cuDeviceGet(*mut CUdevice, c_int);
    cuDeviceGetName(*mut c_char, c_int, CUdevice);
    cuDeviceGetAttribute(*mut c_int, CUdevice_attribute, CUdevice);
    cuDevicePrimaryCtxRetain(*mut CUcontext, CUdevice);
    cuDevicePrimaryCtxRelease_v2(CUdevice);
    cuCtxPushCurrent_v2(CUcontext);
    cuCtxPopCurrent_v2(*mut CUcontext);
    cuMemGetInfo_v2(*mut usize, *mut usize);
    cuMemAlloc_v2(*mut u64, usize);
    cuMemFree_v2(u64);
    cuMemHostAlloc(*mut *mut c_void, usize, c_uint);
    cuMemHostGetDevicePointer_v2(*mut u64, *mut c_void, c_uint);
    cuMemFreeHost(*mut c_void);
    cuMemHostRegister_v2(*mut c_void, usize, c_uint);
    cuMemHostUnregister(*mut c_void);
    cuPointerGetAttributes(c_uint, *mut CUpointer_attribute, *mut *mut c_void, u64);
    cuMemcpyHtoDAsync_v2(u64, *const c_void, usize, CUstream);
    cuMemcpyDtoHAsync_v2(*mut c_void, u64, usize, CUstream);
    cuMemcpy2DAsync_v2(*const CUDA_MEMCPY2D, CUstream);
    cuMemcpyDtoDAsync_v2(u64, u64, usize, CUstream);
    cuMemsetD8Async(u64, u8, usize, CUstream);
    cuMemsetD32Async(u64, c_uint, usize, CUstream);
    cuStreamCreate(*mut CUstream, c_uint);
    cuStreamQuery(CUstream);
    cuStreamSynchronize(CUstream);
    cuStreamWaitEvent(CUstream, CUevent, c_uint);
    cuStreamDestroy_v2(CUstream);
    cuEventCreate(*mut CUevent, c_uint);
    cuEventRecord(CUevent, CUstream);
    cuEventSynchronize(CUevent);
    cuEventElapsedTime(*mut f32, CUevent, CUevent);
    cuEventDestroy_v2(CUevent);
    cuModuleLoadDataEx(*mut CUmodule, *const c_void, c_uint, *mut CUjit_option, *mut *mut c_void);
    cuModuleGetFunction(*mut CUfunction, CUmodule, *const c_char);
    cuFuncGetAttribute(*mut c_int, CUfunction_attribute, CUfunction);
    cuModuleUnload(CUmodule);
    cuOccupancyMaxActiveBlocksPerMultiprocessor(*mut c_int, CUfunction, c_int, usize);
    cuLaunchKernel(
        CUfunction, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, c_uint, CUstream, *mut *mut c_void, *mut *mut c_void
    );
}

entry_points! {
    /// The entry points that CUDA 12 added, to compile a kernel without holding up the context. `c_void`s are handles.
    Libraries:
    cuLibraryLoadData(
        *mut *mut c_void, *const c_void, *mut CUjit_option, *mut *mut c_void, c_uint, *mut c_uint, *mut *mut c_void, c_uint
    );
    cuLibraryGetKernel(*mut *mut c_void, *mut c_void, *const c_char);
    cuKernelGetFunction(*mut CUfunction, *mut c_void);
    cuLibraryUnload(*mut c_void);
}

entry_points! {
    /// The entry points for graphs, which start many kernels by one call. CUDA 11.4 has them all.
    Graphs:
    cuGraphCreate(*mut CUgraph, c_uint);
    cuGraphAddKernelNode(*mut CUgraphNode, CUgraph, *const CUgraphNode, usize, *const CUDA_KERNEL_NODE_PARAMS_st);
    cuGraphInstantiateWithFlags(*mut CUgraphExec, CUgraph, u64);
    cuGraphLaunch(CUgraphExec, CUstream);
    cuGraphDestroy(CUgraph);
    cuGraphExecDestroy(CUgraphExec);
}

/// The newest CUDA that a driver supports, in the driver's encoding.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub(crate) struct Version(c_int);

impl std::fmt::Display for Version {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "CUDA {}.{}", self.0 / 1000, self.0 % 1000 / 10)
    }
}

/// A library that has all that the runtime calls.
pub(crate) struct Driver {
    pub(crate) name: String,
    pub(crate) version: Version,
    entry_points: EntryPoints,
    libraries: Option<Libraries>,
    graphs: Option<Graphs>,
    /// Never unloaded: an initialised driver has threads.
    _library: Library,
}

static DRIVER: OnceLock<Driver> = OnceLock::new();

fn loaded() -> &'static Driver {
    DRIVER.get().expect("no call is made before the driver has loaded")
}

pub(super) fn entry_points() -> &'static EntryPoints {
    &loaded().entry_points
}

pub(super) fn libraries() -> Option<&'static Libraries> {
    loaded().libraries.as_ref()
}

pub(super) fn graphs() -> Option<&'static Graphs> {
    loaded().graphs.as_ref()
}

/// Loads the driver, unless that is done, and initialises it.
pub(crate) fn initialise() -> Result<&'static Driver, Error> {
    let driver = match DRIVER.get() {
        Some(driver) => driver,
        None => {
            let found = find(settings::defaults()?.driver.as_deref());
            found.map(|driver| DRIVER.get_or_init(|| driver)).map_err(no_driver)?
        }
    };
    let name = &driver.name;
    // SAFETY: the call takes no pointer.
    match unsafe { (driver.entry_points.cuInit)(0) } {
        status::SUCCESS => Ok(driver),
        status::NO_DEVICE => {
            let hidden =
                std::env::var_os("CUDA_VISIBLE_DEVICES").map(|list| format!("CUDA_VISIBLE_DEVICES is {list:?}"));
            let advice =
                hidden.as_deref().unwrap_or("see that `nvidia-smi` lists one, and start a container with `--gpus`");
            Err(Error::new(ErrorKind::NoDevice, format!("the NVIDIA driver found no GPU: {advice}")))
        }
        status::STUB_LIBRARY => Err(no_driver(stub(name))),
        status::DRIVER_MISMATCH => {
            Err(no_driver(format!("{name} does not match the kernel's NVIDIA module: reboot, or reinstall the driver")))
        }
        other => {
            let failure = status::failure("cuInit", other);
            Err(no_driver(format!("{name} did not start ({failure}): see what `nvidia-smi` says")))
        }
    }
}

fn no_driver(message: String) -> Error {
    Error::new(ErrorKind::NoDriver, message)
}

fn stub(name: &str) -> String {
    format!(
        "{name} is the CUDA toolkit's stub, not a driver: install the NVIDIA driver, and take the `stubs` folder \
         off the library path"
    )
}

fn find(chosen: Option<&OsStr>) -> Result<Driver, String> {
    if let Some(path) = chosen {
        let absent = || format!("ACC_CUDA_DRIVER names {}, which was not found: correct or unset it", path.display());
        return load(path)?.ok_or_else(absent);
    }
    NAMES.iter().find_map(|name| load(OsStr::new(name)).transpose()).unwrap_or_else(|| {
        Err(format!(
            "the NVIDIA driver's library ({}) was not found: install the driver, or set ACC_CUDA_DRIVER to its path",
            NAMES[0]
        ))
    })
}

/// Loads the library at `path`, and checks that it is a usable driver. `None` if there is no such file.
fn load(path: &OsStr) -> Result<Option<Driver>, String> {
    let name = path.display().to_string();
    let library = match open(path) {
        Ok(library) => library,
        Err(error) => {
            let reason = error.source().map_or_else(|| error.to_string(), ToString::to_string);
            // The loader starts with the name of the file that it missed, which may be a dependency.
            let blames_another = cfg!(unix) && !reason.starts_with(&format!("{name}:"));
            if !blames_another && !Path::new(path).exists() {
                return Ok(None);
            }
            return Err(format!(
                "{name} does not load, as it lacks a dependency or a symbol or is not for this system ({reason}): \
                 put what it needs on the library path, or reinstall the driver"
            ));
        }
    };
    let incomplete = |symbol: String| {
        format!("{name} lacks the symbol {symbol}: it must be the NVIDIA driver, or forward every call to it")
    };
    // An old driver lacks symbols too, so its age is the first thing to ask.
    let mut version = Version(0);
    // SAFETY: that is the signature in `cuda.h`, and `version` is a place for the answer.
    let answer = unsafe {
        let ask = symbol::<unsafe extern "C" fn(*mut c_int) -> Status>(&library, "cuDriverGetVersion");
        ask.map_err(incomplete)?(&mut version.0)
    };
    match answer {
        status::STUB_LIBRARY | status::OLD_STUB_LIBRARY => Err(stub(&name)),
        status::SUCCESS if version < OLDEST_VERSION => Err(format!(
            "{name} is too old: it supports {version}, and {OLDEST_VERSION} is needed; update the NVIDIA driver"
        )),
        status::SUCCESS => {
            let entry_points = EntryPoints::of(&library).map_err(incomplete)?;
            let (libraries, graphs) = (Libraries::of(&library).ok(), Graphs::of(&library).ok());
            Ok(Some(Driver { name, version, entry_points, libraries, graphs, _library: library }))
        }
        other => Err(format!("{name} did not tell its version (error {other}): reinstall the NVIDIA driver")),
    }
}

/// Binds every symbol now. Bound lazily, a missing one would end the process.
#[cfg(unix)]
fn open(path: &OsStr) -> Result<Library, libloading::Error> {
    use libloading::os::unix;
    // SAFETY: loading the driver runs its initialisers, which is what it is for.
    unsafe { unix::Library::open(Some(path), unix::RTLD_NOW | unix::RTLD_LOCAL) }.map(Library::from)
}

#[cfg(not(unix))]
fn open(path: &OsStr) -> Result<Library, libloading::Error> {
    // SAFETY: loading the driver runs its initialisers, which is what it is for.
    unsafe { Library::new(path) }
}

/// Looks a function up in the library. The error is the name that is missing.
///
/// # Safety
/// `F` is the function's type, and it is not called after the library is dropped.
unsafe fn symbol<F: Copy>(library: &Library, name: &str) -> Result<F, String> {
    // SAFETY: the caller vouches for the type, and for the library's lifetime.
    unsafe { library.get::<F>(name) }.map(|function| *function).map_err(|_| name.to_owned())
}
