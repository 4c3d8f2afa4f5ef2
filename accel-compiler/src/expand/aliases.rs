//! Decides which reads of a whole array in scratch must copy it.
//!
//! A shared borrow and a copy look alike here, and most reads are borrows. So each read first gives an *alias* of the
//! same memory. If a write then shows the difference, the expansion starts again, and that read copies.

use std::collections::{BTreeMap, BTreeSet};

use super::scratch::Scratch;
use super::{Expander, Outcome, Stop, Val};
use crate::ir::{Inst, Nest, Stmt, Value, instructions};

/// What earlier expansions of a nest have found.
#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Lessons {
    /// Whether a computed index selects among many registers, so that smaller arrays go to scratch too.
    pub(super) has_long_choice: bool,
    /// The reads that copy, by their numbers.
    copied: BTreeSet<usize>,
}

/// How a peek or a poke reached its scratch: directly, or through aliases.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Lineage {
    /// The number of the array that the memory belongs to.
    owner: usize,
    /// For an alias, the first and the last read on the way from that array.
    reads: Option<[usize; 2]>,
}

#[derive(Default)]
pub(super) struct Aliases {
    pub(super) lessons: Lessons,
    pub(super) has_long_choice: bool,
    owners: usize,
    /// For each read, the first value after it.
    reads: Vec<Value>,
    /// How each peek and each poke reached its scratch.
    lineages: BTreeMap<Value, Lineage>,
}

impl Aliases {
    pub(super) fn new(lessons: Lessons) -> Aliases {
        Aliases { lessons, ..Aliases::default() }
    }

    pub(super) fn has_scratch(&self) -> bool {
        self.owners > 0
    }

    pub(super) fn new_owner(&mut self) -> Lineage {
        self.owners += 1;
        Lineage { owner: self.owners - 1, reads: None }
    }

    pub(super) fn note(&mut self, site: Value, lineage: Lineage) {
        self.lineages.insert(site, lineage);
    }

    /// Stops with new lessons if the finished nest shows that it must be expanded in another way.
    pub(super) fn check(&self, nest: &Nest) -> Outcome<()> {
        let mut lessons = self.lessons.clone();
        if self.has_long_choice && !lessons.has_long_choice {
            return Err(Stop::Learnt(Lessons { has_long_choice: true, copied: BTreeSet::new() }));
        }
        let mut loops = Vec::new();
        if self.has_scratch() {
            crate::ir::walk(&nest.body, &mut |stmt| {
                if matches!(stmt, Stmt::For(_) | Stmt::Repeat(_)) {
                    let inside = instructions(std::slice::from_ref(stmt));
                    loops.extend(inside.first().copied().zip(inside.last().copied()));
                }
            });
        }
        for (&site, &Lineage { owner, reads }) in &self.lineages {
            let Some([first, last]) = reads else { continue };
            if let Inst::Poke(_) = nest.inst(site) {
                lessons.copied.insert(last);
                continue;
            }
            // In a loop that began after the read, even a write after this peek comes before the next turn's.
            let since = self.reads[first];
            let around = loops.iter().filter(|(start, end)| since < *start && (start..=end).contains(&&site));
            let until = around.map(|(_, end)| *end).max().unwrap_or(site);
            let is_owners_write = |(site, lineage): (&Value, &Lineage)| {
                *lineage == Lineage { owner, reads: None } && matches!(nest.inst(*site), Inst::Poke(_))
            };
            lessons.copied.extend(self.lineages.range(since..=until).any(is_owners_write).then_some(first));
        }
        if lessons == self.lessons { Ok(()) } else { Err(Stop::Learnt(lessons)) }
    }
}

impl Expander {
    /// A value that has just been read, with an alias or a copy for each array in scratch.
    pub(super) fn aliased(&mut self, value: Val) -> Outcome<Val> {
        match value {
            Val::List(compound, parts) => {
                Ok(Val::List(compound, parts.into_iter().map(|part| self.aliased(part)).collect::<Outcome<_>>()?))
            }
            Val::Scratch(scratch) => {
                let read = self.aliases.reads.len();
                self.aliases.reads.push(Value(self.code.nest.insts.len()));
                if self.aliases.lessons.copied.contains(&read) {
                    return self.copy_of(&scratch).map(Val::Scratch);
                }
                let first = scratch.lineage.reads.map_or(read, |[first, _]| first);
                Ok(Val::Scratch(Scratch {
                    lineage: Lineage { reads: Some([first, read]), ..scratch.lineage },
                    ..scratch
                }))
            }
            other => Ok(other),
        }
    }
}
