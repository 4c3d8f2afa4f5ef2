//! Groups the access maps of a formula that are a fixed number of iterations apart.
//!
//! The cells of a tile share what they load through a family, and it needs only one pointer.

use std::collections::{BTreeMap, HashSet};

use super::march::March;
use crate::analysis::{AccessMap, Formula, MAX_LEVELS, Motion, Node, Poly, Program, Subscript};
use crate::decline::Decline;
use crate::ir::{ArrayId, MAX_RANK, Type};
use crate::kernel_ir::VECTOR_BYTES;
use crate::plan::Plan;
use crate::schedule::Variant;
use crate::schedule::arguments::{Argument, Arguments};

/// Rows in a tile: enough to share most loads of a stencil, and to keep several in flight.
const TILE_ROWS: usize = 4;
/// A formula of more nodes than this gets tiles of one row, which is work enough for a thread.
const MAX_NODES_FOR_ROWS: usize = 128;
/// The limit on nodes instead, if the rows share most of their loads, as those of a convolution do.
const MAX_NODES_FOR_SHARED_ROWS: usize = 256;
/// The most elements in a vector that is not [packed](crate::schedule::packing).
pub(super) const VECTOR_LENGTH: usize = 4;
/// The most cells in a tile of narrow integers.
const MAX_TILE_CELLS: usize = 32;
/// A stencil that reads this many layers is deep. With fewer, its limit is memory, and not the cache.
const MIN_DEEP_LAYERS: usize = 5;
/// Maps that are more steps apart than this share no load, so they gain nothing from one family.
const MAX_SHIFT: i128 = 64;
const MAX_LIGHT_ACCESSES: usize = 8;
/// The resident blocks for deep tiles.
/// Left alone, the assembler starts all of a large tile's loads at once, in so many registers that few warps fit.
const DEEP_RESIDENT_BLOCKS: usize = 4;
/// The resident blocks for a tile that uses each load many times.
/// It needs fewer loads in flight, if they are single words.
const DENSE_RESIDENT_BLOCKS: usize = 6;

/// How a family's address changes from one lane's iteration to the next.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum LaneStride {
    /// The address moves by one element, and the index is the lanes' variable plus a constant: vectors can be aligned.
    Packed,
    /// The address moves by one element, from a start whose alignment is unknown.
    Unaligned,
    Zero,
    /// The address moves with no level: the family is a row of a table, and its members are that row's columns.
    Table,
    Other,
}

#[derive(Debug)]
pub(in crate::schedule) struct Family {
    pub(in crate::schedule) array: ArrayId,
    pub(super) element: Type,
    pub(super) stride: LaneStride,
    pub(super) changes_with_row: bool,
    /// Whether the family's address depends on each level.
    pub(super) levels: [bool; MAX_LEVELS],
    /// The [`Member::columns`] of its members.
    pub(super) columns: HashSet<i64>,
    /// The number of one member's map, and how far that map is from the family's own.
    example: (usize, Shifts),
}

#[derive(Debug, Default)]
struct Shifts {
    /// The shift along each level.
    iterations: [i128; MAX_LEVELS],
    /// The shift along each axis of a table.
    indices: [i128; MAX_RANK],
}

/// An access map, as its family's element in the iteration that is this many columns, rows and layers further on.
#[derive(Clone, Copy, Debug)]
pub(super) struct Member {
    pub(super) family: usize,
    pub(super) columns: i64,
    pub(super) rows: i64,
    /// The shift along the third level, which is 0 unless the tiles march.
    pub(super) layers: i64,
}

#[derive(Debug)]
pub(in crate::schedule) struct Families {
    pub(in crate::schedule) list: Vec<Family>,
    /// The member that each access map is.
    pub(super) members: Vec<Member>,
    /// The width and height of a tile.
    pub(in crate::schedule) cells: [usize; 2],
    /// Whether the formula reads an array in so many layers that those are most of what a block would load.
    pub(in crate::schedule) is_deep: bool,
    /// How each thread goes through several layers, if it does.
    pub(in crate::schedule) march: Option<March>,
    /// How many blocks a multiprocessor should have registers for.
    pub(in crate::schedule) resident_blocks: usize,
    /// The shift in columns of the first store, or else of a load. Tiles are placed so that this access is aligned.
    pub(super) phase: i64,
}

