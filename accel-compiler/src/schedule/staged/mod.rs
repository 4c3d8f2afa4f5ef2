//! The schedule for long inner loops: parallel terms, and ordered sums.
//!
//! A block takes a few iterations of one level, its *rows*. Each row has an *owner*, a thread of the first
//! warp. The other warps are *producers*: chunk by chunk, they compute all of an inner loop that depends on no earlier
//! step, with their lanes side by side in memory. The owners take those terms from shared memory, and run the rest in
//! order: the chain of a sum, a search or a recurrence.

mod cells;
mod chain;
mod choice;
mod emit;
mod held;
mod items;
mod pacing;
mod rows;
mod split;
mod unordered;

use std::collections::BTreeSet;

use choice::{Hold, Sharing};
pub(super) use choice::{Staging, choose};
pub(super) use emit::Memory;
use held::{Handover, Holding};
use rows::{Rows, Stretch};
use split::{Shift, Split};

use super::{Variant, thread};
use crate::analysis::Program;
use crate::decline::Decline;
use crate::ir::{For, Inst, Nest, Op, Stmt, Value, filtered, instructions};
use crate::kernel_ir::{VECTOR_BYTES, WARP, register_type};

/// The shared memory that the terms of a chunk may take, in a block that holds no rows.
const CHUNK_BYTES: usize = 36 << 10;
const PRODUCERS: usize = 256;
/// The producers for a packed deal. Rows whose lengths depend on data are mostly short, and would leave more idle.
const PACKED_PRODUCERS: usize = 64;
const HELD_PRODUCERS: usize = 128;
/// The steps that a producer may take of one chunk, and the words that it may be loading at once.
const MAX_EVEN_LOAD: (usize, usize) = (16, 64);
/// The limits are lower for a packed deal, which also holds each step's row in registers.
const MAX_PACKED_LOAD: (usize, usize) = (8, 40);
const MAX_HELD_LOAD: (usize, usize) = (32, 32);
/// How many blocks a multiprocessor should hold. With a second, it has work while the first waits at a barrier.
const RESIDENT_BLOCKS: usize = 2;
const PACKED_RESIDENT_BLOCKS: usize = 10;
const HELD_RESIDENT_BLOCKS: usize = 8;
/// What the driver takes of shared memory for each block.
const DRIVER_SHARED_BYTES: usize = 1 << 10;
/// The instructions that a producer may have for one chunk.
const MAX_CHUNK_SLOTS: usize = 640;
/// The most spare slots after each row of a chunk, which are one vector of the narrowest terms.
const MAX_SPARE_SLOTS: usize = 4;
/// The most values that a row hands to the producers.
const MAX_PUBLISHED: usize = 24;

/// How the steps of a block's rows are dealt out to the producers.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
enum Deal {
    /// Neighbouring lanes take neighbouring steps of one row.
    Along,
    /// Neighbouring lanes take one step of neighbouring rows.
    Across,
    /// The rows' steps are laid end to end, as their lengths depend on data.
    Packed,
}

/// An inner loop that the whole block works on.
#[derive(Debug)]
struct SharedLoop {
    range: For,
    split: Split,
    /// If the loop's folds need no order, the operation that joins two values of each term.
    joins: Option<Vec<Op>>,
    deal: Deal,
    /// The steps that a producer takes of each chunk.
    turns: usize,
    /// How many chunks a producer takes in a round. That is 1 unless the loop's folds need no order.
    chunks_a_round: usize,
    shift: Option<Shift>,
    handover: Handover,
    /// If the held rows have all the loop's terms, the plane of each. The owners then take them from there.
    held_terms: Option<Vec<usize>>,
    /// Whether every row has the same bounds, and none can fail.
    is_even: bool,
    /// Whether a step needs to know its row, and not only the loop's variable.
    needs_row: bool,
    /// The values of a row that its owner hands to the producers.
    published: Vec<Value>,
    /// The values of a row that the producers compute for themselves, from the row's index.
    recipe: BTreeSet<Value>,
    /// The bytes in a slot of each plane of a chunk. A plane holds a term, and then the value of a chain's store.
    planes: Vec<usize>,
}

#[derive(Debug)]
enum Segment {
    /// Statements that an owner runs by itself.
    Owned(Vec<Stmt>),
    Shared(Box<SharedLoop>),
    /// A row takes part in the rest only if this condition has this value.
    Guard(Value, bool),
}

#[derive(Debug)]
pub(super) struct Staged {
    /// What every thread runs first: all that is outside the level of the rows.
    common: Vec<Stmt>,
    /// The level of the rows, without its body.
    header: For,
    pub(super) rows: usize,
    producers: usize,
    hold: Option<Hold>,
    /// The bytes of a step in each plane of the held rows.
    held_planes: Vec<usize>,
    is_crowded: bool,
    /// The values of a row that follow from its index by a few instructions, which any thread can repeat.
    derived: BTreeSet<Value>,
    /// The values of a row that outlive their segment, and are not `derived`.
    kept: Vec<Value>,
    segments: Vec<Segment>,
}

