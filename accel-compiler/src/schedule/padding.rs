//! How an array is padded on the device. The runtime lays out its buffers by this rule, and kernels rely on it.

use crate::kernel_ir::VECTOR_BYTES;

/// Rows of at least eight cache lines start on one.
const CACHE_LINE: usize = 128;
/// No row gets more padding than this.
pub(super) const MAX_PADDING_BYTES: usize = 256;

/// The room that `bytes` along one axis take with their padding. `is_row` says whether that is the inner axis.
pub fn padded_bytes(bytes: usize, is_row: bool) -> usize {
    let alignment = if is_row && bytes >= 8 * CACHE_LINE { CACHE_LINE } else { VECTOR_BYTES };
    bytes.max(1).checked_next_multiple_of(alignment).unwrap_or(bytes)
}
