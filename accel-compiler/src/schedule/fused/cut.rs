//! Decides how many stages of a run go into its first pass.

use std::sync::Arc;

use super::{Machine, Pass, Placement, QueuedStage, Run};
use crate::decline::Decline;

/// The most stages in a pass, and so the most that a [`Cut`] needs to see.
pub const MAX_STAGES: usize = 32;
/// A longer pass takes longer to compile and leaves longer remainders, so it must be faster by this factor.
const WORTHWHILE_GAIN: f64 = 1.01;

const NOTHING_FOLLOWS: &str = "no stencil that could join it came next";

/// How the first stages of a run are grouped. One cut covers as many as it can, since each costs the host time.
#[derive(Clone, Debug)]
pub struct Cut {
    /// The stages in each group; 1 means that they are not fused with each other.
    pub length: usize,
    /// How many groups follow each other.
    pub groups: usize,
    /// If the length is 1, why each group is not fused with the next.
    reasons: Option<Arc<[Decline]>>,
}

impl Cut {
    /// The cut of a run that has one stage.
    pub const fn of_one() -> Cut {
        Cut { length: 1, groups: 1, reasons: None }
    }

    /// Why a group of one stage cannot share a pass with the stage after it.
    pub fn reason(&self, group: usize) -> Decline {
        self.reasons.as_ref().map_or(Decline::new(NOTHING_FOLLOWS), |reasons| reasons[group].clone())
    }

    /// Finds the quickest grouping of the first `stages`, of which there must be at least one.
    pub fn new(stages: &[QueuedStage], machine: &Machine) -> Cut {
        match pass_length(stages, machine) {
            Ok(length) => {
                let later = stages.chunks_exact(length).skip(1).take_while(|group| are_alike(group, stages)).count();
                Cut { length, groups: 1 + later, reasons: None }
            }
            Err(decline) => {
                // Scheduling a large stencil is slow, and one launch that repeats would only be declined again.
                let repeats = stages.iter().all(|queued| std::ptr::eq(queued.stage, stages[0].stage));
                let reason = |first: usize| {
                    if repeats { Some(decline.clone()) } else { pass_length(&stages[first..], machine).err() }
                };
                let later = (1..stages.len() - 1).map_while(reason);
                let reasons: Arc<[Decline]> = [decline.clone()].into_iter().chain(later).collect();
                Cut { length: 1, groups: reasons.len(), reasons: Some(reasons) }
            }
        }
    }
}

/// How many of the first stages it is quickest to fuse.
///
/// A time loop is cut at whole periods, so that one pass serves it over and over.
fn pass_length(stages: &[QueuedStage], machine: &Machine) -> Result<usize, Decline> {
    let rank = |queued: &QueuedStage| queued.stage.stencil.rank;
    let most = stages.iter().take(MAX_STAGES).take_while(|queued| rank(queued) == rank(&stages[0])).count();
    if most == 1 {
        let is_last = stages.len() == 1;
        return Err(Decline::new(if is_last {
            NOTHING_FOLLOWS
        } else {
            "the next stencil has another number of axes"
        }));
    }
    let period = (1..=most / 2).find(|period| are_alike(&stages[*period..most], stages)).unwrap_or(1);
    let speedup_of = |length: usize| speedup(&Run::new(&stages[..length]), machine);
    let least = if stages[0].stage.may_gain_alone() { period } else { period.max(2) };
    let whole_periods = quickest((least..=most).step_by(period), WORTHWHILE_GAIN, speedup_of);
    if whole_periods.is_err() && period > 2 { quickest(2..period, WORTHWHILE_GAIN, speedup_of) } else { whole_periods }
}

/// The quickest of some rising `lengths` of a pass, where a longer one must be faster by the factor `gain`.
///
/// The search ends at the first length that is declined, and fails if that is the shortest.
pub(super) fn quickest(
    lengths: impl Iterator<Item = usize>,
    gain: f64,
    speedup_of: impl Fn(usize) -> Result<f64, Decline>,
) -> Result<usize, Decline> {
    let mut speedups = lengths.map(|length| speedup_of(length).map(|speedup| (length, speedup)));
    let shortest = speedups.next().expect("there is a length to try")?;
    let better = |best: (usize, f64), longer: (usize, f64)| if longer.1 > best.1 * gain { longer } else { best };
    Ok(speedups.map_while(Result::ok).fold(shortest, better).0)
}

/// How many times as fast the stages are as one pass.
pub(super) fn speedup(run: &Run, machine: &Machine) -> Result<f64, Decline> {
    let pass = Pass::new(run.skeleton.clone(), machine)?;
    // What a time loop writes before it reads, it will usually overwrite unread.
    let outputs = pass.fields.outputs.iter().map(|output| &pass.fields.list[*output]);
    let lasting = outputs.clone().filter(|field| pass.fields.unread_until(field.grid).is_none());
    let least = outputs.map(|field| field.ty.bytes()).min().unwrap_or(0);
    let stored = lasting.map(|field| field.ty.bytes()).sum::<usize>().max(least);
    Ok(Placement::new(&pass, run, stored, pass.resident_blocks()).speedup())
}

/// Whether two lists of stages have the same stencils and section sizes, as far as the shorter list goes.
fn are_alike(stages: &[QueuedStage], others: &[QueuedStage]) -> bool {
    stages
        .iter()
        .zip(others)
        .all(|(a, b)| a.stage.stencil == b.stage.stencil && a.stage.section.len() == b.stage.section.len())
}
