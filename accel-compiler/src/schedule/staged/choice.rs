//! Decides from a launch's sizes whether staging pays, and how each loop is dealt out.

use std::collections::BTreeSet;

use super::cells::Walks;
use super::held::Holding;
use super::rows::Rows;
use super::split::{Shift, Split};
use super::{Deal, Staged};
use crate::analysis::Program;
use crate::decline::Decline;
use crate::ir::{ArrayId, For, Stmt, Value, is_loop_free, walk};
use crate::kernel_ir::WARP;
use crate::plan::Plan;
use crate::schedule::{Capacity, ENOUGH_THREADS, Variant};

/// A launch with fewer accesses than this ends soon anyway.
const MIN_WORK: u64 = 1 << 14;
/// A loop with fewer steps is left to the thread of its row.
const MIN_STEPS: u64 = 32;
/// Each block gets the fewest rows that make at most this many blocks.
/// The [reference](Capacity::REFERENCE) holds all of those at once.
const WANTED_BLOCKS: u64 = 256;
/// The lanes of a load should cover at least this many elements.
const MIN_ROWS_ACROSS: u64 = 8;
/// Where all rows load the same, this many threads compute faster than blocks that hand their terms over.
const ENOUGH_THREADS_TO_COMPUTE: u64 = 1 << 13;
const MAX_INSTRUCTIONS: usize = 2000;
/// Choices of how many blocks that hold rows share a multiprocessor, with the bytes that each then has for a chunk.
///
/// The last choice serves single rows that are too long for the first. With fewer blocks still, holding is slower.
const HOLDERS: [(usize, usize); 2] = [(6, 4352), (5, 2304)];
/// The shared memory that a block usually needs besides its chunk and its held rows, for tables and for the driver.
const SPARE_BYTES: usize = 1792;
/// The shared memory that every device gives a block.
const MAX_BLOCK_BYTES: usize = 48 << 10;

/// What a launch's sizes decide of the staged schedule.
#[derive(Clone, Debug, PartialEq, Hash)]
pub(in crate::schedule) struct Staging {
    /// The rows of a block: a power of two, up to a warp.
    pub(super) rows: usize,
    pub(super) hold: Option<Hold>,
    /// Whether a few blocks would be left to run by themselves, unless each takes fewer registers.
    pub(super) is_crowded: bool,
    pub(super) loops: Vec<Sharing>,
}

/// How a block keeps its rows in shared memory between loops.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub(super) struct Hold {
    /// The steps of each row that the block has room for.
    pub(super) steps: usize,
    /// The shared memory that the held rows leave for the terms of a chunk.
    pub(super) chunk_bytes: usize,
    pub(super) capacity: Capacity,
}

/// How one loop is shared out.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub(super) struct Sharing {
    pub(super) index: Value,
    pub(super) deal: Deal,
    /// The most steps that a chunk needs: a power of two, or `u64::MAX` if the loop's length is unknown.
    pub(super) most: u64,
    /// Whether the plan has found that the loop's steps share no element which one of them writes.
    pub(super) is_independent: bool,
}

/// How many of a loop's shared accesses want each deal.
#[derive(Default)]
struct Votes {
    along: usize,
    across: usize,
    /// Whether an access that wants `Deal::Along` has memory of its own in each iteration of all the levels.
    streams: bool,
    /// Whether any access differs both from row to row and from step to step.
    has_own: bool,
    /// The arrays of the accesses that want `Deal::Along`.
    walked: BTreeSet<ArrayId>,
}

