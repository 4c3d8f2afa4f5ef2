//! Finds what host code does with each variable. In doubt it assumes the worst, which only costs a copy.
//!
//! A use of one section of a mapped array is rewritten to report that section itself.

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::parse::{ParseStream, Parser};
use syn::punctuated::Punctuated;
use syn::visit_mut::{self, VisitMut};
use syn::{Attribute, Expr, Ident, Macro, Pat, Token};

use super::late::Late;
use super::lending::{self, Borrowers};
use super::macros::{self, MacroScope, Mention, mentions};
use super::methods::Method;
use super::sections::{self, Hearer};
use crate::directive::{self, Directive};
use crate::nest::operator;
use crate::place::{Place, peel, peel_mut, plain_name};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum UseKind {
    Shape,
    Read,
    /// Only a method's or a macro's name says that the use is a read.
    /// While the handle borrows the array, rustc confirms that.
    LikelyRead,
    MayWrite,
    Write,
    /// The array may move, be replaced or be freed.
    Any,
}

#[derive(Clone)]
pub(super) enum Form {
    /// `&p` or `p = ..`, whatever the type of `p`.
    Whole(Place),
    /// An index, whose meaning is known only if the place is the array itself.
    Index(Place),
    /// A call that is spelled like a method of arrays. Its meaning too is known only if the place is the array itself.
    Call(Place, &'static Method),
    /// A name among tokens that cannot be parsed.
    Mention(Mention),
    /// A macro that can name any variable.
    Everything,
}

#[derive(Clone)]
pub(super) struct Use {
    pub(super) form: Form,
    pub(super) kind: UseKind,
    /// The handle to which the rewritten use reports its own section.
    pub(super) section_of: Option<Ident>,
    /// Whether rustc cannot be asked about the use before its statement: `cfg` may delete it,
    /// or other traits may be in scope there.
    pub(super) is_obscured: bool,
    /// Whether the use's statement declares a variable with the name of the use's root.
    pub(super) is_shadowed: bool,
    /// The span of the macro call whose tokens hide what the use does.
    pub(super) in_macro: Option<proc_macro2::Span>,
}

impl Use {
    pub(super) fn new(form: Form, kind: UseKind) -> Use {
        Use { form, kind, section_of: None, is_obscured: false, is_shadowed: false, in_macro: None }
    }

    pub(super) fn whole(place: &Place, kind: UseKind) -> Use {
        Use::new(Form::Whole(place.clone()), kind)
    }

    pub(super) fn place(&self) -> Option<&Place> {
        match &self.form {
            Form::Whole(place) | Form::Index(place) | Form::Call(place, _) => Some(place),
            Form::Mention(_) | Form::Everything => None,
        }
    }

    pub(super) fn effect_on(&self, array: &Place) -> Option<UseKind> {
        match &self.form {
            Form::Whole(place) => place.overlaps(array).then_some(self.kind),
            Form::Index(place) | Form::Call(place, _) => {
                place.overlaps(array).then_some(if place.name == array.name { self.kind } else { UseKind::Any })
            }
            Form::Mention(name) => name.may_be(&array.root_name()?).then_some(self.kind),
            Form::Everything => Some(UseKind::Any),
        }
    }
}

/// An array whose sections can be reported.
pub(super) struct Mapped {
    pub(super) place: Place,
    pub(super) handle: Ident,
    /// The place may be of a type that is no array.
    pub(super) may_be_other: bool,
}

/// What the walk has for a part of the function in which mappings can be lent.
#[derive(Clone, Copy)]
pub(super) struct Lending<'a> {
    pub(super) borrowers: &'a Borrowers,
    pub(super) late: &'a Late,
}

/// Whether the walk enters a loop. The uses in a loop that it does not enter are all reported before that loop.
pub(super) fn is_entered(expr: &Expr, lending: Option<Lending>) -> bool {
    directive::occurs_in(expr) || lending.is_some_and(|lending| lending.borrowers.are_passed_in(expr))
}

/// Collects the uses in the parts of a statement that run before any of its inner blocks does.
pub(super) struct Uses<'a> {
    found: Vec<Use>,
    macros: &'a MacroScope,
    mapped: Vec<Mapped>,
    lending: Option<Lending<'a>>,
    /// The names that patterns have declared so far.
    declared: Vec<String>,
    within: Within,
    has_cfg: bool,
    has_items: bool,
}

#[derive(Clone, Copy, Default)]
struct Within {
    /// Inside a closure, a format macro or a loop that is not entered, whose uses are all reported before it.
    hoisted: bool,
    /// Inside a loop that is not entered, which a report for each element would slow down.
    repeated: bool,
    /// Inside code that must stay as it is: a closure, which cannot reach the handles,
    /// or a macro that quotes its argument.
    sealed: bool,
    /// Inside a `move` closure, which takes what it names.
    moving: bool,
}

