//! What an expression evaluates to.

use super::place::Place;
use super::untracked::{Length, Untracked};
use super::{Expander, Outcome, unsupported};
use crate::ir::{ArrayId, Inst, Type, Value, Var};
use crate::source::{Expr, Shape};

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Val {
    Unset,
    /// Its type was guessed wrong, or it is one of two references.
    Unknown,
    Scalar(Value),
    List(Compound, Vec<Val>),
    Untracked(Untracked),
    Array(ArrayView),
    /// A mutable borrow.
    Ref(Box<Place>),
    /// Only in a slot: a scalar that a loop changes.
    Var(Var, Type),
    /// Only in a slot: what a loop sets for the first time, so that its shape is still to be seen.
    Pending(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Compound {
    /// A tuple or an array.
    Plain,
    Complex,
    /// The halves of a 128-bit integer, the low one first.
    Wide,
}

/// An array in device memory, or a slice of one.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct ArrayView {
    pub(super) array: ArrayId,
    /// The start and the length of a slice.
    pub(super) part: Option<[Value; 2]>,
}

impl From<Value> for Val {
    fn from(value: Value) -> Val {
        Val::Scalar(value)
    }
}

impl Val {
    pub(super) const UNIT: Val = Val::List(Compound::Plain, Vec::new());

    pub(super) fn pair(compound: Compound, parts: [Value; 2]) -> Val {
        Val::List(compound, parts.map(Val::Scalar).into())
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

    /// All its scalars, in order.
    pub(super) fn scalars(&self) -> Outcome<Vec<Value>> {
        match self {
            Val::List(_, parts) => Ok(parts.iter().map(Val::scalars).collect::<Outcome<Vec<_>>>()?.concat()),
            _ => Ok(vec![self.scalar()?]),
        }
    }

    /// The variables that it is housed in.
    pub(super) fn vars(&self) -> Vec<Var> {
        match self {
            Val::List(_, parts) => parts.iter().flat_map(Val::vars).collect(),
            Val::Var(var, _) => vec![*var],
            _ => Vec::new(),
        }
    }

    pub(super) fn misuse<T>(&self) -> Outcome<T> {
        unsupported(match self {
            Val::Unknown => "it chooses between arrays or mutable references as it runs",
            Val::Array(_) => "it uses a whole array where a nest can only use its elements",
            Val::Untracked(_) => "it uses the whole of a local array that is large, or is sliced as it runs",
            Val::Ref(_) => "it stores a mutable reference",
            _ => "it applies an operation to a tuple, an array or a `Complex` that a nest has only for numbers",
        })
    }
}

type Leaf<'a> = &'a mut dyn FnMut(&mut Expander, usize, Type) -> Value;

impl Expander {
    /// A value of this shape. `leaf` gives each scalar from its position, which is counted from `first`.
    pub(super) fn build(&mut self, shape: Shape, first: usize, leaf: Leaf) -> Outcome<Val> {
        let mut pair = |compound: Compound, types: [Type; 2]| {
            Ok(Val::pair(compound, [0, 1].map(|part| leaf(self, first + part, types[part]))))
        };
        let parts: Vec<Shape> = match shape {
            Shape::Scalar(ty) => return Ok(leaf(self, first, ty).into()),
            Shape::Complex(ty) => return pair(Compound::Complex, [ty; 2]),
            Shape::Wide(ty) => return pair(Compound::Wide, [Type::U64, ty]),
            Shape::Tuple(parts) => self.tracks(shape.words()).map(|_| parts.to_vec())?,
            Shape::List(part, length) => {
                if !self.tracks(shape.words().max(length))? {
                    let example = self.build(*part, first, leaf)?;
                    return self.untracked(&[example], Length::Fixed(length));
                }
                vec![*part; length]
            }
        };
        let mut next = first;
        let build = |part: Shape| {
            next += part.words();
            self.build(part, next - part.words(), leaf)
        };
        Ok(Val::List(Compound::Plain, parts.into_iter().map(build).collect::<Outcome<_>>()?))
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

    pub(super) fn repeat(&mut self, part: &Expr, hole: usize) -> Outcome<Val> {
        let part = self.eval(part)?;
        let shape @ Shape::List(_, length) = self.shape(hole)? else { return unsupported("a type is not known") };
        match self.tracks(shape.words().max(length))? {
            true => Ok(Val::List(Compound::Plain, vec![part; length])),
            false => self.untracked(&[part], Length::Fixed(length)),
        }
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

    /// A sketch goes on where the value is not of this type, so that it sees the accesses that follow.
    pub(super) fn typed(&mut self, value: &Val, ty: Type) -> Outcome<Value> {
        match value {
            Val::Scalar(scalar) if self.code.ty(*scalar) == ty => Ok(*scalar),
            _ if self.is_sketching() => {
                self.complete = false;
                Ok(self.code.effect(Inst::Unknown, ty))
            }
            _ => value.misuse(),
        }
    }

    /// `then` if the condition holds, and `otherwise` if not.
    pub(super) fn choose(&mut self, condition: Value, then: Val, otherwise: Val) -> Val {
        match (then, otherwise) {
            (then, otherwise) if then == otherwise => then,
            (Val::Unset, only) | (only, Val::Unset) => only,
            (Val::Scalar(a), Val::Scalar(b)) => self.code.select(condition, a, b).map_or(Val::Unknown, Val::Scalar),
            (Val::List(compound, a), Val::List(_, b)) if a.len() == b.len() => {
                Val::List(compound, a.into_iter().zip(b).map(|(a, b)| self.choose(condition, a, b)).collect())
            }
            (then @ Val::Untracked(_), otherwise) if then.has_form_of(&otherwise) => then,
            _ => Val::Unknown,
        }
    }
}
