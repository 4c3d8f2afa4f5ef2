//! Finds the inputs that the host path names itself, and that may have other values by the time a queued launch runs.
//!
//! The host's copy of a nest names a constant, so that rustc can fold it. A routine names all that it uses.

use proc_macro2::TokenStream;
use quote::quote;

use super::callee::Callee;
use super::inputs::Input;
use crate::place::Place;
use crate::tokens::{hidden, runtime};

/// The statements that have a launch run at once if an input that the host names itself may vary.
/// `may_vary` is asked about the name at each one's root.
pub(super) fn reads_in_place(inputs: &[Input], may_vary: &dyn Fn(&str) -> bool) -> TokenStream {
    let statement = |input: &Input| {
        let (place, list, shown) = (input.named.as_ref()?, hidden("arguments"), &input.shown);
        if may_vary(&place.root_name().unwrap_or_default()) {
            return Some(quote!(#list.read_in_place(#shown);));
        }
        let is_direct = is_direct(input, place)?;
        Some(quote!(if !#is_direct { #list.read_in_place(#shown); }))
    };
    inputs.iter().filter_map(statement).collect()
}

/// Code for a `bool` that is true only if no `Deref` but a pointer's is on the way to a place.
/// Any other could lead elsewhere next time.
fn is_direct(input: &Input, place: &Place) -> Option<TokenStream> {
    // An associated constant is no static, and a second mention of it could leave its type open.
    Callee::of(&place.bases().last()?.expr).filter(|root| root.owner.is_none())?;
    let (runtime, answer, bases) = (runtime(), hidden("answer"), place.bases().map(|base| base.expr));
    let grip = input.among_neighbours(
        quote!(#runtime::grip::Tight #(.and(#runtime::layers::Layer::of(&#bases).accel_pointee().accel_grip()))*),
    );
    Some(quote!({
        use #runtime::{grip::NoDeref as _, paths::NoPointer as _};
        let #answer = #runtime::Inferred::new();
        if false { loop {}; #answer.tie(#grip); }
        #answer.is_tight()
    }))
}
