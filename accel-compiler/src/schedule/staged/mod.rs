//! The schedule for long inner loops: parallel terms, and ordered sums.
//!
//! A block takes a few iterations of the outermost loop, its *rows*. Each row has an *owner*, a thread of the first
//! warp. The other warps are *producers*: chunk by chunk, they compute all of an inner loop that depends on no earlier
//! step, with their lanes side by side in memory. The owners take those terms from shared memory, and run the rest in
//! order: the chain of a sum, a search or a recurrence.

mod chain;
mod emit;
mod items;
mod split;
mod unordered;

use std::collections::BTreeSet;

pub(super) use emit::Memory;
use split::Split;

use super::Variant;
use crate::analysis::Program;
use crate::decline::Decline;
use crate::ir::{For, Inst, Op, Stmt, Value, filtered, instructions, is_loop_free, walk};
use crate::kernel_ir::{WARP, register_type};
use crate::plan::Plan;

/// A launch with fewer accesses than this ends soon anyway.
const MIN_WORK: u64 = 1 << 14;
/// A loop with fewer steps is left to the thread of its row.
const MIN_STEPS: u64 = 32;
/// With this many rows, a thread for each keeps memory busy, so long as their lanes load side by side.
const ENOUGH_ROWS: u64 = 1 << 15;
/// Blocks get fewer rows until there are this many, which fill a large device twice.
const WANTED_BLOCKS: u64 = 256;
/// The lanes of a load should cover at least this many elements.
const MIN_ROWS_ACROSS: u64 = 8;
/// What the terms of a chunk may take.
const SHARED_BYTES: usize = 36 << 10;
const PRODUCERS: usize = 256;
/// Rows whose lengths depend on data are mostly short, and leave more producers idle.
const PACKED_PRODUCERS: usize = 128;
/// The steps that a producer may take of one chunk, and the words that it may be loading at once.
const MAX_EVEN_LOAD: (usize, usize) = (16, 64);
/// A packed deal also holds each step's row in registers.
const MAX_PACKED_LOAD: (usize, usize) = (8, 32);
/// The instructions that a producer may have for one chunk.
const MAX_CHUNK_SLOTS: usize = 640;
/// The most values that a row hands to the producers.
const MAX_PUBLISHED: usize = 24;
const MAX_INSTRUCTIONS: usize = 2000;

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

/// What a launch's sizes decide.
#[derive(Clone, Debug, PartialEq, Hash)]
pub(super) struct Staging {
    /// The rows of a block: a power of two, up to a warp.
    rows: usize,
    /// For each loop that is shared out: its variable, its deal, and a power of two that no chunk need exceed in steps.
    loops: Vec<(Value, Deal, u64)>,
}

/// An inner loop that the whole block works on.
#[derive(Debug)]
struct SharedLoop {
    range: For,
    split: Split,
    /// If its folds need no order, the operation of each term.
    joins: Option<Vec<Op>>,
    deal: Deal,
    /// The steps that a producer takes of each chunk.
    turns: usize,
    /// Whether every row has the same bounds, and none can fail. Spare lanes then repeat the last step, unguarded.
    is_even: bool,
    /// Whether a step needs to know its row, and not only the loop's variable.
    needs_row: bool,
    /// The values of a row that its owner hands to the producers.
    published: Vec<Value>,
    /// Those that the producers compute from the row's index.
    recipe: BTreeSet<Value>,
    /// The bytes in a slot of each plane of a chunk. A plane holds a term, and then the value of a chain's store.
    planes: Vec<usize>,
}

#[derive(Debug)]
enum Segment {
    /// Statements that an owner runs by itself.
    Owned(Vec<Stmt>),
    Shared(Box<SharedLoop>),
}

#[derive(Debug)]
pub(super) struct Staged {
    pub(super) rows: usize,
    producers: usize,
    /// The values of a row that follow from its index by a few instructions, which any thread can repeat.
    derived: BTreeSet<Value>,
    /// The other values that outlive their segment.
    kept: Vec<Value>,
    segments: Vec<Segment>,
}

