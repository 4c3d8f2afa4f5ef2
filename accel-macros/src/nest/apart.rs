//! Decides which parts of a call the typed copy keeps apart from the types that are expected of them.
//!
//! rustc passes an expected type on through a probe, and would report a mismatch as one in the probe's argument. Where
//! it stops before the probe, the error is equal to the original's, and is shown once. But a closure or a coercion may
//! need that type, so only calls on numbers and their like can do without it.

use accel_compiler::ir::Type;
use accel_compiler::source::Receiver;
use accel_compiler::source::builtin::Family;
use syn::{Expr, ExprCall, ExprMethodCall, UnOp};

use super::callee::Callee;
use super::lower::Lowerer;
use crate::declarations::Declarations;
use crate::place::{peel, plain_name};

/// Which arguments of a call are kept apart, and whether its result is. By default nothing is.
#[derive(Clone, Copy, Default)]
pub(super) struct Apart {
    /// A bit for each of the first 32 arguments, which is set if that argument is kept apart.
    arguments: u32,
    pub(super) result: bool,
}

/// Whether no expected type can change what an argument means.
/// A place may be a reference that is coerced, and so counts only with `may_be_place`.
fn stands_alone(argument: &Expr, may_be_place: bool) -> bool {
    match peel(argument) {
        Expr::Lit(_) | Expr::Binary(_) | Expr::Cast(_) => true,
        Expr::Unary(unary) => may_be_place || !matches!(unary.op, UnOp::Deref(_)),
        other => may_be_place && matches!(other, Expr::Path(_) | Expr::Field(_) | Expr::Index(_)),
    }
}

impl Lowerer<'_> {
    /// Whether an argument is a variable that is declared as a number, and so is never coerced.
    fn is_number_variable(&self, argument: &Expr) -> bool {
        let Expr::Path(syn::ExprPath { path, qself: None, .. }) = peel(argument) else { return false };
        let Some(name) = path.get_ident().map(plain_name) else { return false };
        match self.names.in_scope.iter().rfind(|local| plain_name(&local.name) == name) {
            Some(local) => self.number_locals.contains(&local.id),
            None => Type::named(self.names.outside.declaration(&name)).is_some(),
        }
    }
}

impl Apart {
    /// The choice for the step of a reduction, whose operands are never coerced.
    pub(super) const OF_FOLD: Apart = Apart { arguments: u32::MAX, result: false };

    /// The choice for a call with these arguments.
    /// `places_stand_alone` is false if the type that is expected of the result could coerce an argument.
    fn of<'e>(lowerer: &Lowerer, arguments: impl Iterator<Item = &'e Expr> + Clone, places_stand_alone: bool) -> Apart {
        let is_free =
            |argument, may_be_place| stands_alone(argument, may_be_place) || lowerer.is_number_variable(argument);
        let result = arguments.clone().all(|argument| is_free(argument, places_stand_alone));
        // A proof repeats the call with no expected type, so it needs each argument as that type has coerced it.
        let bit = |(argument, position)| u32::from(result || is_free(argument, false)) << position;
        Apart { arguments: arguments.zip(0..u32::BITS).map(bit).sum(), result }
    }

    pub(super) fn has_argument(self, position: usize) -> bool {
        position < u32::BITS as usize && self.arguments >> position & 1 == 1
    }

    /// The choice for a method call whose arguments are not yet lowered. `families` have such a method built in.
    pub(super) fn of_method(lowerer: &Lowerer, call: &ExprMethodCall, families: &[(Family, Receiver)]) -> Apart {
        let name = plain_name(&call.method);
        // A method of the user's may be generic, and may be in any file.
        let may_be_marked = || {
            families.is_empty()
                || Declarations::around(call.method.span()).is_none_or(|file| file.marked.contains(&name))
        };
        let takes_any = families.iter().any(|(family, _)| *family == Family::Option) || name == "then_some";
        Apart::of(lowerer, call.args.iter(), !call.args.is_empty() && !takes_any && !may_be_marked())
    }

    /// The choice for a method call where only an array's own method will do.
    pub(super) fn of_array_method(lowerer: &Lowerer, call: &ExprMethodCall) -> Apart {
        Apart { result: false, ..Apart::of(lowerer, call.args.iter(), true) }
    }

    /// The choice for a call by path.
    pub(super) fn of_path(lowerer: &Lowerer, call: &ExprCall, callee: &Callee) -> Apart {
        Apart::of(lowerer, call.args.iter(), callee.spelled_type().is_some())
    }
}