impl<'a> Uses<'a> {
    pub(super) fn find(
        macros: &'a MacroScope,
        mapped: Vec<Mapped>,
        lending: Option<Lending<'a>>,
        visit: impl FnOnce(&mut Uses),
    ) -> Vec<Use> {
        let (found, declared, within) = Default::default();
        let mut uses = Uses { found, macros, mapped, lending, declared, within, has_cfg: false, has_items: false };
        visit(&mut uses);
        for used in &mut uses.found {
            used.is_obscured = uses.has_items || uses.has_cfg && used.place().is_some_and(Place::has_fields);
            used.is_shadowed =
                used.place().and_then(Place::root_name).is_some_and(|root| uses.declared.contains(&root));
        }
        uses.found
    }

    /// Finds the uses in an expression without rewriting it.
    pub(super) fn visit_expr(&mut self, expr: &Expr) {
        self.inside(Within { sealed: true, ..self.within }, |this| this.visit_expr_mut(&mut expr.clone()));
    }

    /// Finds the uses in an expression without rewriting it, including those in its inner blocks and nests.
    pub(super) fn visit_all_of(&mut self, expr: &Expr) {
        let mut expr = expr.clone();
        directive::Strip.visit_expr_mut(&mut expr);
        self.inside(Within { hoisted: true, sealed: true, ..self.within }, |this| this.visit_expr_mut(&mut expr));
    }

    fn inside(&mut self, within: Within, visit: impl FnOnce(&mut Self)) {
        let outer = std::mem::replace(&mut self.within, within);
        visit(self);
        self.within = outer;
    }

    fn closure(&mut self, moves: bool, expr: &mut Expr) {
        let within = Within { hoisted: true, sealed: true, moving: self.within.moving || moves, ..self.within };
        self.inside(within, |this| visit_mut::visit_expr_mut(this, expr));
    }

    fn record(&mut self, used: Use) {
        let taken = used.place().and_then(Place::root_name).filter(|_| self.within.moving);
        self.found.push(taken.map_or(used, |root| Use::new(Form::Mention(Mention(root)), UseKind::Any)));
    }

