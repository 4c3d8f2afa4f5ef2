//! What a nest says when it prints or fails: its messages, and where each of its checks is.
//!
//! This is kept beside the instructions, so that the values which a failure shows decide no plan and no schedule.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use super::{Datum, Value};

/// The code that formats a message. The macro writes it, around the user's own format string.
#[derive(Clone, Copy, Debug)]
pub enum Wording {
    /// The code for a message in a routine.
    Routine(fn(&[Datum]) -> String),
    /// The number of a message in the nest itself.
    /// Each launch brings that code, as it may name the function's variables.
    Nest(usize),
}

/// A printed line, or the message of an assertion.
#[derive(Clone, Debug)]
pub(crate) struct Message {
    pub(crate) wording: Wording,
    /// The message's arguments, with zeros for their bits.
    pub(crate) blanks: Vec<Datum>,
    /// For an assertion, the values that fill the blanks. A `Print` has those as its operands instead.
    pub(crate) shown: Vec<Value>,
}

/// Where an instruction was written, which may be in a routine.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Position {
    pub(crate) file: Arc<str>,
    pub(crate) line: usize,
    /// The innermost of the [`Reports::variables`] that is in scope at the instruction.
    pub(crate) variable: Option<usize>,
}

/// An integer that a `for` or a closure binds.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct LoopVariable {
    /// The variable's name, which is empty for a loop's own count.
    pub(crate) name: String,
    pub(crate) variation: Variation,
    /// The number of the variable that was bound before this one.
    pub(crate) outer: Option<usize>,
}

/// What a [`LoopVariable`] holds.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Variation {
    Value(Value),
    /// The variable's loop is unrolled, and this is its value in one copy of the body.
    Constant(i128),
    /// The nest does not compute the variable.
    Unused,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Reports {
    /// The position of each instruction that may fail.
    pub(crate) positions: BTreeMap<Value, Position>,
    pub(crate) variables: Vec<LoopVariable>,
    /// The message of each `Print`, and of each `Require` whose message has arguments.
    pub(crate) messages: BTreeMap<Value, Message>,
}

impl Reports {
    /// The values that the message of a failed check shows.
    pub(crate) fn shown_by(&self, site: Value) -> &[Value] {
        self.messages.get(&site).map_or(&[], |message| &message.shown)
    }

    /// The values that the messages of all checks show.
    pub(crate) fn all_shown(&self) -> BTreeSet<Value> {
        self.messages.values().flat_map(|message| &message.shown).copied().collect()
    }

    /// The variables in force at an instruction, the outermost first.
    pub(crate) fn variables_at(&self, position: &Position) -> Vec<&LoopVariable> {
        let numbers = std::iter::successors(position.variable, |number| self.variables[*number].outer);
        let mut variables = Vec::from_iter(numbers.map(|number| &self.variables[number]));
        variables.reverse();
        variables
    }

    /// Gives a new instruction the position of another.
    pub(crate) fn place_like(&mut self, new: Value, like: Value) {
        let position = self.positions.get(&like).cloned();
        self.positions.extend(position.map(|position| (new, position)));
    }

    /// Moves the reports to each instruction's new `number`. `successor` gives what has taken over the uses of a value.
    ///
    /// A message that loses one of its values is dropped, and its check then reports its format string.
    pub(crate) fn renumber(&mut self, number: impl Fn(Value) -> Option<Value>, successor: impl Fn(Value) -> Value) {
        let follow = |value: Value| number(successor(value));
        let positions = std::mem::take(&mut self.positions).into_iter();
        self.positions = positions.filter_map(|(site, position)| Some((number(site)?, position))).collect();
        for variable in &mut self.variables {
            if let Variation::Value(value) = variable.variation {
                variable.variation = follow(value).map_or(Variation::Unused, Variation::Value);
            }
        }
        let moved = |(site, message): (Value, Message)| {
            let shown = message.shown.iter().copied().map(follow).collect::<Option<_>>()?;
            Some((number(site)?, Message { shown, ..message }))
        };
        self.messages = std::mem::take(&mut self.messages).into_iter().filter_map(moved).collect();
    }

    /// The part of the reports that a kernel's code depends on.
    /// The macro cannot foresee the rest, so equality and hashing ignore it.
    fn essence(&self) -> impl Iterator<Item = (&Value, &Vec<Value>)> {
        self.messages.iter().map(|(site, message)| (site, &message.shown))
    }
}

impl PartialEq for Reports {
    fn eq(&self, other: &Reports) -> bool {
        self.essence().eq(other.essence())
    }
}

impl Hash for Reports {
    fn hash<H: Hasher>(&self, hasher: &mut H) {
        self.essence().for_each(|part| part.hash(hasher));
    }
}
