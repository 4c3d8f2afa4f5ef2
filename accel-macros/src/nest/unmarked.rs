//! Words the error for a call of a function that lacks `#[offload(routine)]`.
//!
//! Only an error about a trait can have our message, and only a trait declared for the call can name the function.

use accel_compiler::ir::Type;
use accel_compiler::source::builtin::families;
use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::{Expr, GenericArgument, Ident, Lit, PathArguments};

use super::spans::{ends, located, relocated};
use crate::declarations::Declarations;
use crate::place::{peel, plain_name};
use crate::tokens::{line_of, probes, spelling, words};

/// Declares the trait `AccelRoutine<B, O>`, which nothing implements, and whose error is `message`.
fn missing_trait(message: &str, notes: &[&str]) -> TokenStream {
    quote! {
        #[diagnostic::on_unimplemented(message = #message, label = "neither built in nor marked" #(, note = #notes)*)]
        trait AccelRoutine<B: ?::core::marker::Sized, O> {}
    }
}

/// Whether `name` is a single name that nothing is likely to declare.
pub(super) fn is_misspelt(name: &Expr) -> bool {
    let Expr::Path(syn::ExprPath { path, qself: None, .. }) = peel(name) else { return false };
    let lacks = |name: &Ident| {
        Declarations::around(name.span()).is_some_and(|file| file.lacks(&plain_name(name), line_of(name.span())))
    };
    path.get_ident().is_some_and(lacks)
}

/// Whether the companion of a free function may be looked up by a `use`.
fn may_import(path: &syn::Path, file: &Declarations) -> bool {
    let (Some(first), Some(last)) = (path.segments.first(), path.segments.last()) else { return false };
    let (first, name) = (plain_name(&first.ident), plain_name(&last.ident));
    let is_qualified = path.segments.len() > 1;
    let is_anchored =
        path.leading_colon.is_some() || is_qualified && ["crate", "self", "super", "std"].contains(&&*first);
    !file.marks(&name) && (is_anchored || file.may_import(&first, &name))
}

