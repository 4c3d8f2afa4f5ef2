//! Registers, and the instructions that compute them.

use smallvec::SmallVec;

use crate::ir::Type;

/// What a register holds. An integer has no sign of its own: each instruction says how it reads one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Class {
    Predicate,
    Int32,
    Int64,
    Float32,
    Float64,
}

impl Class {
    pub(crate) fn of(ty: Type) -> Class {
        match ty {
            Type::F32 => Class::Float32,
            Type::F64 => Class::Float64,
            Type::I64 | Type::U64 => Class::Int64,
            _ => Class::Int32,
        }
    }

    pub(crate) fn bits(self) -> u32 {
        match self {
            Class::Predicate => 1,
            Class::Int32 | Class::Float32 => 32,
            Class::Int64 | Class::Float64 => 64,
        }
    }
}

/// The type in which values of `ty` are computed.
pub(crate) fn register_type(ty: Type) -> Type {
    match ty {
        Type::I8 | Type::I16 => Type::I32,
        Type::Bool | Type::U8 | Type::U16 => Type::U32,
        _ => ty,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Reg {
    pub(crate) class: Class,
    pub(crate) number: usize,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operand {
    Reg(Reg),
    /// An integer, or the bits of a float.
    Immediate(i64),
}

/// A `u32` that the device gives each thread.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Builtin {
    ThreadX,
    ThreadY,
    /// The number of the thread's warp, in a block of one row.
    Warp,
    BlockWidth,
    BlockHeight,
    /// The number of the thread's block.
    Block,
    /// How many blocks were launched.
    Blocks,
    /// A 1 whose value the assembler cannot know.
    One,
    /// The address of the block's shared memory, which suits any vector.
    SharedMemory,
}

/// An operation whose operands and result have one type, but for counts of bits, which are `u32`s.
///
/// On floats each is rounded to nearest by itself: a back end must never fuse two. On integers each wraps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Opcode {
    Move,
    Add,
    Sub,
    Mul,
    /// The upper half of a product of integers.
    MulHigh,
    MulAdd,
    /// The whole product of two 32-bit integers, plus a 64-bit integer. The result has 64 bits too.
    WideMulAdd,
    /// A quotient. Of integers, it gives some value where Rust would panic, and does not trap. So does `Rem`.
    Div,
    Reciprocal,
    /// `1 / x` to 22 bits in `f32` and 19 in `f64`, if the operand and the result are normal. Subnormals count as 0.
    RoughReciprocal,
    /// `1 / sqrt(x)`, as roughly as `RoughReciprocal`.
    RoughInverseRoot,
    Rem,
    Neg,
    Abs,
    /// The lesser operand. A NaN loses to any number, here and in `Max`.
    Min,
    Max,
    Sqrt,
    /// The sign of the first operand on the magnitude of the second.
    CopySign,
    Not,
    And,
    Or,
    Xor,
    /// A shift to the left. A count past the width shifts every bit out, here and in `Shr`.
    Shl,
    Shr,
    ReverseBits,
    CountOnes,
    LeadingZeros,
}

/// A comparison, with Rust's meaning: on floats, only `Ne` holds for a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Comparison {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

/// How a conversion rounds. One from a float to an integer also saturates, and gives some value for a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Rounding {
    Exact,
    Nearest,
    IntegerNearest,
    IntegerDown,
    IntegerUp,
    IntegerTowardZero,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Space {
    Global,
    /// Global memory that no thread of the launch writes.
    ReadOnly,
    /// Global memory that other blocks use meanwhile. Each access is made anew, and none is torn within a word.
    Volatile,
    /// The block's own memory, whose addresses have 32 bits.
    Shared,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Address {
    pub(crate) space: Space,
    pub(crate) base: Reg,
    /// The distance from `base`, in bytes.
    pub(crate) offset: i64,
}

/// One step of a thread. A `ty` is a [`register_type`], except that of a load or a store. An access with a `guard`
/// happens only where that predicate holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Instruction {
    Compute {
        opcode: Opcode,
        ty: Type,
        result: Reg,
        operands: SmallVec<[Operand; 3]>,
    },
    Compare {
        comparison: Comparison,
        ty: Type,
        result: Reg,
        operands: [Operand; 2],
    },
    /// `Not`, `And`, `Or` or `Xor` of predicates.
    Logic {
        opcode: Opcode,
        result: Reg,
        operands: SmallVec<[Reg; 2]>,
    },
    /// The first operand where the predicate holds, and the second elsewhere.
    Select {
        ty: Type,
        result: Reg,
        predicate: Reg,
        operands: [Operand; 2],
    },
    Convert {
        rounding: Rounding,
        to: Type,
        from: Type,
        result: Reg,
        operand: Reg,
    },
    /// The same bits in another class of their width.
    Bitcast {
        result: Reg,
        operand: Reg,
    },
    Argument {
        ty: Type,
        result: Reg,
        slot: usize,
    },
    Builtin {
        result: Reg,
        builtin: Builtin,
    },
    /// Reads consecutive elements. With a guard the results are variables, which otherwise keep their values.
    Load {
        ty: Type,
        results: Vec<Reg>,
        address: Address,
        guard: Option<Reg>,
    },
    /// Writes consecutive elements.
    Store {
        ty: Type,
        values: Vec<Reg>,
        address: Address,
        guard: Option<Reg>,
    },
    /// Asks for the bytes at an address to be brought into the device's cache.
    Prefetch {
        address: Address,
        guard: Reg,
    },
    /// Waits for the block's other threads, and sees what they have stored.
    Barrier,
    /// Writes the second operand if memory holds the first, atomically, and yields what memory held.
    CompareExchange {
        ty: Type,
        result: Reg,
        address: Address,
        operands: [Operand; 2],
    },
    /// Combines a value into memory, atomically, and may yield what was there.
    Atomic {
        opcode: Opcode,
        ty: Type,
        result: Option<Reg>,
        address: Address,
        value: Reg,
    },
    /// Reads `value` of the lane that is `lanes` further along the warp. Past the warp's ends, a lane gets its own.
    Shuffle {
        result: Reg,
        value: Reg,
        lanes: i64,
    },
    /// A `u32` with a bit for each lane of the warp in which the predicate holds.
    Ballot {
        result: Reg,
        predicate: Reg,
    },
}

impl Instruction {
    /// The registers that the instruction sets.
    pub(crate) fn results(&self) -> &[Reg] {
        use Instruction::*;
        match self {
            Compute { result, .. }
            | Compare { result, .. }
            | Logic { result, .. }
            | Select { result, .. }
            | Convert { result, .. }
            | Bitcast { result, .. }
            | Argument { result, .. }
            | Builtin { result, .. }
            | CompareExchange { result, .. }
            | Ballot { result, .. }
            | Shuffle { result, .. } => std::slice::from_ref(result),
            Load { results, .. } => results,
            Atomic { result, .. } => result.as_slice(),
            Store { .. } | Prefetch { .. } | Barrier => &[],
        }
    }

    /// The registers that the instruction reads.
    pub(crate) fn inputs(&self) -> SmallVec<[Reg; 6]> {
        use Instruction::*;
        let with = |operands: &[Operand], others: &[Reg]| {
            let regs = operands.iter().filter_map(|it| if let Operand::Reg(reg) = it { Some(reg) } else { None });
            regs.chain(others).copied().collect()
        };
        match self {
            Compute { operands, .. } => with(operands, &[]),
            Compare { operands, .. } => with(operands, &[]),
            Logic { operands, .. } => with(&[], operands),
            Select { predicate, operands, .. } => with(operands, &[*predicate]),
            Convert { operand, .. } | Bitcast { operand, .. } | Shuffle { value: operand, .. } => {
                with(&[], &[*operand])
            }
            Ballot { predicate, .. } => with(&[], &[*predicate]),
            Argument { .. } | Builtin { .. } | Barrier => SmallVec::new(),
            Load { address, guard, .. } => guard.iter().chain([&address.base]).copied().collect(),
            Store { values, address, guard, .. } => {
                values.iter().chain(guard).chain([&address.base]).copied().collect()
            }
            Prefetch { address, guard: other } | Atomic { address, value: other, .. } => {
                with(&[], &[address.base, *other])
            }
            CompareExchange { address, operands, .. } => with(operands, &[address.base]),
        }
    }
}