impl Staged {
    pub(super) fn new(program: &Program, variant: &Variant, staging: &Staging) -> Result<Staged, Decline> {
        let (nest, rows) = (&program.nest, Rows::new(program, variant.depth)?);
        let (row, mut derived) = (rows.header.index, BTreeSet::new());
        for value in rows.statements().filter_map(|stmt| if let Stmt::Inst(value) = stmt { Some(*value) } else { None })
        {
            let inst = nest.inst(value);
            let is_light = !matches!(inst, Inst::Op(op, _) if op.slots() > 4) && !variant.is_checked(value);
            if inst.is_pure() && is_light && inst.operands().iter().all(|it| *it <= row || derived.contains(it)) {
                derived.insert(value);
            }
        }
        let is_packed = staging.loops.iter().any(|sharing| sharing.deal == Deal::Packed);
        let producers = match () {
            _ if is_packed => PACKED_PRODUCERS,
            _ if staging.hold.is_some() => HELD_PRODUCERS,
            _ => PRODUCERS,
        };
        let (Rows { common, header, stretches }, kept, segments) = (rows, Vec::new(), Vec::new());
        let (&Staging { rows, hold, is_crowded, .. }, held_planes) = (staging, Vec::new());
        let mut staged =
            Staged { common, header, rows, producers, hold, held_planes, is_crowded, derived, kept, segments };

        let sharing = |stmt: &Stmt| {
            staging.loops.iter().find(|sharing| matches!(stmt, Stmt::For(range) if range.index == sharing.index))
        };
        let mut used = BTreeSet::new();
        for Stretch { guard, body } in stretches {
            staged.segments.extend(guard.map(|(condition, truth)| Segment::Guard(condition, truth)));
            used.extend(guard.map(|(condition, _)| condition));
            for part in body.chunk_by(|a, b| sharing(a).is_none() && sharing(b).is_none()) {
                used.extend(nest.free_values(part));
                if variant.logs() {
                    let own = instructions(part);
                    let shown = own.iter().flat_map(|site| nest.notes.reports.shown_by(*site));
                    used.extend(shown.filter(|value| **value < own[0]));
                }
                staged.segments.push(match (&part[0], sharing(&part[0])) {
                    (Stmt::For(range), Some(sharing)) => {
                        Segment::Shared(staged.share(program, variant, range, *sharing)?.into())
                    }
                    _ => Segment::Owned(filtered(part, &|value| !staged.derived.contains(&value))),
                });
            }
        }
        staged.kept = used.into_iter().filter(|value| *value > row && !staged.derived.contains(value)).collect();
        if hold.is_some() {
            staged.hand_over(Holding::new(program, &staged));
        }
        Ok(staged)
    }

    fn hand_over(&mut self, Holding { planes, mut handovers }: Holding) {
        self.held_planes = planes;
        // Held rows are not padded, so several owners would take turns at the same banks.
        let suits_owners = self.rows == 1 && self.held_steps().is_multiple_of(MAX_SPARE_SLOTS);
        for segment in &mut self.segments {
            if let Segment::Shared(shared) = segment {
                shared.handover = handovers.remove(&shared.range.index).unwrap_or_default();
                let plane = |term: &Value| shared.handover.left.iter().find(|(value, _)| value == term).map(|it| it.1);
                let planes = shared.split.terms.iter().map(plane).collect::<Option<_>>();
                shared.held_terms = planes.filter(|_| suits_owners && shared.is_ordered() && shared.has_vectors());
            }
        }
    }

