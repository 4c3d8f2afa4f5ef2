//! Contexts.

use super::{Out, answer, call, release, wait};
use crate::driver::{Handle, Resource};
use crate::status::Status;

/// Retains the device's primary context, without making it current.
#[unsafe(no_mangle)]
pub extern "C" fn cuDevicePrimaryCtxRetain(context: Out<'_, Handle>, device: i32) -> Status {
    answer("cuDevicePrimaryCtxRetain", context, |driver| driver.retain_context(device))
}

/// Undoes one retain. The last release destroys the context. After a fault, it cannot be made again.
#[unsafe(no_mangle)]
pub extern "C" fn cuDevicePrimaryCtxRelease_v2(device: i32) -> Status {
    release("cuDevicePrimaryCtxRelease_v2", Resource::ContextRetain, device as u64, |driver| {
        driver.release_context(device)
    })
}

/// Makes a context current on top of this thread's stack.
#[unsafe(no_mangle)]
pub extern "C" fn cuCtxPushCurrent_v2(context: Handle) -> Status {
    call("cuCtxPushCurrent_v2", |driver| driver.push_context(context))
}

/// Removes the top of this thread's stack. `context` may be null.
#[unsafe(no_mangle)]
pub extern "C" fn cuCtxPopCurrent_v2(context: Out<'_, Handle>) -> Status {
    call("cuCtxPopCurrent_v2", |driver| {
        let popped = driver.pop_context()?;
        if let Some(context) = context {
            context.write(popped);
        }
        Ok(())
    })
}

/// Replaces the top of this thread's stack, or removes it if `context` is null.
#[unsafe(no_mangle)]
pub extern "C" fn cuCtxSetCurrent(context: Handle) -> Status {
    call("cuCtxSetCurrent", |driver| driver.set_context(context))
}

/// Gives this thread's current context, or null.
#[unsafe(no_mangle)]
pub extern "C" fn cuCtxGetCurrent(context: Out<'_, Handle>) -> Status {
    answer("cuCtxGetCurrent", context, |driver| driver.current_context())
}

/// Runs all pending work of the current context.
#[unsafe(no_mangle)]
pub extern "C" fn cuCtxSynchronize() -> Status {
    wait("cuCtxSynchronize", |driver| driver.context()?.finish_all())
}
