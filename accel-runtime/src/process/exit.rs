//! Handlers that run when the process exits, or when the library that holds the runtime is unloaded.

use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;

static REGISTRAR: OnceLock<u32> = OnceLock::new();

/// Has `handler` run at exit. Handlers run in the reverse order of these calls.
pub(crate) fn at_exit(handler: extern "C" fn()) {
    unsafe extern "C" {
        safe fn atexit(handler: extern "C" fn()) -> std::ffi::c_int;
    }
    REGISTRAR.get_or_init(std::process::id);
    atexit(handler);
}

/// Whether this is not the process that first called `at_exit`.
/// A forked child has the handlers, but not what they are to clean up.
pub(crate) fn is_forked() -> bool {
    REGISTRAR.get() != Some(&std::process::id())
}

static COMPILATIONS: AtomicUsize = AtomicUsize::new(0);

/// Stands for a compilation in the background. While one lives, an exit waits.
///
/// The driver's compiler loads late and has exit handlers of its own, which would free its memory under it.
pub(crate) struct Compiling(());

impl Compiling {
    pub(crate) fn new() -> Compiling {
        struct BeforeAllHandlers;
        impl Drop for BeforeAllHandlers {
            fn drop(&mut self) {
                wait_for_compilations();
            }
        }
        thread_local!(static FIRST: BeforeAllHandlers = const { BeforeAllHandlers });

        COMPILATIONS.fetch_add(1, Relaxed);
        // Registered last, this handler runs before those that the driver's compiler has registered so far.
        at_exit(wait_for_compilations);
        // The exiting thread's destructors run before any handler, but having one would keep a library from unloading.
        if is_main_thread_of_own_executable() {
            _ = FIRST.try_with(|_| ());
        }
        Compiling(())
    }

    /// How many compilations are under way in the process.
    pub(crate) fn count() -> usize {
        COMPILATIONS.load(Acquire)
    }
}

impl Drop for Compiling {
    fn drop(&mut self) {
        COMPILATIONS.fetch_sub(1, Release);
    }
}

extern "C" fn wait_for_compilations() {
    while !is_forked() && Compiling::count() > 0 {
        std::thread::sleep(Duration::from_millis(1));
    }
}

#[cfg(target_os = "linux")]
fn is_main_thread_of_own_executable() -> bool {
    use std::ffi::{c_int, c_ulong, c_void};

    const AT_ENTRY: c_ulong = 9;
    unsafe extern "C" {
        safe fn getauxval(kind: c_ulong) -> c_ulong;
        fn dladdr(address: *const c_void, info: *mut [usize; 4]) -> c_int;
    }
    let image_at = |address: usize| {
        let mut info = [0; 4];
        // SAFETY: the address is only looked up, and a `Dl_info` is four pointers, of which the second is the image.
        (unsafe { dladdr(std::ptr::without_provenance(address), &mut info) } != 0).then_some(info[1])
    };
    let is_main =
        std::fs::read_link("/proc/thread-self").is_ok_and(|path| path.ends_with(std::process::id().to_string()));
    is_main && image_at(getauxval(AT_ENTRY) as usize) == image_at((&raw const COMPILATIONS).addr())
}

/// Windows tears a DLL down only after the program's own handlers.
#[cfg(not(target_os = "linux"))]
fn is_main_thread_of_own_executable() -> bool {
    false
}
