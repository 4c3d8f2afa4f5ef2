//! Follows the function's blocks and scopes, and puts the reports of a statement's uses before it.

use accel_compiler::source::Change;
use quote::ToTokens;
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Error, Expr, FnArg, ItemFn, Pat, Stmt, parse_quote};

use super::bindings::{Around, Bindings, makes_an_array};
use super::directives::Region;
use super::handle::{Life, unseen_by_host};
use super::handles::{Handles, Wanted};
use super::late::Late;
use super::lending::{self, Aliases, Borrowers};
use super::macros::MacroScope;
use super::swap::Swap;
use super::uses::{Form, Lending, Use, UseKind, Uses, cfg_of, is_entered};
use crate::directive;
use crate::nest::Outside;
use crate::place::{Place, peel_mut};

pub(super) struct Walker {
    pub(super) function: String,
    pub(super) bindings: Bindings,
    pub(super) handles: Handles,
    /// The `data` directives around this point.
    pub(super) regions: Vec<Region>,
    /// False until the last walk, which spares the others the compiler's work.
    pub(super) emits: bool,
    pub(super) macros: MacroScope,
    /// Whether the function has the word `unsafe`, and so may read a `static mut`.
    pub(super) has_unsafe: bool,
    /// The uses that were reported before the statements around this point, and that may not have happened yet.
    pub(super) pending: Vec<Use>,
    /// Whether mappings can be lent here. Loans need `late`, whose variables a closure would capture, and whose
    /// questions would be left open by code that `cfg` deletes.
    pub(super) lends: bool,
    pub(super) late: Late,
    pub(super) borrowers: Borrowers,
    /// The variable of each call that makes offers.
    pub(super) calls: Vec<syn::Ident>,
    /// How many `let`s and how many blocks have been numbered.
    pub(super) lets: usize,
    blocks: usize,
    /// Whether the `Vec` that the next nest collects is to stay mapped.
    pub(super) is_collecting: bool,
    pub(super) mistakes: Vec<Error>,
}

impl Walker {
    /// Walks the function three times, the last of which expands it. Returns the function's mistakes.
    pub(super) fn run(function: &mut ItemFn) -> Vec<Error> {
        let mut wanted = Wanted::new();
        for _ in 0..2 {
            wanted = Walker::walk(&mut function.clone(), wanted, false).0;
        }
        Walker::walk(function, wanted, true).1
    }