/// The parameters by which a stand-in for a companion takes these arguments, and the fields that use them.
///
/// A name may be a type's or a constant's. The guess matters only where there is no companion, and so an error anyway.
fn parameters_for(generics: &PathArguments, file: &Declarations) -> [TokenStream; 3] {
    let [mut declared, mut used, mut fields] = <[TokenStream; 3]>::default();
    let PathArguments::AngleBracketed(generics) = generics else { return [declared, used, fields] };
    for (position, argument) in generics.args.iter().enumerate() {
        let (name, text) = (format_ident!("Accel{position}"), spelling(argument));
        let constant = match argument {
            GenericArgument::Lifetime(_) => return Default::default(),
            _ if text == "true" || text == "false" => Some("bool"),
            GenericArgument::Const(Expr::Lit(syn::ExprLit { lit: Lit::Int(number), .. })) => {
                Some(if number.suffix().is_empty() { "i128" } else { number.suffix() })
            }
            _ if text.starts_with('-') => Some("i128"),
            GenericArgument::Const(_) => words(&text).find_map(|it| file.type_of_constant(it)).or(Some("usize")),
            _ => file.type_of_constant(&text),
        };
        let constant = constant.map(|ty| if ty == "i128" || Type::named(ty).is_some() { ty } else { "usize" });
        match constant.map(|ty| format_ident!("{ty}")) {
            Some(ty) => declared.extend(quote!(const #name: ::core::primitive::#ty,)),
            None => {
                declared.extend(quote!(#name: ?::core::marker::Sized,));
                fields.extend(quote!(#name: ::core::marker::PhantomData<#name>,));
            }
        }
        used.extend(quote!(#name,));
    }
    [declared, used, fields]
}

/// An expression for `function` that ties `probe` to its companion, and whose error says so if there is none.
/// `None` if the function is likely to have one, or if a `use` of it could break a valid program.
pub(super) fn free_function(function: &Expr, probe: &TokenStream) -> Option<TokenStream> {
    let Expr::Path(function @ syn::ExprPath { qself: None, .. }) = function else { return None };
    let file = Declarations::around(function.path.segments.last()?.ident.span())?;
    let mut path = may_import(&function.path, &file).then(|| function.path.clone())?;
    let generics = std::mem::take(&mut path.segments.last_mut()?.arguments);
    let (probes, name, span) = (probes(), spelling(&path), ends(&path).1);
    let message = format!("a nest cannot call `{name}`: add `#[offload(routine)]` to that function");
    let missing =
        missing_trait(&message, &["if it is another crate's, write one of your own, or call it before the loop"]);
    let (alias, probe) = (Ident::new("__AccelCallee", span), relocated(probe.clone(), span));
    let [declared, used, fields] = parameters_for(&generics, &file);
    // The inner `use` hides the outer type only if there is a companion. rustc refuses it if the name is a variable's.
    let lookup = quote! {
        #missing
        struct #alias<#declared> { #fields }
        impl<#declared> #alias<#used> {
            fn offload_routine<F>(_: #probes::Probe<(#probes::NoCompanion, F)>, function: F) -> F where (): AccelRoutine<F, ()> {
                function
            }
        }
    };
    let tied =
        quote_spanned!(span=> { use #path as #alias; #alias #generics::offload_routine(#probe, #alias #generics) });
    Some(located(quote!(::core::convert::identity({ #lookup #tied })), function))
}

/// The end of the search for what a method or an associated function means.
pub(super) struct Ending {
    /// The message of a failed search. `None` if the runtime's message will do, which lacks the function's name.
    message: Option<String>,
    /// Whether there may be no such function at all.
    is_unknown: bool,
    /// Whether a built-in method of this name takes another number of arguments, which rustc would then report itself.
    may_be_miscounted: bool,
}

impl Ending {
    /// The ending for a call of `name`. One that is likely to be right gets no message.
    /// `arguments` does not count `self`.
    pub(super) fn of(name: &Ident, may_be_built_in: bool, arguments: usize) -> Ending {
        let (name, file) = (plain_name(name), Declarations::around(name.span()));
        let is_unmarked = file.as_ref().is_some_and(|file| file.unmarked.contains(&name));
        let proviso = if is_unmarked { "" } else { "if it is yours, " };
        let message =
            || format!("a nest cannot call `{name}` of `{{B}}`: {proviso}add `#[offload(routine)]` to its `impl`");
        let may_be_miscounted =
            !is_unmarked && (0..=2).any(|other| other != arguments && !families(&name, other).is_empty());
        let is_unknown = !is_unmarked && !may_be_built_in && !file.is_some_and(|file| file.marks(&name));
        Ending {
            message: (is_unmarked || is_unknown && !may_be_miscounted).then(message),
            is_unknown,
            may_be_miscounted,
        }
    }

    /// The ending for `Owner::name(..)`, if `Owner` is a trait without the attribute.
    /// rustc would report the missing sibling as another error.
    pub(super) fn of_unmarked_trait(owner: &Ident, name: &Ident) -> Option<Ending> {
        let message = || {
            format!("a nest cannot call `{owner}::{name}`: add `#[offload(routine)]` to the trait and to each `impl`")
        };
        let file = Declarations::around(owner.span())?;
        [owner, name].iter().all(|it| file.leaves_unmarked(&plain_name(it))).then(|| Ending {
            message: Some(message()),
            is_unknown: false,
            may_be_miscounted: false,
        })
    }

    /// Calls with the same key can share their items.
    pub(super) fn key(&self) -> &str {
        self.message.as_deref().unwrap_or_default()
    }

    /// The call that ends the search.
    pub(super) fn method(&self) -> TokenStream {
        match (&self.message, self.may_be_miscounted) {
            (Some(_), _) => quote!(settle()),
            (None, true) => quote!(conclude_last(0)),
            (None, false) => quote!(conclude()),
        }
    }

    /// A second trait with a method that may be misspelt, out of everything's scope.
    ///
    /// rustc would point at the fence as the one trait with that method, but not in every copy,
    /// and so show its error twice.
    pub(super) fn rival_of_fence(&self, name: &Ident) -> Option<TokenStream> {
        self.is_unknown.then(|| {
            quote!({
                trait AccelLooksForThisMethod: ::core::marker::Sized { fn #name(self) {} }
                impl<T> AccelLooksForThisMethod for T {}
            })
        })
    }

    /// The items that give a failed search the method `settle`, whose error is the message.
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
