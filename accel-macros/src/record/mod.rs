//! Expands `#[offload]` on a struct or an enum.
//!
//! The attribute only adds a derive of ours, which sees the item as it is after `cfg` and any other attribute.

mod overloads;
mod words;

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::punctuated::Punctuated;
use syn::{Data, DeriveInput, Error, Fields, Ident, Member, Path, Result, Token, Visibility, parse_quote};

use crate::declarations::Declarations;
use crate::place::{field_name, plain_name};
use crate::tokens::{allow_lints, probes, runtime, sibling_of};

/// The derives that a nest knows.
const DERIVES: [&str; 5] = ["Clone", "Debug", "Default", "PartialEq", "PartialOrd"];

/// A struct's body or an enum's variant.
struct Variant<'a> {
    path: TokenStream,
    name: &'a Ident,
    fields: &'a Fields,
}

impl Variant<'_> {
    fn members(&self) -> Vec<Member> {
        self.fields.members().collect()
    }

    /// The runtime's description of each field's type.
    fn types(&self) -> Vec<TokenStream> {
        let probes = probes();
        self.fields.iter().map(|syn::Field { ty, .. }| quote!(#probes::Field::<#ty>)).collect()
    }
}

pub(crate) fn mark(mut item: DeriveInput) -> TokenStream {
    let lists = item.attrs.iter().filter(|attribute| attribute.path().is_ident("derive"));
    let derived =
        lists.filter_map(|list| list.parse_args_with(Punctuated::<Path, Token![,]>::parse_terminated).ok()).flatten();
    let is_standard =
        |path: &Path| path.segments.len() == 1 || path.segments[0].ident == "std" || path.segments[0].ident == "core";
    let names = derived.filter(is_standard).filter_map(|path| Some(path.segments.last()?.ident.clone()));
    let (runtime, names) = (runtime(), Vec::from_iter(names.filter(|name| DERIVES.iter().any(|known| name == known))));
    item.attrs.extend([parse_quote!(#[derive(#runtime::OffloadedType)]), parse_quote!(#[accel_derives(#(#names),*)])]);
    item.into_token_stream()
}

pub(crate) fn derive(item: &DeriveInput) -> Result<TokenStream> {
    let variants = match &item.data {
        Data::Struct(body) => vec![Variant { path: quote!(Self), name: &item.ident, fields: &body.fields }],
        Data::Enum(body) if !body.variants.is_empty() => body
            .variants
            .iter()
            .map(|syn::Variant { ident: name, fields, .. }| Variant { path: quote!(Self::#name), name, fields })
            .collect(),
        _ => {
            return Err(Error::new(
                item.ident.span(),
                "`#[offload]` goes on a struct, or on an enum that has variants",
            ));
        }
    };
    let list = item.attrs.iter().find(|attribute| attribute.path().is_ident("accel_derives"));
    let derived =
        list.map(|list| list.parse_args_with(Punctuated::<Ident, Token![,]>::parse_terminated)).transpose()?;
    let derived = Vec::from_iter(derived.into_iter().flatten());

    let (runtime, probes, allow, name, (declared, used, bounds)) =
        (runtime(), probes(), allow_lints(), &item.ident, item.generics.split_for_impl());
    let (record, samples, offload) =
        (record(item, &variants, &derived), samples(item, &variants), words::offload(item, &variants));
    let needs_equality =
        derived.iter().any(|name| name == "PartialOrd") && !derived.iter().any(|name| name == "PartialEq");
    let equality = needs_equality
        .then(|| quote!(impl ::core::cmp::PartialEq for __AccelSample { fn eq(&self, _: &Self) -> bool { true } }));
    let comparisons = overloads::derived(item, &derived);
    // An inherent `clone` would come before the derived one.
    let rival = derived.iter().find(|name| *name == "Clone").map(|word| {
        let proof = quote_spanned!(word.span()=> #probes::same(<Self as ::core::clone::Clone>::clone, Self::clone));
        quote!(impl #declared #name #used #bounds { fn __accel_has_no_other_clone() where for<'accel> Self: ::core::clone::Clone { #proof; } })
    });
    let reserved = reserved_names(item);
    Ok(quote! {
        #allow
        #[allow(deprecated)]
        const _: () = {
            use #probes::{OpaqueField as _, Unlisted as _};

            impl #declared #probes::Marked for #name #used #bounds {
                const ACCEL_RECORD: &'static #runtime::source::Record = &#record;
                #samples
            }

            impl #declared #runtime::Known for #name #used #bounds {
                type AccelOrigin = #runtime::Own;
                type AccelReferent = Self;
            }

            impl #declared #runtime::Holder for #name #used #bounds {
                fn accel_stays_in(__accel_function: ::core::any::TypeId) -> bool {
                    #runtime::is_swap_of::<Self>(__accel_function)
                }
            }

            #offload
            #comparisons
            #rival
            #reserved

            // A derive of the user's with one of these names would be ambiguous.
            const _: () = {
                use #probes::derives::*;
                #[derive(#(#derived),*)]
                struct __AccelSample;
                #equality
            };
        };
    })
}

/// Keeps a routine from having the name of a variant. A path would mean the variant, but find the routine's sibling.
fn reserved_names(item: &DeriveInput) -> Option<TokenStream> {
    let Data::Enum(body) = &item.data else { return None };
    let (name, (declared, used, bounds)) = (&item.ident, item.generics.split_for_impl());
    let callable = body.variants.iter().filter(|variant| matches!(variant.fields, Fields::Unnamed(_)));
    let functions = callable.map(|syn::Variant { ident, .. }| {
        // The variant's own name makes the clearer error, but rustc would also suggest it for a misspelt variant.
        let is_likely = Declarations::around(ident.span()).is_some_and(|file| file.has_member(&plain_name(ident)));
        let reserved = if is_likely { ident.clone() } else { sibling_of(ident) };
        quote_spanned!(ident.span()=> fn #reserved() {})
    });
    Some(quote!(impl #declared #name #used #bounds { #(#functions)* }))
}

fn record(item: &DeriveInput, variants: &[Variant], derived: &[Ident]) -> TokenStream {
    let (runtime, probes, name, overloads) = (runtime(), probes(), plain_name(&item.ident), overloads::list(item));
    let own = if let Data::Enum(body) = &item.data { Vec::from_iter(&body.variants) } else { Vec::new() };
    let (is_enum, has_fields) =
        (!own.is_empty(), variants.iter().any(|variant| !matches!(variant.fields, Fields::Unit)));
    let describe = |(position, Variant { path, name, fields }): (usize, &Variant)| {
        let given = own
            .iter()
            .take(position + 1)
            .enumerate()
            .rev()
            .find_map(|(at, variant)| Some((at, &variant.discriminant.as_ref()?.1)));
        let discriminant = match given {
            Some(_) if !has_fields => quote!(#path as i128),
            Some((at, value)) => quote!((#value) as i128 + (#position - #at) as i128),
            None => quote!(#position as i128),
        };
        let field = |(member, field): (Member, &syn::Field)| {
            let name = field_name(&member);
            let reach = match &field.vis {
                Visibility::Restricted(scope) if scope.path.is_ident("crate") => quote!(Crate),
                Visibility::Restricted(scope) if scope.path.is_ident("super") => quote!(Parent),
                Visibility::Public(_) => quote!(All),
                _ if is_enum => quote!(All),
                _ => quote!(Module),
            };
            quote!((#name, #runtime::source::Reach::#reach))
        };
        let (name, fields) = (plain_name(name), fields.members().zip(fields.iter()).map(field));
        quote!(#runtime::source::Variant { name: #name, discriminant: #discriminant, fields: &[#(#fields),*] })
    };
    let (variants, derived) = (variants.iter().enumerate().map(describe), derived.iter().map(Ident::to_string));
    let default =
        own.iter().position(|variant| variant.attrs.iter().any(|it| it.path().is_ident("default"))).unwrap_or(0);
    quote! {
        #runtime::source::Record {
            name: #name,
            module: ::core::module_path!(),
            is_enum: #is_enum,
            variants: &[#(#variants),*],
            derived: &[#(#derived),*],
            needs_drop: ::core::mem::needs_drop::<Self>(),
            default_variant: #default,
            identities: #probes::identities::<Self>,
            overloads: || #overloads,
        }
    }
}

/// The methods of `Marked`, by which a nest learns which variant a name means.
fn samples(item: &DeriveInput, variants: &[Variant]) -> TokenStream {
    let (runtime, option) = (runtime(), quote!(::core::option::Option));
    let constructor = |Variant { path, fields, .. }: &Variant| match fields {
        Fields::Unnamed(_) => quote!(#option::Some(#runtime::identity(&#path))),
        _ => quote!(#option::None),
    };
    let sample = |(position, variant): (usize, &Variant)| {
        let (path, members, types) = (&variant.path, variant.members(), variant.types());
        quote!(#position => #option::Some(#path { #(#members: #types::sample()?),* }),)
    };
    let (constructors, samples) = (variants.iter().map(constructor), variants.iter().enumerate().map(sample));
    let samples = matches!(item.data, Data::Enum(_)).then(|| {
        quote!(fn accel_sample(__accel_variant: usize) -> #option<Self> { match __accel_variant { #(#samples)* _ => #option::None } })
    });
    quote! {
        #samples

        fn accel_constructors() -> ::std::vec::Vec<#option<::core::any::TypeId>> {
            ::std::vec![#(#constructors),*]
        }
    }
}
