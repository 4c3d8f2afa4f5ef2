//! Computes a layer of a field from those that are in registers.

use std::collections::HashMap;

use super::Tile;
use super::bounds::Bounds;
use super::steps::Window;
use crate::analysis::{Node, NodeId};
use crate::ir::Type::I64;
use crate::kernel_ir::{Divider, Inverses, Space, Term};
use crate::schedule::arguments::Argument;
use crate::schedule::fused::fields::{FieldId, Update};
use crate::schedule::fused::stencil::Varies;
use crate::schedule::fused::walk::{Cell, Supply};
use crate::schedule::fused::{LAYERS, Triple};
use crate::schedule::nodes::{self, float_divisor};

/// What the updates of a walk need, and never changes.
pub(super) struct Updates<'a> {
    tile: Tile<'a>,
    /// The values that are the same for all cells, by stage and node.
    invariants: HashMap<(usize, NodeId), Term<'a>>,
    /// The inverses of the invariants that cells are divided by.
    inverses: Inverses<'a>,
    /// The cells that are written, by section and shift.
    written: HashMap<(usize, Triple), Bounds<'a>>,
}

impl<'a> Updates<'a> {
    pub(super) fn new(tile: Tile<'a>) -> Updates<'a> {
        let (invariants, inverses, written) = Default::default();
        let mut updates = Updates { tile, invariants, inverses, written };
        for (id, stream) in tile.walk.live().filter(|(_, stream)| stream.supply != Supply::Previous) {
            let Some(update) = &tile.pass.fields.list[id].update else { continue };
            if stream.supply == Supply::ComputedOrPrevious {
                let key = (tile.pass.skeleton.stages[update.stage].section, update.shift);
                updates
                    .written
                    .entry(key)
                    .or_insert_with(|| Bounds::of_update(&tile, (tile.walk.patch.cells(), 1), update));
            }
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
            _ => nodes::compute(tile.code, None, entry, |operand| self.invariants[&(stage, operand)]),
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
        let inside = (stream.supply != Supply::Computed).then(|| {
            let written = &self.written[&(pass.skeleton.stages[update.stage].section, update.shift)];
            written.has(self.tile.index(LAYERS, -stream.lag))
        });
        Divider::emit(self.inverses.clone(), |divider| {
            let value = |(number, cell): (usize, Cell)| {
                let reads = update.reads.iter().map(|(node, field, at)| (*node, held(*field, cell, *at)));
                let new = self.compute(divider, update, [-stream.lag, cell.0, cell.1], reads.collect());
                inside.as_ref().map_or(new, |inside| new.only_if(inside[number], previous(cell)))
            };
            walk.patch.cells().enumerate().map(value).collect()
        })
    }

    /// The value of the cell that is `at` from the thread's position, given the `values` that it loads.
    fn compute(
        &self,
        divider: &mut Divider<'a>,
        update: &Update,
        at: Triple,
        mut values: HashMap<NodeId, Term<'a>>,
    ) -> Term<'a> {
        let (tile, stencil) = (self.tile, &self.tile.pass.skeleton.stages[update.stage].stencil);
        tile.pass.locate(tile.code, update.stage);
        for &id in &update.nodes {
            let entry @ (node, ty) = &stencil.nodes[id];
            let value = match (node, self.invariants.get(&(update.stage, id)).copied()) {
                (Node::Level(level), _) => {
                    let axis = stencil.axes[*level];
                    let index = tile.index(axis, at[axis] - update.shift[axis]).cast(I64);
                    (index + tile.read(I64, Argument::Bias(update.stage, *level))).cast(*ty)
                }
                (_, Some(invariant)) => invariant,
                (Node::Load(_), None) => continue,
                (_, None) => nodes::compute(tile.code, Some(divider), entry, |operand| values[&operand]),
            };
            values.insert(id, value);
        }
        values[update.nodes.last().expect("an update has a value")]
    }
}
