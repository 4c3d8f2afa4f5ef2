//! Tests whether cells are in a box, with one comparison for each in a step.

use super::Tile;
use crate::ir::Type::{I32, U32};
use crate::ptx::{Builder, Comparison, Opcode, Reg};
use crate::schedule::fused::arguments::Argument;
use crate::schedule::fused::fields::Update;
use crate::schedule::fused::walk::Cell;
use crate::schedule::fused::{LAYERS, ROWS};

/// What a box is to some runs of cells in a thread's patch.
#[derive(Clone)]
pub(super) struct Bounds {
    first_layer: Reg,
    /// For each run, how many layers the box has from there: none if it lacks a cell of the run.
    layers: Vec<Reg>,
}

impl Bounds {
    /// `side` gives the box's start and length on an axis. Each run is `length` cells of a row.
    pub(super) fn new(
        code: &mut Builder,
        tile: &Tile,
        (runs, length): (impl Iterator<Item = Cell>, i64),
        mut side: impl FnMut(&mut Builder, usize) -> [Reg; 2],
    ) -> Bounds {
        let [first_layer, all_layers] = side(code, LAYERS);
        let others: Vec<_> = tile.pass.shape.axes()[1..].iter().map(|axis| (*axis, side(code, *axis))).collect();
        let layers = runs.map(|(row, column)| {
            let mut layers = all_layers;
            for &(axis, [start, size]) in &others {
                for offset in if axis == ROWS { row..row + 1 } else { column..column + length } {
                    let index = tile.index(code, axis, offset);
                    let index = code.binary(Opcode::Sub, I32, index, start);
                    let inside = code.compare(Comparison::Lt, U32, index, size);
                    layers = code.select(U32, inside, layers, 0);
                }
            }
            layers
        });
        Bounds { first_layer, layers: layers.collect() }
    }

    /// Of the cells that an update writes.
    pub(super) fn of_update(
        code: &mut Builder,
        tile: &Tile,
        runs: (impl Iterator<Item = Cell>, i64),
        update: &Update,
    ) -> Bounds {
        let region = tile.pass.shape.stages[update.stage].region;
        Bounds::new(code, tile, runs, |code, axis| {
            let start = tile.read(code, I32, Argument::RegionStart(region, axis));
            let start = code.binary(Opcode::Add, I32, start, update.shift[axis]);
            [start, tile.read(code, I32, Argument::RegionLength(region, axis))]
        })
    }

    /// For each run, whether the box has it in `layer`.
    pub(super) fn has(&self, code: &mut Builder, layer: Reg) -> Vec<Reg> {
        self.test(code, Comparison::Lt, layer)
    }

    pub(super) fn lacks(&self, code: &mut Builder, layer: Reg) -> Vec<Reg> {
        self.test(code, Comparison::Ge, layer)
    }

    fn test(&self, code: &mut Builder, comparison: Comparison, layer: Reg) -> Vec<Reg> {
        let layer = code.binary(Opcode::Sub, I32, layer, self.first_layer);
        self.layers.iter().map(|layers| code.compare(comparison, U32, layer, *layers)).collect()
    }
}
