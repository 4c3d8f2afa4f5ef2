//! The values that the host passes to a kernel, and those among them that it computes.

use super::{ArrayId, Op, Type, evaluator};

/// Where the host finds a scalar.
#[derive(Clone, Debug, PartialEq, Hash)]
pub enum Scalar {
    /// The word at this position among those of the signature.
    Word(usize),
    /// The length of an axis.
    Extent(ArrayId, usize),
    /// An operand with these bits.
    Constant(u64),
    /// An operation that the host can compute, with the type of its operands.
    Op(Op, Type, Vec<Scalar>),
    /// A conversion from the first type to the second, which is a float.
    Cast(Type, Type, Box<Scalar>),
}

impl Scalar {
    /// Whether the host may compute `op` in the kernel's place. Such an operation gives the same bits, and cannot fail.
    pub(crate) fn can_compute(op: Op, ty: Type) -> bool {
        matches!(op, Op::Add | Op::Sub | Op::Mul) || ty.is_float() && float_evaluator(op).is_some()
    }

    /// Whether the scalar is the same in every launch.
    pub(crate) fn is_constant(&self) -> bool {
        match self {
            Scalar::Word(_) | Scalar::Extent(..) => false,
            Scalar::Constant(_) => true,
            Scalar::Op(_, _, operands) => operands.iter().all(Scalar::is_constant),
            Scalar::Cast(.., operand) => operand.is_constant(),
        }
    }

    /// The number of operations and leaves in the scalar's formula.
    pub(crate) fn terms(&self) -> usize {
        match self {
            Scalar::Word(_) | Scalar::Extent(..) | Scalar::Constant(_) => 1,
            Scalar::Op(_, _, operands) => 1 + operands.iter().map(Scalar::terms).sum::<usize>(),
            Scalar::Cast(.., operand) => 1 + operand.terms(),
        }
    }

    /// Replaces each extent in the scalar's formula.
    pub(crate) fn replace_extents(&mut self, replace: &mut impl FnMut(ArrayId, usize) -> Scalar) {
        match self {
            Scalar::Extent(array, axis) => *self = replace(*array, *axis),
            Scalar::Word(_) | Scalar::Constant(_) => {}
            Scalar::Op(_, _, operands) => operands.iter_mut().for_each(|operand| operand.replace_extents(replace)),
            Scalar::Cast(.., operand) => operand.replace_extents(replace),
        }
    }

    /// The scalar's bits in one launch.
    pub(crate) fn value<'a>(&self, words: &[u64], shape: &impl Fn(ArrayId) -> &'a [usize]) -> u64 {
        match self {
            Scalar::Word(word) => words[*word],
            Scalar::Extent(array, axis) => shape(*array)[*axis] as u64,
            Scalar::Constant(bits) => *bits,
            Scalar::Op(op, ty, operands) => {
                apply(*op, *ty, [0, 1].map(|position| operands.get(position).map_or(0, |it| it.value(words, shape))))
            }
            Scalar::Cast(from, to, operand) => convert(operand.value(words, shape), *from, *to),
        }
    }
}

/// The float operations that the host computes. For `f32`s, each rounds the same when it is computed in `f64`.
fn float_evaluator(op: Op) -> Option<fn(f64, f64) -> f64> {
    Some(match op {
        Op::Add => |a, b| a + b,
        Op::Sub => |a, b| a - b,
        Op::Mul => |a, b| a * b,
        Op::Div => |a, b| a / b,
        Op::Neg => |a, _| -a,
        Op::Abs => |a, _| a.abs(),
        Op::Sqrt => |a, _| a.sqrt(),
        Op::Recip => |a, _| a.recip(),
        _ => return None,
    })
}

fn apply(op: Op, ty: Type, [a, b]: [u64; 2]) -> u64 {
    let result = match ty.is_float() {
        true => float_evaluator(op).map(|evaluate| ty.float_bits(evaluate(ty.float_value(a), ty.float_value(b)))),
        false => evaluator(op)
            .and_then(|evaluate| evaluate(ty, ty.wrap(a.into()), ty.wrap(b.into())))
            .map(|result| ty.wrap(result) as u64),
    };
    result.expect("the host was given only what it can compute")
}

fn convert(bits: u64, from: Type, to: Type) -> u64 {
    match to {
        _ if from.is_float() => to.float_bits(from.float_value(bits)),
        // By way of `f64`, a long integer would be rounded twice.
        Type::F32 => (from.wrap(bits.into()) as f32).to_bits().into(),
        _ => (from.wrap(bits.into()) as f64).to_bits(),
    }
}
