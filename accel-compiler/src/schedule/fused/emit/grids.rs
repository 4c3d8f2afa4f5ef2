//! Streams the layers of a grid from memory and to it.

use super::Tile;
use super::bounds::Bounds;
use super::torus::Lap;
use crate::ir::Type::{self, I32, I64};
use crate::kernel_ir::{Condition, Pointer, Space, Term, Variable};
use crate::schedule::arguments::Argument;
use crate::schedule::fused::fields::Field;
use crate::schedule::fused::walk::{Cell, Stream, Supply};
use crate::schedule::fused::{COLUMNS, LAYERS, ROWS};
use crate::schedule::packing::Packing;

/// A thread's position in a grid, which moves on a layer at a time.
struct Cursor<'a> {
    tile: Tile<'a>,
    ty: Type,
    packing: Packing,
    grid: usize,
    space: Space,
    /// The bytes between columns, which are 0 in a grid that has none.
    column_stride: i64,
    address: Variable<'a>,
    /// The layer that the cursor is at, if the layers wrap.
    lap: Option<Lap<'a>>,
}

impl<'a> Cursor<'a> {
    fn new(tile: Tile<'a>, field: &Field, (base, space): (Term<'a>, Space), lag: i64) -> Cursor<'a> {
        let column_stride = if tile.pass.skeleton.spans[field.grid][COLUMNS] {
            tile.pass.skeleton.cell_bytes(field.grid) as i64
        } else {
            0
        };
        let lap = tile.lap(lag);
        let address = tile.pass.skeleton.axes().iter().fold(base, |address, &axis| {
            let index = match axis {
                LAYERS => lap.map_or_else(|| tile.index(axis, -lag), Lap::layer),
                _ => tile.place(axis, 0),
            };
            let index = index.cast(I64);
            let stride = match axis {
                COLUMNS => index.constant(column_stride),
                _ => tile.read(I64, Argument::Stride(field.grid, axis)),
            };
            index.mul_add(stride, address)
        });
        let packing = Cursor::packing(&tile, field);
        Cursor { tile, ty: field.ty, packing, grid: field.grid, space, column_stride, address: address.variable(), lap }
    }

    fn packing(tile: &Tile, field: &Field) -> Packing {
        let has_columns = tile.pass.skeleton.spans[field.grid][COLUMNS];
        Packing::new(field.ty, if has_columns { tile.walk.patch.vector_length(field.ty) as usize } else { 1 })
    }

    fn stride(&self, axis: usize) -> Term<'a> {
        self.tile.read(I64, Argument::Stride(self.grid, axis))
    }

    /// For each of the thread's vectors, a pointer and an offset from it, if the thread's first cell is at `address`.
    fn vectors(&self, mut address: Term<'a>) -> Vec<(Pointer<'a>, i64)> {
        let (tile, first) = (self.tile, address);
        let further = |axis: usize, offset: i64| (tile.place(axis, offset) - tile.place(axis, 0)).cast(I64);
        let locate = |(row, column): Cell| {
            if row > 0 && column == 0 {
                address = match tile.rings[ROWS] {
                    Some(_) => further(ROWS, row).mul_add(self.stride(ROWS), first),
                    None => address + self.stride(ROWS),
                };
            }
            if column > 0 && tile.rings[COLUMNS].is_some() {
                return (
                    further(COLUMNS, column)
                        .mul_add(self.column_stride, address)
                        .pointer(self.space, self.packing.carrier),
                    0,
                );
            }
            (address.pointer(self.space, self.packing.carrier), column * self.column_stride)
        };
        self.tile.vectors(self.ty).map(locate).collect()
    }

    /// Gives `access` each vector of `carriers` with its pointer and its guard, and then moves on to the next layer.
    fn visit<T>(&self, carriers: &[T], guards: Vec<Condition<'a>>, access: impl Fn(Pointer<'a>, &[T], Condition<'a>)) {
        let vectors =
            carriers.chunks(self.tile.walk.patch.vector_length(self.ty) as usize / self.packing.cells).zip(guards);
        for ((vector, guard), (row, offset)) in vectors.zip(self.vectors(self.address.get())) {
            access(row.offset(offset), vector, guard);
        }
        let stride = self.stride(LAYERS);
        self.address.increase(match self.lap.zip(self.tile.rings[LAYERS]) {
            Some((lap, ring)) => stride.unless(lap.advance(), stride * (1 - ring.period).cast(I64)),
            None => stride,
        });
    }
}

/// Loads layers some steps before they are needed.
pub(super) struct Reader<'a> {
    cursor: Cursor<'a>,
    lag: i64,
    /// The layers that are on their way, one for each step of a turn.
    ahead: Vec<Vec<Variable<'a>>>,
    /// The vectors to load. One that starts in the grid is all there, since rows are padded or end with a vector.
    wanted: Bounds<'a>,
    /// The vectors that an update overwrites unread.
    replaced: Option<Bounds<'a>>,
}

