//! The state of lowering, and its entry points.

use std::collections::BTreeSet;

use accel_compiler::ir::{Fold, Type};
use accel_compiler::source::{self, Hint, Hints, Hole, Kind, Site, Source};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Block, Error, Expr, Ident, Pat, Result};

use super::consumers::Statement;
use super::control::{self, Target};
use super::fences::Fences;
use super::folded_arrays::{self, FoldedArray};
use super::inputs::Input;
use super::names::{Names, Outside};
use super::probes::Probes;
use super::spans::wrap;
use super::{Lowered, constants};
use crate::directive::Directive;
use crate::place::Place;
use crate::tokens::{file_of, first_span, line_of, probes};

/// Far beyond any loop that is written by hand, and well within the compiler's stack and patience.
const MAX_DEPTH: usize = 400;
const MAX_EXPRESSIONS: usize = 20_000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    /// The only one that has a host copy.
    Parallel,
    Serial,
    Routine,
}

/// Which copy the code is rewritten into.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pass {
    Typed,
    /// It knows all the roles of each input from the first.
    Host,
}

/// The `impl` of a marked trait that a routine is in.
pub(crate) struct OwnTrait {
    pub(crate) path: syn::Path,
    /// Those of its functions that are not generic.
    pub(crate) functions: Vec<Ident>,
}

/// A function with `#[offload(routine)]`.
pub(crate) struct RoutineCode<'a> {
    pub(crate) name: String,
    /// Each with its type, and with an expression of that type for the typed copy.
    pub(crate) parameters: Vec<(Pat, TokenStream)>,
    /// The arrow and the type of its result, unless that cannot be named.
    pub(crate) output: TokenStream,
    /// Without its items.
    pub(crate) body: Block,
    pub(crate) own_trait: Option<&'a OwnTrait>,
    /// Whether the function itself indexes the fields of `self` [directly](super::directly).
    pub(crate) is_direct: bool,
}

pub(super) struct Lowerer<'a> {
    pub(super) mode: Mode,
    pub(super) pass: Pass,
    file: String,
    pub(super) names: Names<'a>,
    pub(super) inputs: Vec<Input>,
    /// The inputs through which the nest reaches all their fields, so that it sees each array once.
    pub(super) wholes: Vec<String>,
    pub(super) chosen: Vec<Place>,
    pub(super) hints: Hints,
    pub(super) probes: Probes,
    holes: Vec<TokenStream>,
    sites: Vec<TokenStream>,
    pub(super) fences: Fences,
    /// Statements that follow the typed copy.
    pub(super) afterwards: TokenStream,
    /// The `reduction` clauses.
    pub(super) declared: &'a [(Fold, Place)],
    pub(super) folded: &'a [FoldedArray],
    pub(super) routine: Option<&'a RoutineCode<'a>>,
    /// The loops and labelled blocks around this point.
    pub(super) targets: Vec<Target>,
    pub(super) labels: usize,
    /// What `return` leaves: a routine or a closure.
    pub(super) function: Option<usize>,
    /// How many loops stand for the header of a parallel loop.
    pub(super) header_loops: usize,
    /// Whether a closure around this point has `move`.
    pub(super) is_moving: bool,
    /// The locals and the holes that are sure to have a primitive type.
    pub(super) number_locals: BTreeSet<usize>,
    pub(super) number_holes: BTreeSet<usize>,
    /// Assignments in the source so far.
    pub(super) assignments: usize,
    expressions: usize,
    depth: usize,
}

