//! Has each thread of a deep 3D stencil march through several layers, so that it loads each of them once.
//!
//! A node's *advance* is how many steps before its cell is stored it can be had. The thread carries it in registers
//! until its last use. A star stencil carries least if it keeps loads, and a box stencil if it keeps partial sums.

use std::collections::{BTreeMap, HashMap};

use super::Tiler;
use super::family::{Family, LaneStride, Member};
use crate::analysis::{Formula, Node, NodeId};
use crate::ir::Nest;
use crate::ir::Type::I64;
use crate::kernel_ir::{Condition, Divider, Exit, Inverses, Space, Term, Variable};
use crate::schedule::arguments::Argument;

/// The registers that a thread may have for what it carries, and for elements that all layers share.
const MAX_CARRIED_WORDS: usize = 72;
const MAX_SHARED_WORDS: usize = 32;
/// A march is light if it reads one array, and carries no more than this.
const MAX_LIGHT_WORDS: usize = 8;

/// How a thread marches.
#[derive(Clone, Copy, Debug)]
pub(in crate::schedule) struct Pace {
    /// The most layers that a thread takes. A longer march loads less twice, but its blocks drift further apart.
    pub(in crate::schedule) layers: u64,
    /// How many blocks a multiprocessor should have registers for.
    pub(super) resident_blocks: usize,
    /// The steps in a turn of the march's loop. With several, the arithmetic of one hides the loads of the next.
    steps_a_turn: i64,
    /// How many steps before its load a layer is brought into the cache.
    steps_ahead: i64,
}

const LIGHT: Pace = Pace { layers: 12, resident_blocks: 4, steps_a_turn: 2, steps_ahead: 2 };
const HEAVY: Pace = Pace { layers: 24, resident_blocks: 2, steps_a_turn: 1, steps_ahead: 1 };

/// A node in one cell: the node, how many layers further on the cell is, and its column.
type Instance = (NodeId, i64, i64);

#[derive(Debug)]
pub(in crate::schedule) struct March {
    level: usize,
    /// The instances that a step takes from the step before.
    carried: Vec<Instance>,
    /// The loads that are the same in all layers, such as weights, if they stay in registers.
    shared: Vec<NodeId>,
    /// For each family that is prefetched, the load that comes to a layer first.
    leaders: Vec<Member>,
    pub(in crate::schedule) pace: Pace,
}

impl March {
    /// Plans a march along `level`. `None` if a tile of this `width` would carry nothing, or too much.
    pub(super) fn new(
        (nest, formula): (&Nest, &Formula),
        (list, members): (&[Family], &[Member]),
        level: usize,
        width: usize,
    ) -> Option<March> {
        let advance_of = |Member { family, columns, rows, layers }: Member| {
            // Each layer between two that a cell reads at one place is in range too.
            let above = members.iter().filter(|it| (it.family, it.columns, it.rows) == (family, columns, rows));
            match &list[family] {
                own if nest.writes(own.array) => Some(0),
                own if !own.levels[level] => None,
                own if own.stride == LaneStride::Packed => above.map(|it| it.layers - layers).max(),
                _ => Some(0),
            }
        };
        let words = |ids: &mut dyn Iterator<Item = NodeId>| -> usize {
            ids.map(|id| formula.nodes[id].1.bytes().div_ceil(4)).sum()
        };
        let carrying = |computes_early: bool| {
            let advances = advances(formula, level, computes_early, |map| advance_of(members[map]));
            let carried = carried(formula, members, &advances, width);
            (words(&mut carried.iter().map(|(id, ..)| *id)), carried)
        };
        let (carried_words, carried) = [false, true].map(carrying).into_iter().min_by_key(|(words, _)| *words)?;
        if width == 1 || !(1..=MAX_CARRIED_WORDS).contains(&carried_words) || !nest.selections.is_empty() {
            return None;
        }

        let (mut shared, mut moving) = (Vec::new(), Vec::new());
        for (id, (node, _)) in formula.nodes.iter().enumerate() {
            match node {
                Node::Load(map) if advance_of(members[*map]).is_none() => shared.push(id),
                Node::Load(map) => moving.push(members[*map]),
                _ => {}
            }
        }
        let has_room = words(&mut shared.iter().copied()) <= MAX_SHARED_WORDS;
        shared.retain(|_| has_room);
        moving.sort_by_key(|it| (it.family, -it.layers, it.rows.abs(), it.columns.abs()));
        moving.dedup_by_key(|member| member.family);
        let is_light = moving.len() == 1 && has_room && carried_words <= MAX_LIGHT_WORDS;
        moving.retain(|member| list[member.family].stride == LaneStride::Packed);
        Some(March { level, carried, shared, leaders: moving, pace: if is_light { LIGHT } else { HEAVY } })
    }

