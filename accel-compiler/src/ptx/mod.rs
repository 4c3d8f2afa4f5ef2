//! Builds PTX from typed instructions.
//!
//! Integers narrower than 32 bits, and `bool`s, live in 32-bit registers, extended by their sign.

mod atomic;
mod builder;
mod exact;
mod indices;
mod instruction;
mod math;
mod memory;
mod print;
mod quotients;
mod rust_ops;
mod term;

pub(crate) use builder::Builder;
pub(crate) use instruction::{Comparison, Label, Opcode, Operand, Reg, Special};
pub(crate) use memory::VECTOR_BYTES;
pub(crate) use print::symbol;
pub(crate) use quotients::{Divider, Inverses, float_divisor};

pub(crate) const WARP: usize = 32;
/// The driver passes at most 4096 bytes to a kernel, and each argument takes eight.
pub(crate) const MAX_ARGUMENTS: usize = 512;