/// How to stage a launch, if that pays. The rows are the iterations of the last level of `variant`.
pub(in crate::schedule) fn choose(
    program: &Program,
    plan: &Plan,
    variant: &Variant,
    shapes: &[&[usize]],
    capacity: Capacity,
) -> Result<Staging, Decline> {
    match () {
        _ if program.nest.serial => return Err(Decline::new("it is a `serial` block")),
        _ if plan.possible_work < MIN_WORK => return Err(Decline::new("the launch is too small")),
        _ if program.nest.insts.len() > MAX_INSTRUCTIONS => return Err(Decline::new("the nest is too long")),
        _ => {}
    }
    let (all_rows, adjacent_rows) = (plan.iterations(variant.depth), plan.levels[variant.depth - 1].count);
    let (mut loops, mut pays, mut walks) = (Vec::new(), false, Walks::default());
    let is_short = |range: &For| plan.trips[&range.index].most.is_some_and(|most| most < MIN_STEPS);
    for stmt in Rows::new(program, variant.depth)?.statements() {
        match stmt {
            Stmt::For(range) if is_loop_free(&range.body) && !is_short(range) => {
                let (index, most) = (range.index, plan.trips[&range.index].most);
                let is_independent = plan.independent_loops.contains(&index);
                let Votes { along, across, streams, has_own, walked } = votes(program, variant, range, is_independent);
                if most.is_none() {
                    walks.note(program, range, walked);
                }
                let deal = match most {
                    None => Deal::Packed,
                    Some(_) if across > along && adjacent_rows >= MIN_ROWS_ACROSS => Deal::Across,
                    Some(_) => Deal::Along,
                };
                // With several levels, the thread schedule can choose the one whose lanes load side by side.
                let suits_memory = variant.depth == 1 || along > across || deal == Deal::Across;
                let start = Shift::find(program, variant, range).map_or(range.start, |shift| shift.base);
                let starts_alike = [start, range.start].iter().all(|start| program.linears.is_uniform(*start));
                let enough = capacity.scaled(if has_own { ENOUGH_THREADS } else { ENOUGH_THREADS_TO_COMPUTE });
                pays |=
                    all_rows < enough && suits_memory || along > across && streams && (most.is_some() || !starts_alike);
                let most = most.map_or(u64::MAX, |most| most.min(1 << 12).next_power_of_two());
                loops.push(Sharing { index, deal, most, is_independent });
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
    if all_rows >= capacity.scaled(ENOUGH_THREADS) && walks.are_shared(shapes, all_rows, loops.len()) {
        return Err(Decline::new("its iterations walk the same ranges, as in a search of nearby cells"));
    }
    let least = if loops.iter().any(|sharing| sharing.deal == Deal::Across) { MIN_ROWS_ACROSS } else { 1 };
    let wanted = capacity.scaled(WANTED_BLOCKS);
    let rows = all_rows.div_ceil(wanted).clamp(least, WARP as u64).next_power_of_two().min(adjacent_rows);
    let is_crowded = (wanted + 1..=wanted * 3 / 2).contains(&all_rows.div_ceil(WARP as u64));
    let is_light = loops.iter().all(|sharing| plan.trips[&sharing.index].start.is_some()) && loops.len() == 1;
    let staging = Staging { rows: 1 << rows.ilog2(), hold: None, is_crowded: is_crowded && is_light, loops };
    let staged = Staged::new(program, variant, &staging)?;
    Ok(with_held_rows(program, plan, variant, &staged, &staging, capacity).unwrap_or(staging))
}

/// A staging whose blocks hold their rows from loop to loop, if those fit and that pays.
fn with_held_rows(
    program: &Program,
    plan: &Plan,
    variant: &Variant,
    staged: &Staged,
    staging: &Staging,
    capacity: Capacity,
) -> Option<Staging> {
    let holding = Holding::new(program, staged);
    let steps = plan.trips[holding.handovers.keys().next()?].most.filter(|steps| *steps <= MAX_BLOCK_BYTES as u64)?;
    // Sizes that are close share a kernel.
    let steps = steps.next_multiple_of(steps.next_power_of_two().div_ceil(16)) as usize;
    let row_bytes = steps * holding.planes.iter().sum::<usize>();
    let (most_rows, chunk_bytes) = HOLDERS.into_iter().find_map(|(blocks, chunk_bytes)| {
        let room = (capacity.shared_bytes as usize / blocks).checked_sub(chunk_bytes + SPARE_BYTES)?;
        Some((1 << room.checked_div(row_bytes)?.checked_ilog2()?, chunk_bytes))
    })?;
    let rows = staging.rows.min(most_rows);
    let goes_along = staging.loops.iter().all(|sharing| sharing.deal == Deal::Along);
    let held = Staging { rows, hold: Some(Hold { steps, chunk_bytes, capacity }), ..staging.clone() };
    let fits = |held: Staged| {
        let for_totals = 8 * WARP * program.nest.accumulators.len();
        held.shared_bytes().iter().sum::<usize>() + for_totals <= MAX_BLOCK_BYTES
    };
    let is_better = goes_along && staged.gains_by_holding(program, rows);
    (is_better && Staged::new(program, variant, &held).is_ok_and(fits)).then_some(held)
}

fn votes(program: &Program, variant: &Variant, range: &For, is_independent: bool) -> Votes {
    let (levels, mut votes) = (&program.levels[..variant.depth], Votes::default());
    let row = levels[variant.depth - 1];
    for site in Split::new(program, variant, range, is_independent).shared_accesses(program) {
        let Some((array, indices)) = program.nest.inst(site).access() else { continue };
        let follows = |index: &Value| program.causes[site.0].volatile || program.causes[site.0].loops.contains(index);
        votes.has_own |= follows(&row) && follows(&range.index);
        let Some(column) = variant.inner_axes[array.0].map(|axis| program.form(indices[axis])) else { continue };
        let is_near = |index: Value| {
            column.terms.get(&index).and_then(|step| step.as_constant()).is_some_and(|step| step.abs() < 8)
        };
        let causes = || indices.iter().map(|index| &program.causes[index.0]);
        let differs_by = |level: &Value| {
            causes().chain([&program.causes[range.start.0]]).any(|it| it.volatile || it.loops.contains(level))
        };
        if is_near(range.index) && !is_near(row) && differs_by(&row) {
            votes.along += 1;
            votes.walked.insert(array);
            votes.streams |= levels.iter().all(differs_by);
        }
        let follows_loop = causes().any(|it| it.loops.contains(&range.index));
        votes.across += usize::from(is_near(row) && !is_near(range.index) && follows_loop);
    }
    votes
}
