//! Implements `Offload`: how a marked type gives its words and its arrays to a launch, and is made of words again.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::visit::{self, Visit};
use syn::{Data, DeriveInput, Generics, Type, TypePath, parse_quote};

use super::Variant;
use crate::tokens::{probes, runtime};

/// The item's generics, with an `Offload` bound on each type parameter or projection that a field holds.
/// A `PhantomData` needs none.
fn bounded(item: &DeriveInput, variants: &[Variant]) -> Generics {
    struct Held<'a>(&'a Generics, Vec<TypePath>);
    impl Visit<'_> for Held<'_> {
        fn visit_type(&mut self, ty: &Type) {
            match ty {
                Type::Path(name)
                    if name.qself.is_some()
                        || self.0.type_params().any(|it| name.path.segments[0].ident == it.ident) =>
                {
                    self.1.push(name.clone())
                }
                Type::Path(name) if name.path.segments.last().is_some_and(|last| last.ident == "PhantomData") => {}
                Type::Path(_)
                | Type::Array(_)
                | Type::Slice(_)
                | Type::Tuple(_)
                | Type::Reference(_)
                | Type::Paren(_)
                | Type::Group(_) => visit::visit_type(self, ty),
                _ => {}
            }
        }
    }
    let (runtime, mut generics, mut held) = (runtime(), item.generics.clone(), Held(&item.generics, Vec::new()));
    variants.iter().flat_map(|variant| variant.fields).for_each(|field| held.visit_type(&field.ty));
    let bounds = held.1.iter().map(|ty| -> syn::WherePredicate { parse_quote!(#ty: #runtime::Offload) });
    generics.make_where_clause().predicates.extend(bounds);
    generics
}

pub(super) fn offload(item: &DeriveInput, variants: &[Variant]) -> TokenStream {
    let (runtime, probes, name, generics, is_enum) =
        (runtime(), probes(), &item.ident, bounded(item, variants), matches!(item.data, Data::Enum(_)));
    let (declared, used, bounds) = generics.split_for_impl();
    let members = variants.iter().map(|variant| {
        let offsets = variant
            .members()
            .into_iter()
            .map(|member| if is_enum { quote!(0) } else { quote!(::core::mem::offset_of!(Self, #member)) });
        let types = variant.types();
        quote!(&[#(#runtime::source::Member { shape: #types::SHAPE, offset: #offsets }),*])
    });
    let (encode, decode, alias) = if is_enum { of_enum(variants) } else { of_struct(&variants[0]) };
    // SAFETY: only the attribute may implement the trait, and this is its `impl`. The shape, the encoding and the
    // decoding all come from one list of the type's fields.
    quote! {
        unsafe impl #declared #runtime::Offload for #name #used #bounds {
            const ACCEL_SHAPE: #runtime::source::Shape =
                #runtime::source::Shape::Record(<Self as #probes::Marked>::ACCEL_RECORD, &#runtime::contents::<Self>(&[#(#members),*]));

            #[inline]
            fn accel_encode<'accel>(&'accel self, __accel_to: &mut #runtime::Encoder<'_, 'accel>) {
                #encode
            }

            #[inline]
            fn accel_decode(__accel_words: &mut &[::core::primitive::u64]) -> Self {
                #decode
            }

            #alias
        }
    }
}

fn of_struct(body: &Variant) -> (TokenStream, TokenStream, TokenStream) {
    let (runtime, members, types) = (runtime(), body.members(), body.types());
    // SAFETY: the caller promises that `this` is live. `copies` keeps its copy alive, and so each field of that too.
    let alias = quote! {
        unsafe fn accel_alias(__accel_this: *mut Self, __accel_copies: &mut #runtime::Copies) -> *mut Self {
            unsafe {
                let __accel_copy = __accel_copies.of(__accel_this);
                #(#types::alias(&raw mut (*__accel_copy).#members, __accel_copies);)*
                __accel_copy
            }
        }
    };
    (
        quote!(#(#types::encode(&self.#members, __accel_to);)*),
        quote!(Self { #(#members: #types::decode(__accel_words)),* }),
        alias,
    )
}

/// The code that encodes and decodes an enum. An enum's layout is not known, so only a `match` can read it.
fn of_enum(variants: &[Variant]) -> (TokenStream, TokenStream, TokenStream) {
    let (runtime, mut encode, mut decode) = (runtime(), TokenStream::new(), TokenStream::new());
    let shape = quote!(<Self as #runtime::Offload>::ACCEL_SHAPE);
    for (position, variant) in variants.iter().enumerate() {
        let (path, members, types) = (&variant.path, variant.members(), variant.types());
        let names = Vec::from_iter((0..members.len()).map(|field| format_ident!("__accel_field{field}")));
        encode.extend(quote!(#path { #(#members: #names),* } => {
            let __accel_after = __accel_to.tag(#shape, #position);
            #(#types::payload(#names, __accel_to);)*
            __accel_to.zeros(__accel_after);
        }));
        decode.extend(quote!(#position => #path { #(#members: #types::decode(&mut __accel_fields)),* },));
    }
    let decode = quote! {
        let (__accel_variant, mut __accel_fields) = #runtime::variant_in(#shape, __accel_words);
        match __accel_variant { #decode _ => ::core::unreachable!("a tag is that of a variant") }
    };
    (quote!(match self { #encode }), decode, TokenStream::new())
}
