//! Brings a kernel's record to the host: through mapped host memory where it can, and otherwise by a copy.

use std::mem::MaybeUninit;
use std::sync::atomic::Ordering::{Acquire, Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, fence};

use accel_compiler::schedule::{CLAIM_WORD, FAILURE_WORDS, Kernel};

use super::Gpu;
use crate::driver::{self, Context, MappedWords, Stream};
use crate::error::Error;

/// The size of the mailbox. Each word crosses the bus by itself, so a longer record stays on the device for one copy.
const MAPPED_WORDS: usize = 4096;
/// Marks a partial result that has not arrived. One that has these very bits only makes the wait last until the
/// kernel's end.
pub(super) const AWAITED: u64 = 0xFFF5_A17E_D0F0_4B1D;

/// The initial values of a record's first words.
pub(super) type Heading = [u64; FAILURE_WORDS];

/// The one mapped record of a GPU. Launches take turns at it, since the host waits for each answer.
pub(super) struct Mailbox {
    mapped: MappedWords,
    /// The address of the device's word that failing threads compete for, and of the words after it that keep count of
    /// a log. They are allocated when a kernel first needs them, and are 0 between launches.
    claim: Option<u64>,
}

impl Mailbox {
    pub(super) fn new(context: &Context) -> Option<Mailbox> {
        MappedWords::new(MAPPED_WORDS, context).map(|mapped| Mailbox { mapped, claim: None })
    }

    /// Allocates the claim word, unless that is done. Returns false if the device has no memory for it.
    fn provide_claim(&mut self, stream: &Stream) -> Result<bool, Error> {
        if self.claim.is_none() {
            self.claim = driver::allocate(8 * FAILURE_WORDS)?;
            self.clear_claim(stream)?;
        }
        Ok(self.claim.is_some())
    }

    fn clear_claim(&self, stream: &Stream) -> Result<(), Error> {
        self.claim.map_or(Ok(()), |claim| stream.zero(claim, 8 * FAILURE_WORDS))
    }

    fn clear(&self, words: usize, heading: Heading) {
        let (failure, partials) = self.mapped.words()[..words].split_at(FAILURE_WORDS);
        failure.iter().zip(heading).for_each(|(word, first)| word.store(first, Relaxed));
        failure[CLAIM_WORD].store(self.claim.map_or(0, |claim| claim.wrapping_sub(self.mapped.address)), Relaxed);
        partials.iter().for_each(|word| word.store(AWAITED, Relaxed));
        // None of these stores may land after one of the kernel's.
        fence(SeqCst);
    }

    fn receive(&self, kernel: &Kernel, words: usize, stream: &Stream) -> Result<Vec<u64>, Error> {
        let (record, read) = (&self.mapped.words()[..words], |word: &AtomicU64| word.load(Acquire));
        if kernel.has_checks() {
            // Only the kernel's end shows that no check has failed.
            stream.finish()?;
        } else {
            // Each word is stored once, so one that has changed is final. Later work still follows the kernel's end.
            let mut awaited = &record[FAILURE_WORDS..];
            stream.finish_unless(|| {
                awaited = &awaited[awaited.iter().take_while(|word| read(word) != AWAITED).count()..];
                awaited.is_empty()
            })?;
        }
        let mut words = Vec::from_iter(record.iter().map(read));
        if words[0] != 0 {
            // A record on the device has the counts of a log in its first words. The mailbox keeps them with the claim.
            if let Some(claim) = self.claim.filter(|_| kernel.log().is_some()) {
                stream.read(claim, &mut words[..FAILURE_WORDS])?;
            }
            self.clear_claim(stream)?;
        }
        Ok(words)
    }

    /// Frees the mailbox, which no unfinished kernel may use.
    pub(super) fn release(self) {
        self.claim.into_iter().for_each(driver::free);
        self.mapped.free();
    }
}

/// The memory in which one launch leaves its partial results, or the check that failed.
pub(super) struct RecordMemory {
    pub(super) address: u64,
    /// Whether this is the GPU's mailbox, and not an allocation from the pool.
    is_mapped: bool,
    words: usize,
}

impl RecordMemory {
    pub(super) fn reserve(kernel: &Kernel, blocks: u32, gpu: &mut Gpu) -> Result<RecordMemory, Error> {
        let words = kernel.record_words(blocks);
        // Each printed line reads the record, which across the bus would take long.
        let may_map = words <= MAPPED_WORDS && !kernel.prints();
        if let Some(mailbox) = gpu.mailbox.as_mut().filter(|_| may_map)
            && (!kernel.has_checks() || mailbox.provide_claim(&gpu.stream)?)
        {
            return Ok(RecordMemory { address: mailbox.mapped.address, is_mapped: true, words });
        }
        Ok(RecordMemory { address: gpu.pool.take(words * 8, &gpu.stream)?.address, is_mapped: false, words })
    }

    fn mailbox<'a>(&self, gpu: &'a Gpu) -> Option<&'a Mailbox> {
        gpu.mailbox.as_ref().filter(|_| self.is_mapped)
    }

    /// Makes the record ready for the kernel, which must be the next to answer.
    pub(super) fn clear(&self, kernel: &Kernel, heading: Heading, gpu: &Gpu) -> Result<(), Error> {
        match self.mailbox(gpu) {
            Some(mailbox) => mailbox.clear(self.words, heading),
            None if kernel.log().is_some() => {
                let (bytes, length) = (heading.map(u64::to_ne_bytes), FAILURE_WORDS * 8);
                let pack = |packed: &mut [MaybeUninit<u8>]| _ = packed.write_copy_of_slice(bytes.as_flattened());
                gpu.stream.upload((self.address, length), (1, length), pack)?;
            }
            None if kernel.has_checks() => gpu.stream.zero(self.address, FAILURE_WORDS * 8)?,
            None => {}
        }
        Ok(())
    }

    /// Waits for the record of the kernel, which has started with this many blocks.
    pub(super) fn read(&self, kernel: &Kernel, blocks: u32, gpu: &Gpu) -> Result<Vec<u64>, Error> {
        let length = kernel.record_words(blocks);
        assert!(length <= self.words, "a kernel starts with no more blocks than its record has room for");
        if let Some(mailbox) = self.mailbox(gpu) {
            return mailbox.receive(kernel, length, &gpu.stream);
        }
        let (mut words, unused) =
            (vec![0; length], if kernel.has_checks() || kernel.prints() { 0 } else { FAILURE_WORDS });
        gpu.stream.read(self.address + 8 * unused as u64, &mut words[unused..])?;
        Ok(words)
    }

    pub(super) fn give_back(self, gpu: &mut Gpu) {
        if !self.is_mapped {
            gpu.pool.give_back(self.address);
        }
    }
}
