//! Says what holds a device's memory.

use std::cmp::Reverse;
use std::fmt;

use super::Pool;
use crate::driver;
use crate::error::Error;
use crate::insight::{Bytes, Origin};

const MAX_LISTED_ARRAYS: usize = 20;

/// What holds a GPU's memory. It prints as a table, with each mapped array's name, line and size.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MemoryReport {
    /// All the memory that the GPU has.
    pub total_bytes: u64,
    /// What the driver can still hand out.
    pub free_bytes: u64,
    /// What was taken just after the runtime opened the GPU: the context, and anything else then on it.
    pub context_bytes: u64,
    /// Held by mapped arrays and by queued nests.
    pub mapped_bytes: u64,
    /// What the pool keeps for reuse.
    pub pooled_bytes: u64,
    /// The bytes of each mapped array, the largest first.
    arrays: Vec<(u64, Origin)>,
}

impl MemoryReport {
    /// `arrays` has the bytes of each mapped array.
    pub(crate) fn new(pool: &Pool, context_bytes: u64, mut arrays: Vec<(u64, Origin)>) -> Result<MemoryReport, Error> {
        arrays.sort_by_key(|(bytes, _)| Reverse(*bytes));
        let (free_bytes, total_bytes) = driver::free_and_total_bytes()?;
        let [mapped_bytes, pooled_bytes] = [pool.lent_bytes(), pool.idle_bytes()].map(|bytes| bytes as u64);
        Ok(MemoryReport { total_bytes, free_bytes, context_bytes, mapped_bytes, pooled_bytes, arrays })
    }
}

impl fmt::Display for MemoryReport {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut line = |bytes: u64, what: &dyn fmt::Display| writeln!(f, "{:>12}  {what}", Bytes(bytes).to_string());
        line(self.mapped_bytes, &"mapped arrays and queued nests")?;
        let (listed, rest) = self.arrays.split_at(self.arrays.len().min(MAX_LISTED_ARRAYS));
        listed.iter().try_for_each(|(bytes, array)| line(*bytes, &format_args!("  {array}")))?;
        if !rest.is_empty() {
            line(rest.iter().map(|(bytes, _)| bytes).sum(), &format_args!("  {} smaller arrays", rest.len()))?;
        }
        line(self.pooled_bytes, &"kept by the pool for reuse")?;
        line(self.context_bytes, &"the context, and whatever was on the GPU before it")?;
        let known = self.mapped_bytes + self.pooled_bytes + self.context_bytes + self.free_bytes;
        line(self.total_bytes.saturating_sub(known), &"kernels, other libraries and other processes")?;
        write!(f, "{:>12}  free, of {}", Bytes(self.free_bytes).to_string(), Bytes(self.total_bytes))
    }
}
