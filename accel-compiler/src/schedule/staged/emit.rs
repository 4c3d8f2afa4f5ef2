//! Emits the kernel of a staged nest.
//!
//! A shared loop runs in rounds. In each, the producers compute a chunk into registers while the owners run the chain
//! of the chunk before. Then, between two barriers, the producers take the chain's results and leave the new terms.

use super::items::{Item, Shortcut, Turn};
use super::{Deal, Segment, SharedLoop, Staged};
use crate::ir::Type::{self, U32, U64};
use crate::ir::{Fold, Stmt, instructions};
use crate::kernel_ir::{Builder, Builtin, Condition, Exit, Pointer, Space, Term, Variable, WARP, register_type};
use crate::schedule::arguments::Argument;
use crate::schedule::space;
use crate::schedule::thread::Thread;
use crate::schedule::work::Work;

/// The most steps that a row is taken to have.
/// No launch could finish more, and the lengths of a block's rows must add up without overflow.
const MAX_STEPS: i64 = 1 << 58;

/// The tables that have a word of 8 bytes for each row of a block.
#[derive(Clone, Copy)]
pub(super) enum Table {
    /// What to add to a step's position to get the loop's variable.
    Bias,
    /// The number of the row's steps, or in a packed deal, the position of its first.
    Extent,
    /// One of the values that the row publishes.
    Published(usize),
}

/// A block's shared memory.
#[derive(Clone, Copy)]
pub(in crate::schedule) struct Memory<'a> {
    /// Nonzero once a check has failed in a shared loop. That ends the block's work.
    has_failed: Term<'a>,
    /// Nonzero unless each row of the present loop starts where the one before it ends.
    pub(super) has_gaps: Pointer<'a>,
    /// The position after the last step of the present loop.
    end: Pointer<'a>,
    tables: Term<'a>,
    chunk: Term<'a>,
    /// The address of the rows that stay in shared memory from one loop to the next.
    pub(super) held: Term<'a>,
}

/// What all the threads of a block know, and what an owner knows of its row.
pub(super) struct Block<'a> {
    pub(super) work: &'a Work<'a>,
    pub(super) staged: &'a Staged,
    pub(super) memory: Memory<'a>,
    /// A thread with the values that are computed outside the level of the rows.
    pub(super) common: Thread<'a>,
    /// The block's position along the level of the rows.
    pub(super) position: Term<'a>,
    pub(super) number: Term<'a>,
    /// Whether this thread owns a row, and none of its checks has failed.
    is_active: Variable<'a>,
}

/// The steps of the present loop, as an owner has them. A position counts steps from the start of the first chunk.
#[derive(Clone, Copy)]
pub(super) struct Span<'a> {
    /// The position of the row's first step, and that after its last.
    pub(super) own: [Term<'a>; 2],
    /// What to add to a position to get the loop's variable.
    pub(super) bias: Term<'a>,
    /// The position after the last step of any row.
    pub(super) end: Term<'a>,
}

