//! Turns a loop that finds its row and its column by division into a loop over rows and a loop over columns.
//!
//! An iterator over a 2D array expands to such a loop, as does `for k in 0..n * m` with `k / m` and `k % m`.

use super::prune::{renumber, retain};
use super::{For, Inst, Nest, Op, Scalar, Site, Stmt, Type, Value};

impl Nest {
    /// The same nest with a loop over rows and a loop over columns. Before its loops start, it requires whole rows of
    /// one length, so a plan refuses it for other sizes.
    pub(crate) fn split_into_rows(&self) -> Option<Nest> {
        let For { index, start, end, inclusive: false, ref body, .. } = *self.root() else { return None };
        let divisions = self.divisions_of(index);
        if self.serial || divisions.is_empty() {
            return None;
        }
        let (ty, line) = (self.ty(index), self.line(index));
        let mut nest = Nest { insts: self.insts[..index.0].to_vec(), ..self.clone() };
        nest.body.pop();
        nest.origins.retain(|value, _| *value < index);
        nest.notes.lines.retain(|value, _| *value < index);
        nest.notes.column_loop = None;

        let lengths: Vec<Value> = (divisions.iter())
            .map(|(_, divisor)| {
                let early = if *divisor < index { *divisor } else { nest.append(self.insts[divisor.0].clone(), line) };
                nest.append((Inst::Cast(early), ty), line)
            })
            .collect();
        let columns = lengths[0];
        let starts_at_zero = self.constant(start) == Some(0);
        let zero = if starts_at_zero { start } else { nest.append((Inst::Constant(0), ty), line) };
        nest.require(Op::Gt, [columns, zero], line);
        let mut row_at = |bound: Value| {
            let [row, rest] = [Op::Div, Op::Rem].map(|op| nest.append((Inst::Op(op, vec![bound, columns]), ty), line));
            nest.require(Op::Eq, [rest, zero], line);
            row
        };
        let rows = [if starts_at_zero { zero } else { row_at(start) }, row_at(end)];
        if !starts_at_zero && ty.is_signed() {
            nest.require(Op::Ge, [start, zero], line);
        }
        lengths[1..].iter().for_each(|length| nest.require(Op::Eq, [*length, columns], line));

        let mut outer = std::mem::take(&mut nest.body);
        let [row, column] = [(); 2].map(|()| nest.define((Inst::Index, ty), line));
        let row_start = nest.append((Inst::Op(Op::Mul, vec![row, columns]), ty), line);
        let position = nest.append((Inst::Op(Op::Add, vec![row_start, column]), ty), line);
        let number = |old: usize| Some(Value(if old < index.0 { old } else { old - index.0 + position.0 }));
        let numbers: Vec<Option<Value>> = (0..self.insts.len()).map(number).collect();
        for (value, inst) in self.values().skip(index.0 + 1) {
            let mut inst = inst.clone();
            inst.operands_mut().into_iter().for_each(|operand| renumber(operand, &numbers));
            if divisions.iter().any(|(division, _)| *division == value) {
                inst = Inst::Cast(if matches!(inst, Inst::Op(Op::Div, _)) { row } else { column });
            }
            let new = nest.define((inst, self.ty(value)), self.line(value));
            nest.origins.extend(self.origins.get(&value).map(|site| (new, site.clone())));
        }
        nest.notes.reports.renumber(|value| numbers[value.0], |value| value);
        nest.speculative.iter_mut().for_each(|value| renumber(value, &numbers));
        if self.is_speculative(index) {
            nest.speculative.extend([row, column, row_start]);
            nest.speculative.sort();
        }

        let mut old_body = body.clone();
        retain(&mut old_body, &numbers);
        let body = [std::mem::take(&mut nest.body), old_body].concat();
        let level = |index: Value, [start, end]: [Value; 2], body: Vec<Stmt>| {
            Stmt::For(For { index, start, end, inclusive: false, unordered_sums: Vec::new(), body })
        };
        outer.push(level(row, rows, vec![level(column, [zero, columns], body)]));
        nest.body = outer;
        nest.prune();
        Some(nest)
    }

    /// The quotients and remainders of a loop's variable by what is likely to be one length, each with its divisor.
    fn divisions_of(&self, index: Value) -> Vec<(Value, Value)> {
        let is_index = |mut value: Value| {
            while let Inst::Cast(from) = *self.inst(value)
                && (self.ty(value).is_integer() && self.ty(value).range() == self.ty(from).range())
            {
                value = from;
            }
            value == index
        };
        let is_early = |value: Value| value < index || matches!(self.inst(value), Inst::Scalar(_) | Inst::Constant(_));
        let division = |(value, inst): (Value, &Inst)| match inst {
            Inst::Op(op @ (Op::Div | Op::Rem), operands) if is_index(operands[0]) && is_early(operands[1]) => {
                Some((*op, value, operands[1]))
            }
            _ => None,
        };
        let all: Vec<(Op, Value, Value)> = self.values().filter_map(division).collect();
        let Some(&(_, _, length)) = all.iter().find(|(op, ..)| *op == Op::Rem) else { return Vec::new() };
        // Arrays that are zipped usually have one shape.
        let is_extent = |value: Value| matches!(self.inst(value), Inst::Scalar(id) if matches!(self.scalars[id.0], Scalar::Extent(..)));
        let is_alike =
            |divisor: Value| self.inst(divisor) == self.inst(length) || is_extent(divisor) && is_extent(length);
        all.into_iter().map(|(_, value, divisor)| (value, divisor)).filter(|(_, divisor)| is_alike(*divisor)).collect()
    }

    fn define(&mut self, inst: (Inst, Type), line: usize) -> Value {
        let value = Value(self.insts.len());
        self.insts.push(inst);
        self.notes.lines.insert(value, line);
        value
    }

    fn append(&mut self, inst: (Inst, Type), line: usize) -> Value {
        let value = self.define(inst, line);
        self.body.push(Stmt::Inst(value));
        value
    }

    fn require(&mut self, comparison: Op, operands: [Value; 2], line: usize) {
        let condition = self.append((Inst::Op(comparison, operands.into()), Type::Bool), line);
        let site = self.append((Inst::Require(condition, Vec::new()), Type::Bool), line);
        self.origins.insert(site, Site::named("the rows differ in length"));
    }
}
