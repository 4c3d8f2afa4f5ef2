//! Writes the proofs of what calls mean. The runtime's `probe::methods` says how they work.
//!
//! The proofs follow the typed copy, and all calls of one name share their traits.

use std::collections::BTreeMap;

use accel_compiler::source::Receiver;
use accel_compiler::source::builtin::{Family, families};
use proc_macro2::{Span, TokenStream};
use quote::{format_ident, quote, quote_spanned};
use syn::{AngleBracketedGenericArguments, Ident};

use super::callee::{Builtin, Callee, Meaning};
use super::spans::{located, relocated, respanned};
use super::unmarked::Ending;
use crate::tokens::{hidden, probes, sibling_of};

/// How many layers of `Deref` a proof tries: enough for `&mut Box<Present<Vec<_>>>`, whose next layer is a slice.
const LAYERS: usize = 4;
/// As many receivers as the runtime lists before the one that has a method.
const EARLIER_RECEIVERS: usize = 6;

/// The probes of one call.
#[derive(Clone, Copy)]
pub(super) struct Call<'a> {
    /// The probe that is tied to the call's receiver or function, and to its result.
    pub(super) probe: &'a TokenStream,
    /// The probe that the proof ties to what the call means.
    pub(super) found: &'a TokenStream,
    /// A value of each argument's type.
    pub(super) arguments: &'a [TokenStream],
    pub(super) parentheses: Span,
}

impl Call<'_> {
    /// The arguments with the spans of the original's, so that a mistake in them gives an equal error.
    fn list(self) -> TokenStream {
        let arguments = self.arguments;
        quote_spanned!(self.parentheses=> (#(#arguments),*))
    }
}

/// What a proof needs to know of a method call, besides its probes.
pub(super) struct Method<'a> {
    pub(super) name: &'a Ident,
    pub(super) turbofish: Option<&'a AngleBracketedGenericArguments>,
    /// Whether the host follows any `Deref` from the receiver to an array.
    pub(super) is_of_source: bool,
    /// Whether the method is proved otherwise to be the one beside its sibling.
    pub(super) is_own: bool,
    /// Whether a device can do without the call.
    pub(super) may_be_unmarked: bool,
}

/// Calls that need the same traits in scope.
struct Group {
    traits: TokenStream,
    calls: TokenStream,
}

#[derive(Default)]
pub(super) struct Fences {
    /// The proofs that look for siblings. They come first, as the `fences` use what they find.
    searches: BTreeMap<String, Group>,
    fences: BTreeMap<String, Group>,
}

