//! Lowers the macros that panic, `matches!`, `vec!`, and ndarray's `s!` and `azip!`.

use accel_compiler::ir::Type;
use accel_compiler::source::Expr as Tree;
use quote::{quote, quote_spanned};
use syn::parse::ParseStream;
use syn::punctuated::Punctuated;
use syn::spanned::Spanned;
use syn::{Expr, Macro, Pat, Result, Token, parse_quote};

use super::chain::{Slicing, spell_out_azip};
use super::lower::{Lowerer, refuse};
use crate::tokens::spelling;

/// Its name, if it may be one of std's or ndarray's.
pub(super) fn standard_name(call: &Macro) -> String {
    let path = spelling(&call.path);
    let path = path.trim_start_matches("::");
    ["std::", "core::", "ndarray::"].into_iter().find_map(|prefix| path.strip_prefix(prefix)).unwrap_or(path).to_owned()
}

fn as_match(input: ParseStream) -> Result<Expr> {
    let (value, _, pattern): (Expr, Token![,], _) =
        (input.parse()?, input.parse()?, Pat::parse_multi_with_leading_vert(input)?);
    let guard = input.parse::<Option<Token![if]>>()?.map(|_| input.parse::<Expr>()).transpose()?.into_iter();
    input.parse::<Option<Token![,]>>()?;
    syn::parse2(quote!(match (#value) { #pattern #(if #guard)* => true, _ => false }))
}

impl Lowerer<'_> {
    pub(super) fn macro_call(&mut self, expr: &mut Expr) -> Result<Tree> {
        let Expr::Macro(syn::ExprMacro { mac: call, .. }) = expr.clone() else {
            unreachable!("the caller matched one")
        };
        let name = standard_name(&call);
        if name == "matches"
            && let Ok(choice) = call.parse_body_with(as_match)
        {
            self.names.prove_macro(&call.path, quote!(0, _));
            *expr = choice;
            let tree = self.expr(expr)?;
            *expr = Expr::Verbatim(quote_spanned!(call.span()=> (#expr)));
            return Ok(tree);
        }
        if let (true, tokens) = (name == "vec", &call.tokens) {
            self.names.prove_macro(&call.path, quote!(0));
            let (tree, contents) = match syn::parse2(quote!([#tokens]))? {
                Expr::Repeat(syn::ExprRepeat { mut expr, mut len, .. }) => {
                    (Tree::Allocate(self.boxed(&mut expr)?, self.boxed(&mut len)?), quote!(#expr; #len))
                }
                Expr::Array(syn::ExprArray { mut elems, .. }) => (Tree::Array(self.all(&mut elems)?), quote!(#elems)),
                other => unreachable!("brackets hold an array, and not {}", spelling(&other)),
            };
            *expr = Expr::Verbatim(quote_spanned!(call.span()=> ::std::vec![#contents]));
            return Ok(tree);
        }
        if let Some(mut slicing) = Slicing::of(expr) {
            self.names.prove_macro(&call.path, quote!(..));
            let selections =
                slicing.0.iter_mut().map(|selection| self.all(selection).map(Tree::Tuple)).collect::<Result<_>>()?;
            slicing.put_in(expr);
            return Ok(Tree::Array(selections));
        }
        if let Some(sample) = spell_out_azip(expr)? {
            self.names.prove_macro(&call.path, sample);
            return self.expr(expr);
        }
        let arguments = call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated).unwrap_or_default();
        let arguments: Vec<&Expr> = arguments.iter().collect();
        let (mut condition, rest): (Expr, _) = match (name.as_str(), arguments.as_slice()) {
            ("panic" | "unreachable" | "unimplemented" | "todo", rest) => (parse_quote!(false), rest),
            ("assert" | "debug_assert", [condition, rest @ ..]) => ((*condition).clone(), rest),
            ("assert_eq" | "debug_assert_eq", [left, right, rest @ ..]) => (parse_quote!((#left) == (#right)), rest),
            ("assert_ne" | "debug_assert_ne", [left, right, rest @ ..]) => (parse_quote!((#left) != (#right)), rest),
            ("print" | "println" | "eprint" | "eprintln" | "dbg", _) => {
                return refuse(
                    &call,
                    "a nest cannot print: store the value in an array, and print that after the loop",
                );
            }
            _ => {
                let message =
                    "a nest cannot see into this macro: write it out, or as a function with `#[offload(routine)]`";
                return refuse(&call, message);
            }
        };
        let samples = (rest.len()..arguments.len()).map(|_| true);
        self.names.prove_macro(&call.path, quote!(#(#samples),*));
        // The device has no formatting, so the format string has to do.
        let message = match rest.first() {
            Some(Expr::Lit(syn::ExprLit { lit: syn::Lit::Str(text), .. })) => text.value(),
            _ if name.contains("assert") => format!("assertion failed: {}", spelling(&condition)),
            _ => format!("`{name}!` was reached"),
        };
        let assertion = Tree::Assert(self.boxed(&mut condition)?, self.site(&call, || message.clone()));
        // With braces, a statement needs no `;`, which the original may lack.
        let (tree, copy) = match name.as_str() {
            _ if name.starts_with("debug_") => {
                let enabled = self.hoisted(&mut parse_quote!(::core::cfg!(debug_assertions)), true, Some(Type::Bool));
                (
                    Tree::branch(enabled, assertion, Tree::UNIT),
                    quote!(::core::debug_assert! { #condition, "{}", #message }),
                )
            }
            _ if name.starts_with("assert") => (assertion, quote!(::core::assert! { #condition, "{}", #message })),
            _ => (assertion, quote!(::core::panic! { "{}", #message })),
        };
        *expr = Expr::Verbatim(copy);
        Ok(tree)
    }
}
