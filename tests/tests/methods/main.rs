//! Each method that a nest may call gives Rust's result exactly, or the true value within its documented error.

mod compared;
mod complex;
mod constant_divisors;
mod elementary;
mod exact;
mod floats;
mod inputs;
mod integers;
mod quotients;
mod special_values;
mod stencils;
mod truth;
mod ulps;
