//! Makes the fragments that a `macro_rules` passes in mean what they would without the attribute.
//!
//! They arrive in invisible groups, which rustc ignores in what a procedural macro returns.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::{Block, Expr};

use crate::tokens::group_at;

/// Puts parentheses around each expression that its neighbours could break up, and unwraps each
/// block, as syn would want a `;` after it.
pub(crate) fn delimit(tokens: TokenStream) -> TokenStream {
    let tokens = Vec::from_iter(tokens);
    let rebuild = |(position, token): (usize, &TokenTree)| {
        let TokenTree::Group(group) = token else { return token.clone().into() };
        let (inner, mut delimiter) = (delimit(group.stream()), group.delimiter());
        if delimiter == Delimiter::None {
            let neighbours = [position.checked_sub(1), Some(position + 1)].map(|near| tokens.get(near?));
            if syn::parse2::<Block>(inner.clone()).is_ok() {
                return inner;
            } else if syn::parse2(inner.clone()).is_ok_and(|expr| is_breakable(&expr, neighbours)) {
                delimiter = Delimiter::Parenthesis;
            }
        }
        TokenStream::from(group_at(group.span(), delimiter, inner))
    };
    tokens.iter().enumerate().map(rebuild).collect()
}

/// Whether the tokens before and after `expr` could break it up.
/// Types and patterns can look like expressions, so this says yes only where it must.
fn is_breakable(expr: &Expr, [before, after]: [Option<&TokenTree>; 2]) -> bool {
    let is_one_of = |token: Option<&TokenTree>, marks: &str| matches!(token, Some(TokenTree::Punct(mark)) if marks.contains(mark.as_char()));
    let is_postfix = match after {
        Some(TokenTree::Punct(mark)) => {
            mark.as_char() == '?' || mark.as_char() == '.' && mark.spacing() == proc_macro2::Spacing::Alone
        }
        Some(TokenTree::Group(group)) => matches!(group.delimiter(), Delimiter::Bracket | Delimiter::Parenthesis),
        _ => false,
    };
    let is_followed = is_postfix
        || is_one_of(after, "+-*/%^&|<>=!.")
        || matches!(after, Some(TokenTree::Ident(word)) if word == "as");
    match expr {
        Expr::Binary(_) | Expr::Cast(_) | Expr::Range(_) | Expr::Closure(_) | Expr::Assign(_) => {
            is_followed
                || is_one_of(before, "+-*/%^&|<>=!.")
                || matches!(before, Some(TokenTree::Ident(word)) if word == "mut")
        }
        Expr::If(_) | Expr::Match(_) => is_followed,
        Expr::Unary(_) | Expr::Reference(_) => is_postfix,
        Expr::Group(inner) => is_breakable(&inner.expr, [before, after]),
        _ => false,
    }
}
