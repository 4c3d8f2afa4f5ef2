//! Hands rows from warp to warp through shared memory.
//!
//! Two barriers cut a step into halves. Each half stores the rows that the other one loads, so a single
//! buffer serves, and neither barrier waits for stores alone.

use super::Tile;
use super::steps::Window;
use crate::ir::Type::{self, I32};
use crate::kernel_ir::{Builtin, Pointer, Space, Term, WARP};
use crate::schedule::fused::fields::FieldId;

/// The room for one row of one field, for every thread.
struct Slot<'a> {
    field: FieldId,
    ty: Type,
    /// The row, as the thread that loads it counts.
    row: i64,
    /// The age at which that thread loads it.
    age: i64,
    /// Where this thread stores its first vector.
    own: Pointer<'a>,
    /// Where the thread that has the row stores its first vector.
    neighbour: Pointer<'a>,
}

pub(super) struct Exchange<'a> {
    tile: Tile<'a>,
    slots: Vec<Slot<'a>>,
    /// The field that the second half of a step starts with.
    middle: FieldId,
}

impl<'a> Exchange<'a> {
    /// Reserves the slots for a walk. `None` if no warp needs another's rows.
    pub(super) fn new(tile: Tile<'a>) -> Option<Exchange<'a>> {
        let (patch, mut slots) = (tile.walk.patch, Vec::new());
        for (field, stream) in tile.walk.live() {
            let ty = tile.pass.fields.list[field].ty;
            for (row, age) in stream.foreign_rows(patch) {
                let base = tile.code.reserve_shared((patch.warps * patch.columns) as usize * WARP * ty.bytes());
                // What the first and the last warp get in place of a neighbour's row only reaches the halo.
                let [own, neighbour] = [0, row.div_euclid(patch.rows)].map(|further| {
                    let [warp, lane] =
                        [Builtin::ThreadY, Builtin::ThreadX].map(|it| tile.code.builtin(it).reinterpret(I32));
                    let thread = (warp + further).max(0).min(patch.warps - 1).mul_add(WARP as i64, lane);
                    thread.mul_add(patch.vector_length(ty) * ty.bytes() as i64, base).pointer(Space::Shared, ty)
                });
                slots.push(Slot { field, ty, row, age, own, neighbour });
            }
        }
        Some(Exchange { tile, middle: slots.get(slots.len() / 2)?.field, slots })
    }

    /// Starts the first half of a step.
    pub(super) fn start_step(&self, window: &Window<'a>) {
        self.tile.code.barrier();
        self.slots.iter().filter(|slot| slot.field >= self.middle).for_each(|slot| self.store(slot, window, 0));
    }

    /// Loads the other warps' rows of a field. The second half of a step may start here.
    pub(super) fn fetch(&self, window: &mut Window<'a>, field: FieldId) {
        if field == self.middle {
            self.tile.code.barrier();
            self.slots.iter().filter(|slot| slot.field < field).for_each(|slot| self.store(slot, window, 1));
        }
        for slot in self.slots.iter().filter(|slot| slot.field == field) {
            for (columns, offset) in self.vectors(slot.ty) {
                let values = slot.neighbour.offset(offset).load_vector(columns.clone().count(), None);
                window.extend(columns.map(|column| (field, (slot.row, column), slot.age)).zip(values));
            }
        }
    }

    /// The columns of each vector of a row, and its offset. Lanes' vectors are adjacent, which avoids bank conflicts.
    fn vectors(&self, ty: Type) -> impl Iterator<Item = (std::ops::Range<i64>, i64)> + use<> {
        let patch = self.tile.walk.patch;
        let (length, bytes_per_column) = (patch.vector_length(ty), patch.warps * (WARP * ty.bytes()) as i64);
        (0..patch.columns).step_by(length as usize).map(move |first| (first..first + length, first * bytes_per_column))
    }

    /// Stores what will be loaded `steps` steps from now.
    fn store(&self, slot: &Slot<'a>, window: &Window<'a>, steps: i64) {
        let row = slot.row.rem_euclid(self.tile.walk.patch.rows);
        for (columns, offset) in self.vectors(slot.ty) {
            let values: Vec<Term> =
                columns.map(|column| window[&(slot.field, (row, column), slot.age - steps)]).collect();
            slot.own.offset(offset).store(&values, None);
        }
    }
}
