//! Counted loops that run in order. Where that pays, a turn of the loop takes several iterations.

use super::{RowLoad, Thread};
use crate::ir::For;
use crate::ir::Type::U64;
use crate::kernel_ir::{Condition, Space, Term, VECTOR_BYTES, Variable};

/// Iterations in a turn that loads single elements.
const UNROLL: i64 = 8;
/// A turn along rows starts in a column that is a multiple of this, where a vector of any type is aligned.
const ALIGNED_COLUMNS: i64 = 4;
/// What a turn takes of each row: one line of the cache.
const PIECE_BYTES: i64 = 128;
/// How many turns before its load a piece is prefetched.
const TURNS_AHEAD: i64 = 2;

#[derive(Clone, Copy)]
struct Counter<'a> {
    index: Variable<'a>,
    /// Testing against the last value, before the step, cannot overflow.
    last: Term<'a>,
}

impl<'a> Counter<'a> {
    /// Whether this many iterations can run, and leave at least the last one.
    fn has_room(self, iterations: i64) -> Condition<'a> {
        (self.last - self.index.get()).reinterpret(self.last.ty.unsigned()).ge(iterations)
    }
}

impl<'a> Thread<'a> {
    pub(super) fn counted_loop(&mut self, range: &For) {
        let index = self.term(range.start).variable();
        self.runs(range).then(|| {
            let counter = Counter { index, last: self.term(range.end) - i64::from(!range.inclusive) };
            if let Some(rows) = self.work.kernel.unrolled_loops.get(&range.index) {
                if !rows.is_empty() {
                    self.turns_along_rows(range, counter, rows);
                }
                self.unrolled_turns(range, counter);
            }
            self.work.code.repeat(|| self.iteration(range, counter, |this| this.term(range.index).ne(counter.last)));
        });
    }

    /// Runs the body once, and steps the counter. In between, `observe` sees the iteration's values.
    fn iteration<T>(&mut self, range: &For, counter: Counter<'a>, observe: impl FnOnce(&Self) -> T) -> T {
        self.values.insert(range.index, counter.index.get());
        self.body(&range.body);
        let observed = observe(self);
        counter.index.increase(1);
        observed
    }

    fn unrolled_turns(&mut self, range: &For, counter: Counter<'a>) {
        let code = self.work.code;
        code.block(|done| {
            code.forever(|| {
                done.take_unless(counter.has_room(UNROLL));
                (0..UNROLL).for_each(|_| self.iteration(range, counter, |_| ()));
            });
        });
    }

    /// Each turn first loads a long piece of each row, as vectors.
    fn turns_along_rows(&mut self, range: &For, counter: Counter<'a>, rows: &[RowLoad]) {
        let widest = rows.iter().map(|row| self.nest.ty(row.site).bytes()).fold(4, usize::max);
        let length = PIECE_BYTES / widest as i64;
        counter.has_room(ALIGNED_COLUMNS + length).then(|| {
            let pointers = self.run_until_aligned(range, counter, rows);
            self.work.code.repeat(|| {
                let pieces =
                    rows.iter().zip(pointers).map(|(row, pointer)| self.load_piece(row, pointer, counter, length));
                let pieces: Vec<Vec<Term>> = pieces.collect();
                for step in 0..length as usize {
                    self.preloaded.extend(rows.iter().zip(&pieces).map(|(row, piece)| (row.site, piece[step])));
                    self.iteration(range, counter, |_| ());
                }
                counter.has_room(length)
            });
        });
    }

    /// Runs one to [`ALIGNED_COLUMNS`] iterations, and gives the next address in each row.
    fn run_until_aligned(&mut self, range: &For, counter: Counter<'a>, rows: &[RowLoad]) -> Vec<Variable<'a>> {
        let code = self.work.code;
        let pointers: Vec<Variable> = rows.iter().map(|_| code.declare(U64)).collect();
        code.repeat(|| {
            self.iteration(range, counter, |this| {
                rows.iter().zip(&pointers).for_each(|(row, pointer)| pointer.set(this.addresses[&row.site]));
                (this.term(rows[0].column).cast(U64) & (ALIGNED_COLUMNS - 1)).ne(ALIGNED_COLUMNS - 1)
            })
        });
        rows.iter().zip(&pointers).for_each(|(row, pointer)| pointer.increase(self.nest.ty(row.site).bytes() as i64));
        pointers
    }

    /// Loads `length` elements, and moves the pointer past them.
    fn load_piece(&self, row: &RowLoad, pointer: Variable<'a>, counter: Counter<'a>, length: i64) -> Vec<Term<'a>> {
        let (ty, address) = (self.nest.ty(row.site), pointer.get());
        let (size, count) = (ty.bytes() as i64, (VECTOR_BYTES / ty.bytes()).min(ALIGNED_COLUMNS as usize));
        let vector = |first: i64| address.pointer(Space::ReadOnly, ty).offset(first * size).load_vector(count, None);
        let piece = (0..length).step_by(count).flat_map(vector).collect();
        if row.is_private {
            let exists = counter.has_room((TURNS_AHEAD + 1) * length);
            (address + TURNS_AHEAD * length * size).pointer(Space::ReadOnly, ty).prefetch(exists);
        }
        pointer.increase(length * size);
        piece
    }
}
