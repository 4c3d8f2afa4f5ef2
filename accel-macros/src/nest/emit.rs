//! Emits the statements that take the place of a nest, and those that describe a routine.

use accel_compiler::pipeline::{Compile, Sketch};
use accel_compiler::source::{Change, Kind, Tree};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};
use syn::{Ident, Result};

use super::Lowered;
use super::folds::fold_path;
use super::inputs::Input;
use super::probes;
use super::sequence::header_variable;
use super::spans::{borrowed, ends, located};
use crate::directive::Directive;
use crate::tokens::{hidden, line_of, runtime};

/// A nest in its function.
pub(crate) struct Site<'a> {
    pub(crate) directive: &'a Directive,
    pub(crate) start: proc_macro2::Span,
    /// For each input, the handle of a region around the nest that keeps it mapped.
    pub(crate) handles: &'a [Option<RegionHandle>],
}

pub(crate) struct RegionHandle {
    pub(crate) name: Ident,
    /// A `bool`. If it is false, the array cannot stay mapped after the nest.
    pub(crate) condition: Option<TokenStream>,
}

/// The statements that one input adds to each part of the expansion.
#[derive(Default)]
struct Parts {
    unlend: TokenStream,
    before: TokenStream,
    arguments: TokenStream,
    chunk_start: TokenStream,
    chunk_end: TokenStream,
    results: TokenStream,
    after: TokenStream,
}

