//! Finds which variables a macro call can name.

use proc_macro2::{TokenStream, TokenTree};
use quote::{ToTokens, quote};
use syn::{Expr, Ident, Macro};

use crate::place::plain_name;

/// The macros that take their arguments by shared reference, unless the user has another macro of the same name.
const FORMAT_MACROS: &str = "print println eprint eprintln format format_args write writeln panic unreachable \
    assert assert_eq assert_ne debug_assert debug_assert_eq debug_assert_ne";

const PLAIN_STATEMENTS: &str = "trace debug info warn error log dbg azip par_azip";

pub(super) fn formats(call: &Macro) -> bool {
    call.path.get_ident().is_some_and(|name| is_among(name, FORMAT_MACROS))
}

/// The items of a `vec!` call, as an array expression.
pub(super) fn items_of_vec(call: &Macro) -> Option<Expr> {
    let items = call.path.is_ident("vec").then_some(&call.tokens)?;
    syn::parse2(quote!([#items])).ok()
}

/// Whether a format macro puts the text of its argument in its message.
pub(super) fn quotes(call: &Macro) -> bool {
    call.path.get_ident().is_some_and(|name| is_among(name, "assert debug_assert"))
}

fn is_among(name: &Ident, names: &str) -> bool {
    names.split_whitespace().any(|known| name == known)
}

/// A name among tokens, or one that a string would capture if it were a format string.
#[derive(Clone)]
pub(super) struct Mention(pub(super) String);

impl Mention {
    /// Unicode has several spellings of one name, so any two that are not ASCII may be the same.
    pub(super) fn may_be(&self, name: &str) -> bool {
        self.0 == name || !self.0.is_ascii() && !name.is_ascii()
    }
}

/// All the names that some tokens may use. Any string counts, as an unknown macro may format it.
pub(super) fn mentions(tokens: TokenStream) -> Vec<Mention> {
    let of = |token: TokenTree| match token {
        TokenTree::Ident(name) => vec![Mention(plain_name(&name))],
        TokenTree::Group(group) => mentions(group.stream()),
        TokenTree::Punct(_) => Vec::new(),
        literal => syn::parse2::<syn::LitStr>(literal.into()).map(|text| captures(&text.value())).unwrap_or_default(),
    };
    tokens.into_iter().flat_map(of).collect()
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
pub(super) struct MacroScope {
    /// Whether the function has a `macro_rules`.
    pub(super) has_definitions: bool,
    /// The macro calls in scope that are whole statements, and so may have defined a macro that names their arguments.
    pub(super) definers: Vec<Macro>,
}

impl MacroScope {
    pub(super) fn note_statement(&mut self, call: &Macro) {
        self.definers.extend(may_declare(call).then(|| call.clone()));
    }

    pub(super) fn covers_everything(&self, call: &Macro) -> bool {
        self.has_definitions || called(call.to_token_stream()).iter().any(|(name, _)| name == "include")
    }

    /// The names that `call` may use through a macro that one of the `definers` has defined.
    /// rustc lets no macro define another with a path, with a name from the prelude, or with its own name.
    pub(super) fn hidden_mentions(&self, call: &Macro) -> Vec<Mention> {
        let mut names = called(call.to_token_stream());
        names.retain(|(name, has_path)| !has_path && name != "vec" && !is_among(name, FORMAT_MACROS));
        let may_define = |definer: &&Macro| names.iter().any(|(name, _)| !definer.path.is_ident(name));
        self.definers.iter().filter(may_define).flat_map(|definer| mentions(definer.tokens.clone())).collect()
    }
}

/// Whether a call that is a whole statement may declare a macro or import a trait.
///
/// Log messages, assertions and `azip!` are taken not to, as each later macro would otherwise cost a download.
pub(super) fn may_declare(call: &Macro) -> bool {
    let is_known = |name: &Ident| is_among(name, PLAIN_STATEMENTS) || name.to_string().contains("assert");
    !formats(call) && !call.path.segments.last().is_some_and(|last| is_known(&last.ident))
}

/// The names of the macros that some tokens call, each with whether a path leads to it.
fn called(tokens: TokenStream) -> Vec<(Ident, bool)> {
    let tokens = Vec::from_iter(tokens);
    let is_mark = |position: usize, mark: char| matches!(tokens.get(position), Some(TokenTree::Punct(it)) if it.as_char() == mark);
    let at = |(position, token): (usize, &TokenTree)| match token {
        TokenTree::Group(group) => called(group.stream()),
        TokenTree::Ident(name) if is_mark(position + 1, '!') && !is_mark(position + 2, '=') => {
            vec![(name.clone(), position > 1 && is_mark(position - 1, ':') && is_mark(position - 2, ':'))]
        }
        _ => Vec::new(),
    };
    tokens.iter().enumerate().flat_map(at).collect()
}
