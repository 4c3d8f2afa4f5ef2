//! The schedule that serves any nest: each thread runs one iteration, statement by statement.
//!
//! The schedules for inner loops use a [`Thread`] too, for each part of an iteration that they give a thread.

mod accesses;
mod attempt;
mod escapes;
mod loops;
mod reports;
mod unrolling;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

pub(super) use accesses::neighbouring_loads;
use accesses::{AlignedIndex, Vectors};
pub(super) use attempt::Attempt;
use reports::Counters;
pub(super) use unrolling::{Unrolling, fixed_loops, has_long_loops, slots, unrolled_loops};

use super::arguments::Argument;
use super::log::Reporting;
use super::private::Copies;
use super::selection::Offers;
use super::work::Work;
use super::{Kernel, scratch, space};
use crate::analysis::Counting;
use crate::ir::Type::{self, I64, U64};
use crate::ir::{For, Inst, Nest, Op, Stmt, Value, Var, instructions};
use crate::kernel_ir::{Bits, Comparison, Condition, Exit, Term, Variable};

pub(super) fn arguments(nest: &Nest) -> impl Iterator<Item = Argument> {
    nest.arrays
        .iter()
        .enumerate()
        .flat_map(|(id, array)| {
            let axes = (0..array.rank).flat_map(move |axis| [Argument::Stride(id, axis), Argument::Extent(id, axis)]);
            axes.chain([Argument::Address(id)])
        })
        .chain(scratch::arguments(nest))
}

/// Writes the code of a thread's iteration. Atomic updates go to the block's `copies` of the arrays that have some.
pub(super) fn emit<'a>(work: &Work<'a>, copies: &[Copies<'a>]) {
    let mut thread = Thread { copies: copies.to_vec(), ..Thread::at(*work, space::offsets(work)) };
    let Kernel { program, variant, .. } = work.kernel;
    let replayed = (variant.reporting == Reporting::Replay).then(|| program.replayed(&variant.checks)).flatten();
    thread.body(replayed.as_ref().unwrap_or(&program.nest.body));
}

/// Writes the code of one iteration, or of a part of one.
#[derive(Clone)]
pub(super) struct Thread<'a> {
    work: Work<'a>,
    nest: &'a Nest,
    /// How far this thread's iteration is from the start of each parallel level.
    offsets: Vec<Term<'a>>,
    copies: Vec<Copies<'a>>,
    /// The values that are used after their branch.
    escaping: Rc<HashSet<Value>>,
    /// The variables that carry the escaping values out of their branches, or hold those that are [kept](Thread::keep).
    homes: HashMap<Value, Variable<'a>>,
    kept: HashSet<Value>,
    /// Each value that has no home, as it was last computed.
    values: HashMap<Value, Term<'a>>,
    vars: HashMap<Var, Variable<'a>>,
    /// The way out of each block.
    exits: HashMap<Value, Exit<'a>>,
    /// The address that each load last read.
    addresses: HashMap<Value, Term<'a>>,
    /// What a load gives the next time, if that is in a register already.
    preloaded: HashMap<Value, Term<'a>>,
    vectors: Vectors<'a>,
    /// The attempt that is being written, if any. Its code has no branches.
    attempt: Option<Attempt<'a>>,
    offers: Offers<'a>,
    /// The running totals, by their accumulators.
    running: HashMap<usize, Variable<'a>>,
    /// Present while the thread only counts what its iteration adds to the running totals.
    counting: Option<&'a Counting>,
    counters: Counters<'a>,
}

impl<'a> Thread<'a> {
    pub(super) fn new(work: Work<'a>) -> Thread<'a> {
        let nest = &work.kernel.program.nest;
        let (offsets, copies, homes, kept, values, vars, exits, addresses, preloaded, vectors) = Default::default();
        let (escaping, attempt) = (Rc::new(escapes::escaping_values(nest, work.kernel.variant.logs())), None);
        Thread {
            work,
            nest,
            offsets,
            copies,
            escaping,
            homes,
            kept,
            values,
            vars,
            exits,
            addresses,
            preloaded,
            vectors,
            attempt,
            offers: Offers::default(),
            running: HashMap::new(),
            counting: None,
            counters: Counters::default(),
        }
    }

    /// A thread with variables of its own, which takes the iteration at these `offsets` of the outermost levels.
    pub(super) fn at(work: Work<'a>, offsets: Vec<Term<'a>>) -> Thread<'a> {
        let mut thread = Thread { offsets, counters: Counters::new(&work), ..Thread::new(work) };
        thread.declare_vars();
        thread
    }

