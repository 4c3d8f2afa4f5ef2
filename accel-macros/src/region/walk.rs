//! Follows the function's blocks and scopes, and puts the reports of a statement's uses before it.

use syn::visit::Visit;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Error, Expr, FnArg, ItemFn, Pat, Result, Stmt, parse_quote};

use super::bindings::{Bindings, makes_an_array};
use super::directives::Region;
use super::handles::{Handles, Wanted};
use super::swap::Swap;
use super::uses::{Use, UseKind, Uses};
use crate::directive;
use crate::place::Place;

pub(super) struct Walker {
    pub(super) function: String,
    pub(super) bindings: Bindings,
    pub(super) handles: Handles,
    /// The `data` directives around this point.
    pub(super) regions: Vec<Region>,
    /// False in the first walk, which spares itself the compiler's work.
    pub(super) emits: bool,
    defines_macros: bool,
    outcome: Result<()>,
}

impl Walker {
    pub(super) fn run(function: &mut ItemFn) -> Result<()> {
        let mut wanted = Walker::walk(&mut function.clone(), Wanted::new(), false)?;
        // A field's handle must also learn of the uses that come before its first nest.
        if wanted.iter().flatten().any(|handle| handle.place.has_fields()) {
            wanted = Walker::walk(&mut function.clone(), wanted, false)?;
        }
        Walker::walk(function, wanted, true).map(drop)
    }

