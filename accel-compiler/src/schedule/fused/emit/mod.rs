//! Emits the kernel of a pass: a block finds its tile, and takes the walk of its zone.

mod bounds;
mod exchange;
mod grids;
mod steps;
mod updates;

use super::arguments::Argument;
use super::tiling::Part;
use super::walk::{Cell, Walk};
use super::zones::max_zones;
use super::{COLUMNS, LAYERS, Pass};
use crate::ir::Type::{self, I32, U32};
use crate::ptx::{Builder, Comparison, Opcode, Reg, Special};

/// Where this block and this thread are. All registers are `i32`s.
#[derive(Clone, Copy)]
struct Tile<'a> {
    pass: &'a Pass,
    walk: &'a Walk,
    /// The box that the block stores.
    start: [Reg; 3],
    end: [Reg; 3],
    /// The number of the step, which advances; and the thread's first row and column.
    position: [Reg; 3],
}

/// The zone that a block is in.
struct Zone {
    parts: Vec<(Part, Reg)>,
    block: Reg,
}

pub(super) fn emit(code: &mut Builder, pass: &Pass) {
    let zone = Zone::find(code, pass);
    if let Some(interior) = &pass.interior {
        let at_edge = code.label();
        let is_edge = code.holds(zone.part(Part::IsEdge));
        code.jump_if(is_edge, at_edge);
        let tile = zone.tile(code, pass, &interior.walk);
        steps::emit(code, tile);
        code.end_thread();
        code.release_shared();
        code.place(at_edge);
    }
    let tile = zone.tile(code, pass, &pass.edge.walk);
    steps::emit(code, tile);
}

fn read(code: &mut Builder, pass: &Pass, ty: Type, argument: Argument) -> Reg {
    let slot = pass.arguments.iter().position(|known| *known == argument);
    code.argument(ty, slot.expect("a pass lists the arguments that it reads"))
}

impl Zone {
    fn find(code: &mut Builder, pass: &Pass) -> Zone {
        let block = code.special(Special::Block);
        let numbered = |code: &mut Builder, zone: usize| {
            let parts = Part::all(&pass.shape).map(|part| (part, read(code, pass, I32, Argument::Zone(zone, part))));
            Zone { parts: parts.collect(), block }
        };
        let mut zone = numbered(code, 0);
        for later in 1..max_zones(&pass.shape) {
            let next = numbered(code, later);
            let reached = code.compare(Comparison::Ge, I32, block, next.part(Part::FirstTile));
            for ((_, known), (_, new)) in zone.parts.iter_mut().zip(next.parts) {
                *known = code.select(I32, reached, new, *known);
            }
        }
        zone
    }

    fn part(&self, wanted: Part) -> Reg {
        self.parts.iter().find(|(part, _)| *part == wanted).expect("a zone has every part of its shape").1
    }

    fn tile<'a>(&self, code: &mut Builder, pass: &'a Pass, walk: &'a Walk) -> Tile<'a> {
        let zero = code.copy(I32, 0);
        let mut tile = Tile { pass, walk, start: [zero; 3], end: [zero; 3], position: [zero; 3] };
        let mut rest = code.binary(Opcode::Sub, I32, self.block, self.part(Part::FirstTile));
        for &axis in pass.shape.axes()[1..].iter().rev() {
            let number = code.binary(Opcode::Rem, U32, rest, self.part(Part::Tiles(axis)));
            rest = code.binary(Opcode::Div, U32, rest, self.part(Part::Tiles(axis)));
            [tile.start[axis], tile.end[axis], tile.position[axis]] = self.place_across(code, walk, axis, number);
        }
        let start = code.mul_add(I32, rest, self.part(Part::TileLayers), self.part(Part::Start(LAYERS)));
        let end = code.binary(Opcode::Add, I32, start, self.part(Part::TileLayers));
        tile.start[LAYERS] = start;
        tile.end[LAYERS] = code.binary(Opcode::Min, I32, end, self.part(Part::End(LAYERS)));
        tile.position[LAYERS] = code.binary(Opcode::Add, I32, start, walk.steps[0]);
        tile
    }

    /// The start and the end of the tile with this number on an axis, and the thread's first index there.
    fn place_across(&self, code: &mut Builder, walk: &Walk, axis: usize, number: Reg) -> [Reg; 3] {
        let (halo, owned) = (walk.halo[axis][0], walk.owned(axis));
        // A zone at the start of the grids needs no halo before it.
        let before = code.binary(Opcode::Sub, I32, self.part(Part::Start(axis)), halo);
        let is_inside = code.holds(self.part(Part::Start(axis)));
        let origin = code.select(I32, is_inside, before, 0);
        let first_held = code.mul_add(I32, number, owned, origin);

        let [start, end] = [halo, halo + owned].map(|offset| code.binary(Opcode::Add, I32, first_held, offset));
        let next = code.binary(Opcode::Add, I32, number, 1);
        let is_first = code.compare(Comparison::Eq, I32, number, 0);
        let is_last = code.compare(Comparison::Eq, I32, next, self.part(Part::Tiles(axis)));
        let (thread, each) = match axis {
            COLUMNS => (code.special(Special::ThreadX), walk.patch.columns),
            _ => (code.special(Special::ThreadY), walk.patch.rows),
        };
        [
            code.select(I32, is_first, self.part(Part::Start(axis)), start),
            code.select(I32, is_last, self.part(Part::End(axis)), end),
            code.mul_add(I32, thread, each, first_held),
        ]
    }
}

impl Tile<'_> {
    fn read(&self, code: &mut Builder, ty: Type, argument: Argument) -> Reg {
        read(code, self.pass, ty, argument)
    }

    /// The index that is `offset` further along an axis than the thread's position.
    fn index(&self, code: &mut Builder, axis: usize, offset: i64) -> Reg {
        code.binary(Opcode::Add, I32, self.position[axis], offset)
    }

    /// The first cell of each vector in a thread's patch.
    fn vectors(&self, ty: Type) -> impl Iterator<Item = Cell> + use<> {
        self.walk.patch.cells().step_by(self.walk.patch.vector_length(ty) as usize)
    }
}
