//! Local arrays that a device holds neither in registers nor in scratch.
//!
//! The host can still run such a nest on all cores, and its plan needs every access to the nest's own arrays, but
//! not what the local one holds. So one element's variables stand for all the elements: the analyses assume nothing
//! of what a variable holds.

use super::{Detail, Expander, Outcome, Val, unsupported};
use crate::ir::{Inst, Type, Value};

/// The most scalars of a local array that are tracked. Each is a register, and a computed index selects among all.
pub(super) const MAX_WORDS: usize = 1024;
/// The most scalars of an array that a [coarse](Detail::Coarse) expansion tracks, as in a small table of offsets.
const MAX_COARSE_WORDS: usize = 16;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Untracked {
    /// The one element that stands for all. Its scalars are all [`Val::Var`]s.
    pub(super) element: Box<Val>,
    pub(super) length: usize,
}

impl Expander {
    /// Whether a value of this many scalars is tracked scalar by scalar. If not, the nest is left to the host.
    pub(super) fn tracks(&mut self, words: usize) -> Outcome<bool> {
        if words > MAX_WORDS {
            self.pass_limit(format!(
                "a table in a routine, or a local array that is used whole, can hold {MAX_WORDS} numbers"
            ))?;
        }
        Ok(words <= if self.detail == Detail::Coarse { MAX_COARSE_WORDS } else { MAX_WORDS })
    }

    /// Notes that only the host can run the nest. A sketch stops instead, so that the launch guards decide.
    pub(super) fn pass_limit(&mut self, limit: String) -> Outcome<()> {
        if self.is_sketching() {
            return unsupported(limit);
        }
        self.code.nest.passed_limit.get_or_insert(limit);
        Ok(())
    }

    /// An untracked array whose elements have the form of `example`.
    pub(super) fn untracked(&mut self, example: Val, length: usize) -> Outcome<Val> {
        if !example.has_form_of(&example) {
            return unsupported("it keeps references or slices in a large local array");
        }
        Ok(Val::Untracked(Untracked { element: self.house(example, false).into(), length }))
    }

    /// A value of which the analyses assume nothing.
    pub(super) fn arbitrary(&mut self, ty: Type) -> Value {
        let var = self.code.new_var();
        self.code.effect(Inst::Read(var), ty)
    }
}

impl Val {
    /// Whether both values are numbers in one arrangement, so that each can stand for the other in an untracked array.
    pub(super) fn has_form_of(&self, other: &Val) -> bool {
        match (self, other) {
            (Val::Scalar(_) | Val::Var(..), Val::Scalar(_) | Val::Var(..)) => true,
            (Val::List(_, a), Val::List(_, b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| a.has_form_of(b)),
            (Val::Untracked(a), Val::Untracked(b)) => a.length == b.length && a.element.has_form_of(&b.element),
            _ => false,
        }
    }
}
