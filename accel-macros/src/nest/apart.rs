//! Decides which parts of a call the typed copy keeps apart from the types that are expected of them.
//!
//! rustc passes an expected type on through a probe, and would report a mismatch as one in the probe's argument. Where
//! it stops before the probe, the error is equal to the original's, and is shown once. But a closure or a coercion may
//! need that type, so only calls on numbers and their like can do without it.

use accel_compiler::source::Receiver;
use accel_compiler::source::builtin::Family;
use syn::{Expr, ExprCall, ExprMethodCall, UnOp};

use super::callee::Callee;
use crate::declarations::Declarations;
use crate::place::{peel, plain_name};

/// What is kept apart. By default nothing is.
#[derive(Clone, Copy, Default)]
pub(super) struct Apart {
    pub(super) arguments: bool,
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
    /// For a call whose arguments are not yet lowered. `families` are those that have such a method built in.
    pub(super) fn of_method(call: &ExprMethodCall, families: &[(Family, Receiver)]) -> Apart {
        if call.args.is_empty() {
            return Apart { arguments: false, result: true };
        }
        // The proofs of a marked method, or of an array's, repeat its call, and would each report an argument's own type.
        let is_marked =
            Declarations::around(call.method.span()).is_none_or(|it| it.marked.contains(&plain_name(&call.method)));
        let takes_any = families.iter().any(|(family, _)| *family == Family::Option) || call.method == "then_some";
        let takes_numbers = !is_marked && !takes_any;
        let result = call.args.iter().all(|argument| stands_alone(argument, takes_numbers));
        let is_of_numbers = families.iter().any(|(family, _)| matches!(family, Family::Float | Family::Primitive));
        Apart { arguments: result && !is_marked && is_of_numbers, result }
    }

    /// Likewise for a call by path.
    pub(super) fn of_path(call: &ExprCall, callee: &Callee) -> Apart {
        let result = call.args.iter().all(|argument| stands_alone(argument, callee.spelled_type().is_some()));
        Apart { arguments: false, result }
    }
}
