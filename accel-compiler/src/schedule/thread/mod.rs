//! The schedule that serves any nest: each thread runs one iteration, statement by statement.

mod loops;
pub(super) mod unrolling;

use std::collections::{HashMap, HashSet};

use super::results::Work;
use super::{Argument, Kernel, space};
use crate::ir::{ArrayId, For, Inst, Nest, Op, Stmt, Type, Value, Var};
use crate::ptx::{Builder, Comparison, Label, Opcode, Reg};

pub(super) fn arguments(nest: &Nest) -> impl Iterator<Item = Argument> {
    nest.arrays.iter().enumerate().flat_map(|(id, array)| {
        let axes = (0..array.rank)
            .flat_map(move |axis| [Argument::Stride(ArrayId(id), axis), Argument::Extent(ArrayId(id), axis)]);
        axes.chain([Argument::Address(ArrayId(id))])
    })
}

pub(super) fn emit(code: &mut Builder, kernel: &Kernel, work: &Work) {
    let nest = &kernel.program.nest;
    let offsets = space::offsets(code, kernel, work);
    let selects = nest.values().map(|(_, inst)| inst).filter(|inst| matches!(inst, Inst::Select(_)));
    let selected = selects.flat_map(Inst::operands).collect();
    let (values, vars, blocks, addresses, preloaded) = Default::default();
    Thread { code, kernel, work, nest, offsets, selected, values, vars, blocks, addresses, preloaded }.body(&nest.body);
}

struct Thread<'a> {
    code: &'a mut Builder,
    kernel: &'a Kernel,
    work: &'a Work,
    nest: &'a Nest,
    /// Of this thread's iteration, on each parallel level.
    offsets: Vec<Reg>,
    /// The operands of each `Select`.
    selected: HashSet<Value>,
    values: HashMap<Value, Reg>,
    vars: HashMap<Var, Reg>,
    /// The end of each block.
    blocks: HashMap<Value, Label>,
    /// Where each load last read.
    addresses: HashMap<Value, Reg>,
    /// What a load gives the next time, if that is in a register already.
    preloaded: HashMap<Value, Reg>,
}

