//! A nest as it lasts from one launch to the next, and what it tells the user when a launch goes wrong.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use accel_compiler::refusal::Refusal;

use super::BorrowedArray;
use crate::gpu::Embedded;
use crate::insight::{self, NestName};
use crate::plans::Cache;
use crate::process::fork::PerProcess;

/// One directive in the source. The macro makes a `static` of it.
pub struct Nest {
    pub(crate) name: NestName,
    /// The compiler's `Source`, as text.
    pub(crate) source: &'static str,
    pub(super) embedded: Embedded,
    pub(super) cache: PerProcess<Cache>,
    warned: AtomicBool,
    /// Whether `ACC_COMPARE` has reported a difference in this nest.
    pub(super) differed: AtomicBool,
}

impl Nest {
    /// Describes a nest. Nothing is parsed or loaded before its first launch.
    pub const fn new(function: &'static str, location: &'static str, source: &'static str, embedded: Embedded) -> Nest {
        let name = NestName { function, location };
        Nest {
            name,
            source,
            embedded,
            cache: PerProcess::new(),
            warned: AtomicBool::new(false),
            differed: AtomicBool::new(false),
        }
    }

    /// Says why a launch runs as the original loop.
    pub(super) fn explain(&self, refusal: &Refusal, arrays: &[BorrowedArray]) {
        let why = match refusal {
            // The original loop reports the failure itself, by its panic.
            Refusal::Fails => return,
            Refusal::Unsupported(what) => what,
            Refusal::Shadowed(name) => &format!("`{name}` is not the routine of that name"),
            Refusal::Falls(array, limit) => {
                &format!("it is parallel only if `{}` never falls and is from 0 to {limit}", arrays[array.0].name)
            }
            Refusal::Dependent(array) => {
                &format!("with these sizes, two iterations may use the same element of `{}`", arrays[array.0].name)
            }
            Refusal::Speculative => {
                "code that the serial loop may skip could fail or never end, such as the test of an `any`, an `all` or \
                a search, or what follows the `&&` or `||` of a reduction; compute that first, with a `let` in a `for`"
            }
            Refusal::Uncountable => "it has 2^63 iterations or more",
        };
        self.warn(format_args!("runs serially on the host: {why}"));
    }

    /// Prints only the nest's first warning, as a time loop would repeat it.
    pub(super) fn warn(&self, message: std::fmt::Arguments) {
        if !self.warned.swap(true, Relaxed) {
            insight::say(format_args!("the nest at {} {message}", self.name.location));
        }
    }
}

/// Words the panic for an index out of bounds, alike on the host and the device.
pub(crate) fn out_of_range(location: &str, array: &str, index: &[impl std::fmt::Debug], shape: &[usize]) -> String {
    format!(
        "index out of bounds in the nest at {location}: `{array}` has the shape {shape:?}, but the index is {index:?}"
    )
}
