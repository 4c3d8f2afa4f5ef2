//! What rustc knows of a [`Source`](super::Source), and the macro does not.

use smallvec::SmallVec;

use crate::Words;
use crate::ir::Type;

/// The type of a value, as a tree of scalars.
#[derive(Clone, Copy, Debug, Hash)]
#[expect(clippy::derived_hash_with_manual_eq, reason = "its `eq` agrees with the derived one")]
pub enum Shape {
    /// A number of up to 64 bits, or a `bool`.
    Scalar(Type),
    /// A real and an imaginary part.
    Complex(Type),
    /// A 128-bit integer: an unsigned low half, and a high half of this type.
    Wide(Type),
    /// Its fields.
    Tuple(&'static [Shape]),
    /// An array of fixed length.
    List(&'static Shape, usize),
}

/// Each launch compares shapes, and derived code would make a call even for a scalar.
impl PartialEq for Shape {
    #[inline(always)]
    fn eq(&self, other: &Shape) -> bool {
        match (*self, *other) {
            (Shape::Scalar(a), Shape::Scalar(b)) => a == b,
            _ => self.has_parts_of(other),
        }
    }
}

impl Shape {
    #[inline(never)]
    fn has_parts_of(&self, other: &Shape) -> bool {
        match (*self, *other) {
            (Shape::Complex(a), Shape::Complex(b)) | (Shape::Wide(a), Shape::Wide(b)) => a == b,
            (Shape::Tuple(a), Shape::Tuple(b)) => a == b,
            (Shape::List(a, n), Shape::List(b, m)) => n == m && a == b,
            _ => false,
        }
    }

    /// How many scalars it has.
    pub fn words(self) -> usize {
        match self {
            Shape::Scalar(_) => 1,
            Shape::Complex(_) | Shape::Wide(_) => 2,
            Shape::Tuple(parts) => parts.iter().map(|part| part.words()).sum(),
            Shape::List(part, length) => part.words().saturating_mul(length),
        }
    }

    /// The type that memory holds it as a run of, unless it has tuples in it.
    pub const fn element(self) -> Option<Type> {
        match self {
            Shape::Scalar(ty) | Shape::Complex(ty) => Some(ty),
            Shape::Wide(_) => Some(Type::U64),
            Shape::Tuple(_) => None,
            Shape::List(part, _) => part.element(),
        }
    }
}

/// How an input reaches a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub enum InputType {
    /// As arguments.
    Value(Shape),
    /// In device memory.
    Array {
        /// What one set of indices selects.
        cell: Shape,
        /// The number of indices.
        rank: usize,
    },
}

/// The answer to one of a source's questions.
#[derive(Clone, Copy, Debug, Hash)]
#[expect(clippy::derived_hash_with_manual_eq, reason = "its `eq` agrees with the derived one")]
pub enum Hole {
    /// The type of a literal, a conversion or a local array.
    Shape(Shape),
    /// What a call means.
    Routine(fn() -> Routine),
    /// The function is not the routine that has its name, or the macro is only guessing.
    Unknown,
}

impl PartialEq for Hole {
    #[inline]
    fn eq(&self, other: &Hole) -> bool {
        match (self, other) {
            (Hole::Shape(a), Hole::Shape(b)) => a == b,
            // One function may have two addresses, which only costs a second expansion.
            (Hole::Routine(a), Hole::Routine(b)) => std::ptr::fn_addr_eq(*a, *b),
            _ => matches!((self, other), (Hole::Unknown, Hole::Unknown)),
        }
    }
}

/// The types of a source, and the values of its inputs.
#[derive(Clone, Debug, Default)]
pub struct Signature {
    /// One for each input.
    pub inputs: SmallVec<[InputType; 8]>,
    /// The scalars of each [`InputType::Value`] in turn. Integers are extended by their sign.
    pub words: Words,
    /// One for each hole.
    pub holes: SmallVec<[Hole; 8]>,
}

/// One instance of a `#[offload(routine)]`.
pub struct Routine {
    /// The text of its source.
    pub source: &'static str,
    /// Its inputs are constants.
    pub signature: Signature,
}