impl<'a> Memory<'a> {
    pub(in crate::schedule) fn reserve(code: &'a Builder, staged: &Staged) -> Memory<'a> {
        let has_failed = code.reserve_shared(16);
        let [tables, chunk, held] = staged.shared_bytes().map(|bytes| code.reserve_shared(bytes));
        let is_first = code.builtin(Builtin::ThreadX).eq(0);
        has_failed.pointer(Space::Shared, U32).store(&[code.constant(U32, 0)], Some(is_first));
        let [has_gaps, end] = [(U32, 4), (U64, 8)].map(|(ty, at)| has_failed.pointer(Space::Shared, ty).offset(at));
        Memory { has_failed, has_gaps, end, tables, chunk, held }
    }

    pub(in crate::schedule) fn emit(self, work: &'a Work<'a>, staged: &'a Staged) {
        let number = work.code.builtin(Builtin::ThreadX);
        let mut offsets: Vec<Term> = space::block_numbers(work).map(|(_, offset)| offset).collect();
        let position = offsets.remove(0).reinterpret(U64);
        offsets.reverse();
        let mut common = Thread::at(*work, offsets);
        common.body(&staged.common);
        // All threads must load before any row stores: where the levels inside a load have one iteration each, their
        // row may store to the element that it reads.
        let nest = &work.kernel.program.nest;
        let may_change = |site| nest.inst(site).access().is_some_and(|(array, _)| nest.writes(array));
        if instructions(&staged.common).into_iter().any(may_change) {
            work.code.barrier();
        }
        let is_active = work.code.declare(Type::Bool);
        let block = Block { work, staged, memory: self, common, position, number, is_active };
        let (mut owner, is_inside) = block.thread_for(number % staged.rows as i64);
        block.is_active.set((is_inside & number.lt(staged.rows as i64)).truth());
        owner.compute(&staged.derived);
        staged.kept.iter().for_each(|value| owner.keep(*value));
        let last_chain = staged.segments.iter().rposition(|it| matches!(it, Segment::Shared(it) if it.is_ordered()));
        for (position, segment) in staged.segments.iter().enumerate() {
            match segment {
                Segment::Owned(body) => block.as_owner(&mut owner, body, |owner| owner.body(body)),
                Segment::Shared(shared) if shared.joins.is_some() => block.unordered_loop(&mut owner, shared),
                Segment::Shared(shared) if shared.held_terms.is_some() => block.loop_of_held_terms(&mut owner, shared),
                Segment::Shared(shared) => block.shared_loop(&mut owner, shared),
                Segment::Guard(condition, truth) => {
                    let holds = owner.holds(*condition);
                    is_active.set(is_active.get().only_if(if *truth { holds } else { !holds }, 0));
                }
            }
            // The producers get here while the owners still run their last chunk, and so have time to prefetch.
            if Some(position) == last_chain {
                block.prefetch_next_rows();
            }
        }
    }

    /// The address of a row's entry in the first table.
    pub(super) fn row(self, row: Term<'a>) -> Term<'a> {
        row.mul_add(8, self.tables)
    }

    /// The slot with this `number` in one plane of the chunk.
    pub(super) fn slot(
        self,
        (staged, shared): (&Staged, &SharedLoop),
        plane: usize,
        number: Term<'a>,
        ty: Type,
    ) -> Pointer<'a> {
        let address = number.mul_add(shared.planes[plane] as i64, self.chunk);
        address.pointer(Space::Shared, register_type(ty)).offset(shared.plane_offset(staged, plane) as i64)
    }

    fn note_failure(self) {
        self.has_failed.constant(1).fold_into(self.has_failed, Space::Shared, Fold::Or);
    }

    fn is_sound(self) -> Condition<'a> {
        self.has_failed.pointer(Space::Shared, U32).load().eq(0)
    }
}

impl Table {
    /// This table's entry for the [`row`](Memory::row) at this address.
    pub(super) fn entry(self, row: Term<'_>, ty: Type) -> Pointer<'_> {
        let table = match self {
            Table::Bias => 0,
            Table::Extent => 1,
            Table::Published(position) => 2 + position,
        };
        row.pointer(Space::Shared, register_type(ty)).offset((8 * WARP * table) as i64)
    }
}

impl<'a> Block<'a> {
    /// A thread that knows the index of one of the block's rows, and whether that row is the block's to run.
    ///
    /// The last block moves back until it is full, so every row exists, but some may be those of the block before.
    pub(super) fn thread_for(&self, row: Term<'a>) -> (Thread<'a>, Condition<'a>) {
        let (header, rows) = (&self.staged.header, self.staged.rows as i64);
        let own = self.position * rows;
        let first = own.min(self.work.read(U64, Argument::Count(0, self.work.kernel.variant.depth - 1)) - rows);
        let mut thread = self.common.clone();
        thread.define(header.index, thread.index_at(header, first + row.cast(U64)));
        (thread, row.ge((own - first).cast(U32)))
    }