    fn share(
        &self,
        program: &Program,
        variant: &Variant,
        range: &For,
        Sharing { deal, most, is_independent, .. }: Sharing,
    ) -> Result<SharedLoop, Decline> {
        let (nest, row, mut split) =
            (&program.nest, self.header.index, Split::new(program, variant, range, is_independent));
        let shift = Shift::find(program, variant, range).filter(|_| deal == Deal::Packed);
        shift.into_iter().for_each(|shift| split.leave_out(shift.sum));
        let (slots, accesses) = (thread::slots(program, &split.free) as usize, split.shared_accesses(program));
        if accesses.is_empty() && slots < 20 {
            return Err(Decline::at(range.index, "has a loop in which each step depends on the last"));
        }
        let stores =
            split.free_stores.iter().chain(&split.chain_stores).flat_map(|(site, _)| nest.inst(*site).operands());
        let inputs = nest.free_values(&split.free).into_iter().chain(stores);
        let mut inputs: BTreeSet<Value> = inputs.filter(|value| (row..range.index).contains(value)).collect();
        let needs_row = deal != Deal::Packed || !inputs.is_empty();
        inputs.remove(&row);
        let published: Vec<Value> = inputs.difference(&self.derived).copied().collect();
        let recipe = nest.closure(inputs, |value| self.derived.contains(&value));

        let bytes = |value: Option<&Value>| value.map_or(0, |value| register_type(nest.ty(*value)).bytes());
        let plane =
            |plane: usize| bytes(split.terms.get(plane)).max(bytes(split.chain_stores.get(plane).map(|(_, new)| new)));
        let planes: Vec<usize> = (0..split.terms.len().max(split.chain_stores.len())).map(plane).collect();
        let is_fixed = |bound: &Value| {
            let ignores_row = !program.causes[bound.0].loops.contains(&row) || program.linears.is_uniform(*bound);
            *bound < row || self.derived.contains(bound) && ignores_row
        };
        let is_guarded = self.segments.iter().any(|segment| matches!(segment, Segment::Guard(..)));
        let all_rows_run = variant.checks.is_empty() && !is_guarded;
        let is_even = deal != Deal::Packed && all_rows_run && [range.start, range.end].iter().all(is_fixed);
        // In an even loop, the producers also load for rows that the block does not run.
        // Those rows publish nothing, so no index may depend on a published value.
        let is_even = is_even && {
            let steering = split.steering(nest);
            published.iter().all(|value| nest.ty(*value).is_float() || !steering.contains(value))
        };
        // The lanes of an even deal along the rows keep their step, so they load once what all rows share.
        let is_own = |site: &&Value| !is_even || deal != Deal::Along || program.causes[site.0].loops.contains(&row);
        let loads = accesses.iter().filter(|site| matches!(nest.inst(**site), Inst::Load(..)));
        let words: usize = loads.filter(is_own).map(|site| nest.ty(*site).bytes().div_ceil(4)).sum();
        let has_checks = instructions(&range.body).into_iter().any(|site| variant.is_checked(site));
        // A failure here ends all the block's rows, so only a replay can tell which of them would have failed first.
        if has_checks && variant.logs() {
            return Err(Decline::at(range.index, "has a loop with a check that depends on what the nest writes"));
        }
        let joins = unordered::joins(nest, range, &split).filter(|_| deal != Deal::Packed && !has_checks);
        // If the folds need no order, a producer folds all its steps of one row into one slot.
        let most_slots = match deal {
            _ if joins.is_none() => usize::MAX,
            Deal::Across => 1,
            _ => self.rows,
        };
        let room = self.hold.map_or(CHUNK_BYTES, |hold| hold.chunk_bytes);
        let fits = |turns: usize| self.plane_slots(turns.min(most_slots)) * planes.iter().sum::<usize>() <= room;
        let (max_turns, max_words) = match deal {
            Deal::Packed => MAX_PACKED_LOAD,
            _ if self.hold.is_some() => MAX_HELD_LOAD,
            _ => MAX_EVEN_LOAD,
        };
        let is_useful = |turns: usize| {
            turns * words <= max_words
                && turns * slots <= MAX_CHUNK_SLOTS
                && (turns * self.producers / self.rows) as u64 <= most
        };
        if !fits(1) || published.len() > MAX_PUBLISHED {
            return Err(Decline::at(range.index, "has a loop that hands on too many values for shared memory"));
        }
        let turns = [32, 16, 8, 4, 2]
            .into_iter()
            .find(|turns| *turns <= max_turns && fits(*turns) && is_useful(*turns))
            .unwrap_or(1);
        Ok(SharedLoop {
            joins,
            range: range.with_body(Vec::new()),
            split,
            deal,
            turns: turns.min(most_slots),
            chunks_a_round: turns.div_ceil(most_slots),
            shift,
            handover: Handover::default(),
            held_terms: None,
            is_even,
            needs_row,
            published,
            recipe,
            planes,
        })
    }

    /// The threads in a block: the owners' warp, and then the producers.
    pub(super) fn threads(&self) -> u64 {
        (WARP + self.producers) as u64
    }

    /// How many blocks a multiprocessor should have registers for.
    pub(super) fn resident_blocks(&self) -> usize {
        match () {
            _ if let Some(Hold { capacity, .. }) = self.hold => {
                let bytes = self.shared_bytes().iter().sum::<usize>() + DRIVER_SHARED_BYTES;
                (capacity.shared_bytes as usize / bytes).clamp(1, HELD_RESIDENT_BLOCKS)
            }
            _ if self.shared_loops().any(|shared| shared.deal == Deal::Packed) => PACKED_RESIDENT_BLOCKS,
            _ => RESIDENT_BLOCKS + usize::from(self.is_crowded),
        }
    }

