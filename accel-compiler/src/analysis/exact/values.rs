//! Gives each integer of a nest its term, and each condition its constraint.

use super::terms::Term;
use super::{Encoder, Side};
use crate::analysis::Interval;
use crate::analysis::solver::{Constraint, Sum};
use crate::ir::{Inst, Op, Type, Value, evaluator};

impl Encoder<'_> {
    /// A term that equals the value.
    pub(super) fn exact(&mut self, value: Value, side: Side) -> Term {
        let (ty, term) = (self.ranges.program.nest.ty(value), self.congruent(value, side));
        self.wrapped(term, ty).unwrap_or_else(|| self.unknown(Interval::of(ty)))
    }

    /// A term that equals the value modulo the size of its type.
    pub(super) fn congruent(&mut self, value: Value, side: Side) -> Term {
        let program = self.ranges.program;
        if let Some(number) = self.ranges.number(value) {
            return Term::constant(number);
        }
        let causes = &program.causes[value.0];
        let is_shared = !causes.volatile && causes.loops.iter().all(|index| self.shared.contains(index));
        let key = (program.twins[value.0], if is_shared { 0 } else { side });
        if let Some(term) = self.terms.get(&key) {
            return term.clone();
        }
        let term = self.computed(value, side).unwrap_or_else(|| self.unknown(Interval::of(program.nest.ty(value))));
        self.terms.insert(key, term.clone());
        term
    }

    /// A value's term as it follows from its instruction. `None` if nothing is known of the value.
    fn computed(&mut self, value: Value, side: Side) -> Option<Term> {
        self.steps_left = self.steps_left.checked_sub(1)?;
        let (nest, ty) = (&self.ranges.program.nest, self.ranges.program.nest.ty(value));
        match nest.inst(value) {
            // Only the loops around an access reach it, so what is known there holds of their variables.
            Inst::Index => {
                let range = self.ranges.interval(value, self.known[side]);
                (!range.is_empty()).then(|| self.unknown(range))
            }
            Inst::Load(array, indices) => self.element(*array, indices, side),
            Inst::Cast(from) if nest.ty(*from).is_float() => match nest.inst(*from) {
                // Only a sketch takes floats for offsets, where their type is a guess.
                Inst::Load(array, indices) => self.element(*array, indices, side),
                _ => None,
            },
            Inst::Cast(from) if nest.ty(*from).is_integer() && nest.ty(*from).bytes() >= ty.bytes() => {
                Some(self.congruent(*from, side))
            }
            Inst::Cast(from) => Some(self.exact(*from, side)),
            Inst::Select([condition, then, otherwise]) => {
                let cases = [(*then, true), (*otherwise, false)];
                let cases = cases.map(|(it, truth)| (self.holds(*condition, truth, side), self.congruent(it, side)));
                Some(self.choose(cases))
            }
            Inst::Op(_, operands) if nest.ty(operands[0]).is_float() => None,
            Inst::Op(..) if ty == Type::Bool => {
                let case = |truth: bool| Some((self.spelt_out(value, truth, side)?, Term::constant(truth.into())));
                let [then, otherwise] = [true, false].map(case);
                Some(self.choose([then?, otherwise?]))
            }
            Inst::Op(op, operands) => self.modular(*op, operands, side).or_else(|| self.operation(*op, operands, side)),
            _ => None,
        }
    }

    /// The term for an operation whose result is the same whether or not its first operand has wrapped.
    fn modular(&mut self, op: Op, operands: &[Value], side: Side) -> Option<Term> {
        let (ty, a) = (self.ranges.program.nest.ty(operands[0]), self.congruent(operands[0], side));
        // A large constant is a small negative one, as in `i.wrapping_add_signed(-1)`.
        let signed = |term: Term| term.as_constant().map_or(term, |number| Term::constant(ty.signed().wrap(number)));
        let is_long = ty.bytes() >= 4;
        let small = |term: Term| if is_long { signed(term) } else { term };
        match op {
            Op::Neg => self.times(&a, -1),
            Op::Not => self.add_scaled(&Term::constant(-1), -1, &a),
            Op::Add | Op::Sub => {
                let b = small(self.congruent(operands[1], side));
                self.add_scaled(&a, if op == Op::Add { 1 } else { -1 }, &b)
            }
            Op::Mul => {
                let b = small(self.congruent(operands[1], side));
                self.product(&a, &b)
            }
            Op::Pow => {
                let exponent = self.fixed(operands[1], side).filter(|exponent| *exponent <= 2)?;
                (0..exponent).try_fold(Term::constant(1), |power, _| self.product(&power, &a))
            }
            Op::Shl => {
                let count = self.fixed(operands[1], side)? & i128::from(ty.bits() - 1);
                self.times(&a, 1 << count)
            }
            Op::Rem | Op::RemEuclid if op == Op::RemEuclid || !ty.is_signed() => {
                let period = self.fixed(operands[1], side).filter(|period| *period > 0 && period.count_ones() == 1)?;
                self.remainder(&a, period)
            }
            Op::And => {
                let mask = self.fixed(operands[1], side).filter(|mask| *mask >= 0)?;
                self.masked(&a, mask)
            }
            _ => None,
        }
    }

    /// The number that a value is, if it is one number in this launch.
    fn fixed(&mut self, value: Value, side: Side) -> Option<i128> {
        let number = self.congruent(value, side).as_constant()?;
        Some(self.ranges.program.nest.ty(value).wrap(number))
    }

    /// The term for any operation on integers, from the exact values of its operands.
    fn operation(&mut self, op: Op, operands: &[Value], side: Side) -> Option<Term> {
        let (ty, a) = (self.ranges.program.nest.ty(operands[0]), self.exact(operands[0], side));
        let b = operands.get(1).map_or(Term::constant(0), |operand| self.exact(*operand, side));
        if let (Some(a), Some(b)) = (a.as_constant(), b.as_constant()) {
            let result = evaluator(op)?(ty, a, b)?;
            return (result.unsigned_abs() <= u64::MAX.into()).then(|| Term::constant(result));
        }
        let estimate = Interval::of_operation(op, ty, a.range, b.range).and_then(|range| range.within(ty));
        let third = operands.get(2).map(|operand| self.exact(*operand, side));
        self.linear(op, ty, [a, b], third).or_else(|| estimate.map(|range| self.unknown(range)))
    }

    /// The term for an operation that is linear, or linear in each of a few cases. `None` for any other.
    fn linear(&mut self, op: Op, ty: Type, [a, b]: [Term; 2], third: Option<Term>) -> Option<Term> {
        let divisor = b.as_constant().filter(|divisor| *divisor > 0);
        match op {
            Op::DivEuclid => self.quotient(&a, divisor?),
            Op::RemEuclid => self.remainder(&a, divisor?),
            Op::DivCeil => self.quotient(&self.plus(&a, divisor? - 1)?, divisor?),
            Op::Div | Op::Rem => {
                let raised = self.by_sign(&a, [self.plus(&a, divisor? - 1)?, a.clone()]);
                let quotient = self.quotient(&raised, divisor?)?;
                let rests = Interval { low: if a.range.low < 0 { 1 - divisor? } else { 0 }, high: divisor? - 1 };
                Some(if op == Op::Div { quotient } else { self.add_scaled(&a, -divisor?, &quotient)?.within(rests) })
            }
            Op::Shr => self.quotient(&a, 1 << (b.as_constant()? & i128::from(ty.bits() - 1))),
            Op::And | Op::Or | Op::Xor => self.bitwise(op, a, b),
            Op::Min => self.min(a, b),
            Op::Max => self.max(a, b),
            Op::Clamp => self.max(a, b).and_then(|raised| self.min(raised, third?)),
            Op::Abs | Op::UnsignedAbs | Op::AbsDiff => self.magnitude(self.add_scaled(&a, -1, &b)?),
            Op::SaturatingAdd | Op::SaturatingAddSigned | Op::SaturatingSub => {
                let whole = self.add_scaled(&a, if op == Op::SaturatingSub { -1 } else { 1 }, &b)?;
                let Interval { low, high } = Interval::of(ty);
                self.max(whole, Term::constant(low)).and_then(|raised| self.min(Term::constant(high), raised))
            }
            _ => None,
        }
    }

    /// A constraint that holds wherever the condition has this truth.
    pub(super) fn holds(&mut self, condition: Value, truth: bool, side: Side) -> Constraint {
        self.spelt_out(condition, truth, side)
            .unwrap_or_else(|| Constraint::equal(&self.exact(condition, side).sum, &Sum::constant(truth.into())))
    }

    /// Like `holds`, but in terms of the condition's operands. `None` if those tell nothing.
    fn spelt_out(&mut self, condition: Value, truth: bool, side: Side) -> Option<Constraint> {
        self.steps_left = self.steps_left.checked_sub(1).filter(|_| self.ranges.number(condition).is_none())?;
        let nest = &self.ranges.program.nest;
        Some(match nest.inst(condition) {
            Inst::Select([test, then, otherwise]) => {
                let case = |(branch, taken): (Value, bool)| {
                    Constraint::All(vec![self.holds(*test, taken, side), self.holds(branch, truth, side)])
                };
                Constraint::Any([(*then, true), (*otherwise, false)].map(case).into())
            }
            Inst::Op(_, operands) if nest.ty(operands[0]).is_float() => return None,
            Inst::Op(Op::Not, operands) => self.holds(operands[0], !truth, side),
            Inst::Op(op @ (Op::And | Op::Or), operands) => {
                let both = operands.iter().map(|operand| self.holds(*operand, truth, side)).collect();
                if (*op == Op::And) == truth { Constraint::All(both) } else { Constraint::Any(both) }
            }
            Inst::Op(Op::IsMultipleOf, operands) => {
                let (divisor, number) = (self.fixed(operands[1], side)?, self.exact(operands[0], side));
                let rest = if divisor == 0 { number } else { self.remainder(&number, divisor)? };
                if truth { Constraint::Zero(rest.sum) } else { Constraint::ordered(&Sum::default(), 1, &rest.sum) }
            }
            Inst::Op(op, operands) => {
                let (relation, left) = if *op == Op::Xor { Op::Ne } else { *op }.relation(truth)?;
                self.compare(relation, [operands[left], operands[1 - left]], side)
            }
            _ => return None,
        })
    }

    /// The constraint that one integer is `Lt`, `Le`, `Eq` or `Ne` another.
    pub(super) fn compare(&mut self, relation: Op, values: [Value; 2], side: Side) -> Constraint {
        let [a, b] = values.map(|value| self.exact(value, side));
        match relation {
            Op::Eq => Constraint::equal(&a.sum, &b.sum),
            Op::Ne if a.range.low >= b.range.high => Constraint::ordered(&b.sum, 1, &a.sum),
            Op::Ne if b.range.low >= a.range.high => Constraint::ordered(&a.sum, 1, &b.sum),
            Op::Ne => Constraint::unequal(&a.sum, &b.sum),
            _ => Constraint::ordered(&a.sum, (relation == Op::Lt).into(), &b.sum),
        }
    }
}
