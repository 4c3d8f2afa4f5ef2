//! Looks in a source file for a trait's method that would turn the proof of a call into a compile error.
//!
//! A fence conflicts with a rival that takes `self` by value, and leaves the types of a generic one unknown. Such a
//! method is lent nothing. That costs copies and changes no result, so a guess will do.

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::Ident;

use super::enclosure::{is_mark, is_word};

/// Whether the file that has a method's name also gives a trait such a method.
pub(super) fn has_awkward_rival(method: &Ident) -> bool {
    let path = proc_macro::is_available().then(|| method.span().unwrap().local_file()).flatten();
    let (text, name) = (path.and_then(|path| std::fs::read_to_string(path).ok()), method.to_string());
    let file = text.filter(|text| text.contains(&format!("fn {name}"))).and_then(|text| text.parse().ok());
    file.is_some_and(|file| is_in(file, false, &name))
}

fn is_in(tokens: TokenStream, are_of_trait: bool, name: &str) -> bool {
    let tokens = Vec::from_iter(tokens);
    let is_block = |token: &TokenTree| matches!(token, TokenTree::Group(it) if it.delimiter() == Delimiter::Brace);
    let mut items = tokens.split_inclusive(|token| is_block(token) || is_mark(token, ';'));
    items.any(|item| {
        let has = |word: &str| item.iter().any(|token| is_word(token, word));
        let is_rival = |it: &[TokenTree]| is_word(&it[0], "fn") && is_word(&it[1], name) && is_awkward(&it[2]);
        are_of_trait && item.windows(3).any(is_rival)
            || matches!(item.last(), Some(TokenTree::Group(body))
                if is_in(body.stream(), has("trait") || has("impl") && has("for"), name))
    })
}

/// Takes what follows a function's name.
fn is_awkward(token: &TokenTree) -> bool {
    let TokenTree::Group(parameters) = token else { return is_mark(token, '<') };
    let parameters = Vec::from_iter(parameters.stream());
    let has = |word: &str| parameters.iter().any(|token| is_word(token, word));
    has("self") && (has("impl") || !is_mark(&parameters[0], '&'))
}

#[cfg(test)]
mod tests {
    use super::is_in;

    #[test]
    fn only_a_method_of_a_trait_that_is_generic_or_takes_its_receiver_counts() {
        for (file, expected) in [
            ("trait T { fn g(&self); fn f(self, a: A); }", true),
            ("mod m { impl<X> T for &S<X> { fn f(mut self) {} } }", true),
            ("fn main() { trait T { fn f<A>(&self, a: A) {} } }", true),
            ("impl T for S { fn f(&mut self, a: &mut impl A) {} }", true),
            ("trait T { fn f(&self, a: A); fn g(self); }", false),
            ("trait T { fn f(a: A); } impl S { fn f<A>(self) {} }", false),
            ("impl T for S { fn g(&self) { fn f<A>(a: A) {} } }", false),
        ] {
            assert_eq!(is_in(file.parse().unwrap(), false, "f"), expected, "{file}");
        }
    }
}