    /// The handle to which a use of a part of `array` can be reported.
    fn handle_for_section(&self, array: &Place) -> Option<Hearer<'a>> {
        let known = self.mapped.iter().find(|mapped| mapped.place.name == array.name);
        let is_shadowed = array.root_name().is_some_and(|root| self.declared.contains(&root));
        let late = |mapped: &Mapped| self.lending.filter(|_| mapped.may_be_other).map(|lending| lending.late);
        known
            .filter(|_| !self.within.sealed && !is_shadowed)
            .map(|it| Hearer { handle: it.handle.clone(), late: late(it) })
    }

    /// Visits an operand. If it is a place, its use is of the kind `whole`, and if it is an element,
    /// of the kind `element`.
    fn operand(&mut self, expr: &mut Expr, whole: UseKind, element: UseKind) {
        match (Place::new(expr), peel_mut(expr)) {
            (Some(place), _) => self.record(Use::whole(&place, whole)),
            (None, Expr::Index(access)) => {
                self.visit_expr_mut(&mut access.index);
                let Some(array) = Place::new(&access.expr) else {
                    return self.operand(&mut access.expr, UseKind::Any, element);
                };
                let is_rare = !self.within.repeated || matches!(peel(&access.index), Expr::Range(_));
                let handle = self.handle_for_section(&array);
                match &handle {
                    Some(handle) if is_rare => sections::report_index(&mut access.index, handle, element),
                    Some(handle) if element >= UseKind::MayWrite => {
                        sections::report_index_type(&mut access.index, handle)
                    }
                    _ => {}
                }
                let section_of = handle.filter(|_| is_rare).map(|hearer| hearer.handle);
                self.record(Use { section_of, ..Use::new(Form::Index(array), element) });
            }
            (None, Expr::Field(access)) => self.operand(&mut access.base, whole, element),
            (None, Expr::Tuple(list)) => list.elems.iter_mut().for_each(|part| self.operand(part, whole, element)),
            (None, Expr::Array(list)) => list.elems.iter_mut().for_each(|part| self.operand(part, whole, element)),
            (None, other) => self.visit_expr_mut(other),
        }
    }

    /// Visits the left side of a `=`, which may take a value apart.
    fn assignee(&mut self, expr: &mut Expr) {
        match peel_mut(expr) {
            Expr::Tuple(syn::ExprTuple { elems: parts, .. })
            | Expr::Array(syn::ExprArray { elems: parts, .. })
            | Expr::Call(syn::ExprCall { args: parts, .. }) => parts.iter_mut().for_each(|part| self.assignee(part)),
            Expr::Struct(literal) => literal.fields.iter_mut().for_each(|field| self.assignee(&mut field.expr)),
            place => self.operand(place, UseKind::Any, UseKind::Write),
        }
    }

    fn method_call(&mut self, call: &mut syn::ExprMethodCall) {
        call.args.iter_mut().for_each(|argument| self.visit_expr_mut(argument));
        match (Method::of(call), Place::new(&call.receiver)) {
            (Some(method), Some(array)) => {
                let section = sections::first_axis(method).zip(self.handle_for_section(&array));
                section.iter().for_each(|(axis, handle)| sections::report_call(call, *axis, handle, method.kind));
                let section_of = section.map(|(_, hearer)| hearer.handle);
                self.record(Use { section_of, ..Use::new(Form::Call(array, method), method.kind) });
            }
            (method, _) => {
                let element = method.map_or(UseKind::MayWrite, |method| method.kind.max(UseKind::LikelyRead));
                self.operand(&mut call.receiver, UseKind::Any, element);
            }
        }
    }

    /// Visits the value that some patterns are matched against.
    fn scrutinee<'p>(&mut self, expr: &mut Expr, mut patterns: impl Iterator<Item = &'p Pat>) {
        let borrows_mutably = patterns.any(|pattern| may_borrow_mutably(pattern.to_token_stream()));
        self.operand(expr, UseKind::Any, if borrows_mutably { UseKind::MayWrite } else { UseKind::Read });
    }

    fn format_arguments(&mut self, call: &mut Macro, mut arguments: Punctuated<Expr, Token![,]>) {
        let is_named = |names: [&str; 2]| names.iter().any(|name| call.path.is_ident(name));
        let sealed = self.within.sealed || macros::quotes(call);
        let questions = |this: &Self| this.lending.map(|lending| lending.late.count());
        let (earlier, earlier_questions) = (self.found.len(), questions(self));
        self.inside(Within { hoisted: true, sealed, ..self.within }, |this| {
            for (position, argument) in arguments.iter_mut().enumerate() {
                match peel_mut(argument) {
                    Expr::Lit(text) => this.mentions(mentions(text.to_token_stream()), UseKind::Read),
                    writer if position == 0 && is_named(["write", "writeln"]) => {
                        this.operand(writer, UseKind::Any, UseKind::MayWrite)
                    }
                    Expr::Assign(named) => this.operand(&mut named.right, UseKind::LikelyRead, UseKind::LikelyRead),
                    other => this.operand(other, UseKind::LikelyRead, UseKind::LikelyRead),
                }
            }
        });
        if self.found[earlier..].iter().any(|used| used.section_of.is_some()) || questions(self) != earlier_questions {
            call.tokens = arguments.into_token_stream();
        }
    }

    fn mentions(&mut self, names: Vec<Mention>, kind: UseKind) {
        let kind = if self.within.moving { UseKind::Any } else { kind };
        self.found.extend(names.into_iter().map(|name| Use::new(Form::Mention(name), kind)));
    }
}

