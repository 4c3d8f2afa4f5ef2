//! Lowers blocks, `let`, `if`, loops and jumps.

use accel_compiler::source::{Expr as Tree, Pattern, Sequence};
use quote::quote;
use syn::visit::Visit;
use syn::{Attribute, Block, Expr, ExprForLoop, Label, Lifetime, Pat, Result, Stmt, parse_quote};

use super::expr::unsupported;
use super::iterators::has_stages;
use super::lower::{Lowerer, Mode, refuse};
use crate::directive::{self, Directive};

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

/// The macro sees statements that `cfg` would delete, and would run them on the device. A name
/// like those of the copy's own variables could shadow one.
pub(super) fn screen<'a>(visit: impl FnOnce(&mut dyn Visit<'a>)) -> Result<()> {
    struct Find(Result<()>);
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
            if self.0.is_err() || is_harmless || attribute.path().segments.len() > 1 {
                return;
            }
            self.0 = Directive::take(&mut vec![attribute.clone()]).and_then(|directive| match directive {
                Some(Directive { atomic: Some(_), .. }) => Ok(()),
                Some(_) => refuse(
                    attribute,
                    "remove this: it is inside a nest, whose inner loops run in parallel wherever that is provable",
                ),
                None => refuse(attribute, "this attribute cannot be used inside a nest: put it on the whole loop"),
            });
        }
    }
    let mut find = Find(Ok(()));
    visit(&mut find);
    find.0
}

/// The name in a plain `let name: Type = ..`.
fn annotated_name(local: &syn::Local) -> Option<syn::Ident> {
    let is_plain = local.attrs.is_empty() && local.init.as_ref().is_some_and(|init| init.diverge.is_none());
    match &local.pat {
        Pat::Type(typed) if let (Pat::Ident(name), true) = (&*typed.pat, is_plain) => Some(name.ident.clone()),
        _ => None,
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
            Expr::If(syn::ExprIf { cond, then_branch, else_branch, .. }) if let Expr::Let(test) = &**cond => {
                let (pattern, value) = (&test.pat, &test.expr);
                let otherwise = else_branch.as_ref().map_or(parse_quote!({}), |(_, otherwise)| (**otherwise).clone());
                *expr = parse_quote!(match #value { #pattern => #then_branch, _ => #otherwise });
                self.control(expr)
            }
            Expr::If(branch) => {
                let (condition, then) = (self.expr(&mut branch.cond)?, self.block(&mut branch.then_branch)?);
                let otherwise =
                    branch.else_branch.as_mut().map_or(Ok(Tree::UNIT), |(_, otherwise)| self.expr(otherwise))?;
                Ok(Tree::branch(condition, then, otherwise))
            }
            Expr::Match(choice) => self.choice(choice),
            Expr::ForLoop(each) if has_stages(&each.expr) => {
                let (pipeline, leave) = (self.pipeline(&mut each.expr)?, self.label());
                let (pattern, body) = self.iteration(each, true, Some(leave))?;
                let body = Tree::Block(vec![Tree::Let(pattern, Some(pipeline.output.clone().into())), body]);
                Ok(Tree::scope(leave, pipeline.each(body)))
            }
            Expr::ForLoop(each) => {
                let (sequence, leave) = (self.sequence(&mut each.expr, false)?, self.label());
                let may_break = self.targets.len() >= self.header_loops;
                self.for_each(each, sequence, may_break.then_some(leave)).map(|tree| Tree::scope(leave, tree))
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
            Expr::Return(_) if self.closures > 0 => {
                refuse(expr, "in a nest, a closure cannot `return`: use `if` and `else`")
            }
            Expr::Return(jump) if self.mode == Mode::Routine => self.exit(RETURN, &mut jump.expr),
            Expr::Return(_) => {
                refuse(expr, "a nest cannot return from the function\nhelp: set a flag, as in `found = true`")
            }
            _ => unsupported(expr),
        }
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
                statements.push(this.statement(stmt)?);
            }
            if matches!(block.stmts.last(), Some(Stmt::Expr(_, Some(_)))) {
                statements.push(Tree::UNIT);
            }
            Ok(Tree::Block(statements))
        })
    }

    fn statement(&mut self, stmt: &mut Stmt) -> Result<Tree> {
        match stmt {
            Stmt::Local(local)
                if let Some(name) = annotated_name(local)
                    && let Some((literal, probe)) =
                        local.init.as_ref().and_then(|init| self.bare_literal(&init.expr)) =>
            {
                let (runtime, pattern) = (crate::tokens::runtime(), self.binding(&local.pat, false)?);
                let copy = quote!(#local #runtime::probe::tie(#probe, #name));
                *stmt = Stmt::Expr(Expr::Verbatim(copy), Some(Default::default()));
                Ok(Tree::Let(pattern, Some(literal.into())))
            }
            Stmt::Local(local) => self.local(local),
            Stmt::Expr(expr, _) => self.expr(expr),
            Stmt::Macro(call) => {
                let expr = Expr::Macro(syn::ExprMacro { attrs: call.attrs.clone(), mac: call.mac.clone() });
                *stmt = Stmt::Expr(expr, call.semi_token);
                self.statement(stmt)
            }
            Stmt::Item(_) => refuse(stmt, "a nest cannot contain an item other than `const`: move it before the loop"),
        }
    }

    fn local(&mut self, local: &mut syn::Local) -> Result<Tree> {
        if let Some(misplaced) = local.attrs.iter().find(|attribute| directive::is_directive(attribute)) {
            return refuse(misplaced, "`atomic` goes on an update, or on a block of them");
        }
        let (value, may_be_reference) = match &mut local.init {
            Some(syn::LocalInit { diverge: Some((word, _)), .. }) => {
                return refuse(word, "a nest cannot contain `let .. else`: use `match`");
            }
            Some(init) => {
                let may_be_reference = self.may_be_reference(&init.expr);
                (Some(self.boxed(&mut init.expr)?), may_be_reference)
            }
            None => (None, true),
        };
        Ok(Tree::Let(self.binding(&local.pat, may_be_reference)?, value))
    }

    pub(super) fn for_each(
        &mut self,
        each: &mut ExprForLoop,
        sequence: Sequence,
        leave: Option<usize>,
    ) -> Result<Tree> {
        let is_range = matches!(sequence, Sequence::Range(_));
        let (pattern, body) = self.iteration(each, !is_range, leave)?;
        Ok(Tree::For(pattern, sequence.into(), body.into(), Vec::new()))
    }

    fn iteration(
        &mut self,
        each: &mut ExprForLoop,
        may_be_reference: bool,
        leave: Option<usize>,
    ) -> Result<(Pattern, Tree)> {
        self.scoped(|this| {
            let (pattern, next) = (this.binding(&each.pat, may_be_reference)?, this.label());
            Ok((pattern, Tree::scope(next, this.inside(each.label.as_ref(), leave, Some(next), &mut each.body)?)))
        })
    }

    fn open_loop(&mut self, name: Option<&Label>, condition: Option<&mut Expr>, body: &mut Block) -> Result<Tree> {
        let (leave, next) = (self.label(), self.label());
        let condition = condition.map_or(Ok(Tree::Truth(true)), |condition| self.expr(condition))?;
        let body = Tree::scope(next, self.inside(name, Some(leave), Some(next), body)?);
        let step = Tree::branch(condition, body, Tree::Exit(leave, Tree::UNIT.into()));
        Ok(Tree::scope(leave, Tree::Forever(step.into())))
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
