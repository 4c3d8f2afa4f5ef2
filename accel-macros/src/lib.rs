//! The `#[offload]` attribute. Depend on `accel-runtime`, which re-exports it.

mod directive;
mod fragments;
mod nest;
mod place;
mod record;
mod region;
mod routine;
mod tokens;

use proc_macro2::{Span, TokenStream};
use quote::quote;
use syn::visit_mut::VisitMut;
use syn::{Error, Item, ItemFn};

const EXPECTED: &str = "expected `#[offload]` or `#[offload(routine)]`";

/// Enables `#[acc(..)]` directives inside a function or a method. Its signature does not change.
///
/// On a struct or an enum, above its `#[derive]`s, it lets nests use the type. `#[offload(routine)]` on a function, an
/// `impl` or a trait lets nests call that.
///
/// | Directive | On | Meaning |
/// |---|---|---|
/// | `#[acc(parallel)]` | `for`, iterator chain, `Zip`, whole-array operation | Its iterations are independent, and run on the GPU or on all cores. |
/// | `#[acc(serial)]` | block, loop | Runs in order on the device, so that the data stays there. |
/// | `#[acc(atomic)]` | an update in a nest, or a block of them | Iterations may update the same element. |
/// | `#[acc(data(copy(a), create(b)))]` | block, loop | Keeps the named arrays on the device throughout. |
///
/// `parallel` takes the clauses `reduction(OP: x, ..)`, `collapse(n)`, `if(condition)`, `fast_math` and
/// `unsafe(independent)`.
///
/// Loops whose iterations could touch one element are compile errors. Where that depends on sizes,
/// it is checked at each launch, and the original loop runs if the check fails.
#[proc_macro_attribute]
pub fn offload(arguments: proc_macro::TokenStream, item: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let (arguments, item) = (TokenStream::from(arguments), TokenStream::from(item));
    let refuse = |error: Error| error.into_compile_error().into_iter().chain(item.clone()).collect();
    let expanded = match (arguments.to_string().as_str(), syn::parse2(fragments::delimit(item.clone()))) {
        ("routine", Ok(item)) => routine::expand(item),
        ("", Ok(Item::Struct(item))) => record::mark(item.into()),
        ("", Ok(Item::Enum(item))) => record::mark(item.into()),
        (_, Ok(Item::Fn(function))) => with_directives(arguments, function),
        ("" | "routine", _) => {
            let message = "`#[offload]` goes on a function that has a body, a struct or an enum; an `impl` takes `#[offload(routine)]`";
            refuse(Error::new(Span::call_site(), message))
        }
        _ => refuse(Error::new_spanned(arguments, EXPECTED)),
    };
    expanded.into()
}

/// What [`offload`] adds to a struct or an enum.
#[doc(hidden)]
#[proc_macro_derive(OffloadedType, attributes(accel_derives))]
pub fn offloaded_type(item: proc_macro::TokenStream) -> proc_macro::TokenStream {
    syn::parse(item).and_then(|item| record::derive(&item)).unwrap_or_else(Error::into_compile_error).into()
}

fn with_directives(arguments: TokenStream, mut function: ItemFn) -> TokenStream {
    expand(arguments, function.clone()).unwrap_or_else(|error| {
        // The plain function stays, so that one mistake gives one error.
        directive::Strip.visit_block_mut(&mut function.block);
        let error = error.into_compile_error();
        function.block.stmts.insert(0, syn::parse_quote!({ #error }));
        quote!(#function)
    })
}

fn expand(arguments: TokenStream, function: ItemFn) -> syn::Result<TokenStream> {
    if let Some(token) = function.sig.asyncness {
        return Err(Error::new(
            token.span,
            "an `#[offload]` function cannot be `async`: move the loops into a plain function",
        ));
    }
    if !arguments.is_empty() {
        return Err(Error::new_spanned(arguments, EXPECTED));
    }
    if let Some(token) = function.sig.constness {
        return Err(Error::new(token.span, "an `#[offload]` function cannot be `const`: remove that word"));
    }
    region::expand(function)
}
