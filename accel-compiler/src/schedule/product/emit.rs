//! Emits the kernel of a product. While the cells use one buffer, the next steps are on their way to the other.
//!
//! Rows, columns and steps past the ends repeat the last ones, so the sides need no guards.

use std::collections::BTreeSet;

use super::{Product, SIDE_THREADS, Side, THREADS};
use crate::ir::Type::{self, I64, U32, U64};
use crate::ir::{Fold, Inst, Nest, Stmt, Value, filtered, instructions};
use crate::kernel_ir::{Builtin, Condition, Pointer, Space, Term, VECTOR_BYTES, register_type};
use crate::schedule::arguments::Argument;
use crate::schedule::space;
use crate::schedule::thread::{Attempt, Thread};
use crate::schedule::work::Work;

/// Spare slots after each step's line in shared memory, so that a side which walks along the steps uses all the banks.
pub(super) const PADDING: usize = 4;
/// A thread's neighbouring cells come in groups of this many, which are spread over the block's side.
const GROUP: usize = 4;

pub(super) fn slot_bytes(ty: Type) -> usize {
    register_type(ty).bytes()
}

/// One iteration of a thread's tile.
struct Cell<'a> {
    thread: Thread<'a>,
    is_inside: Condition<'a>,
    /// The cell's column and row in the tile.
    position: [usize; 2],
}

