//! Expands operators, methods and conversions.

use super::{Compound, Expander, Outcome, Val};
use crate::ir::{Inst, Op, Type, Value};
use crate::source::Shape;

impl Expander {
    pub(super) fn operation(&mut self, op: Op, operands: &[Val]) -> Outcome<Val> {
        let has = |compound: Compound| operands.iter().any(|operand| operand.as_pair(compound).is_some());
        match (op, operands) {
            (Op::Eq | Op::Ne, [Val::List(..), _]) => {
                let mut equal = self.code.truth(true);
                let (left, right) = (self.compared(&operands[0])?, self.compared(&operands[1])?);
                if left.len() != right.len() {
                    equal = self.code.truth(false);
                }
                for (a, b) in left.into_iter().zip(right) {
                    let part = self.code.op(Op::Eq, &[a, b])?;
                    equal = self.code.logic(Op::And, equal, part)?;
                }
                (if op == Op::Eq { Ok(equal) } else { self.code.op(Op::Not, &[equal]) }).map(Val::from)
            }
            _ if has(Compound::Complex) => self.complex_operator(op, operands),
            _ if has(Compound::Wide) => self.wide_operation(op, operands),
            _ => {
                let operands = operands.iter().map(Val::scalar).collect::<Outcome<Vec<Value>>>()?;
                self.arithmetic(op, &operands).map(Val::from)
            }
        }
    }

    fn compared(&mut self, value: &Val) -> Outcome<Vec<Value>> {
        match self.referent(value.clone())? {
            Val::List(_, parts) => {
                Ok(parts.iter().map(|part| self.compared(part)).collect::<Outcome<Vec<_>>>()?.concat())
            }
            other => other.scalars(),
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
            (Val::List(Compound::Complex, _), Shape::Complex(_))
            | (Val::List(Compound::Plain, _), Shape::Tuple(_) | Shape::List(..)) => Ok(value),
            _ => value.misuse(),
        }
    }
}
