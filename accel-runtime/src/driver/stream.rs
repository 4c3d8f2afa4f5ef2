//! Streams, which order copies and kernels, and events, which mark places in them.

use std::cell::RefCell;
use std::time::Duration;

use cudarc::driver::sys::{self, CUevent_flags, CUstream_flags};

use super::call;
use super::module::KernelCall;
use super::rounds::Rounds;
use super::staging::Staging;
use crate::error::Error;
use crate::stats;

pub(crate) struct Stream {
    /// Only to be used through [`Stream::handle`].
    raw: sys::CUstream,
    mark: Event,
    rounds: RefCell<Rounds>,
    pub(super) staging: RefCell<Staging>,
}

pub(crate) struct Event(sys::CUevent);

// SAFETY: the driver lets any thread use a stream.
unsafe impl Send for Stream {}
// SAFETY: the driver lets any thread use an event.
unsafe impl Send for Event {}

impl Event {
    pub(crate) fn new() -> Result<Event, Error> {
        Event::with(CUevent_flags::CU_EVENT_DISABLE_TIMING)
    }

    /// Makes an event that records the time at which it is reached.
    pub(crate) fn timed() -> Result<Event, Error> {
        Event::with(CUevent_flags::CU_EVENT_DEFAULT)
    }

    fn with(flags: CUevent_flags) -> Result<Event, Error> {
        let mut raw = std::ptr::null_mut();
        // SAFETY: `raw` is a place for the answer.
        unsafe { call!(cuEventCreate(&mut raw, flags as u32)) }.map(|()| Event(raw))
    }

    /// Waits until the event is reached.
    pub(crate) fn finish(&self) -> Result<(), Error> {
        stats::HOST_WAITS.add(1);
        // SAFETY: the event lives as long as `self`.
        unsafe { call!(cuEventSynchronize(self.0)) }
    }

    /// The time from `earlier` to this event. Both must be timed, and have been reached.
    pub(crate) fn since(&self, earlier: &Event) -> Result<Duration, Error> {
        let mut milliseconds = 0.0;
        // SAFETY: both events are alive, and `milliseconds` is a place for the answer.
        unsafe { call!(cuEventElapsedTime(&mut milliseconds, earlier.0, self.0)) }?;
        Ok(Duration::try_from_secs_f32(milliseconds / 1e3).unwrap_or_default())
    }

    pub(crate) fn destroy(self) {
        // SAFETY: `self` is the only holder.
        drop(unsafe { call!(cuEventDestroy_v2(self.0)) });
    }
}

impl Stream {
    pub(crate) fn new() -> Result<Stream, Error> {
        let (mut raw, mark) = (std::ptr::null_mut(), Event::new()?);
        // SAFETY: `raw` is a place for the answer.
        if let Err(error) = unsafe { call!(cuStreamCreate(&mut raw, CUstream_flags::CU_STREAM_NON_BLOCKING as u32)) } {
            mark.destroy();
            return Err(error);
        }
        Ok(Stream { raw, mark, rounds: RefCell::default(), staging: RefCell::default() })
    }

    /// The raw stream, once the kernels that were held back have started. Work that is added to it follows them.
    pub(crate) fn handle(&self) -> Result<sys::CUstream, Error> {
        self.rounds.borrow_mut().interrupt(self.raw).map(|()| self.raw)
    }

    /// # Safety
    /// The call may be started now, and until the stream's next use.
    pub(super) unsafe fn start_or_hold(&self, call: KernelCall) -> Result<(), Error> {
        // SAFETY: the caller vouches for the call, and these `Rounds` only ever see this stream.
        unsafe { self.rounds.borrow_mut().start(call, self.raw) }
    }

    /// Waits for all of the stream's work, even if some fails to start.
    pub(crate) fn finish(&self) -> Result<(), Error> {
        let started = self.handle();
        stats::HOST_WAITS.add(1);
        // SAFETY: the stream lives as long as `self`.
        started.and(unsafe { call!(cuStreamSynchronize(self.raw)) }).inspect(|()| self.staging.borrow_mut().rewind())
    }

    /// Waits for all work, and forgets the round of kernels, so that their modules can be unloaded.
    pub(crate) fn finish_with_modules(&self) -> Result<(), Error> {
        self.finish().map(|()| self.rounds.borrow_mut().forget())
    }

    /// Moves the event to the end of the work so far.
    pub(crate) fn record(&self, event: &Event) -> Result<(), Error> {
        // SAFETY: the event and the stream are both alive.
        unsafe { call!(cuEventRecord(event.0, self.handle()?)) }
    }

    /// Holds the stream's later work back until the event, as it is recorded now, is reached. The host goes on.
    pub(crate) fn wait_for(&self, event: &Event) -> Result<(), Error> {
        // SAFETY: the event and the stream are both alive.
        unsafe { call!(cuStreamWaitEvent(self.handle()?, event.0, 0)) }
    }

    /// Moves the stream's own event, its mark, to the end of the work so far.
    pub(crate) fn mark(&self) -> Result<&Event, Error> {
        self.record(&self.mark).map(|()| &self.mark)
    }

    pub(crate) fn wait_for_mark(&self) -> Result<(), Error> {
        self.mark.finish()
    }

    /// Destroys the stream, which must have been waited for since its last upload.
    pub(crate) fn destroy(self) {
        self.rounds.into_inner().forget();
        self.staging.into_inner().release();
        self.mark.destroy();
        // SAFETY: `self` is the only holder.
        drop(unsafe { call!(cuStreamDestroy_v2(self.raw)) });
    }
}
