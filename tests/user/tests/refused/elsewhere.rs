//! The routines that `rustc/globs.rs` imports. The macro does not read this file, which is in another folder.

use accel_runtime::offload;

pub const TIMES: u8 = 2;

#[offload(routine)]
pub fn marked<T, const N: u8>(x: T) -> T {
    x
}

#[offload(routine)]
pub fn apply(function: impl Fn(f64) -> f64, x: f64) -> f64 {
    function(x)
}

#[offload(routine)]
pub fn ndarray(x: f64) -> f64 {
    x
}

#[offload(routine)]
pub fn core(x: f64) -> f64 {
    x
}

#[offload(routine)]
pub fn line(x: f64) -> f64 {
    x
}

// A macro may share the name of a routine, and of one in the prelude.
#[allow(unused_imports)]
pub use std::column as line;
