//! Counts what the process has done.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

pub(crate) struct Counter(AtomicU64);

impl Counter {
    pub(crate) fn add(&self, amount: usize) {
        self.0.fetch_add(amount as u64, Relaxed);
    }

    pub(crate) fn subtract(&self, amount: usize) {
        self.0.fetch_sub(amount as u64, Relaxed);
    }
}

macro_rules! counters {
    ($(#[$doc:meta] $field:ident $counter:ident,)*) => {
        /// What the whole process has done so far. Queued nests count as launches only once they start.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub struct Stats {
            $(#[$doc] pub $field: u64,)*
        }

        $(pub(crate) static $counter: Counter = Counter(AtomicU64::new(0));)*

        /// Reads the counters. It waits for nothing.
        pub fn stats() -> Stats {
            Stats { $($field: $counter.0.load(Relaxed),)* }
        }
    };
}

counters! {
    /// Nests that went to the GPU.
    device_nests DEVICE_NESTS,
    /// Nests that ran on the host, in parallel or not.
    host_nests HOST_NESTS,
    /// Kernels started, fused passes included.
    kernel_launches KERNEL_LAUNCHES,
    /// Kernels started that did the work of several nests.
    fused_passes FUSED_PASSES,
    /// Passes on the host that did the work of several nests.
    host_passes HOST_PASSES,
    /// The times that the host blocked on the GPU: for a reduction, a check, a copy or a `wait()`.
    host_waits HOST_WAITS,
    /// Bytes of arrays copied to the GPU.
    bytes_to_device BYTES_TO_DEVICE,
    /// Bytes of arrays copied from the GPU.
    bytes_to_host BYTES_TO_HOST,
    /// Calls to the driver that asked it to pin host memory.
    registrations REGISTRATIONS,
    /// Calls to the driver that asked it for device memory.
    device_allocations DEVICE_ALLOCATIONS,
    /// The user's memory that is pinned now.
    pinned_bytes PINNED_BYTES,
    /// Device memory in use now. What the pool keeps for reuse is not counted.
    device_bytes DEVICE_BYTES,
}

pub(crate) static KERNELS_COMPILED: Counter = Counter(AtomicU64::new(0));

/// Unfused kernels whose PTX had to be written at run time, as the macro had not embedded it.
pub fn kernels_compiled() -> u64 {
    KERNELS_COMPILED.0.load(Relaxed)
}
