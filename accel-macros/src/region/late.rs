//! Collects questions about types, to be asked after the function's body.
//!
//! A variable that is only passed to a call may be no array, and its type may still be open there. A question at that
//! point could decide it.

use std::cell::RefCell;

use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, quote};
use syn::{Block, Ident, Stmt, parse_quote};

use crate::tokens::{hidden, runtime};

#[derive(Default)]
pub(super) struct Late(RefCell<Vec<Ident>>);

fn variables(number: usize) -> [Ident; 2] {
    ["subject", "verdict"].map(|role| hidden(format_args!("{role}{number}")))
}

impl Late {
    pub(super) fn count(&self) -> usize {
        self.0.borrow().len()
    }

    /// Code for the runtime's `Option<Described>` of a place.
    /// It must end up in the function, or its question stays open.
    pub(super) fn described(&self, place: &impl ToTokens) -> TokenStream {
        self.ask(place, "accel_as_array", quote!(described))
    }

    /// Code for the runtime's `Option<&dyn Selection>` of a variable. It too must end up in the function.
    pub(super) fn selection(&self, variable: &Ident) -> TokenStream {
        self.ask(variable, "accel_as_selection", quote!(selection))
    }

    fn ask(&self, place: &impl ToTokens, question: &str, answer: TokenStream) -> TokenStream {
        let (runtime, [subject, verdict]) = (runtime(), variables(self.count()));
        self.0.borrow_mut().push(Ident::new(question, Span::call_site()));
        let tie = super::unreachable(quote!(#subject.tie(#runtime::layers::Layer::of(&#place));));
        quote!({ #tie #verdict.#answer(&#place) })
    }

    /// Puts the questions after the body, in a branch that is never taken.
    pub(super) fn ask_after(&self, body: &mut Block) {
        let (runtime, mut declarations, mut questions) = (runtime(), Vec::<Stmt>::new(), TokenStream::new());
        for (number, question) in self.0.borrow().iter().enumerate() {
            let [subject, verdict] = variables(number);
            declarations
                .push(parse_quote!(let (#subject, #verdict) = (#runtime::Inferred::new(), #runtime::Inferred::new());));
            questions.extend(quote!(#verdict.tie(#subject.value().#question());));
        }
        if !declarations.is_empty() {
            let questions = super::unreachable(quote!(use #runtime::late::OtherType as _; #questions));
            // The body keeps its own braces, whose edition says when its last temporaries are dropped.
            body.stmts = parse_quote!(#(#declarations)* if true #body else { #questions ::core::unreachable!() });
        }
    }
}
