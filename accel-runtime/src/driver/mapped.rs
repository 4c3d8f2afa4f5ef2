//! Host memory that kernels store to directly, and a wait that ends as soon as their stores arrive.

use std::ptr::NonNull;
use std::sync::atomic::AtomicU64;
use std::time::{Duration, Instant};

use cudarc::driver::sys::CU_MEMHOSTALLOC_DEVICEMAP;

use super::library::entry_points;
use super::{Context, Stream, call, status};
use crate::error::Error;
use crate::stats;

/// The length of one spin. Between spins the host asks the driver, which reports a fault, and on Windows sends the
/// launches that it has batched.
const SPIN: Duration = Duration::from_micros(10);
/// After this many spins the driver's own wait costs little more, and it sleeps if the context is set to.
const MAX_SPINS: usize = 20;
/// The limit where later work is on the stream. After so long a wait, idling for one launch costs the device little.
const MAX_SPINS_BEFORE_LATER_WORK: usize = 200;

/// Words of pinned host memory that have an address on the device too.
///
/// A kernel's store of a whole word arrives as one, but in no order with its others. Its atomics are not to be
/// trusted here, as they would have to cross the bus.
pub(crate) struct MappedWords {
    host: NonNull<[AtomicU64]>,
    /// Where kernels find the first word.
    pub(crate) address: u64,
}

// SAFETY: the driver lets any thread use and free the memory.
unsafe impl Send for MappedWords {}

impl MappedWords {
    /// `None` if the device cannot map host memory, or the driver gives none.
    pub(crate) fn new(count: usize, context: &Context) -> Option<MappedWords> {
        let (mut start, bytes) = (std::ptr::null_mut(), count * size_of::<u64>());
        if !context.maps_host_memory {
            return None;
        }
        // SAFETY: `start` is a place for the answer.
        unsafe { call!(cuMemHostAlloc(&mut start, bytes, CU_MEMHOSTALLOC_DEVICEMAP)) }.ok()?;
        let first = NonNull::new(start)?.cast::<AtomicU64>();
        // SAFETY: the allocation holds `count` words, and is aligned for any type.
        unsafe { first.write_bytes(0, count) };
        let mut mapped = MappedWords { host: NonNull::slice_from_raw_parts(first, count), address: 0 };
        // SAFETY: the memory was allocated to be mapped, and `address` is a place for the answer.
        if unsafe { call!(cuMemHostGetDevicePointer_v2(&mut mapped.address, start, 0)) }.is_err() {
            mapped.free();
            return None;
        }
        Some(mapped)
    }

    pub(crate) fn words(&self) -> &[AtomicU64] {
        // SAFETY: the words have values and live as long as `self`. Atomics allow the device to change them.
        unsafe { self.host.as_ref() }
    }

    /// Frees the words, which no unfinished kernel may use.
    pub(crate) fn free(self) {
        // SAFETY: `self` is the only holder.
        drop(unsafe { call!(cuMemFreeHost(self.host.as_ptr().cast())) });
    }
}

impl Stream {
    /// Waits until `has_arrived` holds, or else until all of the stream's work has ended or failed.
    pub(crate) fn finish_unless(&self, has_arrived: impl FnMut() -> bool) -> Result<(), Error> {
        self.spin(MAX_SPINS, has_arrived)
    }

    /// As `finish_unless`, for when later work is on the stream. It spins for longer, as the driver's own wait would
    /// outlast that work and leave the device idle.
    pub(crate) fn wait_until(&self, has_arrived: impl FnMut() -> bool) -> Result<(), Error> {
        self.spin(MAX_SPINS_BEFORE_LATER_WORK, has_arrived)
    }

    fn spin(&self, spins: usize, mut has_arrived: impl FnMut() -> bool) -> Result<(), Error> {
        let raw = self.handle()?;
        let mut arrives_soon = || {
            let start = Instant::now();
            while !has_arrived() {
                if start.elapsed() > SPIN {
                    return false;
                }
                std::hint::spin_loop();
            }
            true
        };
        for _ in 0..spins {
            if arrives_soon() {
                stats::HOST_WAITS.add(1);
                return Ok(());
            }
            // SAFETY: the stream lives as long as `self`.
            match unsafe { (entry_points().cuStreamQuery)(raw) } {
                status::NOT_READY => {}
                status::SUCCESS => break,
                // Not every error says that the work has ended, and the caller may free what it uses.
                error => return Err(status::failure("cuStreamQuery", error)).inspect_err(|_| drop(self.finish())),
            }
        }
        self.finish()
    }
}
