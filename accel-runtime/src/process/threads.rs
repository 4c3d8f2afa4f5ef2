//! Starts the runtime's threads in a way that lets a shared library unload afterwards.
//!
//! `std::thread::spawn` leaves a thread-local destructor on the thread that calls it, and the loader
//! keeps a library mapped until such a thread ends. So a thread that ends at once makes that call.

use std::io;
use std::thread::{Builder, JoinHandle};

pub(crate) fn spawn<R: Send + 'static>(
    name: String,
    work: impl FnOnce() -> R + Send + 'static,
) -> io::Result<JoinHandle<R>> {
    let (mut start, mut started) = (Some(|| Builder::new().name(name).spawn(work)), None);
    on_passing_thread(&mut || started = start.take().map(|start| start()))?;
    started.expect("the passing thread has run")
}

#[cfg(unix)]
fn on_passing_thread(mut work: &mut (dyn FnMut() + Send)) -> io::Result<()> {
    use std::ffi::{c_int, c_void};
    use std::os::unix::thread::RawPthread;
    use std::ptr::{null, null_mut};

    type Start = unsafe extern "C" fn(*mut c_void) -> *mut c_void;

    unsafe extern "C" {
        fn pthread_create(
            thread: *mut RawPthread,
            attributes: *const c_void,
            start: Start,
            argument: *mut c_void,
        ) -> c_int;
        fn pthread_join(thread: RawPthread, result: *mut *mut c_void) -> c_int;
    }

    unsafe extern "C" fn run(work: *mut c_void) -> *mut c_void {
        // SAFETY: the pointer is to the caller's closure, which the caller leaves alone until this thread has ended.
        unsafe { (*work.cast::<&mut (dyn FnMut() + Send)>())() };
        null_mut()
    }

    let mut thread = RawPthread::default();
    // SAFETY: `thread` is a place for the answer, and the new thread is joined while `work` lives.
    match unsafe { pthread_create(&mut thread, null(), run, (&raw mut work).cast()) } {
        // SAFETY: the thread was just made, and nothing else knows it.
        0 => assert_eq!(unsafe { pthread_join(thread, null_mut()) }, 0, "a new thread can be joined"),
        code => return Err(io::Error::from_raw_os_error(code)),
    }
    Ok(())
}

/// Windows unloads a library whatever its thread-local destructors.
#[cfg(not(unix))]
fn on_passing_thread(work: &mut (dyn FnMut() + Send)) -> io::Result<()> {
    work();
    Ok(())
}
