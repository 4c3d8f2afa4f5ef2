//! The variables through which rustc tells the type of each hole.
//!
//! At every expression, rustc goes through all that waits for a type. So a variable stands for a whole group of
//! probes, whose types exist only from its first use on, and the answers are asked for after the last.

use proc_macro2::TokenStream;
use quote::{format_ident, quote};

use crate::tokens::{hidden, runtime};

/// As many as the runtime has functions to pick them by.
const GROUP: usize = 16;

fn group(number: usize) -> syn::Ident {
    hidden(format_args!("probes{number}"))
}

pub(super) fn probe(hole: usize) -> TokenStream {
    let (runtime, group, pick) = (runtime(), group(hole / GROUP), format_ident!("pick{}", hole % GROUP));
    quote!(#runtime::probe::#pick(#group))
}

/// With a `let` for each, a long nest would have more nested scopes than rustc's stack can take.
pub(super) fn declaration(holes: usize) -> TokenStream {
    let (runtime, groups) = (runtime(), (0..holes.div_ceil(GROUP)).map(group));
    let new = std::iter::repeat_n(quote!(#runtime::probe::Probe::new()), groups.len());
    quote!(let (#(#groups,)*) = (#(#new,)*);)
}

/// Fills the holes, each by its method. It follows all uses of the probes.
pub(super) fn answers(methods: &[TokenStream]) -> TokenStream {
    let (runtime, arguments, holes) = (runtime(), hidden("arguments"), methods.len());
    let (probes, spare) = ((0..holes).map(probe), (holes..holes.next_multiple_of(GROUP)).map(probe));
    quote! {
        if false { #(#runtime::probe::tie(#spare, ());)* }
        #arguments.fill_holes(&[#(#probes.#methods()),*]);
    }
}
