//! The `#[offload]` attribute. Depend on `accel-runtime`, which re-exports it.

mod declarations;
mod directive;
mod fragments;
mod mistakes;
mod nest;
mod place;
mod record;
mod region;
mod routine;
mod tokens;
mod unfinished;

use proc_macro2::{Span, TokenStream};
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
    let plain = || directive::stripped(item.clone());
    let refuse = |error: Error| error.into_compile_error().into_iter().chain(plain()).collect();
    let expanded = match (arguments.to_string().as_str(), syn::parse2(fragments::delimit(item.clone()))) {
        // A routine that does not parse is still described, as its callers need to find it.
        ("routine", Err(_)) => unfinished::parse(plain()).map_or_else(plain, routine::expand),
        (_, Err(_)) => plain(),
        ("routine", Ok(item)) => routine::expand(item),
        ("", Ok(Item::Struct(item))) => record::mark(item.into()),
        ("", Ok(Item::Enum(item))) => record::mark(item.into()),
        (_, Ok(Item::Fn(function))) => {
            let mistakes = mistakes_in_heading(arguments, &function);
            region::expand(function, mistakes)
        }
        ("", _) => {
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

fn mistakes_in_heading(arguments: TokenStream, function: &ItemFn) -> Vec<Error> {
    let cannot_be = |span, what: &str| Error::new(span, format!("an `#[offload]` function cannot be {what}"));
    let mistakes = [
        (!arguments.is_empty()).then(|| Error::new_spanned(arguments, EXPECTED)),
        function.sig.constness.map(|word| cannot_be(word.span, "`const`: remove that word")),
        function.sig.asyncness.map(|word| cannot_be(word.span, "`async`: move the loops into a plain function")),
    ];
    mistakes.into_iter().flatten().collect()
}
