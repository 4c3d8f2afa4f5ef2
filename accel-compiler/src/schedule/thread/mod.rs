//! The schedule that serves any nest: each thread runs one iteration, statement by statement.

mod escapes;
mod loops;
mod unrolling;

use std::collections::{HashMap, HashSet};

pub(super) use unrolling::{RowLoad, unrolled_loops};

use super::arguments::Argument;
use super::results::Work;
use super::space;
use crate::ir::Type::{I64, U64};
use crate::ir::{ArrayId, For, Inst, Nest, Op, Stmt, Value, Var};
use crate::kernel_ir::{Bits, Comparison, Condition, Exit, Space, Term, Variable};

pub(super) fn arguments(nest: &Nest) -> impl Iterator<Item = Argument> {
    nest.arrays.iter().enumerate().flat_map(|(id, array)| {
        let axes = (0..array.rank).flat_map(move |axis| [Argument::Stride(id, axis), Argument::Extent(id, axis)]);
        axes.chain([Argument::Address(id)])
    })
}

pub(super) fn emit(work: &Work) {
    let nest = &work.kernel.program.nest;
    let offsets = space::offsets(work);
    let mut vars = HashMap::new();
    for (value, inst) in nest.values() {
        if let Inst::Assign(var, _) = inst {
            vars.entry(*var).or_insert_with(|| work.code.declare(nest.ty(value)));
        }
    }
    let (values, homes, exits, addresses, preloaded) = Default::default();
    let escaping = escapes::escaping_values(nest);
    Thread { work, nest, offsets, escaping, homes, values, vars, exits, addresses, preloaded }.body(&nest.body);
}

struct Thread<'a> {
    work: &'a Work<'a>,
    nest: &'a Nest,
    /// How far this thread's iteration is from the start of each parallel level.
    offsets: Vec<Term<'a>>,
    /// The values that are used after their branch, and have no home yet.
    escaping: HashSet<Value>,
    /// The variables that carry such values out.
    homes: HashMap<Value, Variable<'a>>,
    /// Every other value, as it was last computed.
    values: HashMap<Value, Term<'a>>,
    vars: HashMap<Var, Variable<'a>>,
    /// The way out of each block.
    exits: HashMap<Value, Exit<'a>>,
    /// Where each load last read.
    addresses: HashMap<Value, Term<'a>>,
    /// What a load gives the next time, if that is in a register already.
    preloaded: HashMap<Value, Term<'a>>,
}

impl<'a> Thread<'a> {
    fn body(&mut self, body: &[Stmt]) {
        let Work { code, kernel, .. } = *self.work;
        for stmt in body {
            match stmt {
                Stmt::Inst(value) => {
                    code.locate(&self.nest.notes.file, self.nest.line(*value));
                    match (self.inst(*value), self.homes.get(value)) {
                        (Some(result), Some(home)) => home.set(result),
                        (result, _) => self.values.extend(result.map(|result| (*value, result))),
                    }
                }
                Stmt::If(condition, then, otherwise) => {
                    [then, otherwise].into_iter().for_each(|branch| self.give_homes(branch));
                    self.holds(*condition).branch(|truth| self.body(if truth { then } else { otherwise }));
                }
                Stmt::For(range) => match kernel.program.levels.iter().position(|level| *level == range.index) {
                    Some(level) if level < self.offsets.len() => self.level(level, range),
                    _ => self.counted_loop(range),
                },
                Stmt::Repeat(body) => code.forever(|| self.body(body)),
                Stmt::Block(label, body) => code.block(|exit| {
                    self.exits.insert(*label, exit);
                    self.body(body);
                }),
                Stmt::Break(label) => self.exits[label].take(),
            }
        }
    }

    /// A home starts as zero, since a `Select` reads the values of both branches, and only one has run.
    fn give_homes(&mut self, branch: &[Stmt]) {
        for stmt in branch {
            match stmt {
                Stmt::Inst(value) if self.escaping.remove(value) => {
                    self.homes.insert(*value, self.work.code.variable(self.nest.ty(*value), 0));
                }
                Stmt::If(_, then, otherwise) => [then, otherwise].into_iter().for_each(|inner| self.give_homes(inner)),
                _ => {}
            }
        }
    }

