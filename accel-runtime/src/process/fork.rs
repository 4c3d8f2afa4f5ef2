//! What a forked child must not take over. It has its parent's memory, but none of the other threads.

use std::marker::PhantomData;
use std::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicPtr, AtomicU32};
use std::sync::{Mutex, MutexGuard};

use super::locks::lock;

static FORKS: AtomicU32 = AtomicU32::new(0);

/// A number that differs from what any ancestor process got here. Unlike a process id, it takes no system call.
#[inline]
pub(crate) fn generation() -> u32 {
    // A `Once` could be caught half run by a fork. Registering twice is harmless.
    static IS_WATCHED: AtomicBool = AtomicBool::new(false);
    if !IS_WATCHED.load(Acquire) {
        watch();
        IS_WATCHED.store(true, Release);
    }
    FORKS.load(Relaxed)
}

#[cfg(unix)]
#[cold]
fn watch() {
    type Handler = Option<extern "C" fn()>;
    unsafe extern "C" {
        safe fn pthread_atfork(before: Handler, in_parent: Handler, in_child: Handler) -> std::ffi::c_int;
    }
    extern "C" fn count() {
        FORKS.fetch_add(1, Relaxed);
    }
    pthread_atfork(None, None, Some(count));
}

#[cfg(not(unix))]
fn watch() {}

/// A locked value for a `static`. A forked child starts from the default, as a thread that it lacks may hold the lock.
pub(crate) struct PerProcess<T>(AtomicPtr<(u32, Mutex<T>)>, PhantomData<Mutex<T>>);

impl<T: Default> PerProcess<T> {
    pub(crate) const fn new() -> Self {
        PerProcess(AtomicPtr::new(std::ptr::null_mut()), PhantomData)
    }

    #[inline]
    pub(crate) fn lock(&self) -> MutexGuard<'_, T> {
        let generation = generation();
        loop {
            let known = self.0.load(Acquire);
            // SAFETY: the pointer is null, or comes from a box that is never freed.
            match unsafe { known.as_ref() } {
                Some((made_in, mutex)) if *made_in == generation => return lock(mutex),
                // If another thread comes first, this box is left unused.
                _ => {
                    _ = self.0.compare_exchange(
                        known,
                        Box::into_raw(Box::new((generation, Mutex::default()))),
                        AcqRel,
                        Acquire,
                    )
                }
            }
        }
    }
}
