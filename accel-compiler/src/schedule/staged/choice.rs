//! Decides from a launch's sizes whether staging pays, and how each loop is dealt out.

use super::rows::Rows;
use super::split::Split;
use super::{Deal, Staged};
use crate::analysis::Program;
use crate::decline::Decline;
use crate::ir::{For, Stmt, Value, is_loop_free, walk};
use crate::kernel_ir::WARP;
use crate::plan::Plan;
use crate::schedule::{ENOUGH_THREADS, Variant};

/// A launch with fewer accesses than this ends soon anyway.
const MIN_WORK: u64 = 1 << 14;
/// A loop with fewer steps is left to the thread of its row.
const MIN_STEPS: u64 = 32;
/// Blocks get fewer rows until there are this many, which fill a large device twice.
const WANTED_BLOCKS: u64 = 256;
/// The lanes of a load should cover at least this many elements.
const MIN_ROWS_ACROSS: u64 = 8;
const MAX_INSTRUCTIONS: usize = 2000;

/// What a launch's sizes decide.
#[derive(Clone, Debug, PartialEq, Hash)]
pub(in crate::schedule) struct Staging {
    /// The rows of a block: a power of two, up to a warp.
    pub(super) rows: usize,
    pub(super) loops: Vec<Sharing>,
}

/// How one loop is shared out.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub(super) struct Sharing {
    pub(super) index: Value,
    pub(super) deal: Deal,
    /// A power of two that no chunk need exceed in steps.
    pub(super) most: u64,
    /// Whether the plan has found that its steps share no element which one of them writes.
    pub(super) is_independent: bool,
}

/// How many of a loop's shared accesses want each deal.
#[derive(Default)]
struct Votes {
    along: usize,
    across: usize,
    /// Whether one that wants to go along has memory of its own in each iteration of all the levels.
    streams: bool,
}

/// How to stage a launch, if that pays. The rows are the iterations of the last level of `variant`.
pub(in crate::schedule) fn choose(program: &Program, plan: &Plan, variant: &Variant) -> Result<Staging, Decline> {
    match () {
        _ if program.nest.serial => return Err(Decline::new("it is a `serial` block")),
        _ if plan.possible_work < MIN_WORK => return Err(Decline::new("the launch is too small")),
        _ if program.nest.insts.len() > MAX_INSTRUCTIONS => return Err(Decline::new("the nest is too long")),
        _ => {}
    }
    let (all_rows, adjacent_rows) = (plan.iterations(variant.depth), plan.levels[variant.depth - 1].count);
    let (mut loops, mut pays) = (Vec::new(), false);
    let is_short = |range: &For| plan.trips[&range.index].most.is_some_and(|most| most < MIN_STEPS);
    for stmt in Rows::new(program, variant.depth)?.statements() {
        match stmt {
            Stmt::For(range) if is_loop_free(&range.body) && !is_short(range) => {
                let (index, most) = (range.index, plan.trips[&range.index].most);
                let is_independent = plan.independent_loops.contains(&index);
                let Votes { along, across, streams } = votes(program, variant, range, is_independent);
                let deal = match most {
                    None => Deal::Packed,
                    Some(_) if across > along && adjacent_rows >= MIN_ROWS_ACROSS => Deal::Across,
                    Some(_) => Deal::Along,
                };
                // With several levels, the thread schedule can choose the one whose lanes load side by side.
                let suits_memory = variant.depth == 1 || along > across || deal == Deal::Across;
                let starts_alike = program.linears.is_uniform(range.start);
                pays |= all_rows < ENOUGH_THREADS && suits_memory
                    || along > across && streams && (most.is_some() || !starts_alike);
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
    let least = if loops.iter().any(|sharing| sharing.deal == Deal::Across) { MIN_ROWS_ACROSS } else { 1 };
    let rows = (all_rows / WANTED_BLOCKS).clamp(least, WARP as u64).min(adjacent_rows);
    let staging = Staging { rows: 1 << rows.ilog2(), loops };
    Staged::new(program, variant, &staging).map(|_| staging)
}

fn votes(program: &Program, variant: &Variant, range: &For, is_independent: bool) -> Votes {
    let (levels, mut votes) = (&program.levels[..variant.depth], Votes::default());
    let row = levels[variant.depth - 1];
    for site in Split::new(program, variant, range, is_independent).shared_accesses(program) {
        let Some((array, indices)) = program.nest.inst(site).access() else { continue };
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
            votes.streams |= levels.iter().all(differs_by);
        }
        let follows_loop = causes().any(|it| it.loops.contains(&range.index));
        votes.across += usize::from(is_near(row) && !is_near(range.index) && follows_loop);
    }
    votes
}
