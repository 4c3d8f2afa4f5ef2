//! Reports what the analysis finds wrong with a nest, in the user's own words.

use accel_compiler::analysis::{Cause, MAX_LEVELS, Race, Remedy, Unproved};
use accel_compiler::ir::Fold;
use accel_compiler::pipeline::{self, Sketch};
use syn::{Error, LitInt, Result};

use super::Lowered;
use super::lower::refuse;
use super::spans::ends;
use crate::mistakes::combined;
use crate::tokens::{line_of, spelling};

pub(super) fn collapsed_levels(clause: &LitInt) -> Result<usize> {
    match clause.base10_parse()? {
        levels @ 1..=MAX_LEVELS => Ok(levels),
        _ => refuse(clause, format!("`collapse` takes a number of loops from 1 to {MAX_LEVELS}")),
    }
}

impl Lowered {
    /// The nest's sketches at its likely types, or else the errors for its races or its `collapse` clause.
    pub(super) fn checked(&self, collapse: Option<&LitInt>) -> Result<Vec<Sketch>> {
        let sketches = if self.is_judged { Vec::new() } else { pipeline::sketch(&self.source, &self.hints) };
        // Without a sketch, rustc reports the types, or else the launch guards decide.
        let Some(Sketch { program, .. }) = sketches.first() else { return Ok(sketches) };
        combined(program.races().iter().map(|race| self.report(race)))?;
        if let Some(clause) = collapse.filter(|_| self.mistakes.is_empty())
            && let depth = program.possible_depth()
            && collapsed_levels(clause)? > depth
        {
            let why = "an inner loop joins if it comes last, nothing before it writes, its bounds do not depend on data, \
                and its iterations are independent";
            return refuse(clause, format!("only {depth} of these loops can run in parallel: {why}"));
        }
        Ok(sketches)
    }

    fn report(&self, race: &Race) -> Error {
        let [write, other] = [race.write, race.other].map(|site| spelling(&self.sites[site]));
        let [line, other_line] = [race.write, race.other].map(|site| line_of(ends(&self.sites[site]).0));
        let (is_one_access, write) = (
            write == other,
            if line == other_line { format!("`{write}`") } else { format!("`{write}` (line {line})") },
        );
        let verb = if race.cause == Cause::Writes { "write" } else { "use" };
        let problem = match (race.unproved, race.cause) {
            (None, Cause::MixedAtomic) => format!(
                "this loop is not parallel: {write} and `{other}` may be one element, and are not the same kind of \
                atomic update"
            ),
            (None, _) if is_one_access => {
                format!("this loop is not parallel: two iterations may write the same element of `{other}`")
            }
            (None, _) => {
                format!("this loop is not parallel: one iteration writes {write} where another may {verb} `{other}`")
            }
            (Some(why), Cause::Reads | Cause::Writes) if is_one_access => {
                format!("cannot prove that the iterations write different elements of `{other}`: {}", reason(why))
            }
            (Some(why), _) => {
                format!(
                    "cannot prove that no iteration writes {write} where another may {verb} `{other}`: {}",
                    reason(why)
                )
            }
        };
        let mut help: String = race.remedies.iter().map(|remedy| format!("\nhelp: {}", advice(*remedy))).collect();
        if help.is_empty() {
            help.push_str("\nhelp: give each iteration elements of its own, or let the loop run in order");
        }
        Error::new_spanned(&self.sites[race.other], problem + &help)
    }
}

fn reason(why: Unproved) -> &'static str {
    match why {
        Unproved::Data => "an index depends on the contents of an array",
        Unproved::Variable => "an index depends on a variable that an inner loop changes",
        Unproved::Condition => "that depends on which way a condition on data goes",
        Unproved::Arithmetic => "the analysis cannot follow the arithmetic of the indices and their conditions",
    }
}

fn advice(remedy: Remedy) -> String {
    match remedy {
        Remedy::Atomic(fold) => {
            let update = match fold {
                Fold::Sum => "x[k] += v",
                Fold::Product => "x[k] *= v",
                Fold::Min => "x[k] = x[k].min(v)",
                Fold::Max => "x[k] = x[k].max(v)",
                Fold::And => "x[k] &= v",
                Fold::Or => "x[k] |= v",
                Fold::Xor => "x[k] ^= v",
            };
            format!("make each update atomic, as in `#[acc(atomic)] {{ {update}; }}`")
        }
        Remedy::Interchange(line) => format!("make the loop in line {line} the outermost"),
        Remedy::SecondArray => {
            "if every iteration is to read the values from before the loop, write to a second array".to_owned()
        }
        Remedy::SeparateLoops => "give the atomic update a loop of its own".to_owned(),
        Remedy::Vouch => {
            "if no iteration ever uses an element that another writes, add `unsafe(independent)`".to_owned()
        }
    }
}
