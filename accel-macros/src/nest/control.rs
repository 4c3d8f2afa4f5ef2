//! Lowers blocks, `let`, `if`, loops and jumps.

use accel_compiler::source::{Arm, Expr as Tree, Hole, OPTION, Pattern, Site};
use proc_macro2::TokenStream;
use quote::quote;
use syn::visit::Visit;
use syn::{Attribute, BinOp, Block, Error, Expr, ExprForLoop, Label, Lifetime, Pat, Result, Stmt, parse_quote};

use super::expr::unsupported;
use super::lower::{Lowerer, Pass, refuse};
use super::places::Usage;
use crate::directive::{self, Directive};
use crate::place::peel_mut;
use crate::tokens::{probes, runtime, spelling};

/// The label of a routine's body.
pub(super) const RETURN: usize = 0;

const LEAVES: &str = "a jump cannot leave a nest\nhelp: set a flag, as in `found = true`, and jump after the nest";

/// A loop or a labelled block.
pub(super) struct Target {
    name: Option<String>,
    /// The label for `break`. A parallel loop has none.
    leave: Option<usize>,
    /// The label for `continue`. A block has none.
    next: Option<usize>,
}

/// Refuses the attributes and names that a nest cannot have. The macro sees statements that `cfg` would delete,
/// and would run them on the device. A name that starts with `__accel_` could shadow a variable of the copy.
///
/// Returns the mistakes in attributes, after which lowering can go on.
pub(super) fn screen<'a>(visit: impl FnOnce(&mut dyn Visit<'a>)) -> Result<Vec<Error>> {
    struct Find(Result<()>, Vec<Error>);
    impl Visit<'_> for Find {
        fn visit_ident(&mut self, name: &syn::Ident) {
            if self.0.is_ok() && crate::place::plain_name(name).starts_with("__accel_") {
                self.0 = refuse(name, "names that start with `__accel_` are taken: rename this");
            }
        }

        fn visit_expr_for_loop(&mut self, each: &ExprForLoop) {
            let has_sums = super::inner_sums::are_allowed(&each.attrs);
            let others = each.attrs.iter().filter(|attribute| !has_sums || !directive::is_directive(attribute));
            others.for_each(|attribute| self.visit_attribute(attribute));
            self.visit_pat(&each.pat);
            self.visit_expr(&each.expr);
            self.visit_block(&each.body);
        }

        fn visit_attribute(&mut self, attribute: &Attribute) {
            let is_harmless =
                ["allow", "expect", "warn", "deny", "doc"].iter().any(|name| attribute.path().is_ident(name));
            if is_harmless || attribute.path().segments.len() > 1 {
                return;
            }
            let verdict = Directive::take(&mut vec![attribute.clone()]).and_then(|directive| match directive {
                Some(Directive { atomic: Some(_), .. }) => Ok(()),
                Some(_) => refuse(
                    attribute,
                    "remove this: it is inside a nest, whose inner loops run in parallel wherever that is provable",
                ),
                None => refuse(attribute, "this attribute cannot be used inside a nest: put it on the whole loop"),
            });
            self.1.extend(verdict.err());
        }
    }
    let mut find = Find(Ok(()), Vec::new());
    visit(&mut find);
    find.0.map(|()| find.1)
}

/// The name in a plain `let name: Type = ..`.
fn annotated_name(local: &syn::Local) -> Option<syn::Ident> {
    let is_plain = local.attrs.is_empty() && local.init.as_ref().is_some_and(|init| init.diverge.is_none());
    match &local.pat {
        Pat::Type(typed) if let (Pat::Ident(name), true) = (&*typed.pat, is_plain) => Some(name.ident.clone()),
        _ => None,
    }
}

fn declaration(locals: Vec<usize>) -> Tree {
    Tree::Let(Pattern::All(locals.into_iter().map(|local| Pattern::Bind(local, Pattern::Any.into())).collect()), None)
}

/// `tree`, in a block that has the locals that its condition binds.
fn declaring(tested: Vec<usize>, tree: Tree) -> Tree {
    if tested.is_empty() { tree } else { Tree::Block(vec![declaration(tested), tree]) }
}

