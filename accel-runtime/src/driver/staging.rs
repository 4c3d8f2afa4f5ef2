//! Uploads through pageable memory of our own, and keeps that unchanged until the copies have ended.
//!
//! The driver does not promise to have read pageable memory when an asynchronous copy returns. Two
//! blocks take turns, so the host waits only once a block, and for the copies of the block before.

use std::mem::MaybeUninit;

use super::{Event, Rows, Stream};
use crate::error::Error;
use crate::insight::Direction;

/// The size of a block. Only an upload that is larger makes one grow.
pub(crate) const STAGING_BYTES: usize = 4 << 20;

/// Two blocks of staging memory. The length of each covers the bytes that copies may still read.
#[derive(Default)]
pub(super) struct Staging {
    current: Vec<MaybeUninit<u8>>,
    previous: Vec<MaybeUninit<u8>>,
    /// The event that follows the last copy from `previous`.
    previous_end: Option<Event>,
}

impl Staging {
    fn take(&mut self, bytes: usize, stream: &Stream) -> Result<&mut [MaybeUninit<u8>], Error> {
        if !self.current.is_empty() && bytes > self.current.spare_capacity_mut().len() {
            self.swap_blocks(stream)?;
        }
        let start = self.current.len();
        // Growing would move a block, so only an empty one may.
        if start == 0 {
            self.current.reserve_exact(bytes.max(STAGING_BYTES));
        }
        // SAFETY: the block has that capacity, and its elements need no values. The slice leaves out
        // the earlier bytes, which the driver may be reading.
        unsafe {
            self.current.set_len(start + bytes);
            Ok(std::slice::from_raw_parts_mut(self.current.as_mut_ptr().add(start), bytes))
        }
    }

    fn swap_blocks(&mut self, stream: &Stream) -> Result<(), Error> {
        let end = match &mut self.previous_end {
            Some(end) => end.finish().map(|()| end)?,
            none => none.insert(Event::new()?),
        };
        stream.record(end)?;
        std::mem::swap(&mut self.current, &mut self.previous);
        self.current.clear();
        Ok(())
    }

    /// Call this once the stream has finished, so that small uploads keep to the same cached bytes.
    pub(super) fn rewind(&mut self) {
        self.current.clear();
    }

    /// Frees the blocks, which no unfinished copy may use.
    pub(super) fn release(self) {
        self.previous_end.into_iter().for_each(Event::destroy);
    }
}

impl Stream {
    /// Starts to copy `count` rows of `bytes` to the device. `pack` writes them first, with no gaps.
    pub(crate) fn upload(
        &self,
        (device, device_pitch): (u64, usize),
        (count, bytes): (usize, usize),
        pack: impl FnOnce(&mut [MaybeUninit<u8>]),
    ) -> Result<(), Error> {
        let mut staging = self.staging.borrow_mut();
        let packed = staging.take(count * bytes, self)?;
        pack(packed);
        let host = packed.as_mut_ptr().expose_provenance();
        // SAFETY: these bytes are handed out again, or freed, only after a wait that covers this copy.
        unsafe { self.copy(Direction::ToDevice, Rows { host, host_pitch: bytes, device, device_pitch, bytes, count }) }
    }
}
