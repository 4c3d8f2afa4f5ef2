//! Computes a layer of a field from those that are in registers.

use std::collections::HashMap;

use super::Tile;
use super::bounds::Bounds;
use super::steps::Window;
use crate::analysis::{Node, NodeId};
use crate::ir::Type::{I32, I64};
use crate::ptx::{Builder, Divider, Inverses, Opcode, Reg, float_divisor};
use crate::schedule::fused::arguments::Argument;
use crate::schedule::fused::fields::{FieldId, Update};
use crate::schedule::fused::stencil::Varies;
use crate::schedule::fused::walk::{Cell, Source};
use crate::schedule::fused::{LAYERS, Triple};

/// What the updates of a walk need, and never changes.
pub(super) struct Updates<'a> {
    tile: Tile<'a>,
    /// By stage and node.
    invariants: HashMap<(usize, NodeId), Reg>,
    /// Of the invariants that cells are divided by.
    inverses: Inverses,
    /// The cells that are written, by region and shift.
    written: HashMap<(usize, Triple), Bounds>,
}

impl<'a> Updates<'a> {
    pub(super) fn new(code: &mut Builder, tile: Tile<'a>) -> Updates<'a> {
        let mut updates =
            Updates { tile, invariants: HashMap::new(), inverses: Inverses::default(), written: HashMap::new() };
        for (id, stream) in tile.walk.live().filter(|(_, stream)| stream.source != Source::Previous) {
            let Some(update) = &tile.pass.fields.list[id].update else { continue };
            if stream.source == Source::ComputedOrPrevious {
                let bounds = || Bounds::of_update(code, &tile, (tile.walk.patch.cells(), 1), update);
                updates
                    .written
                    .entry((tile.pass.shape.stages[update.stage].region, update.shift))
                    .or_insert_with(bounds);
            }
            update.nodes.iter().for_each(|node| updates.hoist(code, update.stage, *node));
        }
        updates
    }

    /// Computes a node ahead of the loop, if it is the same for all cells.
    fn hoist(&mut self, code: &mut Builder, stage: usize, id: NodeId) {
        let stages = &self.tile.pass.shape.stages;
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
                    self.inverses.of(code, (*divisor, *ty));
                }
                return;
            }
            (_, Node::Scalar(_)) => self.tile.read(code, *ty, Argument::Leaf(stage, id)),
            (_, Node::Load(_)) => {
                let address = self.tile.read(code, I64, Argument::Leaf(stage, id));
                code.load(1, None, *ty, true, (address, 0))[0]
            }
            _ => code.combine(entry, |operand| (self.invariants[&(stage, operand)], stencil.nodes[operand].1)),
        };
        self.invariants.insert((stage, id), value);
    }

    /// The thread's cells of the layer that a field yields in this step.
    pub(super) fn next_layer(&self, code: &mut Builder, window: &Window, id: FieldId) -> Vec<Reg> {
        let Tile { pass, walk, .. } = self.tile;
        let (field, stream) = (&pass.fields.list[id], walk.stream(id));
        let update = field.update.as_ref().expect("an input is loaded");
        let held = |field: FieldId, (row, column): Cell, [layers, rows, columns]: Triple| {
            window[&(field, (row + rows, column + columns), stream.lag - layers - walk.stream(field).lag)]
        };
        let previous = |cell: Cell| held(update.previous, cell, [0; 3]);
        let cells = || walk.patch.cells();
        if stream.source == Source::Previous {
            return cells().map(previous).collect();
        }
        let is_anywhere = stream.source == Source::Computed;
        let inside = (!is_anywhere).then(|| {
            let layer = self.tile.index(code, LAYERS, -stream.lag);
            self.written[&(pass.shape.stages[update.stage].region, update.shift)].has(code, layer)
        });
        Divider::emit(code, self.inverses.clone(), |code, divider| {
            let value = |(number, cell): (usize, Cell)| {
                let reads = update.reads.iter().map(|(node, field, at)| (*node, held(*field, cell, *at)));
                let new = self.compute(code, divider, update, [-stream.lag, cell.0, cell.1], reads.collect());
                let kept = inside.as_ref().map(|inside| code.select(field.ty, inside[number], new, previous(cell)));
                (kept.unwrap_or(new), field.ty)
            };
            cells().enumerate().map(value).collect()
        })
    }

    /// The value of the cell that is `at` from the thread's position, given the `values` that it loads.
    fn compute(
        &self,
        code: &mut Builder,
        divider: &mut Divider,
        update: &Update,
        at: Triple,
        mut values: HashMap<NodeId, Reg>,
    ) -> Reg {
        let stencil = &self.tile.pass.shape.stages[update.stage].stencil;
        self.tile.pass.locate(code, update.stage);
        for &id in &update.nodes {
            let entry @ (node, ty) = &stencil.nodes[id];
            let value = match (node, self.invariants.get(&(update.stage, id)).copied()) {
                (Node::Level(level), _) => {
                    let axis = stencil.axes[*level];
                    let index = self.tile.index(code, axis, at[axis] - update.shift[axis]);
                    let index = code.cast((index, I32), I64);
                    let bias = self.tile.read(code, I64, Argument::Leaf(update.stage, id));
                    let variable = code.binary(Opcode::Add, I64, index, bias);
                    code.cast((variable, I64), *ty)
                }
                (_, Some(invariant)) => invariant,
                (Node::Load(_), None) => continue,
                (_, None) => divider.combine(code, entry, |operand| (values[&operand], stencil.nodes[operand].1)),
            };
            values.insert(id, value);
        }
        values[update.nodes.last().expect("an update has a value")]
    }
}
