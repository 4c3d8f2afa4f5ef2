//! Tells a nest's own locals from what it takes from outside.
//!
//! A macro cannot see hygiene, so its proofs have rustc confirm which variable each name means.

use accel_compiler::ir::Type;
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Expr, Ident};

use super::spans::located;
use crate::place::{Place, plain_name};
use crate::tokens::{HIDDEN, runtime};

/// In the name of a hidden local, this marker comes before the name under which the user knows its value.
pub(super) const STANDS_FOR: &str = "_known_as_";

/// What the declaration of a variable shows.
#[derive(Clone, Copy, Default)]
pub(crate) struct Declared {
    /// Whether all of the variable's type is written. If not, code after the nest may be what settles the type.
    pub(crate) has_type: bool,
    /// Whether the declaration gives the variable its only value, which nearly always settles its type too.
    pub(crate) has_value: bool,
    pub(crate) is_reference: bool,
}

/// What lowering needs to know of the function around the nest.
pub(crate) trait Outside {
    /// Whether a local of this name is in scope.
    fn is_local(&self, name: &str) -> bool;
    /// Whether a local of this name may be in scope.
    /// A capitalised name in a pattern that may fail counts too, as it is either a new local or a constant.
    fn may_be_local(&self, name: &str) -> bool;
    /// The first primitive type in the declaration of the local of this name.
    fn spelled_type(&self, name: &str) -> Option<Type>;

    /// How the type of the local of this name starts, as far as its declaration shows.
    fn declaration(&self, _name: &str) -> &str {
        ""
    }

    /// What the declaration of the local of this name shows, besides the text of its type.
    fn declared(&self, _name: &str) -> Declared {
        Declared::default()
    }

    /// Whether a macro may have declared a local of this name.
    fn may_be_hidden(&self, _name: &str) -> bool {
        false
    }

    /// Whether the name may be a local's, whoever has declared that.
    fn may_be_variable(&self, name: &str) -> bool {
        self.may_be_local(name) || self.may_be_hidden(name)
    }
}

pub(super) struct Local {
    pub(super) name: Ident,
    pub(super) id: usize,
}

pub(super) struct Names<'a> {
    pub(super) outside: &'a dyn Outside,
    pub(super) in_scope: Vec<Local>,
    /// How many locals there have been.
    pub(super) declared: usize,
    /// The name of each local, or an empty string for one that the user has not named.
    pub(super) spellings: Vec<String>,
    /// The outer locals that the nest names.
    captured: Vec<Ident>,
    proofs: TokenStream,
}

impl<'a> Names<'a> {
    pub(super) fn new(outside: &'a dyn Outside) -> Names<'a> {
        let (in_scope, spellings, captured, proofs) = Default::default();
        Names { outside, in_scope, declared: 0, spellings, captured, proofs }
    }

    pub(super) fn open(&mut self) -> (usize, TokenStream) {
        (self.in_scope.len(), std::mem::take(&mut self.proofs))
    }

    pub(super) fn close(&mut self, (locals, before): (usize, TokenStream)) {
        self.in_scope.truncate(locals);
        let inner = std::mem::replace(&mut self.proofs, before);
        self.proofs.extend(quote!({ #inner }));
    }

    pub(super) fn declare(&mut self, name: &Ident) -> usize {
        let id = self.declared;
        self.declared += 1;
        self.in_scope.push(Local { name: name.clone(), id });
        self.spellings.resize(id, String::new());
        self.spellings.push(match plain_name(name) {
            name if name.contains(HIDDEN) => name.split_once(STANDS_FOR).map_or("", |(_, own)| own).to_owned(),
            name => name,
        });
        let variable = variable(true, id);
        self.proofs.extend(quote!(let #name = #variable;));
        id
    }

    /// The nest's own local of this name, if there is one.
    pub(super) fn own(&self, name: &str) -> Option<&Local> {
        self.in_scope.iter().rfind(|local| plain_name(&local.name) == name)
    }

    /// Like `own`, but has rustc prove which variable the name means.
    pub(super) fn resolve(&mut self, name: &Ident) -> Option<&Local> {
        let text = plain_name(name);
        if let Some(&Local { id, .. }) = self.own(&text) {
            self.proofs.extend(proof(name, true, id));
        } else if text != "self" && self.outside.is_local(&text) {
            let number = self.captured.iter().position(|known| plain_name(known) == text).unwrap_or_else(|| {
                self.captured.push(name.clone());
                self.captured.len() - 1
            });
            self.proofs.extend(proof(name, false, number));
        }
        self.own(&text)
    }

    /// `expr` as a place outside the nest.
    pub(super) fn outer_place(&mut self, expr: &Expr) -> Option<Place> {
        Place::new(expr).filter(|place| place.root.as_ref().is_none_or(|root| self.resolve(root).is_none()))
    }

    /// Whether a place is spelled like a constant, and is no local. A kernel for each of its values is then affordable.
    pub(super) fn is_constant(&self, place: &Place) -> bool {
        place.root_name().is_none_or(|root| root.starts_with(char::is_uppercase) && !self.outside.may_be_local(&root))
    }

    pub(super) fn proofs(self) -> TokenStream {
        let (captured, proofs) = (&self.captured, &self.proofs);
        let variables = (0..captured.len()).map(|number| variable(false, number));
        quote!(#(let #captured = #variables;)* #proofs)
    }

    /// Adds a proof that a macro is std's or ndarray's. `arguments` are any that suit the macro which is meant.
    pub(super) fn prove_macro(&mut self, name: &syn::Path, arguments: TokenStream) {
        self.proofs.extend(macro_proof(name, arguments));
    }

    /// Has rustc confirm the names in code that is dropped because it repeats other code.
    pub(super) fn prove_all(&mut self, code: &Expr) {
        struct Prove<'n, 'a>(&'n mut Names<'a>);
        impl syn::visit::Visit<'_> for Prove<'_, '_> {
            fn visit_expr_path(&mut self, path: &syn::ExprPath) {
                path.path.get_ident().into_iter().for_each(|name| _ = self.0.resolve(name));
            }
        }
        syn::visit::Visit::visit_expr(&mut Prove(self), code);
    }
}

pub(super) fn macro_proof(name: &syn::Path, arguments: TokenStream) -> TokenStream {
    let runtime = runtime();
    quote!({ use #runtime::probe::macros::*; let _ = || { #name!(#arguments); }; })
}

fn variable(is_own: bool, number: usize) -> TokenStream {
    let runtime = runtime();
    quote!(#runtime::probe::Variable::<#is_own, #number>)
}

fn proof(name: &Ident, is_own: bool, number: usize) -> TokenStream {
    let variable = variable(is_own, number);
    let variable = located(quote!(#variable.is(#name)), name);
    quote!(#variable;)
}