    pub(super) fn has_checks(&self, body: &[Stmt]) -> bool {
        instructions(body).into_iter().any(|site| self.work.kernel.variant.is_checked(site))
    }

    /// Has each active owner do `work`, which runs the statements of `body`.
    pub(super) fn as_owner(&self, owner: &mut Thread<'a>, body: &[Stmt], work: impl FnOnce(&mut Thread<'a>)) {
        self.is_active.get().ne(0).then(|| {
            if !self.has_checks(body) {
                return owner.scoped(work);
            }
            self.is_active.set(0);
            owner.until_failure(|owner| {
                work(owner);
                self.is_active.set(1);
            });
        });
    }

    /// Has the owners tell the producers of their rows, and waits for that.
    pub(super) fn publish(&self, owner: &Thread<'a>, shared: &SharedLoop) -> Span<'a> {
        let (code, rows, range) = (self.work.code, self.staged.rows as i64, &shared.range);
        let (row, is_owner) = (self.memory.row(self.number), self.number.lt(rows));
        for (position, value) in shared.published.iter().map(|value| owner.term(*value)).enumerate() {
            Table::Published(position).entry(row, value.ty).store(&[value], Some(is_owner));
        }
        if shared.is_even {
            // The bounds may be spelt with the row, as a slice's length is.
            // All threads take them from the block's first row, so that they plainly agree.
            let (mut first, _) = self.thread_for(self.number.constant(0));
            let is_derived = |value| self.staged.derived.contains(&value);
            first.compute(&self.work.kernel.program.nest.closure([range.start, range.end], is_derived));
            let [start, count] = first.start_and_count(range);
            code.barrier();
            return Span { own: [count.constant(0), count], bias: start, end: count };
        }
        let [first, last, bias] = [(); 3].map(|()| code.variable(U64, 0));
        code.builtin(Builtin::Warp).eq(0).then(|| {
            let found = self.publish_bounds(owner, shared);
            [first, last, bias].into_iter().zip(found).for_each(|(variable, term)| variable.set(term));
        });
        code.barrier();
        Span { own: [first.get(), last.get()], bias: bias.get(), end: self.memory.end.load() }
    }

    /// Has the owners' warp fill in the tables. Gives the positions where an owner's row starts and ends, and its bias.
    fn publish_bounds(&self, owner: &Thread<'a>, shared: &SharedLoop) -> [Term<'a>; 3] {
        let (code, rows) = (self.work.code, self.staged.rows as i64);
        let (row, is_owner) = (self.memory.row(self.number), self.number.lt(rows));
        let [start, count] = owner.start_and_count(&shared.range);
        let start = shared.shift.map_or(start, |shift| start + owner.term(shift.base).cast(U64));
        let count = count.min(MAX_STEPS).only_if(self.is_active.get().ne(0), 0);
        let distances = (0..rows.ilog2()).map(|bit| 1 << bit);
        let so_far = distances.clone().fold(count, |so_far, lanes| {
            let earlier = so_far.shuffle(-lanes).only_if(self.number.ge(lanes), 0);
            if shared.deal == Deal::Packed { so_far + earlier } else { so_far.max(earlier) }
        });
        let first = if shared.deal == Deal::Packed { so_far - count } else { count.constant(0) };
        let (bias, extent) = (start - first, if shared.deal == Deal::Packed { first } else { count });
        Table::Bias.entry(row, U64).store(&[bias], Some(is_owner));
        Table::Extent.entry(row, U64).store(&[extent], Some(is_owner));
        self.memory.end.store(&[so_far], Some(self.number.eq(rows - 1)));
        if !shared.needs_row {
            let has_gap = code.constant(U32, 1).only_if(bias.ne(bias.shuffle(-1)) & self.number.ge(1), 0);
            let has_gaps =
                distances.fold(has_gap, |any, lanes| any | any.shuffle(-lanes).only_if(self.number.ge(lanes), 0));
            self.memory.has_gaps.store(&[has_gaps], Some(self.number.eq(rows - 1)));
        }
        [first, first + count, bias]
    }

    fn shared_loop(&self, owner: &mut Thread<'a>, shared: &'a SharedLoop) {
        let (code, split, steps) = (self.work.code, &shared.split, shared.chunk_steps(self.staged));
        let (span, can_fail) =
            (self.publish(owner, shared), self.has_checks(&split.free) || self.has_checks(&split.chain));
        let (has_chain, is_producer) = (!split.chain.is_empty(), self.number.ge(WARP as i64));
        let synchronise = || _ = (has_chain || can_fail).then(|| code.barrier());
        let next = code.variable(U64, 0);
        let round = |done: Exit<'a>| {
            let (first, was_active) = (next.get(), self.is_active.get());
            let (has_chunk, has_previous) = (is_producer & first.lt(span.end), first.ne(0));
            let (terms, must_redo) = self.produce(shared, span, first, has_chunk);
            if has_chain {
                has_previous.then(|| {
                    self.as_owner(owner, &split.chain, |owner| self.chain(owner, shared, span, first - steps))
                });
            }
            if has_chain && split.chain_stores.is_empty() && !self.has_checks(&split.chain) {
                // The last round leaves the producers nothing to wait for.
                let mut must_wait = first.lt(span.end);
                if !shared.is_even {
                    // But if the last round is also the first, some threads may have yet to load the end, which the
                    // next loop replaces.
                    must_wait = must_wait | !has_previous;
                }
                done.take_unless(must_wait);
            }
            synchronise();
            if !split.chain_stores.is_empty() {
                (is_producer & has_previous).then(|| self.store_results(shared, span, first - steps));
            }
            has_chunk.then(|| match must_redo {
                Some(must_redo) => must_redo.get().ne(0).branch(|must_redo| match must_redo {
                    true => self.produce_plainly(shared, span, first),
                    false => self.deposit(shared, &terms),
                }),
                None => self.deposit(shared, &terms),
            });
            if self.has_checks(&split.chain) {
                was_active.ne(self.is_active.get()).then(|| self.memory.note_failure());
            }
            synchronise();
            next.increase(steps);
            let has_more = if has_chain { first } else { next.get() }.lt(span.end);
            if can_fail { has_more & self.memory.is_sound() } else { has_more }
        };
        code.block(|done| {
            let mut round = round;
            code.repeat(|| round(done));
        });
        match (has_chain || can_fail, can_fail) {
            (false, _) => code.barrier(),
            (_, true) => self.is_active.set(self.is_active.get().only_if(self.memory.is_sound(), 0)),
            _ => {}
        }
    }

