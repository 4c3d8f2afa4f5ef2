//! The schedule for a formula: each thread computes a few rows of a few cells, with vector accesses.
//!
//! Cells of a tile that lie outside the loops' bounds are computed from whatever is there, and not stored.

mod family;
mod march;

use std::collections::HashMap;

pub(super) use family::Families;
use family::{LaneStride, Member, VECTOR_LENGTH};

use super::arguments::Argument;
use super::packing::Packing;
use super::selection::{self, Offers};
use super::work::Work;
use super::{nodes, space};
use crate::analysis::{Formula, Node, NodeId};
use crate::decline::Decline;
use crate::ir::Type::{I64, U64};
use crate::kernel_ir::{Bits, Condition, Divider, Inverses, Pointer, Space, Term, VECTOR_BYTES};
use crate::plan::Plan;

/// Whether tiles can run the launches of a plan.
pub(super) fn serves(plan: &Plan) -> Result<(), Decline> {
    let maps = plan.maps.as_ref().map_err(Decline::clone)?;
    maps.irregular.map_or(Ok(()), |(site, reason)| Err(Decline::at(site, reason)))?;
    maps.stray_load.map_or(Ok(()), |site| Err(Decline::at(site, "is kept in range only by a condition")))
}

pub(super) fn emit(work: &Work, families: &Families) {
    let formula = work.kernel.program.formula.as_ref().expect("families come from a formula");
    let offsets = space::offsets(work);
    let [width, height] = families.cells.map(|cells| cells as i64);
    let is_inside = |position: usize, cell: i64| {
        let level = work.kernel.space.order[position];
        (offsets[level] + cell).reinterpret(U64).lt(work.read(U64, Argument::Count(0, level)))
    };
    let columns = (0..width).map(|column| is_inside(0, column)).collect();
    let rows = (0..height).map(|row| (row > 0).then(|| is_inside(1, row))).collect();
    let (pointers, loaded, invariants) = Default::default();
    let mut tile = Tiler { work, formula, families, offsets, columns, rows, layer: 0, pointers, loaded, invariants };
    match &families.march {
        Some(march) => march.emit(tile),
        None => {
            // All loads come before any store, so that they are in flight together.
            let results = tile.cells();
            tile.finish(&results);
        }
    }
}

/// An element: its family, its row and its layer, and its column.
type Place = (usize, [i64; 2], i64);

/// Writes the code of one thread's tile.
#[derive(Clone)]
struct Tiler<'a> {
    work: &'a Work<'a>,
    formula: &'a Formula,
    families: &'a Families,
    /// How far the tile's first cell is from the start of each level.
    offsets: Vec<Term<'a>>,
    /// Whether each column is within the bounds.
    columns: Vec<Condition<'a>>,
    /// Whether each row is within the bounds. The first always is.
    rows: Vec<Option<Condition<'a>>>,
    /// How many layers the tile has marched past the layer of its pointers.
    layer: i64,
    /// The addresses of the first column, by family, row and layer. Each is made before the stores branch.
    pointers: HashMap<(usize, [i64; 2]), Term<'a>>,
    /// The elements that are in registers.
    loaded: HashMap<Place, Term<'a>>,
    /// The constants and the scalars.
    invariants: HashMap<NodeId, Term<'a>>,
}

impl<'a> Tiler<'a> {
    /// Folds and stores the `results` of the tile's cells.
    fn finish(&mut self, results: &[Term<'a>]) {
        let (work, formula) = (self.work, self.formula);
        let results: Vec<&[Term]> = results.chunks(formula.stores.len() + formula.reductions.len()).collect();
        self.reduce(&results, false);
        // Few tiles have an offer that is as good as the best so far.
        // Those compute their cells again, so that the assembler drops from the usual path what only an offer needs.
        let terms = results.iter().flat_map(|cell| formula.reductions.iter().zip(&cell[formula.stores.len()..]));
        let may_win = terms.filter_map(|((accumulator, _), term)| selection::may_win(work, *accumulator, *term));
        if let Some(may_win) = may_win.reduce(|any, next| any | next) {
            may_win.then(|| {
                let again = self.clone().cells();
                self.reduce(&Vec::from_iter(again.chunks(results[0].len())), true);
            });
        }
        let has_whole_rows = self.columns[0] & self.columns[self.columns.len() - 1];
        has_whole_rows.branch(|has_whole_rows| self.store(&results, has_whole_rows));
    }

    /// The row and the column of each cell.
    fn positions(&self) -> impl Iterator<Item = (i64, i64)> + use<> {
        let [width, height] = self.families.cells.map(|cells| cells as i64);
        (0..height).flat_map(move |row| (0..width).map(move |column| (row, column)))
    }

    fn cells(&mut self) -> Vec<Term<'a>> {
        Divider::emit(Inverses::default(), |divider| {
            self.positions().flat_map(|(row, column)| self.cell(divider, row, column)).collect()
        })
    }

