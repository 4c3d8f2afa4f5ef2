//! The names that generated code uses, and what every stage needs to know of the user's tokens.

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::Ident;

/// The items that generated code uses.
pub(crate) fn runtime() -> TokenStream {
    quote!(::accel_runtime::__private)
}

pub(crate) const HIDDEN: &str = "_accel_";

/// A local that the user's code can neither see nor shadow.
pub(crate) fn hidden(name: impl std::fmt::Display) -> Ident {
    Ident::new(&format!("{HIDDEN}{name}"), Span::mixed_site())
}

pub(crate) fn first_span(tokens: &(impl ToTokens + ?Sized)) -> Span {
    tokens.to_token_stream().into_iter().next().map_or_else(Span::call_site, |token| token.span())
}

/// The line on which a span starts.
pub(crate) fn line_of(span: Span) -> usize {
    // Tests parse text outside rustc, and only they pay for the feature that locates such tokens.
    cfg_select! {
        test => span.start().line,
        _ => span.unwrap().line(),
    }
}

/// The path of a span's file, as rustc was given it.
pub(crate) fn file_of(span: Span) -> String {
    cfg_select! {
        test => span.local_file().map_or("case.rs".to_owned(), |path| path.display().to_string()),
        _ => span.unwrap().file(),
    }
}

/// Source text for messages.
pub(crate) fn spelling(tokens: &impl ToTokens) -> String {
    let text = tokens.to_token_stream().to_string().split_whitespace().collect::<Vec<_>>().join(" ");
    [(" [", "["), (" (", "("), (" .", "."), (". ", "."), (" ,", ","), (" ::", "::"), (":: ", "::")]
        .into_iter()
        .fold(text, |text, (loose, tight)| text.replace(loose, tight))
}
