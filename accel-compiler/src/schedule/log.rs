//! The log in device memory, in which a kernel leaves the lines that it prints and the failures that may be the first.
//!
//! Each entry starts with its *rank*: the position in the serial order of the iteration that wrote it.

use std::ops::Range;

use super::arguments::Argument;
use super::results::{CLAIM_WORD, FAILURE_WORDS};
use super::work::Work;
use super::{Failure, Kernel, Variant};
use crate::analysis::Program;
use crate::ir::Type::U64;
use crate::ir::{ArrayId, Datum, Fold, Inst, Message, Value, Wording};
use crate::kernel_ir::{Bits, Condition, Pointer, Space, Term};

/// The most lines that one launch prints.
pub const MAX_LINES: usize = 100_000;
/// The lines that a log has room for.
/// An iteration logs no more than [`MAX_LINES`], so the first iterations that together print that many always fit.
const LINE_ROOM: usize = 2 * MAX_LINES;
/// Failures go round in a ring of about this many words. One is logged only if no earlier iteration's has been.
const FAILURE_RING_WORDS: usize = 1 << 19;

/// The words of the record in which the host gives the log's address, and the last rank whose lines it wants.
const ADDRESS: usize = 1;
const LAST_RANK: usize = 2;
/// The words after the claim, by number. They hold the complement of the least rank that has failed, and the counts of
/// logged failures, of lines that would be logged if there were room, and of all lines.
const EARLIEST: usize = 3;
const FAILURES: usize = 4;
const OFFERED: usize = 5;
const PRINTED: usize = 6;

/// How a kernel tells of a failure.
#[derive(Clone, Copy, Debug, PartialEq, Hash)]
pub(super) enum Reporting {
    /// The kernel only says that a check has failed, which costs the least. A replay then finds the first failure.
    Claim,
    /// The kernel logs the failure itself, since it prints, or since its stores change what a replay would read.
    Log,
    /// The kernel is a replay: it stores nothing, and logs the first failure of a launch that only claimed one.
    Replay,
}

impl Reporting {
    pub(super) fn new(program: &Program, checks: &[Value]) -> Reporting {
        if !program.nest.prints() && program.can_replay(checks) { Reporting::Claim } else { Reporting::Log }
    }
}

/// The layout of a kernel's log: first the failures, and then the lines.
#[derive(Clone, Copy, Debug)]
pub struct Log {
    /// The words of a failure: the rank, the site, the variables of the loops around it, and its details or message.
    failure_words: usize,
    failure_room: usize,
    /// The words of a line: the rank, its number in the iteration, the site, and its message. 0 if nothing prints.
    line_words: usize,
}

/// A message with the values of its arguments.
pub struct Text {
    /// The wording with which the host formats the arguments.
    pub wording: Wording,
    /// The values of the arguments, as the device found them.
    pub arguments: Vec<Datum>,
}

impl Text {
    pub(super) fn new(message: &Message, words: &[u64]) -> Text {
        let mut words = words.iter().copied();
        Text { wording: message.wording, arguments: message.blanks.iter().map(|it| it.filled(&mut words)).collect() }
    }
}

/// What one `print!` or its like has printed.
pub struct Line {
    /// The rank of the iteration that printed the line.
    pub rank: u64,
    /// Whether the line goes to the standard error.
    pub is_error: bool,
    /// What was printed, including any line break.
    pub text: Text,
}

/// What one run of a kernel has logged.
#[derive(Default)]
pub struct Entries {
    /// The first failure in the serial order, with its rank.
    pub failure: Option<(u64, Failure)>,
    /// The first of the lines that are in the log, in the serial order. There are at most [`MAX_LINES`].
    pub lines: Vec<Line>,
    /// How many lines the iterations up to the last rank have printed.
    pub printed: u64,
    /// Whether the log had no room for some lines, which may be among the first.
    pub has_gaps: bool,
}

impl Log {
    pub(super) fn new(program: &Program, variant: &Variant) -> Option<Log> {
        let nest = &program.nest;
        let failure_words = |site: &Value| {
            let shown = nest.notes.reports.shown_by(*site).len();
            2 + program.summary.context(*site).loops.len() + shown.max(nest.inst(*site).operands().len())
        };
        variant.logs().then(|| {
            let failure_words = variant.checks.iter().map(failure_words).max().unwrap_or(0);
            let failure_room = FAILURE_RING_WORDS.checked_div(failure_words).map_or(0, |room| 1 << room.ilog2());
            let line_words = nest.printed().map(|(_, values)| 3 + values.len()).max().unwrap_or(0);
            Log { failure_words, failure_room, line_words }
        })
    }

    /// The device memory that the log takes.
    pub fn bytes(&self) -> usize {
        8 * (self.first_line() + LINE_ROOM * self.line_words)
    }

    /// Whether the log takes printed lines, and not only failures.
    pub(super) fn has_lines(&self) -> bool {
        self.line_words > 0
    }

    /// The words that a kernel's record must start with, if its log is at `address`.
    /// Iterations past `last_rank` print nothing.
    pub fn heading(address: u64, last_rank: u64) -> [u64; FAILURE_WORDS] {
        let mut words = [0; FAILURE_WORDS];
        (words[ADDRESS], words[LAST_RANK]) = (address, last_rank);
        words
    }

    fn first_line(&self) -> usize {
        self.failure_room * self.failure_words
    }
}

impl Kernel {
    /// The layout of the log that the kernel writes, if it writes one.
    pub fn log(&self) -> Option<Log> {
        self.log
    }

