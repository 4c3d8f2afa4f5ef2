//! Emits one walk: a loop in each step of which every field advances by a layer.

use std::collections::{BTreeMap, HashMap};

use super::Tile;
use super::exchange::Exchange;
use super::grids::{Reader, Writer};
use super::reductions::Reductions;
use super::updates::Updates;
use crate::kernel_ir::{Term, Variable};
use crate::schedule::fused::LAYERS;
use crate::schedule::fused::fields::FieldId;
use crate::schedule::fused::walk::Cell;

/// The cells that a thread has in registers, by field, cell and age in steps.
pub(super) type Window<'a, T = Term<'a>> = BTreeMap<(FieldId, Cell, i64), T>;

struct Stepper<'a> {
    tile: Tile<'a>,
    /// The window as one turn of the loop leaves it to the next.
    carried: Window<'a, Variable<'a>>,
    readers: HashMap<FieldId, Reader<'a>>,
    writers: HashMap<FieldId, Writer<'a>>,
    updates: Updates<'a>,
    reductions: Reductions<'a>,
    exchange: Option<Exchange<'a>>,
}

pub(super) fn emit(tile: Tile) {
    let end = tile.end[LAYERS] + tile.walk.steps[1];
    let stepper = Stepper::new(tile);
    if tile.pass.skeleton.is_line() {
        stepper.step(Window::new(), 0);
        return stepper.reductions.finish();
    }
    tile.code.repeat(|| {
        let first = stepper.carried.iter().map(|(key, variable)| (*key, variable.get())).collect();
        let last = (0..tile.walk.unroll as usize).fold(first, |window, turn| stepper.step(window, turn));
        stepper.carried.iter().for_each(|(key, variable)| variable.set(last[key]));
        tile.step.get().lt(end)
    });
    stepper.reductions.finish();
}

impl<'a> Stepper<'a> {
    fn new(tile: Tile<'a>) -> Stepper<'a> {
        let (mut carried, mut readers, mut writers) = (BTreeMap::new(), HashMap::new(), HashMap::new());
        for (id, stream) in tile.walk.live() {
            let field = &tile.pass.fields.list[id];
            if stream.supply.is_memory() {
                readers.insert(id, Reader::new(tile, field, stream));
            }
            if tile.pass.fields.outputs.contains(&id) {
                writers.insert(id, Writer::new(tile, field, stream));
            }
            for (cell, ages) in &stream.ages {
                let older = ages.start() + 1..=*ages.end();
                carried.extend(older.map(|age| ((id, *cell, age), tile.code.variable(field.ty, 0))));
            }
        }
        let (updates, reductions) = (Updates::new(tile), Reductions::new(tile));
        Stepper { tile, carried, readers, writers, updates, reductions, exchange: Exchange::new(tile) }
    }

    /// Writes one step of the walk, and gives the window that the next step starts with.
    fn step(&self, mut window: Window<'a>, turn: usize) -> Window<'a> {
        let (walk, patch) = (self.tile.walk, self.tile.walk.patch);
        if let Some(exchange) = &self.exchange {
            exchange.start_step(&window);
        }
        for (id, stream) in walk.live() {
            let values = match self.readers.get(&id) {
                Some(reader) => reader.next_layer(turn),
                None => self.updates.next_layer(&window, id),
            };
            if let Some(writer) = self.writers.get(&id) {
                writer.put(&values);
            }
            self.reductions.fold(id, &values);
            window.extend(patch.cells().map(|cell| (id, cell, 0)).zip(values));
            if let Some(exchange) = &self.exchange {
                exchange.fetch(&mut window, id);
            }
            // Other lanes' cells are fetched in the step that first wants them.
            for (&(row, column), ages) in stream.ages.iter().filter(|((_, column), _)| !patch.has_column(*column)) {
                let theirs = window[&(id, (row, column.rem_euclid(patch.columns)), *ages.start())];
                window.insert((id, (row, column), *ages.start()), theirs.shuffle(column.div_euclid(patch.columns)));
            }
        }

        self.tile.step.increase(1);
        let older = window.into_iter().map(|((id, cell, age), value)| ((id, cell, age + 1), value));
        older.filter(|((id, cell, age), _)| walk.stream(*id).ages[cell].contains(age)).collect()
    }
}
