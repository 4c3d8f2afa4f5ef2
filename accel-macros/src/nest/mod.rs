//! Turns a nest or a routine into the compiler's source tree, checks it, and emits what launches it.
//!
//! Lowering rewrites its input as it goes, and runs once for each of two copies. The *typed* copy never runs: in it
//! each literal, operator and call passes through a probe, which learns what it means.
//! The *host* copy is the user's code again, with inputs that threads can share.

mod apart;
mod atomics;
mod bare_arrays;
mod callee;
mod calls;
mod captures;
mod chain;
mod closures;
mod columns;
mod constants;
mod consumers;
mod control;
mod conversions;
mod emit;
mod expr;
mod fences;
mod folded_arrays;
mod folds;
mod format;
mod harmless;
mod header;
mod hoisting;
mod indexed;
mod inner_sums;
mod inputs;
mod lower;
mod macros;
mod mentions;
mod messages;
mod methods;
mod names;
mod operands;
mod parts;
mod patterns;
mod places;
mod printing;
mod probes;
mod quoting;
mod recovery;
mod searches;
mod spans;
#[cfg(test)]
mod stage_tests;
mod unmarked;
mod updates;
mod varying;
mod verdict;

use accel_compiler::source::{Hints, Source};
pub(crate) use chain::{is_consumer, is_whole_array_method};
pub(crate) use consumers::COLLECTED;
pub(crate) use emit::{RegionHandle, Site};
pub(crate) use expr::operator;
use inputs::Input;
pub(crate) use inputs::Reach;
pub(crate) use lower::{OwnTrait, RoutineCode};
pub(crate) use mentions::Way;
pub(crate) use names::{Declared, Outside};
pub(crate) use patterns::borrows_mutably;
pub(crate) use places::{directly, is_own_field};
pub(crate) use printing::redirect_printing;
use proc_macro2::TokenStream;
pub(crate) use spans::{ends, relocated};

use self::consumers::Statement;
use crate::place::Place;

/// A source tree, with what ties it to the function around it.
pub(crate) struct Lowered {
    source: Source,
    hints: Hints,
    /// The inputs, indexed like those of the source.
    pub(crate) inputs: Vec<Input>,
    /// The code as it was, and what the host evaluates before and after it.
    pub(crate) statement: Statement,
    /// The `const` items that were inside the code.
    constants: Vec<syn::ItemConst>,
    /// What the host reads to pick the arm of a `match`, or to word a message.
    pub(crate) chosen: Vec<Place>,
    /// The statements that declare what the messages need on the host, and hand that to the launch.
    wordings: mentions::Wordings,
    /// The ways to the places that the messages name, which the function around the nest must ask rustc about.
    pub(crate) ways: Vec<Way>,
    probes: probes::Probes,
    /// For each hole, the expression that fills it.
    holes: Vec<TokenStream>,
    /// The tokens of each site.
    sites: Vec<TokenStream>,
    /// Statements that never run, and compile only if each variable is the one that the source says.
    variables: TokenStream,
    /// The typed copy, followed by the proofs of its calls.
    typed: TokenStream,
    /// The host copy of a parallel loop.
    host: TokenStream,
    /// For `collect`, the host's count of the items.
    count: TokenStream,
    /// The errors that have been found. The code that has them is left out.
    pub(crate) mistakes: Vec<syn::Error>,
    /// Whether `mistakes` include the nest's races, so that it needs no further sketch.
    is_judged: bool,
}
