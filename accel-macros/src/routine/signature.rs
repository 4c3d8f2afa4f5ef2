//! Rewrites a routine's signature for the items that describe it.

use proc_macro2::TokenStream;
use quote::{format_ident, quote, quote_spanned};
use syn::visit_mut::{self, VisitMut};
use syn::{
    Error, FnArg, GenericParam, Ident, Lifetime, Pat, Receiver, ReceiverKind, Result, ReturnType, Signature, Type,
    parse_quote,
};

use crate::tokens::{RECEIVER, first_span, runtime};

/// Puts another type in the place of each `impl Trait`.
struct Replace<F>(F);

impl<F: FnMut(&syn::TypeImplTrait) -> Type> VisitMut for Replace<F> {
    fn visit_type_mut(&mut self, ty: &mut Type) {
        visit_mut::visit_type_mut(self, ty);
        if let Type::ImplTrait(bounds) = ty {
            *ty = self.0(bounds);
        }
    }
}

/// The signature with a type parameter for each `impl Trait` among its parameters.
pub(super) fn with_named_types(signature: &Signature) -> Signature {
    let (mut signature, mut named) = (signature.clone(), Vec::<GenericParam>::new());
    let mut replace = Replace(|syn::TypeImplTrait { bounds, .. }: &syn::TypeImplTrait| {
        let name = format_ident!("AccelImpl{}", named.len());
        named.push(parse_quote!(#name: #bounds));
        parse_quote!(#name)
    });
    signature.inputs.iter_mut().for_each(|input| replace.visit_fn_arg_mut(input));
    signature.generics.params.extend(named);
    signature
}

/// The type of a function's result, unless that has an `impl Trait`.
pub(super) fn result(signature: &Signature) -> Option<Type> {
    let ReturnType::Type(_, ty) = &signature.output else { return Some(parse_quote!(())) };
    let (mut ty, mut is_named) = ((**ty).clone(), true);
    Replace(|_: &syn::TypeImplTrait| {
        is_named = false;
        parse_quote!(_)
    })
    .visit_type_mut(&mut ty);
    is_named.then_some(ty)
}

/// `ty` with `lifetime` in the place of every lifetime, for code that is not borrow-checked.
pub(super) fn with_lifetime(mut ty: Type, lifetime: Lifetime) -> Type {
    struct Set(Lifetime);
    impl VisitMut for Set {
        fn visit_lifetime_mut(&mut self, lifetime: &mut Lifetime) {
            *lifetime = self.0.clone();
        }

        fn visit_type_reference_mut(&mut self, reference: &mut syn::TypeReference) {
            reference.lifetime = Some(self.0.clone());
            self.visit_type_mut(&mut reference.elem);
        }
    }
    Set(lifetime).visit_type_mut(&mut ty);
    ty
}

fn without_lifetimes(ty: Type) -> Type {
    with_lifetime(ty, parse_quote!('_))
}

/// `None` if a method takes `self` by value, and else whether the reference is mutable.
pub(super) fn borrow_of(receiver: &Receiver) -> Result<Option<bool>> {
    let is_self = |ty: &Type| matches!(ty, Type::Path(name) if name.path.is_ident("Self"));
    match &receiver.kind {
        ReceiverKind::Value => Ok(None),
        ReceiverKind::Reference(.., mutable) => Ok(Some(mutable.is_some())),
        ReceiverKind::Typed(_, ty) if is_self(ty) => Ok(None),
        ReceiverKind::Typed(_, ty)
            if let Type::Reference(reference) = &**ty
                && is_self(&reference.elem) =>
        {
            Ok(Some(reference.mutability.is_some()))
        }
        _ => Err(Error::new_spanned(receiver, "a routine takes `self`, `&self` or `&mut self`")),
    }
}

/// Each parameter as a pattern with its type, and a value for it in the typed copy.
pub(super) fn parameters(signature: &Signature) -> Result<Vec<(Pat, TokenStream)>> {
    let runtime = runtime();
    let parameter = |input: &FnArg| {
        let mut typed: syn::PatType = match input {
            FnArg::Typed(typed) => typed.clone(),
            FnArg::Receiver(receiver) => {
                let (name, mutable) = (Ident::new(RECEIVER, receiver.self_token.span), receiver.mutability);
                let borrow = borrow_of(receiver)?.map(|is_mutable| if is_mutable { quote!(&mut) } else { quote!(&) });
                parse_quote!(#mutable #name: #borrow Self)
            }
        };
        (typed.attrs, *typed.ty) = (Vec::new(), without_lifetimes(*typed.ty.clone()));
        Ok((Pat::Type(typed), quote!(#runtime::layers::never())))
    };
    signature.inputs.iter().map(parameter).collect()
}

/// The arrow and the result of the typed copy.
pub(super) fn output(signature: &Signature) -> TokenStream {
    result(signature).map(without_lifetimes).map(|ty| quote!(-> #ty)).unwrap_or_default()
}

/// The parameters but `self`, without their patterns. They keep their spans, which the error for a wrong call shows.
pub(super) fn unnamed_parameters(signature: &Signature) -> Vec<TokenStream> {
    let unnamed = |input: &FnArg| {
        let FnArg::Typed(syn::PatType { pat, ty, .. }) = input else { return None };
        Some(quote_spanned!(first_span(pat)=> _: #ty))
    };
    signature.inputs.iter().filter_map(unnamed).collect()
}

/// The types of the parameters but `self`.
pub(super) fn types(signature: &Signature) -> Vec<&Type> {
    signature
        .inputs
        .iter()
        .filter_map(|input| if let FnArg::Typed(typed) = input { Some(&*typed.ty) } else { None })
        .collect()
}
