//! Emits one walk: a loop in each step of which every field advances by a layer.

use std::collections::{BTreeMap, HashMap};

use super::Tile;
use super::exchange::Exchange;
use super::grids::{Reader, Writer};
use super::updates::Updates;
use crate::ir::Type::{self, I32};
use crate::ptx::{Builder, Comparison, Opcode, Reg};
use crate::schedule::fused::LAYERS;
use crate::schedule::fused::fields::FieldId;
use crate::schedule::fused::walk::Cell;

/// Registers by field, cell and age in steps.
pub(super) type Window = BTreeMap<(FieldId, Cell, i64), Reg>;

struct Walker<'a> {
    tile: Tile<'a>,
    window: Window,
    readers: HashMap<FieldId, Reader>,
    writers: HashMap<FieldId, Writer>,
    updates: Updates<'a>,
    exchange: Option<Exchange>,
}

pub(super) fn emit(code: &mut Builder, tile: Tile) {
    let end = code.binary(Opcode::Add, I32, tile.end[LAYERS], tile.walk.steps[1]);
    let mut walker = Walker::new(code, tile);
    let carried = walker.window.clone();
    let top = code.label();
    code.place(top);
    (0..tile.walk.unroll as usize).for_each(|turn| walker.step(code, turn));
    // A register may be both a source and a target here, so every source is read first.
    let latest: Vec<Reg> = carried.keys().map(|key| code.copy(walker.ty(key.0), walker.window[key])).collect();
    for ((key, home), value) in carried.iter().zip(latest) {
        code.set(*home, walker.ty(key.0), value);
    }
    let more = code.compare(Comparison::Lt, I32, tile.position[LAYERS], end);
    code.jump_if(more, top);
}

impl<'a> Walker<'a> {
    fn new(code: &mut Builder, tile: Tile<'a>) -> Walker<'a> {
        let (mut window, mut readers, mut writers) = (Window::new(), HashMap::new(), HashMap::new());
        for (id, stream) in tile.walk.live() {
            let field = &tile.pass.fields.list[id];
            if stream.source.is_memory() {
                readers.insert(id, Reader::new(code, &tile, field, stream));
            }
            if tile.pass.fields.outputs.contains(&id) {
                writers.insert(id, Writer::new(code, &tile, field, stream));
            }
            for (cell, ages) in &stream.ages {
                window.extend((ages.start() + 1..=*ages.end()).map(|age| ((id, *cell, age), code.copy(field.ty, 0))));
            }
        }
        Walker {
            tile,
            window,
            readers,
            writers,
            updates: Updates::new(code, tile),
            exchange: Exchange::new(code, &tile),
        }
    }

    fn ty(&self, field: FieldId) -> Type {
        self.tile.pass.fields.list[field].ty
    }

    fn step(&mut self, code: &mut Builder, turn: usize) {
        let (tile, walk) = (&self.tile, self.tile.walk);
        if let Some(exchange) = &self.exchange {
            exchange.start_step(code, tile, &self.window);
        }
        for (id, stream) in walk.live() {
            let values = match self.readers.get(&id) {
                Some(reader) => reader.next_layer(code, tile, turn),
                None => self.updates.next_layer(code, &self.window, id),
            };
            if let Some(writer) = self.writers.get(&id) {
                writer.put(code, tile, &values);
            }
            self.window.extend(walk.patch.cells().zip(values).map(|(cell, value)| ((id, cell, 0), value)));
            if let Some(exchange) = &self.exchange {
                exchange.fetch(code, tile, &mut self.window, id);
            }
            // Other lanes' cells that are first wanted now.
            for (&(row, column), ages) in stream.ages.iter().filter(|((_, column), _)| !walk.patch.has_column(*column))
            {
                let theirs = self.window[&(id, (row, column.rem_euclid(walk.patch.columns)), *ages.start())];
                let value = code.shuffle(self.ty(id), theirs, column.div_euclid(walk.patch.columns));
                self.window.insert((id, (row, column), *ages.start()), value);
            }
        }

        code.increase(tile.position[LAYERS], I32, 1);
        let older =
            std::mem::take(&mut self.window).into_iter().map(|((id, cell, age), reg)| ((id, cell, age + 1), reg));
        self.window = older.filter(|((id, cell, age), _)| walk.stream(*id).ages[cell].contains(age)).collect();
    }
}
