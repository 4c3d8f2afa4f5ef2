//! Rust's operators on terms. They mean what the opcodes do, which at the edges is not what Rust does.

use std::ops;

use super::{IntoOperand, Term};
use crate::kernel_ir::Opcode;

macro_rules! operators {
    ($($operator:ident $method:ident $opcode:ident,)*) => {$(
        impl<I: IntoOperand> ops::$operator<I> for Term<'_> {
            type Output = Self;

            fn $method(self, other: I) -> Self {
                self.binary(Opcode::$opcode, other)
            }
        }
    )*};
}

operators! {
    Add add Add,
    Sub sub Sub,
    Mul mul Mul,
    Div div Div,
    Rem rem Rem,
    BitAnd bitand And,
    BitOr bitor Or,
    BitXor bitxor Xor,
    Shl shl Shl,
    Shr shr Shr,
}

macro_rules! subtract_from {
    ($($constant:ty),*) => {$(
        impl<'a> ops::Sub<Term<'a>> for $constant {
            type Output = Term<'a>;

            fn sub(self, term: Term<'a>) -> Term<'a> {
                term.compute(Opcode::Sub, &[self.operand(term.ty), term.operand(term.ty)], term.ty)
            }
        }
    )*};
}

subtract_from!(i64, f64);

impl ops::Neg for Term<'_> {
    type Output = Self;

    /// An integer is subtracted from 0, as the opcode `Neg` takes no unsigned one.
    fn neg(self) -> Self {
        if self.ty.is_float() { self.unary(Opcode::Neg) } else { 0 - self }
    }
}

impl ops::Not for Term<'_> {
    type Output = Self;

    fn not(self) -> Self {
        self.unary(Opcode::Not)
    }
}
