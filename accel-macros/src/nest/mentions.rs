//! The places outside a nest that its messages show. The host formats them itself, so they may be of any type.

use accel_compiler::source::Change;
use proc_macro2::TokenStream;
use quote::quote;
use syn::{Expr, Ident};

use super::inputs::Input;
use super::lower::Lowerer;
use super::names::Declared;
use super::spans::{borrowed, ends, relocated, respanned};
use crate::place::{Place, peel_mut};
use crate::tokens::{hidden, runtime};

pub(super) struct Mention {
    place: Place,
    purpose: Purpose,
}

/// What a message does with a place.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// A printed line must show the place.
    Printed,
    /// A panic shows the place, where it can.
    Shown,
    /// A panic computes with a copy of the place, unless that could hold an array.
    Operand,
}

/// The way to a place that a message names, which could run a `Deref` of the user's.
pub(crate) struct Way {
    /// The variable of the runtime's `Way`.
    /// The function around the nest declares it, as the launch's closure would capture too much.
    pub(crate) variable: Ident,
    pub(crate) place: Place,
    /// Whether other threads may follow the way, if they can share the variable at its root.
    /// The nest changes no part of that.
    pub(crate) may_be_shared: bool,
    /// Whether a message may follow the way, though the place is not among those that are made current on the host.
    pub(crate) needs_report: bool,
}

/// The statements that let a launch word the messages of its nest.
#[derive(Default)]
pub(super) struct Wordings {
    /// The statements that declare the wordings. They follow the statements that borrow the inputs.
    pub(super) declarations: TokenStream,
    pub(super) hand_over: TokenStream,
}

fn variable(number: usize) -> Ident {
    hidden(format_args!("mention{number}"))
}

/// The variable or the constant that a place starts at.
fn root_of(place: &mut Expr) -> &mut Expr {
    match peel_mut(place) {
        Expr::Field(syn::ExprField { base, .. }) | Expr::Unary(syn::ExprUnary { expr: base, .. }) => root_of(base),
        root => root,
    }
}

impl Lowerer<'_> {
    /// The variable that will stand for a place.
    pub(super) fn mention(&mut self, place: Place, purpose: Purpose) -> Ident {
        let mentions = &mut self.messages.mentions;
        let known = mentions.iter().position(|it| it.place.name == place.name && it.purpose == purpose);
        variable(known.unwrap_or_else(|| {
            mentions.push(Mention { place, purpose });
            mentions.len() - 1
        }))
    }

    /// What the declaration of the variable at the root of a place shows.
    pub(super) fn declared(&self, place: &Place) -> Declared {
        place.root_name().map(|root| self.names.outside.declared(&root)).unwrap_or_default()
    }

    /// Whether rustc may be asked if threads can share the variable at a place's root.
    /// Asking would close a type that is still open.
    fn may_ask_for_sync(&self, Mention { place, purpose }: &Mention) -> bool {
        let Declared { has_type, has_value, .. } = self.declared(place);
        match purpose {
            Purpose::Printed => true,
            Purpose::Shown => has_type || has_value,
            Purpose::Operand => has_type,
        }
    }

    /// Declares a closure that borrows the place.
    fn finder(&self, name: &Ident, Mention { place, purpose }: &Mention) -> TokenStream {
        let (runtime, [held, address], mut expr) = (runtime(), ["held", "address"].map(hidden), place.expr.clone());
        // A name that is not known to be a local could be a constant, whose value a closure cannot lend out.
        let is_local = place.root_name().is_some_and(|root| self.names.outside.is_local(&root));
        let hold = (!is_local && (place.is_capitalised() || place.base().is_none())).then(|| {
            let root = root_of(&mut expr);
            let reference = borrowed(root);
            *root = Expr::Verbatim(relocated(quote!((*#held)), ends(root).0));
            quote!(let #held = #reference;)
        });
        let reference = match purpose {
            // The plain program may only copy the place, which can be a packed field.
            Purpose::Operand => {
                // SAFETY: the closure keeps the place borrowed.
                quote!({ let #address = &raw const #expr; unsafe { #runtime::printing::Unaligned::at(#address) } })
            }
            _ => borrowed(&expr),
        };
        quote!(#hold let #name = || #reference;)
    }

    /// The inputs that the nest may change, and that overlap a place.
    fn changed_within<'s>(&'s self, place: &'s Place) -> impl Iterator<Item = &'s Input> {
        let overlaps = |input: &&Input| input.place.as_ref().is_some_and(|own| own.overlaps(place));
        self.inputs.iter().filter(|input| input.change != Change::None).filter(overlaps)
    }

    /// The names of the places that are printed and may also change, which the device must then read,
    /// and of the inputs that hold them.
    pub(super) fn changed_mentions(&self) -> Vec<String> {
        let mut names = Vec::new();
        for Mention { place, .. } in self.messages.mentions.iter().filter(|mention| mention.purpose == Purpose::Printed)
        {
            for input in self.changed_within(place) {
                names.push(place.name.clone());
                names.extend(place.bases().map(|base| base.name).filter(|base| *base == input.name));
            }
        }
        names
    }

    /// The statements that word the nest's messages, the places that must be current on the host for that,
    /// and the ways to ask rustc about.
    pub(super) fn wordings(&self) -> (Wordings, Vec<Place>, Vec<Way>) {
        let (runtime, mut declarations, mut read, mut ways) = (runtime(), TokenStream::new(), Vec::new(), Vec::new());
        if self.messages.wordings.is_empty() {
            return Default::default();
        }
        for (number, mention @ Mention { place, purpose }) in self.messages.mentions.iter().enumerate() {
            let may_ask = self.may_ask_for_sync(mention);
            let changes = Vec::from_iter(self.changed_within(place).map(|input| input.change));
            let is_read = changes.is_empty() && *purpose != Purpose::Operand;
            read.extend(is_read.then(|| place.clone()));
            let way = match place.bases().last() {
                Some(root) => {
                    let variable = hidden(format_args!("way{number}"));
                    ways.push(Way {
                        variable: variable.clone(),
                        place: place.clone(),
                        may_be_shared: may_ask && self.changed_within(&root).next().is_none(),
                        needs_report: changes.is_empty() && !is_read,
                    });
                    quote!(#variable)
                }
                None => quote!(#runtime::printing::Way { is_direct: true, is_shared: false }),
            };
            let (variable, find) = (variable(number), hidden(format_args!("find{number}")));
            declarations.extend(self.finder(&find, mention));
            let method = match purpose {
                // A call can change only the elements of an array.
                _ if changes.iter().any(|change| *change != Change::Lent) => quote!(blank),
                Purpose::Operand => quote!(operand),
                _ if !changes.is_empty() => quote!(accel_beside_arrays),
                Purpose::Printed => respanned(quote!(printed), ends(&place.expr).0),
                Purpose::Shown if may_ask => quote!(accel_unchanged),
                Purpose::Shown => quote!(of_open_type),
            };
            declarations.extend(quote! {
                let #variable = #runtime::printing::Mentioned::new(&#find, #way).#method();
            });
        }
        let [list, wordings, number, values] = ["arguments", "wordings", "number", "values"].map(hidden);
        let (numbers, texts) = (0..self.messages.wordings.len(), &self.messages.wordings);
        let allowed = &self.messages.allowed;
        declarations.extend(quote! {
            #allowed
            let #wordings = |#number: ::core::primitive::usize, #values: &[#runtime::source::Datum]| match #number {
                #(#numbers => #texts,)*
                _ => ::core::unreachable!(),
            };
        });
        (Wordings { declarations, hand_over: quote!(#list.word_by(&#wordings);) }, read, ways)
    }
}