struct Block<'a> {
    work: &'a Work<'a>,
    product: &'a Product,
    /// A thread with the values that are the same for all the block's iterations.
    common: Thread<'a>,
    number: Term<'a>,
    /// For the columns and for the rows: the offset of the block's first iteration, and that of the level's last.
    ends: [[Term<'a>; 2]; 2],
    /// The first value of the loop's variable, and the number of its steps.
    steps: [Term<'a>; 2],
    /// For each staged value of each side, its offset in a buffer.
    planes: [Vec<i64>; 2],
}

pub(in crate::schedule) fn emit<'a>(work: &'a Work<'a>, product: &'a Product) {
    let (code, nest, steps) = (work.code, &work.kernel.program.nest, product.steps as i64);
    let (block, buffer_bytes) = Block::new(work, product);
    let buffers = code.reserve_shared(2 * buffer_bytes as usize);
    let mut cells = block.cells(nest);
    if let Some(condition) = product.condition_of_effects(nest) {
        let has_effect = cells.iter().map(|cell| cell.is_inside & cell.thread.holds(condition)).reduce(|a, b| a | b);
        work.done.take_unless(block.any_thread(has_effect.expect("a tile has cells")));
    }

    let (count, first, buffer) = (block.steps[1], code.variable(U64, 0), code.variable(U32, 0));
    let ahead: Vec<_> = block.fetch(first.get()).into_iter().map(Term::variable).collect();
    code.repeat(|| {
        let (present, address) = (first.get(), buffers + buffer.get());
        block.deposit(address, ahead.iter().map(|variable| variable.get()));
        code.barrier();
        first.increase(steps);
        ahead.iter().zip(block.fetch(first.get())).for_each(|(variable, value)| variable.set(value));
        first.get().le(count).branch(|is_whole| {
            if is_whole {
                return block.advance(&mut cells, address, present, address.constant(0), steps);
            }
            let step = code.variable(U32, 0);
            code.repeat(|| {
                block.advance(&mut cells, address, present, step.get(), 1);
                step.increase(1);
                step.get().lt((count - present).cast(U32))
            });
        });
        buffer.set(buffer_bytes - buffer.get());
        first.get().lt(count)
    });
    if work.kernel.strides_over_grid() {
        code.barrier();
    }
    cells.iter_mut().for_each(|cell| cell.is_inside.then(|| cell.thread.scoped(|thread| thread.body(&product.suffix))));
}

impl<'a> Block<'a> {
    /// Computes what the block's iterations have in common. Gives the block, and the bytes of one buffer.
    fn new(work: &'a Work<'a>, product: &'a Product) -> (Block<'a>, i64) {
        let (nest, side) = (&work.kernel.program.nest, product.block_side());
        let mut common = Thread::new(*work);
        let bounds = product.levels.iter().flat_map(|range| [range.start, range.end]);
        let is_computed = |value: Value| *nest.inst(value) != Inst::Index;
        common.compute(&nest.closure(bounds, is_computed));
        // The loop's bounds may be spelt with the levels, as a slice's length is, but any iteration gives the same.
        let mut first = common.clone();
        product.levels.iter().for_each(|level| first.define(level.index, first.term(level.start)));
        first.compute(&nest.closure([product.range.start, product.range.end], is_computed));
        [product.range.start, product.range.end].into_iter().for_each(|bound| common.define(bound, first.term(bound)));
        let numbers: Vec<(usize, Term)> = space::block_numbers(work).collect();
        for &(level, number) in &numbers[2..] {
            common.define(product.levels[level].index, common.index_at(&product.levels[level], number));
        }
        let ends = [0, 1].map(|position| {
            let (level, number) = numbers[position];
            [number * side as i64, work.read(I64, Argument::Count(0, level)) - 1]
        });
        let mut bytes = 0;
        let planes = product.sides.each_ref().map(|own| {
            let plane = |value: &Value| {
                let size = (product.steps * (side + PADDING) * slot_bytes(nest.ty(*value))) as i64;
                bytes += size;
                bytes - size
            };
            own.staged.iter().map(plane).collect()
        });
        let (number, steps) = (work.code.builtin(Builtin::ThreadX), common.start_and_count(&product.range));
        (Block { work, product, common, number, ends, steps, planes }, bytes)
    }

    /// Whether a condition holds in any thread of the block.
    fn any_thread(&self, holds: Condition<'a>) -> Condition<'a> {
        let (code, flag) = (self.work.code, self.work.code.reserve_shared(4));
        // The first barrier keeps a block that takes several turns from clearing a flag that is still being read.
        code.barrier();
        flag.pointer(Space::Shared, U32).store(&[flag.constant(0)], Some(self.number.eq(0)));
        code.barrier();
        holds.then(|| flag.constant(1).fold_into(flag, Space::Shared, Fold::Or));
        code.barrier();
        flag.pointer(Space::Shared, U32).load().ne(0)
    }

    /// The thread's first column in the block, or with `side` 1, its first row.
    fn first_cell(&self, side: usize) -> Term<'a> {
        let thread = if side == 0 { self.number % SIDE_THREADS as i64 } else { self.number / SIDE_THREADS as i64 };
        thread * GROUP as i64
    }

    /// Sets the variable of a side's level for the cell at `within` in the block, and tells whether that cell exists.
    fn place(&self, thread: &mut Thread<'a>, side: usize, within: Term<'a>) -> Condition<'a> {
        let (level, [first, last]) = (&self.product.levels[self.product.sides[side].level], self.ends[side]);
        let offset = first + within.cast(I64);
        thread.define(level.index, thread.index_at(level, offset.min(last)));
        offset.le(last)
    }

    /// Runs each cell's statements up to the loop.
    fn cells(&self, nest: &Nest) -> Vec<Cell<'a>> {
        let Product { prefix, suffix, range, tile, .. } = self.product;
        // What needs no array is computed outside the cell's branch, where the cells can share it.
        let mut pure = BTreeSet::new();
        for stmt in prefix {
            let Stmt::Inst(value) = stmt else { continue };
            let is_known = |operand: &Value| pure.contains(operand) || *nest.inst(*operand) == Inst::Index;
            if nest.inst(*value).is_pure() && nest.inst(*value).operands().iter().all(is_known) {
                pure.insert(*value);
            }
        }
        let rest = filtered(prefix, &|value| !pure.contains(&value));
        let used_later = &nest.free_values(&range.body) | &nest.free_values(suffix);
        let cell = |position: [usize; 2]| {
            let mut thread = self.common.clone();
            let [has_column, has_row] =
                [0, 1].map(|side| self.place(&mut thread, side, self.first_cell(side) + spread(position[side])));
            thread.declare_vars().into_iter().for_each(|variable| variable.set(0));
            thread.compute(&pure);
            instructions(&rest)
                .into_iter()
                .filter(|value| used_later.contains(value))
                .for_each(|value| thread.keep(value));
            let is_inside = has_column & has_row;
            is_inside.then(|| thread.scoped(|thread| thread.body(&rest)));
            Cell { thread, is_inside, position }
        };
        (0..*tile).flat_map(|row| (0..*tile).map(move |column| [column, row])).map(cell).collect()
    }

    /// The cells of a side that this thread computes for the others, each with its step.
    fn items(&self, side: &Side) -> Vec<[Term<'a>; 2]> {
        let (cells, steps) = (self.product.block_side() as i64, self.product.steps as i64);
        let item = |turn: i64| match side.is_along_steps {
            true => [self.number / steps + turn * THREADS as i64 / steps, self.number % steps],
            false => [self.number % cells, self.number / cells + turn * THREADS as i64 / cells],
        };
        (0..cells * steps / THREADS as i64).map(item).collect()
    }

    /// Computes this thread's share of the staged values, for the steps from `first`.
    fn fetch(&self, first: Term<'a>) -> Vec<Term<'a>> {
        let (range, [_, count]) = (&self.product.range, self.steps);
        let mut values = Vec::new();
        for (position, side) in self.product.sides.iter().enumerate() {
            for [cell, step] in self.items(side) {
                let mut thread = self.common.clone();
                self.place(&mut thread, position, cell);
                thread.define(range.index, thread.index_at(range, (first + step.cast(U64)).min(count - 1)));
                thread.compute(&side.recipe);
                values.extend(side.staged.iter().map(|value| thread.term(*value)));
            }
        }
        values
    }

    /// Where a staged value is in the `buffer`, for a cell of the block and a step.
    fn slot(&self, buffer: Term<'a>, (ty, plane): (Type, i64), [cell, step]: [Term<'a>; 2]) -> Pointer<'a> {
        let slot = step.mul_add((self.product.block_side() + PADDING) as i64, cell);
        slot.mul_add(slot_bytes(ty) as i64, buffer).pointer(Space::Shared, register_type(ty)).offset(plane)
    }

    /// Writes what [`fetch`](Self::fetch) gave to a buffer.
    fn deposit(&self, buffer: Term<'a>, mut values: impl Iterator<Item = Term<'a>>) {
        for (side, planes) in self.product.sides.iter().zip(&self.planes) {
            for item in self.items(side) {
                for (plane, value) in planes.iter().zip(&mut values) {
                    self.slot(buffer, (value.ty, *plane), item).store(&[value], None);
                }
            }
        }
    }

    /// Runs `count` steps from a buffer, starting at its step `from`. `first` is the loop's step at the buffer's start.
    fn advance(&self, cells: &mut [Cell<'a>], buffer: Term<'a>, first: Term<'a>, from: Term<'a>, count: i64) {
        let mut attempts = vec![Attempt::plain(); cells.len()];
        (0..count).for_each(|later| self.step(cells, &mut attempts, buffer, first, (from, later)));
        cells.iter().zip(&attempts).for_each(|(cell, attempt)| cell.thread.commit(attempt));
    }

    /// Runs the buffer's step `from + later` in each cell.
    fn step(
        &self,
        cells: &mut [Cell<'a>],
        attempts: &mut [Attempt<'a>],
        buffer: Term<'a>,
        first: Term<'a>,
        (from, later): (Term<'a>, i64),
    ) {
        let line = (self.product.block_side() + PADDING) as i64;
        let (Product { range, sides, tile, .. }, nest) = (self.product, &self.work.kernel.program.nest);
        for (side, planes) in self.planes.iter().enumerate() {
            for (value, plane) in sides[side].staged.iter().zip(planes) {
                let (ty, size) = (nest.ty(*value), slot_bytes(nest.ty(*value)));
                let own =
                    self.slot(buffer, (ty, *plane), [self.first_cell(side), from]).offset(later * line * size as i64);
                let vector =
                    |cell: usize| own.offset(spread(cell) * size as i64).load_vector(VECTOR_BYTES / size, None);
                let values: Vec<Term> = (0..*tile).step_by(VECTOR_BYTES / size).flat_map(vector).collect();
                cells
                    .iter_mut()
                    .for_each(|cell| cell.thread.define(*value, values[cell.position[side]].reinterpret(ty)));
            }
        }
        let index = self.common.index_at(range, first + from.cast(U64) + later);
        for (cell, attempt) in cells.iter_mut().zip(attempts) {
            cell.thread.define(range.index, index);
            cell.thread.attempt(attempt, None, &range.body);
        }
    }
}

/// How far a cell of a thread's tile is from its first, along either side.
fn spread(cell: usize) -> i64 {
    (cell / GROUP * GROUP * SIDE_THREADS + cell % GROUP) as i64
}
