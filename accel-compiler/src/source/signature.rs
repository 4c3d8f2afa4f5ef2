//! What rustc knows of a [`Source`](super::Source), and the macro does not.

use std::any::TypeId;

use smallvec::SmallVec;

use super::{Contents, MAX_ROW_DEPTH, Receiver, Record, Shape, Wording};
use crate::Words;

/// Describes one instance of a routine.
pub type Describer = fn() -> Routine;

/// What only a launch knows of an array that an input is or holds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Hash)]
pub struct ArrayType {
    /// The number of indices.
    pub rank: u8,
    /// Whether the array is part of a copy, and so not lent to the launch. A fixed one then comes as words instead.
    pub is_withheld: bool,
    /// Whether the array's borrow would let the nest write it.
    pub is_writable: bool,
    /// For each depth of inner `Vec`s, whether they differ in length.
    pub is_ragged: [bool; MAX_ROW_DEPTH],
    /// The first two extents of a constant array, if they are small enough to build into the kernel, or else 0.
    pub small_extents: [u8; 2],
}

/// The answer to one of a source's questions.
#[derive(Clone, Copy, Debug)]
pub enum Hole {
    /// The type of a literal, a conversion or a local array.
    Shape(Shape),
    /// The routine that a call or an operator means.
    Routine(Describer),
    /// The routine that a method call means, with how it takes `self`.
    Method(Describer, Receiver),
    /// A comparison that std derives from this routine: `!=` from `eq`, or `<` and its like from `partial_cmp`.
    Following(Describer),
    /// A type's own `Index`, and its `IndexMut` if that is marked.
    Indexing(Describer, Option<Describer>),
    /// The function is std's, ndarray's or a derived one, and means what its name says.
    Builtin,
    /// The operands' types, for an operator in generic code. A marked operand's list of overloads gives the meaning.
    Operands([TypeId; 2]),
    /// The type of the base in `base.field`.
    Base(TypeId),
    /// A struct, or a variant by its position. The contents are not known in all generic code.
    Variant(&'static Record, Option<&'static Contents>, usize),
    /// How the host formats a message.
    Wording(Wording),
    /// The answer to a question of yes or no, such as whether both operands of an update are primitive.
    Truth(bool),
    /// The function is not the routine that has its name, the type is not known, or the macro is only guessing.
    Unknown,
}

/// The types of a source, and the values of its inputs.
#[derive(Clone, Debug, Default)]
pub struct Signature {
    /// The type of each input.
    pub inputs: SmallVec<[Shape; 8]>,
    /// The arrays that the inputs are or hold, in the order of the inputs.
    pub arrays: SmallVec<[ArrayType; 8]>,
    /// The type of each array's elements, if that is a guess. Otherwise the array's shape has it.
    pub cells: Vec<Shape>,
    /// The scalars of each input in turn. Integers are extended by their sign.
    pub words: Words,
    /// The answer to each of the source's holes.
    pub holes: Vec<Hole>,
    /// The path of the module that the source is in.
    pub module: &'static str,
}

impl Signature {
    /// A signature with no inputs yet. Each launch starts with one, so its lists are constants, which need no copy.
    #[inline]
    pub fn empty(module: &'static str) -> Signature {
        Signature {
            inputs: const { SmallVec::new_const() },
            arrays: const { SmallVec::new_const() },
            cells: Vec::new(),
            words: const { SmallVec::new_const() },
            holes: Vec::new(),
            module,
        }
    }
}

/// One instance of a `#[offload(routine)]`.
pub struct Routine {
    /// The routine's source, in its text form.
    pub source: &'static str,
    /// The routine's types, and the values of its inputs, which the kernel takes as constants.
    pub signature: Signature,
    /// Whether the host may find other values in the routine's inputs from one call to the next.
    pub has_varying_inputs: bool,
}