fn add(groups: &mut BTreeMap<String, Group>, key: String, traits: impl FnOnce() -> TokenStream, call: TokenStream) {
    groups
        .entry(key)
        .or_insert_with(|| Group { traits: traits(), calls: TokenStream::new() })
        .calls
        .extend(quote!({ #call }));
}

fn anything(count: usize) -> Vec<TokenStream> {
    vec![quote!(_: impl ::core::marker::Sized); count]
}

/// The steps of the runtime's search through the families that have a method.
fn search(name: &str, arguments: usize, is_path: bool) -> TokenStream {
    let (probes, mut families) = (probes(), families(name, arguments));
    // These apply to the receiver as it is, and so come before any that is reached through a reference.
    families.sort_by_key(|(family, _)| !matches!(family, Family::Ordered | Family::Iterator));
    let step = |(family, receiver): (Family, Receiver)| {
        let (method, is_first) = match (family, receiver) {
            (Family::Float, _) => ("float", false),
            (Family::Primitive, _) => ("primitive", false),
            (Family::Complex, _) => ("complex", false),
            _ if is_path => return None,
            (Family::Ordered, _) => ("ordered", true),
            (Family::Option, _) => ("option", false),
            (Family::Range, _) => ("range", false),
            (Family::Slice, Receiver::Value) => ("fixed", false),
            (Family::Slice | Family::Ndarray, _) => ("array", true),
            (Family::Iterator, Receiver::Value) => ("iterator", true),
            (Family::Iterator, _) => ("borrowed_iterator", false),
            (Family::IntoIterator, _) => ("iterable", true),
            (Family::Clone, _) => ("cloneable", false),
            (Family::Any, _) => ("sized", true),
        };
        let (method, taken) = (
            format_ident!("{method}"),
            format_ident!("{}", if is_first { "First".to_owned() } else { format!("{receiver:?}") }),
        );
        Some(quote!(.#method(#probes::#taken)))
    };
    let mut steps = Vec::from_iter(families.into_iter().filter_map(step));
    steps.dedup_by_key(|step| step.to_string());
    quote!(#(#steps)*)
}

/// Ties `found` to the `search` that follows the call of a sibling. Only that call keeps the user's spans.
fn tie_found(found: &TokenStream, sibling: TokenStream, search: TokenStream, span: Span) -> TokenStream {
    let probes = probes();
    let [tie, found, search] = [quote!(#probes::tie), found.clone(), search].map(|part| relocated(part, span));
    quote_spanned!(Span::call_site().located_at(span)=> #tie(#found, #sibling #search);)
}

impl Fences {
    pub(super) fn path(&mut self, callee: &Callee, meaning: Option<&Meaning>, call: Call, path: TokenStream) {
        let (probes, Call { probe, found, arguments, .. }, name) = (probes(), call, &callee.name);
        let (sibling, mut parameters) = (sibling_of(name), anything(arguments.len()));
        let mut bound = None;
        let built_in = match meaning {
            Some(Meaning { paths: Some([meant, example]), .. }) => {
                let probe = located(probe.clone(), name);
                quote_spanned!(name.span()=> .meant(#meant, #probe, #example))
            }
            Some(Meaning { builtin: Builtin::Op(_), .. }) => {
                // The operand settles a generic type. With any other, it could only repeat an error.
                if callee.spelled_type().is_none() {
                    (parameters[0], bound) = (quote!(_: Self), Some(quote!(where Self: ::core::marker::Sized)));
                }
                search(&name.to_string(), arguments.len() - 1, true)
            }
            _ => TokenStream::new(),
        };
        let of_trait = callee.prefix().filter(|_| meaning.is_none()).and_then(|it| Ending::of_unmarked_trait(it, name));
        let path = if of_trait.is_some() { quote!(<()>::#sibling) } else { path };
        let ending = of_trait.unwrap_or_else(|| Ending::of(name, meaning.is_some(), arguments.len().saturating_sub(1)));
        let (refusal, end) = (ending.items(), ending.method());
        let traits = || {
            quote! {
                trait Absent { fn #sibling(#(#parameters),*) -> #probes::Unmarked<Self> #bound { loop {} } }
                impl<T: ?::core::marker::Sized> Absent for T {}
                #refusal
            }
        };
        let (list, rest) = (call.list(), quote!(.search_path(#probe) #built_in.#end));
        let proof = tie_found(found, quote!(#path #list), rest, name.span());
        add(&mut self.searches, format!("::{name}/{}/{}", arguments.len(), ending.key()), traits, proof);
    }

    pub(super) fn method(&mut self, method: Method, call: Call) {
        let (probes, Method { name, turbofish, .. }, Call { probe, found, arguments, .. }) = (probes(), &method, call);
        let (text, sibling, base, parameters) =
            (name.to_string(), sibling_of(name), hidden("base"), anything(arguments.len()));
        let (key, families) = (format!("{text}/{}", arguments.len()), families(&text, arguments.len()));
        // A built-in method's generics follow from its arguments and its result.
        let turbofish = turbofish.filter(|_| families.is_empty() && !method.is_of_source);
        let steps =
            if method.is_of_source { quote!(.source(#probes::First)) } else { search(&text, arguments.len(), false) };
        let ending = Ending::of(name, !steps.is_empty(), arguments.len());
        let (refusal, end) =
            (ending.items(), if method.may_be_unmarked { quote!(tolerate()) } else { ending.method() });
        let absent = || {
            let rival = ending.rival_of_fence(name);
            quote! {
                trait Absent { fn #sibling(&mut self, #(#parameters),*) -> #probes::Unmarked<Self> { loop {} } }
                impl<T: ?::core::marker::Sized> Absent for T {}
                #refusal
                #rival
            }
        };
        let (span, arguments) = (name.span(), call.list());
        let mut proof = relocated(quote!(let #base = #probe.layer().accel_referent().accel_referent();), span);
        // In these parentheses, a receiver lets the span of its call reach to the end of the arguments.
        let (receiver, rest) = (relocated(quote!(*#base.unique()), span), quote!(.search(#probe, #base) #steps.#end));
        proof.extend(tie_found(found, quote_spanned!(span=> (#receiver).#sibling #turbofish #arguments), rest, span));
        add(&mut self.searches, format!("{key}/{}", ending.key()), absent, proof);

        // rustc's error for an ambiguous call has no room for advice but in the name of a candidate.
        let fence = || {
            quote! {
                trait AccelNeedsThisCallWrittenWithThePathOfItsTrait: ::core::marker::Sized {
                    fn #name(self, #(#parameters),*) -> #probes::Fenced { #probes::Fenced }
                    fn #sibling(self, #(#parameters),*) -> #probes::Fenced { #probes::Fenced }
                }
                impl<T> AccelNeedsThisCallWrittenWithThePathOfItsTrait for T {}
            }
        };
        let local = |variable: &str| Ident::new(&hidden(variable).to_string(), Span::mixed_site().located_at(span));
        let [before, at, output, layer, given] = ["before", "at", "output", "layer", "given"].map(local);
        let probes_here = respanned(probes.clone(), span);
        let earlier = (0..EARLIER_RECEIVERS)
            .map(syn::Index::from)
            .map(|position| quote_spanned!(span=> (#before.#position).#name #arguments));
        let mut proof = quote_spanned! {span=>
            let (#before, #at, #output, #layer) = #probes_here::receivers(#probe, #found);
            #probes_here::fenced((#(#earlier),*));
        };
        if !method.is_own {
            proof.extend(quote_spanned! {span=>
                let #given = (#at).#name #turbofish #arguments;
                #probes::tie(#output, #given);
                #probes::again(#found, (#probes::after(#given, #at)).#sibling #turbofish #arguments);
            });
        }
        let has_arrays = |(family, receiver): &(Family, Receiver)| {
            matches!(family, Family::Slice | Family::Ndarray) && *receiver != Receiver::Value
        };
        if method.is_of_source || families.iter().any(has_arrays) {
            let calls = quote_spanned! {span=>
                #layer.accel_tried(((#layer.accel_owned()).#name #arguments, (#layer.shared()).#name #arguments, (#layer.unique()).#name #arguments));
            };
            let inner = std::iter::repeat_n(quote!(let #layer = #layer.accel_inner(); #calls), LAYERS - 1);
            proof.extend(quote!(#calls #(#inner)*));
        }
        add(&mut self.fences, key, fence, proof);
    }

    pub(super) fn into_proofs(self) -> TokenStream {
        let groups = self.searches.into_values().chain(self.fences.into_values());
        // SAFETY: the proofs never run. They need the block because the methods that they call may be `unsafe` ones.
        groups.flat_map(|Group { traits, calls }| quote!(unsafe { #traits #calls })).collect()
    }
}