impl Lowered {
    /// Only a nest that is to be emitted `needs_host` copy.
    pub(crate) fn nest(
        code: &Expr,
        directive: &Directive,
        name: String,
        outside: &dyn Outside,
        needs_host: bool,
    ) -> Result<Lowered> {
        control::screen(|finder| finder.visit_expr(code))?;
        let mode = if directive.parallel.is_some() { Mode::Parallel } else { Mode::Serial };
        let (statement, mut copy) = if mode == Mode::Parallel {
            Statement::parallel(code, directive, outside)?
        } else {
            Statement::serial(code, outside)
        };
        let constants = constants::take(&mut copy)?;
        let kind = match mode {
            Mode::Parallel => Kind::Parallel(
                directive.collapse.as_ref().map_or(Ok(1), super::verdict::collapsed_levels)?,
                directive.vouched.is_some(),
            ),
            _ => Kind::Serial,
        };
        let lower = |folded: &[FoldedArray], needs_host: bool| {
            let run = |pass: Pass, inputs: Vec<Input>, wholes: Vec<String>| {
                let (file, start) = (file_of(first_span(code)), Lowerer::new(mode, outside, &statement.declared));
                let (mut lowerer, mut copy) = (Lowerer { pass, inputs, wholes, file, folded, ..start }, copy.clone());
                let body = if mode == Mode::Parallel { lowerer.outermost(&mut copy) } else { lowerer.expr(&mut copy) }?;
                Ok::<_, Error>((lowerer, body, copy))
            };
            let (mut lowerer, mut body, mut typed) = run(Pass::Typed, Vec::new(), Vec::new())?;
            if let wholes @ [_, ..] = lowerer.overlapping_inputs().as_slice() {
                (lowerer, body, typed) = run(Pass::Typed, Vec::new(), wholes.to_vec())?;
            }
            lowerer.check_inputs()?;
            statement.check_changes(&lowerer.inputs)?;
            let (mut host, mut count) = Default::default();
            if needs_host {
                let (mut again, _, copy) = run(Pass::Host, lowerer.inputs.clone(), lowerer.wholes.clone())?;
                (host, count) = (
                    copy.into_token_stream(),
                    statement.counted.as_ref().map(|items| again.count(items)).transpose()?.unwrap_or_default(),
                );
            }
            let body = if statement.is_speculative { source::Expr::Speculate(body.into()) } else { body };
            let body = source::Expr::Block(lowerer.line(code).into_iter().chain([body]).collect());
            let exactness = lowerer.exactness_proofs();
            let lowered =
                lowerer.finish(name.clone(), kind.clone(), body, quote!(#typed; #exactness), constants.clone());
            Ok::<_, Error>(Lowered { host, count, ..lowered })
        };
        // A region sees a reduced array as it does any that is written, so it needs no verdict.
        let verdict =
            |folded: &[FoldedArray]| if needs_host { lower(folded, false)?.checked(None).map(drop) } else { Ok(()) };
        let sketch = || {
            let unfolded = needs_host.then(|| lower(&[], false))?.ok()?;
            accel_compiler::pipeline::sketch(&unfolded.source, &unfolded.hints).into_iter().next()
        };
        let folded = match mode {
            Mode::Parallel => folded_arrays::choose(&copy, &statement.declared, outside, verdict, sketch),
            _ => Vec::new(),
        };
        let mut lowered = lower(&folded, needs_host && mode == Mode::Parallel)?;
        for (input, described) in lowered.inputs.iter_mut().zip(&mut lowered.source.inputs) {
            described.name = statement.spelling_of(&input.name);
            input.shown.clone_from(&described.name);
        }
        lowered.source.fast_math = directive.fast_math.is_some();
        if needs_host {
            lowered.check_totals()?;
        }
        Ok(Lowered { statement, ..lowered })
    }

    pub(crate) fn routine(code: &RoutineCode, outside: &dyn Outside) -> Result<Lowered> {
        control::screen(|finder| finder.visit_block(&code.body))?;
        let mut lowerer = Lowerer {
            routine: Some(code),
            function: Some(control::RETURN),
            ..Lowerer::new(Mode::Routine, outside, &[])
        };
        let (mut parameters, mut bindings) = (Vec::new(), TokenStream::new());
        for (pattern, value) in &code.parameters {
            let (mut pattern, mut prelude) = (pattern.clone(), TokenStream::new());
            parameters.push(lowerer.parameter(&mut pattern, &mut prelude)?);
            bindings.extend(quote!(let #pattern = #value; #prelude));
        }
        let mut body = Expr::Block(syn::ExprBlock { attrs: Vec::new(), label: None, block: code.body.clone() });
        let constants = constants::take(&mut body)?;
        let (tree, output) = (source::Expr::scope(control::RETURN, lowerer.expr(&mut body)?), &code.output);
        let typed = quote!(let _ = || #output { loop {}; #bindings #body };);
        Ok(lowerer.finish(code.name.clone(), Kind::Routine(parameters), tree, typed, constants))
    }
}

impl<'a> Lowerer<'a> {
    fn new(mode: Mode, outside: &'a dyn Outside, declared: &'a [(Fold, Place)]) -> Lowerer<'a> {
        let (file, inputs, wholes, chosen, hints, probes, holes, sites, fences, afterwards) = Default::default();
        let (routine, targets, function, header_loops, is_moving, number_locals, number_holes) = Default::default();
        Lowerer {
            mode,
            pass: Pass::Typed,
            file,
            names: Names::new(outside),
            inputs,
            wholes,
            chosen,
            hints,
            probes,
            holes,
            sites,
            fences,
            afterwards,
            declared,
            folded: &[],
            routine,
            targets,
            labels: control::RETURN + 1,
            function,
            header_loops,
            is_moving,
            number_locals,
            number_holes,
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
        copy: TokenStream,
        constants: Vec<syn::ItemConst>,
    ) -> Lowered {
        let Lowerer { file, names, inputs, chosen, hints, probes, holes, sites, fences, afterwards, .. } = self;
        let described = inputs.iter().map(Input::describe).collect();
        let source = Source { name, file, kind, fast_math: false, inputs: described, locals: names.declared, body };
        let (variables, fences, (statement, host, count)) = (names.proofs(), fences.into_proofs(), Default::default());
        let typed = quote!(#copy #afterwards #fences);
        Lowered {
            source,
            hints,
            inputs,
            statement,
            constants,
            chosen,
            probes,
            holes,
            sites,
            variables,
            typed,
            host,
            count,
        }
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

    /// A new probe. The typed copy must tie it to something.
    pub(super) fn probe(&mut self) -> TokenStream {
        self.probes.next()
    }

    /// A new hole, which `answer` fills.
    pub(super) fn hole(&mut self, answer: TokenStream, hint: Hint) -> usize {
        self.holes.push(answer);
        self.hints.holes.push(hint);
        self.holes.len() - 1
    }

    /// A new hole for a question that is no number's type. The macro goes on as if it had the `likely` answer.
    pub(super) fn question(&mut self, answer: TokenStream, likely: Hole) -> usize {
        self.hole(answer, Hint::Likely(likely))
    }

    /// In the typed copy, replaces `expr` by a call around it.
    pub(super) fn typed(&self, expr: &mut Expr, around: impl FnOnce(&dyn ToTokens) -> TokenStream) {
        if self.pass == Pass::Typed {
            wrap(expr, around);
        }
    }

    /// A new probe that is tied to the type of `expr`.
    pub(super) fn tied(&mut self, expr: &mut Expr) -> TokenStream {
        let (probes, probe) = (probes(), self.probe());
        self.typed(expr, |inner| quote!(#probes::tie(#probe, #inner)));
        probe
    }

    /// A hole for the type of `expr`, which is a number.
    pub(super) fn probed(&mut self, expr: &mut Expr, hint: Option<Type>) -> usize {
        let probe = self.tied(expr);
        self.hole(quote_spanned!(expr.span()=> #probe.number()), Hint::Number(hint))
    }

    /// A literal that stays as it is, with a probe to tie to something of its type.
    ///
    /// If the literal has the wrong type, rustc then reports the copy just as it does the original, and so once.
    pub(super) fn bare_literal(&mut self, expr: &Expr) -> Option<(source::Expr, TokenStream)> {
        let ((text, suffix), probe) = (super::expr::literal_text(expr)?, self.probe());
        Some((source::Expr::Literal(text, self.hole(quote!(#probe.number()), Hint::Number(suffix))), probe))
    }

    /// `name` makes what messages call it, which the host copy need not know.
    pub(super) fn site(&mut self, whole: &dyn ToTokens, name: impl FnOnce() -> String) -> Site {
        if self.pass == Pass::Host {
            return Site { number: 0, name: String::new() };
        }
        self.sites.push(whole.to_token_stream());
        Site { number: self.sites.len() - 1, name: name() }
    }
}

pub(super) fn refuse<T>(tokens: &dyn ToTokens, message: impl std::fmt::Display) -> Result<T> {
    Err(Error::new_spanned(tokens, message))
}
