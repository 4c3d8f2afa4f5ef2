//! What the compiler knows of a Rust type.

use std::any::TypeId;

use super::Hole;
use crate::Words;
use crate::ir::Type;

/// The type of a value, as a tree of scalars.
#[derive(Clone, Copy, Debug)]
pub enum Shape {
    /// A number of up to 64 bits, or a `bool`.
    Scalar(Type),
    /// A real and an imaginary part.
    Complex(Type),
    /// A 128-bit integer: an unsigned low half, and a high half of this type.
    Wide(Type),
    /// A tuple, with its fields.
    Tuple(&'static [Member]),
    /// An array of fixed length. The member's offset is that of the second element.
    List(&'static Member, usize),
    /// A struct or an enum with `#[offload]`, or an `Option`.
    Record(&'static Record, &'static Contents),
    /// `start..end`, or with `true`, `start..=end`.
    Range(&'static Shape, bool),
    /// A reference, a `Box` or their like, and whether it can be written through. A type may point to itself, so the
    /// target is a function.
    Pointer(fn() -> Shape, bool),
    /// A slice, a `Vec` or an ndarray array.
    Array(&'static ArrayShape),
    /// Anything else. No nest can touch it.
    Opaque,
}

/// A part of a value.
#[derive(Clone, Copy, Debug)]
pub struct Member {
    /// The part's type.
    pub shape: Shape,
    /// The part's distance in bytes from the start of the whole. In an enum that is not known, and this is 0.
    pub offset: usize,
}

/// Gives the address and the length of the elements of a `Vec`, from the address of the `Vec`.
pub type RowParts = unsafe fn(*const u8) -> (*const u8, usize);

/// An array whose size only a launch knows.
#[derive(Debug)]
pub struct ArrayShape {
    /// The type of its elements.
    pub cell: fn() -> Shape,
    /// The size of one element.
    pub cell_bytes: usize,
    /// Whether it has the methods of ndarray, and not those of a slice.
    pub is_ndarray: bool,
    /// Present for a `Vec`, which may be a row of another array. It finds the elements of such a row.
    pub row_parts: Option<RowParts>,
}

/// The definition of a struct or an enum. Unlike [`Contents`], it is known whatever the type's parameters are.
#[derive(Debug)]
pub struct Record {
    /// The type's name, as it was written.
    pub name: &'static str,
    /// The path of the module that defines the type.
    pub module: &'static str,
    /// Whether the type is an enum. A struct has one variant, and no tag.
    pub is_enum: bool,
    /// The variants, in the order of their definition.
    pub variants: &'static [Variant],
    /// The names of the standard traits that the type derives.
    pub derived: &'static [&'static str],
    /// Whether dropping a value of the type runs any code.
    pub needs_drop: bool,
    /// The variant that a derived `Default` gives.
    pub default_variant: usize,
    /// The type itself, followed by the pointers to it that a field access looks through. Empty for std's enums.
    pub identities: fn() -> Vec<TypeId>,
    /// The type's marked operators with the usual operands, for code that knows the type only as a parameter.
    pub overloads: fn() -> Vec<Overload>,
}

/// One variant of an enum, or the body of a struct.
#[derive(Debug)]
pub struct Variant {
    /// The variant's name, as it was written.
    pub name: &'static str,
    /// The number that `as` gives for the variant.
    pub discriminant: i128,
    /// The name or the position of each field, and who can name it.
    pub fields: &'static [(&'static str, Reach)],
}

/// The visibility of a field. Where it is hidden, its name may mean a field of what a `Deref` leads to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reach {
    /// `pub`.
    All,
    /// `pub(crate)`.
    Crate,
    /// `pub(super)`.
    Parent,
    /// Any other visibility, which counts as private to the module.
    Module,
}

