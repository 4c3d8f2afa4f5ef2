//! Checks what the analyses and the schedules may assume of a nest:
//!
//! - Each value is defined by exactly one statement, and its operands have lower numbers.
//! - A value from inside a loop or a block is never used after it. One from inside a branch is used after it only by
//!   a `Select`, or where the other branch never ends.
//! - Each instruction has the types that it takes, and each variable has one type.
//! - An access has an index for each axis, and one more if a cell has several parts. Only a written array is stored to.
//! - Each access and each `Require` has an origin, and each `Print` a message.
//! - A `Break` is inside its block, and the nest ends in a loop.

use std::collections::HashMap;

use super::{ArrayId, For, Inst, Nest, Stmt, Type, Value, Var};

#[derive(Clone, Copy, PartialEq)]
enum State {
    Unborn,
    InScope,
    /// The value's branch has ended, and the other one may have run in its place. Only a `Select` may use it.
    Selectable,
    OutOfScope,
}

struct Verifier<'a> {
    nest: &'a Nest,
    /// The state of each value.
    states: Vec<State>,
    /// The values that are in scope or selectable, oldest first.
    live: Vec<Value>,
    /// The blocks around this point, each with whether a `Break` leaves it.
    blocks: Vec<(Value, bool)>,
    vars: HashMap<Var, Type>,
}

impl Nest {
    /// Describes the first invariant that is broken.
    pub(crate) fn verify(&self) -> Result<(), String> {
        let (states, (live, blocks, vars)) = (vec![State::Unborn; self.insts.len()], Default::default());
        let mut verifier = Verifier { nest: self, states, live, blocks, vars };
        verifier.body(&self.body)?;
        match verifier.states.iter().position(|state| *state == State::Unborn) {
            Some(value) => Err(format!("no statement defines {}", Value(value))),
            None if !matches!(self.body.last(), Some(Stmt::For(_))) => Err("it does not end in a loop".to_owned()),
            None if !self.speculative.is_sorted() => Err("its speculative values are out of order".to_owned()),
            None => Ok(()),
        }
    }
}

