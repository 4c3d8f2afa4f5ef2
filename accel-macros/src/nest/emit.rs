//! Emits the statements that take the place of a nest, and those that describe a routine.

use accel_compiler::pipeline::{Compile, Sketch};
use accel_compiler::source::{Kind, Tree};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Ident, Result};

use super::Lowered;
use super::consumers::{COLLECTED, FILTERED, Statement};
use super::hoisting::header_variable;
use super::mentions::Wordings;
use super::parts::Parts;
use super::printing::with_exact_dbg;
use super::varying::reads_in_place;
use crate::directive::Directive;
use crate::tokens::{allow_lints, hidden, line_of, runtime};

/// What emission needs to know of the function around a nest.
pub(crate) struct Site<'a> {
    pub(crate) directive: &'a Directive,
    pub(crate) start: proc_macro2::Span,
    /// For each input, the handle of a region around the nest that keeps it mapped.
    pub(crate) handles: &'a [Option<RegionHandle>],
    /// What must follow the nest, before its value is used.
    pub(crate) after: &'a [syn::Stmt],
    /// Whether a name that looks like a constant may be a `static mut`, or a local that a macro has declared.
    pub(crate) may_vary: &'a dyn Fn(&str) -> bool,
}

pub(crate) struct RegionHandle {
    pub(crate) name: Ident,
    /// Code for a `bool` that is false if the array cannot stay mapped after the nest.
    pub(crate) condition: Option<TokenStream>,
    /// The statement by which the handle borrows the array again.
    pub(crate) lend: TokenStream,
}

