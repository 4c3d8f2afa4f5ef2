//! Random nests and launches. Nothing keeps them in range or free of races.

use std::sync::Arc;

use fastrand::Rng;

use super::run::Launch;
use super::tree::*;
use crate::analysis::Program;
use crate::ir::{Fold, Op, Type};
use crate::source::{Expr, Pattern, Tree};

#[rustfmt::skip]
const BINARY: &[Op] = &[
    Op::Add, Op::Add, Op::Add, Op::Sub, Op::Sub, Op::Sub, Op::Mul, Op::Mul, Op::Div, Op::Rem, Op::Rem, Op::RemEuclid,
    Op::DivEuclid, Op::Xor, Op::And, Op::Or, Op::Shl, Op::Shr, Op::Min, Op::Max, Op::SaturatingAdd, Op::SaturatingSub,
    Op::AbsDiff,
];
const COMPARISONS: &[Op] = &[Op::Lt, Op::Le, Op::Gt, Op::Ge, Op::Eq, Op::Ne];
const HUGE: &[i128] =
    &[-1, -2, -3, 127, 128, 255, 256, 1 << 31, (1 << 32) - 2, 1 << 32, 1 << 62, (1 << 63) - 2, 1 << 63];

pub(super) struct Random {
    rng: Rng,
    rank: usize,
    /// The locals in scope, each a `usize`.
    locals: Vec<usize>,
    /// The locals that loops count with, outermost first.
    counters: Vec<usize>,
    labels: Vec<usize>,
    declared: usize,
    /// The indices of the last access. Accesses that resemble each other are the hard ones to tell apart.
    last_indices: Vec<Expr>,
}

impl Random {
    pub(super) fn new(seed: u64) -> Random {
        let mut rng = Rng::with_seed(seed);
        let (locals, counters, labels, last_indices) = Default::default();
        Random { rank: rng.usize(1..=2), rng, locals, counters, labels, declared: 0, last_indices }
    }

    pub(super) fn program(&mut self) -> Arc<Program> {
        let depth = self.pick(&[0, 0, 1, 1, 1, 2]);
        program(self.rank, self.counted_loop(depth))
    }

    pub(super) fn launch(&mut self, program: &Program) -> Launch {
        let mut extent = |most: usize| if self.one_in(5) { self.rng.usize(..12) } else { most };
        let ranks = [program.nest.arrays.first().map_or(1, |array| array.rank), 1];
        let shapes = ranks.map(|rank| (0..rank).map(|_| extent(300 / rank)).collect()).into();
        Launch { shapes, words: [(); SCALARS].map(|()| self.number(9) as u64), data: Vec::new() }
    }

    fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())]
    }

    fn one_in(&mut self, odds: usize) -> bool {
        self.rng.usize(..odds) == 0
    }

    fn number(&mut self, below: i128) -> i128 {
        match self.rng.usize(..24) {
            0 | 1 => self.pick(HUGE),
            2 => 0,
            3..8 => 1,
            _ => self.rng.i128(2..below),
        }
    }

    fn uniform(&mut self) -> Expr {
        if self.one_in(2) { scalar(self.rng.usize(..SCALARS)) } else { size(self.number(6)) }
    }

    fn leaf(&mut self) -> Expr {
        match self.rng.usize(..24) {
            _ if self.locals.is_empty() => self.uniform(),
            0 => element(DATA, vec![self.value(1)]),
            1 => method(DATA, "len", Vec::new()),
            2..9 => self.uniform(),
            _ => Expr::Local(self.pick(&self.locals.clone())),
        }
    }

    fn value(&mut self, depth: usize) -> Expr {
        let Some(below) = depth.checked_sub(1).filter(|_| !self.one_in(4)) else { return self.leaf() };
        let (value, ty) = (self.value(below), if self.one_in(4) { self.pick(&TYPES) } else { Type::U64 });
        let result = match self.rng.usize(..12) {
            0 => Expr::branch(self.condition(0), value, self.value(below)),
            1 => cast(value, self.pick(&TYPES)),
            2 => {
                let unary = self.pick(&[Op::Neg, Op::Not, Op::Abs, Op::UnsignedAbs, Op::Signum]);
                Expr::Op(unary, vec![cast(value, ty.signed())])
            }
            // The varying parts cancel, unless the cast loses something.
            3 => op(Op::Sub, cast(cast(op(Op::Add, value.clone(), self.uniform()), ty), Type::U64), value),
            4..8 => op(self.pick(BINARY), cast(value, ty), cast(self.uniform(), ty)),
            _ => op(self.pick(BINARY), cast(value, ty), cast(self.value(below), ty)),
        };
        cast(result, Type::U64)
    }

    fn condition(&mut self, depth: usize) -> Expr {
        let ty = if self.one_in(4) { self.pick(&TYPES) } else { Type::U64 };
        match self.rng.usize(..if depth == 0 { 1 } else { 8 }) {
            1 => Expr::branch(self.condition(0), self.condition(0), Expr::Truth(false)),
            2 => Expr::branch(self.condition(0), Expr::Truth(true), self.condition(0)),
            3 => op(self.pick(&[Op::And, Op::Or]), self.condition(0), Expr::Op(Op::Not, vec![self.condition(0)])),
            _ => op(self.pick(COMPARISONS), cast(self.value(depth + 1), ty), cast(self.value(depth), ty)),
        }
    }

    fn sequence(&mut self) -> Expr {
        let (start, end) = match self.rng.usize(..10) {
            0 => (self.value(1), self.value(2)),
            1 => (self.leaf(), size(9)),
            2 => (size(0), self.value(2)),
            3 | 4 => {
                let start = self.value(1);
                let end = op(Op::Add, start.clone(), self.uniform());
                (start, if self.one_in(2) { op(Op::Min, end, self.uniform()) } else { end })
            }
            _ => (size(self.rng.i128(0..2)), scalar(self.rng.usize(..SCALARS))),
        };
        let ty = if self.one_in(6) { self.pick(&TYPES) } else { Type::U64 };
        let mut sequence = range(cast(start, ty), cast(end, ty), self.one_in(5));
        while self.one_in(5) {
            sequence = match self.rng.usize(..6) {
                0 | 1 => method(sequence, "rev", Vec::new()),
                2 | 3 => method(sequence, "step_by", vec![self.uniform()]),
                4 => method(sequence, "skip", vec![self.uniform()]),
                _ => method(sequence, "take", vec![self.uniform()]),
            };
        }
        sequence
    }

    fn new_local(&mut self) -> usize {
        self.declared += 1;
        self.declared - 1
    }

    /// A random loop with `depth` more loops inside it.
    fn counted_loop(&mut self, depth: usize) -> Expr {
        let (sequence, outer) = (self.sequence(), (self.locals.clone(), self.counters.clone(), self.labels.clone()));
        let [item, counter] = [(); 2].map(|()| self.new_local());
        self.locals.push(counter);
        self.counters.push(counter);
        self.labels.push(counter);
        let mut body = vec![Expr::Let(name(counter), Some(cast(Expr::Local(item), Type::U64).into()))];
        while self.one_in(3) && self.declared < 30 {
            body.push(self.statement());
        }
        let last = match depth.checked_sub(1) {
            Some(depth) => self.counted_loop(depth),
            None if self.one_in(5) => self.record(),
            None => self.store(),
        };
        body.push(match self.rng.usize(..8) {
            0 | 1 => Expr::branch(self.condition(1), last, Expr::UNIT),
            2 if depth == 0 => Expr::branch(self.condition(0), last, self.store()),
            _ => last,
        });
        if self.one_in(8) {
            body.push(self.load());
        }
        body.push(Expr::UNIT);
        (self.locals, self.counters, self.labels) = outer;
        for_each(item, sequence, Expr::scope(counter, Expr::Block(body)))
    }

    fn statement(&mut self) -> Expr {
        match self.rng.usize(..12) {
            0..3 => {
                let (value, local) = (self.value(2), self.new_local());
                self.locals.push(local);
                Expr::Let(name(local), Some(value.into()))
            }
            3 | 4 => {
                let exit = Expr::Exit(self.pick(&self.labels.clone()), Expr::UNIT.into());
                Expr::branch(self.condition(1), exit, Expr::UNIT)
            }
            5 => Expr::Assert(self.condition(1).into(), site()),
            6 => assign(Expr::Local(self.pick(&self.locals.clone())), self.value(1)),
            7 => Expr::branch(self.condition(1), self.store(), self.load()),
            8 => {
                let slice = indexed(DATA, range(self.value(1), self.value(1), false));
                Expr::For(Pattern::Any, slice.into(), Expr::UNIT.into(), Vec::new(), site())
            }
            9 => self.store(),
            _ => self.load(),
        }
    }

    fn load(&mut self) -> Expr {
        if self.one_in(3) { element(DATA, vec![self.value(3)]) } else { self.cell() }
    }

    fn store(&mut self) -> Expr {
        let (value, cell) = (if self.one_in(3) { self.load() } else { size(1) }, self.cell());
        if self.one_in(12) { Expr::Atomic(cell.into(), Fold::Sum, value.into()) } else { assign(cell, value) }
    }

    /// Many accesses to the fields of one record, which a proof can take together. Some leave the record.
    fn record(&mut self) -> Expr {
        let (indices, axis, fields) = (self.indices(), self.rng.usize(..self.rank), self.rng.i128(2..7));
        let width = if self.one_in(3) { self.uniform() } else { size(fields) };
        let is_by_fields = self.one_in(3);
        let access = |_| {
            let (mut indices, beyond) = (indices.clone(), if self.one_in(10) { fields } else { 0 });
            let field = if self.one_in(12) { self.value(1) } else { size(self.rng.i128(0..fields) + beyond) };
            let [high, low] = match is_by_fields {
                true => [op(Op::Mul, field, op(Op::Add, width.clone(), size(4))), indices[axis].clone()],
                false => [op(Op::Mul, indices[axis].clone(), width.clone()), field],
            };
            indices[axis] = op(Op::Add, high, low);
            let cell = element(WRITTEN, indices);
            let access = if self.one_in(3) { cell } else { assign(cell, size(1)) };
            let access = Expr::Block(vec![access, Expr::UNIT]);
            if self.one_in(4) { Expr::branch(self.condition(0), access, Expr::UNIT) } else { access }
        };
        Expr::Block((0..fields + 2).map(access).collect())
    }

    fn cell(&mut self) -> Expr {
        let in_scope = |index: &Expr| {
            !index.contains(|part: &Expr| matches!(part, Expr::Local(local) if !<[_]>::contains(&self.locals, local)))
        };
        let mut indices = self.last_indices.clone();
        if indices.is_empty() || !indices.iter().all(in_scope) || self.one_in(4) {
            indices = self.indices();
        } else if self.one_in(2) {
            indices[0] = op(self.pick(&[Op::Add, Op::Sub, Op::Xor]), indices[0].clone(), self.uniform());
        } else if self.one_in(3) {
            indices.reverse();
        }
        self.last_indices = indices.clone();
        element(WRITTEN, indices)
    }

    /// Mostly a counter for each axis, or a sum of their multiples.
    fn indices(&mut self) -> Vec<Expr> {
        let mut parts: Vec<Expr> = self.counters.clone().into_iter().map(|counter| self.moved(counter)).collect();
        if parts.len() == 1 && self.one_in(3) {
            let divisor = self.uniform();
            parts = [Op::Div, Op::Rem].map(|part| op(part, parts[0].clone(), divisor.clone())).into();
        }
        self.rng.shuffle(&mut parts);
        while parts.len() > self.rank {
            let [high, low] = [(); 2].map(|()| parts.pop().expect("there are several"));
            let width = if self.one_in(2) { size(8) } else { self.uniform() };
            parts.push(if self.one_in(6) { low } else { op(Op::Add, op(Op::Mul, high, width), low) });
        }
        parts.resize_with(self.rank, || self.value(1));
        parts
    }

    fn moved(&mut self, counter: usize) -> Expr {
        let (counter, ty) = (Expr::Local(counter), self.pick(&TYPES));
        match self.rng.usize(..10) {
            0 => self.value(2),
            1 => op(self.pick(BINARY), counter, self.value(1)),
            2 => op(self.pick(&[Op::Rem, Op::Xor]), op(Op::Add, counter, self.uniform()), self.uniform()),
            3 => cast(op(self.pick(BINARY), cast(counter, ty), cast(self.uniform(), ty)), Type::U64),
            _ => counter,
        }
    }
}
