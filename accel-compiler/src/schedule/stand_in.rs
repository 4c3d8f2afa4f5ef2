//! A plain kernel that serves a launch while the driver compiles a larger and quicker one.

use std::sync::Arc;
use std::time::Duration;

use super::{Capacity, Kernel, Launcher};
use crate::analysis::Program;
use crate::ir::{Stmt, walk};
use crate::plan::Plan;

/// The time of an access if the device is full, if one thread waits for each, and if all threads update one element.
const SECONDS_PER_ACCESS: [f64; 3] = [5e-12, 5e-8, 5e-10];

/// A kernel with a thread for each iteration of the nest as it was written, ready for one plan.
pub struct StandIn {
    /// The plain kernel, which gives the same bits as the kernels that it stands in for.
    pub kernel: Kernel,
    /// The launcher of that kernel for the plan.
    pub launcher: Launcher,
    /// About how long the launch runs.
    pub duration: Duration,
}

impl StandIn {
    /// Makes a stand-in for `chosen`, unless that compiles quickly too, or the bits may depend on the schedule.
    pub(crate) fn new(program: &Arc<Program>, plan: &Plan, chosen: &Kernel, capacity: Capacity) -> Option<StandIn> {
        let nest = &program.nest;
        let mut may_reorder = nest.rounds_by_order() || nest.notes.fast_math;
        walk(&nest.body, &mut |stmt| may_reorder |= matches!(stmt, Stmt::For(it) if !it.unordered_sums.is_empty()));
        if may_reorder || nest.is_rigid() || chosen.is_small() {
            return None;
        }
        let variant = chosen.variant.plain(program, plan);

        let [full, waiting, contended] = SECONDS_PER_ACCESS;
        let has_atomics = program.summary.accesses.iter().any(|access| access.atomic.is_some());
        let each = (waiting / plan.iterations(variant.depth) as f64).max(if has_atomics { contended } else { full });
        let duration = Duration::from_secs_f64(plan.possible_work as f64 * each);
        let kernel = Kernel::new(program.clone(), variant);
        Some(StandIn { launcher: Launcher::new(&kernel, plan, capacity).ok()?, kernel, duration })
    }
}
