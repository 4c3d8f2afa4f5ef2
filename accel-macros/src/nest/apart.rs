//! Decides which parts of a call the typed copy keeps apart from the types that are expected of them.
//!
//! rustc passes an expected type on through a probe, and would report a mismatch as one in the probe's argument. Where
//! it stops before the probe, the error is equal to the original's, and is shown once. But a generic function may need
//! that type, for a closure or for a coercion.

use accel_compiler::ir::Type;
use accel_compiler::source::builtin::{Family, families};
use syn::{Expr, ExprCall, ExprMethodCall, UnOp};

use super::callee::Callee;
use super::lower::Lowerer;
use crate::declarations::Declarations;
use crate::place::{Place, peel, plain_name};

/// Which arguments of a call are kept apart, and whether its result is. By default nothing is.
#[derive(Clone, Copy, Default)]
pub(super) struct Apart {
    /// A bit for each of the first 32 arguments, which is set if that argument is kept apart.
    arguments: u32,
    pub(super) result: bool,
}

/// What the type that is expected of a call's result can do to its arguments.
#[derive(Clone, Copy, PartialEq)]
enum Influence {
    /// It does nothing, as there are none, or no type parameter is left for it to settle.
    Nothing,
    /// It may give a closure its signature.
    Closures,
    /// It may also coerce a reference, as in `let all: Option<&[f64]> = Some(&vector)`.
    Coercions,
}

impl Influence {
    fn of_method(call: &ExprMethodCall) -> Influence {
        if call.args.is_empty() {
            return Influence::Nothing;
        }
        let name = plain_name(&call.method);
        let families = families(&name, call.args.len());
        let returns_an_argument =
            families.iter().any(|(family, _)| *family == Family::Option) || name == "then_some" || name == "fold";
        // A method of the user's may be generic, and may be in any file.
        let Some(file) = Declarations::around(call.method.span()) else { return Influence::Coercions };
        let (is_marked, is_built_in) = (file.marks(&name), !families.is_empty());
        if returns_an_argument || is_marked && file.is_generic(&name) || !is_marked && !is_built_in {
            Influence::Coercions
        } else if is_built_in {
            Influence::Closures
        } else {
            Influence::Nothing
        }
    }

    fn of_path(callee: &Callee) -> Influence {
        match callee.spelled_type() {
            Some(_) => Influence::Closures,
            None if callee.is_concrete() => Influence::Nothing,
            None => Influence::Coercions,
        }
    }
}

impl Lowerer<'_> {
    /// Whether an argument is a variable that is declared as a number.
    fn is_number_variable(&self, argument: &Expr) -> bool {
        let Expr::Path(syn::ExprPath { path, qself: None, .. }) = peel(argument) else { return false };
        let Some(name) = path.get_ident().map(plain_name) else { return false };
        match self.names.own(&name) {
            Some(local) => self.number_locals.contains(&local.id),
            None => Type::named(self.names.outside.declaration(&name)).is_some(),
        }
    }

    /// Whether `expr` is an element of an array from outside, or a part of one. Those hold no references.
    fn is_in_element(&self, expr: &Expr) -> bool {
        let is_outer = |name: String| self.names.outside.is_local(&name) && self.names.own(&name).is_none();
        match peel(expr) {
            Expr::Field(field) => self.is_in_element(&field.base),
            Expr::Index(access) => Place::new(&access.expr).and_then(|it| it.root_name()).is_some_and(is_outer),
            _ => false,
        }
    }

    /// Whether an argument is plainly no reference, and so has its type whatever is expected and is never coerced.
    fn is_no_reference(&self, argument: &Expr) -> bool {
        match peel(argument) {
            Expr::Lit(_) | Expr::Binary(_) | Expr::Cast(_) => true,
            Expr::Unary(unary) => !matches!(unary.op, UnOp::Deref(_)),
            _ => self.is_number_variable(argument) || self.is_in_element(argument),
        }
    }

    /// Whether an argument has its type whatever is expected of it, though it may then be coerced.
    fn needs_no_expected_type(&self, argument: &Expr) -> bool {
        let (arguments, influence) = match peel(argument) {
            Expr::Path(_) | Expr::Field(_) | Expr::Index(_) | Expr::Unary(_) => return true,
            Expr::Reference(borrow) => return self.needs_no_expected_type(&borrow.expr),
            Expr::MethodCall(call) => (&call.args, Influence::of_method(call)),
            Expr::Call(call) if let Some(callee) = Callee::of(&call.func) => (&call.args, Influence::of_path(&callee)),
            _ => return self.is_no_reference(argument),
        };
        influence == Influence::Nothing || arguments.iter().all(|inner| self.is_no_reference(inner))
    }
}

impl Apart {
    /// The choice for the step of a reduction, whose operands are never coerced.
    pub(super) const OF_FOLD: Apart = Apart { arguments: u32::MAX, result: false };

    fn of<'e>(lowerer: &Lowerer, arguments: impl Iterator<Item = &'e Expr> + Clone, influence: Influence) -> Apart {
        let alone = Vec::from_iter(arguments.clone().map(|argument| lowerer.needs_no_expected_type(argument)));
        let result = match influence {
            Influence::Nothing => true,
            Influence::Closures => !alone.contains(&false),
            Influence::Coercions => arguments.clone().all(|argument| lowerer.is_no_reference(argument)),
        };
        // A proof repeats the call with no expected type, so it needs each argument as that type has coerced it.
        let are_apart = arguments.zip(alone).map(|(it, is_alone)| result && is_alone || lowerer.is_no_reference(it));
        Apart { arguments: are_apart.zip(0..u32::BITS).map(|(is_apart, bit)| u32::from(is_apart) << bit).sum(), result }
    }

    pub(super) fn has_argument(self, position: usize) -> bool {
        position < u32::BITS as usize && self.arguments >> position & 1 == 1
    }

    /// The choice for a method call whose arguments are not yet lowered.
    pub(super) fn of_method(lowerer: &Lowerer, call: &ExprMethodCall) -> Apart {
        Apart::of(lowerer, call.args.iter(), Influence::of_method(call))
    }

    /// The choice for a method call where only an array's own method will do.
    pub(super) fn of_array_method(lowerer: &Lowerer, call: &ExprMethodCall) -> Apart {
        Apart { result: false, ..Apart::of(lowerer, call.args.iter(), Influence::Closures) }
    }

    /// The choice for a call by path.
    pub(super) fn of_path(lowerer: &Lowerer, call: &ExprCall, callee: &Callee) -> Apart {
        Apart::of(lowerer, call.args.iter(), Influence::of_path(callee))
    }
}
