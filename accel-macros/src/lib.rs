//! The `#[offload]` attribute. Depend on `accel-runtime`, which re-exports it.

mod directive;
mod fragments;
mod nest;
mod place;
mod region;
mod routine;
mod tokens;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::visit_mut::VisitMut;
use syn::{Error, ItemFn};

/// Enables `#[acc(..)]` directives inside a function or a method. Its signature does not change.
///
/// | Directive | On | Meaning |
/// |---|---|---|
/// | `#[acc(parallel)]` | `for` | Its iterations are independent, and run on the GPU or on all cores. |
/// | `#[acc(serial)]` | block, loop | Runs in order on the device, so that the data stays there. |
/// | `#[acc(atomic)]` | an update in a nest, or a block of them | Iterations may update the same element. |
/// | `#[acc(data(copy(a), create(b)))]` | block, loop | Keeps the named arrays on the device throughout. |
///
/// `parallel` takes the clauses `reduction(OP: x, ..)`, `collapse(n)`, `if(condition)`, `fast_math` and
/// `unsafe(independent)`. `#[offload(routine)]` makes a free function callable from nests.
///
/// Loops whose iterations could touch one element are compile errors. Where that depends on sizes,
/// it is checked at each launch, and the original loop runs if the check fails.
#[proc_macro_attribute]
pub fn offload(arguments: proc_macro::TokenStream, item: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let item = TokenStream::from(item);
    let Ok(mut function) = syn::parse2::<ItemFn>(fragments::delimit(item.clone())) else {
        return not_a_function(item).into();
    };
    let arguments = TokenStream::from(arguments);
    match expand(arguments.clone(), function.clone()) {
        Ok(expanded) => expanded.into(),
        Err(error) => {
            // The plain function stays, so that one mistake gives one error.
            directive::Strip.visit_block_mut(&mut function.block);
            let stand_in = (arguments.to_string() == "routine").then(|| routine::stand_in(&function));
            let error = error.into_compile_error();
            function.block.stmts.insert(0, syn::parse_quote!({ #error }));
            quote!(#function #stand_in).into()
        }
    }
}

fn not_a_function(item: TokenStream) -> TokenStream {
    let message = "`#[offload]` goes on a function or a method that has a body";
    let error = Error::new(Span::call_site(), message).into_compile_error();
    quote!(#error #item)
}

fn expand(arguments: TokenStream, function: ItemFn) -> syn::Result<TokenStream> {
    if let Some(token) = function.sig.asyncness {
        return Err(Error::new(
            token.span,
            "an `#[offload]` function cannot be `async`: move the loops into a plain function",
        ));
    }
    match arguments.to_string().as_str() {
        "" => {}
        "routine" => return routine::expand(&function),
        _ => return Err(Error::new_spanned(arguments, "expected `#[offload]` or `#[offload(routine)]`")),
    }
    if let Some(token) = function.sig.constness {
        return Err(Error::new(token.span, "an `#[offload]` function cannot be `const`: remove that word"));
    }
    region::expand(function).map(ToTokens::into_token_stream)
}
