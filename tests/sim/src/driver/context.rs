//! The primary context of one device: its memory, and the running of its pending work.

use std::collections::{HashMap, HashSet};
use std::time::{Duration, Instant};

use super::mapped::MappedBlock;
use super::modules::{Graph, Module};
use super::queue::{Event, Queue, Ticket};
use super::transfer::device_bytes;
use super::work::Work;
use super::{Handle, new_handle};
use crate::arena::Arena;
use crate::device::ALLOCATION_ALIGNMENT;
use crate::status::{Error, NOT_READY, OUT_OF_MEMORY, Result, Status};

/// Device addresses lie above all host addresses, and each device has a span of its own.
const ADDRESSES_PER_DEVICE: u64 = 1 << 48;

pub(crate) struct Context {
    pub(super) device: usize,
    pub(super) handle: Handle,
    pub(super) retains: u64,
    /// A sticky error. Every call in the context then fails with it, and so does making the context anew.
    pub(super) fault: Option<Status>,
    pub(super) memory: Arena,
    pub(super) mapped: Vec<MappedBlock>,
    pub(super) queue: Queue<Work>,
    pub(super) modules: HashMap<Handle, Module>,
    pub(super) graphs: HashMap<Handle, Graph>,
    /// The handles and device addresses whose release was planted to fail.
    pub(super) abandoned: HashSet<u64>,
    pub(super) abandoned_retains: u64,
    /// Found during the present call, which the real driver would let succeed.
    pub(super) misuses: Vec<String>,
    /// How far its events are ahead of the host's clock.
    pub(super) clock_lead: Duration,
    max_steps: u64,
}

impl Context {
    pub(super) fn new(device: usize, max_steps: u64) -> Self {
        Self {
            device,
            handle: new_handle(),
            retains: 0,
            fault: None,
            memory: Arena::starting_at((device as u64 + 1) * ADDRESSES_PER_DEVICE),
            mapped: Vec::new(),
            queue: Queue::new(),
            modules: HashMap::new(),
            graphs: HashMap::new(),
            abandoned: HashSet::new(),
            abandoned_retains: 0,
            misuses: Vec::new(),
            clock_lead: Duration::ZERO,
            max_steps,
        }
    }

    pub(super) fn reset(&mut self) {
        self.memory.clear();
        self.mapped.clear();
        self.queue = Queue::new();
        self.modules.clear();
        self.graphs.clear();
        self.abandoned.clear();
    }

    /// Pending work is dropped.
    pub(super) fn ruin(&mut self, fault: Status) {
        self.fault = Some(fault);
        self.queue = Queue::new();
    }

    pub(crate) fn free_bytes(&self, capacity: u64) -> u64 {
        let mapped: u64 = self.mapped.iter().map(|block| block.device.end - block.device.start).sum();
        capacity.saturating_sub(self.memory.used_bytes() - mapped)
    }

    pub(crate) fn allocate(&mut self, size: usize, capacity: u64) -> Result<u64> {
        if size == 0 {
            return Err(Error::invalid_value("the size is 0"));
        }
        (size as u64 <= self.free_bytes(capacity))
            .then(|| self.memory.allocate(size, ALLOCATION_ALIGNMENT))
            .flatten()
            .ok_or(Error::blameless(OUT_OF_MEMORY))
    }

    pub(crate) fn free(&mut self, address: u64) -> Result {
        let Some(block) = self.memory.block_at(address) else {
            return Err(Error::invalid_value(format!("no allocation starts at {address:#x}")));
        };
        self.require_idle("the allocation", |work| work.uses_memory(&block))?;
        self.memory.free(address);
        Ok(())
    }

    pub(crate) fn fill(&mut self, address: u64, size: usize, pattern: Vec<u8>, stream: Handle) -> Result {
        if size == 0 {
            return self.queue.submit(stream, None, None).map(drop);
        }
        device_bytes(&mut self.memory, address, size)?;
        self.queue.submit(stream, None, Some(Work::Fill { address, size, pattern })).map(drop)
    }

