//! A value of a device, in the form in which the host formats it.

use super::Type;

/// A value that a message shows.
#[derive(Clone, Debug, PartialEq)]
pub enum Datum {
    /// A number or a `bool`, by its bits.
    Number(Type, u64),
    /// A value that has parts.
    Parts(Composite, Vec<Datum>),
}

/// The kind of a value that has parts.
#[derive(Clone, Debug, PartialEq)]
pub enum Composite {
    /// A tuple.
    Tuple,
    /// A fixed array, or a slice.
    Array,
    /// A `Complex`.
    Complex,
    /// A 128-bit integer. Its low half comes first.
    Wide,
    /// A struct or a variant, with its name and those of its fields.
    Record(&'static str, Vec<&'static str>),
    /// An enum, whose parts are its tag and then each variant.
    Enum,
    /// An argument of a panic that a device cannot find. It has no parts.
    Missing,
}

impl Datum {
    /// A datum of the same shape, whose numbers take their bits from `words` in turn.
    pub(crate) fn filled(&self, words: &mut impl Iterator<Item = u64>) -> Datum {
        match self {
            Datum::Number(ty, _) => Datum::Number(*ty, words.next().expect("a kernel logs each number of a message")),
            Datum::Parts(composite, parts) => {
                Datum::Parts(composite.clone(), parts.iter().map(|part| part.filled(words)).collect())
            }
        }
    }
}
