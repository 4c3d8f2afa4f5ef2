//! Checks the promise: a program gives the same bits wherever its nests run.

use std::fmt::Display;
use std::panic::{self, AssertUnwindSafe};
use std::thread;

use accel_runtime::{Fusion, Target, with_fusion, with_target};

use crate::{Counts, Same, assert_same, counted, device, lock, on_gpu, serially};

/// Where the nests must run when the target is the GPU. Without it, a silent fallback would pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Expect {
    /// At least one on the device, and none on the host.
    Device,
    /// Likewise, and where fusion is forced, a pass is fused.
    Fused,
    /// None on the host. There may be none at all.
    NotHost,
    /// At least one on the host, as after a failed guard.
    Host,
}

impl Expect {
    fn is_met(self, fusion: Fusion, counts: Counts) -> bool {
        match self {
            _ if fusion == Fusion::Never && counts.fused_passes > 0 => false,
            Expect::Fused if fusion == Fusion::Always && counts.fused_passes == 0 => false,
            Expect::Device | Expect::Fused => counts.device_nests > 0 && counts.host_nests == 0,
            Expect::NotHost => counts.host_nests == 0,
            Expect::Host => counts.host_nests > 0,
        }
    }
}

/// Names the run in which the work itself panicked.
struct Run(String);

impl Drop for Run {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("in the run: {}", self.0);
        }
    }
}

/// Runs `work` serially, and on all cores and on the device both unfused and fused, and asserts that all five
/// results are the same. Returns the serial one. `case` names the inputs in a failure.
#[track_caller]
pub fn compare_with<R: Same>(expect: Expect, case: impl Display, work: impl Fn() -> R) -> R {
    let _lock = lock();
    let run = Run(format!("{case}, serial"));
    let expected = serially(&work);
    drop(run);

    for fusion in [Fusion::Auto, Fusion::Always] {
        let run = Run(format!("{case}, on all cores with Fusion::{fusion:?}"));
        let (result, counts) = counted(|| with_target(Target::Multicore, || with_fusion(fusion, &work)));
        assert_same(&run.0, &result, &expected);
        assert_eq!(counts.device_nests, 0, "{}", run.0);
    }

    let Some(_device) = device() else { return expected };
    for fusion in [Fusion::Never, Fusion::Always] {
        let run = Run(format!("{case}, on the device with Fusion::{fusion:?}"));
        let (result, counts) = counted(|| on_gpu(fusion, &work));
        assert_same(&run.0, &result, &expected);
        assert!(expect.is_met(fusion, counts), "{}: expected {expect:?}, but counted {counts:?}", run.0);
    }
    expected
}

/// [`compare_with`] and [`Expect::Device`].
#[track_caller]
pub fn compare<R: Same>(case: impl Display, work: impl Fn() -> R) -> R {
    compare_with(Expect::Device, case, work)
}

/// [`compare_with`] and [`Expect::Fused`].
#[track_caller]
pub fn compare_fused<R: Same>(case: impl Display, work: impl Fn() -> R) -> R {
    compare_with(Expect::Fused, case, work)
}

/// Asserts that `work` panics everywhere with one message, and leaves the same values in what `input`
/// made. Returns the message.
#[track_caller]
pub fn compare_panics<A: Same>(case: impl Display, input: impl Fn() -> A, work: impl Fn(&mut A)) -> String {
    let outcome = || {
        let mut values = input();
        (panic_message(|| work(&mut values)), values)
    };
    compare_with(Expect::Host, case, outcome).0
}

/// Asserts that `work` panics, and returns the message.
#[track_caller]
pub fn panic_message<R>(work: impl FnOnce() -> R) -> String {
    let Err(payload) = panic::catch_unwind(AssertUnwindSafe(work)) else { panic!("a panic was expected") };
    let text = payload.downcast_ref::<String>().map(String::as_str).or(payload.downcast_ref::<&str>().copied());
    text.expect("the panic has a message").to_owned()
}