    /// Runs a loop whose terms are all in the held rows. Such a loop has no checks.
    /// A round needs only one barrier, since no chunk's terms replace another's.
    fn loop_of_held_terms(&self, owner: &mut Thread<'a>, shared: &'a SharedLoop) {
        let (code, steps, span) = (self.work.code, shared.chunk_steps(self.staged), self.publish(owner, shared));
        let next = code.variable(U64, 0);
        code.block(|done| {
            code.forever(|| {
                let first = next.get();
                let has_chunk = self.number.ge(WARP as i64) & first.lt(span.end);
                if let (_, Some(must_redo)) = self.produce(shared, span, first, has_chunk) {
                    has_chunk.then(|| must_redo.get().ne(0).then(|| self.produce_plainly(shared, span, first)));
                }
                first.ne(0).then(|| {
                    self.as_owner(owner, &shared.split.chain, |owner| self.chain(owner, shared, span, first - steps));
                });
                done.take_unless(first.lt(span.end));
                code.barrier();
                next.increase(steps);
            });
        });
    }

    /// Attempts a producer's share of the chunk at `first`, and does its free stores.
    ///
    /// Gives the terms of each turn, and if the attempt can fail, whether it did.
    fn produce(
        &self,
        shared: &SharedLoop,
        span: Span<'a>,
        first: Term<'a>,
        has_chunk: Condition<'a>,
    ) -> (Vec<Vec<Variable<'a>>>, Option<Variable<'a>>) {
        let (code, nest, split) = (self.work.code, &self.work.kernel.program.nest, &shared.split);
        let declare = |_| split.terms.iter().map(|term| code.declare(nest.ty(*term))).collect();
        let (terms, must_redo): (Vec<Vec<Variable>>, _) =
            ((0..shared.turns).map(declare).collect(), code.declare(Type::Bool));
        let mut can_fail = false;
        let attempt_all = |shortcut: Option<Shortcut<'a>>| {
            let mut items = self.items(shared, span, first, shortcut);
            items.iter_mut().for_each(|item| self.take_held(shared, item));
            let mut iterations: Vec<_> = items.iter_mut().map(|item| (&mut item.thread, item.mask)).collect();
            let proved = Thread::attempt_together(&mut iterations, &split.free);
            proved.into_iter().for_each(|proved| must_redo.set((!proved).truth()));
            for (item, terms) in items.iter_mut().zip(&terms) {
                terms.iter().zip(&split.terms).for_each(|(variable, term)| variable.set(item.thread.term(*term)));
                self.store_free(shared, item, proved);
            }
            can_fail = proved.is_some();
        };
        has_chunk.then(|| self.with_shortcut(shared, span, first, attempt_all));
        (terms, can_fail.then_some(must_redo))
    }

    pub(super) fn deposit(&self, shared: &SharedLoop, terms: &[Vec<Variable<'a>>]) {
        for (turn, terms) in terms.iter().enumerate() {
            let slot = self.slot_of(shared, Turn::Known { chunk: 0, turn });
            for (plane, term) in terms.iter().map(|term| term.get()).enumerate() {
                self.memory.slot((self.staged, shared), plane, slot, term.ty).store(&[term], None);
            }
        }
    }

    /// Does what a failed attempt should have, one step at a time and with branches.
    fn produce_plainly(&self, shared: &SharedLoop, span: Span<'a>, first: Term<'a>) {
        let (code, split, turn) = (self.work.code, &shared.split, self.work.code.variable(U32, 0));
        code.repeat(|| {
            let mut item = self.item(shared, span, first, Turn::Running(turn.get()), None);
            item.mask.unwrap_or(item.is_inside).then(|| {
                let has_failed = code.variable(Type::Bool, 1);
                split.terms.iter().for_each(|term| item.thread.keep(*term));
                self.take_held(shared, &mut item);
                item.thread.until_failure(|thread| {
                    thread.body(&split.free);
                    self.store_free(shared, &mut Item { thread: thread.clone(), ..item }, None);
                    for (plane, term) in split.terms.iter().map(|term| thread.term(*term)).enumerate() {
                        self.memory.slot((self.staged, shared), plane, item.slot, term.ty).store(&[term], None);
                    }
                    has_failed.set(0);
                });
                has_failed.get().ne(0).then(|| self.memory.note_failure());
            });
            turn.increase(1);
            turn.get().lt(shared.turns as i64)
        });
    }

    /// Stores what the chain has left in the chunk at `first`.
    fn store_results(&self, shared: &SharedLoop, span: Span<'a>, first: Term<'a>) {
        for mut item in self.items(shared, span, first, None) {
            item.thread.compute(&shared.split.indices);
            for (plane, (site, new)) in shared.split.chain_stores.iter().enumerate() {
                let ty = self.work.kernel.program.nest.ty(*new);
                let slot = self.memory.slot((self.staged, shared), plane, item.slot, ty);
                item.thread.store(
                    *site,
                    slot.load_vector(1, Some(item.is_inside))[0].reinterpret(ty),
                    Some(item.is_inside),
                );
            }
        }
    }
}