impl VisitMut for Uses<'_> {
    fn visit_expr_mut(&mut self, expr: &mut Expr) {
        use UseKind::{Any, MayWrite, Read, Write};
        let is_loop = matches!(expr, Expr::ForLoop(_) | Expr::While(_) | Expr::Loop(_));
        if is_loop && (self.within.hoisted || !is_entered(expr, self.lending.filter(|_| !self.within.sealed))) {
            let within = Within { hoisted: true, repeated: true, ..self.within };
            return self.inside(within, |this| visit_mut::visit_expr_mut(this, expr));
        }
        if Place::new(expr).is_some() {
            return self.operand(expr, Any, Read);
        }
        match expr {
            Expr::Closure(closure) => self.closure(closure.capture.is_some(), expr),
            Expr::Async(block) => self.closure(block.capture.is_some(), expr),
            // A nest itself reports the parts of its header that the host evaluates.
            Expr::ForLoop(each) if is_nest(each) => {}
            // The walk reports for a `while` condition, which runs again and again.
            Expr::While(_) => {}
            Expr::If(branch) if !self.within.hoisted => self.visit_expr_mut(&mut branch.cond),
            Expr::Match(choice) => {
                self.scrutinee(&mut choice.expr, choice.arms.iter().map(|arm| &arm.pat));
                for arm in &mut choice.arms {
                    if self.within.hoisted { self.visit_arm_mut(arm) } else { self.visit_pat_mut(&mut arm.pat) }
                }
            }
            Expr::Let(test) => {
                self.scrutinee(&mut test.expr, std::iter::once(&*test.pat));
                self.visit_pat_mut(&mut test.pat);
            }
            Expr::Reference(borrow) if borrow.mutability.is_none() => self.operand(&mut borrow.expr, Read, Read),
            Expr::Reference(syn::ExprReference { expr, .. }) | Expr::RawAddr(syn::ExprRawAddr { expr, .. }) => {
                self.operand(expr, Any, MayWrite)
            }
            Expr::Assign(syn::ExprAssign { left, right, .. }) => {
                self.assignee(left);
                self.visit_expr_mut(right);
            }
            Expr::Binary(update) if matches!(operator(&update.op), Some((_, true))) => {
                self.operand(&mut update.left, Any, Write);
                self.visit_expr_mut(&mut update.right);
            }
            Expr::MethodCall(call) => self.method_call(call),
            Expr::Verbatim(tokens) => self.mentions(mentions(tokens.clone()), Any),
            Expr::Index(_) => self.operand(expr, Any, Read),
            _ => visit_mut::visit_expr_mut(self, expr),
        }
    }

    fn visit_local_mut(&mut self, local: &mut syn::Local) {
        if let Some(init) = &mut local.init {
            self.scrutinee(&mut init.expr, std::iter::once(&local.pat));
            init.diverge.iter_mut().for_each(|(_, otherwise)| self.visit_expr_mut(otherwise));
        }
        self.visit_pat_mut(&mut local.pat);
    }

    /// Notes a declared name, which from here on may mean another variable.
    fn visit_pat_ident_mut(&mut self, pattern: &mut syn::PatIdent) {
        self.declared.push(plain_name(&pattern.ident));
        visit_mut::visit_pat_ident_mut(self, pattern);
    }

    fn visit_block_mut(&mut self, block: &mut syn::Block) {
        if self.within.hoisted {
            visit_mut::visit_block_mut(self, block);
        }
    }

    fn visit_stmt_mut(&mut self, stmt: &mut syn::Stmt) {
        // A `cfg` on an outermost statement deletes its reports too, so only inner statements matter.
        if self.within.hoisted {
            self.has_cfg |= !cfg_of(stmt).is_empty();
            self.has_items |= matches!(stmt, syn::Stmt::Macro(call) if macros::may_declare(&call.mac));
        }
        visit_mut::visit_stmt_mut(self, stmt);
    }

    fn visit_field_value_mut(&mut self, field: &mut syn::FieldValue) {
        self.has_cfg |= !cfg_of(field).is_empty();
        visit_mut::visit_field_value_mut(self, field);
    }

    fn visit_arm_mut(&mut self, arm: &mut syn::Arm) {
        self.has_cfg |= !cfg_of(arm).is_empty();
        visit_mut::visit_arm_mut(self, arm);
    }

    fn visit_item_mut(&mut self, item: &mut syn::Item) {
        self.has_items |= matches!(item, syn::Item::Use(_) | syn::Item::Trait(_) | syn::Item::Macro(_));
    }

    fn visit_macro_mut(&mut self, call: &mut Macro) {
        if lending::is_reported(call) {
            return;
        }
        let earlier = self.found.len();
        self.mentions(self.macros.hidden_mentions(call), UseKind::LikelyRead);
        match call.parse_body_with(Punctuated::<Expr, Token![,]>::parse_terminated) {
            _ if self.macros.covers_everything(call) => self.found.push(Use::new(Form::Everything, UseKind::Any)),
            Ok(arguments) if macros::formats(call) => self.format_arguments(call, arguments),
            _ if let Some(items) = macros::items_of_vec(call) => self.visit_all_of(&items),
            _ => self.mentions(mentions(call.tokens.clone()), UseKind::Any),
        }
        for used in self.found[earlier..].iter_mut().filter(|used| used.place().is_none()) {
            used.in_macro.get_or_insert_with(|| crate::tokens::first_span(&call.path));
        }
    }
}

/// The `#[cfg(..)]`s that some code starts with.
pub(super) fn cfg_of(code: &impl ToTokens) -> Vec<Attribute> {
    let leading = |input: ParseStream| Attribute::parse_outer(input).inspect(|_| _ = input.parse::<TokenStream>());
    let mut attributes = leading.parse2(code.to_token_stream()).unwrap_or_default();
    attributes.retain(|attribute| attribute.path().is_ident("cfg"));
    attributes
}

/// Whether a pattern has a `ref mut`, or a macro that could expand to one.
fn may_borrow_mutably(pattern: TokenStream) -> bool {
    let tokens = Vec::from_iter(pattern);
    let is_suspect = |pair: &[TokenTree]| match pair {
        [TokenTree::Ident(first), TokenTree::Ident(second)] => first == "ref" && second == "mut",
        [TokenTree::Punct(mark), TokenTree::Group(_)] => mark.as_char() == '!',
        _ => false,
    };
    let is_inside = |token: &TokenTree| matches!(token, TokenTree::Group(group) if may_borrow_mutably(group.stream()));
    tokens.windows(2).any(is_suspect) || tokens.iter().any(is_inside)
}

fn is_nest(each: &syn::ExprForLoop) -> bool {
    Directive::read(&each.attrs).is_some_and(|directive| directive.offloads())
}