    /// Computes one cell, and gives the value of each store, and then the term of each reduction.
    fn cell(&mut self, divider: &mut Divider<'a>, row: i64, column: i64) -> Vec<Term<'a>> {
        let mut values = Vec::<Term>::new();
        for id in 0..self.formula.nodes.len() {
            values.push(self.node(divider, id, [row, column], |id| values[id]));
        }
        self.address_stores(row);
        self.formula.stores.iter().chain(&self.formula.reductions).map(|(_, node)| values[*node]).collect()
    }

    fn node(
        &mut self,
        divider: &mut Divider<'a>,
        id: NodeId,
        [row, column]: [i64; 2],
        operand: impl Fn(NodeId) -> Term<'a>,
    ) -> Term<'a> {
        let (work, (node, ty)) = (self.work, &self.formula.nodes[id]);
        let value = match node {
            _ if self.invariants.contains_key(&id) => self.invariants[&id],
            Node::Scalar(scalar) => work.read(*ty, Argument::Scalar(0, *scalar)),
            Node::Level(level) => {
                let offset = self.offset_of(*level, row, column);
                (work.read(I64, Argument::Start(0, *level)) + offset).cast(*ty)
            }
            Node::Load(map) => self.load(self.families.members[*map], row, column),
            _ => nodes::compute(work.code, Some(divider), (&self.formula.nodes, id), operand),
        };
        if matches!(node, Node::Constant(_) | Node::Scalar(_)) {
            self.invariants.insert(id, value);
        }
        value
    }

    fn address_stores(&mut self, row: i64) {
        for (map, _) in &self.formula.stores {
            let member = self.families.members[*map];
            self.address(member.family, [row + member.rows, self.layer + member.layers]);
        }
    }

    /// Folds the terms in each cell's `results`: those of the selections if `of_selections`, and otherwise the rest.
    fn reduce(&self, results: &[&[Term<'a>]], of_selections: bool) {
        let (nest, mut offers) = (&self.work.kernel.program.nest, Offers::default());
        for ((row, column), cell) in self.positions().zip(results) {
            let terms = self.formula.reductions.iter().zip(&cell[self.formula.stores.len()..]);
            for ((accumulator, _), term) in
                terms.filter(|((own, _), _)| nest.selection_of(*own).is_some() == of_selections)
            {
                let (fold, ty) = nest.accumulators[*accumulator];
                let term = term.only_if(self.is_inside(row, column), Bits(fold.identity(ty)));
                let offsets = || (0..self.offsets.len()).map(|level| self.offset_of(level, row, column)).collect();
                offers.reduce(self.work, *accumulator, term, offsets);
            }
        }
    }

    /// How far a cell is from the start of a level.
    fn offset_of(&self, level: usize, row: i64, column: i64) -> Term<'a> {
        let position = self.work.kernel.space.order.iter().position(|known| *known == level);
        self.offsets[level] + position.and_then(|position| [column, row].get(position).copied()).unwrap_or(0)
    }

    fn step(&self, family: usize, level: usize) -> Term<'a> {
        self.work.read(I64, Argument::Step(family, level))
    }

