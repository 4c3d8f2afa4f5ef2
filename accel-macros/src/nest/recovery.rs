//! Goes on after a mistake in a nest, so that one build finds the others.
//!
//! In the copies, the error itself takes the place of the wrong code. To rustc that has no type,
//! so nothing that follows from it is reported. In the source tree it is a value that the sketch does not know.

use accel_compiler::source::{Expr as Tree, Hole, Pattern};
use proc_macro2::TokenStream;
use quote::{ToTokens, quote};
use syn::visit::Visit;
use syn::{Error, Expr, Result, Stmt};

use super::captures::spellings;
use super::lower::Lowerer;
use super::{Lowered, Site};
use crate::directive::{self, Directive};
use crate::mistakes::combined;
use crate::tokens::{runtime, words};

/// What lowering has left out.
#[derive(Default)]
pub(super) struct Gaps {
    pub(super) mistakes: Vec<Error>,
    /// The code that has the `mistakes`.
    pub(super) code: TokenStream,
    /// The `mut` locals, which code that is left out could change.
    pub(super) mutable_locals: Vec<usize>,
    /// Whether a mistake leaves nothing that rustc could check in the copies.
    pub(super) is_fatal: bool,
}

/// An expression that reports a mistake.
pub(super) fn stand_in(mistake: &Error) -> TokenStream {
    mistake.into_iter().take(1).map(Error::into_compile_error).collect()
}

/// Whether a mistake's message quotes code with this name in it.
pub(super) fn quotes(mistake: &Error, name: &str) -> bool {
    let message = mistake.to_string();
    let problem = message.lines().next().unwrap_or_default();
    problem.split('`').skip(1).step_by(2).flat_map(words).any(|word| word == name)
}

/// Whether `expr` can be a statement without a `;`, or may follow `else`.
pub(super) fn is_like_a_block(expr: &Expr) -> bool {
    match expr {
        Expr::Macro(call) => matches!(call.mac.delimiter, syn::MacroDelimiter::Brace(_)),
        Expr::Block(_) | Expr::Const(_) | Expr::Unsafe(_) | Expr::If(_) | Expr::Match(_) => true,
        _ => matches!(expr, Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_)),
    }
}

impl Lowerer<'_> {
    /// Leaves out an expression that cannot be lowered.
    pub(super) fn leave_out(&mut self, expr: &mut Expr, needs_braces: bool, mistake: Error) -> Result<Tree> {
        if self.is_exhausted {
            return Err(mistake);
        }
        let mistake = self.cause_of(mistake);
        let (error, tree) = (stand_in(&mistake), self.gap(expr, mistake));
        *expr = Expr::Verbatim(if needs_braces { quote!({ #error }) } else { quote!((#error)) });
        Ok(tree)
    }

    /// Lowers code that rustc is expected to refuse in the original, as a call that has no meaning.
    /// The copies keep the code as it is, so that it has one error.
    pub(super) fn left_to_rustc(&mut self, code: &Expr) -> Tree {
        let site = self.site(code, String::new);
        Tree::Call(self.unknown(), Vec::new(), site, None)
    }

    /// A hole for a function that has no meaning. A launch that has one runs the original loop.
    pub(super) fn unknown(&mut self) -> usize {
        let runtime = runtime();
        self.question(quote!(#runtime::source::Hole::Unknown), Hole::Unknown)
    }

    /// Lowers a statement, or leaves it out if that fails. A `let` still declares its variables.
    pub(super) fn recovering_statement(&mut self, stmt: &mut Stmt) -> Result<Vec<Tree>> {
        struct Declare<'l, 'a>(&'l mut Lowerer<'a>, Vec<Pattern>);
        impl Visit<'_> for Declare<'_, '_> {
            fn visit_pat_ident(&mut self, name: &syn::PatIdent) {
                self.1.push(Pattern::Bind(self.0.declare(name), Pattern::Any.into()));
                syn::visit::visit_pat_ident(self, name);
            }
        }
        let mistake = match self.statement(stmt) {
            Err(mistake) if !self.is_exhausted => mistake,
            outcome => return outcome,
        };
        let value = self.gap(stmt, mistake);
        let Stmt::Local(local) = stmt else {
            // The names of an item would be looked up outside the nest.
            self.gaps.is_fatal = true;
            return Ok(vec![value]);
        };
        let mut declare = Declare(self, Vec::new());
        declare.visit_pat(&local.pat);
        Ok(vec![Tree::Let(Pattern::All(declare.1), Some(value.into()))])
    }

    /// Notes a mistake. Returns code that gives an unknown value, and may have changed the locals that it names.
    fn gap(&mut self, code: &dyn ToTokens, mistake: Error) -> Tree {
        let (site, tokens) = (self.site(code, String::new), code.to_token_stream());
        let unknown = Tree::Call(self.question(stand_in(&mistake), Hole::Unknown), Vec::new(), site, None);
        let changed = self
            .names
            .in_scope
            .iter()
            .filter(|local| self.gaps.mutable_locals.contains(&local.id) && spellings(&tokens, &local.name) > 0);
        let changes = changed.map(|local| Tree::Assign(Tree::Local(local.id).into(), unknown.clone().into()));
        let tree = Tree::Block(changes.chain([unknown.clone()]).collect());
        self.gaps.mistakes.push(mistake);
        self.gaps.code.extend(tokens);
        tree
    }

    pub(super) fn cause_of(&self, mistake: Error) -> Error {
        self.directive.into_iter().fold(mistake, |mistake, directive| directive.cause_of(mistake))
    }

    /// Declares a local of the user's.
    pub(super) fn declare(&mut self, name: &syn::PatIdent) -> usize {
        let local = self.names.declare(&name.ident);
        self.gaps.mutable_locals.extend(name.mutability.map(|_| local));
        local
    }
}

impl Lowered {
    /// Emits the nest, and adds the verdicts on it to its mistakes.
    /// Even with mistakes, rustc still gets all the questions.
    pub(crate) fn emit_despite_mistakes(&mut self, site: &Site, plain: &Expr) -> Result<TokenStream> {
        let has_gaps = !self.mistakes.is_empty();
        let verdict = match has_gaps {
            true => self.checked(site.directive.collapse.as_ref()).err(),
            false => match self.emit(site) {
                Ok(launch) => return Ok(launch),
                Err(verdict) => Some(verdict),
            },
        };
        self.mistakes.extend(verdict.into_iter().flatten().map(|race| site.directive.cause_of(race)));
        self.is_judged = true;
        if !has_gaps {
            return self.emit(site);
        }
        // The launch has the original code in a closure, where a jump out of the nest would be a second error.
        self.statement.original = quote!(loop {});
        let launch = self.emit(site)?;
        Ok(directive::stripped(quote!(if false { #launch } else { #plain })))
    }

    /// Fails with the nest's mistakes and the verdicts on it, if there are any.
    pub(super) fn judge(mut self) -> Result<()> {
        let verdict = self.checked(None).err();
        combined(self.mistakes.drain(..).chain(verdict))
    }
}

impl Directive {
    /// The error to report for a mistake in the nest: the directive's own if the mistake may only follow from that.
    pub(super) fn cause_of(&self, mistake: Error) -> Error {
        let is_vouched = |word: &str| word == "independent" && mistake.to_string().starts_with("cannot prove");
        let follows = self.excused.iter().any(|word| is_vouched(word) || quotes(&mistake, word));
        self.mistakes.first().filter(|_| follows).cloned().unwrap_or(mistake)
    }
}
