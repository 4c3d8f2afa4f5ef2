//! Moves a `parallel` directive from a statement to the chain in it, which becomes a block of its own.
//!
//! The block is `{ chain }`, or `{ let name = chain; name }` where a `reduction` clause could name its value.

use quote::{ToTokens, quote, quote_spanned};
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Expr, Ident, Pat, Stmt, parse_quote, parse_quote_spanned};

use crate::directive::{self, Directive};
use crate::nest::{is_consumer, is_whole_array_method, operator};
use crate::place::{Place, peel, peel_mut};
use crate::tokens::first_span;

pub(super) struct Chains;

/// Removes and returns the directives, if they say `parallel`.
fn take_parallel(attributes: &mut Vec<Attribute>) -> Option<Vec<Attribute>> {
    let mut others = attributes.clone();
    Directive::take_with_mistakes(&mut others)?.parallel?;
    Some(std::mem::replace(attributes, others).into_iter().filter(directive::is_directive).collect())
}

/// Whether `expr` ends in the consumer of a chain. Called on a place, any name but `for_each` means an array's method.
fn is_chain(expr: &Expr) -> bool {
    matches!(peel(expr), Expr::MethodCall(call) if is_consumer(call) && (call.method == "for_each" || Place::new(&call.receiver).is_none()))
}

/// The chain that an expression starts with, or that it assigns. An operation on a whole array holds none.
fn chain_in(expr: &mut Expr) -> Option<&mut Expr> {
    if is_chain(expr) {
        return Some(peel_mut(expr));
    }
    match peel_mut(expr) {
        Expr::MethodCall(call) if !is_whole_array_method(call) => chain_in(&mut call.receiver),
        Expr::Binary(syn::ExprBinary { left, op, right, .. }) => match operator(op) {
            Some((_, true)) => is_chain(right).then(|| peel_mut(right)),
            _ => chain_in(left).or_else(|| chain_in(right)),
        },
        Expr::Call(call) => call.args.iter_mut().find_map(chain_in),
        Expr::Assign(syn::ExprAssign { right: inner, .. })
        | Expr::Cast(syn::ExprCast { expr: inner, .. })
        | Expr::Field(syn::ExprField { base: inner, .. })
        | Expr::Try(syn::ExprTry { expr: inner, .. })
        | Expr::Unary(syn::ExprUnary { expr: inner, .. }) => chain_in(inner),
        _ => None,
    }
}

/// Turns `chain.max().copied()` into `chain.copied().max()`, so that the host need not find the item in its array.
fn copy_first(expr: &mut Expr) {
    let Expr::MethodCall(outer) = peel_mut(expr) else { return };
    match peel(&outer.receiver).clone() {
        Expr::MethodCall(syn::ExprMethodCall { receiver, method, .. })
            if is_chain(&outer.receiver)
                && (method == "min" || method == "max")
                && (outer.method == "copied" || outer.method == "cloned") =>
        {
            let copied = &outer.method;
            *expr = parse_quote_spanned!(method.span()=> #receiver.#copied().#method());
        }
        _ => copy_first(&mut outer.receiver),
    }
}

fn direct(expr: &mut Expr, directives: Vec<Attribute>, name: Option<Ident>) {
    let assigned = match &*expr {
        Expr::Assign(syn::ExprAssign { left, .. }) | Expr::Binary(syn::ExprBinary { left, .. }) => {
            Place::new(left).filter(|it| !it.has_fields())
        }
        _ => None,
    };
    let name = name.or_else(|| assigned?.root);
    copy_first(expr);
    let is_whole = is_chain(expr) || chain_in(expr).is_none();
    let nest = if is_whole { expr } else { chain_in(expr).expect("it was found") };
    let inner = match name.filter(|name| is_chain(nest) && name != "self") {
        Some(name) => quote!(let #name = #nest; #name),
        None => nest.to_token_stream(),
    };
    let block = quote_spanned!(first_span(nest)=> { #inner });
    let block: syn::ExprBlock = parse_quote!(#(#directives)* #block);
    *nest = match is_whole {
        true => Expr::Block(block),
        // An attribute can stand on a statement, but not on an operand.
        false => parse_quote!(({ #block })),
    };
}

fn bound_name(pattern: &Pat) -> Option<Ident> {
    match pattern {
        Pat::Type(typed) => bound_name(&typed.pat),
        Pat::Ident(name) => Some(name.ident.clone()),
        _ => None,
    }
}

impl VisitMut for Chains {
    fn visit_stmt_mut(&mut self, stmt: &mut Stmt) {
        match stmt {
            Stmt::Local(syn::Local { attrs, pat, init: Some(init), .. })
                if take_parallel(&mut attrs.clone()).is_some() =>
            {
                direct(&mut init.expr, take_parallel(attrs).unwrap_or_default(), bound_name(pat));
                let value = &init.expr;
                *init.expr = parse_quote!({ #value });
            }
            Stmt::Macro(call) if take_parallel(&mut call.attrs.clone()).is_some() => {
                *stmt = Stmt::Expr(
                    Expr::Macro(syn::ExprMacro { attrs: call.attrs.clone(), mac: call.mac.clone() }),
                    call.semi_token,
                );
                self.visit_stmt_mut(stmt);
            }
            _ => visit_mut::visit_stmt_mut(self, stmt),
        }
    }

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        let is_loop = matches!(expr, Expr::ForLoop(_));
        let Some(attributes) = directive::leading_attributes(expr) else {
            return visit_mut::visit_expr_mut(self, expr);
        };
        // A nest is left as it is.
        if is_loop && take_parallel(&mut attributes.clone()).is_some() {
            return;
        }
        let Some(directives) = take_parallel(attributes) else { return visit_mut::visit_expr_mut(self, expr) };
        let others = std::mem::take(attributes);
        match expr {
            Expr::Block(block) if matches!(block.block.stmts.as_slice(), [_] | [Stmt::Local(_), _]) => {
                let only = &mut block.block.stmts[0];
                *only = parse_stmt(quote!(#(#directives)* #only));
                self.visit_block_mut(&mut block.block);
            }
            _ => direct(expr, directives, None),
        }
        directive::leading_attributes(expr)
            .into_iter()
            .for_each(|attributes| _ = attributes.splice(..0, others.clone()));
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}
}

/// Parses one statement, which may be the last expression of a block.
fn parse_stmt(tokens: proc_macro2::TokenStream) -> Stmt {
    let mut block: syn::Block = parse_quote!({ #tokens });
    block.stmts.remove(0)
}
