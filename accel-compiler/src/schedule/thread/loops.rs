//! Counted loops that run in order. Where that pays, a turn of the loop takes several iterations.

use super::Thread;
use super::unrolling::RowLoad;
use crate::ir::{For, Type};
use crate::ptx::{Comparison, Opcode, Reg, VECTOR_BYTES};

/// Iterations in a turn that loads single elements.
const UNROLL: i64 = 8;
/// A turn along rows starts in a column that is a multiple of this, where a vector of any type is aligned.
const ALIGNED_COLUMNS: i64 = 4;
/// What a turn takes of each row: one line of the cache.
const PIECE_BYTES: i64 = 128;
/// How many turns before its load a piece is prefetched.
const TURNS_AHEAD: i64 = 2;

#[derive(Clone, Copy)]
struct Counter {
    ty: Type,
    index: Reg,
    /// Testing against the last value, before the step, cannot overflow.
    last: Reg,
}

impl Thread<'_> {
    pub(super) fn counted_loop(&mut self, range: &For) {
        let (ty, top, done) = (self.nest.ty(range.index), self.code.label(), self.code.label());
        let (index, runs) = (self.code.copy(ty, self.values[&range.start]), self.runs(range));
        self.values.insert(range.index, index);
        self.code.jump_unless(runs, done);
        let last = self.code.binary(Opcode::Sub, ty, self.values[&range.end], i64::from(!range.inclusive));
        let counter = Counter { ty, index, last };
        if let Some(rows) = self.kernel.unrolled_loops.get(&range.index) {
            if !rows.is_empty() {
                self.turns_along_rows(range, counter, rows);
            }
            self.unrolled_turns(range, counter);
        }
        self.code.place(top);
        self.body(&range.body);
        let more = self.code.compare(Comparison::Ne, ty, index, last);
        self.code.increase(index, ty, 1);
        self.code.jump_if(more, top);
        self.code.place(done);
    }

    /// Whether this many iterations can run, and leave at least the last one.
    fn has_room(&mut self, Counter { ty, index, last }: Counter, iterations: i64) -> Reg {
        let left = self.code.binary(Opcode::Sub, ty, last, index);
        self.code.compare(Comparison::Le, ty.unsigned(), iterations, left)
    }

    fn unrolled_turns(&mut self, range: &For, counter: Counter) {
        let (top, done) = (self.code.label(), self.code.label());
        self.code.place(top);
        let fits = self.has_room(counter, UNROLL);
        self.code.jump_unless(fits, done);
        for _ in 0..UNROLL {
            self.body(&range.body);
            self.code.increase(counter.index, counter.ty, 1);
        }
        self.code.jump(top);
        self.code.place(done);
    }

    /// Each turn first loads a long piece of each row, as vectors.
    fn turns_along_rows(&mut self, range: &For, counter: Counter, rows: &[RowLoad]) {
        let widest = rows.iter().map(|row| self.nest.ty(row.site).bytes()).fold(4, usize::max);
        let length = PIECE_BYTES / widest as i64;
        let (top, done) = (self.code.label(), self.code.label());
        let fits = self.has_room(counter, ALIGNED_COLUMNS + length);
        self.code.jump_unless(fits, done);
        let pointers = self.run_until_aligned(range, counter, rows);

        self.code.place(top);
        let pieces: Vec<Vec<Reg>> =
            rows.iter().zip(&pointers).map(|(row, pointer)| self.load_piece(row, *pointer, counter, length)).collect();
        for step in 0..length as usize {
            self.preloaded.extend(rows.iter().zip(&pieces).map(|(row, piece)| (row.site, piece[step])));
            self.body(&range.body);
            self.code.increase(counter.index, counter.ty, 1);
        }
        let fits = self.has_room(counter, length);
        self.code.jump_if(fits, top);
        self.code.place(done);
    }

    /// Runs one to [`ALIGNED_COLUMNS`] iterations, and gives the next address in each row.
    fn run_until_aligned(&mut self, range: &For, counter: Counter, rows: &[RowLoad]) -> Vec<Reg> {
        let top = self.code.label();
        self.code.place(top);
        self.body(&range.body);
        let column = self.code.cast(self.typed(rows[0].column), Type::U64);
        let phase = self.code.binary(Opcode::And, Type::U64, column, ALIGNED_COLUMNS - 1);
        let is_within_vector = self.code.compare(Comparison::Ne, Type::U64, phase, ALIGNED_COLUMNS - 1);
        self.code.increase(counter.index, counter.ty, 1);
        self.code.jump_if(is_within_vector, top);
        let next = |row: &RowLoad| {
            self.code.binary(Opcode::Add, Type::U64, self.addresses[&row.site], self.nest.ty(row.site).bytes() as i64)
        };
        rows.iter().map(next).collect()
    }

    /// Loads `length` elements, and moves the pointer past them.
    fn load_piece(&mut self, row: &RowLoad, pointer: Reg, counter: Counter, length: i64) -> Vec<Reg> {
        let ty = self.nest.ty(row.site);
        let (size, count) = (ty.bytes() as i64, (VECTOR_BYTES / ty.bytes()).min(ALIGNED_COLUMNS as usize));
        let vectors = (0..length).step_by(count);
        let piece = vectors.flat_map(|first| self.code.load(count, None, ty, true, (pointer, first * size))).collect();
        if row.is_private {
            let exists = self.has_room(counter, (TURNS_AHEAD + 1) * length);
            let address = self.code.binary(Opcode::Add, Type::U64, pointer, TURNS_AHEAD * length * size);
            self.code.prefetch(Some(exists), address);
        }
        self.code.increase(pointer, Type::U64, length * size);
        piece
    }
}