/// An `impl` of an operator's trait with `#[offload(routine)]`.
pub struct Overload {
    /// The name of the trait's method.
    pub method: &'static str,
    /// The types of the operands. For a method with one operand, the second is `()`.
    pub operands: [TypeId; 2],
    /// The routine that implements the method, as a hole's answer.
    pub meaning: Hole,
}

/// The fields of a [`Record`] whose parameters are all `Offload`.
#[derive(Debug)]
pub struct Contents {
    /// The fields of each variant.
    pub variants: &'static [&'static [Member]],
    /// Appends the words of the value at an address. Only the type's own `match` can read an enum.
    pub encode: unsafe fn(*const u8, &mut Words),
    /// Writes the value that some words stand for, if it [is plain](Shape::is_plain).
    pub decode: unsafe fn(&[u64], *mut u8),
}

const fn standard(name: &'static str, is_enum: bool, variants: &'static [Variant]) -> Record {
    let derived = &["Clone", "Debug", "Default", "PartialEq", "PartialOrd"];
    Record {
        name,
        module: "",
        is_enum,
        variants,
        derived,
        needs_drop: false,
        default_variant: 0,
        identities: Vec::new,
        overloads: Vec::new,
    }
}

const fn variant(name: &'static str, discriminant: i128, fields: &'static [(&'static str, Reach)]) -> Variant {
    Variant { name, discriminant, fields }
}

const ONE_FIELD: &[(&str, Reach)] = &[("0", Reach::All)];

/// `Option`, of any type.
pub static OPTION: Record = standard("Option", true, &[variant("None", 0, &[]), variant("Some", 1, ONE_FIELD)]);
/// `std::cmp::Ordering`.
pub static ORDERING: Record =
    standard("Ordering", true, &[variant("Less", -1, &[]), variant("Equal", 0, &[]), variant("Greater", 1, &[])]);
/// `Complex`, where it is written as a struct.
pub static COMPLEX: Record = standard("Complex", false, &[variant("", 0, &[("re", Reach::All), ("im", Reach::All)])]);
/// ndarray's `Axis`.
pub static AXIS: Record = standard("Axis", false, &[variant("", 0, ONE_FIELD)]);

/// Records are equal if they describe one type. Addresses alone cannot tell, as a constant may have several.
impl PartialEq for Record {
    fn eq(&self, other: &Record) -> bool {
        std::ptr::eq(self, other) || self.identity().is_some_and(|own| Some(own) == other.identity())
    }
}

impl Record {
    pub(crate) fn identity(&self) -> Option<TypeId> {
        (self.identities)().first().copied()
    }

    pub(crate) fn derives(&self, name: &str) -> bool {
        self.derived.contains(&name)
    }

    /// Whether code in the module `user` can name a field of this reach.
    pub(crate) fn shows(&self, reach: Reach, user: &str) -> bool {
        let scope = match reach {
            Reach::All => return true,
            Reach::Crate => self.module.split("::").next().unwrap_or_default(),
            Reach::Parent => self.module.rsplit_once("::").map_or(self.module, |(parent, _)| parent),
            Reach::Module => self.module,
        };
        user.strip_prefix(scope).is_some_and(|rest| rest.is_empty() || rest.starts_with("::"))
    }
}

impl Shape {
    /// `()`.
    pub const UNIT: Shape = Shape::Tuple(&[]);
    /// A borrowed fixed array with more scalars than this goes to device memory, and not in a kernel's arguments.
    pub const MAX_TABLE_WORDS: usize = 64;
    /// The type of an enum's tag, which is the position of its variant.
    pub const TAG: Type = Type::U32;

    /// The type that is left once all pointers are followed.
    #[inline(always)]
    pub fn behind_pointers(mut self) -> Shape {
        while let Shape::Pointer(target, _) = self {
            self = target();
        }
        self
    }

    /// How many scalars a value holds in place. An enum has its tag, and the plain fields of all its variants.
    pub const fn words(self) -> usize {
        match self {
            Shape::Scalar(_) => 1,
            Shape::Complex(_) | Shape::Wide(_) => 2,
            Shape::Tuple(members) => words_of(members, false),
            Shape::List(member, length) => member.shape.words().saturating_mul(length),
            Shape::Record(record, contents) => {
                let (mut words, mut variant) = (record.is_enum as usize, 0);
                while variant < contents.variants.len() {
                    words = words.saturating_add(words_of(contents.variants[variant], record.is_enum));
                    variant += 1;
                }
                words
            }
            Shape::Range(..) | Shape::Pointer(..) | Shape::Array(_) | Shape::Opaque => 0,
        }
    }

    /// Whether a value consists of its words alone, with no range, pointer, array of a launch's size or opaque part.
    pub const fn is_plain(self) -> bool {
        match self {
            Shape::Scalar(_) | Shape::Complex(_) | Shape::Wide(_) => true,
            Shape::Tuple(members) => are_plain(members),
            Shape::List(member, _) => member.shape.is_plain(),
            Shape::Record(_, contents) => {
                let mut variant = 0;
                while variant < contents.variants.len() && are_plain(contents.variants[variant]) {
                    variant += 1;
                }
                variant == contents.variants.len()
            }
            Shape::Range(..) | Shape::Pointer(..) | Shape::Array(_) | Shape::Opaque => false,
        }
    }

    /// Whether the type is or holds a pointer, or an array of a launch's size.
    pub const fn reaches_beyond_itself(self) -> bool {
        let members = match self {
            Shape::Pointer(..) | Shape::Array(_) => return true,
            Shape::List(member, _) => std::slice::from_ref(member),
            Shape::Tuple(members) => members,
            Shape::Record(record, contents) if !record.is_enum => contents.variants[0],
            _ => return false,
        };
        let mut position = 0;
        while position < members.len() && !members[position].shape.reaches_beyond_itself() {
            position += 1;
        }
        position < members.len()
    }

    /// The type of the scalars of a *flat* value, which is a number or a fixed array of flat values.
    pub const fn element(self) -> Option<Type> {
        match self {
            Shape::Scalar(ty) | Shape::Complex(ty) => Some(ty),
            Shape::Wide(_) => Some(Type::U64),
            Shape::List(member, _) => member.shape.element(),
            _ => None,
        }
    }

    /// The type of each of a value's [words](Self::words).
    pub fn types(self) -> Vec<Type> {
        match self {
            Shape::Scalar(ty) => vec![ty],
            Shape::Complex(ty) => vec![ty; 2],
            Shape::Wide(high) => vec![Type::U64, high],
            Shape::Tuple(members) => members.iter().flat_map(|member| member.shape.types()).collect(),
            Shape::List(member, length) => member.shape.types().repeat(length),
            Shape::Record(record, contents) => {
                let members = contents.variants.iter().copied().flatten();
                let held = members.filter(|member| !record.is_enum || member.shape.is_plain());
                record.is_enum.then_some(Shape::TAG).into_iter().chain(held.flat_map(|it| it.shape.types())).collect()
            }
            Shape::Range(..) | Shape::Pointer(..) | Shape::Array(_) | Shape::Opaque => Vec::new(),
        }
    }

    /// The fields of a tuple or a struct.
    pub(crate) fn members(self) -> Option<&'static [Member]> {
        match self {
            Shape::Tuple(members) => Some(members),
            Shape::Record(record, contents) if !record.is_enum => Some(contents.variants[0]),
            _ => None,
        }
    }
}

const fn words_of(members: &[Member], only_plain: bool) -> usize {
    let (mut words, mut position) = (0_usize, 0);
    while position < members.len() {
        let shape = members[position].shape;
        if !only_plain || shape.is_plain() {
            words = words.saturating_add(shape.words());
        }
        position += 1;
    }
    words
}

const fn are_plain(members: &[Member]) -> bool {
    let mut position = 0;
    while position < members.len() && members[position].shape.is_plain() {
        position += 1;
    }
    position == members.len()
}
