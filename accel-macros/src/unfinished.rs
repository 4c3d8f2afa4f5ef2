//! Passes on an item that does not parse, as when an editor asks for completions in the middle of a line.
//!
//! rustc has reported the syntax already, and the macro adds no error of its own.

use proc_macro2::{Delimiter, Group, TokenStream, TokenTree};
use quote::quote;
use syn::visit_mut::VisitMut;
use syn::{Block, Expr, Item, Stmt};

use crate::tokens::group_at;

/// The item, with the text of each body that does not parse as that body's one statement.
pub(crate) fn parse(item: TokenStream) -> Option<Item> {
    let mut item = syn::parse2(set_aside(item)).ok()?;
    Restore.visit_item_mut(&mut item);
    Some(item)
}

/// Whether [`parse`] has left the body as text.
pub(crate) fn is_unparsed(body: &Block) -> bool {
    matches!(body.stmts[..], [Stmt::Expr(Expr::Verbatim(_), None)])
}

/// Wraps each function body that does not parse in a macro, which syn does not look into.
fn set_aside(tokens: TokenStream) -> TokenStream {
    let mut follows_fn = false;
    let wrap = |token: TokenTree| match &token {
        TokenTree::Group(group) if group.delimiter() == Delimiter::Brace => {
            let text = group.stream();
            let contents = match std::mem::take(&mut follows_fn) {
                false => set_aside(text),
                true if syn::parse2::<Block>(token.clone().into()).is_ok() => return token,
                true => quote!(__accel_unparsed! { #text }),
            };
            regrouped(group, contents)
        }
        _ => {
            follows_fn |= matches!(&token, TokenTree::Ident(word) if word == "fn");
            token
        }
    };
    tokens.into_iter().map(wrap).collect()
}

struct Restore;

impl VisitMut for Restore {
    fn visit_block_mut(&mut self, body: &mut Block) {
        if let [Stmt::Macro(call)] = &body.stmts[..]
            && call.mac.path.is_ident("__accel_unparsed")
        {
            body.stmts = vec![Stmt::Expr(Expr::Verbatim(call.mac.tokens.clone()), None)];
        }
    }
}

/// `group` with new contents, and with the span of its closing delimiter for both ends.
/// rustc notices an unfinished line there, so its error in the new group is equal to the one that it has shown.
pub(crate) fn regrouped(group: &Group, contents: TokenStream) -> TokenTree {
    group_at(group.span_close(), group.delimiter(), contents)
}
