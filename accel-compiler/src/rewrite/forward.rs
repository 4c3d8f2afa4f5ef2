//! Keeps in a variable what an inner loop stores and then loads again, in the same step or in the next.
//!
//! `c[[i, j]] += ..` over `k` becomes a sum in a variable, which is stored once. In `x[j] = f(x[j - 1])`, each step
//! takes the last one's value from a variable. A conditional load that is the same in every step moves before the loop.

use super::{Around, Draft};
use crate::analysis::Program;
use crate::ir::{For, Inst, Nest, Stmt, Value, instructions};

/// `None` if no inner loop has such a store or load. Loads leave their conditions only if `may_hoist` is set.
pub(crate) fn forward(program: &Program, may_hoist: bool) -> Option<Nest> {
    let (mut forwarder, mut body) =
        (Forwarder { program, draft: Draft::new(&program.nest) }, program.nest.body.clone());
    super::each_innermost_loop(&mut body, &mut |range, around| {
        let written = range.clone();
        for site in instructions(&written.body) {
            forwarder.store(&written, site, &mut range.body, around);
            if may_hoist {
                forwarder.hoist(&written, site, &mut range.body, around);
            }
        }
    });
    (!forwarder.draft.replaced.is_empty()).then(|| forwarder.draft.finish(body))
}

struct Forwarder<'a> {
    program: &'a Program,
    draft: Draft,
}

impl Forwarder<'_> {
    /// Forwards the store at `site` of a loop, if it is the loop's only one to its array and every load is understood.
    fn store(&mut self, range: &For, site: Value, body: &mut Vec<Stmt>, around: &mut Around) -> Option<()> {
        let (program, nest) = (self.program, &self.program.nest);
        let Inst::Store(array, indices, new, None) = nest.inst(site) else { return None };
        let steps = program.steps_in(range, indices).filter(|_| range.body.contains(&Stmt::Inst(site)))?;
        let moves = steps.iter().any(|step| *step != 0);
        // The loads of what the step has stored, and those of what the step before has.
        let (mut of_this_step, mut of_last_step) = (Vec::new(), Vec::new());
        for other in instructions(&range.body).into_iter().filter(|other| *other != site) {
            let Some((_, at)) = nest.inst(other).access().filter(|(own, _)| own == array) else { continue };
            let is_load = matches!(nest.inst(other), Inst::Load(..)) && program.steps_in(range, at).is_some();
            let distances = program.distances(indices, at).filter(|_| is_load)?;
            match distances.iter().all(|distance| *distance == 0) {
                true if other > site => of_this_step.push(other),
                true if moves => {}
                _ if distances == steps => of_last_step.push(other),
                _ => return None,
            }
        }

        let ty = nest.ty(site);
        if let Some(&load) = of_last_step.first() {
            let first = self.at_first_step(range, nest.inst(load).access()?.1, &mut around.before)?;
            let var = self.draft.new_var();
            let held = self.draft.add(Inst::Load(*array, first.clone()), ty, load);
            around.before.extend([held, self.draft.add(Inst::Assign(var, held), ty, load)].map(Stmt::Inst));
            let [read, assign] = [Inst::Read(var), Inst::Assign(var, *new)].map(|inst| self.draft.add(inst, ty, site));
            body.insert(body.iter().position(|stmt| *stmt == Stmt::Inst(site))?, Stmt::Inst(assign));
            body.insert(0, Stmt::Inst(read));
            self.draft.replaced.extend(of_last_step.iter().map(|load| (*load, read)));
            if !moves {
                let last = self.draft.add(Inst::Read(var), ty, site);
                around
                    .after
                    .extend([last, self.draft.add(Inst::Store(*array, first, last, None), ty, site)].map(Stmt::Inst));
                body.retain(|stmt| *stmt != Stmt::Inst(site));
            }
        }
        self.draft.replaced.extend(of_this_step.iter().map(|load| (*load, *new)));
        *body = crate::ir::filtered(body, &|value| !self.draft.replaced.contains_key(&value));
        Some(())
    }

    /// Computes before a loop what `indices` are in its first step, if that needs no load.
    fn at_first_step(&mut self, range: &For, indices: &[Value], before: &mut Vec<Stmt>) -> Option<Vec<Value>> {
        let nest = &self.program.nest;
        let recipe = nest.closure(indices.iter().copied(), |value| value > range.index);
        let is_pure = recipe.iter().all(|value| nest.inst(*value).is_pure());
        is_pure.then(|| self.draft.recompute(&recipe, (range.index, range.start), indices, before))
    }

    /// Moves the load at `site` before a loop, if it is under a condition and gives the same in every step.
    ///
    /// The assembler already moves the loads that are under no condition.
    fn hoist(&mut self, range: &For, site: Value, body: &mut Vec<Stmt>, around: &mut Around) -> Option<()> {
        let (nest, causes) = (&self.program.nest, &self.program.causes);
        let Inst::Load(array, indices) = nest.inst(site) else { return None };
        let is_fixed = |index: &Value| causes[index.0].is_computed() && !causes[index.0].loops.contains(&range.index);
        let is_level = self.program.levels.contains(&range.index);
        if is_level || nest.writes(*array) || range.body.contains(&Stmt::Inst(site)) || !indices.iter().all(is_fixed) {
            return None;
        }
        let indices = self.at_first_step(range, indices, &mut around.before)?;
        let early = self.draft.add(Inst::Load(*array, indices), nest.ty(site), site);
        around.before.push(Stmt::Inst(early));
        self.draft.replaced.insert(site, early);
        *body = crate::ir::filtered(body, &|value| value != site);
        Some(())
    }
}
