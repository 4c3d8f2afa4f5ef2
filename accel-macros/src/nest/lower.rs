//! The state of lowering, and its entry points.

use std::collections::BTreeMap;

use accel_compiler::ir::{Fold, Type};
use accel_compiler::source::{self, Hints, Kind, Site, Source};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::visit_mut::VisitMut;
use syn::{Block, Error, Expr, Pat, Result};

use super::bare_arrays::SpellOut;
use super::control::{self, Target};
use super::inputs::Input;
use super::names::{Names, Outside};
use super::probes::probe;
use super::spans::wrap;
use super::{Lowered, constants};
use crate::directive::{Directive, Strip};
use crate::place::Place;
use crate::tokens::{file_of, first_span, line_of, runtime};

/// Far beyond any loop that is written by hand, and well within the compiler's stack and patience.
const MAX_DEPTH: usize = 400;
const MAX_EXPRESSIONS: usize = 20_000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    /// The only one whose copy runs.
    Parallel,
    Serial,
    Routine,
}

pub(super) struct Lowerer<'a> {
    pub(super) mode: Mode,
    file: String,
    pub(super) names: Names<'a>,
    pub(super) inputs: Vec<Input>,
    pub(super) header: Vec<Expr>,
    pub(super) measured: Vec<Place>,
    /// By array and method.
    pub(super) standard: BTreeMap<String, TokenStream>,
    pub(super) chosen: Vec<Place>,
    pub(super) hints: Hints,
    holes: Vec<TokenStream>,
    sites: Vec<TokenStream>,
    /// The `reduction` clauses.
    pub(super) declared: &'a [(Fold, Place)],
    /// The loops and labelled blocks around this point.
    pub(super) targets: Vec<Target>,
    pub(super) labels: usize,
    /// How many loops stand for the header of a parallel loop.
    pub(super) header_loops: usize,
    /// The closures around this point.
    pub(super) closures: usize,
    /// Assignments in the source so far.
    pub(super) assignments: usize,
    expressions: usize,
    depth: usize,
}

impl Lowered {
    /// `code` is a `for` if the directive is `parallel`.
    pub(crate) fn nest(code: &Expr, directive: &Directive, name: String, outside: &dyn Outside) -> Result<Lowered> {
        control::screen(|finder| finder.visit_expr(code))?;
        let mode = if directive.parallel.is_some() { Mode::Parallel } else { Mode::Serial };
        let (mut lowerer, mut original) = (Lowerer::new(mode, outside, &directive.reductions), code.clone());
        match &mut original {
            Expr::ForLoop(each) if mode == Mode::Parallel => {
                SpellOut::default().header(&mut each.expr, &each.pat, &each.body)
            }
            code => SpellOut::in_serial(code),
        }
        let (mut copy, start) = (original.clone(), first_span(code));
        lowerer.file = file_of(start);
        Strip.visit_expr_mut(&mut original);
        let constants = constants::take(&mut copy)?;
        let (kind, body) = match (mode, &mut copy, &mut original) {
            (Mode::Parallel, Expr::ForLoop(copy), Expr::ForLoop(original)) => {
                let levels = directive.collapse.as_ref().map_or(Ok(1), super::verdict::collapsed_levels)?;
                (Kind::Parallel(levels, directive.vouched.is_some()), lowerer.outermost_loop(copy, &mut original.expr)?)
            }
            _ => (Kind::Serial, lowerer.expr(&mut copy)?),
        };
        let body = source::Expr::Block(lowerer.line(code).into_iter().chain([body]).collect());
        let mut lowered = lowerer.finish(name, kind, body, &copy, constants)?;
        (lowered.original, lowered.source.fast_math) = (original.into_token_stream(), directive.fast_math.is_some());
        Ok(lowered)
    }

    /// The copy is the body alone, without its items.
    pub(crate) fn routine(name: String, parameters: &[&Pat], body: Block, outside: &dyn Outside) -> Result<Lowered> {
        control::screen(|finder| finder.visit_block(&body))?;
        let mut lowerer = Lowerer::new(Mode::Routine, outside, &[]);
        let parameters = parameters.iter().map(|pattern| lowerer.pattern(pattern, false)).collect::<Result<_>>()?;
        let mut body = Expr::Block(syn::ExprBlock { attrs: Vec::new(), label: None, block: body });
        let constants = constants::take(&mut body)?;
        let tree = source::Expr::scope(control::RETURN, lowerer.expr(&mut body)?);
        lowerer.finish(name, Kind::Routine(parameters), tree, &body, constants)
    }
}

