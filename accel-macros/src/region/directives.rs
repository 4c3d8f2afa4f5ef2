//! Expands a block or a loop that has a directive on it or in it.

use accel_compiler::source::Change;
use syn::visit_mut::VisitMut;
use syn::{Attribute, Error, Expr, Result, Stmt, parse_quote};

use super::bindings::Around;
use super::collect::collector;
use super::handle::Life;
use super::paths;
use super::uses::{Use, UseKind};
use super::walk::Walker;
use crate::directive::{self, DataClause, Directive};
use crate::nest::{COLLECTED, Lowered, Reach, RegionHandle, Site, Way};
use crate::place::{Place, plain_name};
use crate::tokens::{first_span, line_of, runtime};

/// The arrays that a `data` directive names, each with whether the region must write it and may write it.
pub(super) struct Region(Vec<(DataClause, Place, Writes)>);

#[derive(Clone, Copy, Default)]
struct Writes {
    certainly: bool,
    possibly: bool,
}

impl Region {
    pub(super) fn observe(&mut self, uses: &[Use]) {
        for (_, place, writes) in &mut self.0 {
            for kind in uses.iter().filter_map(|used| used.effect_on(place)) {
                writes.certainly |= kind == UseKind::Write;
                writes.possibly |= kind >= UseKind::MayWrite;
            }
        }
    }

    fn mistakes(&self) -> impl Iterator<Item = Error> {
        self.0.iter().filter_map(|(clause, place, writes)| {
            let problem = match clause {
                DataClause::CopyIn if writes.certainly => "`copyin`, but the region writes it: say `copy`",
                DataClause::CopyOut if !writes.possibly => "`copyout`, but the region never writes it: say `copyin`",
                _ => return None,
            };
            Some(Error::new_spanned(&place.expr, format!("`{}` is {problem}", place.name)))
        })
    }

    /// Notes code that a mistake hides, and that may write anything.
    fn observe_gap(&mut self) {
        self.0.iter_mut().for_each(|(.., writes)| writes.possibly = true);
    }
}