    fn walk(function: &mut ItemFn, wanted: Wanted, emits: bool) -> Result<Wanted> {
        let block = &function.block;
        let mut walker = Walker {
            function: crate::place::plain_name(&function.sig.ident),
            bindings: Bindings::default(),
            emits,
            handles: Handles::knowing(wanted),
            regions: Vec::new(),
            defines_macros: quote::quote!(#block).to_string().contains("macro_rules"),
            outcome: Ok(()),
        };
        for parameter in &function.sig.inputs {
            match parameter {
                FnArg::Receiver(_) => walker.bindings.declare("self".to_owned(), None, true),
                FnArg::Typed(typed) => walker.bindings.declare_pattern(&typed.pat, Some(&typed.ty), true),
            }
        }
        let declarations = walker.handles.open(0..walker.bindings.next_id);
        walker.visit_block_mut(&mut function.block);
        let timer = super::directives::timer(&format!("fn {}", walker.function), function.sig.ident.span());
        function.block.stmts.splice(..0, [timer].into_iter().chain(declarations));
        walker.handles.close_to(0);
        walker.outcome.map(|()| walker.handles.wanted)
    }

    pub(super) fn handle_of(&self, place: &Place) -> Option<syn::Ident> {
        Some(self.handles.find(place, self.bindings.root_of(place)?)?.name.clone())
    }

    pub(super) fn uses(&self, visit: impl FnOnce(&mut Uses)) -> Vec<Use> {
        let mut uses = Uses::new(self.defines_macros, self.handles.visible(&self.bindings));
        visit(&mut uses);
        uses.found
    }

    pub(super) fn report(&mut self, uses: &[Use], except: &[syn::Ident]) -> Vec<Stmt> {
        self.regions.iter_mut().for_each(|region| region.observe(uses));
        self.handles.report(uses, except)
    }

    fn fail(&mut self, error: Error) {
        self.outcome = self.outcome.clone().and(Err(error));
    }

    pub(super) fn scoped(&mut self, walk: impl FnOnce(&mut Self)) {
        let (bindings, handles) = (self.bindings.in_scope.len(), self.handles.depth());
        walk(self);
        self.bindings.in_scope.truncate(bindings);
        self.handles.close_to(handles);
    }

    /// The reports that must precede `stmt`, which it also expands.
    fn statement(&mut self, stmt: &mut Stmt) -> Vec<Stmt> {
        if let Stmt::Expr(expr, _) = stmt
            && let Some(reports) = self.swap(expr).or_else(|| self.overwrite(expr))
        {
            return reports;
        }
        let uses = self.uses(|uses| uses.visit_stmt_mut(stmt));
        let reports = self.report(&uses, &[]);
        if !reports.is_empty() && has_directive_in_operand(stmt) {
            self.fail(Error::new_spanned(
                &stmt,
                "this statement uses a mapped array beside a nest: give the part with the nest a `let` of its own",
            ));
        }
        visit_mut::visit_stmt_mut(self, stmt);
        reports
    }

    fn swap(&mut self, expr: &mut Expr) -> Option<Vec<Stmt>> {
        let swap = Swap::new(expr)?;
        let handles = [self.handle_of(&swap.places[0])?, self.handle_of(&swap.places[1])?];
        self.regions
            .iter_mut()
            .for_each(|region| region.observe(&swap.places.clone().map(|place| Use::Whole(place, UseKind::Write))));
        *expr = swap.expand(expr, &handles);
        Some(self.report(&swap.places.map(|place| Use::Whole(place, UseKind::Any)), &handles))
    }

    /// Walks an expression that is evaluated only sometimes, and so carries its own reports.
    fn conditional(&mut self, expr: &mut Expr) {
        let mut stmt = Stmt::Expr(std::mem::replace(expr, Expr::PLACEHOLDER), None);
        let reports = self.statement(&mut stmt);
        *expr = match stmt {
            Stmt::Expr(walked, _) if reports.is_empty() => walked,
            walked => parse_quote!({ #(#reports)* #walked }),
        };
    }

    /// Walks the inside of a block or a loop, whose own directive is dealt with.
    pub(super) fn inside(&mut self, expr: &mut Expr) {
        match expr {
            Expr::ForLoop(each) => {
                self.visit_expr_mut(&mut each.expr);
                self.bindings.declare_pattern(&each.pat, None, true);
                self.visit_block_mut(&mut each.body);
            }
            Expr::While(repeat) => {
                let uses = self.uses(|uses| uses.visit_expr_mut(&mut repeat.cond));
                let reports = self.report(&uses, &[]);
                self.visit_expr_mut(&mut repeat.cond);
                self.visit_block_mut(&mut repeat.body);
                let syn::ExprWhile { attrs, label, cond, body, .. } = repeat;
                if !reports.is_empty() {
                    *expr = parse_quote!(#(#attrs)* #label loop { #(#reports)* if #cond #body else { break } });
                }
            }
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }
}

impl VisitMut for Walker {
    fn visit_block_mut(&mut self, block: &mut Block) {
        self.scoped(|this| {
            for mut stmt in std::mem::take(&mut block.stmts) {
                let owned = this.bindings.next_id;
                let opens_scope = matches!(&stmt, Stmt::Local(local) if declares_new_array(local));
                block.stmts.extend(this.statement(&mut stmt));
                block.stmts.push(stmt);
                if opens_scope {
                    block.stmts.extend(this.handles.open(owned.max(this.bindings.next_id - 1)..this.bindings.next_id));
                }
            }
        });
    }

    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        visit_mut::visit_local_mut(self, local);
        match &local.init {
            Some(init) if init.diverge.is_some() => self.bindings.declare_refutable(&local.pat),
            init => self.bindings.declare_pattern(&local.pat, None, init.is_some()),
        }
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        match expr {
            Expr::Async(_) | Expr::Const(_) if directive::occurs_in(expr) => {
                self.fail(Error::new_spanned(
                    expr,
                    "an `async` or `const` block cannot contain directives: move the loops into a plain function",
                ));
            }
            // The uses in these were reported before them.
            Expr::Async(_) | Expr::Const(_) => {}
            Expr::Closure(_) | Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_) if !directive::occurs_in(expr) => {}
            Expr::Closure(closure) if closure.asyncness.is_some() => self.fail(Error::new_spanned(
                expr,
                "an `async` closure cannot contain directives: move the loops into a plain function",
            )),
            Expr::Closure(closure) => {
                let restore = self.handles.in_closure();
                self.scoped(|this| {
                    closure.inputs.iter().for_each(|input| this.bindings.declare_pattern(input, None, true));
                    this.conditional(&mut closure.body);
                });
                restore(&mut self.handles);
            }
            Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_) | Expr::Block(_) => {
                if let Err(error) = self.directed(expr) {
                    self.fail(error);
                }
            }
            Expr::If(branch) => {
                self.scoped(|this| {
                    this.visit_expr_mut(&mut branch.cond);
                    this.visit_block_mut(&mut branch.then_branch);
                });
                branch.else_branch.iter_mut().for_each(|(_, otherwise)| self.conditional(otherwise));
            }
            Expr::Let(test) => {
                self.visit_expr_mut(&mut test.expr);
                self.bindings.declare_refutable(&test.pat);
            }
            Expr::Match(choice) => {
                self.visit_expr_mut(&mut choice.expr);
                for arm in &mut choice.arms {
                    self.scoped(|this| {
                        this.bindings.declare_refutable(&arm.pat);
                        this.visit_pat_mut(&mut arm.pat);
                        this.conditional(&mut arm.body);
                    });
                }
            }
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }
}

fn declares_new_array(local: &syn::Local) -> bool {
    let pattern = if let Pat::Type(typed) = &local.pat { &typed.pat } else { &local.pat };
    local.attrs.is_empty()
        && matches!(pattern, Pat::Ident(_))
        && local.init.as_ref().is_some_and(|init| makes_an_array(&init.expr))
}

/// Whether a nest may run between the start of a statement and one of the uses reported there.
fn has_directive_in_operand(stmt: &Stmt) -> bool {
    let expr = match stmt {
        Stmt::Expr(expr, _) => expr,
        Stmt::Local(syn::Local { init: Some(init), .. }) => &init.expr,
        _ => return false,
    };
    struct Operands(bool);
    impl Visit<'_> for Operands {
        fn visit_expr_closure(&mut self, _: &syn::ExprClosure) {}

        fn visit_attribute(&mut self, attribute: &syn::Attribute) {
            self.0 |= directive::is_directive(attribute);
        }
    }
    let mut operands = Operands(false);
    match crate::place::peel(expr) {
        Expr::If(branch) => operands.visit_expr(&branch.cond),
        Expr::ForLoop(each) => operands.visit_expr(&each.expr),
        Expr::Match(choice) => {
            operands.visit_expr(&choice.expr);
            choice.arms.iter().for_each(|arm| operands.visit_pat(&arm.pat));
        }
        other => operands.visit_expr(other),
    }
    operands.0
}
