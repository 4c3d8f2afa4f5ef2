//! Makes a method index the fields of `self` without a reference to their other elements.
//!
//! The host path calls the method from several threads, each on its own copy of the struct's header.

use accel_compiler::source::builtin;
use quote::ToTokens;
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, Signature, Token, UnOp};

use super::signature::borrow_of;
use crate::nest::{borrows_mutably, directly, is_own_field, operator};
use crate::place::peel_mut;

/// Whether `self` is borrowed mutably.
/// `None` unless the method is one to rewrite: it borrows `self`, and is not `const`.
fn receiver_of(signature: &Signature) -> Option<bool> {
    borrow_of(signature.receiver().filter(|_| signature.constness.is_none())?).ok()?
}

pub(super) fn applies_to(signature: &Signature) -> bool {
    receiver_of(signature).is_some()
}

pub(super) fn rewrite(signature: &Signature, body: &mut Block) {
    if let Some(is_mutable) = receiver_of(signature) {
        Direct { is_mutable }.visit_block_mut(body);
    }
}

struct Direct {
    is_mutable: bool,
}

impl Direct {
    /// Rewrites the indices in a place. `is_written` is `None` where only rustc knows.
    fn place(&mut self, place: &mut Expr, is_written: Option<bool>) {
        match peel_mut(place) {
            Expr::Field(syn::ExprField { base: inner, .. })
            | Expr::Unary(syn::ExprUnary { expr: inner, op: UnOp::Deref(_), .. }) => self.place(inner, is_written),
            Expr::Tuple(syn::ExprTuple { elems, .. }) | Expr::Array(syn::ExprArray { elems, .. })
                if is_written == Some(true) =>
            {
                elems.iter_mut().for_each(|part| self.place(part, is_written))
            }
            Expr::Index(access) => {
                self.visit_expr_mut(&mut access.index);
                match is_written.filter(|_| is_own_field(&access.expr)) {
                    Some(is_written) => *place = directly(access, is_written),
                    None => self.place(&mut access.expr, is_written),
                }
            }
            other => self.visit_expr_mut(other),
        }
    }
}

impl VisitMut for Direct {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Index(_) => self.place(expr, Some(false)),
            Expr::Reference(borrow) => self.place(&mut borrow.expr, Some(borrow.mutability.is_some())),
            Expr::Binary(binary) if !matches!(operator(&binary.op), Some((_, true))) => {
                visit_mut::visit_expr_mut(self, expr)
            }
            Expr::Assign(syn::ExprAssign { left, right, .. }) | Expr::Binary(syn::ExprBinary { left, right, .. }) => {
                self.place(left, Some(true));
                self.visit_expr_mut(right);
            }
            Expr::MethodCall(call) => {
                let mutates = builtin::mutates(&call.method.to_string(), call.args.len());
                self.place(&mut call.receiver, if self.is_mutable { mutates.then_some(true) } else { Some(false) });
                call.args.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
            }
            Expr::Let(test) => self.place(&mut test.expr, Some(borrows_mutably(&test.pat))),
            Expr::Match(choice) => {
                self.place(&mut choice.expr, Some(choice.arms.iter().any(|arm| borrows_mutably(&arm.pat))));
                choice.arms.iter_mut().for_each(|arm| self.visit_arm_mut(arm));
            }
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }

    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        if let Some(init) = &mut local.init {
            self.place(&mut init.expr, Some(borrows_mutably(&local.pat)));
            init.diverge.iter_mut().for_each(|(_, otherwise)| self.visit_expr_mut(otherwise));
        }
    }

    /// Rewrites the arguments of a printed line, which are in a `format_args!` by now.
    fn visit_macro_mut(&mut self, call: &mut syn::Macro) {
        if call.path.leading_colon.is_some()
            && call.path.segments.last().is_some_and(|last| last.ident == "format_args")
            && let Ok(mut arguments) = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated)
        {
            arguments.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
            call.tokens = arguments.into_token_stream();
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}
