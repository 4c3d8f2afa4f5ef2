//! The state of lowering, and its entry points.

use std::collections::BTreeSet;

use accel_compiler::ir::{Fold, Type};
use accel_compiler::source::{self, Hint, Hints, Hole, Kind, Site, Source};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote, quote_spanned};
use syn::spanned::Spanned;
use syn::{Block, Error, Expr, Ident, Pat, Result, Stmt};

use super::columns::ColumnLoop;
use super::consumers::Statement;
use super::control::{self, Target};
use super::fences::Fences;
use super::folded_arrays::{self, FoldedArray};
use super::harmless::Foresight;
use super::inputs::Input;
use super::messages::{Messages, allowed_in};
use super::names::{Names, Outside};
use super::probes::Probes;
use super::recovery::{Gaps, stand_in};
use super::spans::{ends, wrap};
use super::{Lowered, constants};
use crate::directive::Directive;
use crate::mistakes::combined;
use crate::place::Place;
use crate::tokens::{file_of, first_span, line_of, probes};

/// Far beyond any loop that is written by hand, and well within the compiler's stack and patience.
const MAX_DEPTH: usize = 400;
const MAX_EXPRESSIONS: usize = 20_000;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Mode {
    /// A parallel loop, which is the only mode that has a host copy.
    Parallel,
    Serial,
    Routine,
}

/// Which copy the code is rewritten into.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Pass {
    Typed,
    /// The host copy. It is made after the typed one, and so knows all the roles of each input from the start.
    Host,
}

/// The `impl` of a marked trait that a routine is in.
pub(crate) struct OwnTrait {
    pub(crate) path: syn::Path,
    /// The functions of the `impl` that are not generic.
    pub(crate) functions: Vec<Ident>,
}

/// A function with `#[offload(routine)]`.
pub(crate) struct RoutineCode<'a> {
    pub(crate) name: String,
    /// Each parameter as a pattern with its type, and an expression of that type for the typed copy.
    pub(crate) parameters: Vec<(Pat, TokenStream)>,
    /// The arrow and the type of the routine's result, unless that cannot be named.
    pub(crate) output: TokenStream,
    /// The routine's body, without its items.
    pub(crate) body: Block,
    pub(crate) own_trait: Option<&'a OwnTrait>,
    /// Whether the function itself indexes the fields of `self` [directly](super::directly).
    pub(crate) is_direct: bool,
}

pub(super) struct Lowerer<'a> {
    pub(super) mode: Mode,
    pub(super) pass: Pass,
    /// False while the source is only looked at, which spares it the probes and proofs of the typed copy.
    pub(super) is_emitted: bool,
    file: String,
    pub(super) names: Names<'a>,
    pub(super) inputs: Vec<Input>,
    /// The inputs through which the nest reaches all their fields, so that it sees each array once.
    pub(super) wholes: Vec<String>,
    pub(super) chosen: Vec<Place>,
    pub(super) messages: Messages,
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
    /// The label of the routine or the closure that `return` leaves.
    pub(super) function: Option<usize>,
    /// How many loops stand for the header of a parallel loop.
    pub(super) header_loops: usize,
    pub(super) columns: ColumnLoop,
    /// Whether a closure around this point has `move`.
    pub(super) is_moving: bool,
    /// The locals and the holes that are sure to have a primitive type.
    pub(super) number_locals: BTreeSet<usize>,
    pub(super) number_holes: BTreeSet<usize>,
    /// How many assignments have been lowered so far.
    pub(super) assignments: usize,
    /// The nest's directive. A routine has none.
    pub(super) directive: Option<&'a Directive>,
    pub(super) gaps: Gaps,
    expressions: usize,
    depth: usize,
    /// Whether `expressions` or `depth` has reached its limit, which ends the lowering.
    pub(super) is_exhausted: bool,
}

