//! What a thread writes to its kernel's log: the lines that it prints, and the check that ends it.

use super::Thread;
use crate::ir::Type::{U32, U64};
use crate::ir::Value;
use crate::kernel_ir::{Condition, Term, Variable};
use crate::schedule::arguments::Argument;
use crate::schedule::log::Reporting;
use crate::schedule::work::Work;

/// A thread looks for an earlier failure once in this many turns of its loops, as that takes a trip to memory.
const TURNS_PER_LOOK: i64 = 1 << 10;

/// What an iteration counts for its reports.
#[derive(Clone, Copy, Default)]
pub(super) struct Counters<'a> {
    /// The lines that the iteration has printed, if it can print.
    lines: Option<Variable<'a>>,
    /// The turns of the iteration's loops, if the kernel looks for earlier failures as it goes.
    turns: Option<Variable<'a>>,
}

impl<'a> Counters<'a> {
    pub(super) fn new(work: &Work<'a>) -> Self {
        let prints = work.kernel.program.nest.prints();
        let is_watchful = prints && work.kernel.has_checks() || work.kernel.variant.reporting == Reporting::Replay;
        Counters {
            lines: prints.then(|| work.code.variable(U64, 0)),
            turns: is_watchful.then(|| work.code.variable(U32, 0)),
        }
    }
}

impl<'a> Thread<'a> {
    pub(super) fn print(&self, site: Value, values: &[Value]) {
        let lines = self.counters.lines.expect("an iteration that prints counts its lines");
        let values = Vec::from_iter(values.iter().map(|value| self.term(*value)));
        self.work.log_line([self.rank(site), lines.get()], site, &values);
        lines.increase(1);
    }

    /// Unless `holds`, logs the failure of the check at `site`, and ends the iteration.
    pub(super) fn log_unless(&self, holds: Condition<'a>, site: Value, details: &[Term<'a>]) {
        holds.otherwise(|| {
            // After counting, a scan runs the iteration in full, and may then fail sooner.
            if self.counting.is_none() {
                let loops = &self.work.kernel.program.summary.context(site).loops;
                let values = loops.iter().chain(self.nest.notes.reports.shown_by(site)).map(|value| self.term(*value));
                self.work.log_failure(self.rank(site), site, &Vec::from_iter(values.chain(details.iter().copied())));
            }
            self.work.done.take();
        });
    }

    /// Counts a turn of the loop that has `site` as its variable or in its body, and now and then ends the iteration if
    /// an earlier one has failed.
    ///
    /// The serial program never reaches an iteration that follows a failure, so the loop need not end by itself there.
    pub(super) fn give_up_if_past_failure(&self, site: Value) {
        if let Some(turns) = self.counters.turns.filter(|_| self.counting.is_none()) {
            turns.increase(1);
            (turns.get() % TURNS_PER_LOOK)
                .eq(0)
                .then(|| self.work.done.take_if(self.work.is_past_failure(self.rank(site))));
        }
    }

    /// The position of this thread's iteration in the serial order.
    /// A level that does not contain `site` counts as at its start.
    fn rank(&self, site: Value) -> Term<'a> {
        let (program, depth) = (&self.work.kernel.program, self.work.kernel.variant.depth);
        let offset = |index: &Value| match *index == site || program.summary.context(site).loops.contains(index) {
            true => self.term(*index).cast(U64) - self.term(program.summary.loops[index].start).cast(U64),
            false => self.work.code.constant(U64, 0),
        };
        program.levels[..depth].iter().enumerate().skip(1).fold(offset(&program.levels[0]), |outer, (level, index)| {
            let count = self.work.read(U64, Argument::Count(0, level));
            // The threads of a ragged level go on for at most one stride past the end of the axis that it walks along.
            let past =
                program.ragged.get(index).map(|(array, axis)| self.work.read(U64, Argument::Extent(array.0, *axis)));
            let count = past.map_or(count, |extent| extent + count);
            outer.mul_add(count, offset(index).min(count - 1))
        })
    }
}