impl Families {
    /// Groups the maps, sizes the tiles, and adds what they read to `arguments`.
    /// `order` has the level of the lanes, and then that of the rows.
    pub(in crate::schedule) fn new(
        program: &Program,
        variant: &Variant,
        order: &[usize],
        arguments: &mut Arguments,
    ) -> Result<Families, Decline> {
        let formula = program.formula.as_ref().map_err(Decline::clone)?;
        let mut families = Families::of_one_layer(program, formula, variant, order);
        if families.is_deep {
            families = families.marching(program, formula, variant, order).unwrap_or(families);
        }
        let list = &families.list;
        if !arguments.have_room_for(list.len() * (variant.depth + 1) + usize::from(families.march.is_some())) {
            return Err(Decline::new("its accesses need more pointers than a kernel can take"));
        }
        for family in 0..list.len() {
            let steps = (0..variant.depth).map(|level| Argument::Step(family, level));
            arguments.0.extend(steps.chain([Argument::Origin(family)]));
        }
        arguments.0.extend(families.march.as_ref().map(|_| Argument::Layers));
        Ok(families)
    }

    fn of_one_layer(program: &Program, formula: &Formula, variant: &Variant, order: &[usize]) -> Families {
        let (list, members) = group(program, formula, variant, &order[..order.len().min(2)]);
        let first_packed = members.iter().position(|member| list[member.family].stride == LaneStride::Packed);
        let leader = members[formula.stores.first().map(|(map, _)| *map).or(first_packed).unwrap_or(0)];
        let packed = list.iter().filter(|family| family.stride == LaneStride::Packed);
        let is_short = formula.nodes.len() <= MAX_NODES_FOR_ROWS;
        let is_dense = formula.nodes.len() <= MAX_NODES_FOR_SHARED_ROWS && rows_share_loads(&list, &members);
        let height = if order.len() > 1 && (is_short || is_dense) { TILE_ROWS } else { 1 };
        // The lanes of a wider tile would be further apart in the arrays that they do not walk along.
        let may_pack = is_short && list.iter().all(|family| !family.stride.is_scattered());
        let most_columns = if may_pack { MAX_TILE_CELLS / height } else { VECTOR_LENGTH };
        let width = match (list[leader.family].stride, packed.map(|family| family.element.bytes()).max()) {
            (LaneStride::Packed, Some(widest)) => (VECTOR_BYTES / widest).min(most_columns),
            _ => 1,
        };
        // A tile of one column shares loads only between its rows, so it gets twice as many.
        let height = if width == 1 && height > 1 && is_dense { 2 * height } else { height };
        let layers = order.get(2).map_or(1, |level| layers_read(&formula.maps, *level));
        let is_deep = layers >= MIN_DEEP_LAYERS || layers > 2 && width > 1 && is_dense;
        let is_simple =
            |(node, ty): &(Node, Type)| ty.bytes() <= 4 && !matches!(node, Node::Op(op, _) if op.slots() > 1);
        let has_one_result = formula.stores.len() + formula.reductions.len() == 1;
        let resident_blocks = match () {
            _ if has_one_result && height > 1 && is_dense && formula.nodes.iter().all(is_simple) => {
                DENSE_RESIDENT_BLOCKS
            }
            _ if is_deep => DEEP_RESIDENT_BLOCKS,
            _ => 1,
        };
        Families { list, members, cells: [width, height], is_deep, march: None, resident_blocks, phase: leader.columns }
    }

    /// The families for marching tiles of one row, if a thread can keep what the next layers need in registers.
    fn marching(&self, program: &Program, formula: &Formula, variant: &Variant, order: &[usize]) -> Option<Families> {
        let ([width, _], order) = (self.cells, order.get(..3)?);
        let (list, members) = group(program, formula, variant, order);
        let march = March::new((&program.nest, formula), (&list, &members), order[2], width)?;
        let resident_blocks = march.pace.resident_blocks;
        Some(Families { list, members, cells: [width, 1], march: Some(march), resident_blocks, ..*self })
    }

    /// Whether a tile needs so few registers that a multiprocessor holds several large blocks.
    pub(in crate::schedule) fn is_light(&self) -> bool {
        self.members.len() <= MAX_LIGHT_ACCESSES && self.resident_blocks == 1
    }

    /// How far before `start` the first aligned tile begins.
    pub(in crate::schedule) fn lead(&self, start: i128) -> u64 {
        (start + i128::from(self.phase)).rem_euclid(self.cells[0] as i128) as u64
    }
}

