//! Finds the loads that every iteration of a scan makes first.
//!
//! A thread starts those loads for all its iterations together, and keeps them for both counting and running.

use std::collections::BTreeSet;

use super::Run;
use crate::analysis::Program;
use crate::ir::{ArrayId, Inst, Stmt, Value, walk};
use crate::kernel_ir::Term;
use crate::schedule::Variant;
use crate::schedule::thread::Attempt;

#[derive(Debug, Default)]
pub(super) struct Early {
    sites: Vec<Value>,
    /// The registers that the loads of one iteration take.
    pub(super) words: usize,
    /// The nest's levels, with only the early loads and what can be computed without a branch.
    body: Vec<Stmt>,
}

struct Search<'a> {
    program: &'a Program,
    variant: &'a Variant,
    known: BTreeSet<Value>,
    stored: BTreeSet<ArrayId>,
    /// Whether an iteration may have failed or jumped by this point.
    has_ended: bool,
}

impl Early {
    pub(super) fn new(program: &Program, variant: &Variant) -> Early {
        let (nest, (known, stored)) = (&program.nest, Default::default());
        let mut search = Search { program, variant, known, stored, has_ended: false };
        let body = search.body(&nest.body);
        let sites = Vec::from_iter(search.known.into_iter().filter(|value| nest.inst(*value).access().is_some()));
        Early { words: sites.iter().map(|site| nest.ty(*site).bytes().div_ceil(4)).sum(), sites, body }
    }

    /// Makes the loads for each of a thread's `steps`.
    pub(super) fn load<'a>(&self, run: &Run<'a>, steps: usize) -> Vec<Vec<(Value, Term<'a>)>> {
        let (code, nest) = (run.work.code, &run.work.kernel.program.nest);
        let declare = |_| Vec::from_iter(self.sites.iter().map(|site| (*site, code.declare(nest.ty(*site)))));
        let loaded = Vec::from_iter((0..steps).map(declare));
        // A whole run loads unguarded. Guarded loads start a few at a time, as the assembler runs out of predicates.
        run.is_whole.branch(|is_whole| {
            for (step, own) in loaded.iter().enumerate().filter(|(_, own)| !own.is_empty()) {
                let mut thread = run.thread(step);
                thread.attempt(&mut Attempt::plain(), (!is_whole).then(|| run.has(step)), &self.body);
                own.iter().for_each(|(site, variable)| variable.set(thread.term(*site)));
            }
        });
        loaded.iter().map(|own| own.iter().map(|(site, variable)| (*site, variable.get())).collect()).collect()
    }
}

impl Search<'_> {
    fn body(&mut self, body: &[Stmt]) -> Vec<Stmt> {
        let (Program { nest, summary, levels, .. }, mut kept) = (self.program, Vec::new());
        for stmt in body {
            let is_ready = !self.has_ended && nest.operands_of(stmt).iter().all(|used| self.known.contains(used));
            match stmt {
                Stmt::Inst(value) if is_ready && self.can_come_early(*value) => {
                    self.known.insert(*value);
                    kept.push(stmt.clone());
                }
                Stmt::For(range)
                    if is_ready
                        && levels[..self.variant.depth].contains(&range.index)
                        && summary.loops[&range.index].is_uniform =>
                {
                    self.known.insert(range.index);
                    kept.push(Stmt::For(range.with_body(self.body(&range.body))));
                }
                Stmt::Block(_, inner) => kept.extend(self.body(inner)),
                _ => walk(std::slice::from_ref(stmt), &mut |stmt| match stmt {
                    Stmt::Inst(site) => {
                        self.has_ended |= self.variant.is_checked(*site);
                        self.stored.extend(if let Inst::Store(array, ..) = nest.inst(*site) {
                            Some(array)
                        } else {
                            None
                        });
                    }
                    _ => self.has_ended |= matches!(stmt, Stmt::Break(_)),
                }),
            }
        }
        kept
    }

    fn can_come_early(&self, value: Value) -> bool {
        let nest = &self.program.nest;
        !self.variant.is_checked(value)
            && match nest.inst(value) {
                Inst::Load(array, _) => !self.stored.contains(array),
                inst => inst.is_pure() && !nest.ty(value).is_float(),
            }
    }
}