    /// The arrays that a second run would not leave as the first did.
    pub fn updated_arrays(&self) -> impl Iterator<Item = ArrayId> {
        let Program { nest, summary, .. } = &*self.program;
        let is_read = |array: ArrayId| {
            summary.accesses.iter().any(|it| it.array == array && (!it.writes && !it.forwarded || it.atomic.is_some()))
        };
        (0..nest.arrays.len()).map(ArrayId).filter(move |array| nest.writes(*array) && is_read(*array))
    }

    /// Reads the log of a run with these `scalars`.
    /// `claim` has the words from the claim on, and `fetch` gives a range of the log's words.
    pub fn read_log<E>(
        &self,
        claim: &[u64],
        scalars: &[u64],
        mut fetch: impl FnMut(Range<usize>) -> Result<Vec<u64>, E>,
    ) -> Result<Entries, E> {
        let (log, nest) = (self.log.expect("the kernel has a log"), &self.program.nest);
        let mut entries =
            Entries { printed: claim[PRINTED], has_gaps: claim[OFFERED] > LINE_ROOM as u64, ..Entries::default() };
        if let count @ 1.. = claim[FAILURES].min(log.failure_room as u64) as usize {
            let words = fetch(0..count * log.failure_words)?;
            let first = words.chunks(log.failure_words).min_by_key(|entry| entry[0]);
            entries.failure =
                first.map(|it| (it[0], Failure::logged(&self.program, Value(it[1] as usize), &it[2..], scalars)));
        }
        if let count @ 1.. = claim[OFFERED].min(LINE_ROOM as u64) as usize {
            let words = fetch(log.first_line()..log.first_line() + count * log.line_words)?;
            let mut lines = Vec::from_iter(words.chunks(log.line_words));
            lines.sort_unstable_by_key(|entry| (entry[0], entry[1]));
            let line = |entry: &[u64]| {
                let site = Value(entry[2] as usize);
                let text = Text::new(&nest.notes.reports.messages[&site], &entry[3..]);
                Line { rank: entry[0], is_error: matches!(nest.inst(site), Inst::Print(_, true)), text }
            };
            entries.lines = lines.into_iter().take(MAX_LINES).map(line).collect();
        }
        Ok(entries)
    }
}

impl<'a> Work<'a> {
    fn record_word(&self, word: usize) -> Pointer<'a> {
        self.read(U64, Argument::Record).pointer(Space::Global, U64).offset(8 * word as i64)
    }

    fn claim(&self) -> Term<'a> {
        self.read(U64, Argument::Record) + self.record_word(CLAIM_WORD).load()
    }

    /// Adds one to a counter after the `claim`, and gives the counter's old value.
    fn take_ticket(&self, claim: Term<'a>, counter: usize) -> Term<'a> {
        self.code.constant(U64, 1).fetch_and_fold(claim + 8 * counter as i64, Fold::Sum)
    }

    /// Writes the entry with this `number` among those that start at the word `first`, and are `length` words apart.
    fn write_entry(&self, (first, length): (usize, usize), number: Term<'a>, words: impl Iterator<Item = Term<'a>>) {
        let entry = number.mul_add(8 * length as i64, self.record_word(ADDRESS).load()) + 8 * first as i64;
        for (position, word) in (0..).zip(words) {
            let bits = if word.ty.is_float() { word.reinterpret(word.ty.unsigned()) } else { word };
            entry.pointer(Space::Global, U64).offset(8 * position).store(&[bits.cast(U64)], None);
        }
    }

    /// Logs a failure, unless one of an earlier iteration has been.
    pub(super) fn log_failure(&self, rank: Term<'a>, site: Value, words: &[Term<'a>]) {
        let (log, claim) = (self.kernel.log.expect("the kernel has a log"), self.claim());
        let key = rank.constant(Bits(u64::MAX)) - rank;
        key.fetch_and_fold(claim + 8 * EARLIEST as i64, Fold::Max).lt(key).then(|| {
            let ticket = self.take_ticket(claim, FAILURES);
            self.record_word(0).store(&[ticket.constant(1)], Some(ticket.eq(0)));
            let words = [rank, rank.constant(site.0 as i64)].into_iter().chain(words.iter().copied());
            self.write_entry((0, log.failure_words), ticket & (log.failure_room as i64 - 1), words);
        });
    }

    /// Whether an iteration before the one of this rank has failed by now.
    pub(super) fn is_past_failure(&self, rank: Term<'a>) -> Condition<'a> {
        let earliest = self.claim().pointer(Space::Volatile, U64).offset(8 * EARLIEST as i64).load();
        earliest.gt(rank.constant(Bits(u64::MAX)) - rank)
    }

    /// Counts the line that has this `number` in its iteration, and logs it if there is room.
    pub(super) fn log_line(&self, [rank, number]: [Term<'a>; 2], site: Value, values: &[Term<'a>]) {
        let log = self.kernel.log.expect("the kernel has a log");
        rank.le(self.record_word(LAST_RANK).load()).then(|| {
            let claim = self.claim();
            rank.constant(1).fold_into(claim + 8 * PRINTED as i64, Space::Global, Fold::Sum);
            number.lt(MAX_LINES as i64).then(|| {
                let ticket = self.take_ticket(claim, OFFERED);
                ticket.lt(LINE_ROOM as i64).then(|| {
                    let words = [rank, number, rank.constant(site.0 as i64)].into_iter().chain(values.iter().copied());
                    self.write_entry((log.first_line(), log.line_words), ticket, words);
                });
            });
        });
    }
}