impl Lowered {
    /// Lowers a nest. Only one that `is_emitted` gets its host copy and its verdicts.
    pub(crate) fn nest(
        code: &Expr,
        directive: &Directive,
        name: String,
        outside: &dyn Outside,
        is_emitted: bool,
    ) -> Result<Lowered> {
        let in_attributes = control::screen(|finder| finder.visit_expr(code))?;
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
        let nest = NestCode { code, directive, name, outside, mode, kind, statement, copy, constants, in_attributes };
        let mut lowered = nest.lower(&nest.folded_arrays(is_emitted), is_emitted)?;
        for (input, described) in lowered.inputs.iter_mut().zip(&mut lowered.source.inputs) {
            described.name = nest.statement.spelling_of(&input.name);
            input.shown.clone_from(&described.name);
        }
        lowered.source.fast_math = directive.fast_math.is_some();
        if is_emitted && let Err(feedback) = lowered.check_totals() {
            lowered.mistakes.push(feedback);
        }
        Ok(Lowered { statement: nest.statement, ..lowered })
    }

    pub(crate) fn routine(code: &RoutineCode, outside: &dyn Outside) -> Result<Lowered> {
        let mistakes = control::screen(|finder| finder.visit_block(&code.body))?;
        let mut lowerer = Lowerer {
            gaps: Gaps { mistakes, ..Gaps::default() },
            routine: Some(code),
            function: Some(control::RETURN),
            file: file_of(code.body.brace_token.span.open()),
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
        lowerer.messages.allowed = allowed_in(&body);
        let (tree, output) = (source::Expr::scope(control::RETURN, lowerer.expr(&mut body)?), &code.output);
        if lowerer.gaps.is_fatal {
            combined(lowerer.gaps.mistakes.drain(..))?;
        }
        // A value that is missing at the end is the original's error alone.
        let has_value = matches!(code.body.stmts.last(), Some(Stmt::Expr(_, None) | Stmt::Macro(_)));
        let end = (!has_value && !output.is_empty()).then(|| quote!(; loop {}));
        let typed = quote!(let _ = || #output { loop {}; #bindings #body #end };);
        Ok(lowerer.finish(code.name.clone(), Kind::Routine(parameters), tree, typed, constants))
    }
}

/// A nest that has been taken apart, and can be lowered any number of times.
struct NestCode<'a> {
    /// The nest as it was written.
    code: &'a Expr,
    directive: &'a Directive,
    name: String,
    outside: &'a dyn Outside,
    mode: Mode,
    kind: Kind,
    statement: Statement,
    /// The code that each pass starts from, which lacks the `constants`.
    copy: Expr,
    constants: Vec<syn::ItemConst>,
    /// The mistakes in the attributes inside the nest.
    in_attributes: Vec<Error>,
}

impl NestCode<'_> {
    /// The arrays that the nest reduces into.
    fn folded_arrays(&self, is_emitted: bool) -> Vec<FoldedArray> {
        if self.mode != Mode::Parallel {
            return Vec::new();
        }
        // A region sees a reduced array as it does any that is written, so it needs no verdict.
        let verdict = |folded: &[FoldedArray]| if is_emitted { self.lower(folded, false)?.judge() } else { Ok(()) };
        let sketch = || {
            let unfolded = is_emitted.then(|| self.lower(&[], false))?.ok()?;
            accel_compiler::pipeline::sketch(&unfolded.source, &unfolded.hints).into_iter().next()
        };
        folded_arrays::choose(&self.copy, &self.statement.declared, self.outside, verdict, sketch)
    }

