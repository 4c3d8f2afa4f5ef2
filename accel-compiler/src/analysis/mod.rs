//! What can be proved of a nest: its loops, access maps, ranges and dependences. It knows nothing of any device.

mod access_map;
mod bins;
mod causes;
mod check_inputs;
mod claims;
mod conflicts;
mod counting;
mod exact;
mod formula;
mod independence;
mod inexact;
mod interval;
mod known;
mod levels;
mod linear;
mod pairs;
mod pieces;
mod planned;
mod poly;
mod premises;
mod print;
mod race;
mod ranges;
mod remedies;
mod replay;
mod separation;
mod solver;
mod summary;
mod trials;
mod twins;
mod walks;
mod witness;

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

pub(crate) use access_map::{AccessMap, Bend, Motion, Subscript};
pub(crate) use causes::Causes;
pub use check_inputs::CheckInputs;
pub(crate) use conflicts::{Pairs, only};
pub(crate) use counting::Counting;
pub use counting::Feedback;
use exact::LastingProofs;
pub(crate) use formula::{Formula, NOT_AFFINE, Node, NodeId, needed_by};
pub use inexact::Inexact;
pub(crate) use interval::Interval;
pub(crate) use known::Known;
use levels::{Axis, Levels};
pub(crate) use linear::{Linear, Linears};
pub(crate) use pairs::{Group, first_failing_pair};
pub(crate) use pieces::{Iterations, Piece};
pub(crate) use poly::Poly;
pub use race::{Cause, Race, Unproved};
pub(crate) use ranges::{Affine, Ranges};
pub use remedies::Remedy;
pub(crate) use summary::{Access, Context, Counted, Fact, Summary, facts_of};
pub(crate) use witness::Witness;

use crate::decline::Decline;
use crate::ir::{Inst, Nest, Stmt, Value, walk};

/// The most loops of one nest that run in parallel. Deeper ones run in order inside each thread.
pub const MAX_LEVELS: usize = 4;

/// A nest with its analyses.
#[derive(Debug)]
pub struct Program {
    /// The nest itself.
    pub nest: Nest,
    /// For each value, what makes it differ between iterations.
    pub(crate) causes: Vec<Causes>,
    /// For each value, the first that is computed in the same way.
    pub(crate) twins: Vec<Value>,
    pub(crate) linears: Linears,
    pub(crate) summary: Summary,
    /// For each value, whether a launch works out its range.
    pub(crate) planned: Vec<bool>,
    /// The loops that could run in parallel if their accesses allow it, outermost first.
    pub(crate) levels: Vec<Value>,
    /// The levels whose end is read from an array, each with an axis whose extent suggests its length.
    pub(crate) ragged: BTreeMap<Value, Axis>,
    /// Why each other loop is no level. A loop inside one that is no level has no entry.
    pub(crate) obstacles: BTreeMap<Value, &'static str>,
    /// The body without control flow, where it can be written so.
    pub(crate) formula: Result<Formula, Decline>,
    /// How the increments of the nest's running totals are found, if it reads any.
    pub(crate) counting: Option<Result<Counting, Feedback>>,
    /// The nest as a loop over rows and one over columns, if its outermost loop finds those by division.
    pub(crate) by_rows: Option<Arc<Program>>,
    /// The nest's other forms, once a launch has asked for them.
    pub(crate) forms: OnceLock<[Option<Arc<Program>>; 5]>,
    lasting_proofs: LastingProofs,
}

impl Program {
    /// Analyses a nest.
    pub(crate) fn new(nest: Nest) -> Arc<Program> {
        let causes = Causes::of_all(&nest);
        let twins = twins::find(&nest);
        let linears = Linears::new(&nest);
        let summary = Summary::new(&nest, &linears);
        let planned = planned::find(&nest, &causes, &linears, &summary);
        let Levels { levels, ragged, obstacles } = levels::find(&nest, &causes, &linears);
        let formula = Formula::new(&nest, &causes, &linears, &levels);
        let counting = Counting::new(&nest, &linears, &summary);
        let by_rows = (levels.len() < MAX_LEVELS).then(|| nest.split_into_rows()).flatten().map(Program::new);
        Arc::new(Program {
            nest,
            causes,
            twins,
            linears,
            summary,
            planned,
            levels,
            ragged,
            obstacles,
            formula,
            counting,
            by_rows,
            forms: OnceLock::new(),
            lasting_proofs: LastingProofs::default(),
        })
    }

    /// This program, and each that splits the outermost loop of the one before.
    pub(crate) fn splits(self: &Arc<Program>) -> impl Iterator<Item = &Arc<Program>> {
        std::iter::successors(Some(self), |program| program.by_rows.as_ref())
    }

    /// The linear form of an integer.
    pub(crate) fn form(&self, integer: Value) -> &Linear {
        self.linears.of(integer).expect("every integer has a form")
    }

    /// Whether `atom` is the variable of a loop whose bounds follow from scalars and loop variables alone.
    fn is_plain_loop(&self, atom: Value) -> bool {
        self.summary.loops.contains_key(&atom) && self.causes[atom.0].is_computed()
    }

    /// Whether a loop divides by an integer that is no constant, and the nest has a branch or a choice that the
    /// optimiser may move that division into.
    pub(crate) fn may_divide_under_condition(&self) -> bool {
        let nest = &self.nest;
        let has_variable_divisor = |(value, inst): (Value, &Inst)| {
            let is_in_loop = || !self.summary.context(value).loops.is_empty();
            nest.divides(value) && nest.constant(inst.operands()[1]).is_none() && is_in_loop()
        };
        let mut branches = nest.values().any(|(_, inst)| matches!(inst, Inst::Select(_)));
        walk(&nest.body, &mut |stmt| branches |= matches!(stmt, Stmt::If(..)));
        branches && nest.values().any(has_variable_divisor)
    }

    /// Whether the program has a formula whose maps are all affine, and all lead to cells of one number.
    pub(crate) fn is_affine(&self) -> bool {
        self.formula.as_ref().is_ok_and(|formula| formula.first_irregular(&self.nest).is_none())
    }
}
