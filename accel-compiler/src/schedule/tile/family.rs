//! Groups the access maps of a formula that are a fixed number of iterations apart.
//!
//! The cells of a tile share what they load through a family, and it needs only one pointer.

use std::collections::{BTreeMap, HashSet};

use crate::analysis::{AccessMap, Motion, Poly, Program, Subscript};
use crate::decline::Decline;
use crate::ir::{ArrayId, MAX_RANK, Type};
use crate::kernel_ir::VECTOR_BYTES;
use crate::plan::Plan;
use crate::schedule::Variant;
use crate::schedule::arguments::{Argument, Arguments};

/// Rows in a tile: enough to share most loads of a stencil, and to keep several in flight.
const TILE_ROWS: usize = 4;
/// A longer formula has work enough for a thread in one row.
const MAX_NODES_FOR_ROWS: usize = 128;
const MAX_TILE_WIDTH: usize = 4;
/// Maps that are further apart share no load, so they gain nothing from one family.
const MAX_SHIFT: i128 = 64;

/// How a family's address changes from one lane's iteration to the next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum LaneStride {
    /// By one element, and the index is the lanes' variable plus a constant: vectors can be aligned.
    Packed,
    Zero,
    Other,
}

#[derive(Debug)]
pub(in crate::schedule) struct Family {
    pub(in crate::schedule) array: ArrayId,
    pub(super) element: Type,
    pub(super) stride: LaneStride,
    pub(super) changes_with_row: bool,
    /// The [`Member::columns`] of its members.
    pub(super) columns: HashSet<i64>,
    /// The map of one member, and its shifts along each axis of the array.
    example: (usize, [i128; MAX_RANK]),
}

/// A map, as its family's element in the iteration that is this many lanes and rows further on.
#[derive(Clone, Copy, Debug)]
pub(super) struct Member {
    pub(super) family: usize,
    pub(super) columns: i64,
    pub(super) rows: i64,
}

#[derive(Debug)]
pub(in crate::schedule) struct Families {
    pub(in crate::schedule) list: Vec<Family>,
    /// One for each map.
    pub(super) members: Vec<Member>,
    /// The width and height of a tile.
    pub(in crate::schedule) cells: [usize; 2],
    /// The shift of the first store, or else of a load. Tiles are placed so that it is aligned.
    pub(super) phase: i64,
}

impl Families {
    /// `order` has the level of the lanes, and then that of the rows. It adds what tiles read to `arguments`.
    pub(in crate::schedule) fn new(
        program: &Program,
        variant: &Variant,
        order: &[usize],
        arguments: &mut Arguments,
    ) -> Result<Families, Decline> {
        let (formula, lanes, rows) =
            (program.formula.as_ref().map_err(Decline::clone)?, order[0], order.get(1).copied());
        let (mut list, mut members, mut bases) = (Vec::<Family>::new(), Vec::new(), BTreeMap::new());
        for (id, map) in formula.maps.iter().enumerate() {
            let (mut base, mut shifts) = (map.clone(), [0; MAX_RANK]);
            let mut take_shift = |level: Option<usize>| {
                let axis = map.unit_axis(level?)?;
                let (rest, shift) =
                    Some(base.subscripts[axis].split()).filter(|(_, shift)| shift.abs() <= MAX_SHIFT)?;
                base.subscripts[axis] = rest;
                shifts[axis] += shift;
                Some(shift as i64)
            };
            let (columns, row_shift) = (take_shift(Some(lanes)).unwrap_or(0), take_shift(rows).unwrap_or(0));
            let family = *bases.entry(base).or_insert_with_key(|base| {
                list.push(Family {
                    array: map.array,
                    element: program.nest.element(map.array),
                    stride: LaneStride::of(base, lanes, variant.inner_axes[map.array.0]),
                    changes_with_row: rows.is_some_and(|rows| map.uses(rows)),
                    columns: HashSet::new(),
                    example: (id, shifts),
                });
                list.len() - 1
            });
            list[family].columns.insert(columns);
            members.push(Member { family, columns, rows: row_shift });
        }
        if !arguments.have_room_for(list.len() * (variant.depth + 1)) {
            return Err(Decline::new("its accesses need more pointers than a kernel can take"));
        }
        for family in 0..list.len() {
            let steps = (0..variant.depth).map(|level| Argument::Step(family, level));
            arguments.0.extend(steps.chain([Argument::Origin(family)]));
        }

        let first_packed = members.iter().position(|member| list[member.family].stride == LaneStride::Packed);
        let leader = members[formula.stores.first().map(|(map, _)| *map).or(first_packed).unwrap_or(0)];
        let packed = list.iter().filter(|family| family.stride == LaneStride::Packed);
        let width = match (list[leader.family].stride, packed.map(|family| family.element.bytes()).max()) {
            (LaneStride::Packed, Some(widest)) => (VECTOR_BYTES / widest).min(MAX_TILE_WIDTH),
            _ => 1,
        };
        let height = if rows.is_some() && formula.nodes.len() <= MAX_NODES_FOR_ROWS { TILE_ROWS } else { 1 };
        Ok(Families { list, members, cells: [width, height], phase: leader.columns })
    }

    /// How far before `start` the first aligned tile begins.
    pub(in crate::schedule) fn lead(&self, start: i128) -> u64 {
        (start + i128::from(self.phase)).rem_euclid(self.cells[0] as i128) as u64
    }
}

impl LaneStride {
    /// `base` is a map without its shifts, to an array whose elements are adjacent along `inner_axis`.
    fn of(base: &AccessMap<Poly>, lanes: usize, inner_axis: Option<usize>) -> LaneStride {
        match base.unit_axis(lanes).filter(|axis| Some(*axis) == inner_axis).map(|axis| &base.subscripts[axis]) {
            Some(index) if index.motion() == Motion::Unit(lanes) && index.offset.is_zero() => LaneStride::Packed,
            _ if base.uses(lanes) => LaneStride::Other,
            _ => LaneStride::Zero,
        }
    }
}

impl Family {
    /// What `index` makes of the subscript of each axis, modulo 2^64.
    fn indices(&self, plan: &Plan, index: impl Fn(usize, &Subscript<i128>) -> i128) -> [u64; MAX_RANK] {
        let map = &plan.maps.as_ref().expect("tiles serve only plans with a formula").list[self.example.0];
        std::array::from_fn(|axis| map.subscripts.get(axis).map_or(0, |subscript| index(axis, subscript) as u64))
    }

    /// Its indices in the first iteration.
    pub(in crate::schedule) fn origin(&self, plan: &Plan) -> [u64; MAX_RANK] {
        self.indices(plan, |axis, Subscript { steps, offset }| {
            let moved = steps.iter().zip(&plan.levels).map(|(step, level)| step.wrapping_mul(level.start));
            moved.fold(offset - self.example.1[axis], i128::wrapping_add)
        })
    }

    /// How its indices change with each step of a level.
    pub(in crate::schedule) fn step(&self, level: usize, plan: &Plan) -> [u64; MAX_RANK] {
        self.indices(plan, |_, subscript| subscript.steps[level])
    }
}
