//! Gives generated code the spans of the code that it stands for.
//!
//! An error in it then lands on the user's tokens. Where the original has the same error, rustc shows one.

use proc_macro2::{Span, TokenStream, TokenTree};
use quote::{ToTokens, quote, quote_spanned};
use syn::Expr;

use crate::tokens::probes;

/// The spans of the first token and the last. Stable Rust cannot join them.
pub(crate) fn ends(tokens: &dyn ToTokens) -> (Span, Span) {
    let mut spans = tokens.to_token_stream().into_iter().map(|token| token.span());
    let first = spans.next().unwrap_or_else(Span::call_site);
    (first, spans.last().unwrap_or(first))
}

/// Makes `call` start and end where `original` does. `call` is `::path(..)`, perhaps with methods after it.
pub(super) fn located(call: TokenStream, original: &dyn ToTokens) -> TokenStream {
    let ((first, last), mut tokens) = (ends(original), Vec::from_iter(call));
    for token in &mut tokens {
        // The span of `$crate` is its meaning.
        if !matches!(token, TokenTree::Ident(name) if name == "$crate") {
            token.set_span(first);
        }
        if matches!(token, TokenTree::Group(_)) {
            break;
        }
    }
    tokens.last_mut().into_iter().for_each(|token| token.set_span(last));
    tokens.into_iter().collect()
}

/// `value` as an expression that starts and ends where `original` does, and that no expected type reaches.
pub(super) fn standing_for(value: &dyn ToTokens, original: &dyn ToTokens) -> TokenStream {
    let probes = probes();
    located(quote!(#probes::Slot(#value).0), original)
}

/// The code `&place`, with the `&` located at the place.
pub(super) fn borrowed(place: &dyn ToTokens) -> TokenStream {
    quote_spanned!(ends(place).0=> &#place)
}

/// Replaces `expr` by a call around it.
pub(super) fn wrap(expr: &mut Expr, around: impl FnOnce(&dyn ToTokens) -> TokenStream) {
    *expr = Expr::Verbatim(located(around(expr), expr));
}

/// Gives all of some tokens one span, so that an error in them lands there.
pub(super) fn respanned(tokens: TokenStream, span: Span) -> TokenStream {
    let respan = |mut token: TokenTree| {
        token.set_span(span);
        token
    };
    tokens.into_iter().map(respan).collect()
}

/// Locates all the tokens at `span`, even those inside groups. Each name keeps its hygiene, and so its meaning.
pub(crate) fn relocated(tokens: TokenStream, span: Span) -> TokenStream {
    let relocate = |token: TokenTree| {
        let location = token.span().located_at(span);
        let mut token = match token {
            TokenTree::Group(group) => {
                proc_macro2::Group::new(group.delimiter(), relocated(group.stream(), span)).into()
            }
            other => other,
        };
        token.set_span(location);
        token
    };
    tokens.into_iter().map(relocate).collect()
}
