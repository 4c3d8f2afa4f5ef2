//! Computes a layer of a field from those that are in registers.

use std::collections::HashMap;

use super::Tile;
use super::bounds::Bounds;
use super::steps::Window;
use super::torus::Lap;
use crate::analysis::{Node, NodeId};
use crate::ir::Type::{I32, I64};
use crate::kernel_ir::{Divider, Inverses, Space, Term};
use crate::schedule::arguments::Argument;
use crate::schedule::fused::fields::{FieldId, Update};
use crate::schedule::fused::stencil::{Exception, Varies};
use crate::schedule::fused::walk::{Cell, Supply};
use crate::schedule::fused::{LAYERS, Triple};
use crate::schedule::nodes::{self, float_divisor};

/// What the updates of a walk need in every step, which is set up before its loop.
pub(super) struct Updates<'a> {
    tile: Tile<'a>,
    /// The values that are the same for all cells, by stage and node.
    invariants: HashMap<(usize, NodeId), Term<'a>>,
    /// The inverses of the invariants that cells are divided by.
    inverses: Inverses<'a>,
    /// The cells that are written, by section and shift.
    written: HashMap<(usize, Triple), Bounds<'a>>,
    /// The layer of each computed field, if the layers wrap.
    laps: HashMap<FieldId, Lap<'a>>,
}

