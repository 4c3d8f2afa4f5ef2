//! Host code in an `#[offload]` function behaves as it does in the plain program.

mod derefs;
mod early_exits;
mod evaluation_order;
mod macros;
mod queued_inputs;
mod reads_and_writes;
mod siblings;
mod structs;
mod swaps;
mod user_methods;
