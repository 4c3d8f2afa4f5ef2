//! Counted loops that run in order. Where that pays, a turn of the loop takes several iterations.

use super::unrolling::{EarlyLoads, RowLoad, Unrolling};
use super::{AlignedIndex, Attempt, Thread};
use crate::ir::For;
use crate::ir::Type::{I64, U32, U64};
use crate::kernel_ir::{Condition, Space, Term, VECTOR_BYTES, Variable};
use crate::schedule::arguments::Argument;

/// Iterations in a turn that loads single elements.
const UNROLL: i64 = 8;
/// A turn along rows starts in a column that is a multiple of this, where a vector of any type is aligned.
const ALIGNED_COLUMNS: i64 = 4;
/// The bytes of each row that a turn loads as one piece: a line of the cache.
const PIECE_BYTES: i64 = 128;
/// How many turns before its load a piece is prefetched.
const TURNS_AHEAD: i64 = 2;

/// The loop's variable at the start of a turn, and what is known of its alignment.
type Start<'a> = (Term<'a>, Option<AlignedIndex>);

#[derive(Clone, Copy)]
struct Counter<'a> {
    index: Variable<'a>,
    /// The variable's last value. Testing against that before the step cannot overflow.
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
        let unrolling = self.work.kernel.unrolled_loops.get(&range.index).filter(|_| self.counting.is_none());
        if let Some(&Unrolling::Whole { start, count }) = unrolling {
            return self.whole_loop(range, start, count);
        }
        let index = self.term(range.start).variable();
        self.runs(range).then(|| {
            let counter = Counter { index, last: self.term(range.end) - i64::from(!range.inclusive) };
            match unrolling {
                Some(Unrolling::Attempts { length, early }) => {
                    return self.attempted_turns(range, counter, *length, early);
                }
                Some(Unrolling::Turns(rows)) => {
                    if !rows.is_empty() {
                        self.turns_along_rows(range, counter, rows);
                    }
                    self.unrolled_turns(range, counter);
                }
                _ => {}
            }
            self.one_by_one(range, counter);
        });
    }

    /// Runs the iterations up to the counter's last, of which there is at least one.
    fn one_by_one(&mut self, range: &For, counter: Counter<'a>) {
        self.work.code.repeat(|| self.iteration(range, counter, |this| this.term(range.index).ne(counter.last)));
    }

    /// Runs the body once, and steps the counter. In between, `observe` sees the iteration's values.
    fn iteration<T>(&mut self, range: &For, counter: Counter<'a>, observe: impl FnOnce(&Self) -> T) -> T {
        self.values.insert(range.index, counter.index.get());
        self.give_up_if_past_failure(range.index);
        self.scoped(|this| this.body(&range.body));
        let observed = observe(self);
        counter.index.increase(1);
        observed
    }

    /// Calls `each` for `count` steps, with the loop's variable counting up from `first`, whose alignment is `aligned`.
    fn each_from(
        &mut self,
        range: &For,
        (first, aligned): Start<'a>,
        count: i64,
        mut each: impl FnMut(&mut Self, i64),
    ) {
        for step in 0..count {
            self.enter_step(range, (first, aligned), step);
            each(self, step);
        }
        self.vectors.indices.remove(&range.index);
    }

    fn enter_step(&mut self, range: &For, (first, aligned): Start<'a>, step: i64) {
        self.values.insert(range.index, first.plus_constant(step));
        self.vectors.indices.extend(aligned.map(|at| (range.index, AlignedIndex { offset: at.offset + step, ..at })));
    }

    fn whole_loop(&mut self, range: &For, start: i64, count: i64) {
        let first = self.work.code.constant(self.nest.ty(range.index), start);
        let aligned = AlignedIndex { base: None, offset: start, alignment: ALIGNED_COLUMNS };
        self.each_from(range, (first, Some(aligned)), count, |this, _| this.body(&range.body));
    }

    /// Runs a loop in turns that each [attempt](super::attempt) `length` iterations.
    /// Where the bounds vary, a short last turn is an attempt too.
    fn attempted_turns(&mut self, range: &For, counter: Counter<'a>, length: i64, early: &EarlyLoads) {
        let (code, ty) = (self.work.code, counter.last.ty);
        let is_masked = !self.work.kernel.program.summary.loops[&range.index].is_uniform;
        let start = self.nest.constant(range.start).filter(|_| length % ALIGNED_COLUMNS == 0);
        let offset = start.map(|start| start.rem_euclid(ALIGNED_COLUMNS.into()) as i64);
        let turn_at = |first: Term<'a>| -> Start<'a> {
            (first, offset.map(|offset| AlignedIndex { base: Some(first.id()), offset, alignment: ALIGNED_COLUMNS }))
        };
        let declare = |_| early.sites.iter().map(|site| code.declare(self.nest.ty(*site))).collect();
        let loaded: Vec<Vec<Variable>> = (0..length).map(declare).collect();
        let load_early = |this: &mut Self, step: i64| {
            this.compute(&early.recipe);
            loaded[step as usize].iter().zip(&early.sites).for_each(|(variable, site)| variable.set(this.term(*site)));
        };
        // Writes the turn that starts at `first`, with the early loads for the turn that starts at `next`.
        // In a turn that may be short, `last` is the number of its last step.
        let turn = |this: &mut Self, [first, next]: [Term<'a>; 2], last: Option<Term<'a>>| {
            code.block(|done| {
                code.block(|failed| {
                    let (mut attempt, next) = (Attempt::default(), turn_at(next));
                    this.scoped(|this| {
                        this.each_from(range, turn_at(first), length, |this, step| {
                            let ready = loaded[step as usize].iter().map(|variable| variable.get());
                            this.preloaded.extend(early.sites.iter().copied().zip(ready));
                            let mask = last.filter(|_| step > 0).map(|last| last.cast(U32).ge(step));
                            this.attempt(&mut attempt, mask, &range.body);
                            this.enter_step(range, next, step);
                            load_early(this, step);
                        });
                    });
                    attempt.proved.into_iter().for_each(|proved| failed.take_unless(proved));
                    this.commit(&attempt);
                    counter.index.increase(length);
                    done.take();
                });
                let last = last.map_or_else(|| first + (length - 1), |last| first + last);
                this.one_by_one(range, Counter { last, ..counter });
            });
        };
        let later = (counter.last - counter.index.get()).reinterpret(ty.unsigned());
        if is_masked {
            return code.repeat(|| {
                let first = counter.index.get();
                let later = (counter.last - first).reinterpret(ty.unsigned());
                turn(self, [first; 2], Some(later.min(length - 1).reinterpret(ty)));
                later.ge(length)
            });
        }
        later.ge(length - 1).then(|| {
            let first = turn_at(counter.index.get());
            self.scoped(|this| this.each_from(range, first, length, load_early));
            code.repeat(|| {
                let (first, goes_on) = (counter.index.get(), counter.has_room(2 * length - 1));
                // The last whole turn has no next one, so it loads its own elements again.
                turn(self, [first, (first + length).only_if(goes_on, first)], None);
                goes_on
            });
        });
        (later & (length - 1)).ne(length - 1).then(|| self.one_by_one(range, counter));
    }

    /// Runs `length` iterations of a level from this thread's offset, where its variable is a multiple of `length`.
    pub(super) fn run_of_iterations(&mut self, level: usize, range: &For, length: i64) {
        let (offset, count) = (self.offsets[level], self.work.read(I64, Argument::Count(0, level)));
        (offset.ge(0) & (offset + length).le(count)).branch(|is_whole| {
            if !is_whole {
                let [first, last] =
                    [offset.max(0), (offset + length).min(count) - 1].map(|at| self.index_at(range, at));
                return self.one_by_one(range, Counter { index: first.variable(), last });
            }
            let first = self.index_at(range, offset);
            let aligned = AlignedIndex { base: Some(first.id()), offset: 0, alignment: length };
            self.scoped(|this| this.each_from(range, (first, Some(aligned)), length, |this, _| this.body(&range.body)));
        });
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

    /// Runs turns that each start by loading a long piece of each row, as vectors.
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
