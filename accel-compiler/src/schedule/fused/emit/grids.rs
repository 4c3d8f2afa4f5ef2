//! Streams the layers of a grid from memory and to it.

use super::Tile;
use super::bounds::Bounds;
use crate::ir::Type::{self, I32, I64};
use crate::ptx::{Builder, Comparison, Opcode, Reg};
use crate::schedule::fused::arguments::Argument;
use crate::schedule::fused::fields::Field;
use crate::schedule::fused::walk::{Cell, Source, Stream};
use crate::schedule::fused::{COLUMNS, LAYERS, ROWS};

/// A thread's place in a grid, which moves on a layer at a time.
struct Cursor {
    ty: Type,
    grid: usize,
    /// 0 in a grid that has no columns.
    column_stride: i64,
    pointer: Reg,
}

impl Cursor {
    fn new(code: &mut Builder, tile: &Tile, field: &Field, base: Reg, lag: i64) -> Cursor {
        let column_stride = if tile.pass.shape.spans[field.grid][COLUMNS] { field.ty.bytes() as i64 } else { 0 };
        let pointer = tile.pass.shape.axes().iter().fold(base, |pointer, &axis| {
            let index = tile.index(code, axis, if axis == LAYERS { -lag } else { 0 });
            let index = code.cast((index, I32), I64);
            let stride = match axis {
                COLUMNS => code.copy(I64, column_stride),
                _ => tile.read(code, I64, Argument::Stride(field.grid, axis)),
            };
            code.mul_add(I64, index, stride, pointer)
        });
        Cursor { ty: field.ty, grid: field.grid, column_stride, pointer }
    }

    /// Of each of the thread's vectors.
    fn addresses(&self, code: &mut Builder, tile: &Tile) -> Vec<(Reg, i64)> {
        let mut pointer = self.pointer;
        let address = |(row, column): Cell| {
            if row > 0 && column == 0 {
                let stride = tile.read(code, I64, Argument::Stride(self.grid, ROWS));
                pointer = code.binary(Opcode::Add, I64, pointer, stride);
            }
            (pointer, column * self.column_stride)
        };
        tile.vectors(self.ty).map(address).collect()
    }

    /// Gives `access` each vector of `values` with its guard and its address, and then moves on.
    fn visit(
        &self,
        code: &mut Builder,
        tile: &Tile,
        (values, guards): (&[Reg], Vec<Reg>),
        mut access: impl FnMut(&mut Builder, &[Reg], Reg, (Reg, i64)),
    ) {
        let vectors = values.chunks(tile.walk.patch.vector_length(self.ty) as usize).zip(guards);
        for ((vector, guard), address) in vectors.zip(self.addresses(code, tile)) {
            access(code, vector, guard, address);
        }
        let stride = tile.read(code, I64, Argument::Stride(self.grid, LAYERS));
        code.increase(self.pointer, I64, stride);
    }
}

/// Loads layers some steps before they are needed.
pub(super) struct Reader {
    cursor: Cursor,
    lag: i64,
    /// The layers that are on their way, one for each step of a turn.
    ahead: Vec<Vec<Reg>>,
    /// A vector that starts in the grid is all there, since rows are padded.
    wanted: Bounds,
    replaced: Option<Bounds>,
}

impl Reader {
    pub(super) fn new(code: &mut Builder, tile: &Tile, field: &Field, stream: &Stream) -> Reader {
        let (base, patch) = (tile.read(code, I64, Argument::Input(field.grid)), tile.walk.patch);
        let wanted = Bounds::new(code, tile, (tile.vectors(field.ty), 1), |code, axis| {
            let extent = tile.read(code, I32, Argument::Extent(field.grid, axis));
            let end = code.binary(Opcode::Add, I32, tile.end[axis], stream.reach[axis][1].max(0));
            let has_axis = tile.pass.shape.spans[field.grid][axis];
            [code.copy(I32, 0), if has_axis { code.binary(Opcode::Min, I32, end, extent) } else { end }]
        });
        let replacement = match stream.source {
            Source::MemoryOutside(id) => tile.pass.fields.list[id].update.as_ref(),
            _ => None,
        };
        let reader = Reader {
            cursor: Cursor::new(code, tile, field, base, stream.lag),
            lag: stream.lag,
            ahead: (0..tile.walk.unroll).map(|_| patch.cells().map(|_| code.copy(field.ty, 0)).collect()).collect(),
            wanted,
            replaced: replacement.map(|update| {
                Bounds::of_update(code, tile, (tile.vectors(field.ty), patch.vector_length(field.ty)), update)
            }),
        };
        (0..).zip(&reader.ahead).for_each(|(steps, into)| reader.fetch(code, tile, steps, into));
        reader
    }

