//! The schedule for running totals, in one pass over memory.
//!
//! A block takes a *run* of iterations, in the serial order. It counts what each adds, sums those counts, learns from
//! the earlier runs where its own starts, and only then runs the iterations in full.

mod early;
mod look_back;

use early::Early;
use look_back::Ledger;
pub(super) use look_back::workspace_bytes;

use super::arguments::Argument;
use super::thread::{self, Thread};
use super::work::Work;
use super::{Capacity, Variant};
use crate::analysis::{Counting, Program};
use crate::decline::Decline;
use crate::ir::Type::{self, I32, I64, U32};
use crate::ir::{Fold, Inst, Nest, Op, Value};
use crate::kernel_ir::{Bits, Builder, Builtin, Condition, Pointer, Space, Term, WARP};
use crate::plan::Plan;

pub(super) const THREADS: u64 = 256;
/// The warps in a block. Each total needs one that looks back for it.
const WARPS: usize = THREADS as usize / WARP;
/// How many iterations a thread may take of a run. Each number is odd, so that lanes' counts lie in different banks.
const STEPS: [usize; 4] = [15, 7, 3, 1];
/// What a thread's iterations may take together: instructions, registers for early loads, and bytes of counts.
const MAX_SLOTS: usize = 900;
const MAX_EARLY_WORDS: usize = 32;
const MAX_COUNT_BYTES: usize = 128;
const RESIDENT_BLOCKS: usize = 4;

#[derive(Debug)]
pub(super) struct Scan {
    steps: usize,
    early: Early,
}

pub(super) fn fits(nest: &Nest) -> Result<(), Decline> {
    match nest.scanned().len() {
        count if count > WARPS => Err(Decline::new(format!("a nest can read {WARPS} running totals"))),
        1.. if nest.scratch().next().is_some() => {
            Err(Decline::new("a nest that reads a running total cannot have a `Vec` or a large array of its own"))
        }
        _ => Ok(()),
    }
}

fn counting(program: &Program) -> &Counting {
    program.counting.as_ref().and_then(|counting| counting.as_ref().ok()).expect("the nest is a scan")
}

/// The loads that may be in range only thanks to one of the `checks` that counting lacks.
pub(super) fn unguarded_loads(program: &Program, checks: &[Value]) -> Vec<Value> {
    let Counting { body, unchecked, .. } = counting(program);
    let first = unchecked.iter().find(|site| checks.contains(site));
    let is_unguarded =
        |site: &Value| first.is_some_and(|first| first < site) && program.nest.inst(*site).access().is_some();
    crate::ir::instructions(body).into_iter().filter(is_unguarded).collect()
}

/// How many iterations of a run each thread takes.
pub(super) fn choose(program: &Program, plan: &Plan, variant: &Variant, capacity: Capacity) -> usize {
    let is_flat =
        program.summary.loops.len() == variant.depth && program.summary.contexts.iter().all(|it| it.repeats == 0);
    let (slots, words) = (thread::slots(program, &program.nest.root().body), Early::new(program, variant).words);
    let bytes: usize = counting(program).totals.iter().map(|total| count_type(program, variant, *total).bytes()).sum();
    let serves = |steps: &usize| {
        let runs = plan.iterations(variant.depth) / (*steps as u64 * THREADS);
        steps * slots as usize <= MAX_SLOTS
            && steps * words <= MAX_EARLY_WORDS
            && steps * bytes <= MAX_COUNT_BYTES
            && runs >= capacity.multiprocessors.into()
    };
    STEPS.into_iter().filter(|_| is_flat).find(serves).unwrap_or(1)
}

/// The type of the sums within a run. Small counts of a wide total need only 32 bits.
fn count_type(program: &Program, variant: &Variant, total: usize) -> Type {
    fn most(nest: &Nest, term: Value) -> Option<i128> {
        match nest.inst(term) {
            Inst::Cast(from) if nest.ty(*from).bytes() <= 2 && !nest.ty(*from).is_signed() => {
                Some(*nest.ty(*from).range().end())
            }
            Inst::Select([_, then, otherwise]) => Some(nest.constant(*then)?.max(nest.constant(*otherwise)?))
                .filter(|_| nest.constant(*then).min(nest.constant(*otherwise)) >= Some(0)),
            _ => nest.constant(term).filter(|term| *term >= 0),
        }
    }
    let (nest, (fold, ty)) = (&program.nest, program.nest.accumulators[total]);
    let each =
        nest.values().filter(|(_, inst)| matches!(inst, Inst::Reduce(own, _) if *own == total)).map(|(site, inst)| {
            let context = program.summary.context(site);
            most(nest, inst.operands()[0]).filter(|_| context.repeats == 0 && context.loops.len() <= variant.depth)
        });
    let of_run = each.sum::<Option<i128>>().map(|most| most * STEPS[0] as i128 * i128::from(THREADS));
    if fold == Fold::Sum && ty.bytes() == 8 && of_run.is_some_and(|most| most <= u32::MAX.into()) { U32 } else { ty }
}

