//! Copies.

use std::ffi::c_void;

use super::{call, null_pointer};
use crate::device::MAX_PITCH;
use crate::driver::Place::{Device, Host};
use crate::driver::{Handle, Place, Region, Shape};
use crate::status::{Error, Result, Status};

/// One side of a [`Copy2d`].
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Copy2dSide {
    /// The first column, in bytes.
    pub x: usize,
    /// The first row.
    pub y: usize,
    /// 1 for the host, 2 for the device.
    pub memory_type: u32,
    /// The address, on the host.
    pub host: usize,
    /// The address, on the device.
    pub device: u64,
    /// Unused: CUDA arrays are not simulated.
    pub array: Handle,
    /// The bytes from one row to the next.
    pub pitch: usize,
}

/// A `CUDA_MEMCPY2D`.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default)]
pub struct Copy2d {
    /// What is read.
    pub source: Copy2dSide,
    /// What is written.
    pub target: Copy2dSide,
    /// The bytes in a row.
    pub width: usize,
    /// The number of rows.
    pub rows: usize,
}

impl Copy2dSide {
    fn region(&self, width: usize) -> Result<Region> {
        let Self { x, y, pitch, .. } = *self;
        let (place, base) = match self.memory_type {
            1 => (Host, self.host as u64),
            2 => (Device, self.device),
            other => {
                return Err(Error::invalid_value(format!("memory type {other} is not simulated")));
            }
        };
        if x.saturating_add(width) > pitch || pitch > MAX_PITCH {
            let reason = format!("a pitch of {pitch} does not suit {width} bytes from column {x}");
            return Err(Error::invalid_value(reason));
        }
        let address = base.saturating_add(y.saturating_mul(pitch).saturating_add(x) as u64);
        Ok(Region { place, address, pitch })
    }
}

/// Queues a copy to the device. Even pageable memory is read only when the copy runs.
///
/// # Safety
///
/// `source` must be readable for `size` bytes until the copy has run.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemcpyHtoDAsync_v2(
    target: u64,
    source: *const c_void,
    size: usize,
    stream: Handle,
) -> Status {
    // SAFETY: the caller keeps the host memory valid.
    unsafe { linear("cuMemcpyHtoDAsync_v2", (Device, target), (Host, source as u64), size, stream) }
}

/// Queues a copy to the host. A copy to pageable memory finishes before this returns.
///
/// # Safety
///
/// `target` must be writable for `size` bytes until the copy has run.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemcpyDtoHAsync_v2(target: *mut c_void, source: u64, size: usize, stream: Handle) -> Status {
    // SAFETY: the caller keeps the host memory valid.
    unsafe { linear("cuMemcpyDtoHAsync_v2", (Host, target as u64), (Device, source), size, stream) }
}

/// Queues a copy within the device.
#[unsafe(no_mangle)]
pub extern "C" fn cuMemcpyDtoDAsync_v2(target: u64, source: u64, size: usize, stream: Handle) -> Status {
    // SAFETY: no host memory is involved.
    unsafe { linear("cuMemcpyDtoDAsync_v2", (Device, target), (Device, source), size, stream) }
}

/// Queues a copy of rows, under the rules of the linear copies.
///
/// # Safety
///
/// The rows on the host must be valid, as for the linear copies.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn cuMemcpy2DAsync_v2(copy: Option<&Copy2d>, stream: Handle) -> Status {
    call("cuMemcpy2DAsync_v2", |driver| {
        driver.context()?;
        let &Copy2d { source, target, width, rows } = copy.ok_or_else(null_pointer)?;
        let (source, target) = (source.region(width)?, target.region(width)?);
        if source.place == Host && target.place == Host {
            return Err(Error::invalid_value("copies within the host are not simulated"));
        }
        // SAFETY: the caller keeps the host memory valid.
        unsafe { driver.copy(target, source, Shape { width, rows }, stream) }
    })
}

/// # Safety
///
/// A host address must be valid for `size` bytes until the copy has run.
unsafe fn linear(name: &str, target: (Place, u64), source: (Place, u64), size: usize, stream: Handle) -> Status {
    let region = |(place, address)| Region { place, address, pitch: size };
    let shape = Shape { width: size, rows: 1 };
    // SAFETY: the caller keeps the host memory valid.
    call(name, |driver| unsafe { driver.copy(region(target), region(source), shape, stream) })
}