impl Thread<'_> {
    fn body(&mut self, body: &[Stmt]) {
        for stmt in body {
            match stmt {
                Stmt::Inst(value) => {
                    self.code.locate(&self.nest.notes.file, self.nest.line(*value));
                    let Some(result) = self.inst(*value) else { continue };
                    let home = *self.values.entry(*value).or_insert(result);
                    if home != result {
                        self.code.set(home, self.nest.ty(*value), result);
                    }
                }
                Stmt::If(condition, then, otherwise) => self.branch(*condition, then, otherwise),
                Stmt::For(range) => match self.kernel.program.levels.iter().position(|level| *level == range.index) {
                    Some(level) if level < self.offsets.len() => self.level(level, range),
                    _ => self.counted_loop(range),
                },
                Stmt::Repeat(body) => {
                    let top = self.code.label();
                    self.code.place(top);
                    self.body(body);
                    self.code.jump(top);
                }
                Stmt::Block(name, body) => {
                    let end = self.code.label();
                    self.blocks.insert(*name, end);
                    self.body(body);
                    self.code.place(end);
                }
                Stmt::Break(target) => self.code.jump(self.blocks[target]),
            }
        }
    }

    fn branch(&mut self, condition: Value, then: &[Stmt], otherwise: &[Stmt]) {
        // A `Select` after the branches reads a value from each, of which only one has run.
        [then, otherwise].into_iter().for_each(|branch| self.give_homes(branch));
        let (skip, done) = (self.code.label(), self.code.label());
        let holds = self.code.holds(self.values[&condition]);
        self.code.jump_unless(holds, skip);
        self.body(then);
        self.code.jump(done);
        self.code.place(skip);
        self.body(otherwise);
        self.code.place(done);
    }

    /// A value from an inner branch gets out too, if the other one jumps away.
    fn give_homes(&mut self, body: &[Stmt]) {
        for stmt in body {
            match stmt {
                Stmt::Inst(value) if self.selected.remove(value) => {
                    self.values.insert(*value, self.code.copy(self.nest.ty(*value), 0));
                }
                Stmt::If(_, then, otherwise) => {
                    [then, otherwise].into_iter().for_each(|branch| self.give_homes(branch))
                }
                _ => {}
            }
        }
    }

    fn runs(&mut self, range: &For) -> Reg {
        let comparison = if range.inclusive { Comparison::Le } else { Comparison::Lt };
        self.code.compare(comparison, self.nest.ty(range.index), self.values[&range.start], self.values[&range.end])
    }

    /// Where the bounds vary, there are threads for the longest run.
    fn level(&mut self, level: usize, range: &For) {
        let (ty, offset) = (self.nest.ty(range.index), self.offsets[level]);
        if !self.kernel.program.summary.loops[&range.index].is_uniform {
            let [start, end] = [range.start, range.end].map(|bound| self.code.cast(self.typed(bound), Type::U64));
            let (runs, distance) = (self.runs(range), self.code.binary(Opcode::Sub, Type::U64, end, start));
            let reaches = self.code.compare(
                if range.inclusive { Comparison::Le } else { Comparison::Lt },
                Type::U64,
                offset,
                distance,
            );
            let has_work = self.code.both(runs, reaches);
            self.code.jump_unless(has_work, self.work.done);
        }
        let offset = self.code.cast((offset, Type::U64), ty);
        let index = self.code.operation(Op::Add, &[self.typed(range.start), (offset, ty)]);
        self.values.insert(range.index, index);
        self.body(&range.body);
    }

    fn typed(&self, value: Value) -> (Reg, Type) {
        (self.values[&value], self.nest.ty(value))
    }

    fn words(&mut self, values: &[Value]) -> Vec<Reg> {
        values.iter().map(|value| self.code.cast(self.typed(*value), Type::U64)).collect()
    }

    fn inst(&mut self, value: Value) -> Option<Reg> {
        let ty = self.nest.ty(value);
        Some(match self.nest.inst(value) {
            Inst::Constant(bits) => self.code.copy(ty, *bits as i64),
            Inst::Scalar(scalar) => self.kernel.read(self.code, ty, Argument::Scalar(*scalar)),
            Inst::Op(op, operands) => self.operation(value, *op, operands),
            Inst::Cast(from) => self.code.cast(self.typed(*from), ty),
            Inst::Select([condition, then, otherwise]) => {
                let holds = self.code.holds(self.values[condition]);
                self.code.select(ty, holds, self.values[then], self.values[otherwise])
            }
            Inst::Read(var) => self.code.copy(ty, self.vars[var]),
            Inst::Load(..) if self.preloaded.contains_key(&value) => self.preloaded.remove(&value)?,
            Inst::Load(array, indices) => {
                let address = self.address(value, *array, indices);
                self.addresses.insert(value, address);
                self.code.load(1, None, ty, !self.nest.writes(*array), (address, 0))[0]
            }
            _ => {
                self.effect(value, ty);
                return None;
            }
        })
    }

    fn operation(&mut self, site: Value, op: Op, operands: &[Value]) -> Reg {
        let typed: Vec<(Reg, Type)> = operands.iter().map(|operand| self.typed(*operand)).collect();
        if self.kernel.variant.is_checked(site) {
            self.check_division(site, op, typed[0].0, typed[1].0);
        }
        match (op, typed[0].1) {
            _ if self.kernel.variant.periodic.binary_search(&site).is_ok() => self.code.wrap_once(&typed),
            // The driver's compiler multiplies in place of dividing by a constant.
            (Op::Div | Op::Rem | Op::RemEuclid, Type::I64 | Type::U64) if self.nest.constant(operands[1]).is_none() => {
                self.code.divide_longs(op, &typed)
            }
            _ => self.code.operation(op, &typed),
        }
    }

    fn effect(&mut self, site: Value, ty: Type) {
        match self.nest.inst(site) {
            Inst::Assign(var, new) => {
                let home = *self.vars.entry(*var).or_insert_with(|| self.code.register(ty));
                self.code.set(home, ty, self.values[new]);
            }
            Inst::Store(array, indices, new, atomic) => {
                let (address, new) = (self.address(site, *array, indices), self.values[new]);
                match atomic {
                    Some(fold) => self.code.update(fold.op(), ty, address, new),
                    None => self.code.store(&[new], None, ty, (address, 0)),
                }
            }
            Inst::Reduce(accumulator, term) => self.work.reduce(self.code, *accumulator, self.values[term]),
            Inst::Require(condition, details) if self.kernel.variant.is_checked(site) => {
                let (holds, details) = (self.code.holds(self.values[condition]), self.words(details));
                self.work.fail_unless(self.code, self.kernel, holds, site, &details);
            }
            Inst::Require(..) | Inst::Assume(_) => {}
            inst => unreachable!("`{inst}` is not a statement of a kernel"),
        }
    }

    fn address(&mut self, site: Value, id: ArrayId, indices: &[Value]) -> Reg {
        let (array, indices) = (&self.nest.arrays[id.0], self.words(indices));
        let mut address = self.kernel.read(self.code, Type::U64, Argument::Address(id));
        for (axis, index) in indices.iter().enumerate() {
            if self.kernel.variant.is_checked(site) && axis < array.rank {
                let extent = self.kernel.read(self.code, Type::U64, Argument::Extent(id, axis));
                let inside = self.code.compare(Comparison::Lt, Type::U64, *index, extent);
                self.work.fail_unless(self.code, self.kernel, inside, site, &indices[..array.rank]);
            }
            let stride = match axis {
                _ if axis == array.rank => self.code.copy(Type::U64, array.element.bytes() as i64),
                _ if Some(axis) == self.kernel.variant.inner_axes[id.0] => {
                    self.code.copy(Type::U64, (array.element.bytes() * array.parts) as i64)
                }
                _ => self.kernel.read(self.code, Type::U64, Argument::Stride(id, axis)),
            };
            address = self.code.mul_add(Type::U64, *index, stride, address);
        }
        address
    }

    fn check_division(&mut self, site: Value, op: Op, dividend: Reg, divisor: Reg) {
        let ty = self.nest.ty(site);
        let mut defined = self.code.compare(Comparison::Ne, ty, divisor, 0);
        if ty.is_signed() && op.quotient_must_fit() {
            let above_least = self.code.compare(Comparison::Ne, ty, dividend, *ty.range().start() as i64);
            let keeps_sign = self.code.compare(Comparison::Ne, ty, divisor, -1);
            let fits = self.code.logic(Opcode::Or, above_least, keeps_sign);
            defined = self.code.both(defined, fits);
        }
        let divisor = self.code.cast((divisor, ty), Type::U64);
        self.work.fail_unless(self.code, self.kernel, defined, site, &[divisor]);
    }
}