impl Scan {
    pub(super) fn new(program: &Program, variant: &Variant, steps: usize) -> Scan {
        Scan { steps, early: if steps > 1 { Early::new(program, variant) } else { Early::default() } }
    }

    /// How many blocks a multiprocessor should have registers for. It wants several, as each waits most of the time.
    pub(super) fn resident_blocks(&self) -> usize {
        if self.steps == 1 { 1 } else { RESIDENT_BLOCKS }
    }

    /// The iterations in a run.
    pub(super) fn run_length(&self) -> u64 {
        self.steps as u64 * THREADS
    }

    pub(super) fn emit<'a>(&self, work: &Work<'a>) {
        let (code, program) = (work.code, &*work.kernel.program);
        let (counting, ledger) = (counting(program), Ledger::take_run(work, counting(program).totals.len()));
        let totals: Vec<Total> = counting.totals.iter().map(|total| Total::new(work, *total, self.steps)).collect();
        let run = Run::new(work, ledger.run, self.run_length());
        let loaded = self.early.load(&run, self.steps);
        // Counts or runs one iteration with the totals at `starts`, and gives the totals after it.
        let iteration = |step: usize, starts: Vec<Term<'a>>, is_counting: bool| {
            let running = Vec::from_iter(counting.totals.iter().copied().zip(starts.into_iter().map(Term::variable)));
            run.has(step).then(|| {
                let mut thread = run.thread(step);
                loaded[step].iter().for_each(|(site, value)| thread.preload(*site, *value));
                thread.run_with_totals(&running, is_counting.then_some(counting));
            });
            running.into_iter().map(|(_, total)| total.get())
        };

        for step in 0..self.steps {
            let nothing = totals.iter().map(|total| total.nothing(total.ty)).collect();
            for (total, count) in totals.iter().zip(iteration(step, nothing, true)) {
                total.count_of(step).store(&[count.cast(total.count_type)], None);
            }
        }
        code.barrier();
        let sums: Vec<_> = totals.iter().map(|total| total.sum_within_warp(self.steps)).collect();
        code.barrier();
        for (number, (total, sums)) in totals.iter().zip(sums).enumerate() {
            let of_run = total.sum_within_block(sums, self.steps);
            code.builtin(Builtin::Warp).eq(number as i64).then(|| {
                let before = ledger.look_back(number, total.fold, of_run.cast(total.ty));
                lane(code).eq(0).then(|| {
                    total.before_run.store(&[before], None);
                    work.reduce(counting.totals[number], of_run.cast(total.ty));
                });
            });
        }
        code.barrier();

        let before_run: Vec<Term> = totals.iter().map(|total| total.before_run.load()).collect();
        for step in 0..self.steps {
            let start = |(total, before): (&Total<'a>, &Term<'a>)| {
                total.join(*before, total.count_of(step).load().cast(total.ty))
            };
            _ = iteration(step, totals.iter().zip(&before_run).map(start).collect(), false);
        }
    }
}

fn lane(code: &Builder) -> Term<'_> {
    code.builtin(Builtin::ThreadX) & (WARP as i64 - 1)
}

/// One thread's iterations of a run. They are a block's width apart, so that a warp's accesses combine.
struct Run<'a> {
    work: Work<'a>,
    /// The position of the thread's first iteration among all iterations.
    first: Term<'a>,
    /// How many iterations there are from `first` on, up to `i32::MAX`.
    room: Term<'a>,
    /// Whether every thread of the block has all its iterations.
    is_whole: Condition<'a>,
}

impl<'a> Run<'a> {
    fn new(work: &Work<'a>, number: Term<'a>, length: u64) -> Self {
        let counts = (0..work.kernel.variant.depth).map(|level| work.read(I64, Argument::Count(0, level)));
        let all = counts.reduce(|outer, count| outer * count).expect("a kernel has a level");
        let start = number.cast(I64) * length as i64;
        let first = start + work.code.builtin(Builtin::ThreadX).cast(I64);
        let room = (all - first).min(i64::from(i32::MAX)).cast(I32);
        Run { work: *work, first, room, is_whole: (all - start).ge(length as i64) }
    }

