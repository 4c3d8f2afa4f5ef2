//! Turns a nest or a routine into the compiler's source tree, checks it, and emits what launches it.
//!
//! Lowering rewrites its input as it goes, into a copy that the host path runs, or that rustc only
//! checks. There arrays are raw views, each literal and cast passes through a probe, which learns its
//! type, and each call compiles only if it is the built-in one.

mod bare_arrays;
mod builtin;
mod calls;
mod constants;
mod control;
mod conversions;
mod emit;
mod expr;
mod folds;
mod indexed;
mod inner_sums;
mod inputs;
mod iterators;
mod lower;
mod macros;
mod names;
mod patterns;
mod probes;
mod sequence;
mod sizes;
mod spans;
#[cfg(test)]
mod stage_tests;
mod standard;
mod verdict;

use accel_compiler::source::{Hints, Source};
pub(crate) use emit::{RegionHandle, Site};
pub(crate) use expr::operator;
use inputs::Input;
pub(crate) use names::Outside;
use proc_macro2::TokenStream;
use syn::Expr;

use crate::place::Place;

/// A source tree, with what ties it to the function around it.
pub(crate) struct Lowered {
    source: Source,
    hints: Hints,
    /// Indexed like those of the source.
    pub(crate) inputs: Vec<Input>,
    /// The parts of a parallel loop's header that the host evaluates, in order.
    pub(crate) header: Vec<Expr>,
    /// The `const` items that were inside it.
    constants: Vec<syn::ItemConst>,
    /// The arrays whose sizes the host takes.
    pub(crate) measured: Vec<Place>,
    /// Proofs that the methods of arrays from outside are the standard ones.
    standard: Vec<TokenStream>,
    /// What the host reads to pick the arm of a `match`.
    pub(crate) chosen: Vec<Place>,
    /// For each hole, the method of its probe that fills it.
    holes: Vec<TokenStream>,
    /// The tokens of each site.
    sites: Vec<TokenStream>,
    /// Statements that never run, and compile only if each name means what the source says.
    proofs: TokenStream,
    /// The rewritten code.
    copy: TokenStream,
    /// The code as it was, but for the parts of its header that are evaluated already.
    original: TokenStream,
}
