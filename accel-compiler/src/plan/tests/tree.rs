//! Short ways to write a source. It has a written array, one that is only read, and some scalars, all of `usize`.

use std::sync::Arc;

use crate::analysis::Program;
use crate::ir::{Op, Type};
use crate::source::{Access, ArrayShape, ArrayType, Borrowed};
use crate::source::{Change, Expr, Hole, Input, Kind, Pattern, Range, Shape, Signature, Site, Source};

pub(super) const SCALARS: usize = 3;
const LOCALS: usize = 64;
/// The integer types that a nest may cast to. The first stands for `usize`.
pub(super) const TYPES: [Type; 8] =
    [Type::U64, Type::I64, Type::U32, Type::I32, Type::U16, Type::I16, Type::U8, Type::I8];

static SIZES: ArrayShape =
    ArrayShape { cell: || Shape::Scalar(Type::U64), cell_bytes: 8, is_ndarray: true, row_parts: None };

pub(super) const WRITTEN: Expr = Expr::Input(0);
pub(super) const DATA: Expr = Expr::Input(1);

fn hole(ty: Type) -> usize {
    TYPES.iter().position(|known| *known == ty).expect("it is an integer")
}

pub(super) fn site() -> Site {
    Site::named("")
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
    indexed(array, Expr::Array(indices))
}

pub(super) fn indexed(base: Expr, index: Expr) -> Expr {
    Expr::Index(Access { base, index, hole: None, borrowed: Borrowed::Selected, site: site() }.into())
}

pub(super) fn method(receiver: Expr, name: &str, arguments: Vec<Expr>) -> Expr {
    Expr::builtin(receiver, name, arguments, site())
}

pub(super) fn assign(place: Expr, value: Expr) -> Expr {
    Expr::Assign(place.into(), value.into())
}

pub(super) fn name(local: usize) -> Pattern {
    Pattern::Bind(local, Pattern::Any.into())
}

pub(super) fn range(start: Expr, end: Expr, inclusive: bool) -> Expr {
    Expr::Range(Range { start: Some(start.into()), end: Some(end.into()), inclusive })
}

pub(super) fn for_each(local: usize, sequence: Expr, body: Expr) -> Expr {
    Expr::For(name(local), sequence.into(), body.into(), Vec::new(), site())
}

/// Analyses `body` as a nest whose written array has this `rank`.
pub(super) fn program(rank: usize, body: Expr) -> Arc<Program> {
    program_with_locals(rank, LOCALS, body)
}

pub(super) fn program_with_locals(rank: usize, locals: usize, body: Expr) -> Arc<Program> {
    let cell = Shape::Scalar(Type::U64);
    let input = |change| Input { name: String::new(), constant: false, change, folded: None };
    let inputs = [vec![input(Change::Written)], vec![input(Change::None); 1 + SCALARS]].concat();
    let kind = Kind::Parallel(1, false);
    let (name, file, local_names, column_variable) = Default::default();
    let source = Source { name, file, kind, fast_math: false, inputs, locals, local_names, column_variable, body };
    let array =
        |(rank, is_writable): (usize, bool)| ArrayType { rank: rank as u8, is_writable, ..ArrayType::default() };
    let signature = Signature {
        inputs: [&[Shape::Array(&SIZES); 2][..], &[cell; SCALARS]].concat().into(),
        arrays: [(rank, true), (1, false)].into_iter().map(array).collect(),
        holes: TYPES.into_iter().map(|ty| Hole::Shape(Shape::Scalar(ty))).collect(),
        ..Signature::default()
    };
    crate::pipeline::analyse(&source, &signature).expect("the source is valid")
}
