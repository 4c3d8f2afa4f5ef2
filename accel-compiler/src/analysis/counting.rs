//! Finds the part of an iteration that decides what it adds to its running totals.
//!
//! A scan runs that part first, with no store, to learn where each iteration's totals start.

use std::collections::{BTreeMap, BTreeSet};

use super::check_inputs::Flow;
use super::{Access, Linears, Program, Summary};
use crate::ir::{Inst, Nest, Stmt, Value};

#[derive(Debug)]
pub(crate) struct Counting {
    /// The accumulators that are scanned.
    pub(crate) totals: Vec<usize>,
    /// The nest's body, cut down to what decides the increments and the checks that need no total.
    pub(crate) body: Vec<Stmt>,
    /// The loads of what their own iteration has stored, each with the stored value.
    pub(crate) forwarded: BTreeMap<Value, Value>,
    /// The [`Inst::Require`]s that `body` lacks.
    pub(crate) unchecked: Vec<Value>,
}

/// Why a running total is no scan.
#[derive(Clone, Debug)]
pub struct Feedback {
    /// The name of the total's variable.
    pub total: String,
    /// The reason, as a sentence that names the variable.
    pub reason: String,
}

/// What each value depends on while nothing is stored.
struct Dependences<'a> {
    nest: &'a Nest,
    flow: Flow,
    forwarded: BTreeMap<Value, Value>,
    /// The loads that may see a store of their own iteration, and are not forwarded.
    stale: BTreeSet<Value>,
}

impl Counting {
    /// `None` if the nest reads no running total.
    pub(super) fn new(nest: &Nest, linears: &Linears, summary: &Summary) -> Option<Result<Counting, Feedback>> {
        let totals = Some(Vec::from_iter(nest.scanned())).filter(|totals| !totals.is_empty())?;
        let dependences = Dependences::new(nest, linears, summary);
        let (mut kept, mut unchecked) = (BTreeSet::new(), Vec::new());
        for (site, inst) in nest.values() {
            match inst {
                Inst::Reduce(total, _) if totals.contains(total) => {
                    if let Err(obstacle) = dependences.add(site, &mut kept) {
                        return Some(Err(Feedback::new(nest, *total, obstacle)));
                    }
                }
                Inst::Require(..) => unchecked.extend(dependences.add(site, &mut kept).err().map(|_| site)),
                _ => {}
            }
        }
        Some(Ok(Counting { totals, body: sliced(&nest.body, &kept), forwarded: dependences.forwarded, unchecked }))
    }
}

impl Feedback {
    fn new(nest: &Nest, total: usize, obstacle: Value) -> Feedback {
        let (names, total) = (&nest.notes.results, nest.notes.results[total].clone());
        let cause = match nest.inst(obstacle) {
            Inst::Running(other, _) => format!("the running value of `{}`", names[*other]),
            Inst::Load(array, _) | Inst::Store(array, ..) => {
                format!("what the loop writes to `{}`", nest.arrays[array.0].name)
            }
            _ => "a `Vec` or a large local array".to_owned(),
        };
        Feedback { reason: format!("the loop reads `{total}`, and what it adds to that depends on {cause}"), total }
    }
}

impl<'a> Dependences<'a> {
    fn new(nest: &'a Nest, linears: &Linears, summary: &Summary) -> Self {
        let (mut forwarded, mut stale) = (BTreeMap::new(), BTreeSet::new());
        for load in summary.accesses.iter().filter(|access| !access.writes && nest.writes(access.array)) {
            let stores = summary.accesses.iter().filter(|access| access.writes && access.array == load.array);
            let earlier = |store: &&Access| store.site < load.site || meet_across_steps(linears, summary, store, load);
            let is_before_on_every_path = |store: &Access| {
                let parent = |id: &usize| (*id > 0).then(|| summary.contexts[*id].parent);
                let mut around = std::iter::successors(Some(summary.context_ids[load.site.0]), parent);
                store.site < load.site && around.any(|id| id == summary.context_ids[store.site.0])
            };
            match stores.filter(earlier).collect::<Vec<_>>()[..] {
                [] => {}
                [store]
                    if let Inst::Store(_, indices, new, None) = nest.inst(store.site)
                        && *indices == load.indices
                        && is_before_on_every_path(store) =>
                {
                    forwarded.insert(load.site, *new);
                }
                _ => _ = stale.insert(load.site),
            }
        }
        Dependences { nest, flow: Flow::of(nest), forwarded, stale }
    }

    /// Adds `site` and all that it needs to `kept`, or else gives a value that is not known before the totals are.
    fn add(&self, site: Value, kept: &mut BTreeSet<Value>) -> Result<(), Value> {
        let (mut added, mut open) = (BTreeSet::new(), vec![site]);
        while let Some(value) = open.pop() {
            let is_late = matches!(self.nest.inst(value), Inst::Running(..) | Inst::Store(..) | Inst::Peek(_));
            if is_late || self.stale.contains(&value) {
                return Err(value);
            }
            if !kept.contains(&value) && added.insert(value) {
                open.extend(self.flow.sources(self.nest, value).iter().chain(self.forwarded.get(&value)));
            }
        }
        kept.append(&mut added);
        Ok(())
    }
}

/// Whether a later step of an inner loop may load what an earlier one has stored.
fn meet_across_steps(linears: &Linears, summary: &Summary, store: &Access, load: &Access) -> bool {
    let [own, other] = [store, load].map(|access| summary.context(access.site));
    let has_own_axis = |index: &Value| {
        let walks = |at: &Value| {
            let terms = linears.of(*at).iter().flat_map(|form| &form.terms).collect::<Vec<_>>();
            let inner = terms.into_iter().filter(|(atom, _)| **atom != own.loops[0]);
            inner.map(|(atom, step)| (*atom, step.as_constant().map(i128::abs))).eq([(*index, Some(1))])
        };
        store.indices == load.indices && store.indices.iter().any(walks)
    };
    own.repeats.min(other.repeats) > 0
        || !own.loops.iter().skip(1).filter(|index| other.loops.contains(index)).all(has_own_axis)
}

/// The statements of `body` that are `kept`, in the loops and the branches that they need.
pub(super) fn sliced(body: &[Stmt], kept: &BTreeSet<Value>) -> Vec<Stmt> {
    let slice = |stmt: &Stmt| {
        let mut stmt = stmt.clone();
        stmt.bodies_mut().for_each(|inner| *inner = sliced(inner, kept));
        let has_work = match &stmt {
            Stmt::Inst(value) | Stmt::Break(value) => kept.contains(value),
            _ => stmt.bodies().any(|inner| !inner.is_empty()),
        };
        has_work.then_some(stmt)
    };
    body.iter().filter_map(slice).collect()
}

impl Program {
    /// Whether the nest reads any running total.
    pub fn has_running_totals(&self) -> bool {
        self.counting.is_some()
    }

    /// Why a running total that the nest reads is no scan.
    pub fn feedback(&self) -> Option<&Feedback> {
        self.counting.as_ref()?.as_ref().err()
    }

    /// Whether an integer moves with a running total, or with what an atomic update has captured.
    pub(super) fn follows_total(&self, integer: Value) -> bool {
        let is_total = |atom: &Value| match self.summary.loops.get(atom) {
            Some(header) => self.follows_total(header.start),
            None => matches!(self.nest.inst(*atom), Inst::Running(..) | Inst::Store(..)),
        };
        self.form(integer).terms.keys().any(is_total)
    }
}
