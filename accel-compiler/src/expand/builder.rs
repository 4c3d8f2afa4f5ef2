//! Appends instructions to a nest. It computes what is constant, and reuses what is already computed.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use super::{Outcome, unsupported};
use crate::ir::{ArrayId, Inst, Nest, Op, Position, Scalar, ScalarId, Stmt, Type, Value, Var, evaluator, instructions};
use crate::source::Site;

/// A branch costs about as much as this many instructions.
const MAX_SLIGHT_SLOTS: u32 = 6;
/// The most instructions that are computed again after a branch.
const MAX_REPEATED: usize = 32;

#[derive(Default)]
pub(super) struct NestBuilder {
    pub(super) nest: Nest,
    /// The pure instructions that have run whenever this point is reached.
    available: HashMap<(Inst, Type), Value>,
    /// The values of the available instructions, oldest first.
    order: Vec<Value>,
    /// For each value, whether the branch or the loop that defines it has ended.
    is_closed: Vec<bool>,
    vars: usize,
    /// The reads of running totals that may be available.
    totals: Vec<Value>,
    /// The line of the statement that is being expanded.
    pub(super) line: usize,
    /// Where a failure at this point is reported. Unlike `line`, it follows a call into its routine.
    pub(super) position: Position,
}

impl NestBuilder {
    pub(super) fn ty(&self, value: Value) -> Type {
        self.nest.ty(value)
    }

    pub(super) fn known(&self, value: Value) -> Option<i128> {
        self.nest.constant(value)
    }

    pub(super) fn push(&mut self, stmt: Stmt) {
        self.nest.body.push(stmt);
    }

    /// Numbers an instruction that a statement of its own defines.
    pub(super) fn define(&mut self, inst: Inst, ty: Type) -> Value {
        self.nest.notes.lines.insert(Value(self.nest.insts.len()), self.line);
        self.nest.insts.push((inst, ty));
        self.is_closed.push(false);
        Value(self.nest.insts.len() - 1)
    }

    pub(super) fn effect(&mut self, inst: Inst, ty: Type) -> Value {
        if let Inst::Assign(var, _) = inst {
            self.available.remove(&(Inst::Read(var), ty));
        } else if let Inst::Reduce(..) = inst {
            self.forget_totals();
        }
        let value = self.define(inst, ty);
        self.push(Stmt::Inst(value));
        value
    }

    /// Reads a variable. Reads of a float are shared until it is set, and so is what is computed from them.
    pub(super) fn read(&mut self, var: Var, ty: Type) -> Value {
        if ty.is_float() { self.pure(Inst::Read(var), ty) } else { self.effect(Inst::Read(var), ty) }
    }

    /// Reads of a running total are shared until anything is reduced, so that `end..end + n` has the length `n`.
    pub(super) fn running_total(&mut self, accumulator: usize, first: Value) -> Value {
        let read = self.pure(Inst::Running(accumulator, first), self.ty(first));
        self.totals.push(read);
        read
    }

    fn forget_totals(&mut self) {
        self.totals.drain(..).for_each(|read| _ = self.available.remove(&self.nest.insts[read.0]));
    }

    /// Starts the body of a loop, which may have set any variable since it was read.
    pub(super) fn forget_reads(&mut self) {
        self.forget_totals();
        for var in 0..self.vars {
            [Type::F32, Type::F64].into_iter().for_each(|ty| _ = self.available.remove(&(Inst::Read(Var(var)), ty)));
        }
    }

    /// Appends an `if`. One that only tests a few floats, as in `while n < limit && x * x < 4.0`, runs both its sides,
    /// so that what follows can share their work.
    pub(super) fn branch(&mut self, condition: Value, then: Vec<Stmt>, otherwise: Vec<Stmt>) {
        let slots = |stmt: &Stmt| match *stmt {
            Stmt::Inst(value) => match self.nest.inst(value) {
                Inst::Op(op, operands) => self.ty(operands[0]).is_float().then(|| op.slots()),
                inst => matches!(inst, Inst::Constant(_) | Inst::Scalar(_) | Inst::Read(_)).then_some(0),
            },
            _ => None,
        };
        let is_slight =
            then.iter().chain(&otherwise).map(slots).sum::<Option<u32>>().is_some_and(|sum| sum <= MAX_SLIGHT_SLOTS);
        let values = if is_slight { [&then, &otherwise].map(|body| instructions(body)).concat() } else { Vec::new() };
        if !values.iter().any(|value| matches!(self.nest.inst(*value), Inst::Read(_)) && self.ty(*value).is_float()) {
            return self.push(Stmt::If(condition, then, otherwise));
        }
        for value in values {
            self.push(Stmt::Inst(value));
            self.is_closed[value.0] = false;
            if let Entry::Vacant(entry) = self.available.entry(self.nest.insts[value.0].clone()) {
                self.order.push(*entry.insert(value));
            }
        }
    }

