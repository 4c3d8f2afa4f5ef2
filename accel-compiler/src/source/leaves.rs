//! Takes the elements of an array apart into *leaves*, each of which the device holds as an array of its own.
//!
//! Independence then goes by field, only the fields that a nest uses move, and kernels see arrays of numbers.

use super::{ArrayShape, Contents, Shape};
use crate::ir::Type;

/// The most `Vec`s that an array's element may nest. `Vec<Vec<Vec<T>>>` has rows at two depths.
pub const MAX_ROW_DEPTH: usize = 2;

/// One field of all the elements of an array.
#[derive(Clone, Debug)]
pub struct Leaf {
    /// The path of the field, such as `.at.x`.
    pub name: String,
    /// How many inner `Vec`s lie on the way to the field. Each adds an axis.
    pub depth: usize,
    /// The field's offsets in an element, in bytes. In a fixed array of structs it has several *places*, which the
    /// device holds side by side.
    pub offsets: Vec<usize>,
    /// What each place holds.
    pub content: Content,
    /// The type of the leaf's scalars on the device.
    pub element: Type,
    /// How many scalars each place has.
    pub words: usize,
}

/// How a leaf gets to the device and back.
#[derive(Clone, Copy, Debug)]
pub enum Content {
    /// Numbers, which are copied as memory holds them.
    Flat,
    /// An enum, which travels as its words. Each is cut to an unsigned integer that is as wide as the widest.
    Packed(&'static Contents),
    /// The length of a row.
    Length,
}

impl Leaf {
    /// How many scalars one element of the leaf has on the device.
    pub fn parts(&self) -> usize {
        self.offsets.len() * self.words
    }
}

impl Shape {
    /// The `Vec`s that this type of element nests, outermost first, and the type that the innermost holds.
    pub fn rows(self) -> (Vec<&'static ArrayShape>, Shape) {
        let (mut rows, mut cell) = (Vec::new(), self);
        while let Shape::Array(row @ ArrayShape { row_parts: Some(_), .. }) = cell
            && rows.len() < MAX_ROW_DEPTH
        {
            rows.push(row);
            cell = (row.cell)();
        }
        (rows, cell)
    }

    /// The leaves of an array of this type of element. The lengths of its rows come first.
    pub fn leaves(self) -> Vec<Leaf> {
        let (rows, cell) = self.rows();
        let length = |depth: usize| Leaf { depth, ..Leaf::whole(".len()", Content::Length, Type::USIZE, 1) };
        let fields = cell.fields().into_iter().map(|leaf| Leaf { depth: rows.len(), ..leaf });
        (0..rows.len()).map(length).chain(fields).collect()
    }

    /// Whether one leaf holds a whole value of this type.
    pub(crate) fn is_one_leaf(self) -> bool {
        self.element().is_some() || matches!(self, Shape::Record(record, _) if record.is_enum && self.is_plain())
    }

    pub(crate) fn fields(self) -> Vec<Leaf> {
        match self {
            _ if self.words() == 0 => Vec::new(),
            _ if let Some(element) = self.element() => vec![Leaf::whole("", Content::Flat, element, self.words())],
            Shape::Record(record, contents) if self.is_one_leaf() => {
                let tag = if record.variants.len() <= 256 { 1 } else { Shape::TAG.bytes() };
                let widest = self.types()[1..].iter().map(|ty| ty.bytes()).fold(tag, usize::max);
                let element = [Type::U8, Type::U16, Type::U32, Type::U64][widest.ilog2() as usize];
                vec![Leaf::whole("", Content::Packed(contents), element, self.words())]
            }
            Shape::List(member, length) => {
                let repeated = |leaf: Leaf| {
                    let places = |position| leaf.offsets.iter().map(move |offset| position * member.offset + offset);
                    Leaf { offsets: (0..length).flat_map(places).collect(), name: format!("[_]{}", leaf.name), ..leaf }
                };
                member.shape.fields().into_iter().map(repeated).collect()
            }
            _ => {
                let mut leaves = Vec::new();
                for (position, member) in self.members().unwrap_or_default().iter().enumerate() {
                    let field = match self {
                        Shape::Record(record, _) => record.variants[0].fields[position].0.to_owned(),
                        _ => position.to_string(),
                    };
                    leaves.extend(member.shape.fields().into_iter().map(|leaf| Leaf {
                        name: format!(".{field}{}", leaf.name),
                        offsets: leaf.offsets.iter().map(|offset| member.offset + offset).collect(),
                        ..leaf
                    }));
                }
                leaves
            }
        }
    }
}

impl Leaf {
    fn whole(name: &str, content: Content, element: Type, words: usize) -> Leaf {
        Leaf { name: name.to_owned(), depth: 0, offsets: vec![0], content, element, words }
    }
}
