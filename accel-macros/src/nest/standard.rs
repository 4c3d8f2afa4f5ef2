//! Has rustc confirm that a method of an array is the standard one, and not one from a trait of the user's.

use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::Ident;

use super::lower::Lowerer;
use super::spans::{borrowed, ends, located};
use crate::place::Place;
use crate::tokens::runtime;

/// Enough for `&mut Box<Present<Vec<_>>>`, whose next layer is a slice.
const LAYERS: usize = 4;

/// Evaluates to `reference`, and compiles only if `method` of its referent is the standard one.
pub(super) fn with_proof(reference: &dyn ToTokens, method: &Ident) -> TokenStream {
    let (runtime, span) = (runtime(), ends(reference).0);
    let layer = Ident::new("__accel_layer", span);
    let axis = (method == "len_of").then(|| quote!(#runtime::probe::Axis(0)));
    let calls = quote_spanned! {span=>
        let _ = (#layer.accel_owned().#method(#axis), #layer.shared().#method(#axis), #layer.unique().#method(#axis));
    };
    let inner = std::iter::repeat_n(quote!(let #layer = #layer.accel_inner(); #calls), LAYERS - 1);
    let proof = quote!(|#layer| { use #runtime::layers::{LastLayer as _, BuiltInMethod as _}; #calls #(#inner)* });
    located(quote!(#runtime::layers::standard(#reference, #proof)), reference)
}

impl Lowerer<'_> {
    /// Adds the proof for an array from outside.
    pub(super) fn prove_standard(&mut self, array: &Place, method: &Ident) {
        let key = format!("{}.{method}", array.name);
        self.standard.entry(key).or_insert_with(|| with_proof(&borrowed(&array.expr), method));
    }
}
