//! Routines run on the device even where the text of a file suggests that they are missing or not marked.

macro_rules! declare_twice {
    () => {
        #[accel_runtime::offload(routine)]
        fn twice(x: f64) -> f64 {
            2.0 * x
        }
    };
}

macro_rules! marked {
    ($($item:item)*) => {
        $(#[accel_runtime::offload(routine)] $item)*
    };
}

mod by_macros;
mod inference;
mod namesakes;

#[accel_runtime::offload(routine)]
fn scale<const N: usize>(x: f64) -> f64 {
    x * N as f64
}