impl Verifier<'_> {
    /// Says whether the end of `body` can be reached.
    fn body(&mut self, body: &[Stmt]) -> Result<bool, String> {
        body.iter().try_fold(true, |ends, stmt| Ok(self.stmt(stmt)? && ends))
    }

    /// Verifies `body`, whose values then go out of scope. Says whether its end can be reached, and gives those values,
    /// each with its last state.
    fn scoped(&mut self, body: &[Stmt]) -> Result<(bool, Vec<(Value, State)>), String> {
        let outer = self.live.len();
        let ends = self.body(body)?;
        let close = |value: Value| (value, std::mem::replace(&mut self.states[value.0], State::OutOfScope));
        Ok((ends, self.live.drain(outer..).map(close).collect()))
    }

    fn stmt(&mut self, stmt: &Stmt) -> Result<bool, String> {
        let nest = self.nest;
        let is_select = matches!(stmt, Stmt::Inst(value) if matches!(nest.inst(*value), Inst::Select(_)));
        let is_usable = |state: &State| *state == State::InScope || *state == State::Selectable && is_select;
        if let Some(used) = nest.operands_of(stmt).iter().find(|used| !self.states.get(used.0).is_some_and(is_usable)) {
            return Err(format!("{used} is used where it is not in scope"));
        }
        match stmt {
            Stmt::Inst(value) => {
                if !self.is_well_formed(*value) {
                    return Err(format!("`{}` is ill-formed", nest.instruction(*value)));
                }
                self.define(*value)?;
                Ok(!matches!(nest.inst(*value), Inst::Require(condition, _) if nest.constant(*condition) == Some(0)))
            }
            Stmt::If(condition, ..) if nest.ty(*condition) != Type::Bool => Err(format!("{condition} is no `bool`")),
            Stmt::If(_, then, otherwise) => {
                let [(then_ends, then), (otherwise_ends, otherwise)] = [self.scoped(then)?, self.scoped(otherwise)?];
                for (values, other_ends) in [(then, otherwise_ends), (otherwise, then_ends)] {
                    for (value, state) in values {
                        self.states[value.0] = if other_ends { State::Selectable } else { state };
                        self.live.push(value);
                    }
                }
                Ok(then_ends || otherwise_ends)
            }
            Stmt::For(For { index, start, end, body, .. }) => {
                let fits = |bound: &Value| bound < index && nest.ty(*bound) == nest.ty(*index);
                if *nest.inst(*index) != Inst::Index || !nest.ty(*index).is_integer() || !fits(start) || !fits(end) {
                    return Err(format!("the header of the loop over {index} is ill-formed"));
                }
                self.define(*index)?;
                self.scoped(body)?;
                self.live.pop();
                self.states[index.0] = State::OutOfScope;
                Ok(true)
            }
            Stmt::Repeat(body) => self.scoped(body).map(|_| false),
            Stmt::Block(label, _) if *nest.inst(*label) != Inst::Label => Err(format!("{label} is no label")),
            Stmt::Block(label, body) => {
                self.define(*label)?;
                self.blocks.push((*label, false));
                let (ends, _) = self.scoped(body)?;
                Ok(self.blocks.pop().is_some_and(|(_, is_left)| is_left) || ends)
            }
            Stmt::Break(target) => {
                let block = self.blocks.iter_mut().rfind(|(label, _)| label == target);
                block.ok_or_else(|| format!("a break is outside {target}"))?.1 = true;
                Ok(false)
            }
        }
    }

    fn define(&mut self, value: Value) -> Result<(), String> {
        if std::mem::replace(&mut self.states[value.0], State::InScope) != State::Unborn {
            return Err(format!("{value} is defined twice"));
        }
        self.live.push(value);
        Ok(())
    }

    fn is_well_formed(&mut self, value: Value) -> bool {
        let (nest, (inst, ty)) = (self.nest, &self.nest.insts[value.0]);
        let types = |values: &[Value]| values.iter().map(|value| nest.ty(*value)).collect::<Vec<_>>();
        let is_access = |array: &ArrayId, indices: &[Value]| {
            nest.origins.contains_key(&value)
                && nest.arrays.get(array.0).is_some_and(|array| {
                    array.element == *ty
                        && types(indices) == vec![Type::USIZE; array.rank + usize::from(array.parts > 1)]
                })
        };
        let is_in_scratch = |scratch: Value, position: Value| {
            matches!(nest.inst(scratch), Inst::Scratch(own, _) if own == ty) && nest.ty(position) == Type::USIZE
        };
        let mut holds = |var: &Var| *self.vars.entry(*var).or_insert(*ty) == *ty;
        inst.operands().iter().all(|operand| *operand < value)
            && match inst {
                Inst::Constant(_) | Inst::Unknown | Inst::Cast(_) => true,
                Inst::Scalar(scalar) => scalar.0 < nest.scalars.len(),
                Inst::Index | Inst::Label => false,
                Inst::Op(op, operands) => op.result_type(&types(operands)) == Some(*ty),
                Inst::Select(operands) => types(operands) == [Type::Bool, *ty, *ty],
                Inst::Read(var) => holds(var),
                Inst::Assign(var, new) => holds(var) && nest.ty(*new) == *ty,
                Inst::Load(array, indices) => is_access(array, indices),
                Inst::Store(array, indices, new, _) => {
                    is_access(array, indices) && nest.writes(*array) && nest.ty(*new) == *ty
                }
                Inst::Scratch(_, length) => types(&[value, *length]) == [Type::U64, Type::USIZE],
                Inst::Peek([scratch, position]) => is_in_scratch(*scratch, *position),
                Inst::Poke([scratch, position, new]) => is_in_scratch(*scratch, *position) && nest.ty(*new) == *ty,
                Inst::Reduce(accumulator, term) | Inst::Running(accumulator, term) => {
                    nest.ty(*term) == *ty && nest.accumulators.get(*accumulator).is_some_and(|(_, own)| own == ty)
                }
                Inst::Require(condition, _) => nest.ty(*condition) == Type::Bool && nest.origins.contains_key(&value),
                Inst::Assume(condition) => nest.ty(*condition) == Type::Bool,
                Inst::Print(..) => nest.notes.reports.messages.contains_key(&value),
            }
    }
}