impl<'a> Reader<'a> {
    pub(super) fn new(tile: Tile<'a>, field: &Field, stream: &Stream) -> Reader<'a> {
        let (base, patch) = (tile.read(I64, Argument::Address(field.grid)), tile.walk.patch);
        let wanted = Bounds::new(&tile, (tile.vectors(field.ty), 1), |axis| {
            if let Some(ring) = tile.rings[axis] {
                return [ring.period.constant(0), ring.period];
            }
            let extent = tile.read(I32, Argument::Extent(field.grid, axis));
            let end = tile.end[axis] + stream.reach[axis][1].max(0);
            match tile.pass.skeleton.spans[field.grid][axis] {
                true => [end.constant(0), end.min(extent)],
                // A thread loads one value for all its columns, and the first of those may lie before column 0.
                false if axis == COLUMNS => [end.constant(-patch.columns), end + patch.columns],
                false => [end.constant(0), end],
            }
        });
        let replacement = match stream.supply {
            Supply::MemoryOutside(id) => tile.pass.fields.list[id].update.as_ref(),
            _ => None,
        };
        let Packing { carrier, cells, .. } = Cursor::packing(&tile, field);
        let layer = |_| patch.cells().step_by(cells).map(|_| tile.code.variable(carrier, 0)).collect();
        let reader = Reader {
            cursor: Cursor::new(tile, field, (base, Space::ReadOnly), stream.lag),
            lag: stream.lag,
            ahead: (0..tile.walk.unroll).map(layer).collect(),
            wanted,
            replaced: replacement.map(|update| {
                Bounds::of_update(&tile, (tile.vectors(field.ty), patch.vector_length(field.ty)), update)
            }),
        };
        (0..).zip(&reader.ahead).for_each(|(steps, into)| reader.fetch(steps, into));
        reader
    }

    /// The layer that is `further` past the cursor's, while the cursor is `steps` steps ahead of the walk.
    fn layer(&self, steps: i64, further: i64) -> Term<'a> {
        let Cursor { tile, lap, .. } = self.cursor;
        lap.map_or_else(|| tile.index(LAYERS, steps + further - self.lag), |lap| lap.layer() + further)
    }

    /// Starts to load the layer that is needed `steps` steps from now.
    fn fetch(&self, steps: i64, into: &[Variable<'a>]) {
        let Cursor { tile, grid, column_stride, .. } = self.cursor;
        let layer = self.layer(steps, 0);
        let mut guards = self.wanted.has(layer);
        if let Some(replaced) = &self.replaced {
            guards = guards.into_iter().zip(replaced.lacks(layer)).map(|(wanted, kept)| wanted & kept).collect();
        } else if tile.walk.prefetches && tile.pass.skeleton.is_full(grid) {
            self.prefetch(steps);
        }
        self.cursor.visit(into, guards, |from, vector, guard| {
            from.load_into(if column_stride == 0 { &vector[..1] } else { vector }, guard);
        });
    }

    /// Has the cache fetch a layer beyond the one being loaded, which hides more latency and takes no registers.
    fn prefetch(&self, steps: i64) {
        let further = self.cursor.tile.walk.unroll + 1;
        let layer = self.layer(steps, further);
        let later = self.cursor.stride(LAYERS).mul_add(further, self.cursor.address.get());
        for (guard, (row, offset)) in self.wanted.has(layer).into_iter().zip(self.cursor.vectors(later)) {
            if offset == 0 {
                row.prefetch(guard);
            }
        }
    }

    /// Gives this step's layer, and starts to load that of the next turn. `turn` counts the steps within a turn.
    pub(super) fn next_layer(&self, turn: usize) -> Vec<Term<'a>> {
        let (arrived, walk) = (&self.ahead[turn], self.cursor.tile.walk);
        let alike = if self.cursor.column_stride == 0 { walk.patch.columns as usize } else { 1 };
        let carriers = (0..arrived.len()).map(|cell| arrived[cell - cell % alike].get()).collect();
        let layer = self.cursor.packing.unpack(carriers);
        if !self.cursor.tile.pass.skeleton.is_line() {
            self.fetch(walk.unroll, arrived);
        }
        layer
    }
}

/// Stores the cells that belong to the tile.
pub(super) struct Writer<'a> {
    cursor: Cursor<'a>,
    lag: i64,
    owned: Bounds<'a>,
}

impl<'a> Writer<'a> {
    pub(super) fn new(tile: Tile<'a>, field: &Field, stream: &Stream) -> Writer<'a> {
        // The cells beyond the ends of a periodic axis belong to other tiles.
        let tile = Tile { rings: [None; 3], ..tile };
        let base = tile.read(I64, Argument::Output(field.grid));
        let is_stored = base.ne(0);
        let owned = Bounds::new(&tile, (tile.vectors(field.ty), 1), |axis| {
            let end = tile.end[axis].min(tile.read(I32, Argument::Extent(field.grid, axis)));
            [tile.start[axis], (end - tile.start[axis]).max(0).only_if(is_stored, 0)]
        });
        Writer { cursor: Cursor::new(tile, field, (base, Space::Global), stream.lag), lag: stream.lag, owned }
    }

    pub(super) fn put(&self, values: &[Term<'a>]) {
        let guards = self.owned.has(self.cursor.tile.index(LAYERS, -self.lag));
        self.cursor.visit(&self.cursor.packing.pack(values), guards, |to, vector, guard| to.store(vector, Some(guard)));
    }
}
