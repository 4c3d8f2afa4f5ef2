//! Walks a function: expands its nests, declares a handle for each array that stays mapped, and
//! reports each host use of such an array to its handle.
//!
//! A use early in a loop must know the handles that later nests ask for, and a handle all uses of its
//! array. So the first walk only collects the handles, the second their uses, and the third emits.

mod bindings;
mod collect;
mod directives;
mod handle;
mod handles;
mod late;
mod lending;
mod macros;
mod methods;
mod overwrite;
mod paths;
mod reports;
mod sections;
mod statements;
mod swap;
mod uses;
mod walk;

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::{Error, Expr, Ident, ItemFn, parse_quote};
use walk::Walker;

use crate::nest::ends;
use crate::tokens::{hidden, runtime};
use crate::{directive, mistakes};

/// Expands an `#[offload]` function. `found` are the mistakes outside its body.
pub(crate) fn expand(mut function: ItemFn, mut found: Vec<Error>) -> TokenStream {
    syn::visit_mut::VisitMut::visit_block_mut(&mut statements::Chains, &mut function.block);
    found.extend(Walker::run(&mut function));
    let message = "`parallel` goes on a `for` loop or an iterator chain, `serial` and `data` on a block or a loop, and `atomic` inside a nest";
    found.extend(directive::refuse_all(&mut function.block, message));
    if !found.is_empty() {
        let report = mistakes::report(found);
        function.block.stmts.insert(0, parse_quote!({ #report }));
        // What is left of a chain's directive is the block that it was given.
        function.attrs.push(parse_quote!(#[allow(unused_braces, unused_parens)]));
    }
    let sibling = lending::publish(&mut function);
    quote!(#function #sibling)
}

/// A statement with `code` that never runs. rustc infers its types but checks no borrows, so it can name any array.
fn unreachable(code: TokenStream) -> TokenStream {
    quote! {
        #[allow(unused, clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
        let () = if false { loop {} #code };
    }
}

/// An expression that asks rustc a question, by code that never runs and ties a type to the variable that it is given.
/// `reading` follows that variable, as in `.is_tight()`.
fn ask(reading: TokenStream, question: impl FnOnce(&Ident) -> TokenStream) -> TokenStream {
    let (runtime, answer) = (runtime(), hidden("answer"));
    let question = unreachable(question(&answer));
    quote!({ let #answer = #runtime::Inferred::new(); #question #answer #reading })
}

/// The first and the last span of `original`, for tokens that stand for it in errors,
/// but that lints take for a macro's.
fn locations(original: &Expr) -> [Span; 2] {
    <[Span; 2]>::from(ends(original)).map(|end| Span::call_site().located_at(end))
}