    /// Appends an instruction, or reuses its earlier value. Repeating it must yield the same and change nothing.
    pub(super) fn pure(&mut self, inst: Inst, ty: Type) -> Value {
        let key = (inst, ty);
        self.available.get(&key).copied().unwrap_or_else(|| {
            let value = self.effect(key.0.clone(), ty);
            self.available.insert(key, value);
            self.order.push(value);
            value
        })
    }

    /// Starts a branch or the body of a loop. The result goes to [`close`](Self::close).
    pub(super) fn open(&mut self) -> (Vec<Stmt>, [usize; 2]) {
        (std::mem::take(&mut self.nest.body), [self.order.len(), self.is_closed.len()])
    }

    pub(super) fn close(&mut self, (outer, [available, first]): (Vec<Stmt>, [usize; 2])) -> Vec<Stmt> {
        for value in self.order.drain(available..) {
            self.available.remove(&self.nest.insts[value.0]);
        }
        self.is_closed[first..].fill(true);
        std::mem::replace(&mut self.nest.body, outer)
    }

    /// Brings the values of a branch back into scope, as they stay usable if its other side diverges.
    pub(super) fn reopen(&mut self, body: &[Stmt]) {
        for stmt in body {
            if let Stmt::Inst(value) = stmt {
                self.is_closed[value.0] = false;
            }
        }
    }

    /// Carries a value out of the branch that computed it. It must be used only if `condition` has this truth.
    ///
    /// What cannot fail is computed again, as the analyses follow that better than a choice.
    pub(super) fn beyond_branch(&mut self, value: Value, condition: Value, truth: bool) -> Value {
        if let Some(repeated) = self.in_scope(value) {
            return repeated;
        }
        let zero = self.pure(Inst::Constant(0), self.ty(value));
        let [then, otherwise] = if truth { [value, zero] } else { [zero, value] };
        self.pure(Inst::Select([condition, then, otherwise]), self.ty(value))
    }

    pub(super) fn is_in_scope(&self, value: Value) -> bool {
        !self.is_closed[value.0]
    }

    /// The value itself, or the same computed again if its branch has ended and that cannot fail.
    pub(super) fn in_scope(&mut self, value: Value) -> Option<Value> {
        self.repeated(value, &mut { MAX_REPEATED })
    }

    fn repeated(&mut self, value: Value, allowance: &mut usize) -> Option<Value> {
        if self.is_in_scope(value) {
            return Some(value);
        }
        *allowance = allowance.checked_sub(1)?;
        let (mut inst, ty) = self.nest.insts[value.0].clone();
        if !inst.is_pure() || self.nest.divides(value) || ty.is_float() && matches!(inst, Inst::Op(..)) {
            return None;
        }
        for operand in inst.operands_mut() {
            *operand = self.repeated(*operand, allowance)?;
        }
        Some(self.pure(inst, ty))
    }

    pub(super) fn new_var(&mut self) -> Var {
        self.vars += 1;
        Var(self.vars - 1)
    }

    pub(super) fn scalar(&mut self, scalar: Scalar, ty: Type) -> Value {
        let id = ScalarId(crate::intern(&mut self.nest.scalars, scalar));
        self.pure(Inst::Scalar(id), ty)
    }

    pub(super) fn integer(&mut self, ty: Type, value: i128) -> Value {
        self.pure(Inst::Constant(ty.wrap(value) as u64), ty)
    }

    pub(super) fn float(&mut self, ty: Type, value: f64) -> Value {
        self.pure(Inst::Constant(ty.float_bits(value)), ty)
    }

    pub(super) fn size(&mut self, size: usize) -> Value {
        self.integer(Type::USIZE, size as i128)
    }

    pub(super) fn truth(&mut self, truth: bool) -> Value {
        self.integer(Type::Bool, truth.into())
    }

    pub(super) fn op(&mut self, op: Op, operands: &[Value]) -> Outcome<Value> {
        let types: Vec<Type> = operands.iter().map(|operand| self.ty(*operand)).collect();
        let Some(ty) = op.result_type(&types) else {
            return unsupported(format!("`{}` is not a built-in method of `{}`", op.name(), types[0]));
        };
        if let Some(result) = self.computed_by_host(op, operands, ty) {
            return Ok(result);
        }
        if let Some(factor) = self.exact_inverse(op, operands, ty) {
            return self.op(Op::Mul, &[operands[0], factor]);
        }
        // `enumerate` counts from 0, and the analysis should see the loop's own variable.
        if let (Op::Add, &[zero, other]) = (op, operands)
            && ty.is_integer()
            && self.known(zero) == Some(0)
        {
            return Ok(other);
        }
        let known =
            || evaluator(op)?(types[0], self.known(operands[0])?, operands.get(1).map_or(Some(0), |b| self.known(*b))?);
        Ok(match known() {
            Some(result) => self.integer(ty, result),
            None => {
                let value = self.pure(Inst::Op(op, operands.to_vec()), ty);
                if self.nest.divides(value) {
                    self.locate(value, 0);
                }
                value
            }
        })
    }

