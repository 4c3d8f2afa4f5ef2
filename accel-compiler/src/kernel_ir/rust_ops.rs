//! Rust's operators and casts, bit for bit, where the opcodes differ at the edges.

use super::sums::Making;
use super::{Comparison, IntoOperand, Opcode, Operand, Rounding, Term, exact, math, register_type};
use crate::ir::{Op, Type};

impl Term<'_> {
    /// Applies `op` to this term and the `others`. Where Rust would panic, the result is unspecified.
    pub(crate) fn operation(self, op: Op, others: &[Self]) -> Self {
        let (ty, all) = (self.ty, [&[self], others].concat());
        let test = |comparison: Comparison| self.compare(comparison, others[0]).truth();
        let opcode = match op {
            Op::Eq => return test(Comparison::Eq),
            Op::Ne => return test(Comparison::Ne),
            Op::Lt => return test(Comparison::Lt),
            Op::Le => return test(Comparison::Le),
            Op::Gt => return test(Comparison::Gt),
            Op::Ge => return test(Comparison::Ge),
            Op::Floor => return self.rounded(Rounding::IntegerDown),
            Op::Ceil => return self.rounded(Rounding::IntegerUp),
            Op::Trunc => return self.rounded(Rounding::IntegerTowardZero),
            Op::Shl | Op::WrappingShl => return self.shift(Opcode::Shl, others[0]),
            Op::Shr | Op::WrappingShr => return self.shift(Opcode::Shr, others[0]),
            Op::Rem if ty.is_float() => return self.float_remainder(others[0]),
            Op::Not if ty == Type::Bool => return self ^ 1,
            Op::Neg if ty.is_integer() && !ty.is_signed() => return (0 - self).wrapped(),
            Op::Add | Op::WrappingAdd | Op::WrappingAddSigned | Op::WrappingAddUnsigned => Opcode::Add,
            Op::Sub | Op::WrappingSub | Op::WrappingSubSigned | Op::WrappingSubUnsigned => Opcode::Sub,
            Op::Mul | Op::WrappingMul => Opcode::Mul,
            Op::Div => return (self / others[0]).wrapped(),
            Op::Rem => return (self % others[0]).wrapped(),
            Op::Neg => Opcode::Neg,
            Op::Not => Opcode::Not,
            Op::And => Opcode::And,
            Op::Or => Opcode::Or,
            Op::Xor => Opcode::Xor,
            Op::Min => Opcode::Min,
            Op::Max => Opcode::Max,
            Op::Abs | Op::WrappingAbs => Opcode::Abs,
            Op::Sqrt => Opcode::Sqrt,
            Op::MulAdd => Opcode::MulAdd,
            _ => return math::method(op, &all).unwrap_or_else(|| exact::method(op, &all)),
        };
        let operands: Vec<Operand> = all.iter().map(|term| term.operand(ty)).collect();
        self.compute(opcode, &operands, ty).wrapped()
    }

    /// Rust's `as`.
    pub(crate) fn cast(self, to: Type) -> Self {
        match (self.ty.is_float(), to.is_float()) {
            _ if self.ty == to => self,
            (true, true) if to == Type::F64 => self.convert(Rounding::Exact, to),
            (_, true) => self.convert(Rounding::Nearest, to),
            (true, false) => {
                let mut integer = self.convert(Rounding::IntegerTowardZero, to);
                if to != register_type(to) {
                    let (least, greatest) = integer.limits();
                    integer = integer.min(greatest).max(least);
                }
                integer.only_if(self.eq(self), 0)
            }
            (false, false) if register_type(self.ty) == Type::U32 && to.bytes() == 8 => {
                self.convert(Rounding::Exact, to).made_by(Making::Widened(self.reg, None))
            }
            (false, false) if (self.ty.bytes() == 8) != (to.bytes() == 8) => {
                self.convert(Rounding::Exact, to).wrapped()
            }
            (false, false) => self.reinterpret(to).wrapped(),
        }
    }

    /// Rust's shift, which masks the count. The opcodes alone would clamp it.
    fn shift(self, opcode: Opcode, count: Self) -> Self {
        self.binary(opcode, count.cast(Type::U32) & i64::from(self.ty.bits() - 1)).wrapped()
    }

    /// `%` of floats, by binary long division. Each subtraction is exact, as its operands are within a factor of 2.
    fn float_remainder(self, divisor: Self) -> Self {
        let (size, unit) = (self.abs(), divisor.abs());
        self.constant(f64::NAN).unless_rarely(size.lt(f64::INFINITY) & unit.gt(0.0), || {
            let (multiple, rest) = (unit.variable(), size.variable());
            self.code.block(|grown| {
                self.code.forever(|| {
                    let present = multiple.get();
                    let doubled = present + present;
                    grown.take_unless(doubled.le(size));
                    multiple.set(doubled);
                });
            });
            self.code.repeat(|| {
                let (present, left) = (multiple.get(), rest.get());
                rest.set(left - present.only_if(present.le(left), 0.0));
                let more = present.gt(unit);
                multiple.set(present * 0.5);
                more
            });
            rest.get().copysign(self)
        })
    }
}