impl Lowered {
    /// Declares the probes, and ties them in code that never runs. `variables` stand for the inputs there.
    fn questions(&self, variables: &TokenStream) -> TokenStream {
        let (runtime, Lowered { constants, variables: names, typed, .. }) = (runtime(), self);
        let (declaration, spare, proofs) = (self.probes.declaration(), self.probes.spare(), &self.statement.proofs);
        quote! {
            #(#constants)*
            use #runtime::tiers::*;
            #declaration
            if false { #names }
            if false { loop {}; #variables #typed #proofs #spare }
        }
    }

    fn text(&self) -> String {
        let mut text = String::new();
        self.source.write(&mut text);
        text
    }

    /// The `static` that lasts from one launch to the next.
    fn lasting(&self, line: usize, location: &TokenStream, sketches: Vec<Sketch>) -> TokenStream {
        let (runtime, text, kernels) = (runtime(), self.text(), sketches.into_iter().filter_map(Sketch::kernel));
        let (keys, modules): (Vec<u64>, Vec<String>) = kernels.map(|kernel| (kernel.key(), kernel.ptx())).unzip();
        let function = self.source.name.strip_suffix(&format!("_{line}")).unwrap_or(&self.source.name);
        quote!(static __ACCEL_NEST: #runtime::Nest = #runtime::Nest::new(#function, #location, #text, &[#((#keys, #modules)),*]);)
    }

    fn parts(&self, handles: &[Option<RegionHandle>], location: &TokenStream) -> Parts {
        let (runtime, mut parts, count) = (runtime(), Parts::default(), &self.count);
        let [list, unchecked] = ["arguments", "unchecked"].map(hidden);
        for (input, handle) in self.inputs.iter().zip(handles) {
            let maker = match input.name.as_str() {
                COLLECTED => Some(quote!(#runtime::results::blank)),
                FILTERED => Some(quote!(#list.room_for)),
                _ => None,
            };
            // The `Vec` of a `collect` is made here, since the inputs before it say how long it is.
            let (collected, inputs) = (&input.expr, &parts.chunk_inputs);
            parts
                .arguments
                .extend(maker.map(|make| quote!(#collected = #make({ let #unchecked = false; #inputs #count });)));
            parts.add(input, handle.as_ref(), (self.source.kind != Kind::Serial).then_some(location));
        }
        parts
    }

    /// The contents of the block that takes the nest's place.
    pub(crate) fn emit(&self, site: &Site) -> Result<TokenStream> {
        let (runtime, allow, Lowered { host, holes, statement, .. }) = (runtime(), allow_lints(), self);
        let Statement { header, original, prologue, value, start, wants_arrays, .. } = statement;
        let [list, may_offload, totals, body, spare, result] =
            ["arguments", "may_offload", "totals", "body", "spare", "result"].map(hidden);
        let [chunk, unchecked, partials, rehearsal, answers] =
            ["chunk", "unchecked", "partials", "rehearsal", "answers"].map(hidden);
        let line = format!(":{}", line_of(site.start));
        let location = quote!(::core::concat!(::core::file!(), #line));
        let Parts { unlend, typed, before, arguments, chunk_inputs, chunk_start, chunk_end, results, after } =
            self.parts(site.handles, &location);
        let (questions, nest) = (
            self.questions(&typed),
            self.lasting(line_of(site.start), &location, self.checked(site.directive.collapse.as_ref())?),
        );

        // Panics and reports take their line from the span of the call.
        let is_serial = self.source.kind == Kind::Serial;
        let (host_body, run) = match is_serial {
            true => (
                quote!(),
                quote_spanned!(site.start=> #list.run_serial(&__ACCEL_NEST, #answers, &mut #rehearsal, #may_offload)),
            ),
            false => (
                quote!(let #body = #runtime::host_body(#[inline(always)] move |#chunk, #unchecked, #partials| { #chunk_inputs #chunk_start #host; #chunk_end });),
                quote_spanned!(site.start=> #list.run(&__ACCEL_NEST, #answers, &#body, #may_offload)),
            ),
        };
        let (typed_well, verdict) = (hidden("typed_well"), self.probes.verdict());
        let wants_arrays = wants_arrays.iter();
        let (Wordings { declarations, hand_over }, original) = (&self.wordings, with_exact_dbg(original.clone()));
        let reads_in_place = reads_in_place(&self.inputs, site.may_vary);
        // SAFETY: the arguments, the holes and the host copy come from the same code as the source tree,
        // and the host copy reaches its inputs only through the arguments.
        let mut launch = quote! {
            #allow
            let #totals = {
                #nest
                #questions
                let #typed_well = #verdict;
                #before
                #declarations
                let #spare = <#runtime::Spare as ::core::default::Default>::default();
                let mut #list = #runtime::Arguments::new(::core::module_path!(), &#spare);
                #arguments
                #hand_over
                #(#list.want_back(#wants_arrays);)*
                #reads_in_place
                #host_body
                let #answers = move || ::std::vec![#(#holes),*];
                unsafe { #run }
            };
            #[allow(unused_mut, unused_parens, clippy::needless_range_loop, clippy::manual_memcpy, clippy::explicit_iter_loop)]
            match #totals {
                ::core::option::Option::Some(mut #totals) => { #results #value }
                ::core::option::Option::None => #original,
            }
        };
        if is_serial {
            launch = quote! {
                let mut #rehearsal = <#runtime::Rehearsal as ::core::default::Default>::default();
                loop { #launch if !#rehearsal.is_under_way() { break; } }
            };
        }
        let (condition, reports) =
            (site.directive.condition.as_ref().map_or(quote!(true), |condition| quote!(#condition)), site.after);
        let mut code = quote! {
            let #may_offload: bool = #condition;
            #unlend
            let #result = #runtime::apart(|| { #prologue #launch });
            #after
            #(#reports)*
            #result
        };
        // The type that is expected of a fold settles that of its start, which its closure may need.
        if let Some(start) = start {
            code = quote!(if false { loop {}; #runtime::probe::like(&#start).0 } else { #code });
        }
        // As in a `for`, the temporaries of the header last to the end.
        for (number, part) in header.iter().enumerate().rev() {
            let variable = header_variable(number, part);
            code = quote!(match (#part) { mut #variable => { #code } });
        }
        let vouched =
            site.directive.vouched.as_ref().map(|word| quote_spanned!(word.span()=> #word { #runtime::vouch() }));
        Ok(quote! {
            #vouched
            #[allow(unused_mut, unused_parens, unused_imports, unreachable_code, clippy::let_unit_value, clippy::match_single_binding)]
            { #code }
        })
    }

    /// The body of the function that returns a routine's description.
    pub(crate) fn describe_routine(&self) -> TokenStream {
        let (runtime, list, holes, mut parts) = (runtime(), hidden("arguments"), &self.holes, Parts::default());
        self.inputs.iter().for_each(|input| parts.add_constant(input));
        let (Parts { before, arguments, .. }, questions, text) =
            (parts, self.questions(&TokenStream::new()), self.text());
        // The description has no `unsafe`, so a routine that compiles names no `static mut`.
        let reads_in_place = reads_in_place(&self.inputs, &|_| false);
        quote! {
            #questions
            #before
            let mut #list = #runtime::Arguments::of_routine(::core::module_path!());
            #arguments
            #reads_in_place
            #list.into_routine(#text, ::std::vec![#(#holes),*])
        }
    }
}