    /// The slots in a plane of a chunk, with the spare ones after each row.
    fn plane_slots(&self, turns: usize) -> usize {
        turns * self.producers + MAX_SPARE_SLOTS * self.rows
    }

    fn shared_loops(&self) -> impl Iterator<Item = &SharedLoop> {
        self.segments
            .iter()
            .filter_map(|segment| if let Segment::Shared(shared) = segment { Some(&**shared) } else { None })
    }

    /// Whether the folds of any shared loop need no order.
    pub(super) fn joins(&self) -> bool {
        self.shared_loops().any(|shared| shared.joins.is_some())
    }

    fn held_steps(&self) -> usize {
        self.hold.map_or(0, |hold| hold.steps)
    }

    /// The bytes of the tables, of a chunk and of the held rows.
    fn shared_bytes(&self) -> [usize; 3] {
        let most = |size: &dyn Fn(&SharedLoop) -> usize| self.shared_loops().map(size).max().unwrap_or(0);
        [
            8 * WARP * (2 + most(&|shared| shared.published.len())),
            most(&|shared| shared.plane_offset(self, shared.planes.len())),
            self.rows * self.held_steps() * self.held_planes.iter().sum::<usize>(),
        ]
    }

    /// About how many cycles the chains of all the ordered loops take for one step.
    fn chain_cycles(&self, nest: &Nest) -> usize {
        let latency = |value: Value| match nest.inst(value) {
            Inst::Op(op, _) => op.slots() as usize * nest.ty(value).bytes().max(4),
            _ => 0,
        };
        let ordered = self.shared_loops().filter(|shared| shared.joins.is_none());
        ordered.flat_map(|shared| instructions(&shared.split.chain)).map(latency).sum()
    }

    pub(super) fn describe(&self, program: &Program) -> String {
        let mut lines: Vec<String> =
            self.shared_loops().map(|shared| program.nest.line(shared.range.index).to_string()).collect();
        lines.dedup();
        let loops = if lines.len() == 1 { "loop in line" } else { "loops in lines" };
        let is_ordered = self.shared_loops().any(SharedLoop::is_ordered);
        let rest = if is_ordered { "but for what must run in order" } else { "in any order" };
        let rows = if self.rows == 1 { "one iteration".to_owned() } else { format!("{} iterations", self.rows) };
        let held = if self.held_planes.is_empty() { "" } else { "; its rows stay in shared memory between those" };
        format!("a block runs {rows}, and shares out the {loops} {} {rest}{held}", lines.join(", "))
    }
}

impl SharedLoop {
    /// Whether the owners run a chain over all the loop's steps.
    fn is_ordered(&self) -> bool {
        self.joins.is_none() && !self.split.chain.is_empty()
    }

    /// How far a chunk advances: along each row, or in a packed deal, along them all.
    fn chunk_steps(&self, staged: &Staged) -> i64 {
        (self.turns * staged.producers / if self.deal == Deal::Packed { 1 } else { staged.rows }) as i64
    }

    fn round_steps(&self, staged: &Staged) -> i64 {
        self.chunk_steps(staged) * self.chunks_a_round as i64
    }

    /// The value that counts the loop's steps: its variable, or the only sum that uses the variable.
    fn counter(&self) -> Value {
        self.shift.map_or(self.range.index, |shift| shift.sum)
    }

    /// Whether all that a producer takes in a round is one step of several rows, none of which is held.
    fn has_one_step(&self, staged: &Staged) -> bool {
        self.deal == Deal::Along && self.round_steps(staged) <= staged.producers as i64 && staged.hold.is_none()
    }

    /// Whether an owner loads its terms as vectors.
    fn has_vectors(&self) -> bool {
        self.deal == Deal::Along && self.split.chain_stores.is_empty()
    }

    /// The slots from one row to the next in a plane, and from one step to the next.
    ///
    /// In a deal along the rows, a spare slot or vector after each row puts the owners in different banks.
    fn strides(&self, staged: &Staged) -> [i64; 2] {
        match self.deal {
            Deal::Along if self.has_vectors() => {
                let narrowest = self.planes.iter().copied().fold(VECTOR_BYTES, usize::min);
                [self.chunk_steps(staged) + (VECTOR_BYTES / narrowest) as i64, 1]
            }
            Deal::Along => [self.chunk_steps(staged) + 1, 1],
            Deal::Across => [1, staged.rows as i64],
            Deal::Packed => [0, 1],
        }
    }

    /// Where a plane starts in the memory of a chunk. The offset after the last plane is the size of them all.
    fn plane_offset(&self, staged: &Staged, plane: usize) -> usize {
        staged.plane_slots(self.turns) * self.planes[..plane].iter().sum::<usize>()
    }
}
