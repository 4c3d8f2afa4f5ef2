//! Holds back what a chunk of iterations prints, until all that come before it have had their say.

use std::cell::Cell;
use std::fmt::Arguments;

use accel_compiler::schedule::MAX_LINES;

thread_local! {
    /// The transcript of the chunk that this thread is running. It has no destructor, so that a library can unload.
    static CURRENT: Cell<*mut Transcript> = const { Cell::new(std::ptr::null_mut()) };
}

/// The first lines that some iterations print.
#[derive(Default)]
pub(crate) struct Transcript {
    /// The lines that are kept, each with whether it goes to the standard error.
    pub(super) lines: Vec<(bool, String)>,
    /// How many further lines were printed, and not kept.
    pub(crate) dropped: u64,
    /// How many lines of other chunks are known to come before these.
    earlier: u64,
}

impl Transcript {
    pub(crate) fn new(lines: Vec<(bool, String)>, dropped: u64) -> Transcript {
        Transcript { lines, dropped, earlier: 0 }
    }

    /// Runs `work`, which must not unwind, and keeps what it prints. At least `earlier` lines come before its own.
    pub(super) fn of<T>(earlier: u64, work: impl FnOnce() -> T) -> (T, Transcript) {
        let mut transcript = Transcript { earlier, ..Transcript::default() };
        let outer = CURRENT.replace(&raw mut transcript);
        let result = work();
        CURRENT.set(outer);
        (result, transcript)
    }

    /// How many lines were printed, whether they are kept or not.
    pub(super) fn count(&self) -> u64 {
        self.lines.len() as u64 + self.dropped
    }

    /// Drops the lines that are past the limit, given that `earlier` lines come before these.
    pub(super) fn keep_to_limit(&mut self, earlier: u64) {
        let (count, room) = (self.count(), (MAX_LINES as u64).saturating_sub(earlier));
        if self.lines.len() as u64 > room {
            self.lines.truncate(room as usize);
            self.lines.shrink_to_fit();
            self.dropped = count - room;
        }
    }

    /// Prints the lines by std's own macros, so that a test captures them.
    pub(crate) fn print(&self) {
        for run in self.lines.chunk_by(|(one, _), (other, _)| one == other) {
            print(run[0].0, format_args!("{}", String::from_iter(run.iter().map(|(_, text)| text.as_str()))), false);
        }
    }
}

/// What `print!` and its like do in a nest or a routine on the host.
pub fn print(is_error: bool, text: Arguments, ends_line: bool) {
    let (transcript, end) = (CURRENT.get(), if ends_line { "\n" } else { "" });
    // SAFETY: `Transcript::of` outlasts the pointer, and no reference to it lives while the user's `fmt` runs.
    match unsafe { transcript.as_ref() }.map(|it| it.earlier + it.count() < MAX_LINES as u64) {
        None if is_error => eprint!("{text}{end}"),
        None => print!("{text}{end}"),
        Some(true) => {
            let line = format!("{text}{end}");
            // SAFETY: `Transcript::of` outlasts the pointer, and the user's `fmt`, which may print, has returned.
            unsafe { (*transcript).lines.push((is_error, line)) }
        }
        // SAFETY: `Transcript::of` outlasts the pointer, and no reference to the transcript lives.
        Some(false) => unsafe { (*transcript).dropped += 1 },
    }
}
