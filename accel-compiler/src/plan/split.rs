//! Chooses between a nest as it is written and the same nest with a loop for each axis.

use std::sync::Arc;

use super::{BoundMaps, Plan};
use crate::analysis::Program;

impl Plan {
    /// The split of `program` whose formula or tiles serve this launch best, with its plan. `self` is that of `program`.
    pub(crate) fn of_best_split<'a>(
        self,
        program: &'a Arc<Program>,
        words: &[u64],
        shapes: &[&[usize]],
        fuses: impl Fn(&Arc<Program>, &Plan) -> bool,
        is_product: impl Fn(&Program, &Plan) -> bool,
    ) -> (&'a Arc<Program>, Plan) {
        let mut best = (program, self);
        for split in program.splits().skip(1) {
            // A stencil that tests `i % 2` needs no split, even if it has no tiles.
            let serves =
                |maps: &BoundMaps| maps.stray_load.is_none() || maps.irregular.is_none() && fuses(best.0, &best.1);
            if best.1.is_idle() || best.1.maps.as_ref().is_ok_and(serves) {
                break;
            }
            let plan = Plan::new(split, &split.nest.gather_scalars(words, |array| shapes[array.0]), shapes);
            let gains = |plan: &Plan| plan.rests_on(&best.1.premises) && (plan.maps.is_ok() || is_product(split, plan));
            if let Some(plan) = plan.ok().filter(gains) {
                best = (split, plan);
            }
        }
        best
    }
}
