//! The exported C functions. They only translate arguments; the behaviour is in `driver`.
//!
//! A pointer to a result is an `Option<&mut MaybeUninit<T>>`, which has the ABI of a nullable
//! pointer. That leaves `unsafe` to the functions that read or write memory of unknown length.

#![allow(non_snake_case, reason = "the names are the driver's")]

pub(crate) mod context;
pub(crate) mod control;
pub(crate) mod copy;
pub(crate) mod device;
pub(crate) mod graph;
mod image;
pub(crate) mod launch;
pub(crate) mod library;
pub(crate) mod memory;
pub(crate) mod module;
pub(crate) mod stream;

use std::mem::MaybeUninit;

use crate::driver::{Driver, Resource, Role};
use crate::status::{Error, Result, Status};

/// Where an entry point puts a result.
pub type Out<'a, T> = Option<&'a mut MaybeUninit<T>>;

fn call(name: &str, body: impl FnOnce(&mut Driver) -> Result) -> Status {
    Driver::lock().call(name, Role::Plain, body)
}

/// A call that waits for work.
fn wait(name: &str, body: impl FnOnce(&mut Driver) -> Result) -> Status {
    Driver::lock().call(name, Role::Wait, body)
}

/// A call that gives up the `resource` known by `id`.
fn release(name: &str, resource: Resource, id: u64, body: impl FnOnce(&mut Driver) -> Result) -> Status {
    Driver::lock().call(name, Role::Release(resource, id), body)
}

/// A call with one result.
fn answer<T>(name: &str, out: Out<'_, T>, body: impl FnOnce(&mut Driver) -> Result<T>) -> Status {
    call(name, |driver| {
        out.ok_or_else(null_pointer)?.write(body(driver)?);
        Ok(())
    })
}

fn null_pointer() -> Error {
    Error::invalid_value("a required pointer is null")
}

fn check_flags(flags: u32, known: u32) -> Result {
    match flags & !known {
        0 => Ok(()),
        unknown => Err(Error::invalid_value(format!("unknown flags {unknown:#x}"))),
    }
}

/// Copies as much of `text` as fits, and a closing NUL. Returns the length copied.
///
/// # Safety
///
/// `buffer` must be writable for `capacity` bytes, of which there is at least one.
unsafe fn write_c_string(text: &[u8], buffer: *mut u8, capacity: usize) -> usize {
    let length = text.len().min(capacity - 1);
    // SAFETY: `length + 1` is at most `capacity`.
    unsafe {
        buffer.copy_from_nonoverlapping(text.as_ptr(), length);
        buffer.add(length).write(0);
    }
    length
}