    /// The family's address in the tile's first column, some rows and layers further on.
    fn address(&mut self, family: usize, line: [i64; 2]) -> Term<'a> {
        if let Some(address) = self.pointers.get(&(family, line)) {
            return *address;
        }
        let order = &self.work.kernel.space.order;
        let address = match line {
            [0, 0] => {
                let (origin, offsets) =
                    (self.work.read(I64, Argument::Origin(family)), self.offsets.iter().enumerate());
                let offsets = offsets.filter(|(level, _)| self.families.list[family].levels[*level]);
                offsets.fold(origin, |address, (level, offset)| offset.mul_add(self.step(family, level), address))
            }
            [0, layer] => {
                let first = self.address(family, [0, 0]);
                self.step(family, order[2]).mul_add(layer, first)
            }
            [row, layer] => {
                let first = self.address(family, [0, layer]);
                self.step(family, order[1]).mul_add(row, first)
            }
        };
        self.pointers.insert((family, line), address);
        address
    }

    /// The pointer to a vector of `length` cells, and how they travel.
    fn pointer(&mut self, (id, line, column): Place, length: usize) -> (Pointer<'a>, Packing) {
        let (family, address, kernel) = (&self.families.list[id], self.address(id, line), self.work.kernel);
        let space = if kernel.program.nest.writes(family.array) { Space::Global } else { Space::ReadOnly };
        let packing = Packing::new(family.element, length);
        let pointer = match family.stride {
            LaneStride::Packed | LaneStride::Unaligned | LaneStride::Table => {
                address.pointer(space, packing.carrier).offset(column * family.element.bytes() as i64)
            }
            _ => self.step(id, kernel.space.order[0]).mul_add(column, address).pointer(space, packing.carrier),
        };
        (pointer, packing)
    }

    /// Stores adjacent cells, unless `guard` is false.
    fn put(&mut self, place: Place, values: &[Term<'a>], guard: Option<Condition<'a>>) {
        let (pointer, packing) = self.pointer(place, values.len());
        pointer.store(&packing.pack(values), guard);
    }

    fn is_inside(&self, row: i64, column: i64) -> Condition<'a> {
        let column = self.columns[column as usize];
        self.rows[row as usize].map_or(column, |row| row & column)
    }

    /// The element that a member reads for a cell.
    fn place_of(&self, member: Member, row: i64, column: i64) -> Place {
        let (family, order) = (&self.families.list[member.family], &self.work.kernel.space.order);
        let row = if family.changes_with_row { row + member.rows } else { 0 };
        let layer =
            if order.get(2).is_some_and(|level| family.levels[*level]) { self.layer + member.layers } else { 0 };
        let column = match family.stride {
            LaneStride::Zero => 0,
            LaneStride::Table => member.columns,
            _ => column + member.columns,
        };
        (member.family, [row, layer], column)
    }

    /// The element that a member reads for a cell, loaded unless it is in a register.
    /// Rows are computed in order and the bounds cut off the last ones, so the guard of its first user serves all.
    fn load(&mut self, member: Member, row: i64, column: i64) -> Term<'a> {
        let (family, place @ (_, line, at_column)) =
            (&self.families.list[member.family], self.place_of(member, row, column));
        if let Some(value) = self.loaded.get(&place) {
            return *value;
        }
        let width = self.columns.len() as i64;
        let vector_start = at_column - (at_column - self.families.phase).rem_euclid(width);
        let (first, count, guard) = match family.stride {
            // A vector that is wanted for one element only would waste bandwidth.
            LaneStride::Packed if self.wanted(member.family, vector_start..vector_start + width) > 1 => {
                (vector_start, width, self.rows[row as usize])
            }
            LaneStride::Table => {
                let length = (VECTOR_BYTES / family.element.bytes()).min(VECTOR_LENGTH) as i64;
                let first = at_column - at_column % length;
                let wanted = (first..first + length).filter(|column| family.columns.contains(column)).count();
                if wanted > 1 { (first, length, None) } else { (at_column, 1, None) }
            }
            LaneStride::Packed | LaneStride::Zero => (at_column, 1, self.rows[row as usize]),
            LaneStride::Unaligned | LaneStride::Other => (at_column, 1, Some(self.is_inside(row, column))),
        };
        let (pointer, packing) = self.pointer((member.family, line, first), count as usize);
        let values = packing.unpack(pointer.load_vector(count as usize / packing.cells, guard));
        // Another column may be within the bounds where this one is not, so it cannot share a strided load.
        if !family.stride.is_scattered() || width == 1 {
            self.loaded.extend((first..).zip(&values).map(|(column, value)| ((member.family, line, column), *value)));
        }
        values[(at_column - first) as usize]
    }

    /// How many of these columns some member of the family touches.
    fn wanted(&self, family: usize, columns: std::ops::Range<i64>) -> usize {
        let width = self.columns.len() as i64;
        let members = &self.families.list[family].columns;
        columns.filter(|column| (0..width).any(|cell| members.contains(&(column - cell)))).count()
    }

    /// Stores the tile's cells. `results` is indexed by cell, row after row, and then by store.
    fn store(&mut self, results: &[&[Term<'a>]], has_whole_rows: bool) {
        for (row, cells) in (0..).zip(results.chunks(self.columns.len())) {
            for (store, (map, _)) in self.formula.stores.iter().enumerate() {
                let Member { family, columns, rows, layers } = self.families.members[*map];
                let line = [row + rows, self.layer + layers];
                let values: Vec<Term> = cells.iter().map(|cell| cell[store]).collect();
                let is_aligned = self.families.list[family].stride == LaneStride::Packed
                    && (columns - self.families.phase) % values.len() as i64 == 0;
                if has_whole_rows && is_aligned {
                    self.put((family, line, columns), &values, self.rows[row as usize]);
                    continue;
                }
                for (column, value) in (0..).zip(values) {
                    self.put((family, line, column + columns), &[value], Some(self.is_inside(row, column)));
                }
            }
        }
    }
}