/// Whether the items of `source` are those of a range, which are primitive.
fn has_numbers(source: &Tree) -> bool {
    match source {
        Tree::Method(call) => {
            call.hole.is_none()
                && ["rev", "step_by", "skip", "take"].contains(&call.name.as_str())
                && has_numbers(&call.receiver)
        }
        _ => matches!(source, Tree::Range(_)),
    }
}

impl Lowerer<'_> {
    pub(super) fn control(&mut self, expr: &mut Expr) -> Result<Tree> {
        match expr {
            Expr::Block(block) if block.label.is_none() => self.block(&mut block.block),
            Expr::Block(block) => {
                let leave = self.label();
                let body = self.inside(block.label.as_ref(), Some(leave), None, &mut block.block)?;
                Ok(Tree::scope(leave, body))
            }
            Expr::Unsafe(block) => self.block(&mut block.block),
            Expr::If(syn::ExprIf { cond, then_branch, else_branch, .. })
                if let Expr::Let(test) = &**cond
                    && self.is_for_host(&test.expr, &[&test.pat]) =>
            {
                let (pattern, value) = (&test.pat, &test.expr);
                let otherwise = else_branch.as_ref().map_or(parse_quote!({}), |(_, otherwise)| (**otherwise).clone());
                *expr = parse_quote!(match #value { #pattern => #then_branch, _ => #otherwise });
                self.control(expr)
            }
            Expr::If(branch) => {
                let mut tested = Vec::new();
                let (condition, then) = self.scoped(|this| {
                    Ok((this.condition(&mut branch.cond, &mut tested)?, this.block(&mut branch.then_branch)?))
                })?;
                let otherwise =
                    branch.else_branch.as_mut().map_or(Ok(Tree::UNIT), |(_, otherwise)| self.expr(otherwise))?;
                Ok(declaring(tested, Tree::branch(condition, then, otherwise)))
            }
            Expr::Match(choice) => self.choice(choice),
            Expr::Try(attempt) => match self.function {
                Some(function) => self.attempt(&mut attempt.expr, function),
                None => refuse(
                    expr,
                    "a nest cannot return from the function by `?`\nhelp: set a flag, as in `failed = true`, or call a routine",
                ),
            },
            Expr::ForLoop(each) => {
                let (site, leave) = (self.site(&each.expr, || spelling(&each.expr)), self.label());
                let source = match peel_mut(&mut each.expr) {
                    Expr::Reference(borrow) if borrow.mutability.is_some() => {
                        Tree::Lend(self.used(&mut borrow.expr, Usage::Mutated)?.into())
                    }
                    Expr::Reference(borrow) => Tree::Borrow(self.used(&mut borrow.expr, Usage::Shared)?.into()),
                    source => self.used(source, Usage::Shared)?,
                };
                let may_break = self.targets.len() >= self.header_loops;
                let tree = self.for_each(each, (source, site), may_break.then_some(leave))?;
                self.cut_into_columns(each, &tree);
                Ok(Tree::scope(leave, tree))
            }
            Expr::While(repeat) => self.open_loop(repeat.label.as_ref(), Some(&mut repeat.cond), &mut repeat.body),
            Expr::Loop(repeat) => self.open_loop(repeat.label.as_ref(), None, &mut repeat.body),
            Expr::Continue(jump) => match self.find(jump.label.as_ref()).and_then(|target| target.next) {
                Some(next) => Ok(Tree::Exit(next, Tree::UNIT.into())),
                None => refuse(jump, LEAVES),
            },
            Expr::Break(jump) => match self.find(jump.label.as_ref()).map(|target| target.leave) {
                Some(Some(leave)) => self.exit(leave, &mut jump.expr),
                Some(None) => refuse(
                    jump,
                    "a parallel loop cannot `break`, as its iterations have no order\nhelp: set a flag, as in `found = true`",
                ),
                None => refuse(jump, LEAVES),
            },
            Expr::Return(jump) if let Some(function) = self.function => self.exit(function, &mut jump.expr),
            Expr::Return(_) => {
                refuse(expr, "a nest cannot return from the function\nhelp: set a flag, as in `found = true`")
            }
            _ => unsupported(expr),
        }
    }

    /// Lowers the condition of an `if` or a `while`. Adds to `tested` the locals that its `let`s bind.
    fn condition(&mut self, condition: &mut Expr, tested: &mut Vec<usize>) -> Result<Tree> {
        match condition {
            Expr::Let(test) => {
                let (value, mut subject) = (self.subject(&mut test.expr, &[&test.pat])?, None);
                let pattern = self.pattern(&test.pat, true, &mut subject)?;
                self.tie_subject(&mut test.expr, subject);
                tested.extend(pattern.locals());
                Ok(Tree::Test(pattern, value.into()))
            }
            Expr::Binary(syn::ExprBinary { op: BinOp::And(_), .. }) => self.within_limits(condition, |this, both| {
                let Expr::Binary(both) = both else { unreachable!("it was matched") };
                Ok(Tree::branch(
                    this.condition(&mut both.left, tested)?,
                    this.condition(&mut both.right, tested)?,
                    Tree::Truth(false),
                ))
            }),
            // An assignment is never a `bool`. Left as it is, each copy has the original's error, which suggests `==`.
            Expr::Assign(_) => Ok(Tree::Truth(false)),
            _ => self.expr(condition),
        }
    }

    /// Lowers `option?`, which leaves the routine or the closure whose label is `function`.
    fn attempt(&mut self, option: &mut Expr, function: usize) -> Result<Tree> {
        let (runtime, probes, value, local) = (runtime(), probes(), self.boxed(option)?, self.temporary());
        self.typed(option, |option| quote!(#probes::option(#option)));
        let [none, some] = [0, 1].map(|variant: usize| {
            let answer = quote!(#runtime::source::Hole::Variant(&#runtime::source::OPTION, ::core::option::Option::None, #variant));
            self.question(answer, Hole::Variant(&OPTION, None, variant))
        });
        let inside = Pattern::Record(
            some,
            Vec::new(),
            Pattern::Parts(vec![Pattern::Bind(local, Pattern::Any.into())], None).into(),
        );
        let arms = [
            (inside, Tree::Local(local)),
            (Pattern::Any, Tree::Exit(function, Tree::Record(none, Vec::new(), None).into())),
        ];
        Ok(Tree::Match(value, arms.map(|(pattern, body)| Arm { pattern, guard: Tree::Truth(true), body }).into()))
    }

    fn exit(&mut self, label: usize, value: &mut Option<Box<Expr>>) -> Result<Tree> {
        Ok(Tree::Exit(label, value.as_mut().map_or(Ok(Tree::UNIT), |value| self.expr(value))?.into()))
    }

    pub(super) fn label(&mut self) -> usize {
        self.labels += 1;
        self.labels - 1
    }

    pub(super) fn block(&mut self, block: &mut Block) -> Result<Tree> {
        self.scoped(|this| {
            let mut statements = Vec::new();
            for stmt in &mut block.stmts {
                statements.extend(this.line(stmt));
                statements.extend(this.recovering_statement(stmt)?);
            }
            if matches!(block.stmts.last(), Some(Stmt::Expr(_, Some(_)))) {
                statements.push(Tree::UNIT);
            }
            Ok(Tree::Block(statements))
        })
    }

    pub(super) fn statement(&mut self, stmt: &mut Stmt) -> Result<Vec<Tree>> {
        match stmt {
            Stmt::Local(local)
                if let Some(name) = annotated_name(local)
                    && let Some((literal, probe)) =
                        local.init.as_ref().and_then(|init| self.bare_literal(&init.expr)) =>
            {
                let (probes, pattern) = (probes(), self.pattern(&local.pat, false, &mut None)?);
                self.number_locals.extend(pattern.locals());
                if self.pass == Pass::Typed {
                    *stmt = Stmt::Expr(
                        Expr::Verbatim(quote!(#local #probes::tie(#probe, #name))),
                        Some(Default::default()),
                    );
                }
                Ok(vec![Tree::Let(pattern, Some(literal.into()))])
            }
            Stmt::Local(local) => self.local(local),
            Stmt::Expr(expr, _) => self.expr(expr).map(|tree| vec![tree]),
            Stmt::Macro(call) => {
                let expr = Expr::Macro(syn::ExprMacro { attrs: call.attrs.clone(), mac: call.mac.clone() });
                *stmt = Stmt::Expr(expr, call.semi_token);
                self.statement(stmt)
            }
            Stmt::Item(_) => refuse(stmt, "a nest cannot contain an item other than `const`: move it before the loop"),
        }
    }

    fn local(&mut self, local: &mut syn::Local) -> Result<Vec<Tree>> {
        if let Some(misplaced) = local.attrs.iter().find(|attribute| directive::is_directive(attribute))
            && Directive::read(&local.attrs).is_some_and(|it| it.atomic.is_some())
        {
            return refuse(misplaced, "`atomic` goes on an update, or on a block of them");
        }
        let mut subject = None;
        let Some(init) = &mut local.init else {
            return Ok(vec![Tree::Let(self.pattern(&local.pat, false, &mut subject)?, None)]);
        };
        let value = self.subject(&mut init.expr, &[&local.pat])?;
        let otherwise = init.diverge.as_mut().map(|(_, otherwise)| self.expr(otherwise)).transpose()?;
        let pattern = self.pattern(&local.pat, otherwise.is_some(), &mut subject)?;
        if let (Pat::Type(typed), Some(_), Pass::Typed) = (&local.pat, &subject, self.pass) {
            let (ty, value, whole) = (&typed.ty, &init.expr, crate::tokens::hidden("whole"));
            *init.expr = Expr::Verbatim(quote!({ let #whole: #ty = #value; #whole }));
        }
        self.tie_subject(&mut init.expr, subject);
        if let (Pattern::Bind(local, _), true) = (&pattern, self.is_number(&value)) {
            self.number_locals.insert(*local);
        }
        Ok(match otherwise {
            Some(otherwise) => vec![
                declaration(pattern.locals()),
                Tree::branch(Tree::Test(pattern, value.into()), Tree::UNIT, otherwise),
            ],
            None => vec![Tree::Let(pattern, Some(value.into()))],
        })
    }

    pub(super) fn for_each(
        &mut self,
        each: &mut ExprForLoop,
        (source, site): (Tree, Site),
        leave: Option<usize>,
    ) -> Result<Tree> {
        self.scoped(|this| {
            let mut prelude = TokenStream::new();
            let (pattern, next) = (this.parameter(&mut each.pat, &mut prelude)?, this.label());
            if let (Pattern::Bind(local, _), true) = (&pattern, has_numbers(&source)) {
                this.number_locals.insert(*local);
            }
            let body = Tree::scope(next, this.inside(each.label.as_ref(), leave, Some(next), &mut each.body)?);
            each.body.stmts.splice(
                ..0,
                (!prelude.is_empty()).then(|| Stmt::Expr(Expr::Verbatim(prelude), Some(Default::default()))),
            );
            Ok(Tree::For(pattern, source.into(), body.into(), Vec::new(), site))
        })
    }

    fn open_loop(&mut self, name: Option<&Label>, condition: Option<&mut Expr>, body: &mut Block) -> Result<Tree> {
        let (leave, next, mut tested) = (self.label(), self.label(), Vec::new());
        let step = self.scoped(|this| {
            let condition =
                condition.map_or(Ok(Tree::Truth(true)), |condition| this.condition(condition, &mut tested))?;
            let body = Tree::scope(next, this.inside(name, Some(leave), Some(next), body)?);
            Ok(Tree::branch(condition, body, Tree::Exit(leave, Tree::UNIT.into())))
        })?;
        Ok(Tree::scope(leave, Tree::Forever(declaring(tested, step).into())))
    }

    fn inside(
        &mut self,
        label: Option<&Label>,
        leave: Option<usize>,
        next: Option<usize>,
        body: &mut Block,
    ) -> Result<Tree> {
        // Labels have hygiene too, and two of one name could be told apart only by that.
        if let Some(label) = label.filter(|label| self.find(Some(&label.name)).is_some()) {
            return refuse(label, "a loop around this one has the same label: rename one");
        }
        self.targets.push(Target { name: label.map(|label| label.name.ident.to_string()), leave, next });
        let body = self.block(body);
        self.targets.pop();
        body
    }

    fn find(&self, label: Option<&Lifetime>) -> Option<&Target> {
        self.targets.iter().rfind(|target| match label {
            Some(label) => target.name.as_ref().is_some_and(|name| label.ident == name),
            None => target.next.is_some(),
        })
    }
}
