//! Allocates device memory, pins host memory, and copies between the two.

use std::sync::Mutex;

use cudarc::driver::sys::{CUDA_MEMCPY2D, CUmemorytype, CUpointer_attribute};

use super::library::entry_points;
use super::{Stream, call, status};
use crate::error::Error;
use crate::insight::Direction;
use crate::process::locks::lock;
use crate::stats;

/// About how many addresses of a large range are probed for the registrations of other libraries.
const MAX_PROBES: usize = 64;
const MIN_PROBE_DISTANCE: usize = 16 << 10;

/// Allocates device memory. `None` if the device has too little.
pub(crate) fn allocate(bytes: usize) -> Result<Option<u64>, Error> {
    let mut address = 0;
    stats::DEVICE_ALLOCATIONS.add(1);
    // SAFETY: `address` is a place for the answer.
    match unsafe { (entry_points().cuMemAlloc_v2)(&mut address, bytes) } {
        status::OUT_OF_MEMORY => Ok(None),
        result => status::check("cuMemAlloc", result).map(|()| Some(address)),
    }
}

/// Frees an allocation, which no unfinished work may use.
pub(crate) fn free(address: u64) {
    // SAFETY: device memory is never dereferenced on the host.
    drop(unsafe { call!(cuMemFree_v2(address)) });
}

pub(crate) fn free_and_total_bytes() -> Result<(u64, u64), Error> {
    let (mut free, mut total) = (0, 0);
    // SAFETY: both are places for the answer.
    unsafe { call!(cuMemGetInfo_v2(&mut free, &mut total)) }.map(|()| (free as u64, total as u64))
}

/// Pins a range, and returns whether it did. It leaves alone a range of which a probe finds a part pinned already.
///
/// # Safety
/// The range stays allocated until it is unregistered.
pub(crate) unsafe fn register(start: usize, bytes: usize) -> bool {
    // Another device's thread may want the same bytes.
    static REGISTERING: Mutex<()> = Mutex::new(());
    let _turn = lock(&REGISTERING);
    // The driver answers for one address at a time. It refuses an overlap that falls between two probes.
    let probes = (start..start + bytes).step_by((bytes / MAX_PROBES).max(MIN_PROBE_DISTANCE));
    if !probes.chain([start + bytes - 1]).all(is_pageable) {
        return false;
    }
    stats::REGISTRATIONS.add(1);
    // SAFETY: the caller keeps the range allocated until it is unregistered.
    unsafe { call!(cuMemHostRegister_v2(start as *mut _, bytes, 0)) }.is_ok()
}

fn is_pageable(address: usize) -> bool {
    let (mut attribute, mut memory_type) = (CUpointer_attribute::CU_POINTER_ATTRIBUTE_MEMORY_TYPE, 0_u32);
    let mut answer = (&raw mut memory_type).cast();
    // SAFETY: `memory_type` is a place for the one answer, and the address is only looked up.
    unsafe { call!(cuPointerGetAttributes(1, &mut attribute, &mut answer, address as u64)) }.is_ok() && memory_type == 0
}

/// Unpins the range that begins at `start`. No unfinished copy may use it.
pub(crate) fn unregister(start: usize) {
    // SAFETY: the driver only looks the address up.
    drop(unsafe { call!(cuMemHostUnregister(start as *mut _)) });
}

/// Equally spaced runs of bytes on both sides.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Rows {
    pub(crate) host: usize,
    pub(crate) host_pitch: usize,
    pub(crate) device: u64,
    pub(crate) device_pitch: usize,
    pub(crate) bytes: usize,
    pub(crate) count: usize,
}

impl Stream {
    /// Starts a copy. It may still be in flight on return, even if the memory is pageable.
    ///
    /// # Safety
    /// Until the copy ends, the host's rows stay allocated and nothing else writes them, or reads
    /// them if they are the destination.
    pub(crate) unsafe fn copy(&self, direction: Direction, rows: Rows) -> Result<(), Error> {
        let (host, device) = (CUmemorytype::CU_MEMORYTYPE_HOST, CUmemorytype::CU_MEMORYTYPE_DEVICE);
        let [(from, from_pitch), (to, to_pitch)] = match direction {
            Direction::ToDevice => [(host, rows.host_pitch), (device, rows.device_pitch)],
            Direction::ToHost => [(device, rows.device_pitch), (host, rows.host_pitch)],
        };
        // The driver reads only the address that each side's memory type names.
        let copy = CUDA_MEMCPY2D {
            srcXInBytes: 0,
            srcY: 0,
            srcMemoryType: from,
            srcHost: rows.host as *const _,
            srcDevice: rows.device,
            srcArray: std::ptr::null_mut(),
            srcPitch: from_pitch,
            dstXInBytes: 0,
            dstY: 0,
            dstMemoryType: to,
            dstHost: rows.host as *mut _,
            dstDevice: rows.device,
            dstArray: std::ptr::null_mut(),
            dstPitch: to_pitch,
            WidthInBytes: rows.bytes,
            Height: rows.count,
        };
        // SAFETY: the caller keeps the host's rows allocated and undisturbed until the copy ends.
        unsafe {
            match (rows.count, direction) {
                (1, Direction::ToDevice) => {
                    call!(cuMemcpyHtoDAsync_v2(rows.device, copy.srcHost, rows.bytes, self.handle()?))
                }
                (1, Direction::ToHost) => {
                    call!(cuMemcpyDtoHAsync_v2(copy.dstHost, rows.device, rows.bytes, self.handle()?))
                }
                _ => call!(cuMemcpy2DAsync_v2(&copy, self.handle()?)),
            }
        }
    }

    pub(crate) fn zero(&self, address: u64, bytes: usize) -> Result<(), Error> {
        // SAFETY: only device memory is written.
        unsafe { call!(cuMemsetD8Async(address, 0, bytes, self.handle()?)) }
    }

    pub(crate) fn fill_words(&self, address: u64, word: u32, count: usize) -> Result<(), Error> {
        // SAFETY: only device memory is written.
        unsafe { call!(cuMemsetD32Async(address, word, count, self.handle()?)) }
    }

    pub(crate) fn copy_within(&self, to: u64, from: u64, bytes: usize) -> Result<(), Error> {
        // SAFETY: only device memory is used.
        unsafe { call!(cuMemcpyDtoDAsync_v2(to, from, bytes, self.handle()?)) }
    }

    /// Waits for the stream, and reads words from the device.
    pub(crate) fn read(&self, address: u64, words: &mut [u64]) -> Result<(), Error> {
        // SAFETY: `words` stays borrowed until the wait below has ended the copy.
        unsafe { call!(cuMemcpyDtoHAsync_v2(words.as_mut_ptr().cast(), address, size_of_val(words), self.handle()?)) }?;
        self.finish()
    }
}
