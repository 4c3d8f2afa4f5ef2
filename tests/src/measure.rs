//! Runs work in one place, and counts what the runtime did for it.

use accel_runtime::{Fusion, Target, stats, wait, with_fusion, with_target};

use crate::lock;

macro_rules! counts {
    ($($field:ident),*) => {
        /// How much each running total of [`stats`] grew.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub struct Counts {
            $(#[doc = concat!("The growth of `", stringify!($field), "`.")] pub $field: u64,)*
        }

        /// Runs `work` under the lock. What it queues is counted, and what was queued before it is not.
        pub fn counted<R>(work: impl FnOnce() -> R) -> (R, Counts) {
            let _lock = lock();
            wait().expect("earlier work finishes");
            let before = stats();
            let result = work();
            wait().expect("the work finishes");
            let after = stats();
            (result, Counts { $($field: after.$field - before.$field,)* })
        }
    };
}

counts! {
    device_nests, host_nests, kernel_launches, fused_passes, bytes_to_device, bytes_to_host, registrations,
    device_allocations, host_waits, host_passes
}

/// Runs `work` with its nests on the device. It takes no lock, so a test's own threads can call it.
pub fn on_gpu<R>(fusion: Fusion, work: impl FnOnce() -> R) -> R {
    with_target(Target::Gpu, || with_fusion(fusion, work))
}

/// Like [`on_gpu`], but under the lock, and asserts that no failed guard sent a nest to the host.
#[track_caller]
pub fn only_on_gpu<R>(fusion: Fusion, work: impl FnOnce() -> R) -> R {
    let (result, counts) = counted(|| on_gpu(fusion, work));
    assert!(counts.device_nests > 0 && counts.host_nests == 0, "{counts:?}");
    result
}

/// Runs `work` as the plain program. It takes no lock either.
pub fn serially<R>(work: impl FnOnce() -> R) -> R {
    with_target(Target::Serial, work)
}