    fn walk(function: &mut ItemFn, wanted: Wanted, emits: bool) -> (Wanted, Vec<Error>) {
        let text = function.block.to_token_stream().to_string();
        let has_cfg = text.contains("[cfg(") || text.contains("[cfg (");
        let mut walker = Walker {
            function: crate::place::plain_name(&function.sig.ident),
            bindings: Bindings::default(),
            emits,
            handles: Handles::knowing(wanted, has_cfg, emits),
            regions: Vec::new(),
            macros: MacroScope { has_definitions: text.contains("macro_rules"), definers: Vec::new() },
            has_unsafe: text.contains("unsafe") || matches!(function.sig.safety, syn::Safety::Unsafe(_)),
            pending: Vec::new(),
            lends: !has_cfg,
            late: Late::default(),
            borrowers: Borrowers::of(function),
            calls: Vec::new(),
            lets: 0,
            blocks: 0,
            is_collecting: false,
            mistakes: Vec::new(),
        };
        let mut adopters = Vec::new();
        for (position, parameter) in function.sig.inputs.iter().enumerate() {
            match parameter {
                FnArg::Receiver(receiver) => walker.bindings.declare_receiver(receiver),
                FnArg::Typed(typed) => {
                    adopters.extend(lending::may_adopt(typed).then_some((position, walker.bindings.next_id)));
                    walker.bindings.declare_pattern(&typed.pat, Some(&typed.ty), true);
                }
            }
        }
        adopters.iter().for_each(|(_, binding)| walker.handles.note_adopter(*binding));
        let mut declarations = walker.handles.open(Life::Function, 0..walker.bindings.next_id);
        declarations.extend(lending::prologue(&function.sig, &walker.handles, &adopters));
        walker.visit_block_mut(&mut function.block);
        walker.late.ask_after(&mut function.block);
        let runtime = crate::tokens::runtime();
        let call = |name| parse_quote!(let #name = <#runtime::Call as ::core::default::Default>::default(););
        declarations.extend(walker.calls.iter().map(call));
        let timer = super::directives::timer(Some(&function.sig), function.sig.ident.span());
        let (unseen, is_unseen) = (unseen_by_host(), !walker.handles.are_seen_by_host);
        function
            .block
            .stmts
            .splice(..0, [timer, parse_quote!(let #unseen = #is_unseen;)].into_iter().chain(declarations));
        walker.handles.close_to(0);
        (walker.handles.wanted, walker.mistakes)
    }

    pub(super) fn handle_of(&self, place: &Place) -> Option<syn::Ident> {
        Some(self.handles.find(place, self.bindings.root_of(place)?)?.name.clone())
    }

    pub(super) fn uses(&self, visit: impl FnOnce(&mut Uses)) -> Vec<Use> {
        Uses::find(&self.macros, self.handles.visible(&self.bindings), self.lending(), visit)
    }

    /// Finds the uses in code that will not end up in the function, and so must add no question to `late`.
    pub(super) fn uses_of_copy(&self, visit: impl FnOnce(&mut Uses)) -> Vec<Use> {
        Uses::find(&self.macros, Vec::new(), self.lending(), visit)
    }

    fn lending(&self) -> Option<Lending<'_>> {
        self.lends.then_some(Lending { borrowers: &self.borrowers, late: &self.late })
    }

    pub(super) fn may_be_variable(&self, name: &str) -> bool {
        Around { bindings: &self.bindings, macros: &self.macros }.may_be_variable(name)
    }

    pub(super) fn report(&mut self, uses: &[Use], except: &[syn::Ident]) -> Vec<Stmt> {
        self.regions.iter_mut().for_each(|region| region.observe(uses));
        self.track(uses.iter().filter(|used| !matches!(used.form, Form::Whole(_))).filter_map(Use::place));
        self.handles.report(uses, except, &self.bindings)
    }

    /// Notes places that are spelled like arrays, in case they are parameters that can be lent a mapping.
    pub(super) fn track<'p>(&mut self, places: impl IntoIterator<Item = &'p Place>) {
        for place in places.into_iter().filter(|_| self.lends) {
            self.bindings.root_of(place).into_iter().for_each(|binding| self.handles.track_adopter(place, binding));
        }
    }

    /// The reports of a use to all handles but `own`, which the caller looks after.
    pub(super) fn report_beside(&mut self, own: Option<&syn::Ident>, used: &Use) -> Vec<Stmt> {
        self.regions.iter_mut().for_each(|region| region.observe(std::slice::from_ref(used)));
        self.handles.report_beside(own, used, &self.bindings)
    }

    /// Walks an operand while these uses may still be to come.
    /// They count as uses of whole arrays, since they may have reported their sections already.
    pub(super) fn while_pending(&mut self, uses: Vec<Use>, walk: impl FnOnce(&mut Self)) {
        let earlier = self.pending.len();
        self.pending.extend(uses.into_iter().map(|used| Use { section_of: None, ..used }));
        walk(self);
        self.pending.truncate(earlier);
    }

    /// Repeats the reports of the pending uses. This must follow any work on the device, which undoes earlier reports.
    pub(super) fn report_pending(&mut self) -> Vec<Stmt> {
        self.handles.report(&self.pending, &[], &self.bindings)
    }

    /// Records a mistake, and leaves the code as it would be without its directives.
    pub(super) fn fail(&mut self, code: &mut Expr, mistake: Error) {
        self.mistakes.push(mistake);
        directive::Strip.visit_expr_mut(code);
    }

    pub(super) fn scoped(&mut self, walk: impl FnOnce(&mut Self)) {
        let (bindings, handles) = (self.bindings.in_scope.len(), self.handles.depth());
        let definers = self.macros.definers.len();
        walk(self);
        self.macros.definers.truncate(definers);
        self.bindings.in_scope.truncate(bindings);
        self.handles.close_to(handles);
    }

    /// Lends what it can in a statement. Returns the uses that its text no longer shows.
    fn lend_in(&mut self, stmt: &mut Stmt) -> Vec<Use> {
        match stmt {
            Stmt::Expr(expr, _) => self.lend_arguments(expr),
            Stmt::Local(local) => local.init.as_mut().map_or(Vec::new(), |init| self.lend_arguments(&mut init.expr)),
            Stmt::Macro(call) => {
                let mut expr = Expr::Macro(syn::ExprMacro { attrs: Vec::new(), mac: call.mac.clone() });
                let uses = self.lend_arguments(&mut expr);
                let Expr::Macro(rewritten) = expr else { unreachable!("only the calls in it are rewritten") };
                call.mac = rewritten.mac;
                uses
            }
            Stmt::Item(_) => Vec::new(),
        }
    }

    /// Expands `stmt`, and returns the reports that must precede it. `uses` are those that its text no longer shows.
    fn statement(&mut self, stmt: &mut Stmt, mut uses: Vec<Use>) -> Vec<Stmt> {
        if let Stmt::Expr(expr, _) = stmt
            && let Some(reports) = self.swap(expr).or_else(|| self.overwrite(expr)).or_else(|| self.replace(expr))
        {
            return reports;
        }
        uses.extend(self.lend_in(stmt));
        uses.extend(self.uses(|uses| uses.visit_stmt_mut(stmt)));
        let mut reports = self.report(&uses, &[]);
        if !reports.is_empty()
            && let cfg @ [_, ..] = cfg_of(stmt).as_slice()
        {
            reports = vec![parse_quote!(#(#cfg)* { #(#reports)* })];
        }
        match stmt {
            Stmt::Expr(expr, _) => self.value(expr, uses),
            Stmt::Local(local) => self.local(local, uses),
            Stmt::Macro(call) => self.macros.note_statement(&call.mac),
            Stmt::Item(_) => {}
        }
        reports
    }

    /// Walks a statement, and for a `let` opens the scope of its variables.
    /// Returns the statements to put before and after it.
    fn declaration(&mut self, stmt: &mut Stmt) -> [Vec<Stmt>; 2] {
        let Stmt::Local(local) = stmt else { return [self.statement(stmt, Vec::new()), Vec::new()] };
        let may_be_deleted = local.attrs.iter().any(|it| it.path().is_ident("cfg") || it.path().is_ident("cfg_attr"));
        if may_be_deleted || local.init.is_none() {
            return [self.statement(stmt, Vec::new()), Vec::new()];
        }
        let (life, earlier) = (Life::Local { looks_owned: declares_new_array(local) }, self.bindings.in_scope.len());
        let (aliases, uses): (Aliases, _) = self.lend_to_aliases(local);
        let heir = super::collect::heir_in(local);
        let collector = heir.as_ref().map(|_| self.start_collecting());
        let mut before = self.statement(stmt, uses);
        before.extend(aliases.before().into_iter().chain(collector));
        aliases.declared.iter().for_each(|(name, alias)| self.bindings.note_alias(&name.ident, alias.clone()));
        let end = self.bindings.next_id;
        let mut after = self.handles.open(life, end - (self.bindings.in_scope.len() - earlier)..end);
        after.extend(self.adopt(&aliases));
        after.extend(heir.iter().flat_map(|heir| self.bequeath(heir)));
        [before, after]
    }

    fn local(&mut self, local: &mut syn::Local, uses: Vec<Use>) {
        if let Some(init) = &mut local.init {
            self.value(&mut init.expr, uses);
            init.diverge.iter_mut().for_each(|(_, otherwise)| self.visit_expr_mut(otherwise));
        }
        match &local.init {
            Some(init) if init.diverge.is_some() => self.bindings.declare_refutable(&local.pat),
            init => self.bindings.declare_pattern(&local.pat, None, init.is_some()),
        }
        if let Some(init) = &local.init {
            self.bindings.note_value(&local.pat, &init.expr);
        }
    }

    /// Walks all of a statement's expression. The uses in a condition are over when a branch starts.
    fn value(&mut self, expr: &mut Expr, uses: Vec<Use>) {
        match peel_mut(expr) {
            Expr::If(branch) => self.branch(branch, uses),
            Expr::Match(choice) => self.choice(choice, uses),
            Expr::ForLoop(_) => self.directed_or_plain(peel_mut(expr), uses),
            other => self.while_pending(uses, |this| this.visit_expr_mut(other)),
        }
    }

    fn branch(&mut self, branch: &mut syn::ExprIf, uses: Vec<Use>) {
        self.scoped(|this| {
            this.while_pending(uses, |this| this.visit_expr_mut(&mut branch.cond));
            this.visit_block_mut(&mut branch.then_branch);
        });
        branch.else_branch.iter_mut().for_each(|(_, otherwise)| self.conditional(otherwise));
    }

    fn choice(&mut self, choice: &mut syn::ExprMatch, uses: Vec<Use>) {
        self.while_pending(uses.clone(), |this| this.visit_expr_mut(&mut choice.expr));
        for arm in &mut choice.arms {
            self.scoped(|this| {
                this.bindings.declare_refutable(&arm.pat);
                this.while_pending(uses.clone(), |this| this.visit_pat_mut(&mut arm.pat));
                this.conditional(&mut arm.body);
            });
        }
    }

    /// Walks a block or a loop. The uses in a loop that is not entered were reported before it.
    fn directed_or_plain(&mut self, expr: &mut Expr, header_uses: Vec<Use>) {
        if matches!(expr, Expr::Block(_)) || is_entered(expr, self.lending()) {
            self.directed(expr, header_uses);
        }
    }

    fn swap(&mut self, expr: &mut Expr) -> Option<Vec<Stmt>> {
        let swap = Swap::new(expr)?;
        self.track(&swap.places);
        let names = [self.handle_of(&swap.places[0])?, self.handle_of(&swap.places[1])?];
        let uses = |kind: UseKind| swap.places.each_ref().map(|place| Use::whole(place, kind));
        self.regions.iter_mut().for_each(|region| region.observe(&uses(UseKind::Write)));
        let [first, second] = swap
            .places
            .each_ref()
            .map(|place| self.handles.for_device(place, self.bindings.root_of(place)?, Change::Lent));
        let [a, b] = swap.places.each_ref().map(|it| self.bindings.root_of(it).filter(|_| it.base().is_none()));
        let are_peers = a.zip(b).is_some_and(|(a, b)| a.block == b.block);
        *expr = swap.expand(expr, &[first?, second?], are_peers, &self.report_pending());
        Some(self.report(&uses(UseKind::Any), &names))
    }

    /// Walks an expression that is evaluated only sometimes, and so carries its own reports.
    fn conditional(&mut self, expr: &mut Expr) {
        let mut stmt = Stmt::Expr(std::mem::replace(expr, Expr::PLACEHOLDER), None);
        let reports = self.statement(&mut stmt, Vec::new());
        *expr = match stmt {
            Stmt::Expr(walked, _) if reports.is_empty() => walked,
            walked => parse_quote!({ #(#reports)* #walked }),
        };
    }

    /// Walks the inside of a block or a loop. The caller has dealt with any directive on it.
    pub(super) fn inside(&mut self, expr: &mut Expr, header_uses: Vec<Use>) {
        match expr {
            Expr::ForLoop(each) => {
                self.while_pending(header_uses, |this| this.visit_expr_mut(&mut each.expr));
                self.bindings.declare_pattern(&each.pat, None, true);
                self.visit_block_mut(&mut each.body);
            }
            Expr::While(repeat) => {
                let mut uses = self.lend_arguments(&mut repeat.cond);
                uses.extend(self.uses(|uses| uses.visit_expr_mut(&mut repeat.cond)));
                let reports = self.report(&uses, &[]);
                self.while_pending(uses, |this| this.visit_expr_mut(&mut repeat.cond));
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
        self.blocks += 1;
        let outer = std::mem::replace(&mut self.bindings.block, self.blocks);
        self.scoped(|this| {
            for mut stmt in std::mem::take(&mut block.stmts) {
                let [before, after] = this.declaration(&mut stmt);
                block.stmts.extend(before.into_iter().chain([stmt]).chain(after));
            }
        });
        self.bindings.block = outer;
    }

    fn visit_item_mut(&mut self, _: &mut syn::Item) {}

    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        if self.collect_into_present(expr) {
            return;
        }
        match expr {
            Expr::Async(_) | Expr::Const(_) if directive::occurs_in(expr) => {
                let message =
                    "an `async` or `const` block cannot contain directives: move the loops into a plain function";
                self.fail(expr, Error::new_spanned(&*expr, message));
            }
            // The uses in these blocks and closures were reported before the statement.
            Expr::Async(_) | Expr::Const(_) => {}
            Expr::Closure(_) if !directive::occurs_in(expr) => {}
            Expr::Closure(closure) if closure.asyncness.is_some() => {
                let message = "an `async` closure cannot contain directives: move the loops into a plain function";
                self.fail(expr, Error::new_spanned(&*expr, message));
            }
            Expr::Closure(closure) => {
                let (restore, pending) = (self.handles.in_closure(), std::mem::take(&mut self.pending));
                let lends = std::mem::replace(&mut self.lends, false);
                let first = std::mem::replace(&mut self.bindings.first_in_closure, self.bindings.next_id);
                self.scoped(|this| {
                    closure.inputs.iter().for_each(|input| this.bindings.declare_closure_input(input));
                    this.conditional(&mut closure.body);
                });
                restore(&mut self.handles);
                (self.pending, self.lends, self.bindings.first_in_closure) = (pending, lends, first);
            }
            Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_) | Expr::Block(_) => {
                self.directed_or_plain(expr, Vec::new())
            }
            Expr::If(branch) => self.branch(branch, Vec::new()),
            Expr::Let(test) => {
                self.visit_expr_mut(&mut test.expr);
                self.bindings.declare_refutable(&test.pat);
            }
            Expr::Match(choice) => self.choice(choice, Vec::new()),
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
