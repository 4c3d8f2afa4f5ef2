//! The memory in which passes that run ahead leave the results of their reductions, and how those reach the host.

use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, fence};

use accel_compiler::pipeline::Compile;
use accel_compiler::schedule::fused::Tally;
use accel_compiler::schedule::{FAILURE_WORDS, Kernel};

use super::record::AWAITED;
use crate::driver::{self, Context, MappedWords, Module, Stream};
use crate::error::Error;

/// How many tallies can be on their way. A loop awaits two, and those that it abandoned may still arrive.
const SLOTS: usize = 4;
/// The length of the sink: a record that nobody reads, for launches that a pass has answered already.
const SINK_WORDS: usize = 16 << 10;

/// One tally on the device, which passes use in turn, and some slots in mapped host memory for its copies.
pub(crate) struct Tallies {
    /// The address of the tally, which is all zeros between passes. The sink follows it.
    pub(crate) address: u64,
    collector: Module,
    mapped: MappedWords,
    /// For each slot, how many words a kernel may still have to store there.
    awaited: [usize; SLOTS],
    next: usize,
}

/// Stands for a tally that is on its way. It is good until `SLOTS` more have been sent.
pub(crate) struct Receipt(usize);

impl Tallies {
    /// `None` if the device lacks the memory, or cannot map the host's.
    pub(crate) fn new(context: &Context, stream: &Stream) -> Result<Option<Tallies>, Error> {
        let Some(address) = driver::allocate(Tally::BYTES + SINK_WORDS * 8)? else { return Ok(None) };
        let Some(mapped) = MappedWords::new(SLOTS * Tally::MAX_WORDS, context) else {
            driver::free(address);
            return Ok(None);
        };
        let Ok(collector) = Module::load(&Tally.ptx(), &Tally.entry()) else {
            driver::free(address);
            mapped.free();
            return Ok(None);
        };
        let tallies = Tallies { address, collector, mapped, awaited: [0; SLOTS], next: 0 };
        match stream.zero(address, Tally::BYTES) {
            Ok(()) => Ok(Some(tallies)),
            Err(error) => Err(error).inspect_err(|_| tallies.release()),
        }
    }

    /// Sends the first `words` of the tally to the host, once the work so far has ended.
    pub(crate) fn send(&mut self, words: usize, stream: &Stream) -> Result<Receipt, Error> {
        let slot = self.next;
        self.wait_for(slot, stream)?;
        (self.awaited[slot], self.next) = (words, (slot + 1) % SLOTS);
        self.words(slot, words).iter().for_each(|word| word.store(AWAITED, Relaxed));
        // None of these stores may land after one of the kernel's.
        fence(SeqCst);
        let to = self.mapped.address + (slot * Tally::MAX_WORDS * 8) as u64;
        self.collector.start(&Tally::launch(self.address, to, words), stream).map(|()| Receipt(slot))
    }

    /// Waits for a tally, and not for the work that follows it.
    pub(crate) fn receive(&mut self, Receipt(slot): Receipt, stream: &Stream) -> Result<Vec<u64>, Error> {
        let words = self.awaited[slot];
        self.wait_for(slot, stream)?;
        Ok(self.words(slot, words).iter().map(|word| word.load(Acquire)).collect())
    }

    /// The address of the sink, as a record for a launch that a pass has answered, and how many blocks it has room for.
    pub(super) fn sink(&self, kernel: &Kernel) -> (u64, u32) {
        let blocks = (SINK_WORDS - FAILURE_WORDS) / (kernel.record_words(1) - FAILURE_WORDS);
        (self.address + Tally::BYTES as u64, blocks as u32)
    }

    fn words(&self, slot: usize, count: usize) -> &[AtomicU64] {
        &self.mapped.words()[slot * Tally::MAX_WORDS..][..count]
    }

    fn wait_for(&mut self, slot: usize, stream: &Stream) -> Result<(), Error> {
        // Each word is stored once, so one that has changed is final.
        let has_arrived = || self.words(slot, self.awaited[slot]).iter().all(|word| word.load(Acquire) != AWAITED);
        if !has_arrived() {
            stream.wait_until(has_arrived)?;
        }
        self.awaited[slot] = 0;
        Ok(())
    }

    /// Frees the tallies, which no unfinished kernel may use.
    pub(super) fn release(self) {
        self.collector.unload();
        self.mapped.free();
        driver::free(self.address);
    }
}