impl<'a> Updates<'a> {
    pub(super) fn new(tile: Tile<'a>) -> Updates<'a> {
        let (invariants, inverses, written, laps) = Default::default();
        let mut updates = Updates { tile, invariants, inverses, written, laps };
        for (id, stream) in tile.walk.live().filter(|(_, stream)| stream.supply != Supply::Previous) {
            let Some(update) = &tile.pass.fields.list[id].update else { continue };
            if stream.supply == Supply::ComputedOrPrevious {
                let key = (tile.pass.skeleton.stages[update.stage].section, update.shift);
                updates
                    .written
                    .entry(key)
                    .or_insert_with(|| Bounds::of_update(&tile, (tile.walk.patch.cells(), 1), update));
            }
            updates.laps.extend(tile.lap(stream.lag).map(|lap| (id, lap)));
            update.nodes.iter().for_each(|node| updates.hoist(update.stage, *node));
        }
        updates
    }

    /// Computes a node ahead of the loop, if it is the same for all cells.
    fn hoist(&mut self, stage: usize, id: NodeId) {
        let (tile, stages) = (self.tile, &self.tile.pass.skeleton.stages);
        let stencil = &stages[stage].stencil;
        let entry @ (node, ty) = &stencil.nodes[id];
        // Stages of one nest share its constants and its tables, and so the registers for them.
        let mut sharers = (0..=stage).filter(|other| match stencil.varies[id] {
            Varies::Never => stages[*other].stencil == *stencil,
            Varies::ByLaunch if matches!(node, Node::Load(_)) => stages[*other].tables == stages[stage].tables,
            _ => *other == stage,
        });
        let known = sharers.find_map(|other| self.invariants.get(&(other, id)));
        let value = match (known, node) {
            (Some(known), _) => *known,
            _ if stencil.varies[id] == Varies::ByCell => {
                if let Some(divisor) = float_divisor(entry).and_then(|divisor| self.invariants.get(&(stage, divisor))) {
                    self.inverses.of(*divisor);
                }
                return;
            }
            (_, Node::Scalar(scalar)) => tile.read(*ty, Argument::Scalar(stage, *scalar)),
            (_, Node::Load(map)) => tile.read(I64, Argument::Element(stage, *map)).pointer(Space::ReadOnly, *ty).load(),
            _ => nodes::compute(tile.code, None, (&stencil.nodes, id), |operand| self.invariants[&(stage, operand)]),
        };
        self.invariants.insert((stage, id), value);
    }

    /// The thread's cells of the layer that a field yields in this step.
    pub(super) fn next_layer(&self, window: &Window<'a>, id: FieldId) -> Vec<Term<'a>> {
        let Tile { pass, walk, .. } = self.tile;
        let (update, stream) = (pass.fields.list[id].update.as_ref().expect("an input is loaded"), walk.stream(id));
        let held = |field: FieldId, (row, column): Cell, [layers, rows, columns]: Triple| {
            window[&(field, (row + rows, column + columns), stream.lag - layers - walk.stream(field).lag)]
        };
        let previous = |cell: Cell| held(update.previous, cell, [0; 3]);
        if stream.supply == Supply::Previous {
            return walk.patch.cells().map(previous).collect();
        }
        let wrapped_layer = self.laps.get(&id).map(|lap| (lap.layer(), lap.advance()).0);
        let layer = || wrapped_layer.unwrap_or_else(|| self.tile.index(LAYERS, -stream.lag));
        let stencil = &pass.skeleton.stages[update.stage].stencil;
        let inside = (stream.supply != Supply::Computed).then(|| {
            let written = &self.written[&(pass.skeleton.stages[update.stage].section, update.shift)];
            written.has(layer())
        });
        Divider::emit(self.inverses.clone(), |divider| {
            let value = |(number, cell): (usize, Cell)| {
                let position = |axis: usize| {
                    let place =
                        if axis == LAYERS { layer() } else { self.tile.place(axis, [cell.0, cell.1][axis - 1]) };
                    if update.shift[axis] == 0 { place } else { place - update.shift[axis] }
                };
                let reads = update.reads.iter().map(|(node, field, at)| {
                    let exceptions = walk.mode.heeded(stencil.exceptions_of(*node));
                    (*node, self.tap(update, exceptions, *at, &position, &|at| held(*field, cell, at)))
                });
                let new = self.compute(divider, update, position, reads.collect());
                inside.as_ref().map_or(new, |inside| new.only_if(inside[number], previous(cell)))
            };
            walk.patch.cells().enumerate().map(value).collect()
        })
    }

    /// What a tap gives: the cell that is `held` at its usual offset, or where an exception has it.
    fn tap(
        &self,
        update: &Update,
        exceptions: &[Exception],
        usual: Triple,
        position: &dyn Fn(usize) -> Term<'a>,
        held: &dyn Fn(Triple) -> Term<'a>,
    ) -> Term<'a> {
        let Some(&Exception { axis, .. }) = exceptions.first() else { return held(usual) };
        let (own, later) = exceptions.split_at(exceptions.partition_point(|exception| exception.axis == axis));
        let section = self.tile.pass.skeleton.stages[update.stage].section;
        let [start, count] = [Argument::Start, Argument::Count].map(|part| self.tile.read(I32, part(section, axis)));
        own.iter().fold(self.tap(update, later, usual, position, held), |value, &Exception { side, depth, by, .. }| {
            let mut moved = usual;
            moved[axis] += by;
            let place = if side == 0 { start + depth } else { start + count - (depth + 1) };
            value.unless(position(axis).eq(place), self.tap(update, later, moved, position, held))
        })
    }

    /// The value of the stage's cell that has this `position` on each axis, given the `values` that it loads.
    fn compute(
        &self,
        divider: &mut Divider<'a>,
        update: &Update,
        position: impl Fn(usize) -> Term<'a>,
        mut values: HashMap<NodeId, Term<'a>>,
    ) -> Term<'a> {
        let (tile, stencil) = (self.tile, &self.tile.pass.skeleton.stages[update.stage].stencil);
        tile.pass.locate(tile.code, update.stage);
        for &id in &update.nodes {
            let (node, ty) = &stencil.nodes[id];
            let value = match (node, self.invariants.get(&(update.stage, id)).copied()) {
                _ if values.contains_key(&id) => continue,
                (Node::Level(level), _) => {
                    let index = position(stencil.axes[*level]).cast(I64);
                    (index + tile.read(I64, Argument::Bias(update.stage, *level))).cast(*ty)
                }
                (_, Some(invariant)) => invariant,
                (_, None) => nodes::compute(tile.code, Some(divider), (&stencil.nodes, id), |operand| values[&operand]),
            };
            values.insert(id, value);
        }
        values[update.nodes.last().expect("an update has a value")]
    }
}