impl Parts {
    fn add_value(&mut self, input: &Input, in_routine: bool) {
        let (runtime, [arguments, partials, totals]) = (runtime(), ["arguments", "partials", "totals"].map(hidden));
        let (Input { expr, by_comparison, .. }, span) = (input, ends(&input.expr).0);
        let ([value, partial], start) = (["value", "partial"].map(|role| input.role(role, span)), input.value(expr));
        let reference = if input.place.is_some() { borrowed(expr) } else { quote_spanned!(span=> &(#expr)) };
        let end = input.end_of_update.unwrap_or(ends(expr).1);
        let make = if in_routine { quote!(of_constant) } else { quote!(of) };
        let copy = input.among_neighbours(located(quote!(#runtime::Value::#make(#reference)), expr));
        self.before.extend(quote!(let #value = #copy;));
        if let Some(reference) = input.reference.as_ref().map(|reference| borrowed(reference)) {
            let proof = located(quote!(#runtime::probe::reference(#reference)), &reference);
            self.before.extend(quote!(#proof;));
        }
        if input.borrowed_place().is_none() {
            self.arguments.extend(quote!(#value.add_to(&mut #arguments);));
        }
        // As locals, they stay in registers across the stores.
        self.chunk_start.extend(quote!(let #value = #value;));
        match input.change {
            Change::Reduced(fold) => {
                let fold = fold_path(fold);
                self.chunk_start.extend(quote!(let mut #partial = #runtime::Partial::new(#fold, #start);));
                self.chunk_end.extend(quote!(#partial.end(#partials);));
                self.results.extend(quote_spanned!(end=> #expr = (#totals.reduced(#fold, #by_comparison, #expr));));
            }
            Change::Assigned => self.results.extend(quote_spanned!(end=> #expr = (#totals.assigned(#expr));)),
            Change::None | Change::Written => {}
        }
    }

    fn add_borrowed(&mut self, id: usize, input: &Input, region: Option<&RegionHandle>) {
        let (runtime, arguments, unchecked) = (runtime(), hidden("arguments"), hidden("unchecked"));
        let (Input { name, expr, .. }, (span, last)) = (input, ends(&input.expr));
        let [view, shared, held] = ["view", "shared", "borrowed"].map(|role| input.role(role, span));
        let own = hidden(format_args!("handle_of{id}"));
        if input.change != Change::Written {
            let reference = input.among_neighbours(borrowed(expr));
            self.before.extend(quote!(let #held = #reference;));
        }
        let is_private = input.change == Change::Written;
        let passing = quote!(#runtime::Handle::new(false, #is_private));
        let handle = match region {
            Some(RegionHandle { name, condition }) => {
                self.unlend.extend(quote!(#name = #name.unlend();));
                self.after.extend(quote!(#name = #name.lend(&#expr);));
                if let Some(condition) = condition {
                    // In the closure of the launch, the condition would capture all of a struct.
                    let stays = hidden(format_args!("stays{id}"));
                    self.unlend.extend(quote!(let #stays = #condition;));
                    self.before
                        .extend(quote!(let #own; let #own = if #stays { &#name } else { #own = #passing; &#own };));
                }
                if condition.is_some() { &own } else { name }
            }
            None => {
                self.before.extend(quote!(let #own = #passing;));
                &own
            }
        };
        let view_by = |method: TokenStream, array: TokenStream| {
            let call = located(quote!(#runtime::Arguments::#method(&mut #arguments, #name, #array, &#handle)), expr);
            quote!(let #view = #call;)
        };
        self.arguments.extend(match input.change {
            Change::Written => view_by(quote!(writable), quote_spanned!(last=> #expr.accel_reborrow())),
            _ if input.is_viewed => view_by(quote!(read), quote!(#held)),
            _ => {
                let passed = located(quote!(#runtime::Passed(#held)), expr);
                quote_spanned!(span=> #passed.add_to(&mut #arguments, #name, &#handle);)
            }
        });
        self.arguments.extend(input.is_shared.then(|| quote!(let #shared = #runtime::Shared(#held);)));
        self.chunk_start.extend(input.is_viewed.then(|| quote!(let mut #view = #view.assuming(#unchecked);)));
    }
}

impl Lowered {
    fn parts(&self, handles: &[Option<RegionHandle>]) -> Parts {
        let (runtime, Lowered { constants, standard, .. }) = (runtime(), self);
        let mut parts = Parts { before: quote!(#(#constants)* #(#standard;)*), ..Parts::default() };
        for array in &self.measured {
            // A view has been checked already, and one mistake should give one error.
            if !self.inputs.iter().any(|input| input.is_viewed && input.name == array.name) {
                let reference = borrowed(&array.expr);
                let proof = located(quote!(#runtime::probe::exact(#reference)), &array.expr);
                parts.before.extend(quote!(#proof;));
            }
        }
        for (id, input) in self.inputs.iter().enumerate() {
            if input.is_copied {
                parts.add_value(input, matches!(self.source.kind, Kind::Routine(_)));
            }
            if input.borrowed_place().is_some() {
                parts.add_borrowed(id, input, handles[id].as_ref());
            }
        }
        parts
    }

    /// Declares the arguments. `checked` is a copy that never runs.
    fn start(&self, line: usize, sketches: Vec<Sketch>, checked: Option<&TokenStream>) -> TokenStream {
        let (runtime, arguments, line, proofs) = (runtime(), hidden("arguments"), format!(":{line}"), &self.proofs);
        let kernels = sketches.into_iter().filter_map(Sketch::kernel);
        let (keys, modules): (Vec<u64>, Vec<String>) = kernels.map(|kernel| (kernel.key(), kernel.ptx())).unzip();
        let mut text = String::new();
        self.source.write(&mut text);
        let function = self.source.name.strip_suffix(&line.replace(':', "_")).unwrap_or(&self.source.name);
        let checked = checked.map(|copy| quote!(if false { #copy; loop {} }));
        quote! {
            use #runtime::probe::{BuiltinComplex as _, BuiltinInteger as _, Direct as _, NotBuiltin as _};
            use #runtime::{PassedValue as _, Reborrow as _};
            static __ACCEL_NEST: #runtime::Nest = #runtime::Nest::new(#function, ::core::concat!(::core::file!(), #line), #text, &[#((#keys, #modules)),*]);
            if false { #proofs }
            #checked
            let mut #arguments = #runtime::Arguments::new(&__ACCEL_NEST);
        }
    }

    pub(crate) fn emit(&self, site: &Site) -> Result<TokenStream> {
        let (runtime, Lowered { header, copy, original, .. }) = (runtime(), self);
        let [list, may_offload, totals, body] = ["arguments", "may_offload", "totals", "body"].map(hidden);
        let [chunk, unchecked, partials, rehearsal] = ["chunk", "unchecked", "partials", "rehearsal"].map(hidden);
        let Parts { unlend, before, arguments, chunk_start, chunk_end, results, after } = self.parts(site.handles);
        let (probes, numbers) = (
            probes::declaration(self.holes.len()),
            header.iter().enumerate().map(|(number, part)| header_variable(number, part)),
        );
        let condition = site.directive.condition.as_ref().map_or(quote!(true), |condition| quote!(#condition));
        let vouched =
            site.directive.vouched.as_ref().map(|word| quote_spanned!(word.span()=> #word { #runtime::vouch() }));

        let is_serial = self.source.kind == Kind::Serial;
        let start =
            self.start(line_of(site.start), self.checked(site.directive.collapse.as_ref())?, is_serial.then_some(copy));
        // Panics and reports take their line from the span of the call.
        let (host_body, run) = match is_serial {
            true => (quote!(), quote_spanned!(site.start=> #list.run_serial(&mut #rehearsal, #may_offload))),
            false => (
                quote!(let #body = #runtime::host_body(#[inline(always)] move |#chunk, #unchecked, #partials| { #chunk_start #copy #chunk_end });),
                quote_spanned!(site.start=> #list.run(&#body, #may_offload)),
            ),
        };
        let answers = probes::answers(&self.holes);
        let mut launch = quote! {
            #[allow(unused, non_snake_case, unfulfilled_lint_expectations, clippy::all, clippy::pedantic, clippy::nursery, clippy::restriction)]
            let #totals = {
                #before
                #start
                #arguments
                #host_body
                #answers
                unsafe { #run }
            };
            #[allow(unused_mut, unused_parens, clippy::needless_range_loop, clippy::manual_memcpy, clippy::explicit_iter_loop)]
            match #totals {
                ::core::option::Option::Some(mut #totals) => { #results }
                ::core::option::Option::None => #original,
            }
        };
        if is_serial {
            launch = quote! {
                let mut #rehearsal = <#runtime::Rehearsal as ::core::default::Default>::default();
                loop { #launch if !#rehearsal.is_under_way() { break; } }
            };
        }
        Ok(quote! {
            #vouched
            #probes
            #(let #numbers = #header;)*
            let #may_offload: bool = #condition;
            #unlend
            #runtime::apart(|| { #launch });
            #after
        })
    }

    /// The body of the function that returns a routine's description. `signature` is that of a closure.
    pub(crate) fn describe_routine(&self, line: usize, signature: &TokenStream) -> TokenStream {
        let (Parts { before, arguments, .. }, probes, copy, list) =
            (self.parts(&[]), probes::declaration(self.holes.len()), &self.copy, hidden("arguments"));
        let start = self.start(line, Vec::new(), Some(&quote!(let _ = #signature #copy)));
        let answers = probes::answers(&self.holes);
        quote!(#probes #before #start #arguments #answers #list.into_routine())
    }
}