    /// Writes a thread's march. `tile` is in the thread's first layer.
    pub(super) fn emit<'a>(&'a self, tile: Tiler<'a>) {
        let (work, families, level) = (tile.work, tile.families, self.level);
        let (code, first, count) = (work.code, tile.offsets[level], work.read(I64, Argument::Count(0, level)));
        let end = (first + work.read(I64, Argument::Layers)).min(count);
        let Pace { steps_a_turn, steps_ahead, .. } = self.pace;
        let mut marcher = Marcher { march: self, tile, computed: HashMap::new() };
        let shared = self.shared.iter().flat_map(|id| marcher.columns().map(move |column| (*id, 0, column)));
        marcher.values(&Vec::from_iter(shared));

        // The first loads go through a clone, as what they leave in registers is out of date inside the loop.
        let mut start = marcher.clone();
        (0..steps_ahead).for_each(|layer| start.prefetch(layer, (first + layer).lt(end)));
        let carried: Vec<Variable> = start.values(&self.carried).into_iter().map(Term::variable).collect();
        let moving = (0..families.list.len()).filter(|family| families.list[*family].levels[level]);
        let pointers: Vec<(usize, Variable)> =
            moving.map(|family| (family, start.tile.address(family, [0, 0]).variable())).collect();
        let layer = first.variable();
        let mut turn = |done: Exit<'a>| {
            let base = layer.get();
            marcher.tile.pointers.extend(pointers.iter().map(|(family, pointer)| ((*family, [0, 0]), pointer.get())));
            self.carried.iter().zip(&carried).for_each(|(instance, variable)| marcher.set(*instance, variable.get()));
            for step in 0..steps_a_turn {
                marcher.tile.offsets[level] = base + step;
                marcher.prefetch(step + steps_ahead, (base + (step + steps_ahead)).lt(end));
                let next = marcher.step(step);
                if step + 1 == steps_a_turn {
                    carried.iter().zip(next).for_each(|(variable, value)| variable.set(value));
                    pointers
                        .iter()
                        .for_each(|(id, pointer)| pointer.increase(start.tile.step(*id, level) * steps_a_turn));
                    layer.increase(steps_a_turn);
                }
                done.take_unless((base + (step + 1)).lt(end));
            }
        };
        code.block(|done| code.forever(|| turn(done)));
    }
}

/// The advance of each node, which is `None` for a leaf that is the same in all layers.
/// Unless `computes_early`, only a load has an advance above 0.
fn advances(
    formula: &Formula,
    level: usize,
    computes_early: bool,
    of_map: impl Fn(usize) -> Option<i64>,
) -> Vec<Option<i64>> {
    let mut advances = Vec::<Option<i64>>::new();
    for (node, _) in &formula.nodes {
        let earliest = node.operands().iter().filter_map(|id| advances[*id]).min().filter(|_| computes_early);
        advances.push(match node {
            Node::Load(map) => of_map(*map),
            Node::Level(own) => (*own == level).then_some(0),
            Node::Constant(_) | Node::Scalar(_) => None,
            _ => earliest.or(Some(0)),
        });
    }
    advances
}

