//! Times kernels and copies by events in their streams, so that they overlap as they do untimed.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use crate::driver::{Event, Stream};
use crate::error::Error;
use crate::insight::{Activity, Track};

/// The host waits for the oldest timing once more than this many are unread.
const MAX_UNREAD: usize = 1024;
/// The origin is renewed this often, as the driver's `f32` times are too coarse when it is long past.
const SECONDS_PER_ORIGIN: u64 = 4;

pub(crate) struct Stopwatch {
    device: usize,
    /// One moment on both the device's clock and the host's, from which times are counted.
    origin: Option<(Event, Instant)>,
    unread: VecDeque<(Activity, usize, [Event; 2])>,
    /// The start and the end of a lap, once there has been one.
    lap: Vec<Event>,
}

impl Stopwatch {
    pub(super) fn new(device: usize) -> Stopwatch {
        Stopwatch { device, origin: None, unread: VecDeque::new(), lap: Vec::new() }
    }

    pub(crate) fn begin_lap(&mut self, stream: &Stream) -> Result<(), Error> {
        while self.lap.len() < 2 {
            self.lap.push(Event::timed()?);
        }
        stream.record(&self.lap[0])
    }

    /// Waits for the work since the lap began, and says how long it took.
    pub(crate) fn end_lap(&self, stream: &Stream) -> Result<Duration, Error> {
        let end = &self.lap[1];
        stream.record(end).and_then(|()| end.finish()).and_then(|()| end.since(&self.lap[0]))
    }

    /// Runs `work`, which adds an activity to `stream`, and times that if a report asks for it.
    #[inline]
    pub(crate) fn time<R>(
        &mut self,
        stream: &Stream,
        describe: impl FnOnce() -> Activity,
        work: impl FnOnce() -> Result<R, Error>,
    ) -> Result<R, Error> {
        match Activity::announce(describe) {
            Some(activity) => self.time_activity(stream, activity, work),
            None => work(),
        }
    }

    #[cold]
    fn time_activity<R>(
        &mut self,
        stream: &Stream,
        activity: Activity,
        work: impl FnOnce() -> Result<R, Error>,
    ) -> Result<R, Error> {
        if self.origin.as_ref().is_none_or(|(_, at)| at.elapsed().as_secs() >= SECONDS_PER_ORIGIN) {
            self.reset(stream)?;
        }
        self.read(MAX_UNREAD)?;
        let start = Event::timed()?;
        let end = match Event::timed() {
            Ok(end) => end,
            Err(error) => return Err(error).inspect_err(|_| start.destroy()),
        };
        let result =
            stream.record(&start).and_then(|()| work()).and_then(|result| stream.record(&end).map(|()| result));
        // Kernels and each direction of copies get a row of their own, as they may overlap.
        let track = if let Activity::Copy { direction, .. } = activity { 1 + direction as usize } else { 0 };
        match result {
            Ok(_) => self.unread.push_back((activity, 3 * self.device + track, [start, end])),
            Err(_) => [start, end].into_iter().for_each(Event::destroy),
        }
        result
    }

    fn reset(&mut self, stream: &Stream) -> Result<(), Error> {
        self.read(0)?;
        let event = match self.origin.take() {
            Some((event, _)) => event,
            None => Event::timed()?,
        };
        let reached = stream.record(&event).and_then(|()| event.finish());
        self.origin = Some((event, Instant::now()));
        reached
    }

    fn read(&mut self, keep: usize) -> Result<(), Error> {
        while let Some((origin, at)) = self.origin.as_ref().filter(|_| self.unread.len() > keep) {
            let (activity, track, [start, end]) = self.unread.pop_front().expect("there are more than are kept");
            let times = end.finish().and_then(|()| Ok((start.since(origin)?, end.since(&start)?)));
            [start, end].into_iter().for_each(Event::destroy);
            times.map(|(start, duration)| activity.took(Track::Gpu(track), *at + start, duration))?;
        }
        Ok(())
    }

    pub(super) fn release(mut self) {
        drop(self.read(0));
        let unread = self.unread.into_iter().flat_map(|(.., events)| events);
        unread.chain(self.origin.map(|(event, _)| event)).chain(self.lap).for_each(Event::destroy);
    }
}
