//! Each method that a nest may call gives Rust's result: exactly, or within its documented error.

mod elementary;
mod exact;
mod floats;
mod inputs;
mod integers;
mod quotients;
mod special_values;
mod stencils;
mod ulps;
