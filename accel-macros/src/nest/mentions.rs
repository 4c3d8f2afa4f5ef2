//! The places outside a nest that its messages show. The host formats them itself, so they may be of any type.

use accel_compiler::source::Change;
use proc_macro2::TokenStream;
use quote::quote;
use syn::Ident;

use super::inputs::Input;
use super::lower::Lowerer;
use super::spans::{borrowed, located};
use crate::place::Place;
use crate::tokens::{hidden, runtime};

pub(super) struct Mention {
    place: Place,
    /// A printed line must show it. A panic does without, where it cannot.
    is_printed: bool,
}

/// The statements that let a launch word the messages of its nest.
#[derive(Default)]
pub(super) struct Wordings {
    /// They follow those that borrow the inputs.
    pub(super) declarations: TokenStream,
    pub(super) hand_over: TokenStream,
}

fn variable(number: usize) -> Ident {
    hidden(format_args!("mention{number}"))
}

impl Lowerer<'_> {
    /// The variable that will stand for a place.
    pub(super) fn mention(&mut self, place: Place, is_printed: bool) -> Ident {
        let mentions = &mut self.messages.mentions;
        let known = mentions.iter().position(|it| it.place.name == place.name && it.is_printed == is_printed);
        variable(known.unwrap_or_else(|| {
            mentions.push(Mention { place, is_printed });
            mentions.len() - 1
        }))
    }

    /// The inputs that the nest may change, and that overlap a place.
    fn changed_within<'s>(&'s self, place: &'s Place) -> impl Iterator<Item = &'s Input> {
        let overlaps = |input: &&Input| input.place.as_ref().is_some_and(|own| own.overlaps(place));
        self.inputs.iter().filter(|input| input.change != Change::None).filter(overlaps)
    }

    /// The names of what is printed and may also change, which the device must then read, and of the inputs around that.
    pub(super) fn changed_mentions(&self) -> Vec<String> {
        let mut names = Vec::new();
        for Mention { place, .. } in self.messages.mentions.iter().filter(|mention| mention.is_printed) {
            for input in self.changed_within(place) {
                names.push(place.name.clone());
                names.extend(place.bases().map(|base| base.name).filter(|base| *base == input.name));
            }
        }
        names
    }

    /// Also gives the places that must be current on the host.
    pub(super) fn wordings(&self) -> (Wordings, Vec<Place>) {
        let (runtime, mut declarations, mut read) = (runtime(), TokenStream::new(), Vec::new());
        if self.messages.wordings.is_empty() {
            return Default::default();
        }
        for (number, Mention { place, is_printed }) in self.messages.mentions.iter().enumerate() {
            let changes = Vec::from_iter(self.changed_within(place).map(|input| input.change));
            let (variable, reference) = (variable(number), borrowed(&place.expr));
            let mention = match changes[..] {
                [] if *is_printed => located(quote!(#runtime::printing::Mention::printed(#reference)), &place.expr),
                [] => quote!(#runtime::printing::Mentioned(#reference).accel_if_shared()),
                // A call can change only the elements of an array.
                _ if changes.iter().all(|change| *change == Change::Lent) => {
                    quote!(#runtime::printing::Mentioned(#reference).accel_if_number())
                }
                _ => quote!(#runtime::printing::Mention::unknown(#reference)),
            };
            declarations.extend(quote!(let #variable = #mention;));
            read.extend(changes.is_empty().then(|| place.clone()));
        }
        let [list, wordings, number, values] = ["arguments", "wordings", "number", "values"].map(hidden);
        let (numbers, texts) = (0..self.messages.wordings.len(), &self.messages.wordings);
        declarations.extend(quote! {
            let #wordings = |#number: ::core::primitive::usize, #values: &[#runtime::source::Datum]| match #number {
                #(#numbers => #texts,)*
                _ => ::core::unreachable!(),
            };
        });
        (Wordings { declarations, hand_over: quote!(#list.word_by(&#wordings);) }, read)
    }
}
