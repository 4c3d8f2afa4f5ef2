//! Expands operators, methods and conversions.

use super::{Compound, Expander, Outcome, Val};
use crate::ir::{Inst, Op, Type, Value};
use crate::source::Shape;

impl Expander {
    pub(super) fn operation(&mut self, op: Op, operands: &[Val]) -> Outcome<Val> {
        let has = |compound: Compound| operands.iter().any(|operand| operand.as_pair(compound).is_some());
        match (op, operands) {
            (Op::Eq | Op::Ne, [left @ Val::List(..), right]) => self.equality(op, left, right).map(Val::from),
            (Op::Lt | Op::Le | Op::Gt | Op::Ge, [left @ Val::List(compound, _), right])
                if *compound != Compound::Wide =>
            {
                self.order(op, left, right).map(Val::from)
            }
            _ if has(Compound::Complex) => self.complex_operator(op, operands),
            _ if has(Compound::Wide) => self.wide_operation(op, operands),
            _ => {
                let operands = operands.iter().map(Val::scalar).collect::<Outcome<Vec<Value>>>()?;
                self.arithmetic(op, &operands).map(Val::from)
            }
        }
    }

    /// Spells an operation in the way that the analyses know, or that `fast_math` prefers.
    pub(super) fn arithmetic(&mut self, op: Op, operands: &[Value]) -> Outcome<Value> {
        let types: Vec<Type> = operands.iter().map(|operand| self.code.ty(*operand)).collect();
        let plain = match (op, op.result_type(&types)) {
            (_, None) => op,
            (Op::Add | Op::Sub | Op::Div, _) if self.code.nest.notes.fast_math && types[0].is_float() => {
                return self.approximate(op, operands[0], operands[1]);
            }
            (Op::Clamp, _) if !types[0].is_float() => {
                let raised = self.code.op(Op::Max, &operands[..2])?;
                return self.code.op(Op::Min, &[raised, operands[2]]);
            }
            (Op::CastSigned | Op::CastUnsigned, Some(ty)) => return Ok(self.code.cast(operands[0], ty)),
            (Op::WrappingAdd | Op::WrappingAddSigned | Op::WrappingAddUnsigned, _) => Op::Add,
            (Op::WrappingSub | Op::WrappingSubSigned | Op::WrappingSubUnsigned, _) => Op::Sub,
            (Op::WrappingMul, _) => Op::Mul,
            (Op::WrappingNeg, _) => Op::Neg,
            _ => op,
        };
        if plain == op {
            return self.code.op(op, operands);
        }
        let operands: Vec<Value> = operands.iter().map(|operand| self.code.cast(*operand, types[0])).collect();
        self.code.op(plain, &operands)
    }

    /// Fuses a sum with a product, and divides by an input through its reciprocal.
    fn approximate(&mut self, op: Op, a: Value, b: Value) -> Outcome<Value> {
        let factors = |value: Value| match self.code.nest.inst(value) {
            Inst::Op(Op::Mul, factors) => Some([factors[0], factors[1]]),
            _ => None,
        };
        match (op, factors(a), factors(b)) {
            (Op::Div, ..) if matches!(self.code.nest.inst(b), Inst::Scalar(_) | Inst::Constant(_)) => {
                let reciprocal = self.code.op(Op::Recip, &[b])?;
                self.code.op(Op::Mul, &[a, reciprocal])
            }
            (Op::Add, _, Some([x, y])) => self.code.op(Op::MulAdd, &[x, y, a]),
            (Op::Add, Some([x, y]), _) => self.code.op(Op::MulAdd, &[x, y, b]),
            (Op::Sub, _, Some([x, y])) => {
                self.code.op(Op::Neg, &[x]).and_then(|x| self.code.op(Op::MulAdd, &[x, y, a]))
            }
            (Op::Sub, Some([x, y]), _) => {
                self.code.op(Op::Neg, &[b]).and_then(|b| self.code.op(Op::MulAdd, &[x, y, b]))
            }
            _ => self.code.op(op, &[a, b]),
        }
    }

    pub(super) fn convert(&mut self, value: Val, to: Shape) -> Outcome<Val> {
        match (&value, to) {
            (Val::Scalar(scalar), Shape::Scalar(ty)) => Ok(self.code.cast(*scalar, ty).into()),
            (Val::Scalar(real), Shape::Complex(ty)) => {
                Ok(Val::pair(Compound::Complex, [self.code.cast(*real, ty), self.code.float(ty, 0.0)]))
            }
            (Val::Scalar(_), Shape::Wide(_)) | (Val::List(Compound::Wide, _), _) => self.wide_conversion(&value, to),
            (Val::List(Compound::Enum(record), parts), Shape::Scalar(_) | Shape::Wide(_)) => {
                self.discriminant(record, parts[0].scalar()?).and_then(|number| self.convert(number.into(), to))
            }
            (Val::List(Compound::Complex, _), Shape::Complex(_)) => Ok(value),
            (Val::List(Compound::Tuple | Compound::Array, parts), Shape::Tuple(members))
                if parts.len() == members.len() =>
            {
                Ok(Val::List(Compound::Tuple, parts.clone()))
            }
            (Val::List(Compound::Tuple | Compound::Array, parts), Shape::List(_, length)) if parts.len() == length => {
                Ok(Val::List(Compound::Array, parts.clone()))
            }
            _ => value.misuse(),
        }
    }
}
