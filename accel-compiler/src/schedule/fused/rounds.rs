//! Decides how many rounds of a loop with reductions go into a pass that runs ahead of the host.

use super::cut::{quickest, speedup};
use super::{Machine, QueuedStage, Run};
use crate::decline::Decline;

/// The most answers that a pass gives at once. More gain little, and more work is thrown away when the loop ends.
const MAX_ANSWERS: usize = 12;
/// A longer pass wastes more when the loop ends, so it must be faster by this factor.
const WORTHWHILE_GAIN: f64 = 1.03;

impl<'a> Run<'a> {
    /// A run whose pass also gives the results of each stage's reductions. Some stage must store.
    pub fn answering(stages: &'a [QueuedStage<'a>]) -> Result<Run<'a>, Decline> {
        if stages.iter().any(|queued| queued.stage.stencil.rank != stages[0].stage.stencil.rank) {
            return Err(Decline::new("the nests of its loop have different numbers of axes"));
        }
        if QueuedStage::before_changed_table(stages) < stages.len() {
            return Err(Decline::new("a nest of its loop writes the table of another"));
        }
        let mut run = Run::new(stages);
        run.skeleton.answers = true;
        Ok(run)
    }

    /// How many of `stages`, which repeat after `period`, it is quickest to answer for at once, in whole periods.
    pub fn answering_length(stages: &[QueuedStage], period: usize, machine: &Machine) -> Result<usize, Decline> {
        let answers = stages[..period].iter().filter(|queued| queued.stage.reduces()).count();
        let most = stages.len().min(period * (MAX_ANSWERS / answers).max(1));
        let speedup_of = |length: usize| speedup(&Run::answering(&stages[..length])?, machine);
        quickest((period.max(2)..=most).step_by(period), WORTHWHILE_GAIN, speedup_of)
    }
}
