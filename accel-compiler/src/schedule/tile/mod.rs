//! The schedule for a formula: each thread computes a few rows of a few cells, with vector accesses.
//!
//! Cells of a tile that lie outside the loop's box are computed from whatever is there, and not stored.

pub(super) mod family;

use std::collections::HashMap;

use self::family::{Families, Member, Walk};
use super::results::Work;
use super::{Argument, Kernel, space};
use crate::analysis::{Formula, Node, NodeId};
use crate::ir::Type;
use crate::ptx::{Builder, Comparison, Divider, Inverses, Opcode, Reg};

pub(super) fn emit(code: &mut Builder, kernel: &Kernel, families: &Families, work: &Work) {
    let formula = kernel.program.formula.as_ref().expect("families come from a formula");
    let offsets = space::offsets(code, kernel, work);
    let [width, height] = families.cells.map(|cells| cells as i64);
    let mut inside = |position: usize, cell: i64| {
        let level = kernel.space.order[position];
        let offset = code.binary(Opcode::Add, Type::I64, offsets[level], cell);
        let count = kernel.read(code, Type::U64, Argument::Count(level));
        code.compare(Comparison::Lt, Type::U64, offset, count)
    };
    let columns = (0..width).map(|column| inside(0, column)).collect();
    let rows = (0..height).map(|row| (row > 0).then(|| inside(1, row))).collect();
    let mut tile = Tile {
        code,
        kernel,
        formula,
        families,
        work,
        offsets,
        columns,
        rows,
        pointers: HashMap::new(),
        loaded: HashMap::new(),
        shared: HashMap::new(),
    };

    // All loads come before any store, so that they are in flight together.
    let cells = || (0..height).flat_map(|row| (0..width).map(move |column| (row, column)));
    let results = Divider::emit(&mut tile, Inverses::default(), |tile, divider| {
        cells().flat_map(|(row, column)| tile.cell(divider, row, column)).collect()
    });
    let results: Vec<&[Reg]> = results.chunks(formula.stores.len() + formula.reductions.len()).collect();
    cells()
        .zip(&results)
        .for_each(|((row, column), results)| tile.reduce(row, column, &results[formula.stores.len()..]));
    let partial = tile.code.label();
    let whole_rows = tile.code.both(tile.columns[0], tile.columns[width as usize - 1]);
    tile.code.jump_unless(whole_rows, partial);
    tile.store(&results, true);
    tile.code.jump(work.done);
    tile.code.place(partial);
    tile.store(&results, false);
}

struct Tile<'a> {
    code: &'a mut Builder,
    kernel: &'a Kernel,
    formula: &'a Formula,
    families: &'a Families,
    work: &'a Work,
    offsets: Vec<Reg>,
    /// Whether each column is in the box.
    columns: Vec<Reg>,
    /// Whether each row is; the first always is.
    rows: Vec<Option<Reg>>,
    /// By family and row. Each is made before the stores branch.
    pointers: HashMap<(usize, i64), Reg>,
    /// By family, row and column.
    loaded: HashMap<(usize, i64, i64), Reg>,
    /// The constants and the scalars.
    shared: HashMap<NodeId, Reg>,
}

impl AsMut<Builder> for Tile<'_> {
    fn as_mut(&mut self) -> &mut Builder {
        self.code
    }
}

