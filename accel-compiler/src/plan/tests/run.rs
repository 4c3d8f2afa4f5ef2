//! Runs a nest of integers in order, and lists what it does.

use std::collections::HashMap;

use super::tree::SCALARS;
use crate::ir::{ArrayId, For, Inst, Nest, Stmt, Value, Var, evaluator};

/// A longer run is cut short.
const MAX_STEPS: usize = 6000;

#[derive(Clone, Debug)]
pub(super) struct Launch {
    pub(super) shapes: Vec<Vec<usize>>,
    pub(super) words: [u64; SCALARS],
    /// The first elements of the array that is only read.
    pub(super) data: Vec<i128>,
}

impl Launch {
    /// What any array holds at a first index.
    pub(super) fn contents(&self, index: usize) -> i128 {
        self.data.get(index).copied().unwrap_or(index as i128 * 5 % 7)
    }
}

pub(super) struct Touch {
    pub(super) site: Value,
    pub(super) array: ArrayId,
    pub(super) cell: Vec<usize>,
    /// The variables of the parallel loops around the access.
    pub(super) iteration: Vec<i128>,
}

#[derive(Default)]
pub(super) struct Trace {
    pub(super) touches: Vec<Touch>,
    /// Each value, every time that it was computed.
    pub(super) results: Vec<(Value, i128)>,
    pub(super) failures: Vec<Value>,
    /// The variable, the start and the count of each run of a loop.
    pub(super) loops: Vec<(Value, i128, i128)>,
    pub(super) is_complete: bool,
}

enum Jump {
    Break(Value),
    Fail,
    Exhausted,
}

struct Machine<'a> {
    nest: &'a Nest,
    launch: &'a Launch,
    scalars: &'a [u64],
    levels: &'a [Value],
    iteration: Vec<i128>,
    values: Vec<i128>,
    vars: HashMap<Var, i128>,
    trace: Trace,
}

/// Runs a nest. A failure ends one iteration of the innermost of `levels` around it.
pub(super) fn run(nest: &Nest, launch: &Launch, scalars: &[u64], levels: &[Value]) -> Trace {
    let (iteration, vars, trace) = Default::default();
    let mut machine =
        Machine { nest, launch, scalars, levels, iteration, values: vec![0; nest.insts.len()], vars, trace };
    machine.trace.is_complete = !matches!(machine.body(&nest.body), Err(Jump::Exhausted));
    machine.trace
}

impl Machine<'_> {
    fn body(&mut self, body: &[Stmt]) -> Result<(), Jump> {
        body.iter().try_for_each(|stmt| match stmt {
            Stmt::Inst(value) => match self.inst(*value) {
                Some(result) => self.define(*value, result),
                None => {
                    self.trace.failures.push(*value);
                    Err(Jump::Fail)
                }
            },
            Stmt::If(condition, then, otherwise) => {
                self.body(if self.values[condition.0] != 0 { then } else { otherwise })
            }
            Stmt::For(range) => self.counted_loop(range),
            Stmt::Repeat(body) => loop {
                self.body(body)?;
            },
            Stmt::Block(label, body) => match self.body(body) {
                Err(Jump::Break(target)) if target == *label => Ok(()),
                other => other,
            },
            Stmt::Break(target) => Err(Jump::Break(*target)),
        })
    }

    fn define(&mut self, value: Value, result: i128) -> Result<(), Jump> {
        self.values[value.0] = self.nest.ty(value).wrap(result);
        self.trace.results.push((value, self.values[value.0]));
        if self.trace.results.len() < MAX_STEPS { Ok(()) } else { Err(Jump::Exhausted) }
    }

    fn counted_loop(&mut self, For { index, start, end, inclusive, body, .. }: &For) -> Result<(), Jump> {
        let (start, end) = (self.values[start.0], self.values[end.0] + i128::from(*inclusive));
        self.trace.loops.push((*index, start, (end - start).max(0)));
        let (is_level, outer) = (self.levels.contains(index), self.iteration.len());
        (start..end).try_for_each(|number| {
            self.iteration.extend(is_level.then_some(number));
            let outcome = self.define(*index, number).and_then(|()| self.body(body));
            self.iteration.truncate(outer);
            if is_level && matches!(outcome, Err(Jump::Fail)) { Ok(()) } else { outcome }
        })
    }

    /// The result of an instruction, or `None` if it fails.
    fn inst(&mut self, site: Value) -> Option<i128> {
        let of = |operand: &Value| self.values[operand.0];
        match self.nest.inst(site) {
            Inst::Constant(bits) => Some((*bits).into()),
            Inst::Scalar(scalar) => Some(self.scalars[scalar.0].into()),
            Inst::Op(op, operands) => {
                let evaluate = evaluator(*op).expect("only such operations are drawn");
                evaluate(self.nest.ty(operands[0]), of(&operands[0]), operands.get(1).map_or(0, of))
            }
            Inst::Cast(from) => Some(of(from)),
            Inst::Select([condition, then, otherwise]) => Some(of(if of(condition) != 0 { then } else { otherwise })),
            Inst::Read(var) => Some(self.vars[var]),
            Inst::Assign(var, new) => Some(*self.vars.entry(*var).insert_entry(of(new)).get()),
            Inst::Require(condition, _) | Inst::Assume(condition) => (of(condition) != 0).then_some(1),
            Inst::Load(array, indices) | Inst::Store(array, indices, ..) => {
                let cell: Vec<usize> = indices.iter().map(|index| of(index) as usize).collect();
                cell.iter().zip(&self.launch.shapes[array.0]).all(|(index, extent)| index < extent).then_some(())?;
                let contents = self.launch.contents(cell[0]);
                self.trace.touches.push(Touch { site, array: *array, cell, iteration: self.iteration.clone() });
                Some(contents)
            }
            inst => unreachable!("{inst:?} is not drawn"),
        }
    }
}
