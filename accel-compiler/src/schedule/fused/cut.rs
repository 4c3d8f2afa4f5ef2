//! Decides how many stages of a run go into its first pass.

use super::{Machine, Pass, Placement, Run, Step};

/// The most stages in a pass, and so the most that a [`Cut`] needs to see.
pub const MAX_STAGES: usize = 32;
/// A longer pass takes longer to compile and leaves longer remainders, so it must gain at least this.
const WORTHWHILE_GAIN: f64 = 1.01;

/// How the first stages of a run are grouped. One cut covers as many as it can, since each costs the host time.
#[derive(Clone, Copy, Debug)]
pub struct Cut {
    /// The stages in each group; 1 means that they cannot be fused.
    pub length: usize,
    /// How many groups follow each other.
    pub groups: usize,
}

impl Cut {
    /// There must be a step.
    pub fn new(steps: &[Step], machine: &Machine) -> Cut {
        let length = pass_length(steps, machine);
        let later = if length == 1 {
            (1..steps.len().saturating_sub(1)).take_while(|first| pass_length(&steps[*first..], machine) == 1).count()
        } else {
            steps.chunks_exact(length).skip(1).take_while(|group| are_alike(group, steps)).count()
        };
        Cut { length, groups: 1 + later }
    }
}

/// How many of the first steps it is quickest to fuse.
///
/// A time loop is cut at whole periods, so that one pass serves it over and over.
fn pass_length(steps: &[Step], machine: &Machine) -> usize {
    let rank = |step: &Step| step.stage.stencil.rank;
    let most = steps.iter().take(MAX_STAGES).take_while(|step| rank(step) == rank(&steps[0])).count();
    let period = (1..=most / 2).find(|period| are_alike(&steps[*period..most], steps)).unwrap_or(1);
    let speedups = |lengths: &mut dyn Iterator<Item = usize>| {
        lengths
            .map_while(|length| Some((length, speedup(&steps[..length], machine)?)))
            .reduce(|best, longer| if longer.1 > best.1 * WORTHWHILE_GAIN { longer } else { best })
    };
    let whole_periods = speedups(&mut (period.max(2)..=most).step_by(period));
    whole_periods.or_else(|| speedups(&mut (2..period))).map_or(1, |(length, _)| length)
}

/// Nothing if the steps do not fit in a pass.
fn speedup(steps: &[Step], machine: &Machine) -> Option<f64> {
    let run = Run::new(steps);
    let pass = Pass::new(run.shape.clone(), machine)?;
    // What a time loop writes before it reads, it will usually overwrite unread.
    let outputs = pass.fields.outputs.iter().map(|output| &pass.fields.list[*output]);
    let lasting = outputs.clone().filter(|field| pass.fields.unread_until(field.grid).is_none());
    let stored = lasting.map(|field| field.ty.bytes()).sum::<usize>().max(outputs.map(|field| field.ty.bytes()).min()?);
    Some(Placement::new(&pass, &run, stored, pass.resident_blocks()).speedup())
}

/// Whether they do the same for as long as both last, wherever they do it.
fn are_alike(steps: &[Step], others: &[Step]) -> bool {
    steps
        .iter()
        .zip(others)
        .all(|(a, b)| a.stage.stencil == b.stage.stencil && a.stage.region.len() == b.stage.region.len())
}
