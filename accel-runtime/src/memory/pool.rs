//! Reuses device memory.
//!
//! The main stream runs or awaits all work, so an allocation can come back as soon as its last use has started.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::driver::{self, Stream};
use crate::error::{Error, ErrorKind};
use crate::insight::Bytes;
use crate::{settings, stats};

const GRANULE: usize = 512;
/// Up to this size, requests are rounded up to one of eight sizes in each octave, so that few kinds pile up.
const MAX_ROUNDED_BYTES: usize = 16 << 20;
/// With no limit set, the pool keeps as many bytes as were ever in use at once, or this many if that is more.
const MIN_IDLE_BYTES: usize = 64 << 20;
const MAX_IDLE_COUNT: usize = 256;

const NOT_SET: usize = usize::MAX;
static LIMIT: AtomicUsize = AtomicUsize::new(NOT_SET);

pub(crate) fn set_pool_limit(bytes: usize) {
    LIMIT.store(bytes.min(NOT_SET - 1), Relaxed);
}

fn limit() -> Option<usize> {
    Some(LIMIT.load(Relaxed)).filter(|bytes| *bytes != NOT_SET).or_else(|| settings::defaults().ok()?.pool_limit)
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Allocation {
    pub(crate) address: u64,
    bytes: usize,
}

/// The allocations that wait for reuse. Each has a serial number, which grows with the time of its return.
#[derive(Default)]
struct Idle {
    by_serial: BTreeMap<u64, Allocation>,
    /// The sizes and serial numbers, in order. The newest comes first among those of one size.
    by_size: BTreeSet<(usize, Reverse<u64>)>,
    next_serial: u64,
    bytes: usize,
}

impl Idle {
    fn insert(&mut self, allocation: Allocation) {
        self.by_serial.insert(self.next_serial, allocation);
        self.by_size.insert((allocation.bytes, Reverse(self.next_serial)));
        self.next_serial += 1;
        self.bytes += allocation.bytes;
    }

    fn remove(&mut self, serial: u64) -> Option<Allocation> {
        let allocation = self.by_serial.remove(&serial)?;
        self.by_size.remove(&(allocation.bytes, Reverse(serial)));
        self.bytes -= allocation.bytes;
        Some(allocation)
    }

    /// Takes the smallest allocation that holds `bytes`, unless it is more than an eighth too large.
    fn remove_fit(&mut self, bytes: usize) -> Option<Allocation> {
        let &(size, Reverse(serial)) = self.by_size.range((bytes, Reverse(u64::MAX))..).next()?;
        if size - bytes <= bytes / 8 { self.remove(serial) } else { None }
    }

    fn remove_oldest(&mut self) -> Option<Allocation> {
        self.remove(*self.by_serial.keys().next()?)
    }

    fn exceeds(&self, bytes: usize) -> bool {
        self.bytes > bytes || self.by_serial.len() > MAX_IDLE_COUNT
    }
}

#[derive(Default)]
pub(crate) struct Pool {
    idle: Idle,
    lent: BTreeMap<u64, usize>,
    lent_bytes: usize,
    peak_bytes: usize,
}

impl Pool {
    pub(crate) fn take(&mut self, bytes: usize, stream: &Stream) -> Result<Allocation, Error> {
        let step = if bytes <= MAX_ROUNDED_BYTES { bytes.next_power_of_two() / 16 } else { 0 };
        let bytes = bytes.checked_next_multiple_of(step.max(GRANULE)).unwrap_or(bytes);
        let allocation = match self.idle.remove_fit(bytes) {
            Some(allocation) => allocation,
            None => self.allocate(bytes, stream)?,
        };
        self.lent.insert(allocation.address, allocation.bytes);
        self.lent_bytes += allocation.bytes;
        stats::DEVICE_BYTES.add(allocation.bytes);
        Ok(allocation)
    }

    /// Takes an allocation of each size, or none at all if memory is short.
    pub(crate) fn take_all(
        &mut self,
        sizes: impl Iterator<Item = usize>,
        stream: &Stream,
    ) -> Result<Option<Vec<Allocation>>, Error> {
        let mut taken = Vec::new();
        for bytes in sizes {
            match self.take(bytes, stream) {
                Ok(allocation) => taken.push(allocation),
                Err(error) if error.kind() == ErrorKind::OutOfMemory => {
                    taken.iter().for_each(|allocation| self.give_back(allocation.address));
                    return Ok(None);
                }
                Err(error) => return Err(error),
            }
        }
        Ok(Some(taken))
    }

    pub(crate) fn give_back(&mut self, address: u64) {
        let bytes = self.lent.remove(&address).expect("only what was taken comes back");
        self.lent_bytes -= bytes;
        stats::DEVICE_BYTES.subtract(bytes);
        self.idle.insert(Allocation { address, bytes });
    }

    pub(super) fn lent_bytes(&self) -> usize {
        self.lent_bytes
    }

    pub(super) fn idle_bytes(&self) -> usize {
        self.idle.bytes
    }

    pub(crate) fn keep_to_limit(&mut self, stream: &Stream) -> Result<(), Error> {
        limit().map_or(Ok(()), |limit| self.trim(limit, stream))
    }

    /// Runs `load`, which loads a module. If that fails, it frees all idle memory and tries once more.
    pub(crate) fn making_room<R>(&mut self, stream: &Stream, load: impl Fn() -> Result<R, Error>) -> Result<R, Error> {
        load().or_else(|_| self.trim(0, stream).and_then(|()| load()))
    }

    fn allocate(&mut self, bytes: usize, stream: &Stream) -> Result<Allocation, Error> {
        self.trim(limit().unwrap_or(self.peak_bytes.max(MIN_IDLE_BYTES)), stream)?;
        let mut address = driver::allocate(bytes)?;
        if address.is_none() && self.idle.exceeds(0) {
            self.trim(0, stream)?;
            address = driver::allocate(bytes)?;
        }
        let Some(address) = address else {
            let (asked, free) = (Bytes(bytes as u64), Bytes(driver::free_and_total_bytes()?.0));
            let message = format!("the GPU is out of memory: {asked} were asked for, and {free} are free");
            return Err(Error::new(ErrorKind::OutOfMemory, message));
        };
        self.peak_bytes = self.peak_bytes.max(self.lent_bytes + bytes);
        Ok(Allocation { address, bytes })
    }

    /// Frees the oldest idle allocations, until at most `keep` bytes are left.
    fn trim(&mut self, keep: usize, stream: &Stream) -> Result<(), Error> {
        if self.idle.exceeds(keep) {
            stream.finish()?;
        }
        while self.idle.exceeds(keep) {
            driver::free(self.idle.remove_oldest().expect("an empty pool exceeds nothing").address);
        }
        Ok(())
    }

    pub(crate) fn release_all(self) {
        stats::DEVICE_BYTES.subtract(self.lent_bytes);
        self.idle.by_serial.values().map(|idle| idle.address).chain(self.lent.into_keys()).for_each(driver::free);
    }
}
