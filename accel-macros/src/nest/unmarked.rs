//! Words the error for a call of a function that lacks `#[offload(routine)]`.
//!
//! Only a trait's message can be ours, and only a trait that is declared for the call can have the function's name in it.

use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Expr, Ident};

use super::spans::{ends, located, relocated};
use crate::declarations::Declarations;
use crate::place::{peel, plain_name};
use crate::tokens::{line_of, probes, spelling};

/// Declares `AccelRoutine<B>`, which nothing implements.
fn missing_trait(message: &str, notes: &[&str]) -> TokenStream {
    quote! {
        #[diagnostic::on_unimplemented(message = #message, label = "neither built in nor marked" #(, note = #notes)*)]
        trait AccelRoutine<B: ?::core::marker::Sized, O> {}
    }
}

/// Whether it is a name that nothing is likely to declare.
pub(super) fn is_misspelt(name: &Expr) -> bool {
    let Expr::Path(syn::ExprPath { path, qself: None, .. }) = peel(name) else { return false };
    let lacks = |name: &Ident| {
        Declarations::around(name.span()).is_some_and(|file| file.lacks(&plain_name(name), line_of(name.span())))
    };
    path.get_ident().is_some_and(lacks)
}

/// Whether the companion of a free function may be looked up by a `use`.
///
/// Unlike a call, a `use` is ambiguous where a glob or a macro brings in a name that a crate has too.
fn may_import(path: &syn::Path) -> bool {
    let (Some(first), Some(last)) = (path.segments.first(), path.segments.last()) else { return false };
    let Some(file) = Declarations::around(last.ident.span()) else { return false };
    let (first, name) = (plain_name(&first.ident), plain_name(&last.ident));
    let is_explicit =
        !file.has_glob || file.imported.contains(&first) || ["crate", "self", "super", "std"].contains(&&*first);
    // A stand-in cannot take a companion's generic arguments, so a method of the same name must not mislead.
    if !last.arguments.is_none() {
        return path.segments.len() == 1 && !file.has_glob && file.leaves_unmarked(&name);
    }
    !file.marks(&name) && (file.unmarked.contains(&name) || is_explicit)
}

/// A function that ties `probe` to its companion. If it has none, the error says so. `None` if it is likely to have one.
pub(super) fn free_function(function: &Expr, probe: &TokenStream) -> Option<TokenStream> {
    let Expr::Path(function) = function else { return None };
    let mut path = function.qself.is_none().then(|| function.path.clone()).filter(may_import)?;
    let generics = std::mem::take(&mut path.segments.last_mut()?.arguments);
    let (probes, name, span) = (probes(), spelling(&path), ends(&path).1);
    let message = format!("a nest cannot call `{name}`: add `#[offload(routine)]` to that function");
    let missing =
        missing_trait(&message, &["if it is another crate's, write one of your own, or call it before the loop"]);
    let (alias, probe) = (Ident::new("__AccelCallee", span), relocated(probe.clone(), span));
    // The inner `use` hides the outer type only if there is a companion. rustc refuses it if the name is a variable's.
    let lookup = quote! {
        #missing
        struct #alias {}
        impl #alias {
            fn offload_routine<F>(_: #probes::Probe<(#probes::NoCompanion, F)>, function: F) -> F where (): AccelRoutine<F, ()> {
                function
            }
        }
    };
    let tied = quote_spanned!(span=> { use #path as #alias; #alias::offload_routine(#probe, #alias #generics) });
    Some(located(quote!(::core::convert::identity({ #lookup #tied })), function))
}

/// The end of the search for what a method or an associated function means.
pub(super) struct Ending {
    /// The message of a failed search, unless the runtime's will do, which lacks the name.
    message: Option<String>,
    /// Whether there may be no such function at all.
    is_unknown: bool,
}

impl Ending {
    /// A call that is likely to be right is spared the items of a message.
    pub(super) fn of(name: &Ident, may_be_built_in: bool) -> Ending {
        let (name, file) = (plain_name(name), Declarations::around(name.span()));
        let is_unmarked = file.as_ref().is_some_and(|file| file.unmarked.contains(&name));
        let proviso = if is_unmarked { "" } else { "if it is yours, " };
        let message =
            || format!("a nest cannot call `{name}` of `{{B}}`: {proviso}add `#[offload(routine)]` to its `impl`");
        let is_unknown = !is_unmarked && !may_be_built_in && !file.is_some_and(|file| file.marks(&name));
        Ending { message: (is_unmarked || is_unknown).then(message), is_unknown }
    }

    /// For `Owner::name(..)`, if that is a trait without the attribute. rustc would call its missing sibling another error.
    pub(super) fn of_unmarked_trait(owner: &Ident, name: &Ident) -> Option<Ending> {
        let message = || {
            format!("a nest cannot call `{owner}::{name}`: add `#[offload(routine)]` to the trait and to each `impl`")
        };
        let file = Declarations::around(owner.span())?;
        [owner, name]
            .iter()
            .all(|it| file.leaves_unmarked(&plain_name(it)))
            .then(|| Ending { message: Some(message()), is_unknown: false })
    }

    /// Calls with the same key can share their items.
    pub(super) fn key(&self) -> &str {
        self.message.as_deref().unwrap_or_default()
    }

    /// The method that ends the search.
    pub(super) fn method(&self) -> TokenStream {
        if self.message.is_some() { quote!(settle) } else { quote!(conclude) }
    }

    /// A second trait with a method that may be misspelt, out of everything's scope.
    ///
    /// rustc would point at the fence as the one trait that has it, but not in every copy, and so show its error twice.
    pub(super) fn rival_of_fence(&self, name: &Ident) -> Option<TokenStream> {
        self.is_unknown.then(|| {
            quote!({
                trait AccelLooksForThisMethod: ::core::marker::Sized { fn #name(self) {} }
                impl<T> AccelLooksForThisMethod for T {}
            })
        })
    }

    /// The items that give a failed search that method.
    pub(super) fn items(&self) -> Option<TokenStream> {
        let notes = [
            "if it is another crate's, write a routine of your own, or call it before the loop",
            "a trait's method needs a bound, or a path as in `Shape::area(&x)`; behind a `Box`, write `(*x).area()`",
        ];
        let (probes, missing) = (probes(), missing_trait(self.message.as_ref()?, &notes));
        Some(quote! {
            #missing
            trait AccelRefusal<B: ?::core::marker::Sized, O>: ::core::marker::Sized {
                fn settle(self) -> #probes::Found<B, #probes::First, #probes::BuiltIn> where (): AccelRoutine<B, O> { loop {} }
            }
            impl<X: ?::core::marker::Sized, B: ?::core::marker::Sized, O> AccelRefusal<B, O> for #probes::Search<X, B, O> {}
        })
    }
}
