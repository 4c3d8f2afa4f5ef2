//! Sets every element of a buffer on the device.

use crate::driver::Stream;
use crate::error::Error;
use crate::layout::Layout;
use crate::memory::Buffer;

/// About this many bytes of a pattern come from the host, and the device doubles it from there.
const SEED_BYTES: usize = 32 << 10;

/// Starts to set every element to the bytes of `element`.
pub(crate) fn fill(buffer: &Buffer, layout: &Layout, element: &[u8], stream: &Stream) -> Result<(), Error> {
    let (start, bytes) = buffer.contents();
    let word: [u8; 4] = std::array::from_fn(|byte| element[byte % element.len()]);
    if (0..4 * element.len()).all(|byte| element[byte % element.len()] == word[byte % 4]) {
        return stream.fill_words(start, u32::from_ne_bytes(word), bytes / 4);
    }
    let row = layout.shape()[layout.inner_axis()] * element.len();
    let seed = element.repeat(SEED_BYTES.min(row).div_ceil(element.len()));
    let length = seed.len();
    stream.upload((start, length), (1, length), |packed| _ = packed.write_copy_of_slice(&seed))?;
    repeat(stream, start, length, row)?;
    repeat(stream, start, buffer.pitch, bytes)
}

/// Repeats the first `done` bytes until there are `total`.
fn repeat(stream: &Stream, start: u64, mut done: usize, total: usize) -> Result<(), Error> {
    while done < total {
        stream.copy_within(start + done as u64, start, done.min(total - done))?;
        done *= 2;
    }
    Ok(())
}