/// How to stage a launch, if that pays. `variant` has one level.
pub(super) fn choose(program: &Program, plan: &Plan, variant: &Variant) -> Result<Staging, Decline> {
    let (nest, root, rows) = (&program.nest, program.nest.root(), plan.levels[0].count);
    match () {
        _ if nest.serial => return Err(Decline::new("it is a `serial` block")),
        _ if plan.work < MIN_WORK => return Err(Decline::new("the launch is too small")),
        _ if nest.insts.len() > MAX_INSTRUCTIONS => return Err(Decline::new("the nest is too long")),
        _ => {}
    }
    let (mut loops, mut pays) = (Vec::new(), false);
    let is_short = |range: &For| plan.trips[&range.index].most.is_some_and(|most| most < MIN_STEPS);
    for stmt in &root.body {
        match stmt {
            Stmt::For(range) if is_loop_free(&range.body) && !is_short(range) => {
                let most = plan.trips[&range.index].most;
                let [along, across] = votes(program, variant, range, &Split::new(program, variant, range));
                let starts_alike = program.linears.is_uniform(range.start);
                pays |= rows < ENOUGH_ROWS || along > across && (most.is_some() || !starts_alike);
                let deal = match most {
                    None => Deal::Packed,
                    Some(_) if across > along && rows >= MIN_ROWS_ACROSS => Deal::Across,
                    Some(_) => Deal::Along,
                };
                loops.push((range.index, deal, most.map_or(u64::MAX, |most| most.min(1 << 12).next_power_of_two())));
            }
            _ => {
                let mut long = None;
                walk(std::slice::from_ref(stmt), &mut |inner| match inner {
                    Stmt::For(range) if !is_short(range) => long = long.or(Some(range.index)),
                    Stmt::Block(label, body) if matches!(body.last(), Some(Stmt::Repeat(_))) => {
                        long = long.or(Some(*label))
                    }
                    _ => {}
                });
                if let Some(site) = long {
                    return Err(Decline::at(site, "has a loop that is nested, conditional or left early"));
                }
            }
        }
    }
    if !pays {
        let reason = if loops.is_empty() {
            "its inner loops are short"
        } else {
            "a thread for each iteration keeps memory busy"
        };
        return Err(Decline::new(reason));
    }
    let least = if loops.iter().any(|(_, deal, _)| *deal == Deal::Across) { MIN_ROWS_ACROSS } else { 1 };
    let staging = Staging { rows: 1 << (rows / WANTED_BLOCKS).clamp(least, WARP as u64).ilog2(), loops };
    Staged::new(program, variant, &staging).map(|_| staging)
}

/// How many of a loop's shared accesses want lanes to take neighbouring steps, and how many neighbouring rows.
fn votes(program: &Program, variant: &Variant, range: &For, split: &Split) -> [usize; 2] {
    let (row, mut votes) = (program.levels[0], [0; 2]);
    for site in split.shared_accesses(program) {
        let Some((array, indices)) = program.nest.inst(site).access() else { continue };
        let Some(column) = variant.inner_axes[array.0].map(|axis| program.form(indices[axis])) else { continue };
        let is_near = |index: Value| {
            column.terms.get(&index).and_then(|step| step.as_constant()).is_some_and(|step| step.abs() < 8)
        };
        let follows = |index: Value| indices.iter().any(|it| program.causes[it.0].loops.contains(&index));
        let differs_by_row = follows(row)
            || !program.linears.is_uniform(range.start)
            || indices.iter().any(|it| program.causes[it.0].volatile);
        votes[0] += usize::from(is_near(range.index) && !is_near(row) && differs_by_row);
        votes[1] += usize::from(is_near(row) && !is_near(range.index) && follows(range.index));
    }
    votes
}

impl Staged {
    pub(super) fn new(program: &Program, variant: &Variant, staging: &Staging) -> Result<Staged, Decline> {
        let (nest, root) = (&program.nest, program.nest.root());
        let mut derived = BTreeSet::new();
        for value in root.body.iter().filter_map(|stmt| if let Stmt::Inst(value) = stmt { Some(*value) } else { None })
        {
            let inst = nest.inst(value);
            let is_light = !matches!(inst, Inst::Op(op, _) if op.slots() > 4) && !variant.is_checked(value);
            if inst.is_pure() && is_light && inst.operands().iter().all(|it| *it <= root.index || derived.contains(it))
            {
                derived.insert(value);
            }
        }
        let is_packed = staging.loops.iter().any(|(_, deal, _)| *deal == Deal::Packed);
        let producers = if is_packed { PACKED_PRODUCERS } else { PRODUCERS };
        let mut staged = Staged { rows: staging.rows, producers, derived, kept: Vec::new(), segments: Vec::new() };

        let shared = |stmt: &Stmt| {
            staging.loops.iter().find(|(index, ..)| matches!(stmt, Stmt::For(range) if range.index == *index))
        };
        let mut kept = BTreeSet::new();
        for part in root.body.chunk_by(|a, b| shared(a).is_none() && shared(b).is_none()) {
            kept.extend(
                nest.free_values(part).into_iter().filter(|it| *it > root.index && !staged.derived.contains(it)),
            );
            staged.segments.push(match (&part[0], shared(&part[0])) {
                (Stmt::For(range), Some(&(_, deal, most))) => {
                    Segment::Shared(staged.share(program, variant, range, (deal, most))?.into())
                }
                _ => Segment::Owned(filtered(part, &|value| !staged.derived.contains(&value))),
            });
        }
        Ok(Staged { kept: kept.into_iter().collect(), ..staged })
    }

