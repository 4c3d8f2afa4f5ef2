//! Looks in a crate's source for a trait's method that would turn the proof of a call into a compile error.
//!
//! A fence conflicts with a rival that takes `self` by value, and leaves the types of a generic one unknown. Such a
//! method is lent nothing. That costs copies and changes no result, so a guess will do.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, OnceLock};

use proc_macro2::{Delimiter, TokenStream, TokenTree};
use syn::Ident;

use super::enclosure::{is_mark, is_word};

/// Whether any file of the crate gives a trait a method of this name that is generic or takes `self` by value.
pub(super) fn has_awkward_rival(method: &Ident) -> bool {
    // A process of rustc builds one crate, and an editor's expansions have no file.
    static TEXTS: OnceLock<Vec<String>> = OnceLock::new();
    static ANSWERS: Mutex<BTreeMap<String, bool>> = Mutex::new(BTreeMap::new());
    let Some(path) = proc_macro::is_available().then(|| method.span().unwrap().local_file()).flatten() else {
        return false;
    };
    let name = method.to_string();
    let has_rival = |text: &String| {
        ["(", "<"].iter().any(|next| text.contains(&format!("fn {name}{next}")))
            && text.parse().is_ok_and(|file| is_in(file, false, &name))
    };
    let Some(folder) = folder_of_sources(&path) else { return std::fs::read_to_string(path).iter().any(has_rival) };
    let search = || TEXTS.get_or_init(|| texts_under(&folder)).iter().any(has_rival);
    *ANSWERS.lock().expect("no search panics").entry(name.clone()).or_insert_with(search)
}

/// The folder of the package that holds this file, such as `src` or `tests`.
fn folder_of_sources(file: &Path) -> Option<PathBuf> {
    let (package, file) = (PathBuf::from(std::env::var_os("CARGO_MANIFEST_DIR")?), std::path::absolute(file).ok()?);
    file.ancestors().skip(1).find(|folder| folder.parent() == Some(&package)).map(Path::to_owned)
}

fn texts_under(folder: &Path) -> Vec<String> {
    let mut texts = Vec::new();
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            texts.extend(texts_under(&entry.path()));
        } else if entry.path().extension().is_some_and(|extension| extension == "rs") {
            texts.extend(std::fs::read_to_string(entry.path()));
        }
    }
    texts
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

/// Whether a method is generic or takes `self` by value, judging by the `token` that follows its name.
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
