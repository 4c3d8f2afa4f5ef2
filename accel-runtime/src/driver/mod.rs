//! The CUDA driver, loaded at run time. Every call to it is made in this module.
//!
//! It knows nothing about arrays or nests, and does not record who holds what it hands out.
//!
//! `library` lists the entry points, and requires only those that old drivers have. Except while opening,
//! they need the context to be current: see [`Context::enter`].

mod context;
mod graph;
mod image;
mod library;
mod mapped;
mod memory;
mod module;
mod properties;
mod rounds;
mod staging;
mod status;
mod stream;

pub(crate) use context::Context;
pub(crate) use image::{Function, LoadedImage, check_image};
pub(crate) use library::initialise;
pub(crate) use mapped::MappedWords;
pub(crate) use memory::{Rows, allocate, free, free_and_total_bytes, register, unregister};
pub(crate) use module::{Geometry, Module};
pub(crate) use properties::{ComputeMode, Properties, device_count};
pub(crate) use staging::STAGING_BYTES;
use status::Status;
pub(crate) use stream::{Event, Stream};

/// Makes a driver call, and names it in the error.
macro_rules! call {
    ($function:ident($($argument:expr),*)) => {
        call!($crate::driver::library::entry_points(), $function($($argument),*))
    };
    ($table:expr, $function:ident($($argument:expr),*)) => {
        $crate::driver::status::check(stringify!($function), ($table.$function)($($argument),*))
    };
}
use call;
