//! Tests whether cells are in a section, with one comparison for each in a step.

use super::Tile;
use crate::ir::Type::{I32, U32};
use crate::kernel_ir::{Comparison, Condition, Term};
use crate::schedule::arguments::Argument;
use crate::schedule::fused::fields::Update;
use crate::schedule::fused::walk::Cell;
use crate::schedule::fused::{LAYERS, ROWS};

/// A section, prepared for testing whether some runs of cells in a thread's patch are in it.
#[derive(Clone)]
pub(super) struct Bounds<'a> {
    first_layer: Term<'a>,
    /// For each run, how many layers the section has from `first_layer`, or 0 if it lacks a cell of the run.
    layers: Vec<Term<'a>>,
}

impl<'a> Bounds<'a> {
    /// Prepares the section whose start and length on each axis `side` gives. Each run is `length` cells of a row.
    pub(super) fn new(
        tile: &Tile<'a>,
        (runs, length): (impl Iterator<Item = Cell>, i64),
        side: impl Fn(usize) -> [Term<'a>; 2],
    ) -> Bounds<'a> {
        let [first_layer, all_layers] = side(LAYERS);
        let others: Vec<_> = tile.pass.skeleton.axes()[1..].iter().map(|axis| (*axis, side(*axis))).collect();
        let layers = runs.map(|(row, column)| {
            let mut layers = all_layers.reinterpret(U32);
            for &(axis, [start, size]) in &others {
                for offset in if axis == ROWS { row..row + 1 } else { column..column + length } {
                    layers = layers.only_if((tile.place(axis, offset) - start).reinterpret(U32).lt(size), 0);
                }
            }
            layers
        });
        Bounds { first_layer, layers: layers.collect() }
    }

    /// The bounds of the cells that an update writes.
    pub(super) fn of_update(tile: &Tile<'a>, runs: (impl Iterator<Item = Cell>, i64), update: &Update) -> Bounds<'a> {
        let section = tile.pass.skeleton.stages[update.stage].section;
        Bounds::new(tile, runs, |axis| {
            let start = tile.read(I32, Argument::Start(section, axis)) + update.shift[axis];
            [start, tile.read(I32, Argument::Count(section, axis))]
        })
    }

    /// For each run, whether the section has it in `layer`.
    pub(super) fn has(&self, layer: Term<'a>) -> Vec<Condition<'a>> {
        self.test(Comparison::Lt, layer)
    }

    pub(super) fn lacks(&self, layer: Term<'a>) -> Vec<Condition<'a>> {
        self.test(Comparison::Ge, layer)
    }

    fn test(&self, comparison: Comparison, layer: Term<'a>) -> Vec<Condition<'a>> {
        let layer = (layer - self.first_layer).reinterpret(U32);
        self.layers.iter().map(|layers| layer.compare(comparison, *layers)).collect()
    }
}