    fn term(&self, value: Value) -> Term<'a> {
        self.homes.get(&value).map_or_else(|| self.values[&value], |home| home.get())
    }

    fn holds(&self, condition: Value) -> Condition<'a> {
        self.term(condition).ne(0)
    }

    fn words(&self, values: &[Value]) -> Vec<Term<'a>> {
        values.iter().map(|value| self.term(*value).cast(U64)).collect()
    }

    /// Whether a loop has any iteration.
    fn runs(&self, range: &For) -> Condition<'a> {
        self.term(range.start).compare(before_end(range), self.term(range.end))
    }

    /// Where the bounds vary, there are threads for the longest run.
    fn level(&mut self, level: usize, range: &For) {
        let offset = self.offsets[level].reinterpret(U64);
        if !self.work.kernel.program.summary.loops[&range.index].is_uniform {
            let [start, end] = [range.start, range.end].map(|bound| self.term(bound).cast(U64));
            self.work.done.take_unless(self.runs(range) & offset.compare(before_end(range), end - start));
        }
        let index = self.term(range.start).operation(Op::Add, &[offset.cast(self.nest.ty(range.index))]);
        self.values.insert(range.index, index);
        self.body(&range.body);
    }

    /// Gives the instruction's value, if it has one.
    fn inst(&mut self, site: Value) -> Option<Term<'a>> {
        let ty = self.nest.ty(site);
        Some(match self.nest.inst(site) {
            Inst::Constant(bits) => self.work.code.constant(ty, Bits(*bits)),
            Inst::Scalar(scalar) => self.work.read(ty, Argument::Scalar(0, *scalar)),
            Inst::Op(op, operands) => self.operation(site, *op, operands),
            Inst::Cast(from) => self.term(*from).cast(ty),
            Inst::Select([condition, then, otherwise]) => {
                self.term(*then).only_if(self.holds(*condition), self.term(*otherwise))
            }
            Inst::Read(var) => self.vars[var].get(),
            Inst::Load(..) if self.preloaded.contains_key(&site) => self.preloaded.remove(&site)?,
            Inst::Load(array, indices) => {
                let address = self.address(site, *array, indices);
                self.addresses.insert(site, address);
                address.pointer(if self.nest.writes(*array) { Space::Global } else { Space::ReadOnly }, ty).load()
            }
            _ => {
                self.effect(site);
                return None;
            }
        })
    }

    fn operation(&self, site: Value, op: Op, operands: &[Value]) -> Term<'a> {
        let variant = &self.work.kernel.variant;
        let terms: Vec<Term> = operands.iter().map(|operand| self.term(*operand)).collect();
        if variant.is_checked(site) {
            self.check_division(site, op, terms[0], terms[1]);
        }
        match (op, terms[0].ty) {
            _ if variant.periodic.binary_search(&site).is_ok() => terms[0].wrap_once(terms[1]),
            // A division by a constant becomes a multiplication, which is quicker still.
            (Op::Div | Op::Rem | Op::RemEuclid, I64 | U64) if self.nest.constant(operands[1]).is_none() => {
                terms[0].divide_long(op, terms[1])
            }
            _ => terms[0].operation(op, &terms[1..]),
        }
    }

    fn effect(&self, site: Value) {
        match self.nest.inst(site) {
            Inst::Assign(var, new) => self.vars[var].set(self.term(*new)),
            Inst::Store(array, indices, new, atomic) => {
                let (address, new) = (self.address(site, *array, indices), self.term(*new));
                match atomic {
                    Some(fold) => new.fold_into(address, *fold),
                    None => address.pointer(Space::Global, new.ty).store(&[new], None),
                }
            }
            Inst::Reduce(accumulator, term) => self.work.reduce(*accumulator, self.term(*term)),
            Inst::Require(condition, details) if self.work.kernel.variant.is_checked(site) => {
                self.work.fail_unless(self.holds(*condition), site, &self.words(details));
            }
            Inst::Require(..) | Inst::Assume(_) => {}
            inst => unreachable!("{inst:?} is not a statement of a kernel"),
        }
    }

    fn address(&self, site: Value, ArrayId(id): ArrayId, indices: &[Value]) -> Term<'a> {
        let (work, array, indices) = (self.work, &self.nest.arrays[id], self.words(indices));
        let mut address = work.read(U64, Argument::Address(id));
        for (axis, index) in indices.iter().enumerate() {
            if work.kernel.variant.is_checked(site) && axis < array.rank {
                work.fail_unless(index.lt(work.read(U64, Argument::Extent(id, axis))), site, &indices[..array.rank]);
            }
            let stride = match axis {
                _ if axis == array.rank => index.constant(array.element.bytes() as i64),
                _ if Some(axis) == work.kernel.variant.inner_axes[id] => {
                    index.constant((array.element.bytes() * array.parts) as i64)
                }
                _ => work.read(U64, Argument::Stride(id, axis)),
            };
            address = index.mul_add(stride, address);
        }
        address
    }

    fn check_division(&self, site: Value, op: Op, dividend: Term<'a>, divisor: Term<'a>) {
        let mut is_defined = divisor.ne(0);
        if divisor.ty.is_signed() && op.quotient_must_fit() {
            is_defined = is_defined & (dividend.ne(dividend.limits().0) | divisor.ne(-1));
        }
        self.work.fail_unless(is_defined, site, &[divisor.cast(U64)]);
    }
}

/// How each value of a loop compares with its end.
fn before_end(range: &For) -> Comparison {
    if range.inclusive { Comparison::Le } else { Comparison::Lt }
}
