//! The instructions that the schedules use.

use crate::ir::Type;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Class {
    Predicate,
    Bits32,
    Bits64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reg {
    pub(super) class: Class,
    pub(super) number: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Label(pub(super) usize);

#[derive(Clone, Copy, Debug)]
pub(crate) enum Special {
    ThreadX,
    ThreadY,
    BlockWidth,
    BlockHeight,
    Block,
    Blocks,
    /// The address of the block's shared memory.
    Shared,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Operand {
    Reg(Reg),
    /// An integer, or the bits of a float.
    Immediate(i64),
    Special(Special),
}

impl From<Reg> for Operand {
    fn from(reg: Reg) -> Operand {
        Operand::Reg(reg)
    }
}

impl From<i64> for Operand {
    fn from(value: i64) -> Operand {
        Operand::Immediate(value)
    }
}

/// An operation whose operands and result have one type, counts of bits and `Select`'s predicate aside.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Opcode {
    Move,
    Add,
    Sub,
    Mul,
    /// The upper half of a product of integers.
    MulHigh,
    MulAdd,
    Div,
    Reciprocal,
    /// Right to about 20 bits, if the operand and the result are normal.
    RoughReciprocal,
    Rem,
    Neg,
    Abs,
    Min,
    Max,
    Sqrt,
    /// The sign of the first operand on the magnitude of the second.
    CopySign,
    Not,
    And,
    Or,
    Xor,
    Shl,
    Shr,
    ReverseBits,
    CountOnes,
    LeadingZeros,
    Select,
}

/// As in Rust: on floats, only `Ne` holds for a NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Comparison {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Rounding {
    Exact,
    Nearest,
    IntegerNearest,
    IntegerDown,
    IntegerUp,
    IntegerTowardZero,
}

#[derive(Debug)]
pub(crate) enum Instruction {
    Compute {
        opcode: Opcode,
        ty: Type,
        result: Reg,
        operands: Vec<Operand>,
    },
    Compare {
        comparison: Comparison,
        ty: Type,
        result: Reg,
        operands: [Operand; 2],
    },
    Convert {
        rounding: Rounding,
        to: Type,
        from: Type,
        result: Reg,
        operand: Reg,
    },
    Argument {
        ty: Type,
        result: Reg,
        slot: usize,
    },
    Load {
        ty: Type,
        read_only: bool,
        results: Vec<Reg>,
        address: Reg,
        offset: i64,
    },
    Store {
        ty: Type,
        values: Vec<Reg>,
        address: Reg,
        offset: i64,
    },
    LoadShared {
        ty: Type,
        results: Vec<Reg>,
        address: Reg,
        offset: i64,
    },
    StoreShared {
        ty: Type,
        values: Vec<Reg>,
        address: Reg,
        offset: i64,
    },
    /// Asks for the bytes at an address to be brought into the device's cache.
    Prefetch(Reg),
    /// Waits for the block's other threads, and sees what they have stored.
    Barrier,
    /// Writes `new` over `expected`, atomically, and yields what was there.
    Exchange {
        ty: Type,
        result: Reg,
        address: Reg,
        expected: Operand,
        new: Operand,
    },
    /// Combines a value into memory, atomically.
    Update {
        opcode: Opcode,
        ty: Type,
        address: Reg,
        value: Reg,
    },
    /// Reads a 32-bit register of the lane that is `lanes` further along the warp.
    Shuffle {
        result: Reg,
        value: Reg,
        lanes: i64,
    },
    Split {
        halves: [Reg; 2],
        value: Reg,
    },
    Join {
        result: Reg,
        halves: [Reg; 2],
    },
    /// What follows came from this file, by its number from 1, and this line.
    Location(usize, usize),
    Label(Label),
    Branch(Label),
    Return,
}

/// An instruction that runs only where the predicate has the given value.
#[derive(Debug)]
pub(crate) struct Line {
    pub(super) guard: Option<(Reg, bool)>,
    pub(super) instruction: Instruction,
}
