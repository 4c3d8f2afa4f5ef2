//! Lowers the macros that panic or print, `matches!`, `vec!`, and ndarray's `s!` and `azip!`.

use accel_compiler::ir::Type;
use accel_compiler::source::{Expr as Tree, Pattern};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::parse::ParseStream;
use syn::spanned::Spanned;
use syn::{Expr, Macro, Pat, Result, Token, parse_quote};

use super::chain::{Slicing, spell_out_azip};
use super::lower::{Lowerer, refuse};
use super::messages::Worded;
use super::printing::{Printer, arguments_of};
use super::quoting::as_written;
use crate::tokens::{first_span, spelling};

/// A macro's path without any leading `std::`, `core::` or `ndarray::`.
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
        let (tree, copy) = match Printer::named(&name) {
            Some(printer) => self.printing(printer, &call)?,
            None => self.assertion(&name, &call)?,
        };
        *expr = Expr::Verbatim(copy);
        Ok(tree)
    }

    /// Lowers `assert!`, `panic!` or one of their like, and gives its copy.
    fn assertion(&mut self, name: &str, call: &Macro) -> Result<(Tree, TokenStream)> {
        let (arguments, span) = (arguments_of(call.tokens.clone()).unwrap_or_default(), first_span(call));
        let (mut condition, rest, heading): (Expr, _, String) =
            match (name.trim_start_matches("debug_"), &arguments[..]) {
                (_, rest) if let Some(heading) = heading_of_panic(name) => {
                    (parse_quote!(false), rest, heading.to_owned())
                }
                ("assert", [condition, rest @ ..]) => {
                    (condition.clone(), rest, format!("assertion failed: {}", as_written(condition)))
                }
                (kind @ ("assert_eq" | "assert_ne"), [left, right, rest @ ..]) => {
                    let operator = if kind == "assert_eq" { quote!(==) } else { quote!(!=) };
                    // Without parentheses, an error in an operand has the span that it has in the original.
                    let ([left, right], op) = ([left, right].map(|it| Box::new(it.clone())), parse_quote!(#operator));
                    let comparison = Expr::Binary(syn::ExprBinary { attrs: Vec::new(), left, op, right });
                    (comparison, rest, format!("assertion `left {operator} right` failed"))
                }
                _ => {
                    let message =
                        "a nest cannot see into this macro: write it out, or as a function with `#[offload(routine)]`";
                    return refuse(call, message);
                }
            };
        let samples = (rest.len()..arguments.len()).map(|_| true);
        self.names.prove_macro(&call.path, quote!(#(#samples),*));

        let (is_comparison, mut tested) = (arguments.len() - rest.len() == 2, self.expr(&mut condition)?);
        let own = (!rest.is_empty()).then(|| self.message_of_panic(rest)).transpose()?;
        let mut message = match (&own, name.trim_start_matches("debug_")) {
            (None, _) => Worded::plain(heading),
            (Some(own), "panic" | "assert") => own.clone(),
            (Some(own), _) => own.clone().after(&format!("{heading}: ")),
        };
        let mut statements = Vec::new();
        if let (Tree::Op(_, operands) | Tree::Operator(_, operands, _), true) = (&mut tested, is_comparison) {
            // The message shows the very values that were compared.
            for (operand, side) in operands.iter_mut().zip(["\n  left: ", "\n right: "]) {
                let local = self.temporary();
                let value = std::mem::replace(operand, Tree::Local(local));
                statements.push(Tree::Let(Pattern::Bind(local, Pattern::Any.into()), Some(value.into())));
                message.show(side, Tree::Local(local));
            }
        }
        let site = self.site(call, || message.as_text.clone());
        statements.push(match self.register(&message) {
            Some(message) => Tree::AssertWith(tested.into(), site, message),
            None => Tree::Assert(tested.into(), site),
        });
        let mut tree = if is_comparison { Tree::Block(statements) } else { statements.remove(0) };
        if name.starts_with("debug_") {
            let enabled = self.hoisted(&mut parse_quote!(::core::cfg!(debug_assertions)), true, Some(Type::Bool));
            tree = Tree::branch(enabled, tree, Tree::UNIT);
        }

        // With braces, a statement needs no `;`, which the original may lack.
        let (word, text) = (syn::Ident::new(name, span), &message.in_copy);
        let copy = match &condition {
            _ if heading_of_panic(name).is_some() => quote_spanned!(span=> ::core::panic! { "{}", #text }),
            Expr::Binary(syn::ExprBinary { left, right, .. }) if is_comparison => {
                let own = own.iter().map(|own| &own.in_copy);
                quote_spanned!(span=> ::core::#word! { #left, #right #(, "{}", #own)* })
            }
            _ if name.starts_with("debug_") => quote_spanned!(span=> ::core::debug_assert! { #condition, "{}", #text }),
            _ => quote_spanned!(span=> ::core::assert! { #condition, "{}", #text }),
        };
        Ok((tree, copy))
    }
}

/// The message that a macro which always panics has of its own.
pub(super) fn heading_of_panic(name: &str) -> Option<&'static str> {
    match name {
        "panic" => Some("explicit panic"),
        "unreachable" => Some("internal error: entered unreachable code"),
        "unimplemented" => Some("not implemented"),
        "todo" => Some("not yet implemented"),
        _ => None,
    }
}
