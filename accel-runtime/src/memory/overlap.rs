//! Lets a copy run beside the kernels that do not use its array.
//!
//! Events divide the main stream into epochs, and each buffer knows the last epoch that used it. If
//! that has ended, a copy takes a second stream and waits for that epoch alone.

use std::ops::Deref;
use std::sync::atomic::Ordering::Relaxed;

use super::Buffer;
use crate::driver::{Event, Stream};
use crate::error::Error;

/// Only the ends of this many epochs are kept. A later end serves for an earlier one.
const KEPT_ENDS: u64 = 16;
/// Beside a kernel with this many accesses, an event costs nothing.
const LONG_KERNEL_ACCESSES: u64 = 1 << 24;
/// A host that has used a section of an array is expected to again within this many kernels.
const KERNELS_BETWEEN_SECTION_USES: u32 = 512;

/// The stream that a copy takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Lane {
    Main,
    Side,
}

#[derive(Default)]
pub(crate) struct Overlap {
    side: Option<Stream>,
    /// The events at the ends of the latest epochs, in a ring that an epoch's number indexes.
    ends: Vec<Event>,
    epoch: u64,
    buffers_in_epoch: usize,
    /// The latest epoch in which another library may have used any buffer.
    foreign_epoch: u64,
    /// For how many more kernels even a short one is worth an event.
    wanted_for: u32,
}

impl Overlap {
    /// Records that work which is already on the main stream may use the buffer.
    pub(crate) fn note_use(&mut self, buffer: &Buffer) {
        if buffer.last_epoch.load(Relaxed) != self.epoch {
            buffer.last_epoch.store(self.epoch, Relaxed);
            self.buffers_in_epoch += 1;
        }
    }

    /// Records that another library's work on the main stream may use any buffer.
    pub(crate) fn note_foreign_use(&mut self) {
        self.foreign_epoch = self.epoch;
    }

    pub(crate) fn note_use_of_section(&mut self) {
        self.wanted_for = KERNELS_BETWEEN_SECTION_USES;
    }

    /// Ends the epoch if the next kernel leaves one of the epoch's buffers alone, and is worth an event.
    pub(crate) fn before_kernel(
        &mut self,
        buffers: &[impl Deref<Target = Buffer>],
        accesses: u64,
        main: &Stream,
    ) -> Result<(), Error> {
        let reused = || buffers.iter().filter(|buffer| buffer.last_epoch.load(Relaxed) == self.epoch).count();
        self.wanted_for = self.wanted_for.saturating_sub(1);
        if (self.wanted_for > 0 || accesses >= LONG_KERNEL_ACCESSES) && reused() < self.buffers_in_epoch {
            if self.epoch < KEPT_ENDS {
                self.ends.push(Event::new()?);
            }
            main.record(&self.ends[(self.epoch % KEPT_ENDS) as usize])?;
            (self.epoch, self.buffers_in_epoch) = (self.epoch + 1, 0);
        }
        Ok(())
    }

    /// A lane on which a copy comes after every use of the buffer so far.
    pub(crate) fn lane_for(&mut self, buffer: &Buffer) -> Result<Lane, Error> {
        let awaited = buffer.last_epoch.load(Relaxed).max(self.foreign_epoch).max(self.epoch.saturating_sub(KEPT_ENDS));
        if awaited == self.epoch {
            return Ok(Lane::Main);
        }
        let side = match &mut self.side {
            Some(side) => side,
            none => none.insert(Stream::new()?),
        };
        side.wait_for(&self.ends[(awaited % KEPT_ENDS) as usize]).map(|()| Lane::Side)
    }

    pub(crate) fn stream<'a>(&'a self, lane: Lane, main: &'a Stream) -> &'a Stream {
        self.side.as_ref().filter(|_| lane == Lane::Side).unwrap_or(main)
    }

    pub(crate) fn release(self) {
        if let Some(side) = self.side {
            drop(side.finish());
            side.destroy();
        }
        self.ends.into_iter().for_each(Event::destroy);
    }
}
