//! Decides which parts of a call the typed copy keeps apart from the types that are expected of them.
//!
//! rustc passes an expected type on through a probe, and would report a mismatch as one in the probe's argument. Where
//! it stops before the probe, the error is equal to the original's, and is shown once. But a closure or a coercion may
//! need that type, so only calls on numbers and their like can do without it.

use accel_compiler::source::Receiver;
use accel_compiler::source::builtin::Family;
use syn::punctuated::Punctuated;
use syn::{Expr, ExprCall, ExprMethodCall, Token, UnOp};

use super::callee::Callee;
use crate::declarations::Declarations;
use crate::place::{peel, plain_name};

/// What is kept apart. By default nothing is.
#[derive(Clone, Copy, Default)]
pub(super) struct Apart {
    /// A bit for each of the first arguments.
    arguments: u32,
    pub(super) result: bool,
}

/// Whether no expected type can change what it means. A place may be a reference that is coerced.
fn stands_alone(argument: &Expr, may_be_place: bool) -> bool {
    match peel(argument) {
        Expr::Lit(_) | Expr::Binary(_) | Expr::Cast(_) => true,
        Expr::Unary(unary) => may_be_place || !matches!(unary.op, UnOp::Deref(_)),
        other => may_be_place && matches!(other, Expr::Path(_) | Expr::Field(_) | Expr::Index(_)),
    }
}

impl Apart {
    /// For the step of a reduction, whose operands are never coerced.
    pub(super) const OF_FOLD: Apart = Apart { arguments: u32::MAX, result: false };

    /// `places_stand_alone` unless the type that is expected of the result could coerce an argument.
    fn of(arguments: &Punctuated<Expr, Token![,]>, places_stand_alone: bool) -> Apart {
        let result = arguments.iter().all(|argument| stands_alone(argument, places_stand_alone));
        // A proof repeats the call with no expected type, so it needs each argument as that type has coerced it.
        let bit = |(argument, position)| u32::from(result || stands_alone(argument, false)) << position;
        Apart { arguments: arguments.iter().zip(0..u32::BITS).map(bit).sum(), result }
    }

    pub(super) fn has_argument(self, position: usize) -> bool {
        position < u32::BITS as usize && self.arguments >> position & 1 == 1
    }

    /// For a call whose arguments are not yet lowered. `families` are those that have such a method built in.
    pub(super) fn of_method(call: &ExprMethodCall, families: &[(Family, Receiver)]) -> Apart {
        if call.args.is_empty() {
            return Apart::of(&call.args, false);
        }
        let name = plain_name(&call.method);
        let may_be_generic = Declarations::around(call.method.span())
            .is_none_or(|file| file.marked.contains(&name) && !file.is_concrete(&name));
        let takes_any = families.iter().any(|(family, _)| *family == Family::Option) || name == "then_some";
        Apart::of(&call.args, !may_be_generic && !takes_any)
    }

    /// Likewise where only an array's own method will do.
    pub(super) fn of_array_method(call: &ExprMethodCall) -> Apart {
        Apart { result: false, ..Apart::of(&call.args, true) }
    }

    /// Likewise for a call by path.
    pub(super) fn of_path(call: &ExprCall, callee: &Callee) -> Apart {
        let name = plain_name(&callee.name);
        let is_concrete = || {
            let is_declared_here = |file: &Declarations| {
                callee.prefix().is_some_and(|owner| file.implemented.contains(&plain_name(owner)))
            };
            Declarations::around(callee.name.span()).is_some_and(|it| is_declared_here(&it) && it.is_concrete(&name))
        };
        Apart::of(&call.args, callee.spelled_type().is_some() || is_concrete())
    }
}
