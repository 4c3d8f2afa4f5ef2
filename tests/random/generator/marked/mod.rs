//! Programs over marked structs and enums, whose nests are iterator chains, `Zip`s and operations on whole arrays.

mod chains;
mod declarations;
mod values;
mod whole_arrays;

use crate::types::Type;
use crate::writer::Writer;

/// The nests in one program.
const NESTS: usize = 4;

/// The type of a value. The last four are marked types, which the program declares under these names.
#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Number(Type),
    Table(Type, usize),
    Pair(Type, Type),
    /// An `Option` of the program's main type of number.
    Maybe,
    /// An enum without data.
    Tag,
    /// An enum with data.
    Shape,
    /// A struct of numbers, with operators.
    Part,
    /// A struct of any of the other kinds.
    Item,
}

/// A value in scope, or a part of one.
#[derive(Clone)]
struct Object {
    place: String,
    kind: Kind,
    is_mutable: bool,
}

/// A parameter of the program. All lines have one length, and all grids have one shape.
#[derive(Clone, Copy)]
struct Array {
    name: &'static str,
    kind: Kind,
    is_grid: bool,
}

struct Marked {
    writer: Writer,
    /// The main type of number, which methods take and return.
    number: Type,
    /// The kinds of the fields `f0`, `f1` and so on.
    part_fields: Vec<Kind>,
    item_fields: Vec<Kind>,
    /// The types of the numbers in `Shape::Two`.
    shape_fields: [Type; 2],
    objects: Vec<Object>,
    arrays: Vec<Array>,
}

pub(crate) fn program(seed: u64) -> String {
    let mut marked = Marked::new(seed);
    let declarations = marked.declarations();
    let (mut parameters, mut inputs, mut arguments, mut records) =
        (String::new(), String::new(), String::new(), String::new());
    for Array { name, kind, is_grid } in marked.arrays.clone() {
        let element = marked.type_name(kind);
        let (ty, make, argument, all) = match is_grid {
            true => (format!("ArrayRef2<{element}>"), "grid", format!("{name}.view()"), format!("{name}.all()")),
            false => (format!("[{element}]"), "line", name.to_owned(), format!("&{name}")),
        };
        parameters += &format!("{name}: &mut {ty}, ");
        inputs += &format!("let mut {name} = case.{make}();\n");
        arguments += &format!("&mut {argument}, ");
        records += &format!(".record({all})");
    }
    let number = marked.number;
    marked.writer.declare("s", number, false);
    marked.bind("given", Kind::Part, false);
    let nests: String = (0..NESTS).map(|_| marked.nested(Marked::nest)).collect();
    format!(
        "{declarations}#[offload]
fn program({parameters}given: Part, s: {number}, p: usize) -> Vec<u64> {{
let n = x.len();
let mut results = Vec::new();
{nests}results
}}
pub(crate) fn run(case: &mut Case) {{
{inputs}let results = program({arguments}case.scalar(), case.scalar(), case.small());
case.record(&results){records};
}}"
    )
}

impl Marked {
    fn new(seed: u64) -> Marked {
        let mut writer = Writer::new(seed);
        let (number, shape_fields) = (writer.number_type(), [writer.number_type(), writer.any_type()]);
        let (part_fields, item_fields, objects, arrays) = Default::default();
        let mut marked = Marked { writer, number, part_fields, item_fields, shape_fields, objects, arrays };
        marked.choose_fields();
        for (names, is_grid) in [(["x", "y", "z"], false), (["a", "b", "c"], true)] {
            // The last two share a kind, so that one can be assigned to the other.
            let (first, rest) = (marked.kind(), marked.kind());
            let arrays = names.into_iter().zip([first, rest, rest]);
            marked.arrays.extend(arrays.map(|(name, kind)| Array { name, kind, is_grid }));
        }
        marked
    }

    fn nest(&mut self) -> String {
        // A nest takes its arrays from the end of this list, so it never has one twice.
        let mut unused = self.arrays.clone();
        self.writer.rng.shuffle(&mut unused);
        match self.writer.rng.usize(..8) {
            0..3 => self.writing_chain(&mut unused),
            3..6 => self.reading_chain(&mut unused),
            6 => self.zip(&unused),
            _ => self.whole_array(&unused),
        }
    }

    fn kind(&mut self) -> Kind {
        let (number, other) = (Kind::Number(self.number), self.plain_kind());
        let (part, item) = (Kind::Part, Kind::Item);
        self.writer.pick(&[number, number, other, Kind::Maybe, Kind::Tag, Kind::Shape, part, part, item, item])
    }

    /// A kind that holds only numbers.
    fn plain_kind(&mut self) -> Kind {
        match self.writer.rng.usize(..6) {
            0 => Kind::Table(self.writer.number_type(), self.writer.rng.usize(1..4)),
            1 => Kind::Pair(self.writer.any_type(), self.writer.number_type()),
            _ => Kind::Number(self.writer.any_type()),
        }
    }

    fn type_name(&self, kind: Kind) -> String {
        match kind {
            Kind::Number(ty) => ty.to_owned(),
            Kind::Table(ty, length) => format!("[{ty}; {length}]"),
            Kind::Pair(first, second) => format!("({first}, {second})"),
            Kind::Maybe => format!("Option<{}>", self.number),
            Kind::Tag => "Tag".to_owned(),
            Kind::Shape => "Shape".to_owned(),
            Kind::Part => "Part".to_owned(),
            Kind::Item => "Item".to_owned(),
        }
    }

    /// Forgets afterwards what `write` binds.
    fn nested<T>(&mut self, write: impl FnOnce(&mut Marked) -> T) -> T {
        let outer = (self.writer.scope.clone(), self.objects.clone());
        let written = write(self);
        (self.writer.scope, self.objects) = outer;
        written
    }
}

/// A nest whose result is bound by `let`, and recorded.
fn recorded(name: &str, ty: &str, expression: &str) -> String {
    format!("#[acc(parallel)]\nlet {name}: {ty} = {expression};\nresults.push(Sample::bits({name}));\n")
}
