//! The unmarked functions that `globs.rs` imports.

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