    fn share(
        &self,
        program: &Program,
        variant: &Variant,
        range: &For,
        (deal, most): (Deal, u64),
    ) -> Result<SharedLoop, Decline> {
        let (nest, row, split) = (&program.nest, program.levels[0], Split::new(program, variant, range));
        let (free, accesses) = (instructions(&split.free), split.shared_accesses(program));
        let slots: usize =
            free.iter().map(|it| if let Inst::Op(op, _) = nest.inst(*it) { op.slots() as usize } else { 1 }).sum();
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
        let is_fixed =
            |bound: &Value| program.causes[bound.0].loops.is_empty() && (*bound < row || self.derived.contains(bound));
        let is_even =
            deal != Deal::Packed && variant.checks.is_empty() && [range.start, range.end].iter().all(is_fixed);
        // The rows that a block does not run publish nothing, so no index may depend on that.
        let is_even = is_even && published.iter().all(|value| nest.ty(*value).is_float());
        // The lanes of an even deal along the rows keep their step, so they load once what all rows share.
        let is_own = |site: &&Value| !is_even || deal != Deal::Along || program.causes[site.0].loops.contains(&row);
        let loads = accesses.iter().filter(|site| matches!(nest.inst(**site), Inst::Load(..)));
        let words: usize = loads.filter(is_own).map(|site| nest.ty(*site).bytes().div_ceil(4)).sum();
        let fits = |turns: usize| (turns * self.producers + WARP) * planes.iter().sum::<usize>() <= SHARED_BYTES;
        let (max_turns, max_words) = if deal == Deal::Packed { MAX_PACKED_LOAD } else { MAX_EVEN_LOAD };
        let is_useful = |turns: usize| {
            turns * words <= max_words
                && turns * slots <= MAX_CHUNK_SLOTS
                && (turns * self.producers / self.rows) as u64 <= most
        };
        if !fits(1) || published.len() > MAX_PUBLISHED {
            return Err(Decline::at(range.index, "has a loop that hands on too many values for shared memory"));
        }
        let turns = [16, 8, 4, 2]
            .into_iter()
            .find(|turns| *turns <= max_turns && fits(*turns) && is_useful(*turns))
            .unwrap_or(1);
        let has_checks = instructions(&range.body).into_iter().any(|site| variant.is_checked(site));
        Ok(SharedLoop {
            joins: unordered::joins(nest, range, &split).filter(|_| deal != Deal::Packed && !has_checks),
            range: range.with_body(Vec::new()),
            split,
            deal,
            turns,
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

    fn shared_loops(&self) -> impl Iterator<Item = &SharedLoop> {
        self.segments
            .iter()
            .filter_map(|segment| if let Segment::Shared(shared) = segment { Some(&**shared) } else { None })
    }

    pub(super) fn describe(&self, program: &Program) -> String {
        let lines: Vec<String> =
            self.shared_loops().map(|shared| program.nest.line(shared.range.index).to_string()).collect();
        let loops = if lines.len() == 1 { "loop in line" } else { "loops in lines" };
        let is_ordered = self.shared_loops().any(|shared| shared.joins.is_none() && !shared.split.chain.is_empty());
        let rest = if is_ordered { "but for what must run in order" } else { "in any order" };
        format!("a block runs {} iterations, and shares out the {loops} {} {rest}", self.rows, lines.join(", "))
    }
}

impl SharedLoop {
    /// How far a chunk advances: along each row, or in a packed deal, along them all.
    fn chunk_steps(&self, staged: &Staged) -> i64 {
        (self.turns * staged.producers / if self.deal == Deal::Packed { 1 } else { staged.rows }) as i64
    }

    /// The slots from one row to the next in a plane, and from one step to the next.
    ///
    /// Along the rows, a spare slot after each puts the owners in different banks.
    fn strides(&self, staged: &Staged) -> [i64; 2] {
        match self.deal {
            Deal::Along => [self.chunk_steps(staged) + 1, 1],
            Deal::Across => [1, staged.rows as i64],
            Deal::Packed => [0, 1],
        }
    }

    /// Where a plane starts in the memory of a chunk. That after the last is the size of them all.
    fn plane_offset(&self, staged: &Staged, plane: usize) -> usize {
        (self.turns * staged.producers + WARP) * self.planes[..plane].iter().sum::<usize>()
    }
}