impl Tile<'_> {
    /// The value of each store, and then the term of each reduction.
    fn cell(&mut self, divider: &mut Divider, row: i64, column: i64) -> Vec<(Reg, Type)> {
        let mut values: Vec<(Reg, Type)> = Vec::new();
        for (id, entry @ (node, ty)) in self.formula.nodes.iter().enumerate() {
            let value = match node {
                _ if self.shared.contains_key(&id) => self.shared[&id],
                Node::Scalar(scalar) => self.kernel.read(self.code, *ty, Argument::Scalar(*scalar)),
                Node::Level(level) => {
                    let position = self.kernel.space.order.iter().position(|known| known == level);
                    let further = position.and_then(|position| [column, row].get(position).copied()).unwrap_or(0);
                    let offset = self.code.binary(Opcode::Add, Type::I64, self.offsets[*level], further);
                    space::variable(self.code, self.kernel, *level, offset)
                }
                Node::Load(place) => self.load(self.families.members[*place], row, column),
                _ => divider.combine(self.code, entry, |id| values[id]),
            };
            if matches!(node, Node::Constant(_) | Node::Scalar(_)) {
                self.shared.insert(id, value);
            }
            values.push((value, *ty));
        }
        for (place, _) in &self.formula.stores {
            let member = self.families.members[*place];
            self.pointer(member.family, row + member.rows);
        }
        self.formula.stores.iter().chain(&self.formula.reductions).map(|(_, node)| values[*node]).collect()
    }

    fn reduce(&mut self, row: i64, column: i64, terms: &[Reg]) {
        for ((accumulator, _), term) in self.formula.reductions.iter().zip(terms) {
            let (fold, ty) = self.kernel.program.nest.accumulators[*accumulator];
            let counts = self.in_box(row, column);
            let term = self.code.select(ty, counts, *term, fold.identity(ty) as i64);
            self.work.reduce(self.code, *accumulator, term);
        }
    }

    fn step(&mut self, family: usize, level: usize) -> Reg {
        self.kernel.read(self.code, Type::I64, Argument::Step(family, level))
    }

    /// The family's address in the tile's first column, `row` rows down.
    fn pointer(&mut self, family: usize, row: i64) -> Reg {
        if let Some(pointer) = self.pointers.get(&(family, row)) {
            return *pointer;
        }
        let pointer = if row == 0 {
            let origin = self.kernel.read(self.code, Type::I64, Argument::Origin(family));
            (0..self.offsets.len()).fold(origin, |pointer, level| {
                let step = self.step(family, level);
                self.code.mul_add(Type::I64, self.offsets[level], step, pointer)
            })
        } else {
            let (first, step) = (self.pointer(family, 0), self.step(family, self.kernel.space.order[1]));
            self.code.mul_add(Type::I64, step, row, first)
        };
        self.pointers.insert((family, row), pointer);
        pointer
    }

    fn address(&mut self, family: usize, row: i64, column: i64) -> (Reg, i64) {
        let pointer = self.pointer(family, row);
        if self.families.list[family].walk == Walk::Packed {
            return (pointer, column * self.families.list[family].element.bytes() as i64);
        }
        let step = self.step(family, self.kernel.space.order[0]);
        (self.code.mul_add(Type::I64, step, column, pointer), 0)
    }

    fn in_box(&mut self, row: i64, column: i64) -> Reg {
        let column = self.columns[column as usize];
        self.rows[row as usize].map_or(column, |row| self.code.both(row, column))
    }

    /// Rows are computed in order, and the box cuts off the last ones, so the first user's guard serves all.
    fn load(&mut self, member: Member, row: i64, column: i64) -> Reg {
        let family = &self.families.list[member.family];
        let at_row = if family.changes_with_row { row + member.rows } else { 0 };
        let at_column = if family.walk == Walk::Fixed { 0 } else { column + member.columns };
        if let Some(value) = self.loaded.get(&(member.family, at_row, at_column)) {
            return *value;
        }
        let width = self.columns.len() as i64;
        let vector_start = at_column - (at_column - self.families.phase).rem_euclid(width);
        let (first, count, guard) = match family.walk {
            // A vector that is wanted for one element only would waste bandwidth.
            Walk::Packed if self.wanted(member.family, vector_start..vector_start + width) > 1 => {
                (vector_start, width, self.rows[row as usize])
            }
            Walk::Packed | Walk::Fixed => (at_column, 1, self.rows[row as usize]),
            Walk::Strided => (at_column, 1, Some(self.in_box(row, column))),
        };
        let from = self.address(member.family, at_row, first);
        let read_only = !self.kernel.program.nest.writes(family.array);
        let values = self.code.load(count as usize, guard, family.element, read_only, from);
        // Another column may be in the box where this one is not, so it cannot share a strided load.
        if family.walk != Walk::Strided || width == 1 {
            self.loaded.extend((first..).zip(&values).map(|(column, value)| ((member.family, at_row, column), *value)));
        }
        values[(at_column - first) as usize]
    }

    /// How many of these columns some member of the family touches.
    fn wanted(&self, family: usize, columns: std::ops::Range<i64>) -> usize {
        let width = self.columns.len() as i64;
        let members = &self.families.list[family].columns;
        columns.filter(|column| (0..width).any(|cell| members.contains(&(column - cell)))).count()
    }

    /// `results` is indexed by cell, row after row, and then by store.
    fn store(&mut self, results: &[&[Reg]], whole_rows: bool) {
        for (row, cells) in (0..).zip(results.chunks(self.columns.len())) {
            for (store, (place, _)) in self.formula.stores.iter().enumerate() {
                let member = self.families.members[*place];
                let family = &self.families.list[member.family];
                let values: Vec<Reg> = cells.iter().map(|cell| cell[store]).collect();
                let aligned =
                    family.walk == Walk::Packed && (member.columns - self.families.phase) % values.len() as i64 == 0;
                if whole_rows && aligned {
                    let to = self.address(member.family, row + member.rows, member.columns);
                    self.code.store(&values, self.rows[row as usize], family.element, to);
                    continue;
                }
                for (column, value) in (0..).zip(values) {
                    let to = self.address(member.family, row + member.rows, column + member.columns);
                    let guard = self.in_box(row, column);
                    self.code.store(&[value], Some(guard), family.element, to);
                }
            }
        }
    }
}
