//! Hands rows from warp to warp through shared memory.
//!
//! Two barriers cut a step into halves. Each half stores the rows that the other one loads, so a single
//! buffer serves, and neither barrier waits for stores alone.

use super::Tile;
use super::steps::Window;
use crate::ir::Type::{self, I32};
use crate::ptx::{Builder, Opcode, Reg, Special, WARP};
use crate::schedule::fused::fields::FieldId;

/// The place for one row of one field, for every thread.
struct Slot {
    field: FieldId,
    ty: Type,
    /// As the thread that loads it counts, and the age at which it does.
    row: i64,
    age: i64,
    /// The addresses of this thread's first vector, and of its neighbour's.
    own: Reg,
    neighbour: Reg,
}

pub(super) struct Exchange {
    slots: Vec<Slot>,
    /// The field that the second half of a step starts with.
    middle: FieldId,
}

impl Exchange {
    pub(super) fn new(code: &mut Builder, tile: &Tile) -> Option<Exchange> {
        let (patch, mut slots) = (tile.walk.patch, Vec::new());
        for (field, stream) in tile.walk.live() {
            let ty = tile.pass.fields.list[field].ty;
            for (row, age) in stream.foreign_rows(patch) {
                let base = code.reserve_shared((patch.warps * patch.columns) as usize * WARP * ty.bytes());
                // What the first and the last warp get in place of a neighbour's row only reaches the halo.
                let [own, neighbour] = [0, row.div_euclid(patch.rows)].map(|further| {
                    let [warp, lane] = [Special::ThreadY, Special::ThreadX].map(|special| code.special(special));
                    let warp = code.binary(Opcode::Add, I32, warp, further);
                    let warp = code.binary(Opcode::Max, I32, warp, 0);
                    let warp = code.binary(Opcode::Min, I32, warp, patch.warps - 1);
                    let thread = code.mul_add(I32, warp, WARP as i64, lane);
                    code.mul_add(I32, thread, patch.vector_length(ty) * ty.bytes() as i64, base)
                });
                slots.push(Slot { field, ty, row, age, own, neighbour });
            }
        }
        Some(Exchange { middle: slots.get(slots.len() / 2)?.field, slots })
    }

    /// Starts the first half of a step.
    pub(super) fn start_step(&self, code: &mut Builder, tile: &Tile, window: &Window) {
        code.barrier();
        self.slots.iter().filter(|slot| slot.field >= self.middle).for_each(|slot| slot.store(code, tile, window, 0));
    }

    /// Loads the other warps' rows of a field. The second half of a step may start here.
    pub(super) fn fetch(&self, code: &mut Builder, tile: &Tile, window: &mut Window, field: FieldId) {
        if field == self.middle {
            code.barrier();
            self.slots.iter().filter(|slot| slot.field < field).for_each(|slot| slot.store(code, tile, window, 1));
        }
        for slot in self.slots.iter().filter(|slot| slot.field == field) {
            for (columns, offset) in slot.vectors(tile) {
                let values = code.load_shared(columns.clone().count(), slot.ty, (slot.neighbour, offset));
                window
                    .extend(columns.zip(values).map(|(column, value)| ((field, (slot.row, column), slot.age), value)));
            }
        }
    }
}

impl Slot {
    /// The columns of each vector, and its offset. Lanes' vectors are adjacent, which avoids bank conflicts.
    fn vectors(&self, tile: &Tile) -> impl Iterator<Item = (std::ops::Range<i64>, i64)> + use<> {
        let (patch, length) = (tile.walk.patch, tile.walk.patch.vector_length(self.ty));
        let bytes_per_column = patch.warps * (WARP * self.ty.bytes()) as i64;
        (0..patch.columns).step_by(length as usize).map(move |first| (first..first + length, first * bytes_per_column))
    }

    /// Stores what will be loaded `steps` steps from now.
    fn store(&self, code: &mut Builder, tile: &Tile, window: &Window, steps: i64) {
        let row = self.row.rem_euclid(tile.walk.patch.rows);
        for (columns, offset) in self.vectors(tile) {
            let values: Vec<Reg> =
                columns.map(|column| window[&(self.field, (row, column), self.age - steps)]).collect();
            code.store_shared(&values, self.ty, (self.own, offset));
        }
    }
}
