//! The operators of a marked type: those that it derives, and a list of the usual ones for generic code.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::{DeriveInput, GenericParam, Ident, TypeParamBound};

use crate::tokens::{operator_type, probes, runtime};

/// A parameter with only these bounds can be a float.
const BOUNDS_OF_FLOATS: &str = "Copy Clone Debug Default PartialEq PartialOrd Send Sync Float Num Element Offload";

pub(super) fn derived(item: &DeriveInput, derived: &[Ident]) -> TokenStream {
    let (runtime, probes, name, (declared, used, bounds)) =
        (runtime(), probes(), &item.ident, item.generics.split_for_impl());
    let methods = |derive: &Ident| match derive.to_string().as_str() {
        "PartialEq" => ["eq", "ne"].as_slice(),
        "PartialOrd" => &["lt", "le", "gt", "ge"],
        _ => &[],
    };
    let operators = derived.iter().flat_map(methods).map(|method| operator_type(method));
    let body = quote!(fn meaning() -> #runtime::source::Hole { #probes::derived::<Self>() });
    operators.map(|operator| quote!(impl #declared #probes::Described<#operator, #name #used> for #name #used #bounds { #body })).collect()
}

/// The types to list operators for, each with its scalar operands. The `impl`s of a generic type mostly have bounds
/// that only an instance meets, so its instances for floats are listed too.
fn instances(item: &DeriveInput) -> Vec<(TokenStream, Vec<TokenStream>)> {
    let floats = vec![quote!(::core::primitive::f32), quote!(::core::primitive::f64)];
    let is_met = |bound: &TypeParamBound| match bound {
        TypeParamBound::Trait(bound) => {
            bound.path.segments.last().is_some_and(|last| BOUNDS_OF_FLOATS.split(' ').any(|it| last.ident == it))
        }
        _ => true,
    };
    let own = item.generics.type_params().map(|parameter| parameter.ident.to_token_stream());
    let mut instances = vec![(quote!(Self), floats.iter().cloned().chain(own).collect())];
    let may_be_float =
        item.generics.where_clause.is_none() && item.generics.type_params().all(|it| it.bounds.iter().all(is_met));
    for float in floats.into_iter().filter(|_| may_be_float && item.generics.type_params().count() == 1) {
        let argument = |parameter: &GenericParam| match parameter {
            GenericParam::Type(_) => float.clone(),
            GenericParam::Lifetime(parameter) => parameter.lifetime.to_token_stream(),
            GenericParam::Const(parameter) => parameter.ident.to_token_stream(),
        };
        let (name, arguments) = (&item.ident, item.generics.params.iter().map(argument));
        instances.push((quote!(#name<#(#arguments),*>), vec![float.clone()]));
    }
    instances
}

/// An expression that lists those of the type's usual operators whose `impl`s are marked.
pub(super) fn list(item: &DeriveInput) -> TokenStream {
    let (probes, size, mut entries) = (probes(), quote!(::core::primitive::usize), Vec::new());
    let mut add = |methods: &str, left: &TokenStream, right: &TokenStream| {
        for (method, operator) in methods.split_whitespace().map(|method| (method, operator_type(method))) {
            entries.push(quote!((#method, #probes::Listed::<#operator, #left, #right>::ENTRY)));
        }
    };
    for (ty, scalars) in &instances(item) {
        add(
            "add sub mul div add_assign sub_assign mul_assign div_assign rem bitand bitor bitxor eq ne lt le gt ge",
            ty,
            ty,
        );
        add("neg not clone default zero one", ty, &quote!(()));
        for scalar in scalars {
            add("add sub mul div add_assign sub_assign mul_assign div_assign", ty, scalar);
            add("mul", scalar, ty);
        }
        for index in [
            quote!(#size),
            quote!((#size, #size)),
            quote!([#size; 2]),
            quote!((#size, #size, #size)),
            quote!([#size; 3]),
        ] {
            add("index index_mut", ty, &index);
        }
    }
    quote!(#probes::overloads(&[#(#entries),*]))
}
