//! What an expression evaluates to.

use std::rc::Rc;

use super::calls::Function;
use super::place::{Place, Root};
use super::scratch::Scratch;
use super::sequence::Sequence;
use super::untracked::Untracked;
use super::view::View;
use super::{Expander, Outcome, unsupported};
use crate::ir::{Inst, Type, Value, Var};
use crate::source::{Expr, Member, Range, Record, Shape};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Val {
    Unset,
    /// The fields of a variant that the enum does not hold, with their types if those are known.
    Blank(Uncompared<Option<&'static [Member]>>),
    /// A value whose type was guessed wrong, or a choice between two references that cannot be joined.
    Unknown,
    /// A field of a type that no nest can use.
    Opaque,
    Scalar(Value),
    List(Compound, Vec<Val>),
    Untracked(Untracked),
    Scratch(Scratch),
    /// Only as an input: a reduced number, with its accumulator and its first value.
    Total(usize, Value),
    Array(Rc<View>),
    /// A mutable borrow.
    Ref(Box<Place>),
    Sequence(Rc<Sequence>),
    Function(Rc<Function>),
    /// Only in a slot: a scalar that a loop changes.
    Var(Var, Type),
    /// Only in a slot: what a loop sets for the first time, so that its shape is still to be seen.
    Pending(usize),
    /// Only in a slot: a variable that lives elsewhere, such as one that a closure captures and changes.
    Alias(Box<Place>),
}

/// Extra data that is ignored when two values are compared.
#[derive(Clone, Copy, Debug)]
pub(super) struct Uncompared<T>(pub(super) T);

impl<T> PartialEq for Uncompared<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Compound {
    Tuple,
    Array,
    Complex,
    /// The halves of a 128-bit integer, the low one first.
    Wide,
    /// A range's ends, each `()` if it is left out. The flag says whether the second is included.
    Range(bool),
    Struct(&'static Record),
    /// An enum's tag, and a tuple of fields for each variant.
    Enum(&'static Record),
}

impl From<Value> for Val {
    fn from(value: Value) -> Val {
        Val::Scalar(value)
    }
}

impl Val {
    pub(super) const UNIT: Val = Val::List(Compound::Tuple, Vec::new());
    pub(super) const BLANK: Val = Val::Blank(Uncompared(None));

    pub(super) fn pair(compound: Compound, parts: [Value; 2]) -> Val {
        Val::List(compound, parts.map(Val::Scalar).into())
    }

    pub(super) fn tuple(parts: impl IntoIterator<Item = impl Into<Val>>) -> Val {
        Val::List(Compound::Tuple, parts.into_iter().map(Into::into).collect())
    }

    pub(super) fn as_pair(&self, wanted: Compound) -> Option<[Value; 2]> {
        match self {
            Val::List(compound, _) if *compound == wanted => self.scalars().ok()?.try_into().ok(),
            _ => None,
        }
    }

    pub(super) fn scalar(&self) -> Outcome<Value> {
        if let Val::Scalar(value) = self { Ok(*value) } else { self.misuse() }
    }

    /// All the scalars of the value, in order.
    pub(super) fn scalars(&self) -> Outcome<Vec<Value>> {
        match self {
            Val::List(_, parts) => Ok(parts.iter().map(Val::scalars).collect::<Outcome<Vec<_>>>()?.concat()),
            _ => Ok(vec![self.scalar()?]),
        }
    }

    /// A value of the same form, with what `change` makes of each part that is no list, in order.
    pub(super) fn map_parts(&self, change: &mut impl FnMut(&Val) -> Val) -> Val {
        match self {
            Val::List(compound, parts) => {
                Val::List(*compound, parts.iter().map(|part| part.map_parts(change)).collect())
            }
            part => change(part),
        }
    }

    /// The definition of the value's type, if that is a struct or an enum.
    pub(super) fn record(&self) -> Option<&'static Record> {
        if let Val::List(Compound::Struct(record) | Compound::Enum(record), _) = self { Some(record) } else { None }
    }

    /// What a shared borrow of the value gives.
    pub(super) fn shared(self) -> Val {
        match self {
            Val::Array(view) if view.is_unique => Val::Array(View { is_unique: false, ..View::clone(&view) }.into()),
            other => other,
        }
    }

    /// Whether variables of the IR can hold the value.
    pub(super) fn is_storable(&self) -> bool {
        match self {
            Val::List(_, parts) => parts.iter().all(Val::is_storable),
            _ => matches!(self, Val::Scalar(_) | Val::Blank(_) | Val::Opaque | Val::Untracked(_)),
        }
    }

    /// The variables of the IR that hold the value's scalars.
    pub(super) fn vars(&self) -> Vec<Var> {
        match self {
            Val::List(_, parts) => parts.iter().flat_map(Val::vars).collect(),
            Val::Var(var, _) => vec![*var],
            _ => Vec::new(),
        }
    }

    /// Adds to `slots` those that can be changed through this value.
    pub(super) fn borrowed_slots(&self, slots: &mut Vec<usize>) {
        match self {
            Val::Ref(place) | Val::Alias(place) => place.borrowed_slots(slots),
            Val::Array(view) => view.list().into_iter().for_each(|place| place.borrowed_slots(slots)),
            Val::List(_, parts) => parts.iter().for_each(|part| part.borrowed_slots(slots)),
            Val::Sequence(sequence) => sequence.held.iter().for_each(|part| part.borrowed_slots(slots)),
            Val::Function(function) => function.captures().for_each(|capture| capture.borrowed_slots(slots)),
            _ => {}
        }
    }

    pub(super) fn misuse<T>(&self) -> Outcome<T> {
        unsupported(match self {
            Val::Unknown => "it chooses between arrays, closures or mutable references as it runs",
            Val::Opaque => "it uses a field of a type that a nest cannot, or an array in a value that it copies",
            Val::Array(_) => "it uses a whole array where a nest can only use its elements",
            Val::Untracked(_) | Val::Scratch(_) => "it uses the whole of a `Vec` or of a large local array",
            Val::Ref(_) => "it stores a mutable reference",
            Val::Sequence(_) | Val::Function(_) => "it stores an iterator or a closure, or uses it as a number",
            _ if let Some(record) = self.record() => {
                return unsupported(format!("it uses a `{}` by way of code that is not marked", record.name));
            }
            _ => "it applies an operation to a tuple, an array or a `Complex` that a nest has only for numbers",
        })
    }
}

impl Place {
    fn borrowed_slots(&self, slots: &mut Vec<usize>) {
        match &self.root {
            Root::Slot(slot) => slots.push(*slot),
            Root::Temporary(value) => value.borrowed_slots(slots),
            Root::Cell(_) => {}
        }
    }
}

pub(super) type Word<'a> = &'a mut dyn FnMut(&mut Expander, usize, Type) -> Outcome<Value>;

impl Expander {
    /// A value of this shape. `word` gives each scalar from its position, which is counted from `first`.
    pub(super) fn build(&mut self, shape: Shape, first: usize, word: Word) -> Outcome<Val> {
        let mut pair = |compound: Compound, [low, high]: [Type; 2]| {
            Ok(Val::pair(compound, [word(self, first, low)?, word(self, first + 1, high)?]))
        };
        let shapes = |members: &[Member]| Vec::from_iter(members.iter().map(|member| member.shape));
        let (compound, parts) = match shape {
            Shape::Scalar(ty) => return word(self, first, ty).map(Val::from),
            Shape::Complex(ty) => return pair(Compound::Complex, [ty; 2]),
            Shape::Wide(ty) => return pair(Compound::Wide, [Type::U64, ty]),
            Shape::Tuple(members) => (Compound::Tuple, shapes(members)),
            Shape::List(member, length) => {
                if !self.tracks(shape.words().max(length))? {
                    return self.build(member.shape, first, word).and_then(|example| self.untracked(example, length));
                }
                (Compound::Array, vec![member.shape; length])
            }
            Shape::Record(record, contents) if record.is_enum => {
                let (mut parts, mut next) = (vec![word(self, first, Shape::TAG)?.into()], first + 1);
                for members in contents.variants {
                    let held = |shape: Shape| if shape.is_plain() { shape } else { Shape::Opaque };
                    let fields = self.build_all(shapes(members).into_iter().map(held), &mut next, word)?;
                    parts.push(Val::tuple(fields));
                }
                return Ok(Val::List(Compound::Enum(record), parts));
            }
            Shape::Record(record, contents) => (Compound::Struct(record), shapes(contents.variants[0])),
            Shape::Range(..) | Shape::Pointer(..) | Shape::Array(_) | Shape::Opaque => return Ok(Val::Opaque),
        };
        self.tracks(shape.words())?;
        Ok(Val::List(compound, self.build_all(parts.into_iter(), &mut { first }, word)?))
    }

    fn build_all(&mut self, shapes: impl Iterator<Item = Shape>, next: &mut usize, word: Word) -> Outcome<Vec<Val>> {
        let build = |shape: Shape| {
            *next += shape.words();
            self.build(shape, *next - shape.words(), word)
        };
        shapes.map(build).collect()
    }

    /// A value whose scalars are all 0. A shared reference in it is the value that it refers to.
    pub(super) fn zeros(&mut self, shape: Shape) -> Outcome<Val> {
        match shape {
            Shape::Pointer(target, false) => self.deeper(|this| this.zeros(target())),
            Shape::Tuple(members) => {
                members.iter().map(|member| self.zeros(member.shape)).collect::<Outcome<Vec<_>>>().map(Val::tuple)
            }
            _ => self.build(shape, 0, &mut |this, _, ty| Ok(this.code.pure(Inst::Constant(0), ty))),
        }
    }

    pub(super) fn literal(&mut self, text: &str, shape: Shape) -> Outcome<Val> {
        match shape {
            Shape::Scalar(ty) if let Some(bits) = ty.literal(text) => {
                Ok(self.code.pure(Inst::Constant(bits), ty).into())
            }
            Shape::Wide(high)
                if let Some(bits) = text.parse::<i128>().ok().or(text.parse().ok().map(u128::cast_signed)) =>
            {
                Ok(Val::pair(Compound::Wide, [self.code.integer(Type::U64, bits), self.code.integer(high, bits >> 64)]))
            }
            _ => unsupported("a literal does not suit its type"),
        }
    }

    fn length_in(&self, hole: usize) -> Outcome<usize> {
        if let Shape::List(_, length) = self.shape(hole)? { Ok(length) } else { unsupported("a type is not known") }
    }

    pub(super) fn repeat(&mut self, part: &Expr, hole: usize) -> Outcome<Val> {
        let (part, length) = (self.eval(part)?, self.length_in(hole)?);
        let words = size_of_value(&part).max(1).saturating_mul(length);
        if self.needs_scratch(words) {
            let length = self.code.size(length);
            return self.repeated_in_scratch(&part, length);
        }
        match self.tracks(words)? {
            true => Ok(Val::List(Compound::Array, vec![part; length])),
            false => self.untracked(part, length),
        }
    }

    pub(super) fn tabulate(&mut self, function: &Expr, hole: usize) -> Outcome<Val> {
        let (function, length) = (self.value(function)?, self.length_in(hole)?);
        self.tracks(length)?;
        let part = |position: usize| {
            let position = self.code.size(position);
            self.apply(&function, vec![position.into()])
        };
        Ok(Val::List(Compound::Array, (0..length).map(part).collect::<Outcome<_>>()?))
    }

    pub(super) fn range(&mut self, Range { start, end, inclusive }: &Range) -> Outcome<Val> {
        let ends = [start, end].into_iter().map(|end| end.as_ref().map_or(Ok(Val::UNIT), |end| self.value(end)));
        Ok(Val::List(Compound::Range(*inclusive), ends.collect::<Outcome<_>>()?))
    }

    pub(super) fn all(&mut self, exprs: &[Expr]) -> Outcome<Vec<Val>> {
        exprs.iter().map(|expr| self.eval(expr)).collect()
    }

    /// Evaluates `expr`, and reads through a reference.
    pub(super) fn value(&mut self, expr: &Expr) -> Outcome<Val> {
        self.eval(expr).and_then(|value| self.referent(value))
    }

    pub(super) fn values(&mut self, exprs: &[Expr]) -> Outcome<Vec<Val>> {
        exprs.iter().map(|expr| self.value(expr)).collect()
    }

    pub(super) fn referent(&mut self, mut value: Val) -> Outcome<Val> {
        while let Val::Ref(place) = value {
            value = self.read(&place)?;
        }
        Ok(value)
    }

    pub(super) fn scalar(&mut self, expr: &Expr, ty: Type) -> Outcome<Value> {
        self.value(expr).and_then(|value| self.typed(&value, ty))
    }

    /// The scalar in `value`, which must be of the type `ty`. A sketch goes on if it is not, to see later accesses.
    pub(super) fn typed(&mut self, value: &Val, ty: Type) -> Outcome<Value> {
        match value {
            Val::Scalar(scalar) if self.code.ty(*scalar) == ty => Ok(*scalar),
            Val::Ref(_) => self.referent(value.clone()).and_then(|value| self.typed(&value, ty)),
            _ if self.is_sketching() => {
                self.complete = false;
                Ok(self.code.effect(Inst::Unknown, ty))
            }
            _ => value.misuse(),
        }
    }
}

/// How many scalars a value has. Scratch counts as more than any limit.
pub(super) fn size_of_value(value: &Val) -> usize {
    match value {
        Val::List(_, parts) => parts.iter().map(size_of_value).fold(0, usize::saturating_add),
        Val::Scratch(_) => usize::MAX,
        Val::Untracked(array) => size_of_value(&array.element).saturating_mul(array.length),
        _ => 1,
    }
}
