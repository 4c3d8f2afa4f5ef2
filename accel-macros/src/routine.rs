//! Expands `#[offload(routine)]`: the function stays as it is, beside a type of its name that describes it.

use accel_compiler::ir::Type;
use proc_macro2::TokenStream;
use quote::{format_ident, quote};
use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{Error, Expr, FnArg, GenericParam, ItemFn, Pat, Result, Signature, Stmt, parse_quote};

use crate::directive;
use crate::nest::{Lowered, Outside};
use crate::tokens::{hidden, line_of, runtime};

/// A free function has no locals around it.
struct Nothing;

impl Outside for Nothing {
    fn is_local(&self, _: &str) -> bool {
        false
    }

    fn may_be_local(&self, _: &str) -> bool {
        false
    }

    fn spelled_type(&self, _: &str) -> Option<Type> {
        None
    }
}

pub(crate) fn expand(function: &ItemFn) -> Result<TokenStream> {
    check(function)?;
    let signature = without_lifetimes(&function.sig);
    let (patterns, types): (Vec<&Pat>, Vec<&syn::Type>) = parameters(&signature).unzip();
    let mut body = (*function.block).clone();
    let items: Vec<Stmt> = body.stmts.extract_if(.., |stmt| matches!(stmt, Stmt::Item(_))).collect();
    let lowered = Lowered::routine(signature.ident.to_string(), &patterns, body, &Nothing)?;
    let output = match &signature.output {
        syn::ReturnType::Default => quote!(-> ()),
        output => quote!(#output),
    };
    let description =
        lowered.describe_routine(line_of(signature.ident.span()), &quote!(|#(#patterns: #types),*| #output));
    let companion = companion(function, &quote!(#(#items)* #description));
    Ok(quote!(#function #companion))
}

/// Spares the callers of a routine that has an error from errors of their own.
pub(crate) fn stand_in(function: &ItemFn) -> TokenStream {
    if function.sig.receiver().is_some() {
        TokenStream::new()
    } else {
        companion(function, &quote!(::core::unreachable!()))
    }
}

fn parameters(signature: &Signature) -> impl Iterator<Item = (&Pat, &syn::Type)> {
    signature
        .inputs
        .iter()
        .filter_map(|input| if let FnArg::Typed(typed) = input { Some((&*typed.pat, &*typed.ty)) } else { None })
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
    if let Some(receiver) = function.sig.receiver() {
        return Err(Error::new_spanned(receiver, "a routine is a free function: pass the fields that it needs"));
    }
    let signature = &function.sig;
    let mut qualifiers = quote!(#signature).into_iter().take_while(|token| token.to_string() != "fn");
    if let Some(word) = qualifiers.find(|token| token.to_string() == "unsafe") {
        return Err(Error::new_spanned(
            word,
            "a routine cannot be `unsafe`: remove that word, as its indices are checked",
        ));
    }
    let is_mutable = |ty: &&syn::Type| matches!(ty, syn::Type::Reference(reference) if reference.mutability.is_some());
    if let Some(ty) = parameters(&function.sig).map(|(_, ty)| ty).find(is_mutable) {
        return Err(Error::new_spanned(ty, "a routine changes nothing: return the new value"));
    }
    directive::refuse_all(
        &function.block,
        "a routine cannot contain directives: put them in the function that calls it",
    )?;
    let mut find = Find(&function.sig.ident, Ok(()));
    find.visit_block(&function.block);
    find.1
}

/// With its lifetimes elided, and a type parameter for each `impl Trait`.
fn without_lifetimes(signature: &Signature) -> Signature {
    struct Rewrite(Vec<GenericParam>);
    impl VisitMut for Rewrite {
        fn visit_lifetime_mut(&mut self, lifetime: &mut syn::Lifetime) {
            if lifetime.ident != "static" {
                *lifetime = parse_quote!('_);
            }
        }

        fn visit_type_mut(&mut self, ty: &mut syn::Type) {
            visit_mut::visit_type_mut(self, ty);
            if let syn::Type::ImplTrait(syn::TypeImplTrait { bounds, .. }) = ty {
                let name = format_ident!("AccelImpl{}", self.0.len());
                self.0.push(parse_quote!(#name: #bounds));
                *ty = parse_quote!(#name);
            }
        }
    }
    let (mut signature, mut rewrite) = (signature.clone(), Rewrite(Vec::new()));
    signature.inputs.iter_mut().for_each(|input| rewrite.visit_fn_arg_mut(input));
    rewrite.visit_return_type_mut(&mut signature.output);
    let own = std::mem::take(&mut signature.generics.params).into_iter();
    signature.generics.params =
        own.filter(|param| !matches!(param, GenericParam::Lifetime(_))).chain(rewrite.0).collect();
    signature
}

/// A call in a nest goes through this type, which ties its instance to the call's probe.
fn companion(function: &ItemFn, description: &TokenStream) -> TokenStream {
    let (runtime, visibility, signature) = (runtime(), &function.vis, without_lifetimes(&function.sig));
    let Signature { ident: name, generics, output, .. } = &signature;
    let (declared, used, bounds) = generics.split_for_impl();
    let type_parameters = generics.type_params().map(|parameter| &parameter.ident);
    let types: Vec<&syn::Type> = parameters(&signature).map(|(_, ty)| ty).collect();
    let called = hidden("function");
    let named_parameters = function.sig.generics.params.iter().filter_map(|parameter| match parameter {
        GenericParam::Type(syn::TypeParam { ident, .. }) | GenericParam::Const(syn::ConstParam { ident, .. }) => {
            Some(ident)
        }
        GenericParam::Lifetime(_) => None,
    });
    // Only a call says what each `impl Trait` is.
    let has_impl_trait = generics.params.len() > named_parameters.clone().count();
    let inference = has_impl_trait.then(|| quote!(if false { #called(#(#runtime::layers::never::<#types>()),*); }));
    let deprecated = function.attrs.iter().any(|it| it.path().is_ident("deprecated")).then(|| quote!(deprecated,));
    let allow = quote!(#[allow(unused, #deprecated non_camel_case_types, non_snake_case, clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]);
    quote! {
        #[doc(hidden)]
        #allow
        #[allow(missing_debug_implementations, missing_copy_implementations)]
        #visibility struct #name #declared #bounds { parameters: ::core::marker::PhantomData<(#(*const #type_parameters,)*)> }

        #allow
        impl #declared #name #used #bounds {
            #[doc(hidden)]
            #[inline(always)]
            #visibility fn offload_routine<AccelFunction: ::core::ops::FnOnce(#(#types),*) #output>(
                _: #runtime::probe::Probe<(Self, AccelFunction)>,
                #called: AccelFunction,
            ) -> AccelFunction {
                #called
            }
        }

        #allow
        impl #declared #runtime::Describe for #name #used #bounds {
            fn describe() -> #runtime::Routine {
                #description
            }

            fn function() -> ::core::any::TypeId {
                let #called = #name::<#(#named_parameters),*>;
                #inference
                #runtime::identity(&#called)
            }
        }
    }
}