impl<'a> Lowerer<'a> {
    fn new(mode: Mode, outside: &'a dyn Outside, declared: &'a [(Fold, Place)]) -> Lowerer<'a> {
        let (inputs, header, hints, holes, sites, targets) = Default::default();
        let (names, labels) = (Names::new(outside), control::RETURN + 1);
        Lowerer {
            mode,
            file: String::new(),
            names,
            inputs,
            header,
            measured: Vec::new(),
            standard: BTreeMap::new(),
            chosen: Vec::new(),
            hints,
            holes,
            sites,
            declared,
            targets,
            labels,
            header_loops: 0,
            closures: 0,
            assignments: 0,
            expressions: 0,
            depth: 0,
        }
    }

    fn finish(
        self,
        name: String,
        kind: Kind,
        body: source::Expr,
        copy: &Expr,
        constants: Vec<syn::ItemConst>,
    ) -> Result<Lowered> {
        self.check_inputs()?;
        let Lowerer { names, inputs, header, measured, standard, chosen, hints, holes, sites, .. } = self;
        let described = inputs.iter().map(Input::describe).collect();
        let source =
            Source { name, file: self.file, kind, fast_math: false, inputs: described, locals: names.declared, body };
        Ok(Lowered {
            source,
            hints,
            inputs,
            header,
            constants,
            measured,
            standard: standard.into_values().collect(),
            chosen,
            holes,
            sites,
            proofs: names.proofs(),
            copy: copy.to_token_stream(),
            original: quote!(),
        })
    }

    /// The mark for a statement's line, unless a macro brought it from another file.
    pub(super) fn line(&self, statement: &dyn ToTokens) -> Option<source::Expr> {
        let start = first_span(statement);
        (file_of(start) == self.file).then(|| source::Expr::Line(line_of(start)))
    }

    /// Ends the locals that `lower` declares.
    pub(super) fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let scope = self.names.open();
        let result = lower(self)?;
        self.names.close(scope);
        Ok(result)
    }

    pub(super) fn within_limits<T>(
        &mut self,
        expr: &mut Expr,
        lower: impl FnOnce(&mut Self, &mut Expr) -> Result<T>,
    ) -> Result<T> {
        if self.depth >= MAX_DEPTH {
            return Err(Error::new_spanned(
                expr,
                format!("expressions in a nest can be {MAX_DEPTH} deep: give a part of this one a `let`"),
            ));
        }
        if self.expressions >= MAX_EXPRESSIONS {
            return Err(Error::new_spanned(
                expr,
                format!("a nest can have {MAX_EXPRESSIONS} expressions: split it before here"),
            ));
        }
        (self.depth, self.expressions) = (self.depth + 1, self.expressions + 1);
        let result = lower(self, expr);
        self.depth -= 1;
        result
    }

    /// A new hole, with its probe. `answer` is the method of that probe which fills it.
    pub(super) fn hole(&mut self, answer: TokenStream, hint: Option<Type>) -> (usize, TokenStream) {
        self.holes.push(answer);
        self.hints.holes.push(hint);
        (self.holes.len() - 1, probe(self.holes.len() - 1))
    }

    /// A hole for the type of `expr`.
    pub(super) fn probed(&mut self, expr: &mut Expr, hint: Option<Type>) -> usize {
        let (hole, probe) = self.hole(quote::quote_spanned!(syn::spanned::Spanned::span(expr)=> shape), hint);
        let runtime = runtime();
        wrap(expr, |inner| quote!(#runtime::probe::tie(#probe, #inner)));
        hole
    }

    /// A literal that stays as it is, with a probe to tie to something of its type.
    ///
    /// If the literal has the wrong type, rustc then reports the copy just as it does the original, and so once.
    pub(super) fn bare_literal(&mut self, expr: &Expr) -> Option<(source::Expr, TokenStream)> {
        let (text, suffix) = super::expr::literal_text(expr)?;
        let (hole, probe) = self.hole(quote!(shape), suffix);
        Some((source::Expr::Literal(text, hole), probe))
    }

    pub(super) fn site(&mut self, whole: &dyn ToTokens, name: String) -> Site {
        self.sites.push(whole.to_token_stream());
        Site { number: self.sites.len() - 1, name }
    }
}

pub(super) fn refuse<T>(tokens: &dyn ToTokens, message: impl std::fmt::Display) -> Result<T> {
    Err(Error::new_spanned(tokens, message))
}
