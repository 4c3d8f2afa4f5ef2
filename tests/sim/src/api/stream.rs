//! Streams and events.

use super::{Out, answer, call, check_flags, release, wait};
use crate::driver::{Handle, Resource};
use crate::status::Status;

const STREAM_NON_BLOCKING: u32 = 1;
const EVENT_BLOCKING_SYNC: u32 = 1;
const EVENT_DISABLE_TIMING: u32 = 2;

/// Creates a stream. Unless it is non-blocking, it and the default stream wait for each other.
#[unsafe(no_mangle)]
pub extern "C" fn cuStreamCreate(stream: Out<'_, Handle>, flags: u32) -> Status {
    answer("cuStreamCreate", stream, |driver| {
        check_flags(flags, STREAM_NON_BLOCKING)?;
        Ok(driver.context()?.create_stream(flags != STREAM_NON_BLOCKING))
    })
}

/// Destroys a stream without waiting for its work.
#[unsafe(no_mangle)]
pub extern "C" fn cuStreamDestroy_v2(stream: Handle) -> Status {
    release("cuStreamDestroy_v2", Resource::Stream, stream as u64, |driver| driver.context()?.destroy_stream(stream))
}

/// Runs the stream's pending work, and whatever that waits for.
#[unsafe(no_mangle)]
pub extern "C" fn cuStreamSynchronize(stream: Handle) -> Status {
    wait("cuStreamSynchronize", |driver| driver.context()?.finish_stream(stream))
}

/// Answers 600 while the stream has work or stores in flight, and advances them, so that polling ends.
#[unsafe(no_mangle)]
pub extern "C" fn cuStreamQuery(stream: Handle) -> Status {
    call("cuStreamQuery", |driver| driver.context()?.query_stream(stream))
}

/// Orders the stream's later work after the event's latest record.
#[unsafe(no_mangle)]
pub extern "C" fn cuStreamWaitEvent(stream: Handle, event: Handle, flags: u32) -> Status {
    call("cuStreamWaitEvent", |driver| {
        check_flags(flags, 0)?;
        driver.context()?.order_after_event(stream, event)
    })
}

/// Creates an event.
#[unsafe(no_mangle)]
pub extern "C" fn cuEventCreate(event: Out<'_, Handle>, flags: u32) -> Status {
    answer("cuEventCreate", event, |driver| {
        check_flags(flags, EVENT_BLOCKING_SYNC | EVENT_DISABLE_TIMING)?;
        Ok(driver.context()?.create_event())
    })
}

/// Makes the event stand for the stream's work so far.
#[unsafe(no_mangle)]
pub extern "C" fn cuEventRecord(event: Handle, stream: Handle) -> Status {
    call("cuEventRecord", |driver| driver.context()?.record_event(event, stream))
}

/// Answers 600 the first time that the event's work is pending, and runs that work the second.
#[unsafe(no_mangle)]
pub extern "C" fn cuEventQuery(event: Handle) -> Status {
    call("cuEventQuery", |driver| driver.context()?.query_event(event))
}

/// Runs the work that the event stands for.
#[unsafe(no_mangle)]
pub extern "C" fn cuEventSynchronize(event: Handle) -> Status {
    wait("cuEventSynchronize", |driver| driver.context()?.finish_event(event))
}

/// Gives the time between the calls that recorded two events. It says nothing of the work between them.
#[unsafe(no_mangle)]
pub extern "C" fn cuEventElapsedTime(milliseconds: Out<'_, f32>, start: Handle, end: Handle) -> Status {
    answer("cuEventElapsedTime", milliseconds, |driver| driver.context()?.milliseconds_between([start, end]))
}

/// Destroys an event. Streams that wait for it still do.
#[unsafe(no_mangle)]
pub extern "C" fn cuEventDestroy_v2(event: Handle) -> Status {
    release("cuEventDestroy_v2", Resource::Event, event as u64, |driver| driver.context()?.destroy_event(event))
}
