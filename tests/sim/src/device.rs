//! The simulated device: an H100 with four multiprocessors.

use std::ffi::CStr;

pub(crate) const NAME: &CStr = c"accel simulated GPU";
/// CUDA 13.0.
pub(crate) const DRIVER_VERSION: i32 = 13_000;

pub(crate) const MAX_GRID: [u32; 3] = [i32::MAX as u32, 65_535, 65_535];
pub(crate) const MAX_BLOCK: [u32; 3] = [1024, 1024, 64];
pub(crate) const MAX_THREADS_PER_BLOCK: u64 = 1024;
pub(crate) const MAX_PARAMETER_BYTES: usize = 4096;
pub(crate) const MAX_SHARED_BYTES: u64 = 48 << 10;
pub(crate) const MAX_LOCAL_BYTES: u64 = 512 << 10;
pub(crate) const MAX_PITCH: usize = i32::MAX as usize;
pub(crate) const ALLOCATION_ALIGNMENT: u64 = 256;
/// What a context takes, on top of the memory that can be allocated.
pub(crate) const CONTEXT_BYTES: u64 = 1 << 20;
/// What every kernel is said to use.
pub(crate) const REGISTERS_PER_THREAD: u64 = 64;

const WARP_SIZE: u64 = 32;
const REGISTERS_PER_MULTIPROCESSOR: u64 = 1 << 16;
const THREADS_PER_MULTIPROCESSOR: u64 = 2048;
const BLOCKS_PER_MULTIPROCESSOR: u64 = 32;
const SHARED_BYTES_PER_MULTIPROCESSOR: u64 = 228 << 10;

/// The value of a `CUdevice_attribute`.
pub(crate) fn attribute(attribute: u32) -> Option<u64> {
    Some(match attribute {
        1 => MAX_THREADS_PER_BLOCK,
        2..=4 => MAX_BLOCK[attribute as usize - 2].into(),
        5..=7 => MAX_GRID[attribute as usize - 5].into(),
        8 => MAX_SHARED_BYTES,
        10 => WARP_SIZE,
        11 => MAX_PITCH as u64,
        12 | 82 => REGISTERS_PER_MULTIPROCESSOR,
        13 => 1_980_000, // Clock rate in kHz.
        16 => 4,         // Multiprocessors.
        17 => 0,         // Whether kernels have a time limit.
        19 => 1,         // Whether it can map host memory.
        20 => 0,         // Compute mode.
        36 => 2_619_000, // Memory clock rate in kHz.
        37 => 5120,      // Memory bus width in bits.
        38 => 50 << 20,  // L2 cache size in bytes.
        39 => THREADS_PER_MULTIPROCESSOR,
        75 => 9, // Compute capability, major.
        76 => 0, // Compute capability, minor.
        81 => SHARED_BYTES_PER_MULTIPROCESSOR,
        87 => 2, // How much faster f32 is than f64.
        106 => BLOCKS_PER_MULTIPROCESSOR,
        _ => return None,
    })
}

/// How many blocks of a non-zero number of `threads` fit on one multiprocessor.
pub(crate) fn resident_blocks(threads: u64, shared_bytes: u64) -> u64 {
    let threads = threads.next_multiple_of(WARP_SIZE);
    BLOCKS_PER_MULTIPROCESSOR
        .min(THREADS_PER_MULTIPROCESSOR / threads)
        .min(REGISTERS_PER_MULTIPROCESSOR / (threads * REGISTERS_PER_THREAD))
        .min(SHARED_BYTES_PER_MULTIPROCESSOR / shared_bytes.max(1))
}