/// The families of maps that are whole steps apart along the levels in `order`, and the member that each map is.
fn group(program: &Program, formula: &Formula, variant: &Variant, order: &[usize]) -> (Vec<Family>, Vec<Member>) {
    let (lanes, rows) = (order[0], order.get(1).copied());
    let (mut list, mut members, mut bases) = (Vec::<Family>::new(), Vec::new(), BTreeMap::new());
    for (id, map) in formula.maps.iter().enumerate() {
        let (mut base, mut shifts) = (map.clone(), Shifts::default());
        let mut take_shift = |level: Option<usize>| {
            let (level, shift) = (level?, take_shift(&mut base, level?)?);
            shifts.iterations[level] = shift;
            Some(shift as i64)
        };
        let (columns, row_shift) = (take_shift(Some(lanes)).unwrap_or(0), take_shift(rows).unwrap_or(0));
        let layers = take_shift(order.get(2).copied()).unwrap_or(0);
        let inner_axis = variant.inner_axes[map.array.0];
        let in_table = column_in_table(map, inner_axis).filter(|_| !program.nest.writes(map.array));
        if let Some((axis, column)) = in_table {
            (base.subscripts[axis], shifts.indices[axis]) = (Subscript::default(), column);
        }
        let columns = in_table.map_or(columns, |(_, column)| column as i64);
        let family = *bases.entry(base).or_insert_with_key(|base| {
            list.push(Family {
                array: map.array,
                element: program.nest.element(map.array),
                stride: in_table.map_or_else(|| LaneStride::of(base, lanes, inner_axis), |_| LaneStride::Table),
                levels: std::array::from_fn(|level| map.uses(level)),
                changes_with_row: rows.is_some_and(|rows| map.uses(rows)),
                columns: HashSet::new(),
                example: (id, shifts),
            });
            list.len() - 1
        });
        list[family].columns.insert(columns);
        members.push(Member { family, columns, rows: row_shift, layers });
    }
    (list, members)
}

/// Takes whole steps of a level out of a map's offset, and gives their number.
/// A step may be an element, or a row of a flat index.
fn take_shift(map: &mut AccessMap<Poly>, level: usize) -> Option<i128> {
    let mut moving = map.subscripts.iter_mut().filter(|subscript| !subscript.steps[level].is_zero());
    let Subscript { steps, offset } = moving.next().filter(|_| moving.next().is_none())?;
    let shift = offset.multiples_of(&steps[level]).filter(|shift| shift.abs() <= MAX_SHIFT)?;
    *offset = offset.add_scaled(-shift, &steps[level])?;
    Some(shift)
}

/// The axis along which a table's elements are adjacent, and the constant index there, if no level moves the map.
fn column_in_table(map: &AccessMap<Poly>, inner_axis: Option<usize>) -> Option<(usize, i128)> {
    let axis = inner_axis.filter(|_| !(0..MAX_LEVELS).any(|level| map.uses(level)))?;
    map.subscripts[axis].offset.as_constant().filter(|column| (0..=MAX_SHIFT).contains(column)).map(|it| (axis, it))
}

/// The most different offsets that the accesses to one array have along a level.
fn layers_read(maps: &[AccessMap<Poly>], level: usize) -> usize {
    let mut offsets = BTreeMap::<ArrayId, HashSet<i128>>::new();
    for (map, axis) in maps.iter().filter_map(|map| Some((map, map.unit_axis(level)?))) {
        offsets.entry(map.array).or_default().insert(map.subscripts[axis].offset.constant_part());
    }
    offsets.values().map(HashSet::len).max().unwrap_or(0)
}

/// Whether at least half of the loads that move with the rows are also those of the row before.
fn rows_share_loads(list: &[Family], members: &[Member]) -> bool {
    let moving = members.iter().filter(|member| list[member.family].changes_with_row);
    let places: HashSet<_> = moving.map(|member| (member.family, member.columns, member.rows)).collect();
    let shared = places.iter().filter(|(family, columns, rows)| places.contains(&(*family, *columns, rows + 1)));
    2 * shared.count() >= places.len()
}

impl LaneStride {
    /// Whether each element must be loaded by itself, and only for a cell that is within the bounds.
    pub(super) fn is_scattered(self) -> bool {
        matches!(self, LaneStride::Unaligned | LaneStride::Other)
    }

    /// The lane stride of `base`, a map without its shifts, in an array whose elements are adjacent along `inner_axis`.
    fn of(base: &AccessMap<Poly>, lanes: usize, inner_axis: Option<usize>) -> LaneStride {
        match base.unit_axis(lanes).filter(|axis| Some(*axis) == inner_axis).map(|axis| &base.subscripts[axis]) {
            Some(index) if index.motion() == Motion::Unit(lanes) && index.offset.is_zero() => LaneStride::Packed,
            Some(_) => LaneStride::Unaligned,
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

    /// The family's indices in the first iteration.
    pub(in crate::schedule) fn origin(&self, plan: &Plan) -> [u64; MAX_RANK] {
        self.indices(plan, |axis, Subscript { steps, offset }| {
            let Shifts { iterations, indices } = &self.example.1;
            let starts = plan.levels.iter().zip(iterations).map(|(level, shift)| level.start - shift);
            let moved = steps.iter().zip(starts).map(|(step, start)| step.wrapping_mul(start));
            moved.fold(offset - indices[axis], i128::wrapping_add)
        })
    }

    /// How the family's indices change with each step of a level.
    pub(in crate::schedule) fn step(&self, level: usize, plan: &Plan) -> [u64; MAX_RANK] {
        self.indices(plan, |_, subscript| subscript.steps[level])
    }
}
