//! Describes a free function by its companion: a type of its name, which follows it through any `use`.

use proc_macro2::TokenStream;
use quote::quote;
use syn::visit::{self, Visit};
use syn::{Error, Expr, GenericParam, ItemFn, Result, Signature, parse_quote};

use super::signature;
use crate::tokens::{allow_lints, hidden, probes, runtime};

pub(super) fn expand(mut function: ItemFn) -> TokenStream {
    let signature = signature::with_named_types(&function.sig);
    let description = match check(&function) {
        Ok(()) => super::describe(&signature, &mut function.block, None),
        Err(error) => error.into_compile_error().into_iter().chain(quote!(::core::unreachable!())).collect(),
    };
    let companion = companion(&function, signature, &description);
    quote!(#function #companion)
}

fn check(function: &ItemFn) -> Result<()> {
    struct Find<'a>(&'a syn::Ident, Result<()>);
    impl Visit<'_> for Find<'_> {
        fn visit_expr_call(&mut self, call: &syn::ExprCall) {
            if matches!(&*call.func, Expr::Path(path) if path.path.segments.len() == 1 && path.path.segments[0].ident == *self.0)
            {
                self.1 = Err(Error::new_spanned(&call.func, "a routine cannot call itself: write a loop"));
            }
            visit::visit_expr_call(self, call);
        }
    }
    if let syn::Safety::Unsafe(word) = function.sig.safety {
        return Err(Error::new_spanned(
            word,
            "a free routine cannot be `unsafe`: remove that word, as its indices are checked",
        ));
    }
    let mut find = Find(&function.sig.ident, Ok(()));
    find.visit_block(&function.block);
    find.1
}

/// Declares the function's companion.
/// A call in a nest goes through that type, which ties its instance to the call's probe.
fn companion(function: &ItemFn, mut signature: Signature, description: &TokenStream) -> TokenStream {
    let (runtime, probes, allow, visibility, called) =
        (runtime(), probes(), allow_lints(), &function.vis, hidden("function"));
    let lifetimes = Vec::from_iter(signature.generics.lifetimes().map(|parameter| parameter.lifetime.clone()));
    let type_parameters = Vec::from_iter(signature.generics.type_params().map(|parameter| parameter.ident.clone()));
    // The parameters' types imply some of these bounds, but only a function can take them for granted.
    for (ty, lifetime) in type_parameters.iter().flat_map(|ty| lifetimes.iter().map(move |lifetime| (ty, lifetime))) {
        signature.generics.make_where_clause().predicates.push(parse_quote!(#ty: #lifetime));
    }
    let (name, types, (declared, used, bounds)) =
        (&signature.ident, signature::types(&signature), signature.generics.split_for_impl());
    // A result that cannot be named is one type only for one lifetime.
    let is_instance = match signature::result(&signature) {
        Some(result) => quote!(AccelFunction: ::core::ops::FnOnce(#(#types),*) -> #result),
        None => {
            let types = types.iter().map(|ty| signature::with_lifetime((*ty).clone(), parse_quote!('static)));
            quote!(AccelFunction: ::core::ops::FnOnce(#(#types),*) -> AccelResult, AccelResult)
        }
    };
    let is_static = type_parameters.iter().filter(|_| signature::result(&signature).is_none());
    let is_static = quote!(where #(#is_static: 'static),*);
    let named_parameters = function.sig.generics.params.iter().filter_map(|parameter| match parameter {
        GenericParam::Type(syn::TypeParam { ident, .. }) | GenericParam::Const(syn::ConstParam { ident, .. }) => {
            Some(ident)
        }
        GenericParam::Lifetime(_) => None,
    });
    // Only a call says what each `impl Trait` is.
    let has_impl_trait = signature.generics.params.len() > function.sig.generics.params.len();
    let inference =
        has_impl_trait.then(|| quote!(if false { loop {}; #called(#(#runtime::layers::never::<#types>()),*); }));
    let deprecated =
        function.attrs.iter().any(|it| it.path().is_ident("deprecated")).then(|| quote!(#[allow(deprecated)]));
    // A call that is capitalised is first taken for a constructor's.
    let namesake = name.to_string().starts_with(char::is_uppercase).then(|| {
        let parameters = signature.generics.params.iter();
        quote! {
            #allow
            impl<#(#parameters,)* AccelOutput, #is_instance> #probes::Namesake<AccelFunction, AccelOutput> for #name #used #bounds {
                fn meaning(_: #runtime::source::Hole) -> #runtime::source::Hole {
                    #probes::Probe::<(Self, AccelFunction)>::new().routine()
                }
            }
        }
    });
    quote! {
        #[doc(hidden)]
        #allow
        #[allow(missing_debug_implementations, missing_copy_implementations)]
        #visibility struct #name #declared #bounds { parameters: ::core::marker::PhantomData<(#(&#lifetimes (),)* #(*const #type_parameters,)*)> }

        #allow
        impl #declared #name #used #bounds {
            #[doc(hidden)]
            #visibility fn offload_routine<#is_instance>(_: #probes::Probe<(Self, AccelFunction)>, #called: AccelFunction) -> AccelFunction #is_static {
                #called
            }
        }

        #allow
        #deprecated
        impl #declared #probes::Describe for #name #used #bounds {
            fn describe() -> #runtime::source::Routine {
                #description
            }

            fn function() -> ::core::any::TypeId {
                let #called = #name::<#(#named_parameters),*>;
                #inference
                #runtime::identity(&#called)
            }
        }

        #namesake
    }
}
