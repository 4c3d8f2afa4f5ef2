//! Chooses which arguments of a statement are lent.
//!
//! The statement's other uses are reported before it, and a loan would undo those reports.
//! So an array is lent only where its other uses do not matter.

use proc_macro2::TokenStream;
use quote::quote;
use syn::Expr;

use super::arguments::{Argument, Borrow, operand_of};
use crate::place::Place;
use crate::region::uses::{Form, Use, UseKind};
use crate::region::walk::Walker;

/// An argument that may be lent.
pub(super) struct Candidate {
    pub(super) argument: Argument,
    /// The number of the call in the statement, and the number of the argument in that call.
    pub(super) site: (usize, usize),
    /// The argument's array, and the arrays of which that is an alias.
    family: Vec<Place>,
    /// All uses in the call's later arguments. Of those that are candidates themselves, only the operands count.
    later: Vec<Use>,
    /// Whether a later candidate of the same call overlaps an array in `family`.
    pub(super) is_overlapped: bool,
}

/// A candidate that is lent, if rustc confirms the `conditions`.
pub(super) struct Loan {
    pub(super) candidate: Candidate,
    pub(super) conditions: Vec<TokenStream>,
}

impl Candidate {
    fn touches(&self, used: &Use) -> Option<UseKind> {
        self.family.iter().filter_map(|place| used.effect_on(place)).max()
    }

    /// Whether a loan leaves an earlier report of this use true. A query of the shape must also be proved to be one.
    fn allows(&self, used: &Use) -> bool {
        match self.touches(used) {
            None => true,
            Some(UseKind::Shape) => !used.is_obscured && !used.is_shadowed,
            Some(kind) => kind == UseKind::Read && self.argument.borrow == Borrow::Shared,
        }
    }
}

impl Walker {
    /// The candidates among a call's arguments: those that are flagged as eligible, and borrow from a variable.
    pub(super) fn candidates(&self, call: usize, arguments: Vec<(&Expr, bool)>) -> Vec<Candidate> {
        let parse = |(expr, is_eligible): &(&Expr, bool)| {
            let argument = Argument::new(expr).filter(|_| *is_eligible)?;
            let binding = self.bindings.root_of(&argument.array)?;
            let is_array = self.handles.find(&argument.array, binding).is_some_and(|handle| handle.is_array);
            let family = std::iter::successors(binding.alias.as_ref(), |alias| alias.owner.alias.as_ref());
            let family = Vec::from_iter([&argument.array].into_iter().chain(family.map(|it| &it.array)).cloned());
            (self.borrowers.admits(&argument) || is_array).then_some((argument, family))
        };
        let parsed = Vec::from_iter(arguments.iter().map(parse));
        let candidate = |(position, found): (usize, &Option<(Argument, Vec<Place>)>)| {
            let (argument, family) = found.clone()?;
            let (mut later, mut is_overlapped) = (Vec::new(), false);
            for ((expr, _), other) in arguments.iter().zip(&parsed).skip(position + 1) {
                match other {
                    Some((_, theirs)) => {
                        is_overlapped |= theirs.iter().any(|place| family.iter().any(|own| own.overlaps(place)));
                        later.extend(self.operand_uses(&mut (*expr).clone()));
                    }
                    None => later.extend(self.all_uses_in(expr)),
                }
            }
            Some(Candidate { argument, site: (call, position), family, later, is_overlapped })
        };
        parsed.iter().enumerate().filter_map(candidate).collect()
    }

    /// The uses in `expr`, including those in its inner blocks.
    fn all_uses_in(&self, expr: &Expr) -> Vec<Use> {
        self.uses_of_copy(|uses| uses.visit_all_of(expr))
    }

    pub(super) fn operand_uses(&self, argument: &mut Expr) -> Vec<Use> {
        operand_of(argument).map_or(Vec::new(), |operand| self.all_uses_in(operand))
    }

    /// The candidates that no other use rules out. One that is ruled out becomes a host use, and may rule out more.
    pub(super) fn choose(&self, mut candidates: Vec<Candidate>, mut others: Vec<Use>) -> Vec<Loan> {
        let is_barred = |it: &Candidate, others: &[Use]| {
            // In a plain call, later arguments may read an array that is reborrowed.
            // The block of an offer forbids that.
            let may_be_reborrowed = it.argument.borrow == Borrow::AsItIs && !self.is_spelled_shared(&it.argument.array);
            let is_later_harmless =
                |used: &Use| it.touches(used).is_none_or(|kind| kind == UseKind::Shape && !may_be_reborrowed);
            let is_pending_harmless = |used: &Use| it.touches(used) != Some(UseKind::Shape) && it.allows(used);
            !others.iter().chain(&it.later).all(|used| it.allows(used))
                || !it.later.iter().all(is_later_harmless)
                || !self.pending.iter().all(is_pending_harmless)
        };
        while let Some(barred) = candidates.iter().position(|it| is_barred(it, &others)) {
            others.push(candidates.remove(barred).argument.host_use);
        }
        let loan = |candidate: Candidate| {
            let queries =
                others.iter().chain(&candidate.later).filter(|it| candidate.touches(it) == Some(UseKind::Shape));
            let conditions = queries.map(|used| match &used.form {
                Form::Call(array, method) => method.is_own(&array.expr, true),
                _ => quote!(false),
            });
            Loan { conditions: conditions.collect(), candidate }
        };
        candidates.into_iter().map(loan).collect()
    }

    fn is_spelled_shared(&self, array: &Place) -> bool {
        self.bindings.root_of(array).is_some_and(|binding| !array.has_fields() && binding.is_spelled_shared())
    }
}