    /// Lowers the nest with these arrays reduced.
    fn lower(&self, folded: &[FoldedArray], is_emitted: bool) -> Result<Lowered> {
        let NestCode { code, directive, statement, .. } = self;
        let start = || Lowerer {
            is_emitted,
            file: file_of(first_span(code)),
            folded,
            directive: Some(directive),
            ..Lowerer::new(self.mode, self.outside, &statement.declared)
        };
        let (mut lowerer, mut body, mut typed) = self.run(start())?;
        let wholes = lowerer.overlapping_inputs();
        if !wholes.is_empty() {
            (lowerer, body, typed) = self.run(Lowerer { wholes, ..start() })?;
        }
        if lowerer.messages.have_gaps() {
            let messages = lowerer.messages.again(Some(Foresight::new(&lowerer.inputs, &lowerer.sites)));
            (lowerer, body, typed) = self.run(Lowerer { messages, wholes: lowerer.wholes, ..start() })?;
        }
        let (in_inputs, in_changes) = (lowerer.mistakes_in_inputs(), statement.check_changes(&lowerer.inputs));
        let in_inputs = in_inputs.into_iter().map(|mistake| directive.cause_of(mistake));
        lowerer.gaps.mistakes.extend(self.in_attributes.iter().cloned().chain(in_inputs).chain(in_changes.err()));

        let (host, count) = match lowerer.gaps.mistakes.first() {
            Some(mistake) => (stand_in(mistake), stand_in(mistake)),
            None if is_emitted && self.mode == Mode::Parallel => self.host_copy(&lowerer, start())?,
            None => Default::default(),
        };
        let body = if statement.is_speculative { source::Expr::Speculate(body.into()) } else { body };
        let body = source::Expr::Block(lowerer.line(code).into_iter().chain([body]).collect());
        let exactness = lowerer.exactness_proofs(&directive.excused);
        lowerer.messages.allowed = allowed_in(code);
        let typed = quote!(#typed; #exactness);
        let lowered = lowerer.finish(self.name.clone(), self.kind.clone(), body, typed, self.constants.clone());
        Ok(Lowered { host, count, ..lowered })
    }

    /// The host copy and the host's count of the items, which follow what the `typed` pass has found.
    fn host_copy(&self, typed: &Lowerer, start: Lowerer) -> Result<(TokenStream, TokenStream)> {
        let (inputs, wholes, messages) = (typed.inputs.clone(), typed.wholes.clone(), typed.messages.again(None));
        let (mut lowerer, _, copy) = self.run(Lowerer { pass: Pass::Host, inputs, wholes, messages, ..start })?;
        let count = self.statement.counted.as_ref().map(|items| lowerer.count(items)).transpose()?;
        Ok((copy.into_token_stream(), count.unwrap_or_default()))
    }

    /// Makes one pass. Gives the lowerer back, with the tree and the rewritten copy.
    fn run<'l>(&self, mut lowerer: Lowerer<'l>) -> Result<(Lowerer<'l>, source::Expr, Expr)> {
        let mut copy = self.copy.clone();
        let body = if self.mode == Mode::Parallel { lowerer.outermost(&mut copy) } else { lowerer.expr(&mut copy) };
        match body {
            Ok(body) if !lowerer.gaps.is_fatal => Ok((lowerer, body, copy)),
            failed => {
                let all = self.in_attributes.iter().cloned().chain(lowerer.gaps.mistakes).chain(failed.err());
                Err(combined(all).expect_err("there is a mistake"))
            }
        }
    }
}

