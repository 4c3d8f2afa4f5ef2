//! The variables through which rustc tells the types in a nest.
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

fn probe(number: usize) -> TokenStream {
    let (runtime, group, pick) = (runtime(), group(number / GROUP), format_ident!("pick{}", number % GROUP));
    quote!(#runtime::probe::#pick(#group))
}

/// The probes of a group that nothing uses yet.
pub(super) type Free = std::ops::Range<usize>;

/// Hands out the probes. A closure captures the groups that it names, so none of those may hold the closure's own type.
/// Each closure therefore has groups of its own, and so have the constants, which any closure may name.
#[derive(Default)]
pub(super) struct Probes {
    groups: usize,
    current: Free,
    of_constants: Free,
    spare: Vec<usize>,
}

fn take(free: &mut Free, groups: &mut usize) -> TokenStream {
    if free.start == free.end {
        (*free, *groups) = (*groups * GROUP..(*groups + 1) * GROUP, *groups + 1);
    }
    probe(free.next().expect("a group has probes"))
}

impl Probes {
    pub(super) fn next(&mut self) -> TokenStream {
        take(&mut self.current, &mut self.groups)
    }

    pub(super) fn for_constant(&mut self) -> TokenStream {
        take(&mut self.of_constants, &mut self.groups)
    }

    /// Starts the groups of a closure. Returns what [`leave_closure`](Self::leave_closure) takes.
    pub(super) fn enter_closure(&mut self) -> Free {
        std::mem::take(&mut self.current)
    }

    pub(super) fn leave_closure(&mut self, outer: Free) {
        self.spare.extend(std::mem::replace(&mut self.current, outer));
    }

    /// Declares all the groups in one `let`.
    /// With one for each, a long nest would have more nested scopes than rustc's stack can take.
    pub(super) fn declaration(&self) -> TokenStream {
        let (runtime, groups) = (runtime(), (0..self.groups).map(group));
        let new = std::iter::repeat_n(quote!(#runtime::probe::Probe::new()), groups.len());
        quote!(let (#(#groups,)*) = (#(#new,)*);)
    }

    /// Code for a `()` whose type is an error to rustc if that of any probe is.
    /// A tuple that holds it inherits the error.
    pub(super) fn verdict(&self) -> TokenStream {
        let groups = (0..self.groups).map(group);
        quote!(((), #(#groups),*).0)
    }

    /// Statements that give a type to each probe that was never handed out.
    pub(super) fn spare(&self) -> TokenStream {
        let (runtime, spare) = (
            runtime(),
            self.spare.iter().copied().chain(self.current.clone()).chain(self.of_constants.clone()).map(probe),
        );
        quote!(#(#runtime::probe::tie(#spare, ());)*)
    }
}
