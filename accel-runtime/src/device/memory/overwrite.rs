//! `fill` and `assign` on the device.

use std::sync::Arc;

use super::Buffer;
use crate::device::{Device, lost};
use crate::driver::Stream;
use crate::error::Error;
use crate::insight::Origin;
use crate::layout::Layout;

/// So much of a pattern comes from the host, and the device doubles it from there.
const SEED_BYTES: usize = 32 << 10;

impl Device {
    /// Sets every element to these bytes.
    pub(crate) fn fill(&mut self, id: u64, layout: &Layout, element: &[u8], origin: Origin) -> Result<(), Error> {
        let buffer = self.take_over(id, layout, origin)?;
        let (start, bytes) = buffer.contents();
        let word: [u8; 4] = std::array::from_fn(|byte| element[byte % element.len()]);
        if (0..4 * element.len()).all(|byte| element[byte % element.len()] == word[byte % 4]) {
            self.stream.fill_words(start, u32::from_ne_bytes(word), bytes / 4)?;
        } else {
            let row = layout.shape()[layout.inner_axis()] * element.len();
            let seed = element.repeat(SEED_BYTES.min(row).div_ceil(element.len()));
            let length = seed.len();
            self.stream.upload((start, length), (1, length), |packed| _ = packed.write_copy_of_slice(&seed))?;
            repeat(&self.stream, start, length, row)?;
            repeat(&self.stream, start, buffer.pitch, bytes)?;
        }
        self.drop_buffer(buffer);
        Ok(())
    }

    /// Copies a mapped array to one that it fits, unless the host can do it with no transfer.
    pub(crate) fn assign(&mut self, to: (u64, &Layout), from: (u64, &Layout), origin: Origin) -> Result<bool, Error> {
        let Some(source) = self.mappings.get(&from.0).filter(|source| source.layout == *from.1) else {
            return Ok(false);
        };
        let state = source.state();
        if !from.1.fits(to.1) || !state.device_has_values || !(state.host_is_stale || self.mappings.contains_key(&to.0))
        {
            return Ok(false);
        }
        let is_alike =
            to.1.shape() == from.1.shape() && to.1.axis_order() == from.1.axis_order() && from.1.repeated == 0;
        let rearranger = (!is_alike).then(|| self.load_rearranger()).transpose()?;
        self.upload(from.0, &from.1.whole())?;
        self.start_users_of(from.0)?;
        let (target, source) = (self.take_over(to.0, to.1, origin)?, self.mappings[&from.0].buffer.clone());
        match rearranger {
            Some(rearranger) => self.rearrange(&rearranger, (&target, to.1), (&source, from.1))?,
            None => self.stream.copy_within(target.contents().0, source.contents().0, target.contents().1)?,
        }
        [target, source].into_iter().for_each(|buffer| self.drop_buffer(buffer));
        Ok(true)
    }

    /// Maps an array for work on the main stream that sets all of it. A name that it has already is kept.
    fn take_over(&mut self, id: u64, layout: &Layout, origin: Origin) -> Result<Arc<Buffer>, Error> {
        self.map(id, layout, self.mappings.get(&id).map_or(origin, |mapping| mapping.origin))?;
        self.start_users_of(id)?;
        self.mark_written(id, &[layout.whole()])?;
        lost::forget(id);
        Ok(self.mapping(id).buffer.clone())
    }
}

/// Repeats the first `done` bytes until there are `total`.
fn repeat(stream: &Stream, start: u64, mut done: usize, total: usize) -> Result<(), Error> {
    while done < total {
        stream.copy_within(start + done as u64, start, done.min(total - done))?;
        done *= 2;
    }
    Ok(())
}