    fn has(&self, step: usize) -> Condition<'a> {
        self.room.gt(step as i64 * THREADS as i64)
    }

    fn thread(&self, step: usize) -> Thread<'a> {
        let (mut rest, mut offsets) = (self.first.plus_constant(step as i64 * THREADS as i64), Vec::new());
        for level in (1..self.work.kernel.variant.depth).rev() {
            let count = self.work.read(I64, Argument::Count(0, level));
            let outer = rest.divide_long(Op::Div, count);
            offsets.insert(0, rest - outer * count);
            rest = outer;
        }
        offsets.insert(0, rest);
        Thread::at(self.work, offsets)
    }
}

/// A running total, with its block's shared memory.
struct Total<'a> {
    code: &'a Builder,
    fold: Fold,
    ty: Type,
    count_type: Type,
    /// A list of what each iteration of the run adds, and later of what the iterations before it in the run add.
    counts: Term<'a>,
    /// A list of what each warp's share of the counts adds.
    of_warps: Term<'a>,
    before_run: Pointer<'a>,
}

impl<'a> Total<'a> {
    fn new(work: &Work<'a>, total: usize, steps: usize) -> Self {
        let (code, program) = (work.code, &*work.kernel.program);
        let ((fold, ty), count_type) =
            (program.nest.accumulators[total], count_type(program, &work.kernel.variant, total));
        let [counts, of_warps] =
            [steps * THREADS as usize, WARPS].map(|count| code.reserve_shared(count * count_type.bytes()));
        let before_run = code.reserve_shared(ty.bytes()).pointer(Space::Shared, ty);
        Total { code, fold, ty, count_type, counts, of_warps, before_run }
    }

    fn nothing(&self, ty: Type) -> Term<'a> {
        self.code.constant(ty, Bits(self.fold.identity(ty)))
    }

    fn join(&self, earlier: Term<'a>, later: Term<'a>) -> Term<'a> {
        earlier.operation(self.fold.op(), &[later])
    }

    /// The count at `owner * stride + further` in a list.
    fn at(&self, list: Term<'a>, (owner, stride): (Term<'a>, usize), further: usize) -> Pointer<'a> {
        let bytes = self.count_type.bytes();
        owner
            .mul_add((stride * bytes) as i64, list)
            .pointer(Space::Shared, self.count_type)
            .offset((further * bytes) as i64)
    }

    /// The count of one of this thread's iterations.
    fn count_of(&self, step: usize) -> Pointer<'a> {
        self.at(self.counts, (self.code.builtin(Builtin::ThreadX), 1), step * THREADS as usize)
    }

    /// The adjacent counts that this thread sums.
    fn stretch(&self, steps: usize) -> impl Iterator<Item = Pointer<'a>> {
        (0..steps).map(move |step| self.at(self.counts, (self.code.builtin(Builtin::ThreadX), steps), step))
    }

    /// Stores the sum of the warp's counts, and gives the sum of those that come before this thread's stretch.
    fn sum_within_warp(&self, steps: usize) -> Term<'a> {
        let (code, nothing) = (self.code, self.nothing(self.count_type));
        let own = self.stretch(steps).fold(nothing, |sum, count| self.join(sum, count.load()));
        let distances = (0..WARP.ilog2()).map(|bit| 1 << bit);
        let through =
            distances.fold(own, |sum, lanes| self.join(sum.shuffle(-lanes), sum).only_if(lane(code).ge(lanes), sum));
        let is_last = lane(code).eq(WARP as i64 - 1);
        self.at(self.of_warps, (code.builtin(Builtin::Warp), 1), 0).store(&[through], Some(is_last));
        through.shuffle(-1).only_if(lane(code).ne(0), nothing)
    }

    /// Replaces the counts by what comes before each in the run, and gives what the whole run adds.
    fn sum_within_block(&self, within_warp: Term<'a>, steps: usize) -> Term<'a> {
        let (code, nothing) = (self.code, self.nothing(self.count_type));
        let (mut before, mut all) = (nothing, nothing);
        for warp in 0..WARPS {
            before = all.only_if(code.builtin(Builtin::Warp).eq(warp as i64), before);
            all = self.join(all, self.at(self.of_warps, (code.constant(U32, 0), 0), warp).load());
        }
        // Reading the counts again spares a register for each.
        let counts = Vec::from_iter(self.stretch(steps).map(|slot| (slot, slot.load())));
        counts.into_iter().fold(self.join(before, within_warp), |sum, (slot, count)| {
            slot.store(&[sum], None);
            self.join(sum, count)
        });
        all
    }
}
