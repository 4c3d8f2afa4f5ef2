//! Reads what a kernel has left of a failed check, and tells it in the user's names and lines.

use super::{Claim, Text};
use crate::analysis::Program;
use crate::ir::{ArrayId, Inst, LoopVariable, Nest, Position, Value, Variation, evaluator};

/// A check that has failed on a device.
pub struct Failure {
    /// What went wrong.
    pub cause: Cause,
    /// Where and when the check failed. Absent for a check that the user has not written.
    pub whereabouts: Option<Whereabouts>,
}

/// What a check has found.
pub enum Cause {
    /// An index into one of the launch's arrays is out of range. The words start with the index on each axis.
    Index(ArrayId, Vec<u64>),
    /// An index into a view or a local array is out of range. It holds the name, the index and the length.
    Bound(String, u64, u64),
    /// A panic whose message has no arguments, or none that a device can show.
    Plain(String),
    /// A panic whose message has arguments, with their values.
    Formatted(Text),
}

/// Where a check is, and when it failed.
pub struct Whereabouts {
    /// The source file of the nest, or of the routine that the check is in.
    pub file: String,
    /// The line of the check in `file`.
    pub line: usize,
    /// How far each loop around the check had come, the outermost first.
    pub iteration: Vec<Iteration>,
}

/// How far a loop had come.
pub struct Iteration {
    /// The name of one of the loop's variables. `None` if no variable tells how far the loop had come.
    pub name: Option<String>,
    /// The value of the variable, or if there is no name, the number of the loop's item.
    pub value: i128,
}

impl Failure {
    /// The failure as far as a claim tells it, which is without the iteration and the arguments of a message.
    pub fn claimed(nest: &Nest, Claim { site, details }: &Claim) -> Failure {
        let position = nest.notes.reports.positions.get(site);
        Failure { cause: cause(nest, *site, details), whereabouts: position.map(|it| Whereabouts::new(it, Vec::new())) }
    }

    /// Reads a failure from a log. `words` has the variables of the loops around `site`, and then the check's details
    /// or the arguments of its message.
    pub(super) fn logged(program: &Program, site: Value, words: &[u64], scalars: &[u64]) -> Failure {
        let (nest, loops) = (&program.nest, &program.summary.context(site).loops);
        let (reports, (indices, rest)) = (&nest.notes.reports, words.split_at(loops.len()));
        let whereabouts = reports.positions.get(&site).map(|position| {
            let integers = integers(nest, |index| Some(indices[loops.iter().position(|it| *it == index)?]), scalars);
            Whereabouts::new(position, iteration(program, &reports.variables_at(position), &integers))
        });
        let formatted = reports.messages.get(&site).map(|message| Cause::Formatted(Text::new(message, rest)));
        Failure { cause: formatted.unwrap_or_else(|| cause(nest, site, rest)), whereabouts }
    }
}

impl Whereabouts {
    fn new(position: &Position, iteration: Vec<Iteration>) -> Whereabouts {
        Whereabouts { file: position.file.to_string(), line: position.line, iteration }
    }
}

fn cause(nest: &Nest, site: Value, details: &[u64]) -> Cause {
    match nest.inst(site) {
        Inst::Load(array, _) | Inst::Store(array, ..) => Cause::Index(*array, details.to_vec()),
        Inst::Require(_, reported) if reported.is_empty() => Cause::Plain(nest.origins[&site].name.clone()),
        Inst::Require(..) => Cause::Bound(nest.origins[&site].name.clone(), details[0], details[1]),
        _ if details[0] == 0 => Cause::Plain("attempt to divide by zero".to_owned()),
        _ => Cause::Plain("attempt to divide with overflow".to_owned()),
    }
}

/// The integer that each value of the nest holds, where that follows from the loops' variables and the scalars.
fn integers(nest: &Nest, index: impl Fn(Value) -> Option<u64>, scalars: &[u64]) -> Vec<Option<i128>> {
    let mut integers: Vec<Option<i128>> = Vec::new();
    for (value, inst) in nest.values() {
        let of = |operand: &Value| integers[operand.0];
        let integer = || match inst {
            _ if nest.ty(value).is_float() => None,
            Inst::Index => index(value).map(i128::from),
            Inst::Constant(bits) => Some((*bits).into()),
            Inst::Scalar(scalar) => Some(scalars[scalar.0].into()),
            Inst::Cast(from) => of(from),
            Inst::Select([condition, then, otherwise]) => of(if of(condition)? != 0 { then } else { otherwise }),
            Inst::Op(op, operands) => {
                evaluator(*op)?(nest.ty(operands[0]), of(&operands[0])?, operands.get(1).map_or(Some(0), of)?)
            }
            _ => None,
        };
        integers.push(integer().map(|integer| nest.ty(value).wrap(integer)));
    }
    integers
}

/// The loop variables whose values are known, and the count of each loop on which no such variable depends.
fn iteration(program: &Program, variables: &[&LoopVariable], integers: &[Option<i128>]) -> Vec<Iteration> {
    let is_told = |index: Value| {
        variables.iter().any(|variable| match variable.variation {
            Variation::Value(value) if !variable.name.is_empty() && integers[value.0].is_some() => {
                program.causes[value.0].loops.contains(&index)
            }
            _ => false,
        })
    };
    let tell = |LoopVariable { name, variation, .. }: &LoopVariable| {
        let value = match *variation {
            Variation::Value(index) if name.is_empty() && (is_told(index) || is_serial_block(program, index)) => None,
            Variation::Value(value) => integers[value.0],
            Variation::Constant(constant) => Some(constant),
            Variation::Unused => None,
        };
        Some(Iteration { name: (!name.is_empty()).then(|| name.clone()), value: value? })
    };
    variables.iter().copied().filter_map(tell).collect()
}

fn is_serial_block(program: &Program, index: Value) -> bool {
    program.nest.serial && index == program.nest.root().index
}
