//! Finds the uses of a name in a nest, where a format string may capture it, as in `"{x}"` or `"{:x$}"`.
//!
//! The message of a panic is never a reason to refuse a nest. Where a name would have the wrong value there, its
//! argument is *withheld*, and the message shows the source text.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::visit_mut::VisitMut;
use syn::{Expr, Ident, Macro};

use super::format::{Argument, Format};
use super::macros::heading_of_panic;
use super::printing::{Printer, arguments_of};
use crate::place::plain_name;
use crate::tokens::group_at;

/// The macro that marks a withheld argument. Nothing defines it, as lowering leaves such an argument out.
const WITHHELD: &str = "__accel_withheld";

/// The arguments of a macro that prints or panics with a format string.
struct FormatCall {
    /// The arguments that an assertion tests, which come before its message.
    tested: Vec<Expr>,
    format: Format,
    is_panic: bool,
}

impl FormatCall {
    fn new(name: &str, arguments: TokenStream) -> Option<FormatCall> {
        let is_panic = !matches!(Printer::named(name), Some(Printer::Format { .. }));
        let position = match name.trim_start_matches("debug_") {
            "assert" => 1,
            "assert_eq" | "assert_ne" => 2,
            _ if !is_panic || heading_of_panic(name).is_some() => 0,
            _ => return None,
        };
        let mut tested = arguments_of(arguments)?;
        let format = Format::new(tested.get(position..)?, false)?;
        tested.truncate(position);
        Some(FormatCall { tested, format, is_panic })
    }
}

/// The tokens with new arguments for each format macro that `rewrite` gives some for, even inside other macros.
fn rewritten(tokens: TokenStream, rewrite: &dyn Fn(FormatCall) -> Option<TokenStream>) -> TokenStream {
    let mut done = Vec::new();
    for token in tokens {
        let TokenTree::Group(group) = &token else {
            done.push(token);
            continue;
        };
        let call = match &done[..] {
            [.., TokenTree::Ident(name), TokenTree::Punct(mark)] if mark.as_char() == '!' => {
                FormatCall::new(&name.to_string(), group.stream())
            }
            _ => None,
        };
        let contents = call.and_then(rewrite).unwrap_or_else(|| group.stream());
        done.push(group_at(group.span(), group.delimiter(), rewritten(contents, rewrite)));
    }
    done.into_iter().collect()
}

/// How often `name` is a token of the code. What a string captures does not count.
pub(super) fn spellings(code: &dyn ToTokens, name: &Ident) -> usize {
    let count = |token: TokenTree| match token {
        TokenTree::Group(group) => spellings(&group.stream(), name),
        TokenTree::Ident(word) => usize::from(plain_name(&word) == plain_name(name)),
        _ => 0,
    };
    code.to_token_stream().into_iter().map(count).sum()
}

/// How often the code has `name` outside the messages of panics, as a token or captured by a printed line.
pub(super) fn uses(code: &dyn ToTokens, name: &Ident) -> usize {
    let evaluated = |FormatCall { tested, format, is_panic }| {
        let printed = format.arguments.iter().filter(|_| !is_panic).map(|argument| &argument.value);
        Some(quote!(#(#tested,)* #(#printed,)*))
    };
    spellings(&rewritten(code.to_token_stream(), &evaluated), name)
}

/// Withholds each argument of a panic that uses this name.
pub(super) struct Withhold<'a>(pub(super) &'a Ident);

impl VisitMut for Withhold<'_> {
    fn visit_macro_mut(&mut self, call: &mut Macro) {
        let marker = Ident::new(WITHHELD, self.0.span());
        let mark = |Argument { value, .. }: &Argument| {
            (withheld(value).is_none() && uses(value, self.0) > 0).then(|| quote!(#marker!(#value)))
        };
        let marked = rewritten(call.to_token_stream(), &|FormatCall { tested, format, is_panic }| {
            let values = Vec::from_iter(format.arguments.iter().map(mark));
            let message = (is_panic && values.iter().any(Option::is_some)).then(|| format.with(values.into_iter()))?;
            Some(quote!(#(#tested,)* #message))
        });
        // Any other call keeps its own tokens, with the spans of their brackets.
        if spellings(&marked, &marker) > spellings(call, &marker) {
            *call = syn::parse2(marked).expect("only the arguments have changed");
        }
    }
}

/// The tokens of an argument as it was written, if it is withheld.
pub(super) fn withheld(argument: &Expr) -> Option<&TokenStream> {
    match argument {
        Expr::Macro(call) if call.mac.path.is_ident(WITHHELD) => Some(&call.mac.tokens),
        _ => None,
    }
}
