//! Describes the functions of an inherent `impl`, of a marked trait and of its `impl`s, each by a sibling.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{Attribute, Block, ImplItem, ItemFn, ItemImpl, ItemTrait, Signature, TraitItem, Visibility, parse_quote};

use super::signature;
use crate::nest::OwnTrait;
use crate::tokens::{allow_lints, probes, runtime, sibling_of, words};

/// Guesses whether a function stands in an `impl`.
/// An attribute cannot see that, and a companion does not compile there.
pub(super) fn is_associated(function: &ItemFn) -> bool {
    let mentions_self = || words(&function.to_token_stream().to_string()).any(|word| word == "Self");
    function.sig.receiver().is_some() || mentions_self() || is_indented_under_impl().unwrap_or(false)
}

/// Whether the source text shows an `impl` around the attribute: on its own line,
/// or on the nearest that is indented less.
fn is_indented_under_impl() -> Option<bool> {
    let attribute = proc_macro::Span::call_site();
    let text = (attribute.column() > 1).then(|| std::fs::read_to_string(attribute.local_file()?).ok())??;
    let lines = Vec::from_iter(text.lines().take(attribute.line()));
    let indentation = |line: &str| line.len() - line.trim_start().len();
    let (own, earlier) = lines.split_last()?;
    let is_heading = |line: &&&str| !["", "{", "where"].contains(&line.trim()) && indentation(line) < indentation(own);
    let heading = if own.trim_start().starts_with('#') { earlier.iter().rfind(is_heading)? } else { own };
    Some(words(heading).next() == Some("impl"))
}

/// Whether a function has an `#[offload]` attribute of its own, in which case its `impl` or trait does not describe it.
fn is_offloaded(attributes: &[Attribute]) -> bool {
    attributes.iter().any(|attribute| attribute.path().segments.last().is_some_and(|last| last.ident == "offload"))
}

/// Where a function is.
#[derive(Clone, Copy)]
enum Home<'a> {
    Inherent(&'a Visibility),
    Trait,
    TraitImpl(&'a OwnTrait),
}

fn sibling(attributes: &[Attribute], written: &Signature, body: Option<&mut Block>, home: Home) -> TokenStream {
    let (runtime, probes, allow, mut signature) =
        (runtime(), probes(), allow_lints(), signature::with_named_types(written));
    let body = body.map_or(quote!(;), |body| {
        let description =
            super::describe(&signature, body, if let Home::TraitImpl(own) = home { Some(own) } else { None });
        quote!({ #probes::sibling(|| { #description }) })
    });
    let receiver = signature.receiver().map(|receiver| syn::Receiver { mutability: None, ..receiver.clone() });
    let taken = match receiver.as_ref().and_then(|receiver| signature::borrow_of(receiver).ok()?) {
        None => quote!(Value),
        Some(false) => quote!(Shared),
        Some(true) => quote!(Unique),
    };
    let result = signature::result(&signature).map_or(quote!(#probes::Unnamed), |ty| quote!(#probes::Exactly<#ty>));
    // `Self: Sized` on the sibling keeps the trait fit for `dyn`.
    if let Home::Trait = home {
        signature.generics.make_where_clause().predicates.push(parse_quote!(Self: ::core::marker::Sized));
    }
    let (name, parameters, generics, bounds) = (
        sibling_of(&signature.ident),
        signature::unnamed_parameters(&signature),
        &signature.generics,
        &signature.generics.where_clause,
    );
    let (receiver, conditions) =
        (receiver.into_iter(), attributes.iter().filter(|attribute| attribute.path().is_ident("cfg")));
    let visibility = if let Home::Inherent(visibility) = home { Some(visibility) } else { None };
    quote! {
        #(#conditions)*
        #[doc(hidden)]
        #allow
        #visibility fn #name #generics(#(#receiver,)* #(#parameters),*)
            -> #probes::Sibling<Self, #probes::#taken, #result, impl ::core::ops::Fn() -> #runtime::source::Routine>
        #bounds #body
    }
}

/// The signature of a method that a marked trait requires, and that only a marked `impl` gets.
/// An unmarked `impl` that overrode a default method would inherit its sibling.
fn mark() -> TokenStream {
    quote!(#[doc(hidden)] fn __put_offload_routine_on_this_impl() where Self: ::core::marker::Sized)
}

pub(super) fn expand_one(mut function: ItemFn) -> TokenStream {
    let sibling = sibling(&function.attrs, &function.sig, Some(&mut function.block), Home::Inherent(&function.vis));
    quote!(#function #sibling)
}

pub(super) fn expand_impl(mut block: ItemImpl) -> TokenStream {
    let plain = |item: &ImplItem| match item {
        ImplItem::Fn(function) if signature::with_named_types(&function.sig).generics.type_params().count() == 0 => {
            Some(function.sig.ident.clone())
        }
        _ => None,
    };
    let own = block
        .trait_
        .as_ref()
        .map(|(path, _)| OwnTrait { path: path.clone(), functions: block.items.iter().filter_map(plain).collect() });
    let mut added = Vec::from_iter(own.as_ref().map(|_| mark().into_iter().chain(quote!({})).collect()));
    for item in &mut block.items {
        if let ImplItem::Fn(syn::ImplItemFn { attrs, vis, sig, block, .. }) = item
            && !is_offloaded(attrs)
        {
            added.push(sibling(attrs, sig, Some(block), own.as_ref().map_or(Home::Inherent(vis), Home::TraitImpl)));
        }
    }
    block.items.extend(added.into_iter().map(ImplItem::Verbatim));
    block.into_token_stream()
}

pub(super) fn expand_trait(mut definition: ItemTrait) -> TokenStream {
    let mut added = vec![mark().into_iter().chain(quote!(;)).collect()];
    for item in &mut definition.items {
        if let TraitItem::Fn(syn::TraitItemFn { attrs, sig, default, .. }) = item
            && !is_offloaded(attrs)
        {
            added.push(sibling(attrs, sig, default.as_mut(), Home::Trait));
        }
    }
    definition.items.extend(added.into_iter().map(TraitItem::Verbatim));
    definition.into_token_stream()
}
