//! Chooses between a nest as it is written and the same nest with a loop for each axis.

use std::sync::Arc;

use super::Plan;
use crate::analysis::Program;

impl Plan {
    /// The split of `program` whose formula or tiles serve this launch best, with its plan.
    /// `self` is the plan of `program` itself.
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
            let maps = best.1.maps.as_ref();
            // A stencil that tests `i % 2` needs no split, even if it has no tiles.
            if best.1.is_idle() || maps.is_ok_and(|maps| maps.irregular.is_none()) && fuses(best.0, &best.1) {
                break;
            }
            let has_tiles = maps.is_ok_and(|maps| maps.stray_load.is_none());
            let plan = Plan::new(split, &split.nest.gather_scalars(words, |array| shapes[array.0]), shapes);
            let is_better = |plan: &Plan| match has_tiles {
                true => fuses(split, plan),
                false => plan.maps.is_ok() || is_product(split, plan),
            };
            let gains = |plan: &Plan| plan.rests_on(&best.1.premises) && is_better(plan);
            if let Some(plan) = plan.ok().filter(gains) {
                best = (split, plan);
            }
        }
        best
    }
}
