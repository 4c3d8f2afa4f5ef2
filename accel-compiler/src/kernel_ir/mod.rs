//! What a schedule makes of a nest: the program of one thread of a grid, typed and structured.
//!
//! It knows nothing of nests, and nothing of any one vendor's instructions. A schedule writes it as formulas of
//! [`Term`]s, [`verify`](Function::verify) lists its invariants, and a back end prints it.
//!
//! Integers narrower than 32 bits, and `bool`s, live in 32-bit registers, extended by their sign.

mod atomic;
mod builder;
mod constant_division;
mod control;
mod estimates;
mod exact;
mod indices;
mod instruction;
mod math;
mod memory;
mod print;
mod quotients;
mod reuse;
mod rust_ops;
mod sums;
mod term;
#[cfg(test)]
mod tests;
mod uniformity;
mod verify;

pub(crate) use atomic::atomic_opcode;
pub(crate) use builder::Builder;
pub(crate) use control::{Exit, Variable};
pub(crate) use instruction::{
    Address, Builtin, Class, Comparison, Instruction, Opcode, Operand, Reg, Rounding, Space, register_type,
};
pub(crate) use memory::Pointer;
pub(crate) use quotients::{Divider, Inverses};
pub(crate) use term::{Bits, Condition, IntoOperand, Term};

/// The lanes that a shuffle spans. Where a device runs more in step, each group of this many is a warp.
pub(crate) const WARP: usize = 32;
/// The widest access that a thread can make.
pub(crate) const VECTOR_BYTES: usize = 16;
/// A driver passes at most 4096 bytes to a kernel, and each argument takes eight.
pub(crate) const MAX_ARGUMENTS: usize = 512;

/// A kernel's code, with what a launch of it must supply.
#[derive(Debug)]
pub(crate) struct Function {
    /// The kernel's name, in the user's spelling. A back end makes a symbol of it.
    pub(crate) name: String,
    /// How many words of 64 bits the kernel takes.
    pub(crate) arguments: usize,
    /// The most threads that a block may have.
    pub(crate) block_threads: usize,
    /// How many blocks a multiprocessor should have registers for.
    pub(crate) resident_blocks: usize,
    /// The size of each block's shared memory.
    pub(crate) shared_bytes: usize,
    /// How many registers there are. Each has a number below this.
    pub(crate) registers: usize,
    /// The paths that [`Stmt::Line`] refers to.
    pub(crate) files: Vec<String>,
    pub(crate) body: Vec<Stmt>,
}

/// Names a [`Stmt::Block`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Label(pub(crate) usize);

#[derive(Debug)]
pub(crate) enum Stmt {
    Inst(Instruction),
    /// Makes a register a variable, which may be set many times. Variables carry values around loops, and out of
    /// branches.
    Declare(Reg),
    /// A predicate and the two branches.
    If(Reg, Vec<Stmt>, Vec<Stmt>),
    /// Runs its body, and again while the predicate that the body computes holds. With none, only a `Break` ends it.
    Loop(Vec<Stmt>, Option<Reg>),
    /// A body that runs once, and that a `Break` with its label leaves.
    Block(Label, Vec<Stmt>),
    /// Goes on after the named block.
    Break(Label),
    /// Tells debuggers and profilers that what follows came from this line of one of the files.
    Line {
        file: usize,
        line: usize,
    },
}
