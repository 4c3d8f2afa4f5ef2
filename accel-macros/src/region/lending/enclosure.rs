//! Finds out whether a private method stands in an inherent `impl`, which its own tokens do not show.
//!
//! Only the source file shows that. A wrong "no" merely costs copies, so anything unusual gets that answer.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::Ident;

use crate::tokens::hidden;

/// The attributes that leave an `impl` as it is.
const INERT_ATTRIBUTES: &[&str] = &["doc", "allow", "expect", "warn", "deny", "cfg"];

pub(super) fn is_in_inherent_impl(name: &Ident) -> bool {
    let marker = hidden("here").to_string();
    source_with(&marker, name).is_some_and(|file| is_method_in(file, &marker))
}

/// The tokens of the file that contains `name`, with `marker` inserted before that name.
fn source_with(marker: &str, name: &Ident) -> Option<TokenStream> {
    let span = proc_macro::is_available().then(|| name.span().unwrap())?;
    let mut text = std::fs::read_to_string(span.local_file()?).ok()?;
    let line_start: usize = text.split_inclusive('\n').take(span.line() - 1).map(str::len).sum();
    let position = line_start + text[line_start..].char_indices().nth(span.column() - 1)?.0;
    text[position..].starts_with(&name.to_string()).then(|| text.insert_str(position, &format!("{marker} ")))?;
    text.parse().ok()
}

fn is_method_in(tokens: TokenStream, marker: &str) -> bool {
    let mut header = Vec::new();
    for token in tokens {
        match &token {
            TokenTree::Group(body) if body.delimiter() == Delimiter::Brace => {
                let has_marker = body.stream().into_iter().any(|it| is_word(&it, marker));
                let is_found = if has_marker { is_inherent(&header) } else { is_method_in(body.stream(), marker) };
                if is_found && !header.iter().rev().take(2).any(|it| is_mark(it, '!')) {
                    return true;
                }
                header.clear();
            }
            _ if is_mark(&token, ';') => header.clear(),
            _ => header.push(token),
        }
    }
    false
}

/// Whether the tokens before a `{` are inert attributes and `impl Type`.
fn is_inherent(header: &[TokenTree]) -> bool {
    let is_inert = |attribute: &proc_macro2::Group| {
        attribute.stream().into_iter().next().is_some_and(|name| INERT_ATTRIBUTES.iter().any(|it| is_word(&name, it)))
    };
    match header {
        [hash, bang, TokenTree::Group(_), rest @ ..] if is_mark(hash, '#') && is_mark(bang, '!') => is_inherent(rest),
        [hash, TokenTree::Group(attribute), rest @ ..] if is_mark(hash, '#') => {
            is_inert(attribute) && is_inherent(rest)
        }
        [first, rest @ ..] => {
            is_word(first, "impl") && !rest.iter().take_while(|it| !is_word(it, "where")).any(|it| is_word(it, "for"))
        }
        [] => false,
    }
}

pub(super) fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(name) if name == word)
}

pub(super) fn is_mark(token: &TokenTree, mark: char) -> bool {
    matches!(token, TokenTree::Punct(it) if it.as_char() == mark)
}

#[cfg(test)]
mod tests {
    use super::is_method_in;

    #[test]
    fn only_a_plain_inherent_impl_counts() {
        for (file, expected) in [
            ("#![allow(x)] /** A. */ impl<T> A<T> where for<'a> &'a T: B { fn HERE f(&self) {} }", true),
            ("mod m { fn main() { let a = 1; impl A { fn g() {} fn HERE f(&self) {} } } }", true),
            ("impl A {} impl B for A { fn HERE f(&self) {} }", false),
            ("trait B { fn HERE f(&self) {} }", false),
            ("#[extension] impl A { fn HERE f(&self) {} }", false),
            ("macro_rules! m { () => { impl A { fn HERE f(&self) {} } } }", false),
            ("impl A { methods! { fn HERE f(&self) {} } }", false),
            ("fn HERE f(&self) {}", false),
        ] {
            assert_eq!(is_method_in(file.parse().unwrap(), "HERE"), expected, "{file}");
        }
    }
}
