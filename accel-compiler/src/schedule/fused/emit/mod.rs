//! Emits the kernel of a pass: a block finds its tile, and takes the walk of its zone.

mod bounds;
mod exchange;
mod grids;
mod reductions;
mod steps;
mod torus;
mod updates;

use self::torus::Ring;
use super::tiling::Part;
use super::walk::{Cell, Walk};
use super::zones::max_zones;
use super::{COLUMNS, LAYERS, Pass, ROWS};
use crate::ir::Type::{self, I32, U32};
use crate::kernel_ir::{Builder, Builtin, Term, Variable};
use crate::schedule::arguments::Argument;

/// Where this block and this thread are. All its numbers are `i32`s.
#[derive(Clone, Copy)]
struct Tile<'a> {
    code: &'a Builder,
    pass: &'a Pass,
    walk: &'a Walk,
    /// The first cell of the section that the block stores.
    start: [Term<'a>; 3],
    /// The cell after the last one that the block stores.
    end: [Term<'a>; 3],
    /// The number of the present step of the walk.
    step: Variable<'a>,
    /// The thread's first row.
    row: Term<'a>,
    /// The thread's first column.
    column: Term<'a>,
    /// A ring for each axis on which the walk wraps.
    rings: [Option<Ring<'a>>; 3],
}

/// The numbers of the zone that a block is in.
struct OwnZone<'a> {
    code: &'a Builder,
    parts: Vec<(Part, Term<'a>)>,
    block: Term<'a>,
}

pub(super) fn emit(code: &Builder, pass: &Pass) {
    let zone = OwnZone::find(code, pass);
    let take = |walk| {
        steps::emit(zone.tile(pass, walk).with_rings());
        code.release_shared();
    };
    match &pass.interior {
        Some(interior) => {
            zone.part(Part::IsEdge)
                .eq(0)
                .branch(|is_inside| take(if is_inside { &interior.walk } else { &pass.edge.walk }));
        }
        None => take(&pass.edge.walk),
    }
}

impl<'a> OwnZone<'a> {
    fn find(code: &'a Builder, pass: &Pass) -> OwnZone<'a> {
        let block = code.builtin(Builtin::Block).reinterpret(I32);
        let numbered = |zone: usize| {
            let read = |part: Part| (part, pass.arguments.read(code, I32, Argument::Zone(zone, part)));
            OwnZone { code, parts: Part::all(&pass.skeleton).map(read).collect(), block }
        };
        let mut zone = numbered(0);
        for next in (1..max_zones(&pass.skeleton)).map(numbered) {
            let is_reached = block.ge(next.part(Part::FirstTile));
            for ((_, known), (_, new)) in zone.parts.iter_mut().zip(next.parts) {
                *known = known.unless(is_reached, new);
            }
        }
        zone
    }

    fn part(&self, wanted: Part) -> Term<'a> {
        self.parts.iter().find(|(part, _)| *part == wanted).expect("a zone has every part of its skeleton").1
    }

    fn tile(&self, pass: &'a Pass, walk: &'a Walk) -> Tile<'a> {
        if pass.skeleton.is_line() {
            return self.tile_of_line(pass, walk);
        }
        let [mut start, mut end, mut first] = [[self.code.constant(I32, 0); 3]; 3];
        let mut rest = (self.block - self.part(Part::FirstTile)).reinterpret(U32);
        for &axis in pass.skeleton.axes()[1..].iter().rev() {
            let number = rest % self.part(Part::Tiles(axis));
            rest = rest / self.part(Part::Tiles(axis));
            [start[axis], end[axis], first[axis]] = self.place_across(walk, axis, number.reinterpret(I32));
        }
        start[LAYERS] = rest.reinterpret(I32).mul_add(self.part(Part::TileLayers), self.part(Part::Start(LAYERS)));
        end[LAYERS] = (start[LAYERS] + self.part(Part::TileLayers)).min(self.part(Part::End(LAYERS)));
        let step = (start[LAYERS] + walk.steps[0]).variable();
        Tile {
            code: self.code,
            pass,
            walk,
            start,
            end,
            step,
            row: first[ROWS],
            column: first[COLUMNS],
            rings: [None; 3],
        }
    }

    /// The tile of this warp in a 1D pass.
    fn tile_of_line(&self, pass: &'a Pass, walk: &'a Walk) -> Tile<'a> {
        let [lane, warp] = [Builtin::ThreadX, Builtin::ThreadY].map(|it| self.code.builtin(it).reinterpret(I32));
        let number = (self.block - self.part(Part::FirstTile)).mul_add(walk.patch.warps, warp);
        let start = number.mul_add(walk.owned(COLUMNS), self.part(Part::Start(COLUMNS)));
        let end = (start + walk.owned(COLUMNS)).min(self.part(Part::End(COLUMNS)));
        let [zero, one] = [0, 1].map(|layer| self.code.constant(I32, layer));
        let column = lane.mul_add(walk.patch.columns, start - walk.halo[COLUMNS][0]);
        let (start, end) = ([zero, zero, start], [one, one, end]);
        Tile { code: self.code, pass, walk, start, end, step: zero.variable(), row: zero, column, rings: [None; 3] }
    }

    /// The start and the end of the tile with this number on an axis, and the thread's first index there.
    fn place_across(&self, walk: &Walk, axis: usize, number: Term<'a>) -> [Term<'a>; 3] {
        let (halo, owned, zone_start) = (walk.halo[axis][0], walk.owned(axis), self.part(Part::Start(axis)));
        // A zone at the start of the grids needs no halo before it, unless they wrap.
        let before = zone_start - halo;
        let first_held =
            number.mul_add(owned, if walk.wraps[axis] { before } else { before.only_if(zone_start.ne(0), 0) });
        let (start, end, next) = (first_held + halo, first_held + (halo + owned), number + 1);
        let (is_first, is_last) = (number.eq(0), next.eq(self.part(Part::Tiles(axis))));
        let (thread, each) = match axis {
            COLUMNS => (self.code.builtin(Builtin::ThreadX), walk.patch.columns),
            _ => (self.code.builtin(Builtin::ThreadY), walk.patch.rows),
        };
        [
            start.unless(is_first, zone_start),
            end.unless(is_last, self.part(Part::End(axis))),
            thread.reinterpret(I32).mul_add(each, first_held),
        ]
    }
}

impl<'a> Tile<'a> {
    fn read(&self, ty: Type, argument: Argument) -> Term<'a> {
        self.pass.arguments.read(self.code, ty, argument)
    }

    /// The index that is `offset` further along an axis than the thread's position.
    fn index(&self, axis: usize, offset: i64) -> Term<'a> {
        match axis {
            LAYERS => self.step.get() + offset,
            ROWS => self.row + offset,
            _ => self.column + offset,
        }
    }

    /// The first cell of each vector in a thread's patch.
    fn vectors(&self, ty: Type) -> impl Iterator<Item = Cell> + use<> {
        self.walk.patch.cells().step_by(self.walk.patch.vector_length(ty) as usize)
    }
}