    /// Starts to load the layer for `steps` steps later.
    fn fetch(&self, code: &mut Builder, tile: &Tile, steps: i64, into: &[Reg]) {
        let layer = tile.index(code, LAYERS, steps - self.lag);
        let mut guards = self.wanted.has(code, layer);
        if let Some(replaced) = &self.replaced {
            let kept = replaced.lacks(code, layer);
            guards = guards.into_iter().zip(kept).map(|(wanted, kept)| code.both(wanted, kept)).collect();
        } else if tile.walk.prefetches && tile.pass.shape.is_full(self.cursor.grid) {
            self.prefetch(code, tile, steps);
        }
        self.cursor.visit(code, tile, (into, guards), |code, vector, guard, from| {
            let distinct = if self.cursor.column_stride == 0 { &vector[..1] } else { vector };
            code.load_into(distinct, Some(guard), self.cursor.ty, true, from);
        });
    }

    /// Has the cache fetch a layer further on still, which hides more latency and takes no registers.
    fn prefetch(&self, code: &mut Builder, tile: &Tile, steps: i64) {
        let further = tile.walk.unroll + 1;
        let layer = tile.index(code, LAYERS, steps + further - self.lag);
        let stride = tile.read(code, I64, Argument::Stride(self.cursor.grid, LAYERS));
        let later = Cursor { pointer: code.mul_add(I64, stride, further, self.cursor.pointer), ..self.cursor };
        for (guard, (address, offset)) in self.wanted.has(code, layer).into_iter().zip(later.addresses(code, tile)) {
            if offset == 0 {
                code.prefetch(Some(guard), address);
            }
        }
    }

    /// `turn` counts the steps of one turn of the loop.
    pub(super) fn next_layer(&self, code: &mut Builder, tile: &Tile, turn: usize) -> Vec<Reg> {
        let arrived = &self.ahead[turn];
        let alike = if self.cursor.column_stride == 0 { tile.walk.patch.columns as usize } else { 1 };
        let layer = (0..arrived.len()).map(|cell| code.copy(self.cursor.ty, arrived[cell - cell % alike])).collect();
        self.fetch(code, tile, tile.walk.unroll, arrived);
        layer
    }
}

/// Stores the cells that belong to the tile.
pub(super) struct Writer {
    cursor: Cursor,
    lag: i64,
    owned: Bounds,
}

impl Writer {
    pub(super) fn new(code: &mut Builder, tile: &Tile, field: &Field, stream: &Stream) -> Writer {
        let base = tile.read(code, I64, Argument::Output(field.grid));
        let is_stored = code.compare(Comparison::Ne, I64, base, 0);
        let owned = Bounds::new(code, tile, (tile.vectors(field.ty), 1), |code, axis| {
            let extent = tile.read(code, I32, Argument::Extent(field.grid, axis));
            let end = code.binary(Opcode::Min, I32, tile.end[axis], extent);
            let length = code.binary(Opcode::Sub, I32, end, tile.start[axis]);
            let length = code.binary(Opcode::Max, I32, length, 0);
            [tile.start[axis], code.select(I32, is_stored, length, 0)]
        });
        Writer { cursor: Cursor::new(code, tile, field, base, stream.lag), lag: stream.lag, owned }
    }

    pub(super) fn put(&self, code: &mut Builder, tile: &Tile, values: &[Reg]) {
        let layer = tile.index(code, LAYERS, -self.lag);
        let guards = self.owned.has(code, layer);
        self.cursor.visit(code, tile, (values, guards), |code, vector, guard, to| {
            code.store(vector, Some(guard), self.cursor.ty, to);
        });
    }
}
