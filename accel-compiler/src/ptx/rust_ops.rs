//! Rust's operators and casts, bit for bit, where PTX's own differ at the edges.

use super::builder::register_type;
use super::instruction::Rounding;
use super::{Builder, Comparison, Opcode, Operand, Reg, exact, math};
use crate::analysis::Node;
use crate::ir::{Op, Type};

impl Builder {
    /// Applies `op` to operands of these types. Where Rust would panic, the result is unspecified.
    pub(crate) fn operation(&mut self, op: Op, operands: &[(Reg, Type)]) -> Reg {
        let (first, ty) = operands[0];
        let all: Vec<Operand> = operands.iter().map(|(reg, _)| (*reg).into()).collect();
        let opcode = match op {
            Op::Eq => return self.test(Comparison::Eq, ty, &all),
            Op::Ne => return self.test(Comparison::Ne, ty, &all),
            Op::Lt => return self.test(Comparison::Lt, ty, &all),
            Op::Le => return self.test(Comparison::Le, ty, &all),
            Op::Gt => return self.test(Comparison::Gt, ty, &all),
            Op::Ge => return self.test(Comparison::Ge, ty, &all),
            Op::Floor => return self.convert(Rounding::IntegerDown, ty, ty, first),
            Op::Ceil => return self.convert(Rounding::IntegerUp, ty, ty, first),
            Op::Trunc => return self.convert(Rounding::IntegerTowardZero, ty, ty, first),
            Op::Shl | Op::WrappingShl => return self.shift(Opcode::Shl, operands[0], operands[1]),
            Op::Shr | Op::WrappingShr => return self.shift(Opcode::Shr, operands[0], operands[1]),
            Op::Rem if ty.is_float() => return self.float_remainder(ty, first, operands[1].0),
            Op::Not if ty == Type::Bool => return self.binary(Opcode::Xor, ty, first, 1),
            Op::Neg if ty.is_integer() && !ty.is_signed() => {
                let negated = self.binary(Opcode::Sub, ty, 0, first);
                return self.wrap(ty, negated);
            }
            Op::Add | Op::WrappingAdd | Op::WrappingAddSigned | Op::WrappingAddUnsigned => Opcode::Add,
            Op::Sub | Op::WrappingSub | Op::WrappingSubSigned | Op::WrappingSubUnsigned => Opcode::Sub,
            Op::Mul | Op::WrappingMul => Opcode::Mul,
            Op::Div => Opcode::Div,
            Op::Rem => Opcode::Rem,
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
            _ => {
                return self
                    .formula(operands, |terms| math::method(op, terms).unwrap_or_else(|| exact::method(op, terms)));
            }
        };
        let result = self.compute(opcode, ty, &all);
        self.wrap(ty, result)
    }

    /// Computes a node that depends on other nodes alone.
    pub(crate) fn combine(&mut self, (node, ty): &(Node, Type), operand: impl Fn(usize) -> (Reg, Type)) -> Reg {
        match node {
            Node::Constant(bits) => self.copy(*ty, *bits as i64),
            Node::Op(op, operands) => self.operation(*op, &operands.iter().map(|id| operand(*id)).collect::<Vec<_>>()),
            Node::Cast(from) => self.cast(operand(*from), *ty),
            Node::Select([condition, then, otherwise]) => {
                let predicate = self.holds(operand(*condition).0);
                self.select(*ty, predicate, operand(*then).0, operand(*otherwise).0)
            }
            Node::Scalar(_) | Node::Level(_) | Node::Load(_) => unreachable!("the schedule supplies {node:?}"),
        }
    }

    pub(crate) fn cast(&mut self, (value, from): (Reg, Type), to: Type) -> Reg {
        match (from.is_float(), to.is_float()) {
            _ if from == to => value,
            (true, true) if to == Type::F64 => self.convert(Rounding::Exact, to, from, value),
            (_, true) => self.convert(Rounding::Nearest, to, from, value),
            (true, false) => {
                let mut integer = self.convert(Rounding::IntegerTowardZero, to, from, value);
                if to != register_type(to) {
                    integer = self.binary(Opcode::Min, to, integer, *to.range().end() as i64);
                    integer = self.binary(Opcode::Max, to, integer, *to.range().start() as i64);
                }
                let is_number = self.compare(Comparison::Eq, from, value, value);
                self.select(to, is_number, integer, 0)
            }
            (false, false) => {
                let resized = (from.bytes() == 8) != (to.bytes() == 8);
                let value = if resized { self.convert(Rounding::Exact, to, from, value) } else { value };
                self.wrap(to, value)
            }
        }
    }

