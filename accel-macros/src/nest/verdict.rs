//! Reports what the analysis finds wrong with a nest, in the user's own words.

use accel_compiler::analysis::{Cause, MAX_LEVELS, Race};
use accel_compiler::pipeline::{self, Sketch};
use syn::{LitInt, Result};

use super::Lowered;
use super::lower::refuse;
use super::spans::ends;
use crate::tokens::{line_of, spelling};

pub(super) fn collapsed_levels(clause: &LitInt) -> Result<usize> {
    match clause.base10_parse()? {
        levels @ 1..=MAX_LEVELS => Ok(levels),
        _ => refuse(clause, format!("`collapse` takes a number of loops from 1 to {MAX_LEVELS}")),
    }
}

impl Lowered {
    /// The nest under its likely types, if it can run in parallel.
    pub(super) fn checked(&self, collapse: Option<&LitInt>) -> Result<Vec<Sketch>> {
        let sketches = pipeline::sketch(&self.source, &self.hints);
        // Without a sketch, rustc reports the types, or else the launch guards decide.
        let Some(Sketch { program, .. }) = sketches.first() else { return Ok(sketches) };
        if let Some(race) = program.race(1) {
            return self.report(&race);
        }
        if let Some(clause) = collapse
            && let depth = program.likely_depth()
            && collapsed_levels(clause)? > depth
        {
            let why = "an inner loop joins if it comes last, nothing before it writes, its bounds do not depend on data, \
                and its iterations are independent";
            return refuse(clause, format!("only {depth} of these loops can run in parallel: {why}"));
        }
        Ok(sketches)
    }

    fn report<T>(&self, race: &Race) -> Result<T> {
        let [write, other] = [race.write, race.other].map(|site| spelling(&self.sites[site]));
        let [line, other_line] = [race.write, race.other].map(|site| line_of(ends(&self.sites[site]).0));
        let (is_one_access, write) = (
            write == other,
            if line == other_line { format!("`{write}`") } else { format!("`{write}` (line {line})") },
        );
        let collision = match race.cause {
            Cause::MixedAtomic => {
                format!("{write} and `{other}` may be one element, and are not the same kind of atomic update")
            }
            _ if is_one_access => format!("two iterations may write the same element of `{other}`"),
            Cause::Writes => format!("one iteration writes {write} where another may write `{other}`"),
            _ => format!("one iteration writes {write} where another may use `{other}`"),
        };
        let remedy = match race.cause {
            Cause::MixedAtomic => "move one of them to a loop of its own",
            Cause::Opaque => {
                "mark an update `#[acc(atomic)]`, or if the indices never repeat, add `unsafe(independent)`"
            }
            Cause::Reads if !is_one_access => "write to a second array, and swap the two or copy it back afterwards",
            _ => {
                "mark an update `#[acc(atomic)]`, give each iteration elements of its own, or make another loop the outermost"
            }
        };
        refuse(&self.sites[race.other], format!("this loop is not parallel: {collision}\nhelp: {remedy}"))
    }
}
