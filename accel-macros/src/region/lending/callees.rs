//! The callee's end of a loan, and the proofs that a call reaches it. The runtime's `callees` says how those work.

use proc_macro2::TokenStream;
use quote::{ToTokens, format_ident, quote};
use syn::{ExprMethodCall, FnArg, Ident, ItemFn, Pat, ReceiverKind, Signature, Stmt, Visibility, parse_quote};

use super::arguments::may_borrow;
use super::enclosure::is_in_inherent_impl;
use super::rivals::has_awkward_rival;
use crate::place::plain_name;
use crate::region::bindings::BindingId;
use crate::region::handles::Handles;
use crate::tokens::{allow_lints, hidden, runtime};

const SECTION: &str = concat!("accel_offload_", env!("CARGO_PKG_VERSION_MAJOR"), "_", env!("CARGO_PKG_VERSION_MINOR"));

fn offers_marker_of(method: &Ident) -> Ident {
    format_ident!("__accel_offers_{}", plain_name(method))
}

/// Whether a function has a parameter that is worth an offer,
/// and no attribute that could delete a parameter and shift the others.
fn takes_offers(signature: &Signature) -> bool {
    let typed =
        || signature.inputs.iter().filter_map(|it| if let FnArg::Typed(typed) = it { Some(typed) } else { None });
    typed().any(|it| may_borrow(&it.ty)) && typed().all(|it| it.attrs.is_empty())
}

/// Makes it known to callers that the function takes offers. For a method, returns the sibling that proves it.
pub(in crate::region) fn publish(function: &mut ItemFn) -> Option<TokenStream> {
    let is_placed = function.attrs.iter().any(|it| it.to_token_stream().to_string().contains("link_section"));
    if !takes_offers(&function.sig) || is_placed {
        return None;
    }
    // The section is an ordinary one for code, and holds nothing but functions.
    function.attrs.push(parse_quote!(#[cfg_attr(target_os = "linux", unsafe(link_section = #SECTION))]));
    let ReceiverKind::Reference(_, _, mutability) = &function.sig.receiver()?.kind else { return None };
    // Only an inherent `impl` can take a sibling. A method without a visibility may be in a trait, or in its `impl`.
    if matches!(function.vis, Visibility::Inherited) && !is_in_inherent_impl(&function.sig.ident) {
        return None;
    }
    if has_awkward_rival(&function.sig.ident) {
        return None;
    }
    let (runtime, allow, visibility, sibling) =
        (runtime(), allow_lints(), &function.vis, offers_marker_of(&function.sig.ident));
    let receiver = if mutability.is_some() { quote!(ByUnique) } else { quote!(ByShared) };
    let cfg = function.attrs.iter().filter(|it| it.path().is_ident("cfg"));
    Some(quote! {
        #(#cfg)*
        #[doc(hidden)]
        #allow
        #visibility fn #sibling(&self) -> #runtime::callees::Sibling<Self, #runtime::callees::#receiver> {
            #runtime::layers::never()
        }
    })
}

/// Whether a parameter is a variable that may be lent a mapping.
pub(in crate::region) fn may_adopt(parameter: &syn::PatType) -> bool {
    matches!(&*parameter.pat, Pat::Ident(name) if name.by_ref.is_none() && name.subpat.is_none())
        && may_borrow(&parameter.ty)
}

/// The statement that takes the caller's offers, before any code of the user's.
/// `adopters` pairs the position of each parameter that may adopt one with its binding.
pub(in crate::region) fn prologue(
    signature: &Signature,
    handles: &Handles,
    adopters: &[(usize, BindingId)],
) -> Option<Stmt> {
    let (runtime, offers, mut code) = (runtime(), hidden("offers"), TokenStream::new());
    for (position, parameter) in signature.inputs.iter().enumerate().filter(|_| takes_offers(signature)) {
        let pattern = match parameter {
            FnArg::Typed(typed) if let Pat::Ident(name) = &*typed.pat => name,
            FnArg::Typed(_) => continue,
            FnArg::Receiver(syn::Receiver { self_token, .. }) => {
                code.extend(quote!(#runtime::expose(&#self_token);));
                continue;
            }
        };
        let (name, is_mutable) = (&pattern.ident, pattern.mutability.is_some());
        code.extend(quote!(#runtime::expose(&#name);));
        let adopter = adopters.iter().find(|(own, _)| *own == position);
        if let Some(handle) = adopter.and_then(|(_, binding)| handles.of_parameter(*binding)) {
            code.extend(quote!(#offers.adopt(#position, &mut #handle, (&#runtime::Argument(&#name)).accel_described(), #is_mutable);));
        }
    }
    let allow = allow_lints();
    takes_offers(signature).then(|| {
        parse_quote! {
            #allow
            let () = if let ::core::option::Option::Some(mut #offers) = #runtime::Offers::take() {
                use #runtime::{KnownArray as _, Unknown as _};
                #code
                #offers.decline();
            };
        }
    })
}

/// Code for a `bool` that is true only if the call finds an inherent method that has a sibling.
pub(super) fn method_takes_offers(call: &ExprMethodCall) -> TokenStream {
    if has_awkward_rival(&call.method) {
        return quote!(false);
    }
    let (runtime, ExprMethodCall { receiver, method, .. }, sibling) = (runtime(), call, offers_marker_of(&call.method));
    let [base, passed, found, tried] = ["base", "passed", "found", "tried"].map(hidden);
    let (parameters, arguments) =
        (vec![quote!(_: ()); call.args.len()], vec![quote!(#runtime::layers::never()); call.args.len()]);
    let fence = |receiver: TokenStream| quote!(fn #method(#receiver, #(#parameters),*) -> #runtime::callees::Fenced { #runtime::callees::Fenced });
    let (by_value, by_unique) = (fence(quote!(self)), fence(quote!(&mut self)));
    // The receiver comes first, as the names that follow could hide its own.
    crate::region::ask(quote!(.takes_offers()), |answer| {
        quote! {
            let #base = #runtime::layers::Layer::of(&#receiver);
            {
                use #runtime::callees::{NoReference as _, NoSearch as _};
                trait Absent { fn #sibling(&mut self) -> #runtime::callees::Sibling<Self, #runtime::callees::Absent> { loop {} } }
                impl<T: ?::core::marker::Sized> Absent for T {}
                struct Vacant;
                impl Vacant { #by_value }
                let (#base, #passed) = #base.accel_receiver();
                let (#found, mut #tried) = (*#base.unique()).#sibling().search(#passed).accel_tried(Vacant);
                #answer.tie((#base, #found, (
                    {
                        trait AfterOtherMethods { #by_unique }
                        impl<T> AfterOtherMethods for &T {}
                        impl<T> AfterOtherMethods for &mut T {}
                        #tried.0.#method(#(#arguments),*)
                    },
                    {
                        trait ConflictsWithAMethodThatTakesSelf: ::core::marker::Sized { #by_value }
                        impl<T> ConflictsWithAMethodThatTakesSelf for T {}
                        #tried.1.#method(#(#arguments),*)
                    },
                )));
            }
        }
    })
}
