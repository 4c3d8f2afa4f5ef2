//! Copies. A linear copy is a 2D copy of one row.

use std::sync::Arc;
use std::{ptr, slice};

use super::registry::Registration;
use super::work::Work;
use super::{Driver, Handle};
use crate::arena::{Arena, scramble};
use crate::status::{Error, Result};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Place {
    Host,
    Device,
}

/// One side of a copy.
#[derive(Clone, Copy)]
pub(crate) struct Region {
    pub(crate) place: Place,
    pub(crate) address: u64,
    pub(crate) pitch: usize,
}

#[derive(Clone, Copy)]
pub(crate) struct Shape {
    /// In bytes.
    pub(crate) width: usize,
    pub(crate) rows: usize,
}

/// A checked copy whose host memory, by the contract of [`Driver::copy`], is valid until it runs.
pub(super) struct Transfer {
    source: Region,
    target: Region,
    shape: Shape,
    registration: Option<Arc<Registration>>,
}

impl Driver {
    /// Queues a copy, and finishes it at once if it writes to pageable memory.
    ///
    /// # Safety
    ///
    /// The rows of a host region must be valid, and otherwise unused, until the copy has run.
    pub(crate) unsafe fn copy(&mut self, target: Region, source: Region, shape: Shape, stream: Handle) -> Result {
        if shape.width == 0 || shape.rows == 0 {
            return self.context()?.queue.submit(stream, None, None).map(drop);
        }
        let registration = self.check(source, shape)?.or(self.check(target, shape)?);
        let must_finish = target.place == Place::Host && registration.is_none();
        let context = self.context()?;
        let work = Work::Copy(Transfer { source, target, shape, registration });
        let ticket = context.queue.submit(stream, None, Some(work))?;
        if must_finish { context.finish(ticket) } else { Ok(()) }
    }

    /// Checks the bounds of `region`, and returns its registration. Like the real driver, this
    /// goes by the first byte: host memory that starts outside any registration is pageable.
    fn check(&mut self, region: Region, shape: Shape) -> Result<Option<Arc<Registration>>> {
        let Region { place, address, pitch } = region;
        let span = (shape.rows - 1).saturating_mul(pitch).saturating_add(shape.width);
        let context = self.context()?;
        if place == Place::Device {
            return device_bytes(&mut context.memory, address, span).map(|_| None);
        }
        match self.registry.containing(address) {
            Some(registration) if span as u64 > registration.range.end - address => Err(Error::invalid_value(format!(
                "{span} bytes at {address:#x} run past the registered {:x?}",
                registration.range
            ))),
            None if address == 0 => Err(Error::invalid_value("the host pointer is null")),
            registration => Ok(registration.cloned()),
        }
    }
}

impl Transfer {
    pub(super) fn addresses(&self) -> impl Iterator<Item = u64> {
        [self.source.address, self.target.address].into_iter()
    }

    /// Describes the misuse if the registered memory has gone. The real driver then uses the old
    /// pages: here the device gets garbage, and the host nothing.
    pub(super) fn run(self, memory: &mut Arena) -> Result<Option<String>> {
        let Self { source, target, shape, registration } = self;
        let misuse = registration.and_then(|registration| registration.outlived_memory());
        let bytes = match misuse {
            Some(_) if target.place == Place::Host => return Ok(misuse),
            Some(_) => {
                let mut bytes = vec![0; shape.width * shape.rows];
                scramble(&mut bytes);
                bytes
            }
            // SAFETY: the host memory of a transfer is valid until it has run.
            None => unsafe { gather(source, shape, memory) }?,
        };
        for (row, bytes) in bytes.chunks(shape.width).enumerate() {
            let address = target.address + (row * target.pitch) as u64;
            match target.place {
                Place::Device => device_bytes(memory, address, bytes.len())?.copy_from_slice(bytes),
                // SAFETY: the host memory of a transfer is valid until it has run.
                Place::Host => unsafe {
                    ptr::copy_nonoverlapping(bytes.as_ptr(), address as *mut u8, bytes.len());
                },
            }
        }
        Ok(misuse)
    }
}

/// Packs the rows of `region`.
///
/// # Safety
///
/// The rows of a host region must be readable.
unsafe fn gather(region: Region, shape: Shape, memory: &mut Arena) -> Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(shape.width * shape.rows);
    for row in 0..shape.rows {
        let address = region.address + (row * region.pitch) as u64;
        bytes.extend_from_slice(match region.place {
            Place::Device => device_bytes(memory, address, shape.width)?,
            // SAFETY: the caller says that this row is readable.
            Place::Host => unsafe { slice::from_raw_parts(address as *const u8, shape.width) },
        });
    }
    Ok(bytes)
}

pub(super) fn device_bytes(memory: &mut Arena, address: u64, size: usize) -> Result<&mut [u8]> {
    if memory.get(address, size).is_none() {
        let place = memory.describe(address);
        return Err(Error::invalid_value(format!("no allocation holds {size} bytes at {place}")));
    }
    Ok(memory.get(address, size).expect("the bytes were just found"))
}