/// The statement that times a region.
/// It comes before the region's handles, so that the time includes bringing their arrays home.
pub(super) fn timer(function: Option<&syn::Signature>, start: proc_macro2::Span) -> Stmt {
    let (runtime, timer, line) = (runtime(), crate::tokens::hidden("timer"), format!(":{}", line_of(start)));
    let parameters = function.iter().flat_map(|function| &function.inputs).filter_map(|parameter| match parameter {
        syn::FnArg::Typed(typed) if let syn::Pat::Ident(name) = &*typed.pat => Some(plain_name(&name.ident)),
        _ => None,
    });
    let (name, parameters) =
        (function.map_or_else(String::new, |it| plain_name(&it.ident)), Vec::from_iter(parameters).join(" "));
    parse_quote!(let #timer = #runtime::RegionTimer::start(#name, ::core::concat!(::core::file!(), #line), #parameters);)
}

fn attributes(expr: &mut Expr) -> &mut Vec<Attribute> {
    match expr {
        Expr::ForLoop(each) => &mut each.attrs,
        Expr::While(repeat) => &mut repeat.attrs,
        Expr::Loop(repeat) => &mut repeat.attrs,
        Expr::Block(block) => &mut block.attrs,
        _ => unreachable!("only blocks and loops take directives"),
    }
}

impl Walker {
    pub(super) fn directed(&mut self, expr: &mut Expr, header_uses: Vec<Use>) {
        let mut directive = Directive::take_with_mistakes(attributes(expr)).unwrap_or_default();
        let misplaced = |word: &syn::Ident| Error::new(word.span(), "`atomic` goes inside a `parallel` loop");
        directive.mistakes.extend(directive.atomic.iter().map(misplaced));
        if !directive.mistakes.is_empty() && !directive.offloads() {
            directive::StripAtomics.visit_expr_mut(expr);
        }
        self.mistakes.extend(directive.mistakes.iter().cloned());
        let is_host_loop = !directive.offloads() && !matches!(expr, Expr::Block(_));
        let opens_scope = is_host_loop || !directive.arrays.is_empty();
        let (mut prelude, mut outcome) = (Vec::new(), Ok(()));
        self.scoped(|this| {
            if opens_scope {
                prelude = this.handles.open(Life::Region, 0..this.bindings.next_id);
            }
            prelude.splice(..0, directive.data.as_ref().map(|word| timer(None, word.span())));
            prelude.extend(this.enter_region(&directive));
            match &directive.parallel {
                Some(word) if !matches!(expr, Expr::ForLoop(_) | Expr::Block(_)) => {
                    outcome = Err(Error::new(word.span(), "`parallel` goes on a `for` loop or an iterator chain"))
                }
                _ if directive.offloads() => outcome = this.nest(expr, &directive).map(|nest| *expr = nest),
                _ => this.inside(expr, header_uses),
            }
        });
        if let Err(mistake) = outcome {
            self.regions.iter_mut().for_each(Region::observe_gap);
            self.fail(expr, mistake);
        }
        self.mistakes.extend(self.regions.pop().expect("the region was entered above").mistakes());
        if !prelude.is_empty() {
            let outer: Vec<Attribute> =
                attributes(expr).extract_if(.., |attribute| matches!(attribute.style, syn::AttrStyle::Outer)).collect();
            *expr = parse_quote!(#(#outer)* { #(#prelude)* #expr });
        }
    }

    /// Returns statements that compile only if all that the directive names are arrays, or hold some.
    fn enter_region(&mut self, directive: &Directive) -> Vec<Stmt> {
        self.regions.push(Region(
            directive.arrays.iter().map(|(clause, place)| (*clause, place.clone(), Writes::default())).collect(),
        ));
        let runtime = runtime();
        let proofs = directive.arrays.iter().map(|(clause, place)| {
            if let Some(binding) = self.bindings.root_of(place) {
                self.handles.name_in_region(place, binding, *clause == DataClause::Create);
            }
            let array = &place.expr;
            let reference = quote::quote_spanned!(syn::spanned::Spanned::span(array)=> &#array);
            parse_quote!(if false { #runtime::probe::mappable(#reference); })
        });
        proofs.collect()
    }

    /// Declares what rustc knows of the way to a place in a message. A `Deref` on it may read any array.
    fn describe_way(&mut self, Way { variable, place, may_be_shared, needs_report }: &Way) -> Vec<Stmt> {
        // The questions name all of the variable, so a closure that captures only the place would take more.
        let [is_direct, is_sync] = match self.bindings.may_capture(place) {
            true => [None, None],
            false => [paths::is_direct(place, &[]), paths::starts_at_sync(place).filter(|_| *may_be_shared)],
        }
        .map(|answer| answer.unwrap_or(quote::quote!(false)));
        let reports = if *needs_report { self.report(&[Use::whole(place, UseKind::Read)], &[]) } else { Vec::new() };
        let runtime = runtime();
        let declaration = parse_quote! {
            #[allow(unused_parens)]
            let #variable = #runtime::printing::Way { is_direct: #is_direct, is_shared: #is_sync };
        };
        let reports = (!reports.is_empty()).then(|| parse_quote!(if !#variable.is_direct { #(#reports)* }));
        [declaration].into_iter().chain(reports).collect()
    }

    fn nest(&mut self, source: &mut Expr, directive: &Directive) -> Result<Expr> {
        let attributes = std::mem::take(attributes(source));
        let start = first_span(source);
        let line = line_of(start);
        let outside = Around { bindings: &self.bindings, macros: &self.macros };
        let mut lowered = Lowered::nest(source, directive, format!("{}_{line}", self.function), &outside, self.emits)?;
        if !lowered.mistakes.is_empty() {
            self.regions.iter_mut().for_each(Region::observe_gap);
        }
        // The header is host code.
        // It is wrapped in a loop with no directive, since all the uses in such a loop are found.
        let parts = lowered.statement.header.iter().chain(&directive.condition);
        let header: Expr = parse_quote!(loop { #(#parts;)* });
        if let Some(misplaced) = directive::first_in(|visitor| visitor.visit_expr(&header)) {
            return Err(Error::new_spanned(misplaced, "the header of a nest cannot contain another"));
        }
        let mut uses = self.uses(|uses| uses.visit_expr(&header));
        // A value may be a fixed array that another nest has on the device, or be reached through a `Deref`.
        for input in lowered.inputs.iter().filter(|input| input.borrowed_place().is_none()) {
            let kind = if input.change == Change::None { UseKind::Read } else { UseKind::Any };
            uses.extend(input.place.iter().map(|place| Use::whole(place, kind)));
        }
        uses.extend(lowered.chosen.iter().map(|place| Use::whole(place, UseKind::Read)));
        let mut reports = self.report(&uses, &[]);
        lowered.ways.iter().for_each(|way| reports.extend(self.describe_way(way)));

        let (mut handles, is_collecting) = (Vec::new(), std::mem::take(&mut self.is_collecting));
        for input in &lowered.inputs {
            handles.push(input.borrowed_place().and_then(|place| {
                if is_collecting && place.name == COLLECTED {
                    return Some(RegionHandle { name: collector(), condition: None, lend: Default::default() });
                }
                let handle = self
                    .bindings
                    .root_of(place)
                    .and_then(|binding| self.handles.for_nest(place, binding, input.change));
                let own = Vec::from_iter(handle.iter().map(|handle| handle.name.clone()));
                // To any other handle that reaches this array, the nest is a use like the host's.
                let kind = match input.change {
                    Change::Written => UseKind::Write,
                    Change::Lent => UseKind::MayWrite,
                    _ => UseKind::Read,
                };
                reports.extend(self.report_beside(own.first(), &Use::whole(place, kind)));
                // A `Deref` or a move on the way to the array may do anything.
                if input.reach != Reach::Itself && (kind != UseKind::Read || input.reach == Reach::Bare) {
                    reports.extend(self.handles.report_beside(
                        own.first(),
                        &Use::whole(place, UseKind::Any),
                        &self.bindings,
                    ));
                }
                handle
            }));
        }
        let after = self.report_pending();
        if !self.emits {
            return Ok(parse_quote!({}));
        }
        let outside = Around { bindings: &self.bindings, macros: &self.macros };
        let may_vary = &|name: &str| self.has_unsafe || crate::nest::Outside::may_be_hidden(&outside, name);
        let site = Site { directive, start, handles: &handles, after: &after, may_vary };
        let launch = lowered.emit_despite_mistakes(&site, source)?;
        self.mistakes.append(&mut lowered.mistakes);
        let (outer, inner): (Vec<Attribute>, Vec<Attribute>) =
            attributes.into_iter().partition(|attribute| matches!(attribute.style, syn::AttrStyle::Outer));
        Ok(parse_quote!(#(#outer)* { #(#inner)* #(#reports)* #launch }))
    }
}