impl<'a> Lowerer<'a> {
    fn new(mode: Mode, outside: &'a dyn Outside, declared: &'a [(Fold, Place)]) -> Lowerer<'a> {
        let (file, inputs, wholes, chosen, hints, probes, holes, sites, fences, afterwards) = Default::default();
        let (routine, targets, function, header_loops, is_moving, number_locals, number_holes) = Default::default();
        Lowerer {
            mode,
            pass: Pass::Typed,
            is_emitted: true,
            file,
            names: Names::new(outside),
            inputs,
            wholes,
            chosen,
            messages: Messages::default(),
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
            columns: ColumnLoop::default(),
            is_moving,
            number_locals,
            number_holes,
            assignments: 0,
            directive: None,
            gaps: Gaps::default(),
            expressions: 0,
            depth: 0,
            is_exhausted: false,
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
        let ((wordings, mentioned, ways), column_variable) = (self.wordings(), self.columns.variable);
        let allowed = self.messages.allowed.clone();
        let Lowerer {
            file, mut names, inputs, mut chosen, hints, probes, holes, sites, fences, afterwards, gaps, ..
        } = self;
        let described = inputs.iter().map(Input::describe).collect();
        let (locals, local_names) = (names.declared, std::mem::take(&mut names.spellings));
        let source = Source {
            name,
            file,
            kind,
            fast_math: false,
            inputs: described,
            locals,
            local_names,
            column_variable,
            body,
        };
        chosen.extend(mentioned);
        let (variables, fences, (statement, host, count)) = (names.proofs(), fences.into_proofs(), Default::default());
        // What follows the copy stands outside its attributes.
        let typed = quote!(#copy #allowed let () = { #afterwards }; #fences);
        Lowered {
            source,
            hints,
            inputs,
            statement,
            constants,
            chosen,
            wordings,
            ways,
            probes,
            holes,
            sites,
            variables,
            typed,
            host,
            count,
            mistakes: gaps.mistakes,
            is_judged: false,
        }
    }

    /// The mark for a statement's line, unless a macro brought it from another file.
    pub(super) fn line(&self, statement: &dyn ToTokens) -> Option<source::Expr> {
        let start = first_span(statement);
        (file_of(start) == self.file).then(|| source::Expr::Line(line_of(start)))
    }

    /// Runs `lower` in a scope of its own, which ends the locals that it declares.
    pub(super) fn scoped<T>(&mut self, lower: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let scope = self.names.open();
        let result = lower(self);
        self.names.close(scope);
        result
    }

    pub(super) fn within_limits<T>(
        &mut self,
        expr: &mut Expr,
        lower: impl FnOnce(&mut Self, &mut Expr) -> Result<T>,
    ) -> Result<T> {
        self.is_exhausted |= self.depth >= MAX_DEPTH || self.expressions >= MAX_EXPRESSIONS;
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
        if self.pass == Pass::Typed && self.is_emitted {
            wrap(expr, around);
        }
    }

    /// A new probe that is tied to the type of `expr`.
    pub(super) fn tied(&mut self, expr: &mut Expr) -> TokenStream {
        self.tied_apart(expr, false)
    }

    /// A new probe that is tied to the type of `expr`,
    /// perhaps [apart](super::apart) from the type that is expected of it.
    pub(super) fn tied_apart(&mut self, expr: &mut Expr, is_apart: bool) -> TokenStream {
        let (probes, probe) = (probes(), self.probe());
        self.typed(expr, |inner| match is_apart {
            true => quote!(#probes::tie_apart(#probe, #inner).0),
            false => quote!(#probes::tie(#probe, #inner)),
        });
        probe
    }

    /// Ties the result of a call to its probe, apart from the type that is expected of it if `is_apart`.
    pub(super) fn tie_result(&self, call: &mut Expr, probe: &TokenStream, is_apart: bool) {
        let probes = probes();
        self.typed(call, |result| match is_apart {
            true => quote!(#probes::second_apart(#probe, #result).0),
            false => quote!(#probes::second(#probe, #result)),
        });
    }

    /// A hole for the type of `expr`, which is a number.
    pub(super) fn probed(&mut self, expr: &mut Expr, hint: Option<Type>) -> usize {
        let probe = self.tied(expr);
        self.number_hole(&probe, expr, hint)
    }

    /// A hole for the type of the number `expr`, to which `probe` is tied already.
    pub(super) fn number_hole(&mut self, probe: &TokenStream, expr: &Expr, hint: Option<Type>) -> usize {
        self.hole(quote_spanned!(expr.span()=> #probe.number()), Hint::Number(hint))
    }

    /// Lowers a literal that stays as it is in the copy. Also gives a probe to tie to something of the literal's type.
    ///
    /// If the literal has the wrong type, rustc then reports the copy just as it does the original, and so once.
    pub(super) fn bare_literal(&mut self, expr: &Expr) -> Option<(source::Expr, TokenStream)> {
        let ((text, suffix), probe) = (super::expr::literal_text(expr)?, self.probe());
        Some((source::Expr::Literal(text, self.hole(quote!(#probe.number()), Hint::Number(suffix))), probe))
    }

    /// Registers an access or a call as a site. `name` makes what messages call it, which the host copy need not know.
    pub(super) fn site(&mut self, whole: &dyn ToTokens, name: impl FnOnce() -> String) -> Site {
        if self.pass == Pass::Host {
            return Site::named("");
        }
        self.sites.push(whole.to_token_stream());
        // A site ends in the brackets of its index or of its call, and those start in the line that Rust would name.
        let last = ends(whole).1;
        Site {
            number: self.sites.len() - 1,
            name: name(),
            line: if file_of(last) == self.file { line_of(last) } else { 0 },
        }
    }
}

pub(super) fn refuse<T>(tokens: &dyn ToTokens, message: impl std::fmt::Display) -> Result<T> {
    Err(Error::new_spanned(tokens, message))
}
