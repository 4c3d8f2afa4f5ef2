//! Finds which variables a macro call can name.

use proc_macro2::{TokenStream, TokenTree};
use syn::Macro;

use crate::place::plain_name;

/// They take their arguments by shared reference, unless the user has another of the name.
const FORMAT_MACROS: &str = "print println eprint eprintln format format_args write writeln panic unreachable \
    assert assert_eq assert_ne debug_assert debug_assert_eq debug_assert_ne";

pub(super) fn formats(call: &Macro) -> bool {
    FORMAT_MACROS.split_whitespace().any(|name| call.path.is_ident(name))
}

/// A name among tokens, or in a format string.
#[derive(Clone)]
pub(super) struct Mention(pub(super) String);

impl Mention {
    /// Unicode has several spellings of one name, so any two that are not ASCII may be the same.
    pub(super) fn may_be(&self, name: &str) -> bool {
        self.0 == name || !self.0.is_ascii() && !name.is_ascii()
    }
}

pub(super) fn mentions(tokens: TokenStream) -> Vec<Mention> {
    let of = |token: TokenTree| match token {
        TokenTree::Ident(name) => vec![Mention(plain_name(&name))],
        TokenTree::Group(group) => mentions(group.stream()),
        other => text(other).map(|text| captures(&text)).unwrap_or_default(),
    };
    tokens.into_iter().flat_map(of).collect()
}

fn text(token: TokenTree) -> Option<String> {
    syn::parse2::<syn::LitStr>(token.into()).ok().map(|literal| literal.value())
}

/// A format string names variables as `{a}` or as `{:a$}`.
fn captures(format: &str) -> Vec<Mention> {
    let placeholders = format.split('{').skip(1).filter_map(|rest| rest.split('}').next());
    let ends_a_name = |c: char| c.is_whitespace() || c.is_ascii_punctuation() && c != '_';
    placeholders.flat_map(|inside| inside.split(ends_a_name)).map(|word| Mention(word.to_owned())).collect()
}

/// What macro calls can name besides their arguments. By hygiene, that is what was in scope where the macro
/// was defined, so only a macro that is defined inside the function can name any variable.
#[derive(Default)]
pub(super) struct Reach {
    /// The function has a `macro_rules`.
    pub(super) has_definitions: bool,
    /// The calls in scope that are whole statements, and so may have defined a macro around their arguments.
    pub(super) definers: Vec<Macro>,
}

impl Reach {
    /// A call with a message is taken for logging, which would otherwise cost each later message a download.
    pub(super) fn note_statement(&mut self, call: &Macro) {
        if !formats(call) && !call.tokens.clone().into_iter().any(|token| text(token).is_some()) {
            self.definers.push(call.clone());
        }
    }

    pub(super) fn covers_everything(&self, call: &Macro) -> bool {
        self.has_definitions || call.path.segments.last().is_some_and(|name| name.ident == "include")
    }

    /// rustc lets no macro define another with a path, with a name from the prelude, or with its own name.
    pub(super) fn hidden_mentions(&self, call: &Macro) -> Vec<Mention> {
        let Some(name) = call.path.get_ident().filter(|name| !formats(call) && *name != "vec") else {
            return Vec::new();
        };
        let definers = self.definers.iter().filter(|definer| !definer.path.is_ident(name));
        definers.flat_map(|definer| mentions(definer.tokens.clone())).collect()
    }
}
