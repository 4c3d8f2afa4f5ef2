//! The statements that each input adds to the expansion of a nest.

use accel_compiler::source::{Change, Folded};
use proc_macro2::TokenStream;
use quote::{quote, quote_spanned};

use super::emit::RegionHandle;
use super::folds::fold_path;
use super::inputs::{Input, Reach};
use super::spans::{borrowed, ends, located, relocated, standing_for};
use crate::tokens::{hidden, probes, runtime};

/// The statements for all the inputs, by where they go. The fields are in the order of the expansion.
#[derive(Default)]
pub(super) struct Parts {
    /// Readies the handles of the regions around the nest.
    pub(super) unlend: TokenStream,
    /// Declares what stands for each variable in the typed copy.
    pub(super) typed: TokenStream,
    /// Declares what the arguments borrow.
    pub(super) before: TokenStream,
    pub(super) arguments: TokenStream,
    /// Gives one chunk of the host copy its inputs.
    pub(super) chunk_inputs: TokenStream,
    pub(super) chunk_start: TokenStream,
    pub(super) chunk_end: TokenStream,
    pub(super) results: TokenStream,
    pub(super) after: TokenStream,
}

/// The code `&input`.
fn reference_to(input: &Input) -> TokenStream {
    let expr = &input.expr;
    input.among_neighbours(if input.place.is_some() { borrowed(expr) } else { quote_spanned!(ends(expr).0=> &(#expr)) })
}

impl Parts {
    /// Declares a reference to the input. A constant's is tied to the instance in the typed copy.
    fn hold(&mut self, input: &Input) -> syn::Ident {
        let (probes, held, reference) = (probes(), input.role("held", ends(&input.expr).0), reference_to(input));
        self.before.extend(quote!(let #held = #reference;));
        let probe = input.probe.as_ref().filter(|_| !input.may_be_function);
        self.before.extend(probe.map(|probe| quote!(#probes::refer(#probe, #held);)));
        held
    }

    /// Adds an input of a routine.
    pub(super) fn add_constant(&mut self, input: &Input) {
        let (runtime, arguments, Input { shown, expr, probe, .. }, held) =
            (runtime(), hidden("arguments"), input, self.hold(input));
        let (constant, span) = (located(quote!(#runtime::Constant(#held)), expr), ends(expr).0);
        self.arguments.extend(match input.may_be_function {
            true => {
                let probe = standing_for(probe, expr);
                quote_spanned!(span=> #probe.add_to(&mut #arguments, #shown, #held);)
            }
            false => quote_spanned!(span=> #constant.add_to(&mut #arguments, #shown);),
        });
    }

    /// Adds an input of a nest. `location` is that of a parallel loop, which has a host copy.
    pub(super) fn add(&mut self, input: &Input, region: Option<&RegionHandle>, location: Option<&TokenStream>) {
        if input.may_be_function {
            return self.add_constant(input);
        }
        let (runtime, probes, Input { shown, expr, .. }, span) = (runtime(), probes(), input, ends(&input.expr).0);
        let [typed, shared, view, local, value, copies] =
            ["typed", "shared", "view", "local", "value", "copies"].map(|role| input.role(role, span));
        let (reference, unchecked) = (reference_to(input), hidden("unchecked"));
        self.typed.extend(input.probe.is_none().then(|| quote!(let #typed = #probes::like(#reference);)));
        let (method, added) = match input.borrowed_place() {
            Some(_) => self.borrow(input, region),
            None => {
                // A copy leaves its place free for a `DerefMut` on the way to an array.
                let held = self.hold(input);
                self.before.extend(quote!(let #held = #runtime::Taken(#held).accel_copy();));
                ("value", quote!(#shown, #held.get()))
            }
        };
        let (method, arguments, added) = (syn::Ident::new(method, span), hidden("arguments"), relocated(added, span));
        let call = located(quote!(#runtime::Arguments::#method(&mut #arguments, #added)), expr);
        // After an error in the typed copy the input has no type, so the host copy cannot repeat that error.
        let typed_well = hidden("typed_well");
        self.arguments.extend(quote!(let #shared = (#call, #typed_well).0;));
        if input.is_result() {
            return self.add_result(input);
        }
        let Some(location) = location else { return };
        // As locals, values stay in registers across the stores. The `mut` keeps the hidden name out of any error.
        let is_local = input.is_copied && !input.constant;
        self.chunk_inputs
            .extend(is_local.then(|| quote!(let #local = #shared.accel_local(); let mut #value = #local.get();)));
        if input.reach == Reach::Bare {
            return self.arguments.extend(quote!(let #view = #runtime::seed(#shared);));
        }
        if input.change != Change::None && input.reach == Reach::Itself {
            let start = quote!(<#runtime::Copies as ::core::default::Default>::default());
            self.chunk_inputs
                .extend(quote!(let mut #copies = #start; let mut #shared = #shared.accel_alias(&mut #copies);));
        }
        if input.is_viewed {
            self.arguments.extend(quote!(let #view = #shared.accel_view(#location, #shown);));
            self.chunk_inputs.extend(quote!(let mut #view = #view.for_thread(#shared, #unchecked);));
        }
        if let Some(folded) = input.folded {
            self.add_folded_array(input, folded);
        } else if input.is_atomic {
            let (bins, partials) = (input.role("bins", span), hidden("partials"));
            self.chunk_start.extend(quote!(let #bins = #view.accel_bins(#partials);));
        }
    }

    fn add_folded_array(&mut self, input: &Input, Folded { fold, by_comparison }: Folded) {
        let (runtime, [partials, totals], expr) = (runtime(), ["partials", "totals"].map(hidden), &input.expr);
        let ([view, partial], fold) = (["view", "partial"].map(|role| input.role(role, ends(expr).0)), fold_path(fold));
        self.chunk_start.extend(quote!(let mut #partial = #view.accel_partial(#fold, #partials);));
        self.chunk_end.extend(quote!(#partial.end(#partials);));
        let array = quote_spanned!(ends(expr).1=> #expr.accel_reborrow());
        self.results.extend(quote!({ use #runtime::Reborrow as _; #totals.fold_into(#by_comparison, #array); }));
    }

    fn add_result(&mut self, input: &Input) {
        let (runtime, [partials, totals], Input { expr, by_comparison, .. }) =
            (runtime(), ["partials", "totals"].map(hidden), input);
        let ([shared, partial], end) = (
            ["shared", "partial"].map(|role| input.role(role, ends(expr).0)),
            input.end_of_update.unwrap_or(ends(expr).1),
        );
        let (start, result) = match input.change {
            Change::Reduced(fold) => {
                let fold = fold_path(fold);
                let result = quote_spanned!(end=> #totals.reduced(#by_comparison, &#expr));
                (quote!(#runtime::Partial::new(#fold, #shared, #partials)), result)
            }
            Change::Selected(group) => {
                let is_first = group == input.id;
                (
                    quote!(#runtime::Chosen::new(#shared, #is_first, #partials)),
                    quote_spanned!(end=> #totals.chosen(&#expr)),
                )
            }
            _ => return self.results.extend(quote_spanned!(end=> #expr = (#totals.assigned(&#expr));)),
        };
        self.chunk_start.extend(quote!(let mut #partial = #start;));
        self.chunk_end.extend(quote!(#partial.end(#partials);));
        // Without the parentheses, rustc would suggest a `let` for a misspelt name here, but not in the original.
        let target = quote_spanned!(ends(expr).0=> (#expr));
        self.results.extend(quote_spanned!(end=> #target = (#result);));
    }

    /// Returns the method that adds an input which stays borrowed, and its arguments.
    fn borrow(&mut self, input: &Input, region: Option<&RegionHandle>) -> (&'static str, TokenStream) {
        let (runtime, Input { shown, expr, is_passed, is_shared, .. }, (span, last)) =
            (runtime(), input, ends(&input.expr));
        let (held, handle) = (input.role("held", span), self.handle(input, region));
        if input.change == Change::Written {
            let prepared = |array: TokenStream| {
                let target = located(quote!(#runtime::Target::<_, #is_passed>::new(#array)), expr);
                quote_spanned!(span=> (&&&#target).accel_prepare())
            };
            if input.reach == Reach::Source {
                self.before.extend(quote_spanned!(last=> let #held = #expr.accel_source_mut();));
                let prepared = prepared(quote!(&mut *#held));
                return ("written", quote!(#shown, (#prepared, &*#held), &#handle, false));
            }
            // A `DerefMut` on the way to the array borrows its siblings too, so it runs before any input is held.
            let (prepared, reference) = (prepared(quote_spanned!(last=> #expr.accel_reborrow())), borrowed(expr));
            let later = std::mem::take(&mut self.before);
            self.before = quote!(let #held = #prepared; #later);
            let method = if input.folded.is_some() { "folded" } else { "written" };
            return (method, quote!(#shown, (#held, #reference), &#handle, #is_shared));
        }
        if input.reach == Reach::Source {
            self.before.extend(quote_spanned!(last=> let #held = #expr.accel_source();));
        } else {
            self.hold(input);
        }
        let role = match (input.reach, input.change) {
            (Reach::Bare, _) => located(quote!(#runtime::role_of(#held)), expr),
            (_, Change::Lent) => quote!(#runtime::Role::Lent),
            _ if input.constant => quote!(#runtime::Role::Constant),
            _ => quote!(#runtime::Role::Read),
        };
        ("borrowed", quote!(#shown, #held, &#handle, #role))
    }

    /// The variable of an input's handle: the region's wherever that can keep the input mapped,
    /// and else the nest's own.
    fn handle(&mut self, input: &Input, region: Option<&RegionHandle>) -> syn::Ident {
        let (runtime, expr, span) = (runtime(), &input.expr, ends(&input.expr).0);
        let [own, stays, is_fit] = ["handle", "stays", "is_fit"].map(|role| input.role(role, span));
        let is_private = input.change == Change::Written;
        let passing = quote!(#runtime::Handle::new(false, #is_private));
        let Some(RegionHandle { name, condition, lend }) = region else {
            self.before.extend(quote!(let #own = #passing;));
            return own;
        };
        if input.name == super::COLLECTED {
            self.before.extend(quote!(let #own = #name.while_collecting();));
            return name.clone();
        }
        self.unlend.extend(quote!(#name = #name.unlend();));
        // The loop may have moved a bare source.
        self.after.extend((input.reach != Reach::Bare).then(|| lend.clone()));
        let fit = match input.reach {
            Reach::Itself => None,
            Reach::Source => Some(
                quote!({ use #runtime::{KnownArray as _, Unknown as _}; (&#runtime::Argument(&#expr)).accel_is_array() }),
            ),
            Reach::Bare => Some(located(quote!(#runtime::is_borrow(&#expr)), expr)),
        };
        self.unlend.extend(
            fit.as_ref().map(|fit| quote!(let #is_fit = #fit; if !#is_fit { #name = #name.before_any_use(); })),
        );
        let conditions = Vec::from_iter(fit.map(|_| quote!(#is_fit)).into_iter().chain(condition.clone()));
        if conditions.is_empty() {
            return name.clone();
        }
        // In the closure of the launch, the condition would capture all of a struct.
        self.unlend.extend(quote!(let #stays = #((#conditions))&&*;));
        self.before.extend(quote!(let #own; let #own = if #stays { &#name } else { #own = #passing; &#own };));
        own
    }
}
