//! Measures the cost of some code in instructions, which unlike its time do not depend on the machine's load.

use std::arch::asm;
use std::ffi::c_int;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

const SIGTRAP: c_int = 5;
/// While this bit of the flags is set, the processor traps after each instruction.
const TRAP_FLAG: u8 = 8;

static TRAPS: AtomicU64 = AtomicU64::new(0);

unsafe extern "C" {
    fn signal(number: c_int, handler: extern "C" fn(c_int)) -> usize;
}

extern "C" fn count_trap(_: c_int) {
    TRAPS.fetch_add(1, Relaxed);
}

/// The instructions that this thread runs for `work`, which must neither panic nor start a thread.
///
/// Each takes some microseconds. Call it in a [`Child`](crate::Child), as it takes over `SIGTRAP`.
pub fn instructions(work: impl FnOnce()) -> u64 {
    let before = TRAPS.load(Relaxed);
    // SAFETY: the handler only adds to an atomic. The code changes one flag, and leaves the stack as it was.
    unsafe {
        signal(SIGTRAP, count_trap);
        asm!("pushfq", "bts qword ptr [rsp], {}", "popfq", const TRAP_FLAG);
    }
    work();
    // SAFETY: this changes that flag back, and leaves the stack as it was.
    unsafe { asm!("pushfq", "btr qword ptr [rsp], {}", "popfq", const TRAP_FLAG) };
    TRAPS.load(Relaxed) - before
}
