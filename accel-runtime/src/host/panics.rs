//! Catches the panic of a chunk without a word, as that of an earlier chunk may be the one for the user to see.
//!
//! Rust prints a panic in the hook, before it unwinds. So ours goes in front of the program's, and passes all others on.

use std::any::Any;
use std::backtrace::{Backtrace, BacktraceStatus};
use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe, PanicHookInfo};
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

type Hook = Box<dyn Fn(&PanicHookInfo) + Send + Sync>;

thread_local! {
    /// While this thread runs a chunk, where the hook is to note the origin of a panic.
    static ORIGIN: Cell<*mut Option<PanicSite>> = const { Cell::new(std::ptr::null_mut()) };
}

/// The address of the hook that was installed last, or 0 once that is gone.
static LATEST: AtomicUsize = AtomicUsize::new(0);

struct PanicSite {
    location: String,
    backtrace: Backtrace,
}

/// A panic that has been caught, and not yet raised again.
pub(crate) struct Caught {
    payload: Box<dyn Any + Send>,
    /// Where the panic happened. It is absent if another hook has seen the panic, and so has told of it.
    origin: Option<PanicSite>,
}

impl Caught {
    pub(super) fn message(&self) -> Option<&str> {
        self.payload.downcast_ref::<String>().map(String::as_str).or_else(|| self.payload.downcast_ref().copied())
    }

    /// Where the panic happened, with a backtrace if those are on, unless the user has been told.
    pub(crate) fn origin(&self) -> Option<String> {
        self.origin.as_ref().map(|PanicSite { location, backtrace }| match backtrace.status() {
            BacktraceStatus::Captured => format!("{location}\n{backtrace}"),
            _ => location.clone(),
        })
    }

    /// Raises the panic again in this thread, so that the program's own hook sees it once.
    #[track_caller]
    pub(crate) fn raise(self) -> ! {
        match (&self.origin, self.payload.downcast_ref::<&'static str>(), self.payload.downcast_ref::<String>()) {
            (Some(_), Some(message), _) => panic::panic_any(*message),
            (Some(_), _, Some(message)) => panic::panic_any(message.clone()),
            _ => panic::resume_unwind(self.payload),
        }
    }
}

pub(super) fn catch<T>(work: impl FnOnce() -> T) -> Result<T, Caught> {
    let mut origin = None;
    let outer = ORIGIN.replace(&raw mut origin);
    let outcome = panic::catch_unwind(AssertUnwindSafe(work));
    ORIGIN.set(outer);
    outcome.map_err(|payload| Caught { payload, origin })
}

/// The program's own hook, behind ours.
struct Behind(Hook);

impl Behind {
    fn handle(&self, info: &PanicHookInfo) {
        // A second panic of the chunk aborts, so the program's hook must see it, and any that `raise` cannot repeat.
        let origin = ORIGIN.replace(std::ptr::null_mut());
        match info.location().filter(|_| !origin.is_null() && info.payload_as_str().is_some()) {
            // SAFETY: `catch` outlasts the pointer, and does not look at the origin meanwhile.
            Some(at) => unsafe {
                *origin = Some(PanicSite { location: at.to_string(), backtrace: Backtrace::capture() })
            },
            None => self.0(info),
        }
    }
}

impl Drop for Behind {
    /// Forgets our hook's address, as the program's next hook may get the same one.
    fn drop(&mut self) {
        LATEST.store(0, Relaxed);
    }
}

/// Puts our hook in front, unless it still is. The program may set its own at any time.
pub(super) fn install_hook() {
    static INSTALLING: Mutex<()> = Mutex::new(());
    let address = |hook: &Hook| std::ptr::from_ref(&**hook).addr();
    // Where a panic aborts, only the hook can tell of it.
    if cfg!(panic = "unwind")
        && !std::thread::panicking()
        && let Ok(_alone) = INSTALLING.try_lock()
    {
        let mut hook = panic::take_hook();
        if address(&hook) != LATEST.load(Relaxed) {
            let behind = Behind(hook);
            hook = Box::new(move |info| behind.handle(info));
            LATEST.store(address(&hook), Relaxed);
        }
        panic::set_hook(hook);
    }
}