    /// Drops the bits that a narrow integer does not have.
    pub(super) fn wrap(&mut self, ty: Type, value: Reg) -> Reg {
        if ty == Type::Bool || ty == register_type(ty) {
            return value;
        }
        let spare = i64::from(32 - ty.bits());
        let raised = self.binary(Opcode::Shl, ty, value, spare);
        self.binary(Opcode::Shr, ty, raised, spare)
    }

    fn test(&mut self, comparison: Comparison, ty: Type, operands: &[Operand]) -> Reg {
        let predicate = self.compare(comparison, ty, operands[0], operands[1]);
        self.select(Type::Bool, predicate, 1, 0)
    }

    /// PTX clamps the count, where Rust masks it.
    fn shift(&mut self, opcode: Opcode, (value, ty): (Reg, Type), count: (Reg, Type)) -> Reg {
        let count = self.cast(count, Type::U32);
        let count = self.binary(Opcode::And, Type::U32, count, i64::from(ty.bits() - 1));
        let shifted = self.binary(opcode, ty, value, count);
        self.wrap(ty, shifted)
    }

    fn float(&mut self, ty: Type, value: f32) -> Reg {
        self.copy(ty, ty.float_bits(value.into()) as i64)
    }

    /// Long division by powers of two. Each subtraction is exact, as its operands are within a factor of two.
    fn float_remainder(&mut self, ty: Type, dividend: Reg, divisor: Reg) -> Reg {
        let [grow, shrink, done] = [(); 3].map(|()| self.label());
        let [zero, half, infinity, result] = [0.0, 0.5, f32::INFINITY, f32::NAN].map(|value| self.float(ty, value));
        let rest = self.compute(Opcode::Abs, ty, &[dividend.into()]);
        let unit = self.compute(Opcode::Abs, ty, &[divisor.into()]);
        let finite = self.compare(Comparison::Lt, ty, rest, infinity);
        let positive = self.compare(Comparison::Gt, ty, unit, zero);
        let defined = self.both(finite, positive);
        self.jump_unless(defined, done);

        let multiple = self.copy(ty, unit);
        self.place(grow);
        let doubled = self.binary(Opcode::Add, ty, multiple, multiple);
        let fits = self.compare(Comparison::Le, ty, doubled, rest);
        self.jump_unless(fits, shrink);
        self.set(multiple, ty, doubled);
        self.jump(grow);

        self.place(shrink);
        let fits = self.compare(Comparison::Le, ty, multiple, rest);
        let taken = self.select(ty, fits, multiple, zero);
        self.assign(rest, Opcode::Sub, ty, &[rest.into(), taken.into()]);
        let more = self.compare(Comparison::Gt, ty, multiple, unit);
        self.assign(multiple, Opcode::Mul, ty, &[multiple.into(), half.into()]);
        self.jump_if(more, shrink);
        self.assign(result, Opcode::CopySign, ty, &[dividend.into(), rest.into()]);
        self.place(done);
        result
    }
}

#[cfg(test)]
mod tests {
    use super::Builder;
    use crate::ir::{Op, Type};

    #[test]
    fn each_operation_is_emitted_for_each_type_that_it_accepts() {
        use Type::*;
        for &op in Op::ALL {
            let types = [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F32, F64];
            for first in types.into_iter().filter(|ty| op.operands().accepts(*ty)) {
                let others = op.others().iter().map(|related| related.to(first).unwrap_or(first));
                let types: Vec<Type> = [first].into_iter().chain(others).collect();
                let mut code = Builder::default();
                let operands: Vec<_> = types.iter().map(|ty| (code.register(*ty), *ty)).collect();
                let result = code.operation(op, &operands);
                let expected = code.register(op.result_type(&types).unwrap());
                assert_eq!(result.class, expected.class, "{op:?} of {first}");
            }
        }
    }
}
