//! Takes out of their conditions the loads that all threads share in a step of an inner loop, as after `if i != j`.
//!
//! They can then start early, and go as vectors. The guards must prove that they are in range in every step.

use super::Draft;
use crate::analysis::Program;
use crate::ir::{Inst, Nest, Stmt, Value, filtered, instructions};

/// `None` if no inner loop has such a load.
pub(crate) fn lift_loads(program: &Program) -> Option<Nest> {
    let (nest, mut draft, mut body) = (&program.nest, Draft::new(&program.nest), program.nest.body.clone());
    super::each_innermost_loop(&mut body, &mut |range, _| {
        let is_shared = |index: &Value| {
            let causes = &program.causes[index.0];
            causes.is_computed() && causes.loops.iter().all(|own| !program.levels.contains(own))
        };
        let mut lifted = Vec::new();
        for site in instructions(&range.body).into_iter().filter(|site| !range.body.contains(&Stmt::Inst(*site))) {
            let Inst::Load(array, indices) = nest.inst(site) else { continue };
            if !program.levels.contains(&range.index) && !nest.writes(*array) && indices.iter().all(is_shared) {
                let recipe = nest.closure([site], |value| value > range.index);
                let early = draft.recompute(&recipe, (range.index, range.index), &[site], &mut lifted)[0];
                draft.replaced.insert(site, early);
            }
        }
        range.body = [lifted, filtered(&range.body, &|value| !draft.replaced.contains_key(&value))].concat();
    });
    (!draft.replaced.is_empty()).then(|| draft.finish(body))
}
