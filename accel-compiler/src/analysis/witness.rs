//! Runs a sample of a nest's iterations on its integers alone, to see two iterations touch one element.
//!
//! The run leaves out all that depends on a value which it does not know. So each meeting that it sees does happen.

use std::collections::HashMap;

use super::{Access, Program};
use crate::ir::{For, Inst, Op, Stmt, Value, Var, evaluator, furthest_exit};

/// About how many iterations of the innermost loops a sample has at most.
const MAX_ITERATIONS: f64 = 4096.0;
const MAX_STEPS: usize = 400_000;
/// A loop that is too long for the sample runs only its first iterations, and this many of its last.
const LAST_ITERATIONS: i128 = 2;
/// No array is longer, so the plain program panics at a larger index.
const MAX_INDEX: i128 = 1 << 48;

/// For each access and each element that it touched, the first and the last outermost iteration that did so.
pub(crate) struct Witness(HashMap<Value, HashMap<Vec<i128>, [i128; 2]>>);

impl Witness {
    /// Runs the sample. With no `scalars`, it sees only what constants determine.
    pub(crate) fn new(program: &Program, scalars: Option<&[u64]>) -> Witness {
        let depth = program.summary.contexts.iter().map(|context| context.loops.len()).fold(1, usize::max);
        let mut runner = Runner {
            program,
            scalars,
            sample: (MAX_ITERATIONS.powf(1.0 / depth as f64).round() as i128).max(2 * LAST_ITERATIONS),
            steps_left: MAX_STEPS,
            values: vec![None; program.nest.insts.len()],
            vars: HashMap::new(),
            witness: Witness(HashMap::new()),
        };
        _ = runner.body(&program.nest.body);
        runner.witness
    }

    /// Whether the two accesses have touched one element in different iterations.
    pub(crate) fn saw_meeting(&self, pair: [&Access; 2]) -> bool {
        let [Some(first), Some(second)] = pair.map(|access| self.0.get(&access.site)) else { return false };
        first.iter().any(|(cell, own)| second.get(cell).is_some_and(|other| own != other || own[0] != own[1]))
    }
}

enum Jump {
    Break(Value),
    /// The runner has no steps left, or the program panics.
    End,
}

struct Runner<'a> {
    program: &'a Program,
    scalars: Option<&'a [u64]>,
    /// The most iterations that the sample takes of one loop.
    sample: i128,
    steps_left: usize,
    values: Vec<Option<i128>>,
    vars: HashMap<Var, Option<i128>>,
    witness: Witness,
}

impl Runner<'_> {
    fn body(&mut self, body: &[Stmt]) -> Result<(), Jump> {
        self.steps_left = self.steps_left.checked_sub(body.len() + 1).ok_or(Jump::End)?;
        body.iter().try_for_each(|stmt| match stmt {
            Stmt::Inst(value) => self.inst(*value),
            Stmt::If(condition, then, otherwise) => match self.values[condition.0] {
                Some(truth) => self.body(if truth != 0 { then } else { otherwise }),
                None => self.skip(std::slice::from_ref(stmt)),
            },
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

    /// Passes over statements that may or may not run, and over all that they may jump past.
    fn skip(&mut self, body: &[Stmt]) -> Result<(), Jump> {
        self.vars.clear();
        furthest_exit(body).map_or(Ok(()), |label| Err(Jump::Break(label)))
    }

    fn counted_loop(&mut self, For { index, start, end, inclusive, body, .. }: &For) -> Result<(), Jump> {
        let (Some(mut next), Some(end)) = (self.values[start.0], self.values[end.0]) else { return self.skip(body) };
        let (end, gap) = (end + i128::from(*inclusive), next + self.sample - LAST_ITERATIONS);
        while next < end {
            if next == gap && end - gap > LAST_ITERATIONS {
                self.skip(body)?;
                next = end - LAST_ITERATIONS;
            }
            self.values[index.0] = Some(next);
            self.body(body)?;
            next += 1;
        }
        Ok(())
    }

    fn inst(&mut self, site: Value) -> Result<(), Jump> {
        let nest = &self.program.nest;
        match nest.inst(site) {
            Inst::Assign(var, new) => _ = self.vars.insert(*var, self.values[new.0]),
            // A trial's extents are made up, so only an assertion counts.
            Inst::Require(condition, details) if details.is_empty() && self.values[condition.0] == Some(0) => {
                return Err(Jump::End);
            }
            inst if let Some((array, indices)) = inst.access()
                && nest.writes(array) =>
            {
                let cell = indices.iter().map(|index| self.values[index.0].filter(|index| *index < MAX_INDEX));
                if let (Some(cell), Some(now)) = (cell.collect(), self.values[self.program.levels[0].0]) {
                    self.witness.0.entry(site).or_default().entry(cell).or_insert([now; 2])[1] = now;
                }
            }
            _ if nest.ty(site).is_float() => {}
            _ => self.values[site.0] = self.computed(site).map(|number| nest.ty(site).wrap(number)),
        }
        Ok(())
    }

    fn computed(&self, value: Value) -> Option<i128> {
        let (nest, of) = (&self.program.nest, |operand: &Value| self.values[operand.0]);
        match nest.inst(value) {
            Inst::Constant(bits) => Some((*bits).into()),
            Inst::Scalar(scalar) => Some(self.scalars?[scalar.0].into()),
            Inst::Cast(from) => of(from),
            Inst::Select([condition, then, otherwise]) => of(if of(condition)? != 0 { then } else { otherwise }),
            Inst::Read(var) => *self.vars.get(var)?,
            Inst::Op(op, operands) => {
                let ty = nest.ty(operands[0]);
                let result = evaluator(*op)?(ty, of(&operands[0])?, operands.get(1).map_or(Some(0), of)?)?;
                // A narrow type may be a wrong guess, in which case the true one does not wrap.
                (ty.bytes() == 8 || *op == Op::Not || nest.ty(value).range().contains(&result)).then_some(result)
            }
            _ => None,
        }
    }
}