    pub(crate) fn create_stream(&mut self, blocking: bool) -> Handle {
        self.queue.create_stream(blocking)
    }

    pub(crate) fn destroy_stream(&mut self, stream: Handle) -> Result {
        self.queue.destroy_stream(stream)
    }

    pub(crate) fn create_event(&mut self) -> Handle {
        self.queue.create_event()
    }

    pub(crate) fn destroy_event(&mut self, event: Handle) -> Result {
        self.queue.destroy_event(event)
    }

    pub(crate) fn record_event(&mut self, event: Handle, stream: Handle) -> Result {
        self.queue.event(event)?;
        let ticket = Some(self.queue.submit(stream, None, None)?);
        *self.queue.event(event)? = Event { ticket, queried: false, recorded: Some(Instant::now() + self.clock_lead) };
        Ok(())
    }

    pub(crate) fn order_after_event(&mut self, stream: Handle, event: Handle) -> Result {
        let awaited = self.queue.event(event)?.ticket;
        self.queue.submit(stream, awaited, None).map(drop)
    }

    /// The first query finds pending work unfinished. The second runs it, so that polling ends.
    pub(crate) fn query_event(&mut self, handle: Handle) -> Result {
        let event = self.queue.event(handle)?;
        let is_first = !std::mem::replace(&mut event.queried, true);
        let ticket = event.ticket;
        match ticket {
            Some(ticket) if is_first && self.queue.is_busy(ticket) => Err(Error::blameless(NOT_READY)),
            _ => self.finish_event(handle),
        }
    }

    pub(crate) fn milliseconds_between(&mut self, events: [Handle; 2]) -> Result<f32> {
        let [start, end] = [self.queue.event(events[0])?.recorded, self.queue.event(events[1])?.recorded];
        let (start, end) = start.zip(end).ok_or_else(|| Error::invalid_value("an event was never recorded"))?;
        Ok(end.saturating_duration_since(start).as_secs_f32() * 1e3)
    }

    pub(crate) fn finish_event(&mut self, event: Handle) -> Result {
        self.queue.event(event)?.ticket.map_or(Ok(()), |ticket| self.finish(ticket))
    }

    pub(crate) fn finish_stream(&mut self, stream: Handle) -> Result {
        let ticket = self.queue.submit(stream, None, None)?;
        self.finish(ticket)
    }

    /// Starts from the newest work, so that a missing wait between streams shows.
    pub(crate) fn finish_all(&mut self) -> Result {
        while let Some(ticket) = self.queue.newest() {
            self.finish(ticket)?;
        }
        self.mapped.iter_mut().for_each(|block| block.deliver(|_| true));
        Ok(())
    }

    pub(super) fn finish(&mut self, ticket: Ticket) -> Result {
        self.run_through(ticket)?;
        self.mapped.iter_mut().for_each(|block| block.deliver(|_| true));
        Ok(())
    }

    /// Leaves the last stores to mapped host memory in flight.
    pub(super) fn run_through(&mut self, ticket: Ticket) -> Result {
        for work in self.queue.take_through(ticket) {
            let mut used: Vec<_> = self.mapped.iter_mut().filter(|block| work.uses_memory(&block.device)).collect();
            used.iter_mut().for_each(|block| block.before_work(&mut self.memory));
            let outcome = work.run(&mut self.memory, self.max_steps);
            used.iter_mut().for_each(|block| block.after_work(&mut self.memory));
            match outcome {
                Ok(misuse) => self.misuses.extend(misuse),
                Err(fault) => {
                    self.ruin(fault.status);
                    return Err(fault);
                }
            }
        }
        Ok(())
    }

    /// If pending work `uses` the `resource` being released, notes the misuse and runs the work.
    pub(super) fn require_idle(&mut self, resource: &str, uses: impl Fn(&Work) -> bool) -> Result {
        if !self.queue.pending_work().any(uses) {
            return Ok(());
        }
        self.misuses.push(format!("pending work still uses {resource}"));
        self.finish_all()
    }
}
