//! Host memory that kernels use. They run on a copy in the device's arena, so their stores reach the host late.

use std::ops::Range;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use super::{Context, Handle};
use crate::arena::Arena;
use crate::device::ALLOCATION_ALIGNMENT;
use crate::status::{Error, NOT_READY, OUT_OF_MEMORY, Result};

pub(super) struct MappedBlock {
    host: Box<[AtomicU64]>,
    /// Where its copy is on the device.
    pub(super) device: Range<u64>,
    /// The words that kernels have changed and the host cannot see yet, with their positions.
    in_flight: Vec<(usize, u64)>,
}

impl MappedBlock {
    pub(super) fn host_range(&self) -> Range<u64> {
        let Range { start, end } = self.host.as_ptr_range();
        start as u64..end as u64
    }

    fn copy<'a>(&self, memory: &'a mut Arena) -> &'a mut [[u8; 8]] {
        memory.get(self.device.start, 8 * self.host.len()).expect("a mapped block has its copy").as_chunks_mut().0
    }

    /// Shows the device what the host has stored.
    pub(super) fn before_work(&mut self, memory: &mut Arena) {
        self.deliver(|_| true);
        for (bytes, word) in self.copy(memory).iter_mut().zip(&self.host) {
            *bytes = word.load(Relaxed).to_le_bytes();
        }
    }

    pub(super) fn after_work(&mut self, memory: &mut Arena) {
        let words = self.copy(memory).iter().map(|bytes| u64::from_le_bytes(*bytes)).enumerate();
        self.in_flight = words.filter(|(position, word)| *word != self.host[*position].load(Relaxed)).collect();
    }

    /// Lets the stores arrive that `arrives` picks by their rank among those in flight.
    pub(super) fn deliver(&mut self, arrives: impl Fn(usize) -> bool) {
        for (rank, (position, word)) in std::mem::take(&mut self.in_flight).into_iter().enumerate() {
            if arrives(rank) {
                self.host[position].store(word, Relaxed);
            } else {
                self.in_flight.push((position, word));
            }
        }
    }
}

impl Context {
    /// Returns the address on the host. The memory is full of garbage.
    pub(crate) fn allocate_mapped(&mut self, size: usize) -> Result<u64> {
        if size == 0 {
            return Err(Error::invalid_value("the size is 0"));
        }
        let size = size.next_multiple_of(8);
        let start = self.memory.allocate(size, ALLOCATION_ALIGNMENT).ok_or(Error::blameless(OUT_OF_MEMORY))?;
        let garbage = self.memory.get(start, size).expect("it was just allocated").as_chunks().0;
        let host = garbage.iter().map(|bytes| u64::from_le_bytes(*bytes).into()).collect();
        let block = MappedBlock { host, device: start..start + size as u64, in_flight: Vec::new() };
        let address = block.host_range().start;
        self.abandoned.remove(&address);
        self.mapped.push(block);
        Ok(address)
    }

    fn mapped_at(&self, host: u64) -> Result<usize> {
        let position = self.mapped.iter().position(|block| block.host_range().start == host);
        position.ok_or_else(|| Error::invalid_value(format!("no mapped host memory starts at {host:#x}")))
    }

    pub(crate) fn device_address_of(&self, host: u64) -> Result<u64> {
        Ok(self.mapped[self.mapped_at(host)?].device.start)
    }

    pub(crate) fn free_mapped(&mut self, host: u64) -> Result {
        let position = self.mapped_at(host)?;
        let device = self.mapped[position].device.clone();
        self.require_idle("the mapped host memory", |work| work.uses_memory(&device))?;
        if !self.mapped.remove(position).in_flight.is_empty() {
            self.misuses.push("stores to the mapped host memory are still in flight".to_owned());
        }
        self.memory.free(device.start);
        Ok(())
    }

    /// Runs the stream's work, yet answers that it is unfinished until a query finds nothing left to do.
    ///
    /// The second of the stores to mapped memory arrives a query later than the others, so a host that watches
    /// only the first or the last reads a wrong value.
    pub(crate) fn query_stream(&mut self, stream: Handle) -> Result {
        let ticket = self.queue.submit(stream, None, None)?;
        let has_work = self.queue.is_busy(ticket);
        self.run_through(ticket)?;
        let is_busy = has_work || self.mapped.iter().any(|block| !block.in_flight.is_empty());
        self.mapped.iter_mut().for_each(|block| block.deliver(|rank| !has_work || rank != 1));
        if is_busy { Err(Error::blameless(NOT_READY)) } else { Ok(()) }
    }
}
