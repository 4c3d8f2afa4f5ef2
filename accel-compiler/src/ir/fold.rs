//! The operations of reductions and atomics, on values that are held as words.

use super::{Op, Type};

/// An operation whose order does not matter, but for the rounding of floats.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each is the operation of that name")]
pub enum Fold {
    Sum,
    Product,
    Min,
    Max,
    And,
    Or,
    Xor,
}

impl Fold {
    const ALL: [Fold; 7] = [Fold::Sum, Fold::Product, Fold::Min, Fold::Max, Fold::And, Fold::Or, Fold::Xor];

    /// The fold that repeats `op`.
    pub fn of(op: Op) -> Option<Fold> {
        Fold::ALL.into_iter().find(|fold| fold.op() == op)
    }

    /// The operation that this fold repeats.
    pub fn op(self) -> Op {
        [Op::Add, Op::Mul, Op::Min, Op::Max, Op::And, Op::Or, Op::Xor][self as usize]
    }

    /// The type in which values of `ty` are gathered. A long sum in `f32` would lose most of its digits.
    #[inline(always)]
    pub fn accumulator(self, ty: Type) -> Type {
        if matches!((self, ty), (Fold::Sum | Fold::Product, Type::F32)) { Type::F64 } else { ty }
    }

    /// The bits of the value that leaves any other unchanged when the two are combined.
    #[inline]
    pub fn identity(self, ty: Type) -> u64 {
        match self {
            Fold::Sum if ty.is_float() => ty.float_bits(-0.0),
            Fold::Product if ty.is_float() => ty.float_bits(1.0),
            _ if ty.is_float() => ty.float_bits(f64::NAN),
            Fold::Sum | Fold::Or | Fold::Xor => 0,
            Fold::Product => 1,
            Fold::And if ty.is_signed() => u64::MAX,
            Fold::Min | Fold::And => *ty.range().end() as u64,
            Fold::Max => *ty.range().start() as u64,
        }
    }

    /// Folds two words into one. Integers wrap, as a partial sum can overflow where the whole does not.
    #[inline(always)]
    pub fn combine(self, ty: Type, a: u64, b: u64) -> u64 {
        if ty.is_float() {
            // A sum or a product of two `f32`s is rounded the same by way of `f64`.
            let (a, b) = (ty.float_value(a), ty.float_value(b));
            return ty.float_bits(match self {
                Fold::Sum => a + b,
                Fold::Product => a * b,
                Fold::Min => a.min(b),
                _ => a.max(b),
            });
        }
        match self {
            Fold::Sum => ty.wrap_word(a.wrapping_add(b)),
            Fold::Product => ty.wrap_word(a.wrapping_mul(b)),
            Fold::Min if ty.is_signed() => (a as i64).min(b as i64) as u64,
            Fold::Max if ty.is_signed() => (a as i64).max(b as i64) as u64,
            Fold::Min => a.min(b),
            Fold::Max => a.max(b),
            Fold::And => a & b,
            Fold::Or => a | b,
            Fold::Xor => a ^ b,
        }
    }
}
