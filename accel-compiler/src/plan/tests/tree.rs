//! Short ways to write a source. It has a written array, one that is only read, and some scalars, all of `usize`.

use std::sync::Arc;

use crate::analysis::Program;
use crate::ir::{Op, Type};
use crate::source::{
    Change, Expr, Hole, Input, InputType, Kind, Pattern, Range, Sequence, Shape, Signature, Site, Source,
};

pub(super) const SCALARS: usize = 3;
const LOCALS: usize = 64;
/// The first is `usize`.
pub(super) const TYPES: [Type; 8] =
    [Type::U64, Type::I64, Type::U32, Type::I32, Type::U16, Type::I16, Type::U8, Type::I8];

pub(super) const WRITTEN: Expr = Expr::Input(0);
pub(super) const DATA: Expr = Expr::Input(1);

fn hole(ty: Type) -> usize {
    TYPES.iter().position(|known| *known == ty).expect("it is an integer")
}

pub(super) fn site() -> Site {
    Site { number: 0, name: String::new() }
}

pub(super) fn scalar(position: usize) -> Expr {
    Expr::Input(2 + position)
}

pub(super) fn literal(value: i128, ty: Type) -> Expr {
    Expr::Literal(value.to_string(), hole(ty))
}

pub(super) fn size(value: i128) -> Expr {
    literal(value, Type::U64)
}

pub(super) fn op(op: Op, a: Expr, b: Expr) -> Expr {
    Expr::Op(op, vec![a, b])
}

pub(super) fn cast(value: Expr, ty: Type) -> Expr {
    Expr::Convert(value.into(), hole(ty))
}

pub(super) fn element(array: Expr, indices: Vec<Expr>) -> Expr {
    Expr::Index(array.into(), Expr::Array(indices).into(), site())
}

pub(super) fn assign(place: Expr, value: Expr) -> Expr {
    Expr::Assign(place.into(), None, value.into())
}

pub(super) fn name(local: usize) -> Pattern {
    Pattern::Bind(local, Pattern::Any.into())
}

pub(super) fn range(start: Expr, end: Expr, inclusive: bool) -> Range {
    Range { start: Some(start.into()), end: Some(end.into()), inclusive }
}

pub(super) fn for_each(local: usize, sequence: Sequence, body: Expr) -> Expr {
    Expr::For(name(local), sequence.into(), body.into(), Vec::new())
}

/// `rank` is that of the written array.
pub(super) fn program(rank: usize, body: Expr) -> Arc<Program> {
    program_with_locals(rank, LOCALS, body)
}

pub(super) fn program_with_locals(rank: usize, locals: usize, body: Expr) -> Arc<Program> {
    let cell = Shape::Scalar(Type::U64);
    let input = |change| Input { name: String::new(), constant: false, change };
    let inputs = [vec![input(Change::Written)], vec![input(Change::None); 1 + SCALARS]].concat();
    let kind = Kind::Parallel(1, false);
    let (name, file) = Default::default();
    let source = Source { name, file, kind, fast_math: false, inputs, locals, body };
    let arrays = [rank, 1].map(|rank| InputType::Array { cell, rank });
    let signature = Signature {
        inputs: [&arrays[..], &[InputType::Value(cell); SCALARS]].concat().into(),
        words: Default::default(),
        holes: TYPES.into_iter().map(|ty| Hole::Shape(Shape::Scalar(ty))).collect(),
    };
    crate::pipeline::analyse(&source, &signature).expect("the source is valid")
}