    /// Gives this iteration variables of its own, which are not set yet.
    pub(super) fn declare_vars(&mut self) -> Vec<Variable<'a>> {
        let mut declared = Vec::new();
        self.vars.clear();
        for (value, inst) in self.nest.values() {
            if let Inst::Assign(var, _) = inst {
                self.vars
                    .entry(*var)
                    .or_insert_with(|| *declared.push_mut(self.work.code.declare(self.nest.ty(value))));
            }
        }
        declared
    }

    /// Supplies a value that some other code has computed.
    pub(super) fn define(&mut self, value: Value, term: Term<'a>) {
        self.homes.remove(&value);
        self.values.insert(value, term);
    }

    /// Supplies what the load at `site` gives the next time that it runs.
    pub(super) fn preload(&mut self, site: Value, term: Term<'a>) {
        self.preloaded.insert(site, term);
    }

    /// Lets a value outlive the code that will compute it. Until then it is 0.
    pub(super) fn keep(&mut self, value: Value) {
        self.kept.insert(value);
        self.homes.insert(value, self.work.code.variable(self.nest.ty(value), 0));
    }

    pub(super) fn term(&self, value: Value) -> Term<'a> {
        self.homes.get(&value).map_or_else(|| self.values[&value], |home| home.get())
    }

    /// Computes some values in order, whatever branches the nest has them in.
    pub(super) fn compute<'v>(&mut self, values: impl IntoIterator<Item = &'v Value>) {
        for &value in values {
            let term = self.inst(value).expect("the instruction has a value");
            self.define(value, term);
        }
    }

    /// Runs the thread's iteration, or only the part for `counting`, with each running total in a variable.
    pub(super) fn run_with_totals(&mut self, running: &[(usize, Variable<'a>)], counting: Option<&'a Counting>) {
        (self.running, self.counting) = (running.iter().copied().collect(), counting);
        let body = counting.map_or(&self.nest.body, |counting| &counting.body);
        self.until_failure(|this| this.body(body));
    }

    /// Runs `work` in a block of its own, so that a failed check skips only the rest of `work`.
    pub(super) fn until_failure(&mut self, work: impl FnOnce(&mut Self)) {
        let outer = self.work;
        outer.code.block(|done| {
            self.work.done = done;
            self.scoped(work);
        });
        self.work = outer;
    }

    /// Runs `work` inside a branch or a loop, whose loads the code after it cannot use.
    pub(super) fn scoped<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.vectors.mark();
        let result = work(self);
        self.vectors.forget_since(outer);
        result
    }

    pub(super) fn body(&mut self, body: &[Stmt]) {
        for stmt in body {
            if let (Stmt::If(_, then, otherwise), None) = (stmt, &self.attempt) {
                [then, otherwise].into_iter().for_each(|branch| self.give_homes(branch));
            }
            self.stmt(stmt);
        }
    }

    fn stmt(&mut self, stmt: &Stmt) {
        let Work { code, kernel, .. } = self.work;
        match stmt {
            Stmt::Inst(value) => {
                code.locate(&self.nest.notes.file, self.nest.line(*value));
                match (self.inst(*value), self.homes.get(value)) {
                    (Some(result), Some(home)) if self.attempt.is_none() => home.set(result),
                    (Some(result), _) => self.define(*value, result),
                    (None, _) => {}
                }
            }
            Stmt::If(condition, then, otherwise) if self.attempt.is_some() => {
                self.both_branches(self.holds(*condition), then, otherwise);
            }
            Stmt::If(condition, then, otherwise) => self.holds(*condition).branch(|truth| {
                self.scoped(|this| if truth { then } else { otherwise }.iter().for_each(|stmt| this.stmt(stmt)));
            }),
            Stmt::For(range) => match kernel.program.levels.iter().position(|level| *level == range.index) {
                Some(level) if level < self.offsets.len() => self.level(level, range),
                _ => self.counted_loop(range),
            },
            Stmt::Repeat(body) => code.forever(|| {
                instructions(body).into_iter().take(1).for_each(|site| self.give_up_if_past_failure(site));
                self.scoped(|this| this.body(body));
            }),
            Stmt::Block(label, body) => code.block(|exit| {
                self.exits.insert(*label, exit);
                self.scoped(|this| this.body(body));
            }),
            Stmt::Break(label) => self.exits[label].take(),
        }
    }

    /// Gives each value that escapes `branch` a variable, its home.
    /// A home starts as zero, since a `Select` reads the values of both branches, and only one has run.
    fn give_homes(&mut self, branch: &[Stmt]) {
        for stmt in branch {
            match stmt {
                Stmt::Inst(value) if self.escaping.contains(value) && !self.kept.contains(value) => {
                    self.homes.insert(*value, self.work.code.variable(self.nest.ty(*value), 0));
                }
                Stmt::If(_, then, otherwise) => [then, otherwise].into_iter().for_each(|inner| self.give_homes(inner)),
                _ => {}
            }
        }
    }

    pub(super) fn holds(&self, condition: Value) -> Condition<'a> {
        self.term(condition).ne(0)
    }

    fn words(&self, values: &[Value]) -> Vec<Term<'a>> {
        values.iter().map(|value| self.term(*value).cast(U64)).collect()
    }

    /// Whether a loop has any iteration.
    fn runs(&self, range: &For) -> Condition<'a> {
        self.term(range.start).compare(before_end(range), self.term(range.end))
    }

    /// The first value of a loop's variable and the number of its iterations, as `u64`s. That number saturates.
    pub(super) fn start_and_count(&self, range: &For) -> [Term<'a>; 2] {
        let [start, end] = [range.start, range.end].map(|bound| self.term(bound).cast(U64));
        let distance = if range.inclusive { (end - start).min(Bits(u64::MAX - 1)) } else { end - start };
        [start, (distance + i64::from(range.inclusive)).only_if(self.runs(range), 0)]
    }

    /// Runs this thread's share of a level.
    /// Where the bounds vary, there are threads for the most iterations, and those past the end do nothing.
    fn level(&mut self, level: usize, range: &For) {
        let (offset, Kernel { program, space, .. }) = (self.offsets[level].reinterpret(U64), self.work.kernel);
        let one_iteration = |this: &mut Self| {
            this.values.insert(range.index, this.index_at(range, offset));
            this.body(&range.body);
        };
        if program.summary.loops[&range.index].is_uniform {
            return match space.cells[0] {
                length @ 2.. if level == space.order[0] => self.run_of_iterations(level, range, length as i64),
                _ => one_iteration(self),
            };
        }
        let [start, end] = [range.start, range.end].map(|bound| self.term(bound).cast(U64));
        let has_work = self.runs(range) & offset.compare(before_end(range), end - start);
        let own_iterations = |this: &mut Self| match program.ragged.contains_key(&range.index) {
            true => this.strides(level, range, end - start),
            false => one_iteration(this),
        };
        if self.has_strided_checks_outside(range) {
            // Even if this level is empty, one thread must go on to the later iterations around it.
            self.work.done.take_unless(has_work | offset.eq(0));
            has_work.then(|| self.scoped(own_iterations));
        } else {
            self.work.done.take_unless(has_work);
            own_iterations(self);
        }
    }

    /// Whether a ragged level around the level `range` has a check that is not inside `range`.
    fn has_strided_checks_outside(&self, range: &For) -> bool {
        let Kernel { program, variant, .. } = self.work.kernel;
        let is_ragged = |index: &Value| *index < range.index && program.ragged.contains_key(index);
        let mut loops = variant.checks.iter().map(|site| &program.summary.context(*site).loops);
        loops.any(|around| around.iter().any(is_ragged) && !around.contains(&range.index))
    }

    /// Runs this thread's iteration of a level whose count is a guess, and each that is a multiple of that count later.
    fn strides(&mut self, level: usize, range: &For, distance_to_end: Term<'a>) {
        let (offset, stride) =
            (self.offsets[level].reinterpret(U64).variable(), self.work.read(U64, Argument::Count(0, level)));
        self.work.code.repeat(|| {
            let present = offset.get();
            self.values.insert(range.index, self.index_at(range, present));
            self.give_up_if_past_failure(range.index);
            self.scoped(|this| this.body(&range.body));
            offset.increase(stride);
            stride.compare(before_end(range), distance_to_end - present)
        });
    }

    /// The value of a loop's variable, `offset` iterations from its start.
    pub(super) fn index_at(&self, range: &For, offset: Term<'a>) -> Term<'a> {
        // The constant is added last, so that a thread's iterations share their addresses.
        let ty = self.nest.ty(range.index);
        let (base, addend) = if ty.bytes() == 8 { offset.base_and_addend() } else { (offset, 0) };
        self.term(range.start).operation(Op::Add, &[base.cast(ty)]).plus_constant(addend)
    }

    /// Writes the instruction at `site`, and gives its value if it has one.
    fn inst(&mut self, site: Value) -> Option<Term<'a>> {
        let ty = self.nest.ty(site);
        Some(match self.nest.inst(site) {
            Inst::Constant(bits) => self.work.code.constant(ty, Bits(*bits)),
            Inst::Scalar(scalar) => self.work.read(ty, Argument::Scalar(0, *scalar)),
            Inst::Op(op, operands) => self.operation(site, *op, operands),
            Inst::Cast(from) => self.term(*from).cast(ty),
            // This select is what `&&` expands to. As an `&`, the assembler can keep it in a predicate.
            Inst::Select([condition, then, otherwise])
                if ty == Type::Bool && self.nest.constant(*otherwise) == Some(0) =>
            {
                (self.holds(*condition) & self.holds(*then)).truth()
            }
            Inst::Select([condition, then, otherwise]) => {
                self.term(*then).only_if(self.holds(*condition), self.term(*otherwise))
            }
            Inst::Read(var) => self.read(*var),
            Inst::Load(..) if self.preloaded.contains_key(&site) => self.preloaded.remove(&site)?,
            Inst::Load(..) if let Some(stored) = self.counting.and_then(|it| it.forwarded.get(&site)) => {
                self.term(*stored)
            }
            Inst::Load(array, indices) => self.load(site, *array, indices),
            Inst::Store(array, indices, ..) if self.work.kernel.variant.reporting == Reporting::Replay => {
                self.address(site, *array, indices);
                return None;
            }
            Inst::Store(array, indices, new, Some(fold)) if self.work.kernel.captures.contains(&site) => {
                self.term(*new).fetch_and_fold(self.address(site, *array, indices), *fold)
            }
            Inst::Running(total, first) => {
                self.term(*first).operation(self.nest.accumulators[*total].0.op(), &[self.running[total].get()])
            }
            Inst::Scratch(element, _) => scratch::start(&self.work, site, *element),
            Inst::Peek(at) => {
                scratch::number(&self.work, at.map(|it| self.term(it)), ty).load_vector(1, self.guard())[0]
            }
            _ => {
                self.effect(site);
                return None;
            }
        })
    }

    fn operation(&mut self, site: Value, op: Op, operands: &[Value]) -> Term<'a> {
        let variant = &self.work.kernel.variant;
        let terms: Vec<Term> = operands.iter().map(|operand| self.term(*operand)).collect();
        if variant.is_checked(site) {
            self.check_division(site, op, terms[0], terms[1]);
        }
        match (op, terms[0].ty) {
            _ if let Some(estimate) = self.estimate(op, operands[0], &terms) => estimate,
            _ if variant.periodic.binary_search(&site).is_ok() => terms[0].wrap_once(terms[1]),
            // A division by a constant becomes a multiplication, which is quicker still.
            (Op::Div | Op::Rem | Op::RemEuclid, I64 | U64) if self.nest.constant(operands[1]).is_none() => {
                terms[0].divide_long(op, terms[1])
            }
            (Op::Add, I64 | U64) => terms[0].plus(terms[1]),
            _ => terms[0].operation(op, &terms[1..]),
        }
    }

    fn effect(&mut self, site: Value) {
        match self.nest.inst(site) {
            Inst::Assign(var, new) => self.assign(*var, self.term(*new)),
            Inst::Store(.., new, _) => self.store(site, self.term(*new), None),
            Inst::Poke([start, position, new]) => {
                let number =
                    scratch::number(&self.work, [start, position].map(|it| self.term(*it)), self.nest.ty(site));
                number.store(&[self.term(*new)], None);
            }
            Inst::Reduce(total, term) if let Some(running) = self.running.get(total) => {
                running.set(running.get().operation(self.nest.accumulators[*total].0.op(), &[self.term(*term)]));
            }
            Inst::Reduce(accumulator, term) => {
                let term = self.term(*term);
                self.offers.reduce(&self.work, *accumulator, term, || self.offsets.clone());
            }
            Inst::Require(condition, details) if self.work.kernel.variant.is_checked(site) => {
                self.check(self.holds(*condition), site, &self.words(details));
            }
            Inst::Require(..) | Inst::Assume(_) => {}
            Inst::Print(values, _) => self.print(site, values),
            inst => unreachable!("{inst:?} is not a statement of a kernel"),
        }
    }

    fn check_division(&mut self, site: Value, op: Op, dividend: Term<'a>, divisor: Term<'a>) {
        let mut is_defined = divisor.ne(0);
        if divisor.ty.is_signed() && op.quotient_must_fit() {
            is_defined = is_defined & (dividend.ne(dividend.limits().0) | divisor.ne(-1));
        }
        self.check(is_defined, site, &[divisor.cast(U64)]);
    }
}

/// The comparison with a loop's end that each value of its variable passes.
fn before_end(range: &For) -> Comparison {
    if range.inclusive { Comparison::Le } else { Comparison::Lt }
}
