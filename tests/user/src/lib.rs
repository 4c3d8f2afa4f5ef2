//! A user's crate of the 2021 edition. The tests of loops call it from another crate.

#![forbid(unsafe_code)]

use accel_runtime::offload;

pub mod imports;
pub mod strict;

/// Adds the first row to the second, and one to a copy of the first.
#[offload]
pub fn add_rows(cells: &mut [[[i32; 1]; 2]]) {
    #[acc(parallel)]
    for cell in cells {
        // In this edition, `mut` makes a binding a copy.
        let [mut first, second] = cell;
        first[0] += 1;
        second[0] += first[0];
    }
}

/// The line on which [`root`] fails.
pub const LINE_OF_ASSERTION: u32 = line!() + 6;

/// Tells of each call.
#[offload(routine)]
pub fn root(x: f64) -> f64 {
    eprintln!("the root of {x:5.1}");
    assert!(x >= 0.0, "{x} has no root");
    x.sqrt()
}

/// Has methods of which a caller's file shows too little.
#[offload]
pub struct Wrapper;

impl Wrapper {
    /// Shares its name with a trait's method in a third file.
    #[offload]
    pub fn clear(&self, a: &mut [f64]) {
        #[acc(parallel)]
        for x in a {
            *x = 0.0;
        }
    }
}

#[offload(routine)]
impl Wrapper {
    /// Its argument is coerced to suit the type that is expected of its result.
    pub fn wrap<T>(&self, value: T) -> Option<T> {
        Some(value)
    }
}
