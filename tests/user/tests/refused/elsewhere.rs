//! What `rustc/globs.rs` imports. The macro does not read it, as its module has another name.

use accel_runtime::offload;

pub const TIMES: u8 = 2;

pub fn plain(x: f64) -> f64 {
    x
}

pub fn generic<T, const N: u8>(x: T) -> T {
    x
}

pub mod physics {
    pub fn flux(x: f64) -> f64 {
        x
    }
}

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
