//! The words in which the table of operations states types.

use crate::ir::Type;

/// The types that an operation accepts as its first operand.
///
/// For a method these are exactly the primitive types that have it: on any other, the name is a user's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Operands {
    Any,
    Numbers,
    /// Signed integers and floats.
    Signed,
    /// Integers and `bool`.
    Bits,
    Integers,
    SignedIntegers,
    UnsignedIntegers,
    Floats,
    U32,
    U64,
}

impl Operands {
    pub(crate) fn accepts(self, ty: Type) -> bool {
        match self {
            Operands::Any => true,
            Operands::Numbers => ty != Type::Bool,
            Operands::Signed => ty.is_signed() || ty.is_float(),
            Operands::Bits => !ty.is_float(),
            Operands::Integers => ty.is_integer(),
            Operands::SignedIntegers => ty.is_signed(),
            Operands::UnsignedIntegers => ty.is_integer() && !ty.is_signed(),
            Operands::Floats => ty.is_float(),
            Operands::U32 => ty == Type::U32,
            Operands::U64 => ty == Type::U64,
        }
    }
}

/// The type of a further operand or of the result, given that of the first operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Related {
    Same,
    /// The signed integer of the same size.
    Signed,
    /// The unsigned integer of the same size.
    Unsigned,
    AnyInteger,
    Is(Type),
}

impl Related {
    /// The related type, when the first operand has the type `first`. `None` if any integer type will do.
    pub(crate) fn to(self, first: Type) -> Option<Type> {
        match self {
            Related::Same => Some(first),
            Related::Signed => Some(first.signed()),
            Related::Unsigned => Some(first.unsigned()),
            Related::AnyInteger => None,
            Related::Is(ty) => Some(ty),
        }
    }
}
