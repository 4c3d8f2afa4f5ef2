//! Arithmetic on `Complex`, in the order in which num-complex does it.

use super::{Compound, Expander, Outcome, Val};
use crate::ir::{Op, Value};
use crate::source::ComplexOp;

type Parts = [Value; 2];

impl Expander {
    pub(super) fn complex_operator(&mut self, op: Op, operands: &[Val]) -> Outcome<Val> {
        let (left, right) = (&operands[0], operands.last().expect("an operator has operands"));
        let parts = match (op, left.as_pair(Compound::Complex), right.as_pair(Compound::Complex)) {
            (Op::Neg, Some([re, im]), _) => [self.code.op(op, &[re])?, self.code.op(op, &[im])?],
            (Op::Exp, Some(z), _) => self.exponential(z)?,
            (Op::Add | Op::Sub, Some(a), Some(b)) => self.each_part(op, a, b)?,
            (Op::Mul, Some([a, b]), Some([c, d])) => {
                [self.products([a, c], Op::Sub, [b, d])?, self.products([a, d], Op::Add, [b, c])?]
            }
            (Op::Div, Some([a, b]), Some([c, d])) => {
                let norm = self.products([c, c], Op::Add, [d, d])?;
                let scaled = [self.products([a, c], Op::Add, [b, d])?, self.products([b, c], Op::Sub, [a, d])?];
                self.each_part(Op::Div, scaled, [norm; 2])?
            }
            (Op::Add | Op::Sub, Some([re, im]), None) => [self.arithmetic(op, &[re, right.scalar()?])?, im],
            (Op::Mul | Op::Div | Op::Rem, Some(z), None) => self.each_part(op, z, [right.scalar()?; 2])?,
            (Op::Add, None, Some([re, im])) => [self.arithmetic(op, &[left.scalar()?, re])?, im],
            (Op::Sub, None, Some([re, im])) => [self.arithmetic(op, &[left.scalar()?, re])?, self.below_zero(im)?],
            (Op::Mul, None, Some(z)) => self.each_part(op, [left.scalar()?; 2], z)?,
            (Op::Div, None, Some(z @ [c, d])) => {
                let norm = self.products([c, c], Op::Add, [d, d])?;
                let scaled = self.each_part(Op::Mul, [left.scalar()?; 2], z)?;
                let [re, im] = self.each_part(Op::Div, scaled, [norm; 2])?;
                [re, self.below_zero(im)?]
            }
            _ => return Val::UNIT.misuse(),
        };
        Ok(Val::pair(Compound::Complex, parts))
    }

    pub(super) fn complex(&mut self, op: ComplexOp, operands: &[Val]) -> Outcome<Val> {
        let scalars = Val::List(Compound::Tuple, operands.to_vec()).scalars()?;
        let parts = match (op, scalars.as_slice()) {
            (ComplexOp::New, &[re, im]) => [re, im],
            (ComplexOp::Cis, &[angle]) => self.on_unit_circle(angle)?,
            (ComplexOp::FromPolar, &[radius, angle]) => {
                self.on_unit_circle(angle).and_then(|unit| self.each_part(Op::Mul, [radius; 2], unit))?
            }
            (ComplexOp::Conj, &[re, im]) => [re, self.code.op(Op::Neg, &[im])?],
            (ComplexOp::Inv, &[re, im]) => {
                let (norm, negated) = (self.products([re, re], Op::Add, [im, im])?, self.code.op(Op::Neg, &[im])?);
                self.each_part(Op::Div, [re, negated], [norm; 2])?
            }
            (ComplexOp::Scale, &[re, im, factor]) => self.each_part(Op::Mul, [re, im], [factor; 2])?,
            (ComplexOp::Unscale, &[re, im, factor]) => self.each_part(Op::Div, [re, im], [factor; 2])?,
            (ComplexOp::NormSqr, &[re, im]) => return self.products([re, re], Op::Add, [im, im]).map(Val::from),
            (ComplexOp::Norm, &[re, im]) => return self.code.op(Op::Hypot, &[re, im]).map(Val::from),
            (ComplexOp::Arg, &[re, im]) => return self.code.op(Op::Atan2, &[im, re]).map(Val::from),
            (ComplexOp::L1Norm, &[re, im]) => {
                let sizes = [self.code.op(Op::Abs, &[re])?, self.code.op(Op::Abs, &[im])?];
                return self.code.op(Op::Add, &sizes).map(Val::from);
            }
            _ => return Val::UNIT.misuse(),
        };
        Ok(Val::pair(Compound::Complex, parts))
    }

    fn each_part(&mut self, op: Op, a: Parts, b: Parts) -> Outcome<Parts> {
        Ok([self.arithmetic(op, &[a[0], b[0]])?, self.arithmetic(op, &[a[1], b[1]])?])
    }

    fn products(&mut self, first: Parts, op: Op, second: Parts) -> Outcome<Value> {
        let products = [self.code.op(Op::Mul, &first)?, self.code.op(Op::Mul, &second)?];
        self.arithmetic(op, &products)
    }

    /// `0 - value`, which is not `-value` for a zero.
    fn below_zero(&mut self, value: Value) -> Outcome<Value> {
        let zero = self.code.float(self.code.ty(value), 0.0);
        self.code.op(Op::Sub, &[zero, value])
    }

    fn exponential(&mut self, [re, im]: Parts) -> Outcome<Parts> {
        let (radius, unit) = (self.code.op(Op::Exp, &[re])?, self.on_unit_circle(im)?);
        let mut parts = self.each_part(Op::Mul, [radius; 2], unit)?;
        let (ty, code) = (self.code.ty(re), &mut self.code);
        let [zero, nan, lowest, highest] = [0.0, f64::NAN, f64::NEG_INFINITY, f64::INFINITY].map(|x| code.float(ty, x));
        let is_unbounded = code.op(Op::IsFinite, &[im]).and_then(|finite| code.op(Op::Not, &[finite]))?;
        let (is_real, is_huge) = (code.op(Op::Eq, &[im, zero])?, code.op(Op::Eq, &[re, highest])?);
        // Where the polar form would give a NaN, num-complex gives these values.
        let corners = [
            (code.op(Op::Eq, &[re, lowest])?, is_unbounded, [zero, zero]),
            (is_huge, is_unbounded, [re, nan]),
            (is_huge, is_real, [re, im]),
            (code.op(Op::IsNan, &[re])?, is_real, [re, im]),
        ];
        for (by_re, by_im, corner) in corners {
            let applies = code.logic(Op::And, by_re, by_im)?;
            parts = [code.select(applies, corner[0], parts[0])?, code.select(applies, corner[1], parts[1])?];
        }
        Ok(parts)
    }

    fn on_unit_circle(&mut self, angle: Value) -> Outcome<Parts> {
        Ok([self.code.op(Op::Cos, &[angle])?, self.code.op(Op::Sin, &[angle])?])
    }
}