    /// `first + step * count`, of integers.
    pub(super) fn stepped(&mut self, first: Value, step: Value, count: Value) -> Outcome<Value> {
        let moved = self.times(count, step)?;
        if self.known(moved) == Some(0) { Ok(first) } else { self.op(Op::Add, &[first, moved]) }
    }

    /// A product of integers, with no instruction if one is 1.
    pub(super) fn times(&mut self, a: Value, b: Value) -> Outcome<Value> {
        match (self.known(a), self.known(b)) {
            (Some(0), _) | (_, Some(1)) => Ok(a),
            (Some(1), _) => Ok(b),
            _ => self.op(Op::Mul, &[a, b]),
        }
    }

    /// Applies `op` to `first` and a constant of the same type.
    pub(super) fn op_by(&mut self, op: Op, first: Value, second: i128) -> Outcome<Value> {
        let second = self.integer(self.ty(first), second);
        self.op(op, &[first, second])
    }

    pub(super) fn cast(&mut self, value: Value, ty: Type) -> Value {
        match self.known(value) {
            _ if self.ty(value) == ty => value,
            Some(known) if ty.is_integer() => self.integer(ty, known),
            _ => self.pure(Inst::Cast(value), ty),
        }
    }

    pub(super) fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Outcome<Value> {
        let ty = self.ty(then);
        Ok(match (self.known(condition), self.known(then), self.known(otherwise)) {
            _ if ty != self.ty(otherwise) => return unsupported("two branches have different types"),
            (Some(0), ..) => otherwise,
            (Some(_), ..) => then,
            _ if then == otherwise => then,
            (_, Some(a), Some(b)) if a == b => self.integer(ty, a),
            _ => self.pure(Inst::Select([condition, then, otherwise]), ty),
        })
    }

    /// `And` or `Or` of two `bool`s.
    pub(super) fn logic(&mut self, op: Op, a: Value, b: Value) -> Outcome<Value> {
        let neutral = Some(i128::from(op == Op::And));
        match (self.known(a), self.known(b)) {
            (Some(_), _) => Ok(if self.known(a) == neutral { b } else { a }),
            (_, Some(_)) => Ok(if self.known(b) == neutral { a } else { b }),
            _ => self.op(op, &[a, b]),
        }
    }

    pub(super) fn load(&mut self, array: ArrayId, indices: Vec<Value>, origin: &Site) -> Value {
        let (inst, ty) = (Inst::Load(array, indices), self.nest.element(array));
        let value = if self.nest.writes(array) { self.effect(inst, ty) } else { self.pure(inst, ty) };
        self.blame(value, origin)
    }

    /// Appends a check of `condition`, and returns it. Gives `None` if that is known to hold or is checked already.
    pub(super) fn require(&mut self, condition: Value, details: &[Value], origin: &Site) -> Option<Value> {
        let next = Value(self.nest.insts.len());
        if self.known(condition) == Some(1) {
            return None;
        }
        let value = self.pure(Inst::Require(condition, details.to_vec()), Type::Bool);
        (value == next).then(|| self.blame(value, origin))
    }

    /// Requires an index to be `Lt` or `Le` a length.
    pub(super) fn bound(&mut self, index: Value, comparison: Op, length: Value, origin: &Site) -> Outcome<()> {
        let inside = self.op(comparison, &[index, length])?;
        self.require(inside, &[index, length], origin);
        Ok(())
    }

    pub(super) fn assume(&mut self, left: Value, comparison: Op, right: Value) -> Outcome<()> {
        let condition = self.op(comparison, &[left, right])?;
        if self.known(condition).is_none() {
            self.pure(Inst::Assume(condition), Type::Bool);
        }
        Ok(())
    }

    pub(super) fn blame(&mut self, value: Value, origin: &Site) -> Value {
        self.nest.origins.entry(value).or_insert_with(|| origin.clone());
        self.locate(value, origin.line);
        value
    }

    /// Notes where an instruction that may fail was first written. A `line` of 0 stands for that of its statement.
    fn locate(&mut self, value: Value, line: usize) {
        let line = if line > 0 { line } else { self.position.line };
        self.nest.notes.reports.positions.entry(value).or_insert_with(|| Position { line, ..self.position.clone() });
    }
}
