//! Tells the user what a launch has printed, and panics where the serial loop would have.

use accel_compiler::ir::{Datum, Wording};
use accel_compiler::pipeline::Prepared;
use accel_compiler::schedule::{Cause, Failure, Iteration, MAX_LINES, Text, Whereabouts};

use super::{Launch, out_of_range};
use crate::gpu::{Answer, Report};
use crate::host::{Caught, HostBody, InOrder, Transcript};

/// Formats one of a nest's messages, given its number and the values that a device has logged for it.
pub(crate) type Wordings<'a> = &'a dyn Fn(usize, &[Datum]) -> String;

impl Launch<'_, '_> {
    /// Gives the totals of a launch on a device, once its lines are printed.
    #[inline]
    #[track_caller]
    pub(super) fn tell(&self, Answer { totals, report }: Answer) -> Vec<u64> {
        if let Some(report) = report {
            self.tell_report(*report);
        }
        totals
    }

    #[cold]
    #[track_caller]
    fn tell_report(&self, Report { lines, dropped, failure }: Report) {
        self.print(&Transcript::new(
            lines.iter().map(|line| (line.is_error, self.word(&line.text))).collect(),
            dropped,
        ));
        if let Some(failure) = failure {
            panic!("{}", self.describe(&failure));
        }
    }

    /// Has `run` share out the body among the host's threads, and then prints and panics in the serial order.
    #[inline]
    #[track_caller]
    pub(super) fn in_order(
        &self,
        prepared: &Prepared,
        body: &dyn HostBody,
        run: impl FnOnce(&dyn HostBody) -> Vec<u64>,
    ) -> Vec<u64> {
        let nest = &prepared.program.nest;
        // A debug build also checks for overflow.
        let may_panic = prepared.may_fail_on_host() || cfg!(debug_assertions);
        if !may_panic && !nest.prints() {
            return run(body);
        }
        let body = InOrder::new(body, prepared.host_iterations, nest.prints());
        let (partials, (transcript, panic)) = (run(&body), body.finish());
        self.print(&transcript);
        match panic {
            Some(panic) => self.raise(panic),
            None => partials,
        }
    }

    /// Runs the launch on the host to compare it with the device, which has printed its lines already.
    pub(super) fn quietly(&self, prepared: &Prepared, body: &dyn HostBody) -> Vec<u64> {
        let body = InOrder::new(body, prepared.host_iterations, prepared.program.nest.prints());
        match (self.on_host(prepared, &body), body.finish()) {
            (_, (_, Some(panic))) => self.raise(panic),
            (partials, _) => prepared.program.nest.totals(&partials),
        }
    }

    #[track_caller]
    fn raise(&self, panic: Caught) -> ! {
        if let Some(origin) = panic.origin() {
            eprintln!("accel: an iteration of the nest at {} panicked at {origin}", self.nest.name.location);
        }
        panic.raise()
    }

    fn print(&self, transcript: &Transcript) {
        transcript.print();
        if let dropped @ 1.. = transcript.dropped {
            let location = self.nest.name.location;
            eprintln!(
                "accel: the nest at {location} dropped {dropped} lines, as one launch prints at most {MAX_LINES}"
            );
        }
    }

    fn word(&self, Text { wording, arguments }: &Text) -> String {
        match *wording {
            Wording::Routine(word) => word(arguments),
            Wording::Nest(number) => {
                self.wordings.expect("a launch brings the wordings of its nest")(number, arguments)
            }
        }
    }

    /// Words the panic for a check that failed on the device.
    fn describe(&self, Failure { cause, whereabouts }: &Failure) -> String {
        let location = self.nest.name.location;
        let (what, names_nest) = match cause {
            Cause::Index(array, index) => (self.arrays()[array.0].out_of_range(location, index), true),
            Cause::Bound(name, index, length) => (out_of_range(location, name, &[index], &[*length as usize]), true),
            Cause::Plain(text) => (text.clone(), false),
            Cause::Formatted(text) => (self.word(text), false),
        };
        let mut context = Vec::new();
        if let Some(Whereabouts { file, line, iteration }) = whereabouts {
            context.push(format!("at {file}:{line}"));
            context.extend((!iteration.is_empty()).then(|| format!("with {}", list(iteration))));
        }
        context.extend((!names_nest).then(|| format!("in the nest at {location}")));
        if context.is_empty() { what } else { format!("{what}\n  {}", context.join(", ")) }
    }
}

/// Names an iteration, as in `i = 3, j = 4`. Loops with no variable for their positions give `item 3` or `item [3, 4]`.
fn list(iteration: &[Iteration]) -> String {
    let tell = |run: &[Iteration]| match run {
        [Iteration { name: Some(name), value }] => format!("{name} = {value}"),
        [only] => format!("item {}", only.value),
        _ => format!("item {:?}", Vec::from_iter(run.iter().map(|it| it.value))),
    };
    Vec::from_iter(iteration.chunk_by(|a, b| a.name.is_none() && b.name.is_none()).map(tell)).join(", ")
}
