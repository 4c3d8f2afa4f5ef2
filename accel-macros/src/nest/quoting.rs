//! Spells an expression as `stringify!` does in the plain program, for `dbg!` and `assert!` to quote.
//!
//! Parsing loses which tokens had no space between them, but their spans still tell.

use proc_macro2::{Delimiter, Spacing, Span, TokenStream, TokenTree};
use quote::ToTokens;

use crate::tokens::RECEIVER;

/// A line and a column.
type Point = (usize, usize);

pub(super) fn as_written(expr: &impl ToTokens) -> String {
    let mut text = String::new();
    spell(expr.to_token_stream(), &mut None, &mut text);
    // Only rustc's own printer knows which spaces it keeps.
    text.parse::<TokenStream>().map_or(text, |tokens| tokens.to_string())
}

fn bounds(span: Span) -> [Point; 2] {
    // Tests parse text outside rustc, and only they pay for the feature that locates such tokens.
    cfg_select! {
        test => [span.start(), span.end()].map(|point| (point.line, point.column)),
        _ => [span.unwrap().start(), span.unwrap().end()].map(|point| (point.line(), point.column())),
    }
}

/// Appends the tokens to `text`.
/// `last` is where the token before has ended, unless the next is sure to follow with no space.
fn spell(tokens: TokenStream, last: &mut Option<Point>, text: &mut String) {
    for token in tokens {
        let [start, end] = bounds(token.span());
        if last.take().is_some_and(|last| last != start) {
            text.push(' ');
        }
        match &token {
            TokenTree::Group(group) => {
                let [open, close] = match group.delimiter() {
                    Delimiter::Parenthesis => ["(", ")"],
                    Delimiter::Bracket => ["[", "]"],
                    Delimiter::Brace => ["{", "}"],
                    Delimiter::None => ["", ""],
                };
                let mut inner = (!open.is_empty()).then_some((start.0, start.1 + 1));
                text.push_str(open);
                spell(group.stream(), &mut inner, text);
                let is_spaced = !close.is_empty() && inner.is_some_and(|(line, column)| (line, column + 1) != end);
                text.extend([if is_spaced { " " } else { "" }, close]);
            }
            TokenTree::Ident(name) if name == RECEIVER => text.push_str("self"),
            other => text.push_str(&other.to_string()),
        }
        *last = (!matches!(token, TokenTree::Punct(mark) if mark.spacing() == Spacing::Joint)).then_some(end);
    }
}