/// The instances that are had in an earlier step than that of their last user. Loads of one element count once.
fn carried(formula: &Formula, members: &[Member], advances: &[Option<i64>], width: usize) -> Vec<Instance> {
    let mut needed_until = advances.to_vec();
    formula.stores.iter().chain(&formula.reductions).for_each(|(_, id)| needed_until[*id] = advances[*id].and(Some(0)));
    for ((node, _), advance) in formula.nodes.iter().zip(advances) {
        node.operands().iter().for_each(|id| needed_until[*id] = needed_until[*id].min(*advance));
    }
    let mut instances = BTreeMap::new();
    for (id, (node, _)) in formula.nodes.iter().enumerate() {
        let layers = needed_until[id].unwrap_or(0)..advances[id].unwrap_or(0);
        for (layer, column) in layers.flat_map(|layer| (0..width as i64).map(move |column| (layer, column))) {
            let key = match node {
                Node::Load(map) => {
                    let Member { family, columns, rows, layers } = members[*map];
                    (None, family, rows, layers + layer, columns + column)
                }
                _ => (Some(id), 0, 0, layer, column),
            };
            instances.insert(key, (id, layer, column));
        }
    }
    instances.into_values().collect()
}

/// Writes the steps of one thread's march.
#[derive(Clone)]
struct Marcher<'a> {
    march: &'a March,
    /// The tile, which has the loads that are in registers.
    tile: Tiler<'a>,
    /// The nodes other than loads that are in registers.
    computed: HashMap<Instance, Term<'a>>,
}

impl<'a> Marcher<'a> {
    fn columns(&self) -> std::ops::Range<i64> {
        0..self.tile.columns.len() as i64
    }

    /// Brings into the cache what the step of a layer will be the first to load, if that step `exists`.
    fn prefetch(&mut self, layer: i64, exists: Condition<'a>) {
        for &Member { family, columns, rows, layers } in &self.march.leaders {
            let element = self.tile.families.list[family].element;
            let pointer = self.tile.address(family, [rows, layers + layer]).pointer(Space::Global, element);
            pointer.offset(columns * element.bytes() as i64).prefetch(exists);
        }
    }

    fn set(&mut self, instance @ (id, layer, column): Instance, value: Term<'a>) {
        if let Node::Load(map) = self.tile.formula.nodes[id].0 {
            self.tile.layer = layer;
            self.tile.loaded.insert(self.tile.place_of(self.tile.families.members[map], 0, column), value);
        } else {
            self.computed.insert(instance, value);
        }
    }

    /// Computes the `wanted` instances, reusing those that are in registers.
    fn values(&mut self, wanted: &[Instance]) -> Vec<Term<'a>> {
        let Marcher { tile, computed, .. } = self;
        let (formula, mut open, mut missing) = (tile.formula, wanted.to_vec(), BTreeMap::new());
        while let Some(instance @ (id, layer, column)) = open.pop() {
            if !computed.contains_key(&instance) && missing.insert((layer, column, id), instance).is_none() {
                open.extend(formula.nodes[id].0.operands().iter().map(|operand| (*operand, layer, column)));
            }
        }
        Divider::emit(Inverses::default(), |divider| {
            let mut known = computed.clone();
            for &instance @ (id, layer, column) in missing.values() {
                tile.layer = layer;
                let value = tile.node(divider, id, [0, column], |operand| known[&(operand, layer, column)]);
                known.insert(instance, value);
            }
            wanted.iter().map(|instance| known[instance]).collect()
        })
    }

    /// Finishes the cells of a layer, and gives what the next step takes.
    fn step(&mut self, layer: i64) -> Vec<Term<'a>> {
        let formula = self.tile.formula;
        let results =
            |column| formula.stores.iter().chain(&formula.reductions).map(move |(_, id)| (*id, layer, column));
        let next =
            Vec::from_iter(self.march.carried.iter().map(|(id, ahead, column)| (*id, layer + ahead + 1, *column)));
        let mut values = self.values(&Vec::from_iter(self.columns().flat_map(results).chain(next.iter().copied())));
        let carried = values.split_off(values.len() - next.len());
        next.iter().zip(&carried).for_each(|(instance, value)| self.set(*instance, *value));
        self.tile.layer = layer;
        self.tile.address_stores(0);
        self.tile.finish(&values);
        carried
    }
}
