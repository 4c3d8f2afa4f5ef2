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
    /// Whether it is part of a copy, and so not lent to the launch. The words of a fixed one then follow instead.
    pub is_withheld: bool,
    /// Whether the nest could write it, as far as its borrow goes.
    pub is_writable: bool,
    /// For each depth of `Vec`s in it, whether they differ in length.
    pub is_ragged: [bool; MAX_ROW_DEPTH],
    /// The first extents of a constant, if they are small enough to build in, or else 0.
    pub small_extents: [u8; 2],
}

/// The answer to one of a source's questions.
#[derive(Clone, Copy, Debug)]
pub enum Hole {
    /// The type of a literal, a conversion or a local array.
    Shape(Shape),
    /// What a call or an operator means.
    Routine(Describer),
    /// Likewise for a method, with how that takes `self`.
    Method(Describer, Receiver),
    /// A comparison that follows from another, which is this routine: `!=` from `eq`, or `<` from `partial_cmp`.
    Following(Describer),
    /// A type's own `Index`, and its `IndexMut` if that is marked.
    Indexing(Describer, Option<Describer>),
    /// It is std's, ndarray's or a derived one, and means what its name says.
    Builtin,
    /// The types of an operator's operands, which are parameters where it was written. The values tell the rest.
    Operands([TypeId; 2]),
    /// The type whose field is named.
    Base(TypeId),
    /// A struct, or a variant by its position. The contents are not known in all generic code.
    Variant(&'static Record, Option<&'static Contents>, usize),
    /// How a message is formatted.
    Wording(Wording),
    /// A fact about types.
    Truth(bool),
    /// The function is not the routine that has its name, the type is not known, or the macro is only guessing.
    Unknown,
}

/// The types of a source, and the values of its inputs.
#[derive(Clone, Debug, Default)]
pub struct Signature {
    /// One for each input.
    pub inputs: SmallVec<[Shape; 8]>,
    /// The arrays in each input in turn.
    pub arrays: SmallVec<[ArrayType; 8]>,
    /// The type of each array's elements, if that is a guess. Otherwise the array's shape has it.
    pub cells: Vec<Shape>,
    /// The scalars of each input in turn. Integers are extended by their sign.
    pub words: Words,
    /// One for each hole.
    pub holes: Vec<Hole>,
    /// The path of the module that the source is in.
    pub module: &'static str,
}

/// One instance of a `#[offload(routine)]`.
pub struct Routine {
    /// The text of its source.
    pub source: &'static str,
    /// Its inputs are constants.
    pub signature: Signature,
    /// Whether the host may find other values in those from one call to the next.
    pub has_varying_inputs: bool,
}
