//! An address space of separate blocks of bytes: global, shared or local memory.

use std::ops::Range;

/// Unmapped bytes after each block, so that an overrun does not land in the next one.
const GAP: u64 = 1 << 16;

/// What unwritten memory holds. No byte is zero, and the prime period keeps rows from matching.
const GARBAGE: [u8; 251] = {
    let mut bytes = [0; 251];
    let mut index = 0;
    while index < bytes.len() {
        bytes[index] = ((index * 97 + 164) % 251 + 1) as u8;
        index += 1;
    }
    bytes
};

/// Overwrites `bytes` with values that no test expects.
pub(crate) fn scramble(bytes: &mut [u8]) {
    for chunk in bytes.chunks_mut(GARBAGE.len()) {
        chunk.copy_from_slice(&GARBAGE[..chunk.len()]);
    }
}

#[derive(Clone)]
struct Block {
    start: u64,
    bytes: Vec<u8>,
}

impl Block {
    #[inline]
    fn range(&self) -> Range<u64> {
        self.start..self.start + self.bytes.len() as u64
    }
}

/// Addresses are never reused, so a dangling one always faults.
#[derive(Clone)]
pub(crate) struct Arena {
    /// Ordered by address. A freed block is emptied, and stays until half of them are.
    blocks: Vec<Block>,
    freed_count: usize,
    used_bytes: u64,
    next_address: u64,
    /// The block of the last access, which the next one nearly always shares.
    recent: usize,
}

impl Arena {
    pub(crate) fn starting_at(address: u64) -> Self {
        Self { blocks: Vec::new(), freed_count: 0, used_bytes: 0, next_address: address, recent: 0 }
    }

    /// Adds a block of garbage with exactly the alignment asked for, and never a better one.
    /// Returns its address, or `None` if the host has no room.
    pub(crate) fn allocate(&mut self, size: usize, alignment: u64) -> Option<u64> {
        let mut bytes = Vec::new();
        bytes.try_reserve_exact(size).ok()?;
        while bytes.len() < size {
            bytes.extend_from_slice(&GARBAGE[..GARBAGE.len().min(size - bytes.len())]);
        }
        let start = self.next_address.next_multiple_of(2 * alignment) + alignment;
        self.next_address = start + size as u64 + GAP;
        self.used_bytes += size as u64;
        self.blocks.push(Block { start, bytes });
        Some(start)
    }

    pub(crate) fn block_at(&self, start: u64) -> Option<Range<u64>> {
        Some(self.blocks[self.last_at_or_below(start)?].range())
            .filter(|block| block.start == start && !block.is_empty())
    }

    /// A block must start there.
    pub(crate) fn free(&mut self, start: u64) {
        let position = self.last_at_or_below(start).expect("a block starts there");
        self.used_bytes -= std::mem::take(&mut self.blocks[position].bytes).len() as u64;
        self.freed_count += 1;
        if 2 * self.freed_count > self.blocks.len() {
            self.blocks.retain(|block| !block.bytes.is_empty());
            self.freed_count = 0;
        }
    }

    pub(crate) fn clear(&mut self) {
        *self = Self::starting_at(self.next_address);
    }

    pub(crate) fn blocks(&self) -> impl Iterator<Item = Range<u64>> {
        self.blocks.iter().map(Block::range).filter(|block| !block.is_empty())
    }

    pub(crate) fn used_bytes(&self) -> u64 {
        self.used_bytes
    }

    /// The `size` bytes at `address`, if one block holds them all.
    #[inline]
    pub(crate) fn get(&mut self, address: u64, size: usize) -> Option<&mut [u8]> {
        let (start, bytes) = self.block_near(address)?;
        bytes.get_mut((address - start) as usize..)?.get_mut(..size)
    }

    /// The start and the bytes of the only block that could hold `address`.
    #[inline]
    pub(crate) fn block_near(&mut self, address: u64) -> Option<(u64, &mut [u8])> {
        if !self.blocks.get(self.recent).is_some_and(|block| block.range().contains(&address)) {
            self.recent = self.last_at_or_below(address)?;
        }
        let block = &mut self.blocks[self.recent];
        Some((block.start, &mut block.bytes))
    }

    /// Places `address` relative to the closest block, for an error message.
    pub(crate) fn describe(&self, address: u64) -> String {
        let distance = |block: &Range<u64>| block.start.abs_diff(address).min(block.end.abs_diff(address));
        match self.blocks().min_by_key(distance) {
            Some(Range { start, end }) => format!(
                "{address:#x}, offset {} from the {} bytes at {start:#x}",
                address.wrapping_sub(start) as i64,
                end - start
            ),
            None => format!("{address:#x}, with nothing allocated"),
        }
    }

    fn last_at_or_below(&self, address: u64) -> Option<usize> {
        self.blocks.partition_point(|block| block.start <= address).checked_sub(1)
    }
}
