//! Groups the places of a formula that are a fixed number of iterations apart.
//!
//! The cells of a tile share what they load through a family, and it needs only one pointer.

use std::collections::{BTreeMap, HashSet};

use crate::analysis::{Affine, Formula, Place, Poly, Program};
use crate::ir::{ArrayId, MAX_RANK, Type, Value};
use crate::plan::Plan;
use crate::ptx::VECTOR_BYTES;
use crate::schedule::{Argument, Variant};

/// Rows in a tile: enough to share most loads of a stencil, and to keep several in flight.
const TILE_ROWS: usize = 4;
/// A longer formula has work enough for a thread in one row.
const MAX_NODES_FOR_ROWS: usize = 128;
const MAX_TILE_WIDTH: usize = 4;
/// Places further apart share no load, so they gain nothing from one family.
const MAX_SHIFT: i128 = 64;

/// How a family's address changes from one lane's iteration to the next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Walk {
    /// By one element, and the index is the lanes' variable plus a constant: vectors can be aligned.
    Packed,
    Fixed,
    Strided,
}

#[derive(Debug)]
pub(crate) struct Family {
    pub(crate) array: ArrayId,
    pub(crate) element: Type,
    pub(crate) walk: Walk,
    pub(crate) changes_with_row: bool,
    /// The [`Member::columns`] of its members.
    pub(crate) columns: HashSet<i64>,
    /// A member, and its shifts along each axis of the array.
    example: (usize, Vec<i128>),
}

/// A place, as its family's element in the iteration that is this many lanes and rows further on.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Member {
    pub(crate) family: usize,
    pub(crate) columns: i64,
    pub(crate) rows: i64,
}

#[derive(Debug)]
pub(crate) struct Families {
    pub(crate) list: Vec<Family>,
    /// One for each place.
    pub(crate) members: Vec<Member>,
    /// The width and height of a tile.
    pub(crate) cells: [usize; 2],
    /// The shift of the first store, or else of a load. Tiles are placed so that it is aligned.
    pub(crate) phase: i64,
}

impl Families {
    pub(crate) fn new(program: &Program, formula: &Formula, variant: &Variant, order: &[usize]) -> Families {
        let lanes = program.levels[order[0]];
        let rows = order.get(1).map(|level| program.levels[*level]);
        let (mut list, mut members, mut bases) = (Vec::<Family>::new(), Vec::new(), BTreeMap::new());
        for (id, place) in formula.places.iter().enumerate() {
            let mut base = place.clone();
            let mut shifts = vec![0; place.indices.len()];
            let mut take_shift = |level: Option<Value>| {
                let axis = sole_axis(place, level?)?;
                let shift = Some(base.indices[axis].offset.constant_part()).filter(|shift| shift.abs() <= MAX_SHIFT)?;
                base.indices[axis].offset = base.indices[axis].offset.without_constant();
                shifts[axis] += shift;
                Some(shift as i64)
            };
            let (columns, row_shift) = (take_shift(Some(lanes)).unwrap_or(0), take_shift(rows).unwrap_or(0));
            let is_aligned = |axis: usize| base.indices[axis].terms.len() == 1 && base.indices[axis].offset.is_zero();
            let walk = match sole_axis(place, lanes) {
                Some(axis) if Some(axis) == variant.inner_axes[place.array.0] && is_aligned(axis) => Walk::Packed,
                _ if uses(place, lanes) => Walk::Strided,
                _ => Walk::Fixed,
            };
            let family = *bases.entry(base).or_insert(list.len());
            if family == list.len() {
                let (array, changes_with_row) = (place.array, rows.is_some_and(|rows| uses(place, rows)));
                list.push(Family {
                    array,
                    element: program.nest.element(array),
                    walk,
                    changes_with_row,
                    columns: HashSet::new(),
                    example: (id, shifts),
                });
            }
            list[family].columns.insert(columns);
            members.push(Member { family, columns, rows: row_shift });
        }

        let first_packed = members.iter().position(|member| list[member.family].walk == Walk::Packed);
        let leader = members[formula.stores.first().map(|(place, _)| *place).or(first_packed).unwrap_or(0)];
        let widest =
            list.iter().filter(|family| family.walk == Walk::Packed).map(|family| family.element.bytes()).max();
        let width = match (list[leader.family].walk, widest) {
            (Walk::Packed, Some(bytes)) => (VECTOR_BYTES / bytes).min(MAX_TILE_WIDTH),
            _ => 1,
        };
        let height = if rows.is_some() && formula.nodes.len() <= MAX_NODES_FOR_ROWS { TILE_ROWS } else { 1 };
        Families { list, members, cells: [width, height], phase: leader.columns }
    }

    pub(in crate::schedule) fn arguments(&self, depth: usize) -> impl Iterator<Item = Argument> {
        (0..self.list.len()).flat_map(move |family| {
            (0..depth).map(move |level| Argument::Step(family, level)).chain([Argument::Origin(family)])
        })
    }

    /// How far before `start` the first aligned tile begins.
    pub(crate) fn lead(&self, start: i128) -> u64 {
        (start + i128::from(self.phase)).rem_euclid(self.cells[0] as i128) as u64
    }
}

fn uses(place: &Place, level: Value) -> bool {
    place.indices.iter().any(|index| index.terms.contains_key(&level))
}

/// The axis that `level` walks one element at a time, if it appears on no other.
fn sole_axis(place: &Place, level: Value) -> Option<usize> {
    let mut steps = place.indices.iter().enumerate().filter_map(|(axis, index)| Some((axis, index.terms.get(&level)?)));
    steps.next().filter(|(_, step)| **step == Poly::constant(1) && steps.next().is_none()).map(|(axis, _)| axis)
}

impl Family {
    /// What `index` makes of the form of each axis, modulo 2^64.
    fn indices(&self, plan: &Plan, index: impl Fn(usize, &Affine) -> i128) -> [u64; MAX_RANK] {
        let forms = &plan.places.as_ref().expect("tiles serve only plans with a formula")[self.example.0];
        std::array::from_fn(|axis| forms.get(axis).map_or(0, |form| index(axis, form) as u64))
    }

    /// Its indices in the first iteration.
    pub(crate) fn origin(&self, program: &Program, plan: &Plan) -> [u64; MAX_RANK] {
        let first_index = |axis: usize, form: &Affine| {
            let terms = program.levels.iter().zip(&plan.levels);
            let moved = terms.filter_map(|(index, level)| Some(form.steps.get(index)?.wrapping_mul(level.start)));
            moved.fold(form.offset - self.example.1[axis], i128::wrapping_add)
        };
        self.indices(plan, first_index)
    }

    /// How its indices change with each step of a level.
    pub(crate) fn step(&self, level: Value, plan: &Plan) -> [u64; MAX_RANK] {
        self.indices(plan, |_, form| form.steps.get(&level).copied().unwrap_or(0))
    }
}
