//! The names that generated code uses, and what every stage needs to know of the user's tokens.

use proc_macro2::{Delimiter, Group, Span, TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::Ident;

/// The path of the runtime's items that generated code uses.
pub(crate) fn runtime() -> TokenStream {
    quote!(::accel_runtime::__private)
}

pub(crate) const HIDDEN: &str = "_accel_";
/// What the copy of a method calls `self`.
pub(crate) const RECEIVER: &str = "_accel_self";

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
    [(" [", "["), (" (", "("), (" .", "."), (". ", "."), (" ,", ","), (" ::", "::"), (":: ", "::"), (RECEIVER, "self")]
        .into_iter()
        .fold(text, |text, (loose, tight)| text.replace(loose, tight))
}

/// The path of the runtime's items that ask rustc about types and names.
pub(crate) fn probes() -> TokenStream {
    quote!(::accel_runtime::__private::probe)
}

/// Turns off the lints that generated code would trip.
pub(crate) fn allow_lints() -> TokenStream {
    quote!(#[allow(unused, non_camel_case_types, non_snake_case, unfulfilled_lint_expectations, clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)])
}

/// The name of a marked function's sibling, which is the hidden function that describes it.
pub(crate) fn sibling_of(function: &Ident) -> Ident {
    quote::format_ident!("__accel_{}", function, span = function.span())
}

/// The type that stands for a method of a foreign trait.
pub(crate) fn operator_type(method: &str) -> TokenStream {
    let (probes, tag) = (probes(), accel_compiler::source::builtin::tag(method));
    match method {
        "eq" | "ne" | "lt" | "le" | "gt" | "ge" => quote!(#probes::Comparison::<#tag>),
        _ => quote!(#probes::Operator::<#tag>),
    }
}

pub(crate) fn group_at(span: Span, delimiter: Delimiter, contents: TokenStream) -> TokenTree {
    let mut group = Group::new(delimiter, contents);
    group.set_span(span);
    group.into()
}

/// The names and numbers in some text.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}
