//! Adds `iter()` or `iter_mut()` to the bare arrays in headers, as in `for x in a`.
//!
//! Only rustc knows which of the two is meant, and it refuses a wrong guess. The loop then no longer moves the array.

use accel_compiler::source::builtin;
use syn::visit::{self, Visit};
use syn::visit_mut::{self, VisitMut};
use syn::{Block, Expr, ExprForLoop, Ident, Pat, parse_quote_spanned};

use super::expr::operator;
use super::names::Outside;
use super::spans::ends;
use crate::place::{Place, peel, peel_mut};

pub(super) struct SpellOut<'a> {
    outside: &'a dyn Outside,
    /// The names bound so far, which are taken to be the nest's own.
    own: Vec<Ident>,
    /// Whether constant tables stay bare, as in a `serial` block, where such a table is a value and yields values.
    keeps_constants: bool,
}

impl VisitMut for SpellOut<'_> {
    fn visit_expr_for_loop_mut(&mut self, each: &mut ExprForLoop) {
        self.header(&mut each.expr, &each.pat, &each.body);
        visit_mut::visit_expr_for_loop_mut(self, each);
    }

    fn visit_pat_ident_mut(&mut self, pattern: &mut syn::PatIdent) {
        self.own.push(pattern.ident.clone());
    }
}

impl<'a> SpellOut<'a> {
    pub(super) fn new(outside: &'a dyn Outside) -> SpellOut<'a> {
        SpellOut { outside, own: Vec::new(), keeps_constants: false }
    }

    pub(super) fn in_serial(code: &mut Expr, outside: &'a dyn Outside) {
        SpellOut { keeps_constants: true, ..SpellOut::new(outside) }.visit_expr_mut(code);
    }

    /// Spells out the arrays in the receiver of an adapter. That receiver is an iterator, so a bare one stays as it is.
    fn adapted(&self, iterator: &mut Expr, pattern: &Pat, body: &Block) {
        if matches!(peel(iterator), Expr::MethodCall(_)) {
            self.header(iterator, pattern, body);
        }
    }

    pub(super) fn header(&self, header: &mut Expr, pattern: &Pat, body: &Block) {
        let part = |position: usize| match pattern {
            Pat::Tuple(parts) if parts.elems.len() == 2 => &parts.elems[position],
            _ => pattern,
        };
        match peel_mut(header) {
            Expr::MethodCall(call) => match (call.method.to_string().as_str(), call.args.first_mut()) {
                ("zip", Some(other)) => {
                    self.adapted(&mut call.receiver, part(0), body);
                    self.header(other, part(1), body);
                }
                ("enumerate", _) => self.adapted(&mut call.receiver, part(1), body),
                ("rev" | "step_by" | "skip" | "take" | "copied" | "cloned", _) => {
                    self.adapted(&mut call.receiver, pattern, body)
                }
                _ => {}
            },
            bare => {
                let Some(place) =
                    Place::new(bare).filter(|it| it.root.as_ref().is_none_or(|root| !self.own.contains(root)))
                else {
                    return;
                };
                let (declaration, writes) = (self.outside.declaration(&place.name), Writes::in_loop(body, pattern));
                let is_changed =
                    writes.found || (writes.is_passed || writes.has_method) && declaration.starts_with("& mut");
                // In a parallel loop's header, a source that stays bare is iterated as its type says.
                let is_unclear = declaration.contains("Range") || writes.has_method && !self.keeps_constants;
                if is_changed || !(is_unclear || self.keeps_constants && place.is_capitalised()) {
                    let (array, span) = (&place.expr, ends(&place.expr).1);
                    let method = Ident::new(if is_changed { "iter_mut" } else { "iter" }, span);
                    *bare = parse_quote_spanned!(span=> #array.#method());
                }
            }
        }
    }
}

/// What the body of a loop does with its item.
#[derive(Default)]
struct Writes {
    /// The names that may refer to an item, or to a part of one.
    references: Vec<Ident>,
    /// Whether the body writes through one of the `references`.
    found: bool,
    /// Whether the body passes such a reference to a function,
    /// or calls a method of the user's on one. Either may write.
    is_passed: bool,
    has_method: bool,
}

impl Writes {
    fn in_loop(body: &Block, pattern: &Pat) -> Writes {
        let mut writes = Writes::default();
        writes.follow(pattern);
        writes.visit_block(body);
        writes
    }

    fn follow(&mut self, pattern: &Pat) {
        struct Bound<'a>(&'a mut Vec<Ident>);
        impl Visit<'_> for Bound<'_> {
            fn visit_pat_ident(&mut self, pattern: &syn::PatIdent) {
                // A `mut` binding may be a copy.
                self.0.extend(pattern.mutability.is_none().then(|| pattern.ident.clone()));
            }
        }
        Bound(&mut self.references).visit_pat(pattern);
    }

    fn is_reference(&self, expr: &Expr) -> bool {
        matches!(peel(expr), Expr::Path(path) if path.path.get_ident().is_some_and(|name| self.references.contains(name)))
    }

    fn note(&mut self, target: &Expr, is_part: bool) {
        match peel(target) {
            Expr::Unary(syn::ExprUnary { expr, .. }) | Expr::Index(syn::ExprIndex { expr, .. }) => {
                self.note(expr, true)
            }
            Expr::Field(field) => self.note(&field.base, true),
            Expr::Tuple(syn::ExprTuple { elems, .. }) | Expr::Array(syn::ExprArray { elems, .. }) => {
                elems.iter().for_each(|part| self.note(part, false))
            }
            name => self.found |= is_part && self.is_reference(name),
        }
    }
}

impl Visit<'_> for Writes {
    fn visit_local(&mut self, local: &syn::Local) {
        if local.init.as_ref().is_some_and(|init| self.is_reference(&init.expr)) {
            self.follow(&local.pat);
        }
        visit::visit_local(self, local);
    }

    fn visit_expr(&mut self, expr: &Expr) {
        match expr {
            Expr::ForLoop(each) if self.is_reference(&each.expr) => self.follow(&each.pat),
            Expr::Assign(assign) => self.note(&assign.left, false),
            Expr::Binary(update) if matches!(operator(&update.op), Some((_, true))) => self.note(&update.left, false),
            Expr::MethodCall(call) if builtin::mutates(&call.method.to_string(), call.args.len()) => {
                self.note(&call.receiver, true)
            }
            Expr::MethodCall(call) if builtin::families(&call.method.to_string(), call.args.len()).is_empty() => {
                let is_conversion = ["as_", "to_"].iter().any(|prefix| call.method.to_string().starts_with(prefix));
                let mut receiver = Writes { references: self.references.clone(), ..Writes::default() };
                receiver.note(&call.receiver, true);
                self.has_method |= receiver.found && !is_conversion;
                self.is_passed |= call.args.iter().any(|argument| self.is_reference(argument));
            }
            Expr::Reference(borrow) if borrow.mutability.is_some() => self.note(&borrow.expr, false),
            Expr::Call(call) if crate::tokens::spelling(&call.func).ends_with("mem::swap") => {
                call.args.iter().for_each(|reference| self.note(reference, true))
            }
            Expr::Call(call) => self.is_passed |= call.args.iter().any(|argument| self.is_reference(argument)),
            _ => {}
        }
        visit::visit_expr(self, expr);
    }
}
